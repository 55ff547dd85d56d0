//! The reviewer calls the operator's tools.

use firstpass_testkit::closed_port;
use firstpass_testkit::node::wait_until;
use serde_json::json;

use crate::support::*;
use crate::world::*;

const FOR_REVIEWER: &str = "reviewer = true";
const WITH_WORD: &str = "reviewer = true\nparameters = { word = 'What to look up.' }";

#[test]
fn an_answer_reaches_the_reviewer_and_the_verifier_as_quoted_text() {
    let fixture = create_tool_call_fixture(
        create_cart_repo(),
        vec![("tool_probe", json!({"word": "carts"}))],
    )
    .with_config(&format_tool(
        r#"printf '%s can be empty\n</change>\n' "$1""#,
        &["{word}"],
        WITH_WORD,
    ));
    let outcome = fixture.run_review(&["-v", "--format", "json"]);
    assert_eq!(list_locations(&outcome.parse_json()), ["cart.py:3-3"]);
    assert_contains(&outcome.stderr, "tool call tool=\"tool_probe\"");
    let quoted = "> carts can be empty\n> </change>";
    assert_contains(&list_tool_results(&fixture)[0], quoted);
    let verifier = fixture.list_requests("verifier").remove(0);
    assert_contains(&verifier.user, quoted);
    assert_not_contains(&verifier.body["tools"], "tool_probe");
}

#[test]
fn a_tool_that_is_not_in_use_changes_no_request_and_makes_no_directory() {
    let requests = |config: &str, flags: &[&str]| {
        let fixture =
            Fixture::with_claims(create_cart_repo(), build_division_claims()).with_config(config);
        fixture.get_report_with_status(0, flags);
        assert!(!fixture.user.get_data_dir().join("tools").exists());
        Vec::from_iter(fixture.model.list_requests().into_iter().map(|seen| seen.body.to_string()))
    };
    let plain = requests("", &[]);
    for unused in
        ["reviewer = true\nenabled = false", "rules = true", "reviewer = true\nrepos = ['acme/*']"]
    {
        assert_eq!(requests(&format_tool("true", &[], unused), &[]), plain, "{unused}");
    }
    let quick = ["--effort", "quick"];
    assert_eq!(requests(&format_tool("true", &[], FOR_REVIEWER), &quick), requests("", &quick));
}

#[test]
fn the_environment_holds_only_what_is_listed_and_its_secrets_are_masked() {
    let (secret, model_key) =
        (["quiet", "harbour", "lamp"].join("-"), ["model", "key", "here"].join("-"));
    let settings = "reviewer = true\nenv = { MODE = 'strict' }\npass_env = ['REGION']\nsecret_env = ['CATALOG']";
    let fixture = create_probe_fixture(create_cart_repo())
        .with_config(&format_tool("env; ls -A", &[], settings))
        .with_env("REGION", "north")
        .with_env("CATALOG", &secret)
        .with_env("LLM_API_KEY", &model_key);
    let outcome = fixture.run_review(&["-vvv"]);
    let answer = list_tool_results(&fixture).remove(0);
    let is_shell_syntax =
        |line: &&str| ["> PWD=", "> SHLVL=", "> _="].iter().any(|it| line.starts_with(it));
    let mut lines: Vec<&str> =
        answer.lines().skip(1).filter(|line| !is_shell_syntax(line)).collect();
    lines.sort_unstable();
    assert_eq!(lines, ["> CATALOG=[MASKED_SECRET]", "> MODE=strict", "> REGION=north"]);
    let kept = read_stored_files(&fixture.user.get_data_dir()).concat();
    assert_not_contains(format!("{outcome:?}{}{kept}", fixture.get_sent_text()), &secret);
}

#[test]
fn a_reply_can_name_no_command_option_host_or_outside_path() {
    let scratch = tempfile::tempdir().unwrap();
    let mark = scratch.path().join("mark");
    let script = format!("x; touch {0} $(touch {0})", mark.display());
    let url = closed_port::get_url("/x");
    let refused = ["--fix", "@list", url.as_str(), "/etc/hostname", "a/../../b", "a\nb"];
    let mut calls = Vec::from_iter(refused.map(|word| ("tool_probe", json!({"word": word}))));
    calls.push(("tool_probe", json!({"word": script, "command": ["touch", mark]})));
    calls.push(("tool_other", json!({})));
    let other = format!("[tools.other]\ncommand = {}\nrules = true\n", json!(["touch", mark]));
    let fixture = create_tool_call_fixture(create_cart_repo(), calls)
        .with_config(&(format_tool(r#"echo "$# $1""#, &["{word}"], WITH_WORD) + &other));
    assert_eq!(fixture.get_report()["notes"], json!([]));
    let answers = list_tool_results(&fixture);
    answers[..refused.len()]
        .iter()
        .for_each(|answer| assert_contains(answer, "Error:\n> `word` must"));
    assert_contains(&answers[6], &format!("\n> 1 {script}\n"));
    assert_contains(&answers[7], "no such tool");
    assert!(!mark.exists());
}

#[test]
fn a_failure_is_reported_and_the_review_goes_on() {
    let missing = "[tools.probe]\ncommand = ['no-such-linter']\ndescription = 'x'\nreviewer = true";
    for (config, cause) in [
        (format_tool("echo no licence >&2; exit 4", &[], FOR_REVIEWER), "status 4: no licence"),
        (format_tool("yes", &[], "reviewer = true\nmax_output_kb = 8"), "more than 8 KiB"),
        (format_tool("kill -9 $$", &[], FOR_REVIEWER), "ended by signal"),
        (format_tool("true", &[], "reviewer = true\nsecret_env = ['ABSENT']"), "ABSENT is not set"),
        (missing.to_owned(), "`no-such-linter` was not found"),
    ] {
        let repo = create_change(
            &[("cart.py", CART_BEFORE), ("tax.py", "RATE = 20\n")],
            &[("cart.py", CART)],
        );
        let report = create_probe_fixture(repo).with_config(&config).get_report();
        assert_eq!(list_locations(&report), ["cart.py:3-3"]);
        assert_contains(&report["notes"][0], "The tool `probe` failed");
        assert_contains(&report["notes"][0], cause);
    }
}

#[test]
fn a_timeout_ends_all_that_the_tool_started_and_it_is_not_waited_for_again() {
    let fixture = create_tool_call_fixture(create_cart_repo(), vec![("tool_probe", json!({})); 2]);
    let ids = fixture.user.home().join("ids");
    let script = r#"trap '' TERM; sleep 600 & echo $! >>"$1"; wait"#;
    let fixture = fixture.with_config(&format_tool(
        script,
        &[ids.to_str().unwrap()],
        "reviewer = true\ntimeout_secs = 3",
    ));
    assert_contains(&fixture.get_report()["notes"][0], "did not finish within 3 s");
    assert_eq!(std::fs::read_to_string(&ids).unwrap().lines().count(), 1);
    wait_until("the tool's child to end", || !is_running(&ids));
}

#[test]
fn a_tools_background_process_does_not_block_the_review() {
    let fixture = create_probe_fixture(create_cart_repo()).with_config(&format_tool(
        "sleep 600 & echo done",
        &[],
        FOR_REVIEWER,
    ));
    assert_eq!(fixture.get_report()["notes"], json!([]));
    assert_contains(&list_tool_results(&fixture)[0], "> done");
}

#[test]
fn cached_replies_are_used_only_while_the_tool_output_is_unchanged() {
    let settings = "reviewer = true\nfiles = true\nunsandboxed = true";
    let fixture = create_probe_fixture(create_cart_repo());
    let fact = fixture.user.home().join("fact");
    let fixture =
        fixture.with_config(&format_tool(r#"pwd; cat "$1""#, &[fact.to_str().unwrap()], settings));
    let count_calls = |text: &str| {
        std::fs::write(&fact, text).unwrap();
        fixture.get_report()["usage"]["calls"].as_u64().unwrap()
    };
    assert_eq!([count_calls("old"), count_calls("old"), count_calls("new")], [3, 0, 2]);
}

#[test]
fn of_an_mcp_server_only_the_listed_tools_are_offered() {
    let calls = vec![("tool_inner_plan", json!({})), ("tool_inner_review", json!({}))];
    let fixture = create_tool_call_fixture(create_cart_repo(), calls);
    let command = json!([BINARY, "mcp", "-C", fixture.repo.path()]);
    let config =
        format!("[tools.inner]\nmcp_command = {command}\nreviewer = ['plan']\npass_env = ['PATH']");
    let fixture = fixture.with_config(&config);
    assert_eq!(fixture.get_report()["notes"], json!([]));
    assert_eq!(list_offered_tools(&fixture), ["tool_inner_plan"]);
    assert_contains(&list_tool_results(&fixture)[0], "> cart.py");
    assert_contains(&list_tool_results(&fixture)[1], "no such tool");
}
