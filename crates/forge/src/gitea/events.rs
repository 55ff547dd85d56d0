//! Reads the webhook bodies of Gitea and Forgejo, which are also the event files of their Actions.

use serde::Deserialize;
use serde_json::Value;

use super::wire::{self, Account};
use crate::conversation::normalize_line_endings;
use crate::payload::PayloadFields;
use crate::{CommentId, Error, ForgeEvent, PullAction, github};

/// `name` is the header `X-Gitea-Event`, or `GITHUB_EVENT_NAME`.
pub(crate) fn parse_event_payload(name: &str, payload: &Value) -> Result<ForgeEvent, Error> {
    let fields = PayloadFields { name, payload };
    let pull = |number| fields.get_pull_id("/repository/full_name", number);
    let sender = wire::build_user(Account::deserialize(&payload["sender"]).ok());
    let action = payload["action"].as_str().unwrap_or_default();
    let ignored = |reason: String| Ok(ForgeEvent::Ignored { reason });
    match (name, action) {
        // Review events have one name per verdict, and different names in Actions. None includes
        // the review's comments.
        (_, "reviewed") => Ok(ForgeEvent::Review { pull: pull("/pull_request/number")?, sender }),
        ("pull_request" | "pull_request_target", _) => match parse_pull_action(action, payload) {
            Some(action) => Ok(ForgeEvent::Pull {
                pull: pull("/pull_request/number")?,
                action,
                head: fields.get_field("/pull_request/head/sha", Value::as_str)?.to_owned(),
                sender,
            }),
            None => ignored(format!("the action {action:?} of `{name}` changes no review")),
        },
        ("issue_comment", _) if payload["is_pull"] != true => {
            ignored("the comment is on an issue, not on a pull request".to_owned())
        }
        // A thread reply also arrives as `issue_comment` and is indistinguishable from one.
        ("issue_comment", "created" | "edited") => Ok(ForgeEvent::Comment {
            pull: pull("/issue/number")?,
            comment: CommentId::General(fields.get_field("/comment/id", Value::as_u64)?),
            body: normalize_line_endings(payload["comment"]["body"].as_str()),
            sender,
        }),
        // The deleted comment may be the summary, which must then be reposted.
        ("issue_comment", "deleted") => {
            Ok(ForgeEvent::Review { pull: pull("/issue/number")?, sender })
        }
        ("workflow_dispatch" | "schedule", _) => github::parse_event_payload(name, payload),
        _ => ignored(format!("firstpass does not act on the event {name:?}")),
    }
}

fn parse_pull_action(action: &str, payload: &Value) -> Option<PullAction> {
    let has_changed = |part: &str| payload["changes"][part].is_object();
    let is_draft = payload["pull_request"]["draft"] == true;
    Some(match action {
        "opened" => PullAction::Opened,
        "reopened" => PullAction::Reopened,
        "synchronized" | "synchronize" => PullAction::Pushed,
        "edited" if has_changed("ref") => PullAction::Retargeted,
        // Draft status is a server-configured title prefix, so any title change may clear it.
        "edited" if has_changed("title") && is_draft => PullAction::MarkedDraft,
        "edited" if has_changed("title") => PullAction::MarkedReady,
        "edited" => PullAction::Edited,
        "label_updated" | "label_cleared" => PullAction::Labelled,
        "review_requested" => PullAction::ReviewRequested,
        "closed" => PullAction::Closed,
        _ => return None,
    })
}
