//! Version 1 of the card payload format. A card may stay queued across an upgrade.
//!
//! Each `rename` is a stored name: never change one, and give every new field a `default`.

use firstpass_pull_request::{DraftedReview, StepResults};
use firstpass_types::implement_serde;
use serde::{Deserialize, Serialize};

use super::cards::{CardPayload, Task};

#[derive(Serialize, Deserialize)]
#[serde(remote = "CardPayload")]
struct CardPayloadV1 {
    #[serde(rename = "delivery")] delivery: String,
    #[serde(rename = "task")] task: Task,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Task")]
enum TaskV1 {
    #[serde(rename = "review")] Review,
    #[serde(rename = "verify")] Verify(Box<DraftedReview>),
    #[serde(rename = "follow_up")] FollowUp {
        #[serde(rename = "commands_only")] commands_only: bool,
    },
    #[serde(rename = "judge")] Recheck(Box<StepResults>),
    #[serde(rename = "publish")] Publish(Box<StepResults>),
    #[serde(rename = "admit")] PostFailureNotice,
    #[serde(rename = "admit_unposted")] PostPublishFailureNotice,
    #[serde(rename = "withdraw")] Withdraw,
    #[serde(rename = "approve")] Approve,
}

implement_serde! {
    CardPayload => CardPayloadV1,
    Task => TaskV1,
}
