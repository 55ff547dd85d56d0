//! Fuzzes the round trip of the review state through a comment marker.

use firstpass_pull_request::{ReviewState, TrackedFinding, marker};

pub fn run_target(input: &[u8]) -> bool {
    let body = String::from_utf8_lossy(input);
    assert!(!marker::has_any(&marker::strip_markers(&body)));
    let empty = ReviewState::default();
    assert_eq!(
        marker::read_marker(&marker::append_marker(&body, &empty)),
        Some(empty),
        "the last one counts"
    );
    assert_eq!(marker::read_marker::<ReviewState>(&marker::append_review_tag(&body)), None);

    // Most mutations corrupt deflated data, so the input is also parsed as plain JSON.
    let review_state =
        marker::read_marker::<ReviewState>(&body).or_else(|| serde_json::from_str(&body).ok());
    let finding =
        marker::read_marker::<TrackedFinding>(&body).or_else(|| serde_json::from_str(&body).ok());
    if let Some(finding) = &finding
        && let Some(line) = marker::encode_marker(finding)
    {
        assert_eq!(marker::read_marker(&line).as_ref(), Some(finding));
        assert_eq!(marker::read_marker::<ReviewState>(&line), None);
    }
    review_state.map(assert_state_round_trips).is_some() || finding.is_some()
}

fn assert_state_round_trips(review_state: ReviewState) {
    let was_blocked = review_state.count_open_blockers() > 0;
    let truncated = review_state.truncate_to_fit();
    assert_eq!(truncated.count_open_blockers() > 0, was_blocked);
    assert_eq!(
        truncated.clone().truncate_to_fit(),
        truncated,
        "or each run would edit the summary"
    );
    assert_eq!(
        marker::read_marker(&marker::append_marker("A summary.", &truncated)),
        Some(truncated)
    );
}
