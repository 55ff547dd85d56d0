//! `[tools.NAME]` and what `doctor` says of it.

use serde_json::json;

use crate::support::*;
use crate::world::*;

#[test]
fn a_mistake_is_refused_with_its_line() {
    let mut fixture = Fixture::without_findings(create_cart_repo());
    for (keys, line, message) in [
        ("comand = ['x']", 2, "did you mean `command`?"),
        ("command = 'ruff check'", 2, "a list of a program and its arguments"),
        ("rules = true", 1, "needs exactly one of"),
        ("command = ['x']\nfiles = true", 3, "needs a `sandbox`"),
        ("command = ['x']\nreviewer = true", 3, "needs a `description`"),
        ("command = ['x']\nrepos = ['shop']", 3, "names no repository"),
        ("command = ['x']\ntimeout_secs = 0", 3, "from 1 to 3600"),
        ("command = ['{head}']", 2, "name holds a placeholder"),
        ("command = ['x', '{file}']", 2, "unknown placeholder `{file}`"),
        ("command = ['x', '--{head}']", 2, "could choose an option"),
        ("command = ['bash', '-ec', 'x {head}']", 2, "would be read by a shell"),
        ("command = ['sh', '-c', '--', 'x {head}']", 2, "would be read by a shell"),
        ("command = ['/bin/python3.12', '-c', 'x({head})']", 2, "or an interpreter"),
        ("command = ['env', 'node', '-e', 'x({head})']", 2, "or an interpreter"),
        ("mcp_command = ['x', '{files}']", 2, "unknown placeholder"),
        ("mcp_url = 'http://a.test'\nfiles = true", 3, "cannot have `files` beside `mcp_url`"),
        ("mcp_url = 'http://a.test'\nheaders_env = { Key = 'Bearer pasted' }", 3, "not a value"),
    ] {
        fixture = fixture.with_config(&format!("[tools.probe]\n{keys}"));
        let outcome = fixture.run_review(&[]);
        assert_eq!(outcome.code, 2, "{keys}");
        assert_contains(&outcome.stderr, message);
        assert_contains(&outcome.stderr, &format!("config.toml:{line}"));
        assert_not_contains(&outcome.stderr, "pasted");
    }
}

#[test]
fn a_repositorys_file_can_name_no_command_and_no_host() {
    let fixture = Fixture::without_findings(create_cart_repo()).with_config(&format_tool(
        "true",
        &[],
        "enabled = false",
    ));
    let mark = fixture.user.home().join("mark");
    for file in [
        format!(
            "[tools.own]\ncommand = {}\nrules = true\n{}",
            json!(["touch", mark]),
            format_rule("own")
        ),
        format!("tools.own = {{ mcp_url = '{}', reviewer = true }}", fixture.model.get_url()),
        "[tools.probe]\nenabled = true".to_owned(),
    ] {
        fixture.repo.write_file(".firstpass.toml", file);
        let outcome = fixture.run_review(&[]);
        assert_eq!(outcome.code, 2);
        assert_contains(outcome.stderr, "cannot register a tool");
    }
    assert!(!mark.exists() && fixture.model.list_requests().is_empty());
}

#[test]
fn doctor_lists_what_each_tool_offers_and_finds_what_is_broken() {
    let config = format!(
        "[tools.good]\nmcp_command = {server}\nreviewer = ['plan']\n\
         [tools.misnamed]\nmcp_command = {server}\nrules = ['plans']\n\
         [tools.mute]\nmcp_command = ['sh', '-c', 'echo no module named catalog >&2']\n\
         [tools.boxed]\ncommand = ['true']\nsandbox = ['false']\n\
         [tools.off]\ncommand = ['no-such-linter']\nenabled = false\n",
        server = json!([BINARY, "mcp"]),
    );
    let user = firstpass_testkit::sandbox::Sandbox::new(BINARY).config(config);
    let outcome = user.run_command(user.home(), &["doctor"]);
    assert_eq!(outcome.code, 2);
    assert_contains(
        &outcome.stdout,
        "open_findings (not allowed), plan (reviewer), review (not allowed)",
    );
    assert_contains(&outcome.stdout, "it is switched off");
    for cause in ["it has no tool `plans`", "no module named catalog", "its sandbox does not work"]
    {
        assert_contains(&outcome.stderr, cause);
    }
}
