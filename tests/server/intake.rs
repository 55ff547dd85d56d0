//! Requests that the webhook endpoint rejects, and events that intake ignores.

use std::io::{Read, Write};
use std::net::TcpStream;

use firstpass_store::DeliveryState;
use firstpass_testkit::github::{APP_BOT, Event, Fault, build_delivery};
use firstpass_testkit::http::Request;

use crate::assert_contains;
use crate::fixture::{CLEAN_FILES, Fixture, SECRET, get_summary};

const SIGNATURE: &str = "x-hub-signature-256";

#[test]
fn what_is_unsigned_malformed_or_too_large_is_refused_and_not_stored() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    fixture.open_pull(CLEAN_FILES);
    let event = fixture.forge.get_last_event();
    let good = || event.to_delivery(SECRET);
    let oversized = vec![b' '; (25 << 20) + 1];
    let chunked =
        [format!("{:x}\r\n", oversized.len()).as_bytes(), &oversized, b"\r\n0\r\n\r\n"].concat();
    for (status, request) in [
        (401, good().without_header(SIGNATURE)),
        (401, event.to_delivery("another secret")),
        (401, event.to_delivery("")),
        (401, good().header(SIGNATURE, "sha256=")),
        (401, good().header(SIGNATURE, "sha256=abc")),
        (401, good().header(SIGNATURE, "sha256=éé")),
        (401, Request { body: [good().body, b" ".to_vec()].concat(), ..good() }),
        (400, good().without_header("x-github-event")),
        (400, build_delivery("pull_request", "", SECRET)),
        (400, build_delivery("pull_request", "{\"action\": ", SECRET)),
        (400, build_delivery("pull_request", [0xff, 0, 0xfe], SECRET)),
        (400, build_delivery("pull_request", "[".repeat(400_000), SECRET)),
        (400, build_delivery("pull_request", r#"{"action": "opened"}"#, SECRET)),
        (413, Request { body: Vec::new(), ..good() }.header("content-length", oversized.len())),
        (413, Request { body: chunked, ..good() }.header("transfer-encoding", "chunked")),
        (405, Request::new("GET", "/webhook/github")),
    ] {
        let response = node.send_request(&request);
        assert_eq!(response.status, status, "{:?}: {response:?}", request.headers);
        assert!(status != 413 || response.body.contains("25 MiB"));
    }
    assert!(fixture.list_deliveries().is_empty() && fixture.list_cards().is_empty());
    assert_eq!(node.send_request(&good()).status, 202);
}

#[test]
fn excessive_json_values_are_rejected_but_the_same_bytes_as_text_are_not() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    let numbers = "0,".repeat(500_000);
    let flood = format!(r#"{{"zen": "\\", "numbers": [{numbers}0]}}"#);
    let refusal = node.send_request(&build_delivery("ping", flood, SECRET));
    assert_eq!(refusal.status, 400);
    assert!(refusal.body.contains("limit of 500,000"), "{refusal:?}");
    let text = format!(r#"{{"zen": "\"{numbers}"}}"#);
    assert_eq!(node.send_request(&build_delivery("ping", text, SECRET)).status, 202);
}

#[test]
fn a_client_that_stalls_is_cut_off() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("request_secs = 1");
    let mut silent = TcpStream::connect(node.address).unwrap();
    silent.write_all(b"POST /webhook/github HTTP/1.1\r\n").unwrap();
    let unfinished = build_delivery("ping", "{}", SECRET).header("content-length", 3);
    assert_eq!(node.send_request(&unfinished).status, 408);
    silent.set_read_timeout(Some(crate::WAIT_TIMEOUT)).unwrap();
    silent.read_to_end(&mut Vec::new()).unwrap();
    assert!(fixture.list_deliveries().is_empty());
}

#[test]
fn without_a_secret_everything_is_refused() {
    let fixture = Fixture::new().with_env("GITHUB_WEBHOOK_SECRET", "");
    let node = fixture.start_server();
    for request in [
        build_delivery("ping", "{}", ""),
        build_delivery("ping", "{}", "").without_header(SIGNATURE),
    ] {
        assert_eq!(node.send_request(&request).status, 401);
    }
    assert_contains(&node.read_log(), "set GITHUB_WEBHOOK_SECRET");
}

#[test]
fn a_relay_signature_is_accepted_if_the_relay_verified_the_sender() {
    let fixture = Fixture::new().with_env("HOOKDECK_WEBHOOK_SECRET", "relay");
    let node = fixture.start_server();
    let signed = |header: &str, tag: &str| {
        build_delivery("ping", "{}", "").without_header(SIGNATURE).header(header, tag)
    };
    let relayed = |header: &str, tag: &str| {
        node.send_request(&signed(header, tag).header("x-hookdeck-verified", "true")).status
    };
    // printf '{}' | openssl dgst -sha256 -hmac relay -binary | base64
    let tag = "Kp7kVOYomUEVNEFfJTjNYI70hco9ZINgHd8EEBSuhMk=";
    assert_eq!(node.send_request(&signed("x-hookdeck-signature", tag)).status, 401);
    assert_eq!(relayed("x-hookdeck-signature", tag), 202);
    assert_eq!(relayed("x-hookdeck-signature-2", tag), 202);
    assert_eq!(relayed("x-hookdeck-signature", &tag.to_lowercase()), 401);
}

#[test]
fn a_form_encoded_delivery_with_no_id_is_reviewed() {
    let fixture = Fixture::new();
    let node = fixture.start_server();
    let pull = fixture.open_pull(CLEAN_FILES);
    let json = fixture.forge.get_last_event().payload.to_string();
    let form: String = json.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let request = build_delivery("pull_request", format!("payload={form}"), SECRET)
        .header("content-type", "application/x-www-form-urlencoded")
        .without_header("x-github-delivery");
    assert_eq!(node.send_request(&request).parse_json()["status"], "stored");
    assert_eq!(node.send_request(&request).parse_json()["status"], "duplicate");
    fixture.wait_until_idle();
    assert_contains(&get_summary(&pull), "LGTM");
}

#[test]
fn an_ignored_event_records_its_reason_and_causes_no_work() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("repos = ['acme/*', '!acme/private']");
    let pull = fixture.open_pull(CLEAN_FILES);
    let unknown = Event { name: "deployment".into(), ..fixture.forge.get_last_event() };
    let mut events = vec![(unknown, "does not act on the event \"deployment\"")];
    pull.post_comment(APP_BOT, "@firstpass review");
    events.push((fixture.forge.get_last_event(), "author is a bot account"));
    for name in ["acme/private", "acme-two/shop"] {
        fixture.open_pull_in(name, CLEAN_FILES);
        events.push((fixture.forge.get_last_event(), "is not on the allowlist"));
    }
    for (event, _) in &events {
        assert_eq!(node.send_request(&event.to_delivery(SECRET)).status, 202);
    }
    fixture.wait_until_idle();
    assert_eq!(fixture.list_deliveries().len(), events.len());
    for (delivery, (_, reason)) in fixture.list_deliveries().into_iter().zip(events) {
        assert_eq!(delivery.state, DeliveryState::Ignored);
        assert_contains(&delivery.note.unwrap(), reason);
    }
    node.wait_for_log("event ignored reason=\"acme/private is not on the allowlist\"");
    assert!(fixture.list_cards().is_empty() && fixture.forge.list_requests().is_empty());
}

#[test]
fn a_delivery_that_failed_runs_again_when_it_is_redelivered() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("card_rounds = 1");
    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.forge.fail_request(1, Fault::Outage);
    let delivery = fixture.forge.get_last_event().to_delivery(SECRET);
    assert_eq!(node.send_request(&delivery).status, 202);
    fixture.wait_until_idle();
    assert_eq!(fixture.list_deliveries()[0].state, DeliveryState::Failed);

    fixture.forge.clear_faults();
    assert_eq!(node.send_request(&delivery).parse_json()["status"], "stored");
    fixture.wait_until_idle();
    assert_contains(&get_summary(&pull), "LGTM");
}
