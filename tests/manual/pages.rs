//! A parser for the subset of Markdown that the manual uses.

use firstpass_testkit::project;

pub struct MarkdownPage {
    /// Relative to the project root.
    pub path: String,
    pub headings: Vec<String>,
    pub blocks: Vec<CodeBlock>,
    /// The text outside fenced blocks.
    text: String,
}

/// A fenced block.
pub struct CodeBlock {
    /// Such as `README.md:12`.
    pub location: String,
    /// The last heading above it.
    pub section: String,
    pub language: String,
    pub text: String,
}

pub fn read_all_pages() -> Vec<MarkdownPage> {
    let mut paths = Vec::new();
    for directory in ["", "docs/"] {
        for entry in std::fs::read_dir(project::resolve_project_path(directory)).unwrap() {
            paths.push(format!("{directory}{}", entry.unwrap().file_name().display()));
        }
    }
    paths.sort();
    paths
        .iter()
        .filter(|path| path.ends_with(".md"))
        .map(|path| MarkdownPage::from_file(path))
        .collect()
}

impl MarkdownPage {
    pub fn from_file(path: &str) -> Self {
        Self::parse(path, &project::read_project_file(path))
    }

    pub fn parse(path: &str, markdown: &str) -> Self {
        let (mut headings, mut blocks, mut text) =
            (Vec::<String>::new(), Vec::new(), String::new());
        let mut lines = markdown.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let Some((indent, fence, language)) = parse_opening_fence(line) else {
                let heading = line.strip_prefix('#').and_then(|it| it.split_once(' '));
                headings.extend(heading.map(|(_, title)| title.to_owned()));
                text += &format!("{line}\n");
                continue;
            };
            let (location, mut body) = (format!("{path}:{number}"), String::new());
            loop {
                let Some((line, _)) = lines.next() else {
                    panic!("{location}: the block never ends")
                };
                if line.trim() == fence {
                    break;
                }
                body += &format!("{}\n", line.strip_prefix(indent).unwrap_or(line));
            }
            let section = headings.last().cloned().unwrap_or_default();
            blocks.push(CodeBlock { location, section, language: language.to_owned(), text: body });
        }
        Self { path: path.to_owned(), headings, blocks, text }
    }

    /// The inline code spans, each joined onto one line.
    pub fn list_code_spans(&self) -> Vec<String> {
        self.split_at_backticks(1).map(|span| span.replace('\n', " ")).collect()
    }

    /// The targets of links and images.
    pub fn list_links(&self) -> Vec<&str> {
        let starts = self.split_at_backticks(0).flat_map(|prose| prose.split("](").skip(1));
        starts.filter_map(|rest| rest.split([')', ' ']).next()).collect()
    }

    /// Splits each paragraph at backticks into alternating prose and code; `first` selects which.
    fn split_at_backticks(&self, first: usize) -> impl Iterator<Item = &str> {
        self.text.split("\n\n").flat_map(move |text| text.split('`').skip(first).step_by(2))
    }
}

/// Returns the indentation, the fence and the language.
fn parse_opening_fence(line: &str) -> Option<(&str, &str, &str)> {
    let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
    let (fence, language) = rest.split_at(rest.len() - rest.trim_start_matches(['`', '~']).len());
    (fence.len() >= 3).then_some((indent, fence, language.trim()))
}
