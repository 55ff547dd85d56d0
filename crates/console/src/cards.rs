//! The view of a card, and the retry, cancel and unblock handlers.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State as Shared};
use firstpass_store::{Card, Error, Kind, PullDetails, PullRequestKey, State};
use serde::Deserialize;

use super::{HandlerResult, PageContext, pull, ui};
use firstpass_server::Server;

#[derive(Template)]
#[template(path = "card.html")]
pub struct CardView {
    context: PageContext,
    card: Card,
    /// None on its pull request's own page.
    pull: Option<PullDetails>,
}

impl CardView {
    pub fn new(context: &PageContext, card: Card, pull: Option<PullDetails>) -> Self {
        Self { context: context.clone(), card, pull }
    }

    fn build_action_url(&self, name: &str) -> String {
        self.context.build_url(format!("/cards/{}/{name}", self.card.id))
    }

    fn build_pull_url(&self) -> String {
        self.context.build_url(pull::build_path(&self.card.repo, self.card.number))
    }

    fn is_digest(&self) -> bool {
        self.card.get_pull() == PullRequestKey::none()
    }

    fn awaits_approval(&self) -> bool {
        (self.card.kind, self.card.state) == (Kind::Approve, State::Blocked)
    }

    fn can_retry(&self) -> bool {
        self.context.may_change() && matches!(self.card.state, State::Failed | State::Waiting)
    }

    fn can_cancel(&self) -> bool {
        self.context.may_change() && is_in_progress(&self.card)
    }

    /// Identifies the card in its buttons' screen reader labels.
    fn format_label(&self) -> String {
        describe_card(&self.card)
    }
}

fn describe_card(card: &Card) -> String {
    if card.get_pull() == PullRequestKey::none() {
        return "weekly digest".to_owned();
    }
    format!("{} card of {}#{}", ui::words(card.kind), ui::strip_repo_host(&card.repo), card.number)
}

/// Whether `card` changes state without operator action, so that its page needs live updates.
pub fn is_in_progress(card: &Card) -> bool {
    matches!(card.state, State::Ready | State::Running | State::Waiting)
}

#[derive(Deserialize)]
pub struct ReturnPathForm {
    #[serde(default)]
    back: String,
}

#[derive(Deserialize)]
pub struct UnblockForm {
    /// The commit that the page showed.
    head: String,
}

pub async fn retry_card(
    Shared(server): Shared<Server>,
    context: PageContext,
    Path(id): Path<i64>,
    Form(ReturnPathForm { back }): Form<ReturnPathForm>,
) -> HandlerResult {
    let result = server.store().retry_card(context.require_operator()?, id).await;
    redirect_with_result(&context, &back, "retried", result)
}

pub async fn cancel_card(
    Shared(server): Shared<Server>,
    context: PageContext,
    Path(id): Path<i64>,
    Form(ReturnPathForm { back }): Form<ReturnPathForm>,
) -> HandlerResult {
    let result = server.store().cancel_card(context.require_operator()?, id).await;
    result.iter().for_each(|card| server.interrupt_card(card.id));
    redirect_with_result(&context, &back, "cancelled", result)
}

pub async fn unblock_card(
    Shared(server): Shared<Server>,
    context: PageContext,
    Path(id): Path<i64>,
    Form(UnblockForm { head }): Form<UnblockForm>,
) -> HandlerResult {
    let result = server.store().unblock_card(context.require_operator()?, id, Some(&head)).await;
    redirect_with_result(&context, &format!("/approvals/{id}"), "unblocked", result)
}

/// Redirects to `back` with a notice. A conflict is a notice too, not an error page, since a card
/// often changes state while it is displayed.
fn redirect_with_result(
    context: &PageContext,
    back: &str,
    action: &str,
    result: Result<Card, Error>,
) -> HandlerResult {
    match result {
        Ok(card) => {
            let operator = context.operator_name();
            tracing::info!(card = card.id, key = card.key, operator, "card {action}");
            Ok(context
                .redirect_with_success(back, format!("You {action} the {}.", describe_card(&card))))
        }
        Err(Error::Conflict(reason)) => Ok(context.redirect_with_failure(back, reason)),
        Err(error) => Err(error.into()),
    }
}
