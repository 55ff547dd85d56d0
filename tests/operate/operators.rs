use firstpass_store::Kind;
use firstpass_testkit::http::Request;
use firstpass_testkit::node::ADMIN_TOKEN;

use crate::fixture::{Fixture, assert_contains, build_card, qualify_repo_name};

#[test]
fn a_token_works_until_it_is_revoked_and_is_kept_nowhere() {
    let fixture = Fixture::start();
    let (token, other) = (fixture.create_token(&["on-call"]), fixture.create_token(&["lead"]));
    let status = |token: &str| fixture.node.call_api(token, "GET", "/api/v1/cards").status;
    assert_eq!(status(&token), 200);
    assert_eq!(fixture.run_command(&["operator", "revoke", "on-call"]).code, 0);
    assert_eq!((status(&token), status(&other)), (401, 200));

    let listed = fixture.run_command(&["operator", "list"]).stdout;
    let times: Vec<_> = listed.lines().map(|line| line.matches(" ago").count()).collect();
    assert_eq!(times, [0, 2, 1], "{listed}");
    let mut kept = listed + &fixture.node.read_log() + &fixture.node.get("/api/v1/audit").body;
    for entry in std::fs::read_dir(fixture.user.get_data_dir()).unwrap() {
        kept += &String::from_utf8_lossy(&std::fs::read(entry.unwrap().path()).unwrap_or_default());
    }
    assert!([&token, &other, ADMIN_TOKEN].iter().all(|secret| !kept.contains(secret)));
}

#[test]
fn a_viewer_reads_and_changes_nothing() {
    let fixture = Fixture::start();
    fixture.add_cards([build_card(Kind::Approve, &qualify_repo_name("shop"), 1)]);
    let token = fixture.create_token(&["auditor", "--viewer"]);
    assert_eq!(fixture.node.call_api(&token, "GET", "/metrics").status, 200);
    for action in ["unblock", "retry", "cancel"] {
        let response = fixture.node.call_api(&token, "POST", &format!("/api/v1/cards/1/{action}"));
        assert_eq!(response.status, 403);
    }
    assert_eq!(fixture.get_card_state(1), "blocked");
}

#[test]
fn a_metrics_token_reads_the_metrics_and_nothing_else() {
    let fixture = Fixture::start();
    fixture.add_cards([build_card(Kind::Approve, &qualify_repo_name("shop"), 1)]);
    let token = fixture.create_token(&["prometheus", "--metrics"]);
    assert_contains(&fixture.node.call_api(&token, "GET", "/metrics").body, "firstpass_cards{");
    assert_contains(&fixture.run_command(&["operator", "list"]).stdout, "metrics");

    for (method, pattern) in firstpass_console::list_all_routes() {
        let segments = pattern.split('/').map(|it| if it.starts_with('{') { "1" } else { it });
        let path = segments.collect::<Vec<_>>().join("/");
        let status = fixture.node.call_api(&token, method.as_str(), &path).status;
        let anonymous_status =
            fixture.node.send_request(&Request::new(method.as_str(), &path)).status;
        let expected_status = match (pattern, anonymous_status) {
            ("/metrics", 401) => 200,
            (_, 401) => 403,
            _ => anonymous_status,
        };
        assert_eq!(status, expected_status, "{method} {path}");
    }
    let sign_in =
        Request { body: format!("token={token}").into(), ..Request::new("POST", "/sign-in") };
    let response = fixture
        .node
        .send_request(&sign_in.header("content-type", "application/x-www-form-urlencoded"));
    assert_eq!(response.status, 403);
    assert_contains(&response.body, "can only read /metrics");
    assert_eq!(fixture.get_card_state(1), "blocked");

    let reporter_token = fixture.create_token(&["ci", "--reporter"]);
    assert_eq!(fixture.run_command(&["operator", "revoke", "prometheus"]).code, 0);
    for token in [token, reporter_token] {
        assert_eq!(fixture.node.call_api(&token, "GET", "/metrics").status, 401);
    }
    assert_eq!(fixture.run_command(&["operator", "add", "both", "--metrics", "--viewer"]).code, 2);
}

#[test]
fn bad_names_are_refused() {
    let user = crate::fixture::create_user();
    for (action, name, error_message) in [
        ("add", "two words", "1 to 64"),
        ("add", "system", "not `system`"),
        ("revoke", "nobody", "no token of `nobody`"),
    ] {
        let outcome = user.run_command(user.home(), &["operator", action, name]);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (2, ""));
        assert_contains(&outcome.stderr, error_message);
    }
}
