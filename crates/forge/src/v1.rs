//! Version 1 of the stored format of the forge types in markers, card payloads, CI reports and
//! queued webhook events.
//!
//! Each `rename` is a stored name: never change one, and give every new field a `default`.

use std::collections::BTreeMap;

use firstpass_types::{Side, implement_serde};
use serde::{Deserialize, Serialize};

use crate::{Anchor, CommentId, ForgeEvent, PullAction, PullId, PullState, User};

#[derive(Serialize, Deserialize)]
#[serde(remote = "User")]
struct UserV1 {
    #[serde(rename = "name")] name: String,
    #[serde(rename = "is_bot")] is_bot: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CommentId")]
enum CommentIdV1 {
    #[serde(rename = "general")] General(u64),
    #[serde(rename = "inline")] Inline(u64),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Anchor")]
struct AnchorV1 {
    #[serde(rename = "path")] path: String,
    #[serde(rename = "side")] side: Side,
    #[serde(rename = "start_line")] start_line: u32,
    #[serde(rename = "end_line")] end_line: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PullState")]
enum PullStateV1 {
    #[serde(rename = "open")] Open,
    #[serde(rename = "closed")] Closed,
    #[serde(rename = "merged")] Merged,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ForgeEvent", tag = "kind")]
enum ForgeEventV1 {
    #[serde(rename = "pull")] Pull {
        #[serde(rename = "pull")] pull: PullId,
        #[serde(rename = "action")] action: PullAction,
        #[serde(rename = "head")] head: String,
        #[serde(rename = "sender")] sender: User,
    },
    #[serde(rename = "comment")] Comment {
        #[serde(rename = "pull")] pull: PullId,
        #[serde(rename = "comment")] comment: CommentId,
        #[serde(rename = "body")] body: String,
        #[serde(rename = "sender")] sender: User,
    },
    #[serde(rename = "review")] Review {
        #[serde(rename = "pull")] pull: PullId,
        #[serde(rename = "sender")] sender: User,
    },
    #[serde(rename = "manual")] Manual {
        #[serde(rename = "inputs")] inputs: BTreeMap<String, String>,
    },
    #[serde(rename = "schedule")] Schedule,
    #[serde(rename = "ignored")] Ignored {
        #[serde(rename = "reason")] reason: String,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PullAction")]
enum PullActionV1 {
    #[serde(rename = "opened")] Opened,
    #[serde(rename = "reopened")] Reopened,
    #[serde(rename = "pushed")] Pushed,
    #[serde(rename = "retargeted")] Retargeted,
    #[serde(rename = "edited")] Edited,
    #[serde(rename = "marked_ready")] MarkedReady,
    #[serde(rename = "marked_draft")] MarkedDraft,
    #[serde(rename = "labelled")] Labelled,
    #[serde(rename = "review_requested")] ReviewRequested,
    #[serde(rename = "closed")] Closed,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PullId")]
struct PullIdV1 {
    #[serde(rename = "repository")] repository: String,
    #[serde(rename = "number")] number: u64,
}

implement_serde! {
    ForgeEvent => ForgeEventV1,
    PullAction => PullActionV1,
    PullId => PullIdV1,
    User => UserV1,
    CommentId => CommentIdV1,
    Anchor => AnchorV1,
    PullState => PullStateV1,
}
