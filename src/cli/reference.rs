//! Generates `docs/commands.md` from the command line's definition.

use clap::{Arg, Command, CommandFactory};
use firstpass_testkit::project::assert_up_to_date;

use super::{Cli, EXIT_STATUS};

const PAGE_HEADER: &str = "\
# Commands

<!-- Generated from the definitions in src/: UPDATE_DOCS=1 cargo test --bin firstpass -->

Results go to standard output; progress and logs go to standard error. Every command takes `--help`
and these options:
";

#[test]
fn the_reference_is_current() {
    let root = Cli::command();
    let mut page = PAGE_HEADER.to_owned() + &render_table(root.get_arguments().map(render_row));
    page += "\n| Exit status | Means |\n|---|---|\n";
    for (status, meaning) in EXIT_STATUS.lines().skip(1).filter_map(|it| it.trim().split_once("  "))
    {
        page += &format!("| {status} | {} |\n", escape_cell(meaning));
    }
    let mut described = Vec::new();
    for command in root.get_subcommands().filter(|command| !command.is_hide_set()) {
        page += &render_section(command, &mut described);
    }
    assert_up_to_date("docs/commands.md", &page);
}

/// An option identical to one of an earlier command is only referenced by name.
fn render_section(command: &Command, described: &mut Vec<(String, String)>) -> String {
    let name = command.get_name();
    let (mut rows, mut shared) = (Vec::new(), Vec::<(String, Vec<String>)>::new());
    for argument in list_visible_arguments(command) {
        let Some((earlier, _)) = described.iter().find(|it| it.1 == render_row(argument)) else {
            rows.push(render_row(argument));
            continue;
        };
        let flag = format!("`{}`", format_flag(argument));
        match shared.iter_mut().find(|it| it.0 == *earlier) {
            Some((_, flags)) => flags.push(flag),
            None => shared.push((earlier.clone(), vec![flag])),
        }
    }
    described.extend(rows.iter().map(|row| (name.to_owned(), row.clone())));
    for action in command.get_subcommands() {
        rows.push(format!("| **`{name} {}`** | {} |\n", action.get_name(), render_about(action)));
        rows.extend(
            list_visible_arguments(action)
                .map(|argument| render_row(argument).replacen("| ", "| ↳ ", 1)),
        );
    }
    let mut text = format!("\n## {name}\n\n{}.\n", render_about(command));
    for (earlier, flags) in shared {
        text += &format!("As for [{earlier}](#{earlier}): {}.\n", flags.join(", "));
    }
    if rows.is_empty() { text } else { text + &render_table(rows) }
}

fn list_visible_arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|argument| !argument.is_hide_set())
}

fn render_about(command: &Command) -> String {
    escape_cell(&command.get_about().expect("every command says what it does").to_string())
}

fn render_table(rows: impl IntoIterator<Item = String>) -> String {
    format!("\n| Argument | Meaning |\n|---|---|\n{}", String::from_iter(rows))
}

fn render_row(argument: &Arg) -> String {
    let help = argument.get_help().unwrap_or_else(|| panic!("{} has no help", argument.get_id()));
    let mut meaning = escape_cell(&help.to_string());
    let mut usage = format_flag(argument);
    if let (Some(short), Some(_)) = (argument.get_short(), argument.get_long()) {
        usage = format!("-{short}, {usage}");
    }
    if argument.get_action().takes_values() {
        if !argument.is_positional() {
            usage += &format!(" {}", format_value_name(argument));
        }
        let values = argument.get_possible_values();
        let values: Vec<String> = values.iter().map(|it| format!("`{}`", it.get_name())).collect();
        if !values.is_empty() {
            meaning += &format!(": {}", values.join(", "));
        }
        for default in argument.get_default_values() {
            meaning += &format!(" [default: `{}`]", default.to_string_lossy());
        }
    }
    format!("| `{usage}` | {meaning} |\n")
}

fn format_flag(argument: &Arg) -> String {
    match (argument.get_long(), argument.get_short()) {
        (Some(long), _) => format!("--{long}"),
        (None, Some(short)) => format!("-{short}"),
        (None, None) => format_value_name(argument),
    }
}

fn format_value_name(argument: &Arg) -> String {
    match argument.get_value_names() {
        Some(names) => names.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(" "),
        None => argument.get_id().as_str().to_uppercase(),
    }
}

/// Escapes plain help text for a table cell, where `gitea.*` must not start emphasis.
fn escape_cell(text: &str) -> String {
    text.replace('\n', " ").replace('|', "\\|").replace(".*", ".\\*")
}
