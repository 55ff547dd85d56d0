//! The view of a finding with its code and outcome, and the false alarm handler.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use askama::Template;
use axum::Form;
use axum::extract::{Path, State as Shared};
use firstpass_pull_request::{FindingState, ReviewState};
use firstpass_report as report;
use firstpass_report::escape::escape_hidden;
use firstpass_store::{Error, FalseAlarm, Finding, Outcome, PullRequestKey, Store};
use serde::Deserialize;

use crate::{ApiError, HandlerResult, PageContext, ui};
use firstpass_server::work::load_review_state;
use firstpass_server::{Server, false_alarms};

#[derive(Template)]
#[template(path = "finding.html")]
pub struct FindingView {
    context: PageContext,
    pub row: Finding,
    /// As its first review reported it.
    reported: Option<report::Finding>,
    is_unconfirmed: bool,
    /// Who closed it, or why.
    resolution: Option<String>,
    is_expanded: bool,
}

struct CodeLine {
    number: u32,
    class: &'static str,
    text: String,
}

impl FindingView {
    fn is_removed_code(&self) -> bool {
        self.reported.as_ref().is_some_and(|reported| ui::get_json_name(reported.side) == "old")
    }

    fn list_code_lines(&self) -> Vec<CodeLine> {
        let Some(reported) = &self.reported else { return Vec::new() };
        let own = if self.is_removed_code() { "del" } else { "mark" };
        let line = |(text, number): (&String, u32)| CodeLine {
            number,
            class: if (reported.start_line..=reported.end_line).contains(&number) {
                own
            } else {
                ""
            },
            text: escape_hidden(text).into_owned(),
        };
        reported.code.lines.iter().zip(reported.code.first_line..=u32::MAX).map(line).collect()
    }

    fn can_be_marked(&self) -> bool {
        self.context.may_change() && self.row.outcome != Outcome::FalseAlarm
    }
}

/// Builds a view of each of `rows`: open findings first, then by descending severity.
pub async fn build_finding_views(
    store: &Store,
    context: &PageContext,
    pull: &PullRequestKey,
    mut rows: Vec<Finding>,
    opened: Option<i64>,
) -> Result<Vec<FindingView>, ApiError> {
    let rank = |row: &Finding| ["blocker", "warning"].map(|worse| row.severity != worse);
    rows.sort_by_key(|row| (row.outcome != Outcome::Open, rank(row), row.id));
    let (review_state, marks) =
        (load_review_state(store, pull).await?, store.list_false_alarms(pull).await?);
    let (mut reports, mut views) = (HashMap::new(), Vec::new());
    for row in rows {
        let report = match reports.entry(row.review_id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacant) => vacant.insert(super::load_report(store, row.review_id).await?),
        };
        let has_fingerprint = |it: &&report::Finding| Some(&it.id) == row.fingerprint.as_ref();
        let unconfirmed = report.iter().flat_map(|it| &it.unconfirmed).find(has_fingerprint);
        views.push(FindingView {
            context: context.clone(),
            reported: report
                .iter()
                .flat_map(|it| &it.findings)
                .find(has_fingerprint)
                .or(unconfirmed)
                .cloned(),
            is_unconfirmed: unconfirmed.is_some(),
            resolution: describe_resolution(&row, review_state.as_ref(), &marks),
            is_expanded: opened == Some(row.id),
            row,
        });
    }
    Ok(views)
}

fn describe_resolution(
    row: &Finding,
    review_state: Option<&ReviewState>,
    marks: &[FalseAlarm],
) -> Option<String> {
    let id = row.fingerprint.as_ref()?;
    let with = |what: String, reason: &str| match reason {
        "" => what,
        _ => format!("{what}: {reason}"),
    };
    if let Some(mark) = marks.iter().find(|mark| mark.fingerprint == *id) {
        return Some(with(format!("Marked as a false alarm by {}", mark.operator), &mark.reason));
    }
    match &review_state?.findings.iter().rfind(|record| record.finding.id == *id)?.state {
        FindingState::Fixed { commit } => {
            Some(format!("Fixed in `{}`", ui::abbreviate_commit(commit)))
        }
        FindingState::Withdrawn { reason, .. } => Some(with("Withdrawn".to_owned(), reason)),
        FindingState::Dismissed { by, reason, .. } => {
            Some(with(format!("Dismissed by {by}"), reason))
        }
        FindingState::Open => None,
    }
}

#[derive(Deserialize)]
pub struct FalseAlarmForm {
    #[serde(default)]
    reason: String,
}

pub async fn mark_false_alarm(
    Shared(server): Shared<Server>,
    context: PageContext,
    Path(id): Path<i64>,
    Form(FalseAlarmForm { reason }): Form<FalseAlarmForm>,
) -> HandlerResult {
    let back = super::build_finding_path(&server.store().get_finding(id).await?);
    match false_alarms::mark_finding(&server, context.require_operator()?, id, &reason).await {
        Ok(_) => {
            Ok(context.redirect_with_success(&back, "The finding is marked as a false alarm."))
        }
        Err(Error::Conflict(message)) => Ok(context.redirect_with_failure(&back, message)),
        Err(error) => Err(error.into()),
    }
}
