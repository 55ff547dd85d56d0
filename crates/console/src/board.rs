//! The board page: cards in columns by state, blocked and failed cards first.

use std::cmp::Reverse;
use std::collections::HashSet;

use askama::Template;
use axum::extract::State as Shared;
use firstpass_store::{Card, ColumnFilter, Kind, Page, PullRequestKey, State, Store};

use super::cards::CardView;
use super::{ApiError, HandlerResult, PageContext, QueryParameters, Select, render_page, ui};
use firstpass_server::Server;

/// Each column's heading, card states and empty-state text.
const COLUMNS: [(&str, &[State], &str); 5] = [
    ("Needs a person", &[State::Blocked, State::Failed], "Nothing needs you."),
    ("Ready", &[State::Ready], "Nothing is queued."),
    ("Running", &[State::Running], "Nothing is running."),
    ("Waiting", &[State::Waiting], "Nothing waits to be tried again."),
    ("Done", &[State::Done], "Nothing has finished lately."),
];
const MAX_CARDS_PER_COLUMN: u32 = 20;
const MAX_FINISHED_PULLS: usize = 8;
const PAGE_SIZE: u32 = 60;
const FAILED_CARDS_PAGE: Page = Page { cursor: None, limit: 500 };

#[derive(Template)]
#[template(path = "board.html")]
struct BoardPage {
    context: PageContext,
    filters: [Select; 3],
    is_filtered: bool,
    /// With a `state` filter there is a single column, laid out in rows and paginated.
    columns: Vec<BoardColumn>,
    next: Option<i64>,
}

struct BoardColumn {
    heading: String,
    tone: &'static str,
    when_empty: &'static str,
    /// Finished cards are not counted.
    count: Option<u64>,
    cards: Vec<CardView>,
    /// The states that have more cards than are shown.
    more: Vec<State>,
}

impl BoardPage {
    fn is_empty(&self) -> bool {
        self.columns.iter().all(|column| column.cards.is_empty())
    }
}

pub async fn show_page(
    Shared(server): Shared<Server>,
    context: PageContext,
    mut query: QueryParameters,
) -> HandlerResult {
    let filter = ColumnFilter { repo: query.take_repo(&server)?, kind: query.take("kind")? };
    let (selected_state, cursor): (Option<State>, _) =
        (query.take("state")?, query.take("cursor")?);
    let layout: Vec<(String, &[State], &str)> = match &selected_state {
        Some(state) => vec![(ui::format_heading(state), std::slice::from_ref(state), "")],
        None => COLUMNS.map(|(heading, states, empty)| (heading.to_owned(), states, empty)).into(),
    };
    let store = server.store();
    let counts = store.count_column_cards(&filter).await?;
    let (mut columns, mut next) = (Vec::new(), None);
    for (heading, states, when_empty) in layout {
        let is_finished = matches!(states[0], State::Done | State::Superseded);
        let page = match selected_state {
            Some(_) => Page { cursor, limit: PAGE_SIZE },
            None if is_finished => Page { cursor: None, limit: PAGE_SIZE },
            None => Page { cursor: None, limit: MAX_CARDS_PER_COLUMN },
        };
        let (mut cards, mut more) = (Vec::new(), Vec::new());
        for &state in states {
            let found = store.list_column_cards(&filter, state, page).await?;
            cards.extend(found.items);
            match selected_state {
                Some(_) => next = found.next,
                None => more.extend(found.next.map(|_| state)),
            }
        }
        if is_finished && selected_state.is_none() {
            let all = cards.len();
            cards = select_latest_per_pull(cards, list_failed_pulls(&store, &filter).await?);
            more = Vec::from_iter((cards.len() < all).then_some(states[0]));
        }
        let details =
            store.get_pull_details(&cards.iter().map(Card::get_pull).collect::<Vec<_>>()).await?;
        let view = |card: Card| {
            let pull = details.get(&card.get_pull()).cloned().unwrap_or_default();
            CardView::new(&context, card, Some(pull))
        };
        let count = counts.iter().filter(|it| states.contains(&it.state)).map(|it| it.count).sum();
        columns.push(BoardColumn {
            heading,
            tone: ui::get_state_class(states[0]),
            when_empty,
            count: (!is_finished).then_some(count),
            cards: cards.into_iter().map(view).collect(),
            more,
        });
    }
    let kinds = Kind::ALL.iter().filter(|kind| **kind != Kind::Root);
    let filters = [
        Select::from_repos(store.list_known_repos().await?, filter.repo.as_deref()),
        Select::from_names("Kind", "kind", kinds, filter.kind),
        Select::from_names("State", "state", State::ALL, selected_state),
    ];
    let is_filtered = filter.repo.is_some() || filter.kind.is_some() || selected_state.is_some();
    render_page(&BoardPage { context, filters, is_filtered, columns, next })
}

/// Pull requests with a failed card. Their failure notice is a finished card, but they must not
/// appear under Done.
async fn list_failed_pulls(
    store: &Store,
    board_filter: &ColumnFilter,
) -> Result<HashSet<PullRequestKey>, ApiError> {
    let filter = ColumnFilter { repo: board_filter.repo.clone(), kind: None };
    let failed = store.list_column_cards(&filter, State::Failed, FAILED_CARDS_PAGE).await?.items;
    Ok(failed.iter().filter(|card| card.kind != Kind::Notify).map(Card::get_pull).collect())
}

/// Keeps the latest card per pull request, since each finishes several cards at once.
fn select_latest_per_pull(
    mut cards: Vec<Card>,
    mut excluded_pulls: HashSet<PullRequestKey>,
) -> Vec<Card> {
    cards.sort_by_key(|card| Reverse(card.updated_at));
    cards.retain(|card| excluded_pulls.insert(card.get_pull()));
    cards.truncate(MAX_FINISHED_PULLS);
    cards
}
