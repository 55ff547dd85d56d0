//! Reads GitLab's webhook bodies. Old versions leave many fields out.

use serde_json::Value;

use super::wire;
use crate::conversation::normalize_line_endings;
use crate::payload::PayloadFields;
use crate::{CommentId, Error, ForgeEvent, PullAction};

const PROJECT: &str = "/project/path_with_namespace";

/// Dispatches on `object_kind`, so group and system hooks are parsed like project hooks.
pub(crate) fn parse_event_payload(name: &str, payload: &Value) -> Result<ForgeEvent, Error> {
    let (fields, subject) = (PayloadFields { name, payload }, &payload["object_attributes"]);
    let sender = wire::build_user(payload["user"]["username"].as_str());
    let ignored = |reason: String| Ok(ForgeEvent::Ignored { reason });
    match payload["object_kind"].as_str() {
        Some("merge_request") => {
            let pull = fields.get_pull_id(PROJECT, "/object_attributes/iid")?;
            let head = subject["last_commit"]["id"].as_str().unwrap_or_default().to_owned();
            Ok(match parse_pull_action(payload) {
                Some(action) => ForgeEvent::Pull { pull, action, head, sender },
                // Such as an approval, or the last open thread being resolved.
                None => ForgeEvent::Review { pull, sender },
            })
        }
        Some("note") if subject["noteable_type"] != "MergeRequest" => {
            ignored("the comment is not on a merge request".to_owned())
        }
        Some("note") if subject["system"] == true => ignored("GitLab wrote the note".to_owned()),
        Some("note") => {
            let kind =
                if subject["type"] == "DiffNote" { CommentId::Inline } else { CommentId::General };
            Ok(ForgeEvent::Comment {
                pull: fields.get_pull_id(PROJECT, "/merge_request/iid")?,
                comment: kind(fields.get_field("/object_attributes/id", Value::as_u64)?),
                body: normalize_line_endings(subject["note"].as_str()),
                sender,
            })
        }
        _ => ignored(format!("firstpass does not act on the event {name:?}")),
    }
}

/// An update can change several fields; returns the highest-priority action.
fn parse_pull_action(payload: &Value) -> Option<PullAction> {
    let (subject, changes) = (&payload["object_attributes"], &payload["changes"]);
    let has_changed = |field: &str| changes[field].is_object();
    // The hook that "Test" sends has no action.
    Some(match subject["action"].as_str()? {
        "open" => PullAction::Opened,
        "reopen" => PullAction::Reopened,
        "close" | "merge" => PullAction::Closed,
        "update" if subject["oldrev"].is_string() => PullAction::Pushed,
        "update" if has_changed("target_branch") => PullAction::Retargeted,
        "update" if changes["draft"]["current"] == false => PullAction::MarkedReady,
        "update" if has_changed("labels") => PullAction::Labelled,
        "update" if has_changed("draft") => PullAction::MarkedDraft,
        "update" if has_changed("title") || has_changed("description") => PullAction::Edited,
        "update" if has_changed("reviewers") => PullAction::ReviewRequested,
        _ => return None,
    })
}
