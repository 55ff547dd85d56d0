//! `firstpass board`: shows and operates a running server's cards, through its API.

mod view;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use firstpass_api::v1::{AuditEvent, Card, Kind, State};
use serde_json::json;

use crate::client::ApiClient;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::format_flags::FormatFlags;
use crate::server_flags::ServerFlags;
use crate::streams::{self, MessageLevel};

#[derive(Args)]
pub struct BoardArgs {
    #[command(subcommand)]
    action: Option<BoardAction>,
    #[command(flatten)]
    filter: CardFilter,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    format: FormatFlags,
}

#[derive(Subcommand)]
enum BoardAction {
    /// List cards, newest first (the default)
    List(CardFilter),
    /// Show a card and its history
    Show {
        /// The card's number
        id: i64,
    },
    /// Let a blocked card run; for an approve card, this is your consent to approve
    Unblock {
        /// The card's number
        id: i64,
        /// Refuse unless the card is for this commit, given in full
        #[arg(long, value_name = "SHA")]
        head: Option<String>,
    },
    /// Run a failed or waiting card again, now
    Retry {
        /// The card's number
        id: i64,
    },
    /// Stop an unfinished card; `retry` brings it back
    Cancel {
        /// The card's number
        id: i64,
    },
}

#[derive(Args, Clone, Default, PartialEq)]
struct CardFilter {
    /// root, review, verify, comment, follow_up, summary, approve or notify
    #[arg(long)]
    kind: Option<Kind>,
    /// ready, running, waiting, blocked, failed, done or superseded
    #[arg(long)]
    state: Option<State>,
    /// OWNER/REPO or HOST/OWNER/REPO
    #[arg(long)]
    repo: Option<String>,
    /// A pull request's number
    #[arg(long, value_name = "N")]
    pr: Option<u32>,
    /// Include archived cards
    #[arg(long)]
    archived: bool,
    /// The most cards to list [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
}

pub async fn run_board(context: &CommandContext, args: &BoardArgs) -> Result<ExitCode, Failure> {
    if args.action.is_some() && args.filter != CardFilter::default() {
        return Err(Failure::usage("a filter cannot come before a subcommand")
            .hint("put it after `list`, or leave the subcommand out"));
    }
    let client = args.server.create_client(context)?;
    let changed = |card: Card| (json!(card), view::render_action_result(&card));
    let (value, text) =
        match args.action.as_ref().unwrap_or(&BoardAction::List(args.filter.clone())) {
            BoardAction::List(filter) => {
                let cards = list_cards(context, &client, filter).await?;
                (json!({"cards": cards}), view::render_cards(&cards))
            }
            BoardAction::Show { id } => {
                let card: Card = client.get(&format!("cards/{id}"), &[]).await?;
                let query = [("card_id", Some(id.to_string()))];
                let mut events: Vec<AuditEvent> =
                    client.list_items("audit", "events", &query, usize::MAX).await?;
                events.reverse();
                (json!({"card": card, "events": events}), view::render_card(&card, &events))
            }
            BoardAction::Unblock { id, head } => changed(
                client
                    .send_post_request(&format!("cards/{id}/unblock"), &[("head", head.clone())])
                    .await?,
            ),
            BoardAction::Retry { id } => {
                changed(client.send_post_request(&format!("cards/{id}/retry"), &[]).await?)
            }
            BoardAction::Cancel { id } => {
                changed(client.send_post_request(&format!("cards/{id}/cancel"), &[]).await?)
            }
        };
    args.format.get_format().print_output(&value, || text)?;
    Ok(ExitCode::SUCCESS)
}

async fn list_cards(
    context: &CommandContext,
    client: &ApiClient,
    filter: &CardFilter,
) -> Result<Vec<Card>, Failure> {
    let query = [
        ("kind", filter.kind.map(|kind| kind.to_string())),
        ("state", filter.state.map(|state| state.to_string())),
        ("repo", filter.repo.clone()),
        ("number", filter.pr.map(|number| number.to_string())),
        ("archived", (!filter.archived).then(|| "false".to_owned())),
    ];
    let limit = filter.limit.unwrap_or(100) as usize;
    let mut cards = client.list_items("cards", "cards", &query, limit.saturating_add(1)).await?;
    if cards.len() > limit && !context.quiet {
        let message = format!("only the newest {limit} cards are listed");
        streams::print_diagnostic(
            MessageLevel::Warning,
            &message,
            Some("raise --limit, or filter them"),
        );
    }
    cards.truncate(limit);
    Ok(cards)
}
