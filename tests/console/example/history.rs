//! Three months of synthetic reviews, for the trends.

use std::time::Duration;

use firstpass_store::{
    Clock, Effect, NewFinding, NewReview, NewUsage, Outcome, PullDetails, PullRequestKey, Revision,
    StoreOptions,
};
use serde_json::Value;

use crate::fixture::Services;

const REVIEW_COUNT: u64 = 120;
const REVIEW_INTERVAL: Duration = Duration::from_secs(18 * 3600);
const REPOS: [&str; 3] = ["shop", "shop", "warehouse"];
const PATHS: [&str; 5] = [
    "billing/tax.py",
    "billing/invoices.py",
    "web/views.py",
    "search/index.py",
    "shipping/rates.py",
];
const KINDS: [(&str, &str, &str); 6] = [
    ("logic", "blocker", "Divides by zero on an empty list"),
    ("logic", "warning", "The last page is left out"),
    ("logic", "warning", "An error is swallowed"),
    ("security", "blocker", "Builds SQL from a request's text"),
    ("performance", "warning", "Runs a query for each row"),
    ("maintainability", "suggestion", "Repeats the rounding rule"),
];
const OUTCOMES: [Outcome; 5] =
    [Outcome::Fixed, Outcome::Fixed, Outcome::Fixed, Outcome::Dismissed, Outcome::MergedOpen];

pub fn insert_review_history(site: &Services) {
    let span = REVIEW_INTERVAL.as_millis() as i64 * REVIEW_COUNT as i64;
    let clock = Clock::frozen_at(Clock::default().now() - span);
    let mut random = fastrand::Rng::with_seed(6);
    site.with_store(
        StoreOptions { clock: clock.clone(), ..StoreOptions::default() },
        async |store| {
            for number in 100..100 + REVIEW_COUNT {
                store
                    .apply_effects("example", &generate_pull_effects(&mut random, number))
                    .await
                    .unwrap();
                clock.advance_time(REVIEW_INTERVAL);
            }
        },
    );
}

fn generate_pull_effects(random: &mut fastrand::Rng, number: u64) -> Vec<Effect> {
    let pull =
        PullRequestKey::new(format!("git.example/acme/{}", random.choice(REPOS).unwrap()), number);
    let (path, count) = (random.choice(PATHS).unwrap(), random.usize(0..4));
    let finding = |(index, (category, severity, title)): (usize, (&str, &str, &str))| NewFinding {
        fingerprint: Some(format!("{number}-{index}")),
        path: path.to_owned(),
        line: Some(10 + index as u32),
        category: category.to_owned(),
        severity: severity.to_owned(),
        title: title.to_owned(),
        ..NewFinding::default()
    };
    let findings =
        random.choose_multiple(KINDS, count).into_iter().enumerate().map(finding).collect();
    let input_tokens = random.u64(8_000..60_000);
    let details = PullDetails {
        title: format!("Rework {path}"),
        author: "author".to_owned(),
        status: "merged".to_owned(),
        ..PullDetails::default()
    };
    vec![
        Effect::Describe(pull.clone(), details),
        Effect::Review(NewReview {
            pull: pull.clone(),
            revision: Revision::new(format!("{:032x}", random.u128(..)), "base"),
            verdict: if count == 0 { "clean" } else { "comments" }.to_owned(),
            summary: "Example data.".to_owned(),
            shadow: false,
            report: Value::Null,
            findings,
        }),
        Effect::Usage(NewUsage {
            pull: pull.clone(),
            role: "reviewer".to_owned(),
            model: "example-model".to_owned(),
            calls: 3,
            input_tokens,
            output_tokens: input_tokens / 20,
            cost: Some(input_tokens as f64 * 3.75e-6),
        }),
        Effect::Outcome { pull, fingerprint: None, outcome: random.choice(OUTCOMES).unwrap() },
    ]
}
