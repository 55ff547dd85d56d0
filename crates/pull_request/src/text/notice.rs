//! The notice that a commit could not be reviewed.

use firstpass_forge::{Conversation, User};
use firstpass_settings::Settings;
use firstpass_types::Locale;

use crate::messages::MessageCatalog;
use crate::stored::marker;
use crate::stored::receipts::MissedReviewMarker;
use crate::stored::review_state::ReviewState;

/// Returns `None` if the notice for `head` is already posted.
pub fn render_missed_review_notice(
    conversation: &Conversation,
    me: &User,
    head: &str,
    settings: &Settings,
) -> Option<String> {
    let missed = MissedReviewMarker { head: head.to_owned() };
    let mut bot_comments =
        conversation.comments.iter().filter(|comment| comment.author.is_same_account(me));
    let is_posted = bot_comments.any(|it| {
        marker::read_marker::<MissedReviewMarker>(&it.body).is_some_and(|it| it == missed)
    });
    let catalog = MessageCatalog(Locale::from_code(&settings.review.language));
    (!is_posted).then(|| {
        marker::append_marker(
            &catalog.format_missed_review(head, &settings.pull_request.name),
            &missed,
        )
    })
}

/// Whether the bot's summary already records a review of `head`.
pub fn has_summary_for_commit(conversation: &Conversation, me: &User, head: &str) -> bool {
    let bot_comments =
        conversation.comments.iter().filter(|comment| comment.author.is_same_account(me));
    let mut reviews = bot_comments
        .filter_map(|comment| marker::read_marker::<ReviewState>(&comment.body)?.latest);
    reviews.any(|review| review.head == head)
}
