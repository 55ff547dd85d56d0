//! Fuzzes the parsing of model output into JSON, findings and verdicts.

use firstpass_model::{ParsedJson, read_json};
use firstpass_review::reply::{self, ParsedReview};
use serde_json::Value;

use crate::derive_index;

pub fn run_target(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let review = reply::parse_review(&text);
    for claim in review.iter().flat_map(|review| &review.claims) {
        assert!(!claim.path.is_empty() && !claim.title.contains('\n'), "{claim:?}");
        assert!(claim.title.len() < 250 && claim.explanation.len() < 3_050, "{claim:?}");
        let spans = claim.lines.iter().chain(claim.see.iter().map(|(_, span)| span));
        spans.for_each(|span| assert!((1..=span.last).contains(&span.first)));
    }
    let verdicts = reply::parse_verdicts(&text);
    assert!(verdicts.iter().all(|verdict| verdict.id > 0));

    if !text.contains("</think>") {
        assert_eq!(read_json(&format!("<think>\n{text}")), [], "thoughts are no answer");
    }
    if let Ok(value @ Value::Object(_)) = serde_json::from_str(&text) {
        assert_eq!(read_json(&text), [ParsedJson { value, repaired: false, truncated: false }]);
        assert_truncated_reply_not_clean(text.trim(), review.as_ref());
    }
    review.is_some() || !verdicts.is_empty() || reply::parse_summary(&text).is_some()
}

fn assert_truncated_reply_not_clean(valid: &str, whole: Option<&ParsedReview>) {
    let is_clean = |review: &ParsedReview| review.claims.is_empty() && !review.partial;
    let prefix = &valid[..valid.floor_char_boundary(derive_index(valid.as_bytes(), valid.len()))];
    if whole.is_some_and(|whole| !is_clean(whole)) {
        assert!(!reply::parse_review(prefix).is_some_and(|review| is_clean(&review)), "{prefix}");
    }
}
