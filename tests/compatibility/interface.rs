//! Commands, routes and variables as text lines, from their definitions. None may be removed.

use std::collections::BTreeSet;

use firstpass_testkit::http::Request;
use firstpass_testkit::sandbox::Sandbox;

use crate::environment::{NO_SCHEDULES, TestEnvironment};
use crate::{VersionFixtures, create_user};

pub type InterfaceLines = BTreeSet<String>;

/// The server's route table lists only API and console routes, so these are added here.
const PUBLIC_ROUTES: [(&str, &str); 5] = [
    ("GET", "/healthz"),
    ("GET", "/readyz"),
    ("POST", "/webhook/gitea"),
    ("POST", "/webhook/github"),
    ("POST", "/webhook/gitlab"),
];

pub fn describe_cli() -> InterfaceLines {
    describe_command(&create_user(), &[])
}

fn describe_command(user: &Sandbox, words: &[&str]) -> InterfaceLines {
    let help = user.run_command(user.home(), &[words, &["-h"]].concat()).stdout;
    let name = [&["firstpass"], words].concat().join(" ");
    let usage = help.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap();
    let parts = usage.split(' ').skip(words.len() + 1);
    let required: Vec<_> = parts.filter(|part| !part.starts_with('[')).collect();
    let mut lines = InterfaceLines::from([format!("{name} requires [{}]", required.join(" "))]);
    for (heading, entry, about) in parse_help_entries(&help) {
        match heading {
            "Commands:" if entry != "help" => {
                lines.extend(describe_command(user, &[words, &[entry]].concat()));
            }
            "Global options:" if !words.is_empty() => {}
            _ if entry.starts_with(['-', '<', '[']) => {
                lines.extend(
                    describe_argument(entry, &about).iter().map(|fact| format!("{name} {fact}")),
                );
            }
            _ => {}
        }
    }
    lines
}

/// Parses `help` into `(heading, entry, description)`, with each description on one line.
fn parse_help_entries(help: &str) -> Vec<(&str, &str, String)> {
    let (mut entries, mut heading) = (Vec::<(&str, &str, String)>::new(), "");
    for line in help.lines() {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        if indent == 0 {
            heading = line;
        } else if indent == 2 || indent == 6 && text.starts_with("--") {
            let (entry, about) = text.split_once("  ").unwrap_or((text, ""));
            entries.push((heading, entry, about.to_owned()));
        } else if let Some((.., about)) = entries.last_mut() {
            *about += &format!(" {text}");
        }
    }
    entries
}

/// One line per property, so that adding a value or a short flag changes no other line.
fn describe_argument(entry: &str, about: &str) -> Vec<String> {
    let (short, long) = entry.split_once(", ").map_or((None, entry), |it| (Some(it.0), it.1));
    let noted = |label: &str| Some(about.split_once(label)?.1.split_once(']')?.0);
    let values = noted("[possible values: ").into_iter().flat_map(|all| all.split(", "));
    // A default that contains a space is a description, not a value.
    let default = noted("[default: ").filter(|it| !it.contains(' '));
    let mut facts = vec![long.to_owned()];
    facts.extend(short.map(|short| format!("{long} is also {short}")));
    facts.extend(values.map(|value| format!("{long} takes {value}")));
    facts.extend(default.map(|value| format!("{long} defaults to {value}")));
    facts
}

pub fn list_routes() -> InterfaceLines {
    let shop = TestEnvironment::new();
    let node = shop.start_server(NO_SCHEDULES);
    let is_served = |(method, path): &(&str, &str)| {
        [200, 401].contains(&node.send_request(&Request::new(method, path)).status)
    };
    let open = PUBLIC_ROUTES.into_iter().filter(is_served).map(|it| format!("{} {}", it.1, it.0));
    let listed = firstpass_console::list_all_routes().into_iter();
    listed.map(|(method, path)| format!("{path} {method}")).chain(open).collect()
}

pub fn list_settings() -> InterfaceLines {
    let (mut lines, mut section) = (InterfaceLines::new(), String::new());
    for row in firstpass_settings::render_markdown_reference().lines() {
        if let Some(heading) = row.strip_prefix("### ") {
            section = heading.replace('`', "");
        }
        let Some(row) = row.strip_prefix("| `") else { continue };
        let cells: Vec<_> = row.trim_end_matches(" |").split(" | ").collect();
        let key = format!("{section} {}", cells[0].trim_end_matches('`'));
        if let [_, _, _, default, variables, repository] = cells[..] {
            lines.insert(format!("{key} defaults to {}", default.trim_matches('`')));
            let names = variables.split('`').skip(1).step_by(2);
            lines.extend(names.map(|name| format!("{key} is set by {name}")));
            lines.extend((repository != "no").then(|| format!("{key}: a repository {repository}")));
        } else {
            lines.insert(key);
        }
    }
    lines
}

#[track_caller]
fn assert_no_line_removed(file: &str, now: &InterfaceLines) {
    for version in VersionFixtures::list_all() {
        let then = version.read_text(file);
        let lost: Vec<_> = then.lines().filter(|line| !now.contains(*line)).collect();
        assert!(lost.is_empty(), "{version:?} had {lost:#?}");
    }
}

#[test]
fn no_command_flag_value_or_default_is_lost() {
    assert_no_line_removed("command-line.txt", &describe_cli());
}

#[test]
fn no_route_is_lost() {
    assert_no_line_removed("routes.txt", &list_routes());
}

#[test]
fn no_setting_default_or_variable_is_lost() {
    assert_no_line_removed("settings.txt", &list_settings());
}
