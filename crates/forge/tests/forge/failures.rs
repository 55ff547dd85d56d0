use std::time::{Duration, Instant};

use firstpass_forge::{ErrorKind, RequestTiming};
use firstpass_testkit::github::{Fault, Token};
use serde_json::json;

use crate::fixture::{
    GitHubFixture, TEST_TIMING, build_anchor, build_token_credentials, connect_client,
};

fn build_response_fault(status: u16, headers: &[(&str, &str)], body: impl ToString) -> Fault {
    let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Fault::Answer { status, headers, body: body.to_string() }
}

#[tokio::test]
async fn each_read_survives_one_failure() {
    let fixture = GitHubFixture::new();
    fixture.pull.comment_on_line("maintainer", "cart.py", 5, "Why?");
    let expected = fixture.forge.get_conversation(&fixture.id).await.unwrap();
    for nth in 1..=fixture.github.list_requests().len() {
        for fault in [Fault::Before, Fault::Cut, Fault::RateLimit(Some(0))] {
            fixture.github.clear_requests();
            fixture.github.fail_request(nth, fault);
            assert_eq!(fixture.forge.get_conversation(&fixture.id).await.unwrap(), expected);
            assert_eq!(fixture.github.list_requests().len(), 5);
        }
    }
}

#[tokio::test]
async fn a_lasting_failure_is_an_error_and_never_an_empty_list() {
    let fixture = GitHubFixture::new();
    fixture.github.fail_request(2, Fault::Outage);
    let error = fixture.forge.get_conversation(&fixture.id).await.unwrap_err();
    assert_eq!((error.kind(), fixture.github.list_requests().len()), (ErrorKind::Unavailable, 4));
    fixture.github.clear_faults();

    for body in ["<html>Sign in</html>", "{}", "", &"[".repeat(100_000)] {
        fixture.github.fail_request(1, build_response_fault(200, &[], body));
        let error = fixture.forge.get_conversation(&fixture.id).await.unwrap_err();
        assert!(error.hint().unwrap().contains("GITHUB_API_URL"), "{error:?}");
    }
    fixture.pull.comment_on_line("maintainer", "cart.py", 5, "Why?");
    fixture.github.fail_matching_request(
        "graphql",
        build_response_fault(200, &[], json!({"data": {"repository": null}})),
    );
    assert_eq!(
        fixture.forge.get_conversation(&fixture.id).await.unwrap_err().kind(),
        ErrorKind::Unavailable
    );
}

#[tokio::test]
async fn a_write_whose_response_is_lost_is_not_retried() {
    for (fault, posted_count) in [(Fault::Before, 0), (Fault::After, 1), (Fault::Cut, 1)] {
        let fixture = GitHubFixture::new();
        fixture.github.fail_request(1, fault.clone());
        fixture.github.fail_request(2, fault);
        let review = fixture.build_review(&[(build_anchor(5..=5), "One")]);
        let kinds = [
            fixture.forge.post_comment(&fixture.id, "Summary").await.unwrap_err().kind(),
            fixture.forge.post_review(&fixture.id, &review).await.unwrap_err().kind(),
        ];
        assert_eq!((kinds, fixture.github.list_writes().len()), ([ErrorKind::ResponseLost; 2], 2));
        assert_eq!(
            (fixture.pull.list_comments().len(), fixture.pull.list_threads().len()),
            (posted_count, posted_count)
        );
    }
}

#[tokio::test]
async fn a_write_that_times_out_may_have_been_applied() {
    let fixture = GitHubFixture::new();
    let timing = RequestTiming { timeout: Duration::from_secs(1), ..TEST_TIMING };
    let forge = connect_client(
        &fixture.github,
        build_token_credentials(&fixture.github.create_token(Token::Job)),
        timing,
    );
    let (release, held) = std::sync::mpsc::channel();
    fixture.github.before_request(1, move || held.recv().unwrap());
    let error = forge.post_comment(&fixture.id, "Summary").await.unwrap_err();
    release.send(()).unwrap();
    assert_eq!(error.kind(), ErrorKind::ResponseLost);
}

#[tokio::test]
async fn rate_limits_are_waited_out_for_writes_too() {
    let fixture = GitHubFixture::new();
    let too_quick = json!({"message": "Unprocessable", "errors": ["was submitted too quickly"]});
    fixture.github.fail_request(1, Fault::RateLimit(Some(0)));
    fixture.github.fail_request(2, build_response_fault(429, &[("retry-after", "0")], ""));
    fixture.github.fail_request(3, build_response_fault(422, &[], too_quick));
    fixture.github.fail_request(4, Fault::QuotaSpent(0));
    fixture.forge.post_comment(&fixture.id, "Summary").await.unwrap();
    assert_eq!((fixture.pull.list_comments().len(), fixture.github.list_writes().len()), (1, 5));
}

#[tokio::test]
async fn waiting_is_bounded() {
    let fixture = GitHubFixture::new();
    fixture.pull.comment_on_line("maintainer", "cart.py", 5, "Why?");
    for (request, fault, seconds) in [
        ("GET", Fault::RateLimit(None), 60..=60),
        ("GET", Fault::RateLimit(Some(u64::MAX)), u64::MAX..=u64::MAX),
        ("GET", Fault::QuotaSpent(3000), 2900..=3000),
        ("graphql", Fault::QuotaSpent(3000), 2900..=3000),
    ] {
        fixture.github.fail_matching_request(request, fault);
        let kind = fixture.forge.get_conversation(&fixture.id).await.unwrap_err().kind();
        let ErrorKind::RateLimited { retry_after } = kind else { panic!("{kind:?}") };
        assert!(seconds.contains(&retry_after.as_secs()), "{retry_after:?}");
    }
    fixture.github.clear_requests();
    (1..50).for_each(|nth| fixture.github.fail_request(nth, Fault::RateLimit(Some(0))));
    assert!(fixture.forge.get_pull(&fixture.id).await.is_err());
    assert_eq!(fixture.github.list_requests().len(), 6);
}

#[tokio::test]
async fn concurrent_writes_respect_the_write_interval() {
    let fixture = GitHubFixture::new();
    let timing = RequestTiming { write_interval: Duration::from_millis(100), ..TEST_TIMING };
    let forge = connect_client(
        &fixture.github,
        build_token_credentials(&fixture.github.create_token(Token::Job)),
        timing,
    );
    let start = Instant::now();
    let post_comment = |text| forge.post_comment(&fixture.id, text);
    tokio::try_join!(post_comment("One"), post_comment("Two"), post_comment("Three")).unwrap();
    // Only a lower bound, which a slow machine cannot break.
    assert!(start.elapsed() >= 2 * timing.write_interval);
}

#[tokio::test]
async fn a_redirected_write_stays_a_write() {
    let fixture = GitHubFixture::new();
    let moved = format!("{}/repositories/1/issues/1/comments", fixture.github.get_api_url());
    fixture.github.fail_request(1, build_response_fault(301, &[("location", &moved)], ""));
    fixture.forge.post_comment(&fixture.id, "Summary").await.unwrap();
    assert_eq!(fixture.pull.list_comments()[0].body, "Summary");
}

#[tokio::test]
async fn links_and_redirects_to_another_host_are_not_followed() {
    let (fixture, other) = (GitHubFixture::new(), GitHubFixture::new());
    let elsewhere = format!("{}/repos/acme/shop/issues/1/comments", other.github.get_api_url());
    let link = format!("<{elsewhere}>; rel=\"next\"");
    for fault in [
        build_response_fault(200, &[("link", &link)], "[]"),
        build_response_fault(307, &[("location", &elsewhere)], ""),
    ] {
        fixture.github.fail_request(1, fault);
        let error = fixture.forge.get_conversation(&fixture.id).await.unwrap_err();
        assert!(error.to_string().contains("another host"), "{error}");
    }
    assert!(other.github.list_requests().is_empty());
}

#[tokio::test]
async fn a_token_echoed_in_a_response_is_redacted() {
    let fixture = GitHubFixture::new();
    let secret = fixture.github.create_token(Token::Job);
    let forge = connect_client(&fixture.github, build_token_credentials(&secret), TEST_TIMING);
    let message = format!("Bad header \u{1b}[2J{secret} {}", "错".repeat(1000));
    for fault in [
        build_response_fault(400, &[], json!({"message": message})),
        build_response_fault(200, &[], json!(message)),
    ] {
        fixture.github.fail_request(1, fault);
        let error = forge.get_pull(&fixture.id).await.unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(!shown.contains(&secret) && !shown.contains('\u{1b}'), "{shown}");
        assert!(error.to_string().chars().count() < 400);
    }
}
