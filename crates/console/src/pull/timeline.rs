//! A pull request's timeline, built from its audit events, reviews and posts.

use askama::Template;
use firstpass_store::{
    AuditEvent, AuditFilter, Card, Finding, HistoryFilter, Kind, Millis, Post, Review, State, Store,
};

use super::{HISTORY_PAGE, PullHeading};
use crate::{HandlerResult, PageContext, render_page, ui};

const MAX_EVENTS: usize = 200;

#[derive(Template)]
#[template(path = "timeline.html")]
struct TimelinePage {
    context: PageContext,
    heading: PullHeading,
    /// The newest first.
    timeline_events: Vec<TimelineEvent>,
    is_truncated: bool,
}

struct TimelineEvent {
    at: Millis,
    tone: &'static str,
    description: String,
    note: Option<String>,
    commit: Option<String>,
}

pub async fn show_page(
    store: &Store,
    context: PageContext,
    heading: PullHeading,
    cards: &[Card],
    reviews: Vec<Review>,
) -> HandlerResult {
    let pull = &heading.pull;
    let (repo, number) = (Some(pull.repo.clone()), Some(pull.number));
    let events = store
        .list_audit_events(&AuditFilter { repo, number, ..Default::default() }, HISTORY_PAGE)
        .await?;
    let posts = store.list_posts(&HistoryFilter::from_pull(pull), HISTORY_PAGE).await?.items;
    let findings = store.list_shown_findings(pull, HISTORY_PAGE).await?.items;
    let oldest = events.next.and(events.items.last()).map_or(Millis::MIN, |event| event.at);
    let transitions =
        events.items.into_iter().filter_map(|event| convert_audit_event(event, cards, &findings));
    let mut timeline_events: Vec<TimelineEvent> =
        reviews.into_iter().map(convert_review).chain(transitions).collect();
    timeline_events.extend(posts.into_iter().map(convert_post));
    timeline_events.retain(|timeline_event| timeline_event.at >= oldest);
    timeline_events.sort_by_key(|timeline_event| std::cmp::Reverse(timeline_event.at));
    let is_truncated = events.next.is_some() || timeline_events.len() > MAX_EVENTS;
    timeline_events.truncate(MAX_EVENTS);
    render_page(&TimelinePage { context, heading, timeline_events, is_truncated })
}

/// `None` for routine card transitions, which only the audit log shows.
fn convert_audit_event(
    event: AuditEvent,
    cards: &[Card],
    findings: &[Finding],
) -> Option<TimelineEvent> {
    let AuditEvent { at, actor, action, to_state, mut note, .. } = event;
    let card = cards.iter().find(|card| Some(card.id) == event.card_id);
    let kind = card.map(|card| card.kind);
    let name = kind.map_or("A card".to_owned(), |kind| format!("The {} card", ui::words(kind)));
    let description = match (action.as_str(), kind) {
        ("create", Some(Kind::Root)) => "The pull request was first seen".to_owned(),
        ("supersede", Some(Kind::Root)) => ui::format_heading(note.take()?),
        ("create", Some(Kind::Review)) => "A review was queued".to_owned(),
        ("create", Some(Kind::Approve)) => "The approval began to wait for an operator".to_owned(),
        ("create" | "claim" | "finish" | "release", _) => return None,
        ("fail" | "give_up" | "expire", _) if to_state == Some(State::Failed) => {
            format!("{name} failed")
        }
        ("fail" | "expire" | "restart", _) => format!("{name} had a try that did not finish"),
        ("defer", _) => format!("{name} was put off"),
        ("block", _) => format!("{name} was blocked again"),
        ("supersede", _) => format!("{name} was superseded"),
        ("unblock", _) => format!("{name} was unblocked by {actor}"),
        ("retry", _) => format!("{name} was retried by {actor}"),
        ("cancel", _) => {
            note = None;
            format!("{name} was cancelled by {actor}")
        }
        ("outcome", _) => {
            let change = note.take()?;
            // A false alarm has an event of its own.
            let (id, outcome) = change.split_once(": ").filter(|it| it.1 != "false_alarm")?;
            let finding = findings.iter().find(|it| it.fingerprint.as_deref() == Some(id));
            note = Some(finding.map_or_else(|| ui::format_heading(id), |it| it.title.clone()));
            format!("Outcome: {}", ui::words(outcome))
        }
        ("false_alarm", _) => format!("A finding was marked as a false alarm by {actor}"),
        ("learn", _) => {
            // The note begins with the identifier of the lesson's source, such as `thumbs_down`.
            note = note.map(|text| match text.split_once(' ') {
                Some((source, rest)) => format!("{} {rest}", ui::format_heading(source)),
                None => text,
            });
            "A lesson was learned".to_owned()
        }
        ("edit_lesson", _) => format!("A lesson was edited by {actor}"),
        ("delete_lesson", _) => format!("A lesson was deleted by {actor}"),
        (other, _) => format!("{} by {actor}", ui::format_heading(other)),
    };
    let tone = match action.as_str() {
        "fail" | "give_up" | "expire" => "bad",
        "unblock" | "retry" | "cancel" | "false_alarm" => "accent",
        _ => "",
    };
    Some(TimelineEvent {
        at,
        tone,
        description,
        note,
        commit: card.and_then(|card| card.head.clone()),
    })
}

fn convert_review(review: Review) -> TimelineEvent {
    let Review { at, verdict, summary, head, shadow, .. } = review;
    let description = format!("Reviewed{}: {verdict}", if shadow { " in shadow mode" } else { "" });
    TimelineEvent {
        at,
        tone: ui::get_verdict_class(&verdict),
        description,
        note: Some(summary),
        commit: Some(head),
    }
}

fn convert_post(post: Post) -> TimelineEvent {
    let description = match post.kind.as_str() {
        "review" => "Comments were posted on the lines".to_owned(),
        "summary" => "The summary was written".to_owned(),
        "approval" => "The commit was approved".to_owned(),
        "withdrawal" => "An earlier approval was withdrawn".to_owned(),
        "resolve" => "A thread was resolved".to_owned(),
        "edit" => "A finding’s comment was edited".to_owned(),
        "label" | "status" => format!("The {} was set", post.kind),
        other => format!("A {} was posted", ui::words(other)),
    };
    let tone = if post.kind == "approval" { "good" } else { "info" };
    let commit = post.detail["commit"].as_str().map(str::to_owned);
    TimelineEvent { at: post.at, tone, description, note: None, commit }
}
