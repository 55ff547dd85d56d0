//! Every command line that the manual quotes is one that the binary accepts.

use std::collections::BTreeMap;

use crate::pages::{self, MarkdownPage};
use crate::{assert_no_errors, create_sandbox, shell};

/// The binary changes directory right after parsing, so a missing one stops any command running.
const MISSING_DIRECTORY: &str = "no-such-folder";

#[test]
fn every_quoted_command_line_parses() {
    let lines: BTreeMap<CommandLine, String> =
        pages::read_all_pages().iter().flat_map(extract_command_lines).collect();
    assert!(
        lines.keys().any(|line| line.is_complete) && lines.keys().any(|line| !line.is_complete)
    );
    assert_no_errors(lines.iter().filter_map(|(line, location)| {
        Some(format!(
            "{location}: firstpass {}\n{}",
            line.arguments.join(" "),
            line.find_parse_error()?
        ))
    }));
}

#[test]
fn an_invalid_command_line_is_detected_in_blocks_and_code_spans() {
    let text = "`firstpass board show` `firstpass review --absent`\n\
        ```sh\nfirstpass board show\ngit diff | A=b firstpass reveiw -\nfirstpass board show 1 > f\n```\n\
        ```yaml\n- run: firstpass ci --absent\n```";
    let lines = extract_command_lines(&MarkdownPage::parse("new.md", text));
    let refused: Vec<bool> =
        lines.iter().map(|(line, _)| line.find_parse_error().is_some()).collect();
    assert_eq!(refused, [false, true, true, true, false, true]);
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CommandLine {
    arguments: Vec<String>,
    /// True in a code block. Inline code may omit a command's required arguments.
    is_complete: bool,
}

/// Each command line of `page`, with its location.
fn extract_command_lines(page: &MarkdownPage) -> Vec<(CommandLine, String)> {
    let mut lines = Vec::new();
    let mut add = |script: &str, is_whole: bool, location: &str| {
        for arguments in
            shell::parse_commands(script).iter().filter_map(|words| extract_arguments(words))
        {
            lines.push((CommandLine { arguments, is_complete: is_whole }, location.to_owned()));
        }
    };
    page.list_code_spans().iter().for_each(|span| add(span, false, &page.path));
    for block in page.blocks.iter().filter(|block| matches!(&*block.language, "sh" | "yaml")) {
        add(&block.text, true, &block.location);
    }
    lines
}

/// `None` unless `words` invokes firstpass.
fn extract_arguments(words: &[String]) -> Option<Vec<String>> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut rest = &words[..];
    let arguments = loop {
        rest = match rest {
            ["firstpass", arguments @ ..] | ["cargo", "run", "--", arguments @ ..] => {
                break arguments;
            }
            ["sudo", "-u", _, rest @ ..] | ["docker", "compose", "exec", _, rest @ ..] => rest,
            ["sudo" | "-" | "run:" | "entry:" | "script:", rest @ ..] => rest,
            [first, rest @ ..] if shell::parse_assignment(first).is_some() => rest,
            _ => return None,
        };
    };
    let arguments = arguments.iter().take_while(|word| !word.starts_with(['<', '>', '…']));
    let example = |word: &&str| match *word {
        "ID" | "N" => "1".to_owned(),
        "SHELL" => "bash".to_owned(),
        _ if word.starts_with('$') => "https://example.com".to_owned(),
        _ => word.to_string(),
    };
    Some(arguments.map(example).collect())
}

impl CommandLine {
    fn find_parse_error(&self) -> Option<String> {
        let mut arguments: Vec<&str> = self.arguments.iter().map(String::as_str).collect();
        match arguments.iter().position(|word| *word == "-C") {
            Some(flag) if flag + 1 < arguments.len() => arguments[flag + 1] = MISSING_DIRECTORY,
            _ => arguments = [&["-C", MISSING_DIRECTORY], &arguments[..]].concat(),
        }
        let user = create_sandbox();
        let outcome = user.run_command(user.home(), &arguments);
        let says = |text: &str| outcome.stderr.contains(text);
        let has_parsed = outcome.code == 0 || says(&format!("cannot work in {MISSING_DIRECTORY}"));
        // A missing subcommand prints the help, which does not count as an error.
        let is_only_missing_argument =
            says("required arguments") || says("requires a subcommand") || !says("error:");
        let is_accepted = has_parsed || (is_only_missing_argument && !self.is_complete);
        (!is_accepted).then_some(outcome.stderr)
    }
}
