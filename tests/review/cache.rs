//! A completed model call is cached and not repeated.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use firstpass_testkit::model::FakeResponse;
use serde_json::json;

use crate::world::*;

const PRICES: &str = "[model]\ninput_price = 2\noutput_price = 10";

#[test]
fn a_rerun_is_fully_cached_including_tool_turns_and_retries() {
    let fixture = Fixture::new(create_cart_repo(), |seen| match seen.turn {
        0 => FakeResponse::from_tool_calls(&[("search", json!({"query": "total"}))]),
        1 => FakeResponse::from_text("One moment."),
        _ => answer_request(seen, &build_division_claims()),
    });
    let fixture = fixture.with_config(PRICES);
    let (first, second) = (fixture.get_report(), fixture.get_report());
    assert_eq!(fixture.model.list_requests().len(), 6);
    assert_eq!(second["findings"], first["findings"]);
    let free =
        json!({"calls": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0.0, "cached_calls": 6});
    assert_eq!(second["usage"], free);

    assert_eq!(fixture.get_report_with_status(0, &["--no-cache"])["usage"], first["usage"]);
    fixture.repo.write_file("cart.py", CART.replace("sum(", "max("));
    assert_eq!(fixture.get_report()["usage"]["cached_calls"], 0);
}

#[test]
fn only_the_unit_that_failed_is_asked_again() {
    let is_down = Arc::new(AtomicBool::new(true));
    let down = Arc::clone(&is_down);
    let fixture = Fixture::new(create_multi_file_repo(3, 2), move |seen| {
        let is_hit = seen.role == "reviewer" && seen.user.contains("+part1_step");
        if is_hit && down.load(Ordering::SeqCst) {
            FakeResponse::from_text("Sorry.")
        } else {
            answer_request(seen, &[])
        }
    });
    let fixture = fixture.with_config("[review]\none_file_per_request = true");
    assert_eq!(
        collect_field(&fixture.get_report_with_status(3, &[])["files"], "status"),
        ["reviewed", "failed", "reviewed"]
    );
    is_down.store(false, Ordering::SeqCst);
    let report = fixture.get_report();
    assert_eq!((&report["verdict"], &report["usage"]["calls"]), (&json!("clean"), &json!(1)));
}

#[test]
fn a_killed_run_resumes_from_its_last_cached_reply() {
    let (arrived, verifying) = mpsc::channel();
    let is_first = AtomicBool::new(true);
    let fixture = Fixture::new(create_cart_repo(), move |seen| {
        if seen.role == "verifier" && is_first.swap(false, Ordering::SeqCst) {
            arrived.send(()).unwrap();
            return FakeResponse::hang();
        }
        answer_request(seen, &build_division_claims())
    });
    let mut command = fixture.user.build_command(fixture.repo.path(), &["review"]);
    let mut run = command.stdout(Stdio::null()).spawn().unwrap();
    let reached = verifying.recv_timeout(Duration::from_secs(120));
    run.kill().unwrap();
    run.wait().unwrap();
    reached.unwrap();
    assert_eq!(list_locations(&fixture.get_report()), ["cart.py:3-3"]);
    assert_eq!(fixture.list_requests("reviewer").len(), 1);
}

#[test]
fn an_unwritable_data_directory_only_logs_a_warning() {
    let fixture = Fixture::with_claims(create_cart_repo(), build_division_claims());
    let not_a_directory = fixture.repo.path().join("cart.py");
    let outcome =
        fixture.with_env("FIRSTPASS_DATA_DIR", not_a_directory.to_str().unwrap()).run_review(&[]);
    assert_eq!(outcome.code, 0);
    assert_contains(outcome.stdout, TITLE);
    assert_contains(outcome.stderr, "cannot be cached");
}

#[test]
fn cost_follows_from_reported_tokens_and_each_models_prices() {
    let script =
        |seen: &_| answer_request(seen, &build_division_claims()).with_input_tokens(100_000);
    let usage = Fixture::new(create_cart_repo(), script).get_report()["usage"].take();
    assert_eq!((&usage["input_tokens"], &usage["cost"]), (&json!(200_000), &json!(null)));

    let settings =
        format!("{PRICES}\n[verifier]\nname = 'dear'\ninput_price = 7\noutput_price = 10");
    let usage =
        Fixture::new(create_cart_repo(), script).with_config(&settings).get_report()["usage"]
            .take();
    let expected = 0.2 + 0.7 + usage["output_tokens"].as_f64().unwrap() * 10.0 / 1e6;
    assert!((usage["cost"].as_f64().unwrap() - expected).abs() < 1e-9, "{usage}");
}
