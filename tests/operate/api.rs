use firstpass_store::Kind;
use firstpass_testkit::github::build_delivery;
use firstpass_testkit::node::ADMIN_TOKEN;

use crate::fixture::{Fixture, HEAD, SECRET, assert_contains, build_card, qualify_repo_name};

fn list_card_ids(fixture: &Fixture, query: &str) -> Vec<i64> {
    let cards = fixture.node.list_items(&format!("/api/v1/cards?{query}"), "cards");
    cards.iter().map(|card| card["id"].as_i64().unwrap()).collect()
}

#[test]
fn cards_are_filtered_and_paged_without_gaps_while_more_arrive() {
    let fixture = Fixture::start();
    let other = qualify_repo_name("other");
    fixture.add_cards(
        (1..=4).map(|number| build_card(Kind::Review, &qualify_repo_name("shop"), number)),
    );
    fixture.add_cards([
        build_card(Kind::Approve, &qualify_repo_name("shop"), 1),
        build_card(Kind::Review, &other, 1),
    ]);
    assert_eq!(list_card_ids(&fixture, "limit=2"), [6, 5, 4, 3, 2, 1]);
    assert_eq!(list_card_ids(&fixture, "kind=approve&state="), [5]);
    assert_eq!(list_card_ids(&fixture, "state=ready&number=1"), [6, 1]);
    for repo in [&other, "acme/other", "Acme/Other"] {
        assert_eq!(list_card_ids(&fixture, &format!("repo={repo}")), [6], "{repo}");
    }
    for repo in ["acme/othe", "acme/%25", "%00", "'%20OR%201=1"] {
        assert_eq!(list_card_ids(&fixture, &format!("repo={repo}")), [0; 0], "{repo}");
    }

    let first = fixture.node.get("/api/v1/cards?limit=3").parse_json();
    fixture.add_cards([build_card(Kind::Review, &qualify_repo_name("shop"), 9)]);
    let second =
        fixture.node.get(&format!("/api/v1/cards?limit=3&cursor={}", first["next"])).parse_json();
    assert_eq!((&second["cards"][0]["id"], second["next"].is_null()), (&3.into(), true));
}

#[test]
fn bad_requests_get_a_reason_and_change_nothing() {
    let fixture = Fixture::start();
    fixture.add_cards([
        build_card(Kind::Approve, &qualify_repo_name("shop"), 1),
        build_card(Kind::Review, &qualify_repo_name("shop"), 2),
    ]);
    for (method, path, status, reason) in [
        ("GET", "?state=stuck", 400, "ready, running"),
        ("GET", "?stat=failed", 400, "no parameter `stat`"),
        ("GET", "?kind=root&kind=review", 400, "twice"),
        ("GET", "?limit=0", 400, "`limit`"),
        ("GET", "?cursor=99999999999999999999", 400, "`cursor`"),
        ("GET", "/one", 400, "an integer"),
        ("GET", "/3", 404, "card 3"),
        ("POST", "/3/unblock", 404, "card 3"),
        ("POST", "/1/unblock?head=abc", 409, "another commit"),
        ("POST", "/1/unblock?head=", 409, "another commit"),
        ("POST", "/1/unblock?haed=abc", 400, "haed"),
        ("POST", "/1/retry", 409, "blocked"),
        ("POST", "/2/unblock", 409, "ready"),
    ] {
        let response = fixture.node.call_api(ADMIN_TOKEN, method, &format!("/api/v1/cards{path}"));
        assert_eq!(response.status, status, "{path}: {response:?}");
        assert_contains(response.parse_json()["error"].as_str().unwrap(), reason);
    }
    assert_eq!(fixture.node.get("/api/v1/cards/1/unblock").status, 405);
    assert_eq!([fixture.get_card_state(1), fixture.get_card_state(2)], ["blocked", "ready"]);
}

#[test]
fn only_an_unblock_frees_an_approve_card_and_it_is_recorded_by_name() {
    let fixture = Fixture::start();
    fixture.add_cards([build_card(Kind::Approve, &qualify_repo_name("shop"), 1)]);
    let token = fixture.create_token(&["on-call"]);
    let post =
        |action: &str| fixture.node.call_api(&token, "POST", &format!("/api/v1/cards/1/{action}"));
    assert_eq!(post("cancel").parse_json()["state"], "failed");
    assert_eq!(post("retry").parse_json()["state"], "blocked");
    assert_eq!(post(&format!("unblock?head={HEAD}")).parse_json()["unblocked_by"], "on-call");
    assert_eq!((post("unblock").status, fixture.get_card_state(1).as_str()), (409, "ready"));
    let events = fixture.node.list_items("/api/v1/audit?actor=on-call&limit=2", "events");
    let actions: Vec<_> = events.iter().map(|event| &event["action"]).collect();
    assert_eq!(actions, ["unblock", "retry", "cancel"]);
}

#[test]
fn metrics_count_cards_and_requests_by_route_alone() {
    let fixture = Fixture::start();
    fixture.add_cards(
        (1..=2).map(|number| build_card(Kind::Approve, &qualify_repo_name("shop"), number)),
    );
    let opened = r#"{"action": "opened"}"#;
    build_delivery("pull_request", opened, &format!("not {SECRET}"))
        .send_to_address(fixture.node.address)
        .unwrap();
    for path in ["/api/v1/cards/1", "/api/v1/cards/2", "/made-up"] {
        fixture.node.get(path);
    }
    let metrics = fixture.node.get("/metrics").body;
    for line in [
        r#"firstpass_cards{kind="approve",state="blocked"} 2"#,
        r#"firstpass_cards{kind="review",state="failed"} 0"#,
        r#"firstpass_http_requests_total{route="/api/v1/cards/{id}",status="200"} 2"#,
        r#"firstpass_http_request_duration_seconds_count{route="/api/v1/cards/{id}"} 2"#,
        r#"firstpass_http_requests_total{route="/webhook/github",status="401"} 1"#,
        "firstpass_delivery_backlog 0",
        "firstpass_failed_deliveries 0",
        "firstpass_tokens_today 0",
    ] {
        assert_contains(&metrics, &format!("\n{line}\n"));
    }
    assert!(metrics.ends_with("# EOF\n") && !metrics.contains("made-up"), "{metrics}");
}
