//! `firstpass mcp`

use firstpass_testkit::model::FakeResponse;
use firstpass_testkit::node::{wait_for_value, wait_until};
use serde_json::json;

use crate::support::*;
use crate::world::*;

#[test]
fn a_review_comes_as_data_and_as_text_after_its_progress() {
    let fixture = Fixture::with_claims(create_cart_repo(), build_division_claims());
    let mut agent = McpClient::connect(&fixture);
    let plan = agent.call_tool("plan", json!({"base": "trunk", "target": "", "staged": false}));
    assert_eq!(collect_field(&plan["structuredContent"]["files"], "path"), ["cart.py"]);
    assert!(fixture.model.list_requests().is_empty());

    let result = agent.call_tool("review", json!({}));
    assert_eq!(list_locations(&result["structuredContent"]), ["cart.py:3-3"]);
    assert_eq!(result["isError"], false);
    assert_contains(&result["content"][0]["text"], TITLE);
    let steps = json!(Vec::from_iter(agent.notifications.iter().map(|it| &it["params"])));
    assert_eq!(collect_field(&steps, "message").last().unwrap(), "Verifying: 1 of 1");

    let raised = agent.call_tool("review", json!({"min_severity": "blocker"}));
    assert_eq!(list_locations(&raised["structuredContent"]), NONE);
    drop(agent.server.0.stdin.take());
    assert!(wait_for_value("the server to end", || agent.server.0.try_wait().unwrap()).success());
}

#[test]
fn an_incomplete_review_never_looks_clean() {
    let failing = Fixture::new(create_cart_repo(), |_| FakeResponse::from_status(401, "no"));
    let without_model = Fixture::without_findings(create_cart_repo())
        .with_env("LLM_BASE_URL", "")
        .with_env("LLM_MODEL", "");
    for (fixture, is_error, output_text) in
        [(failing, true, "incomplete"), (without_model, false, "to add a model")]
    {
        let result = McpClient::connect(&fixture).call_tool("review", json!({}));
        assert_eq!(result["structuredContent"]["verdict"], "incomplete");
        assert_eq!(result["isError"], is_error);
        assert_contains(result["content"].to_string().to_lowercase(), output_text);
        assert_not_contains(&result["content"], "LGTM");
    }
}

#[test]
fn a_cancelled_review_ends_its_tools_and_the_server_goes_on() {
    let fixture = create_probe_fixture(create_cart_repo());
    let id = fixture.user.home().join("id");
    let script = r#"sleep 600 & echo $! >"$1.new"; mv "$1.new" "$1"; wait"#;
    let fixture = fixture.with_config(&format_tool(
        script,
        &[id.to_str().unwrap()],
        "reviewer = true\ntimeout_secs = 600",
    ));
    let mut agent = McpClient::connect(&fixture);
    let review = agent.start_tool_call("review", json!({}));
    wait_until("the tool to start", || id.exists());
    assert_eq!(agent.call_tool("plan", json!({}))["isError"], false);
    agent.send_notification("notifications/cancelled", json!({"requestId": review}));
    wait_until("the review to end", || !is_running(&id) && count_workspaces(&fixture) == 0);
    assert_eq!(agent.call_tool("plan", json!({}))["isError"], false);
    assert_eq!(fixture.model.list_requests().len(), 1);
}

#[test]
fn a_caller_can_name_no_host_key_file_or_flag() {
    let fixture = Fixture::without_findings(create_cart_repo());
    let (url, written) = (fixture.model.get_url(), fixture.user.home().join("written"));
    let mut agent = McpClient::connect(&fixture);
    for arguments in [
        json!({"base_url": url}),
        json!({"config": "other.toml"}),
        json!({"post": true}),
        json!({"target": format!("{url}/acme/shop/pull/1")}),
        json!({"target": format!("--output={}", written.display())}),
        json!({"base": format!("--output={}", written.display())}),
        json!({"effort": "deep --post"}),
        json!({"staged": true, "base": "trunk"}),
    ] {
        let result = agent.call_tool("review", arguments);
        assert_eq!(result["isError"], true);
        assert_contains(&result["content"][0]["text"], "nothing is known about the code");
    }
    let unknown = agent.start_tool_call("post", json!({}));
    assert_contains(&agent.read_response(unknown)["error"], "no such tool");
    assert!(!written.exists() && fixture.model.list_requests().is_empty());
}
