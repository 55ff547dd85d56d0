//! Placeholders such as `{files}` in a command's arguments, and where each may stand.

use std::collections::BTreeMap;
use std::path::Path;

use super::Program;
use crate::kind::is_variable_name;
use crate::problem::{Problem, format_alternatives, redact_if_sensitive};

pub(super) const DIRECTORY_PLACEHOLDERS: [&str; 2] = ["worktree", "cache"];
pub(super) const CHANGE_PLACEHOLDERS: [&str; 4] = ["files", "repository", "base", "head"];
const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"];
/// With the short options after which each takes a script.
const INTERPRETERS: [(&str, &str); 5] =
    [("python", "c"), ("node", "ep"), ("perl", "eE"), ("ruby", "e"), ("php", "r")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplateSegment<'a> {
    Text(&'a str),
    Placeholder(&'a str),
}

/// Braces around anything but a name are text, and so is a shell's `${NAME}`.
pub fn parse_template(argument: &str) -> Vec<TemplateSegment<'_>> {
    let (mut segments, mut done) = (Vec::new(), 0);
    for (open, _) in argument.match_indices('{') {
        let Some((name, _)) = argument[open + 1..].split_once('}') else { break };
        if is_variable_name(name) && !argument[..open].ends_with('$') {
            segments.extend([
                TemplateSegment::Text(&argument[done..open]),
                TemplateSegment::Placeholder(name),
            ]);
            done = open + name.len() + 2;
        }
    }
    segments.push(TemplateSegment::Text(&argument[done..]));
    segments.retain(|segment| *segment != TemplateSegment::Text(""));
    segments
}

/// For a sandbox or an MCP server, which starts before any per-call value is known.
pub(super) fn check_static_command(program: &Program, has_files: bool) -> Result<(), Problem> {
    check_placeholders(program, has_files, &[])
}

pub(super) fn check_command(
    program: &Program,
    has_files: bool,
    parameters: &BTreeMap<String, String>,
) -> Result<(), Problem> {
    let names: Vec<&str> =
        CHANGE_PLACEHOLDERS.into_iter().chain(parameters.keys().map(String::as_str)).collect();
    check_placeholders(program, has_files, &names)
}

/// `filled` are the placeholders whose values come from a change or a model.
fn check_placeholders(program: &Program, has_files: bool, filled: &[&str]) -> Result<(), Problem> {
    if program.name.to_string_lossy().contains('{') {
        return Err(Problem::new("the program's name holds a placeholder")
            .with_hint("name the program itself; only its arguments are filled in"));
    }
    for (index, argument) in program.arguments.iter().enumerate() {
        let mut before = String::new();
        for segment in parse_template(argument) {
            match segment {
                TemplateSegment::Text(text) => before += text,
                TemplateSegment::Placeholder("worktree") if !has_files => {
                    return Err(Problem::new("`{worktree}` needs `files = true`"));
                }
                TemplateSegment::Placeholder(name) if DIRECTORY_PLACEHOLDERS.contains(&name) => {}
                TemplateSegment::Placeholder(name) if !filled.contains(&name) => {
                    let known = format_alternatives(
                        DIRECTORY_PLACEHOLDERS.into_iter().chain(filled.iter().copied()),
                    );
                    return Err(Problem::new(format!(
                        "unknown placeholder `{{{}}}`",
                        redact_if_sensitive(name)
                    ))
                    .with_hint(format!("here it can be {known}")));
                }
                TemplateSegment::Placeholder("files") if argument != "{files}" => {
                    return Err(Problem::new("`{files}` must be an argument of its own"));
                }
                TemplateSegment::Placeholder(name) if is_script(program, index) => {
                    return Err(Problem::new(format!(
                        "`{{{name}}}` would be read by a shell or an interpreter"
                    ))
                    .with_hint("pass it after the script, which reads it as \"$1\""));
                }
                TemplateSegment::Placeholder(name)
                    if before.starts_with('-') && !before.contains('=') =>
                {
                    return Err(Problem::new(format!("`{{{name}}}` could choose an option"))
                        .with_hint("put it after `=`, or in an argument of its own"));
                }
                TemplateSegment::Placeholder(_) => {}
            }
        }
    }
    Ok(())
}

/// Whether the argument follows a shell's `-c` or its like, perhaps after further options.
fn is_script(program: &Program, index: usize) -> bool {
    let before = &program.arguments[..index];
    let words = before.iter().rposition(|it| !it.starts_with('-')).map_or(0, |last| last + 1);
    let (earlier, options) = before.split_at(words);
    let has_option = |letters: &str| {
        let mut short = options.iter().filter(|it| !it.starts_with("--"));
        short.any(|option| option.contains(|it: char| letters.contains(it)))
    };
    let is_shell = |path: &Path| SHELLS.iter().any(|shell| path.ends_with(shell));
    let has_shell = is_shell(&program.name) || earlier.iter().any(|it| is_shell(Path::new(it)));
    // After a script's file or a module, the options are no longer the interpreter's.
    let nearest = earlier.last().map_or(program.name.as_path(), Path::new);
    let nearest = nearest.file_name().unwrap_or_default().to_string_lossy();
    let nearest = nearest.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    has_shell && has_option("c")
        || INTERPRETERS.iter().any(|(name, letters)| *name == nearest && has_option(letters))
}
