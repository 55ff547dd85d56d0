//! Renders cards as text.

use firstpass_api::v1::{AuditEvent, Card, State};

use crate::terminal::table::{format_age, render_table};

pub fn render_cards(cards: &[Card]) -> String {
    if cards.is_empty() {
        return "No cards.\n".to_owned();
    }
    let heading = ["ID", "KIND", "STATE", "PULL REQUEST", "HEAD", "CHANGED", "NOTE"];
    let row = |card: &Card| {
        [
            card.id.to_string(),
            card.kind.to_string(),
            card.state.to_string(),
            card.format_pull(),
            card.head.iter().flat_map(|head| head.chars().take(7)).collect(),
            format_age(card.updated_at),
            card.note.clone().unwrap_or_default(),
        ]
    };
    render_table([heading.map(Into::into)].into_iter().chain(cards.iter().map(row)))
}

pub fn render_card(card: &Card, events: &[AuditEvent]) -> String {
    let fields = [
        ("Card", Some(format!("{} ({})", card.id, card.kind))),
        ("State", Some(card.state.to_string())),
        ("Pull request", Some(card.format_pull())),
        ("Head", card.head.clone()),
        ("Merge base", card.merge_base.clone()),
        ("Note", card.note.clone()),
        ("Runs", Some(format!("{}, with {} failed tries", card.runs, card.failures))),
        ("Due", card.due_at.map(format_age)),
        ("Worker", card.worker.clone()),
        ("Unblocked by", card.unblocked_by.clone()),
        ("Next", suggest_command(card)),
    ];
    let fields = fields.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?]));
    let row = |event: &AuditEvent| {
        [
            format_age(event.at),
            event.actor.clone(),
            event.action.clone(),
            event.to_state.map(|state| state.to_string()).unwrap_or_default(),
            event.note.clone().unwrap_or_default(),
        ]
    };
    let heading = ["WHEN", "WHO", "DID", "STATE", "NOTE"].map(Into::into);
    format!(
        "{}\n{}",
        render_table(fields),
        render_table([heading].into_iter().chain(events.iter().map(row)))
    )
}

/// The message printed after an operator's action on `card`.
pub fn render_action_result(card: &Card) -> String {
    let Card { id, kind, state, .. } = card;
    render_table([[format!("Card {id}, {kind} of {}, is now {state}.", card.format_pull())]])
}

fn suggest_command(card: &Card) -> Option<String> {
    let head = card.head.as_ref().map(|head| format!(" --head {head}")).unwrap_or_default();
    match card.state {
        State::Blocked => Some(format!("firstpass board unblock {}{head}", card.id)),
        State::Failed => Some(format!("firstpass board retry {}", card.id)),
        _ => None,
    }
}
