//! Reads GitHub's webhook bodies, which are also the event files of Actions.

use serde_json::Value;

use super::wire;
use crate::conversation::normalize_line_endings;
use crate::payload::PayloadFields;
use crate::{CommentId, Error, ForgeEvent, PullAction, PullId, User};

/// `name` is the header `X-GitHub-Event`, or `GITHUB_EVENT_NAME`.
pub(crate) fn parse_event_payload(name: &str, payload: &Value) -> Result<ForgeEvent, Error> {
    let fields = PayloadFields { name, payload };
    let action = payload["action"].as_str().unwrap_or_default();
    let ignored = |reason: String| Ok(ForgeEvent::Ignored { reason });
    match (name, action) {
        ("pull_request" | "pull_request_target", _) => match parse_pull_action(action, payload) {
            Some(action) => Ok(ForgeEvent::Pull {
                pull: parse_pull_id(fields, "/pull_request/number")?,
                action,
                head: fields.get_field("/pull_request/head/sha", Value::as_str)?.to_owned(),
                sender: parse_sender(payload),
            }),
            None => ignored(format!("the action {action:?} of `{name}` changes no review")),
        },
        ("issue_comment", _) if payload["issue"]["pull_request"].is_null() => {
            ignored("the comment is on an issue, not on a pull request".to_owned())
        }
        ("issue_comment", "created" | "edited") => {
            parse_comment_event(fields, "/issue/number", CommentId::General)
        }
        ("pull_request_review_comment", "created" | "edited") => {
            parse_comment_event(fields, "/pull_request/number", CommentId::Inline)
        }
        ("issue_comment" | "pull_request_review_comment", _) => {
            ignored(format!("the action {action:?} of `{name}` has no new content"))
        }
        ("pull_request_review" | "pull_request_review_thread", _) => Ok(ForgeEvent::Review {
            pull: parse_pull_id(fields, "/pull_request/number")?,
            sender: parse_sender(payload),
        }),
        ("workflow_dispatch", _) => {
            let inputs = payload["inputs"].as_object().into_iter().flatten();
            let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
            let non_null_inputs = inputs.filter(|(_, value)| !value.is_null());
            Ok(ForgeEvent::Manual {
                inputs: non_null_inputs.map(|(key, it)| (key.clone(), text(it))).collect(),
            })
        }
        ("schedule", _) => Ok(ForgeEvent::Schedule),
        _ => ignored(format!("firstpass does not act on the event {name:?}")),
    }
}

fn parse_pull_action(action: &str, payload: &Value) -> Option<PullAction> {
    Some(match action {
        "opened" => PullAction::Opened,
        "reopened" => PullAction::Reopened,
        "synchronize" => PullAction::Pushed,
        "edited" if payload["changes"]["base"].is_object() => PullAction::Retargeted,
        "edited" => PullAction::Edited,
        "ready_for_review" => PullAction::MarkedReady,
        "converted_to_draft" => PullAction::MarkedDraft,
        "labeled" | "unlabeled" => PullAction::Labelled,
        "review_requested" => PullAction::ReviewRequested,
        "closed" => PullAction::Closed,
        _ => return None,
    })
}

fn parse_pull_id(fields: PayloadFields, number: &str) -> Result<PullId, Error> {
    fields.get_pull_id("/repository/full_name", number)
}

fn parse_sender(payload: &Value) -> User {
    wire::build_user(payload["sender"]["login"].as_str(), payload["sender"]["type"].as_str())
}

fn parse_comment_event(
    fields: PayloadFields,
    number: &str,
    kind: fn(u64) -> CommentId,
) -> Result<ForgeEvent, Error> {
    Ok(ForgeEvent::Comment {
        pull: parse_pull_id(fields, number)?,
        comment: kind(fields.get_field("/comment/id", Value::as_u64)?),
        body: normalize_line_endings(fields.payload["comment"]["body"].as_str()),
        sender: parse_sender(fields.payload),
    })
}
