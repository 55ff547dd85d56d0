//! A pull request's overview page: status, findings, withheld findings, unreviewed files and cost.

use askama::Template;
use firstpass_report::{FileReport, Report, WithheldReason};
use firstpass_store::{Card, Error, Kind, Millis, Outcome, Page, Review, State, Store, UsageTotal};

use super::PullHeading;
use super::findings::{self, FindingView};
use crate::cards::{CardView, is_in_progress};
use crate::{HandlerResult, PageContext, QueryParameters, render_page, ui};

const FINDINGS_PER_PAGE: u32 = 100;

#[derive(Template)]
#[template(path = "pull.html")]
struct PullOverviewPage {
    context: PageContext,
    heading: PullHeading,
    is_live: bool,
    unfinished: Vec<CardView>,
    /// The newest first.
    heads: Vec<HeadCommit>,
    /// The review that the `review` parameter selects; by default the newest.
    review: Option<Review>,
    report: Option<Report>,
    findings: Vec<FindingView>,
    next: Option<i64>,
    spending: Vec<UsageTotal>,
}

struct HeadCommit {
    commit: String,
    seen_at: Millis,
    reviews: Vec<Review>,
    /// Its `approve` card.
    approve_card: Option<Card>,
}

impl PullOverviewPage {
    /// The newest head commit, if the displayed review is of a different one.
    fn find_newer_head(&self) -> Option<&HeadCommit> {
        let review = self.review.as_ref()?;
        self.heads.first().filter(|head| head.commit != review.head)
    }

    fn is_shown(&self, review: &Review) -> bool {
        self.review.as_ref().is_some_and(|shown| shown.id == review.id)
    }

    fn count_open_findings(&self) -> usize {
        self.findings.iter().filter(|it| it.row.outcome == Outcome::Open).count()
    }

    /// Counts the findings closed after `review`, which its summary does not reflect.
    fn count_closed_since(&self, review: &Review) -> usize {
        let rows = self.findings.iter().map(|it| &it.row);
        let known = rows.filter(|row| row.review_id <= review.id && row.outcome_at > review.at);
        let is_left = |outcome| matches!(outcome, Outcome::Open | Outcome::MergedOpen);
        known.filter(|row| !is_left(row.outcome)).count()
    }

    fn list_unreviewed_files(&self) -> Vec<&FileReport> {
        self.report.iter().flat_map(super::list_unreviewed_files).collect()
    }

    fn sum_cost(&self) -> Option<f64> {
        self.spending.iter().filter_map(|it| it.cost).reduce(|sum, cost| sum + cost)
    }

    fn describe_withheld_reason(&self, reason: &WithheldReason) -> &'static str {
        match reason {
            WithheldReason::Unanchored => "The code that it quoted is not in the file.",
            WithheldReason::Refuted => "The second look showed it to be wrong.",
            WithheldReason::Uncertain => "The second look could not confirm it.",
            WithheldReason::Duplicate => "Another finding says the same.",
            WithheldReason::BelowThreshold => "It is less severe than the threshold.",
            WithheldReason::Dismissed => "Someone dismissed it earlier.",
        }
    }
}

pub async fn show_page(
    store: &Store,
    context: PageContext,
    heading: PullHeading,
    cards: Vec<Card>,
    reviews: Vec<Review>,
    mut query: QueryParameters,
) -> HandlerResult {
    let review = match query.take::<i64>("review")? {
        Some(id) => {
            let requested = reviews.iter().find(|review| review.id == id);
            Some(
                requested
                    .ok_or_else(|| Error::NotFound(format!("review {id} of this pull request")))?,
            )
        }
        None => reviews.first(),
    };
    let report = match review {
        Some(review) => super::load_report(store, review.id).await?,
        None => None,
    };
    let opened: Option<i64> = query.take("finding")?;
    let page = Page { cursor: query.take("cursor")?, limit: FINDINGS_PER_PAGE };
    let mut found = store.list_shown_findings(&heading.pull, page).await?;
    if let Some(id) = opened.filter(|id| found.items.iter().all(|it| it.id != *id)) {
        let only = Page { cursor: id.checked_add(1), limit: 1 };
        let only = store.list_shown_findings(&heading.pull, only).await?.items;
        found.items.extend(only.into_iter().filter(|it| it.id == id));
    }
    let is_unfinished = |card: &&Card| !matches!(card.state, State::Done | State::Superseded);
    let view = |card: &Card| CardView::new(&context, card.clone(), None);
    render_page(&PullOverviewPage {
        is_live: cards.iter().any(is_in_progress),
        unfinished: cards.iter().filter(is_unfinished).map(view).collect(),
        heads: list_head_commits(&cards, &reviews),
        review: review.cloned(),
        report,
        findings: findings::build_finding_views(
            store,
            &context,
            &heading.pull,
            found.items,
            opened,
        )
        .await?,
        next: found.next,
        spending: store.sum_usage(&heading.pull).await?,
        context,
        heading,
    })
}

/// Merges head commits from both sources: a CI review has no card, and an unreviewed head has only
/// cards.
fn list_head_commits(cards: &[Card], reviews: &[Review]) -> Vec<HeadCommit> {
    let pushed = cards.iter().filter_map(|card| Some((card.created_at, card.head.as_ref()?)));
    let from_ci = reviews.iter().filter(|it| it.card_id.is_none()).map(|it| (it.at, &it.head));
    let mut occurrences: Vec<_> = pushed.chain(from_ci).collect();
    occurrences.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
    let mut heads: Vec<HeadCommit> = Vec::new();
    for (seen_at, commit) in occurrences {
        if let Some(known) = heads.iter_mut().find(|head| head.commit == *commit) {
            known.seen_at = seen_at;
            continue;
        }
        let is_approve_card =
            |it: &&Card| it.kind == Kind::Approve && it.head.as_ref() == Some(commit);
        heads.push(HeadCommit {
            commit: commit.clone(),
            seen_at,
            reviews: reviews.iter().filter(|it| it.head == *commit).cloned().collect(),
            approve_card: cards.iter().find(is_approve_card).cloned(),
        });
    }
    heads
}
