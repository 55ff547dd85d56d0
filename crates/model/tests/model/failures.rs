//! Which errors are retried, which fail the call, and which disable the client.

use firstpass_model::{ErrorKind::*, Usage};
use firstpass_types::Provider::*;
use futures_util::future::join_all;

use crate::*;

fn build_retrying_endpoint(model: &FakeModel) -> Endpoint {
    Endpoint { tries: 3, ..build_compatible_endpoint(model) }
}

fn build_coded_error(status: u16, field: &str, code: &str) -> FakeResponse {
    FakeResponse::from_status(status, json!({ "error": { "message": "No.", field: code } }))
}

#[tokio::test]
async fn transient_failures_are_retried_up_to_the_limit() {
    for status in [402, 408, 409, 429, 500, 503, 529] {
        let busy = build_error_response(status, "busy").header("retry-after", 0);
        let model =
            start_scripted_model([busy.clone(), busy.clone(), FakeResponse::from_text("ok"), busy]);
        assert_eq!(send_request(build_retrying_endpoint(&model)).await.unwrap().usage.calls, 1);
        let error = send_request(build_retrying_endpoint(&model)).await.unwrap_err();
        assert_eq!((error.kind(), error.usage()), (Failed, Usage::default()));
        assert!(error.to_string().contains(&format!("HTTP {status} busy")), "{error}");
        assert_eq!(model.list_requests().len(), 6);
    }
}

#[tokio::test]
async fn there_is_a_pause_before_trying_again() {
    let busy = || build_error_response(429, "busy");
    for (answer, min_delay_millis) in [(busy(), 375), (busy().header("retry-after-ms", 700), 700)] {
        let model = start_scripted_model([answer, FakeResponse::from_text("ok")]);
        send_request(build_retrying_endpoint(&model)).await.unwrap();
        let seen = model.list_requests();
        assert!(seen[1].arrived - seen[0].arrived >= Duration::from_millis(min_delay_millis));
    }
}

#[tokio::test]
async fn a_wait_that_outlasts_the_call_is_not_begun() {
    for wait in ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let model =
            start_scripted_model([build_error_response(429, "busy").header("retry-after", wait)]);
        let error = send_request(build_retrying_endpoint(&model)).await.unwrap_err();
        assert!(error.to_string().contains("asked to wait"), "{error}");
        assert_eq!(model.list_requests().len(), 1);
    }
}

#[tokio::test]
async fn permanent_failures_are_not_retried() {
    let capped =
        json!({ "error": { "details": { "error_code": "enforced_spend_limit_reached" } } });
    for (answer, kind, advice) in [
        (build_error_response(401, "who?"), Fatal, "LLM_API_KEY"),
        (build_error_response(403, "not you"), Fatal, "LLM_API_KEY"),
        (build_error_response(402, "Insufficient Balance"), Fatal, "add credit"),
        (build_coded_error(429, "type", "insufficient_quota"), Fatal, "add credit"),
        (build_coded_error(429, "code", "project_spend_limit_exceeded"), Fatal, "add credit"),
        (FakeResponse::from_status(429, capped), Fatal, "add credit"),
        (build_coded_error(400, "code", "Arrearage"), Fatal, "add credit"),
        (build_coded_error(200, "code", "402"), Fatal, "add credit"),
        (build_error_response(400, "Your credit balance is too low"), Fatal, "add credit"),
        (build_error_response(404, "model 'tiny' not found"), Fatal, "model.name"),
        (build_error_response(400, "Model Not Exist"), Fatal, "model.name"),
        (
            build_coded_error(400, "code", "context_length_exceeded"),
            ContextOverflow,
            "context_tokens",
        ),
        (
            build_coded_error(400, "type", "exceed_context_size_error"),
            ContextOverflow,
            "context_tokens",
        ),
        (build_error_response(400, "prompt is too long: 9 > 8"), ContextOverflow, "context_tokens"),
        (
            build_error_response(400, "Range of input length is [1, 30]"),
            ContextOverflow,
            "context_tokens",
        ),
        (
            build_error_response(429, "Request too large for tiny"),
            ContextOverflow,
            "context_tokens",
        ),
        (FakeResponse::from_status(413, "<html>"), ContextOverflow, "context_tokens"),
        (build_error_response(400, "The supported API model names are a, b"), Fatal, "model.name"),
        (build_coded_error(400, "code", "organization_on_hold"), Fatal, "LLM_API_KEY"),
        (
            build_error_response(400, "the input length exceeds the context length"),
            ContextOverflow,
            "lower",
        ),
        (build_coded_error(200, "code", "invalid_prompt"), Failed, "content filter"),
        (build_coded_error(403, "code", "misalignment_policy_violation"), Failed, "content filter"),
        (build_coded_error(400, "code", "content_filter"), Failed, "content filter"),
        (build_error_response(403, "flagged by moderation"), Failed, "content filter"),
        (FakeResponse::from_status(403, "<HTML>Blocked"), Failed, "firewall"),
        (build_error_response(400, "something else"), Failed, "something else"),
        (build_error_response(500, "oops").header("x-should-retry", false), Failed, "oops"),
    ] {
        let model = start_scripted_model([answer, FakeResponse::from_text("ok")]);
        let client = Client::new(build_retrying_endpoint(&model)).unwrap();
        let error = client.complete_request(&build_request()).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(error.to_string().contains(advice), "{error}");
        assert_eq!(model.list_requests().len(), 1);
        assert_eq!(
            client.complete_request(&build_request()).await.is_err(),
            kind == Fatal,
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_bad_key_stops_the_calls_that_wait_but_not_a_sibling() {
    let model =
        start_scripted_model([build_error_response(401, "who?"), FakeResponse::from_text("ok")]);
    let client =
        Client::new(Endpoint { concurrency: 1, ..build_retrying_endpoint(&model) }).unwrap();
    let request = build_request();
    let results = join_all((0..5).map(|_| client.complete_request(&request))).await;
    assert!(results.into_iter().all(|result| result.unwrap_err().kind() == Fatal));
    assert_eq!(model.list_requests().len(), 1);
    let sibling = client.create_sibling(build_compatible_endpoint(&model)).unwrap();
    assert_eq!(sibling.complete_request(&request).await.unwrap().text, "ok");
}

#[tokio::test]
async fn idle_timeouts_are_retried_and_keep_alives_hit_the_call_timeout() {
    let silence_timeout = Duration::from_millis(50);
    let model = start_scripted_model([FakeResponse::hang()]);
    let error =
        send_request(Endpoint { silence_timeout, tries: 2, ..build_compatible_endpoint(&model) })
            .await
            .unwrap_err();
    assert!(error.to_string().contains("2 tries): no data received for 50ms"), "{error}");

    let model = start_scripted_model([FakeResponse::keep_alive()]);
    let (silence_timeout, call_timeout) = (Duration::from_millis(1500), Duration::from_secs(2));
    let endpoint = Endpoint { silence_timeout, call_timeout, ..build_compatible_endpoint(&model) };
    let error = send_request(endpoint).await.unwrap_err();
    assert!(error.to_string().contains("call_timeout_secs"), "{error}");
}

#[tokio::test]
async fn a_cut_prompt_is_a_failure_but_an_odd_count_is_not() {
    let request =
        ModelRequest { messages: vec![Message::User("word ".repeat(20_000))], ..build_request() };
    for provider in PROVIDERS {
        for count in [512, 2050, 4095, 4096, 16_384] {
            let model =
                start_scripted_model([FakeResponse::from_text("fine").with_input_tokens(count)]);
            let error =
                build_client(provider, &model).complete_request(&request).await.unwrap_err();
            assert_eq!((error.kind(), error.usage().input_tokens), (PromptCut, 2 * count as u64));
        }
    }
    for count in [0, 10, 100, 500, 1000, 1234, 9000, 24_576] {
        let model =
            start_scripted_model([FakeResponse::from_text("fine").with_input_tokens(count)]);
        assert!(
            build_client(OpenAiCompatible, &model).complete_request(&request).await.is_ok(),
            "{count}"
        );
    }
}

#[tokio::test]
async fn credentials_stay_out_of_errors_and_debug_output() {
    let echo = format!("\u{1b}[2J{KEY} gateway-pass url-pass query-pass\n{}", "é".repeat(999));
    let model = start_scripted_model([build_error_response(401, &echo)]);
    let mut endpoint = build_compatible_endpoint(&model);
    endpoint.base_url = model.get_url().replace("//", "//me:url-pass@") + "?key=query-pass";
    endpoint.headers = vec![("X-Auth".to_owned(), "Bearer gateway-pass".to_owned())];
    let error = send_request(endpoint.clone()).await.unwrap_err();
    let shown = format!("{error} {error:?} {endpoint:?}");
    assert!(shown.contains("[hidden]") && error.to_string().len() < 700, "{shown}");
    for forbidden in [KEY, "-pass", "\u{1b}", "\n"] {
        assert!(!shown.contains(forbidden), "{shown}");
    }
}

#[test]
fn bad_settings_are_refused_before_any_call() {
    let empty = tempfile::NamedTempFile::new().unwrap();
    let good = || build_endpoint(OpenAiCompatible, "http://model.invalid");
    for (endpoint, advice) in [
        (Endpoint { base_url: "model.invalid:8080".to_owned(), ..good() }, "model.base_url"),
        (Endpoint { model: " ".to_owned(), ..good() }, "model.name"),
        (Endpoint { api_key: Some(format!("{KEY}\nx")), ..good() }, "API key"),
        (Endpoint { headers: vec![(format!("a {KEY}"), String::new())], ..good() }, "headers"),
        (Endpoint { proxy: Some("ftp://proxy.invalid".to_owned()), ..good() }, "proxy"),
        (Endpoint { ca_file: Some(empty.path().to_owned()), ..good() }, "PEM"),
        (Endpoint { ca_file: Some(empty.path().join("none")), ..good() }, "cannot be read"),
    ] {
        let error = Client::new(endpoint).unwrap_err();
        assert_eq!(error.kind(), Fatal);
        assert!(error.to_string().contains(advice) && !error.to_string().contains(KEY), "{error}");
    }
}
