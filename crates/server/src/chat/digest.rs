//! The weekly digest of the trends.

use std::collections::BTreeMap;

use firstpass_chat::Message;
use firstpass_pull_request::MessageCatalog;
use firstpass_settings::{ChannelSettings, NotificationTrigger, Settings};
use firstpass_store::{Effect, Millis, Period, PullRequestKey, Ranked, Store, TrendFilter, Trends};
use firstpass_types::Locale;
use serde_json::json;

use crate::api::IntoApi;
use crate::{Error, Server};

const HOUR: Millis = 60 * 60 * 1000;
/// Sunday at 23:00 UTC, when the last seven days nearly equal the calendar week. The Unix epoch was
/// a Thursday.
const FIRST_DUE: Millis = (3 * 24 + 23) * HOUR;
const MAX_RANKED: usize = 3;

/// Queues one digest per channel and week, once it is due and the week has a review.
pub async fn queue_digests(server: &Server) -> Result<(), Error> {
    let (config, store) = (server.config(), server.store());
    let week = (store.now() - FIRST_DUE) / (7 * 24 * HOUR);
    let template =
        Message { id: format!("digest-{week}"), event: "digest".to_owned(), ..Message::default() };
    for channel in
        config.settings.channels.iter().filter(|it| it.on.contains(&NotificationTrigger::Digest))
    {
        let card = |message| {
            super::build_notify_card(&channel.name, message, &PullRequestKey::none(), None)
        };
        if store.find_card_by_key(&card(template.clone()).to_key()).await?.is_some() {
            continue;
        }
        let parts = load_channel_trends(&store, channel).await?;
        if parts.iter().any(|part| part.totals.reviews > 0) {
            let message = build_digest(template.clone(), &parts, &config.settings);
            store.apply_effects(server.node(), &[Effect::Ensure(card(message))]).await?;
        }
    }
    Ok(())
}

/// The combined trends, or those of each repository that `channel.repos` matches.
async fn load_channel_trends(
    store: &Store,
    channel: &ChannelSettings,
) -> Result<Vec<Trends>, Error> {
    let mut repos = vec![None];
    if !channel.repos.is_empty() {
        let all = store.list_reviewed_repositories().await?.into_iter();
        repos = all.filter(|repo| channel.accepts_repository(repo)).map(Some).collect();
    }
    let mut parts = Vec::new();
    for repo in repos {
        parts.push(store.compute_trends(&TrendFilter { repo, period: Period::Week }).await?);
    }
    Ok(parts)
}

fn build_digest(template: Message, parts: &[Trends], settings: &Settings) -> Message {
    let catalog = MessageCatalog(Locale::from_code(&settings.review.language));
    let sum = |count: fn(&Trends) -> u64| parts.iter().map(count).sum::<u64>();
    let fixed = |it: &Trends| {
        it.outcomes.iter().filter(|it| it.name == "fixed").map(|it| it.findings).sum()
    };
    let mut lines = vec![
        catalog.format_digest_reviews(
            sum(|it| it.totals.reviews),
            sum(|it| it.totals.incomplete_reviews),
        ),
        catalog.format_digest_findings(
            sum(|it| it.totals.findings),
            sum(|it| it.totals.severities.blocker),
            sum(fixed),
        ),
    ];
    lines.extend(format_ranking(
        catalog.format_digest_modules(),
        parts.iter().flat_map(|it| &it.modules),
    ));
    lines.extend(format_ranking(
        catalog.format_digest_kinds(),
        parts.iter().flat_map(|it| &it.kinds),
    ));
    let tokens = sum(|it| it.totals.input_tokens + it.totals.output_tokens);
    lines.push(format!("{}: {tokens}", catalog.format_digest_tokens()));
    let console = settings.server.public_url.as_ref();
    Message {
        title: catalog.format_digest_title().to_owned(),
        lines,
        link: console.map(|url| format!("{}/trends?period=7d", url.trim_end_matches('/'))),
        data: json!({"trends": parts.to_vec().into_api()}),
        ..template
    }
}

fn format_ranking<'a>(heading: &str, rows: impl Iterator<Item = &'a Ranked>) -> Option<String> {
    let mut counts = BTreeMap::<String, u64>::new();
    for row in rows {
        let repo = row.repo.as_ref().and_then(|repo| repo.split_once('/'));
        let name = repo.map_or(row.name.clone(), |(_, repo)| format!("{repo} {}", row.name));
        *counts.entry(name).or_default() += row.findings;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let worst = counts.iter().take(MAX_RANKED).map(|(name, count)| format!("{name} ({count})"));
    (!counts.is_empty()).then(|| format!("{heading}: {}", Vec::from_iter(worst).join(", ")))
}
