//! Compares every statistic with an independent implementation, including its date arithmetic.

use std::collections::BTreeMap;
use std::time::Duration;

use firstpass_store::*;
use serde_json::{Value, json};

use crate::history::build_review_effect;
use crate::world::*;

on_both! {
    every_figure_equals_an_independent_count,
    rows_without_kinds_or_sums_are_counted_at_the_next_start,
    a_ci_run_counts_once_and_touches_only_the_history,
    a_trial_whose_node_falls_silent_is_lost,
}

const DAY: i64 = 86_400_000;
const REPOS: [&str; 3] = ["a.test/acme/shop", "a.test/acme/site", "b.test/acme/shop"];
const CATEGORIES: [&str; 5] = ["security", "logic", "performance", "maintainability", "style"];
const SEVERITIES: [&str; 3] = ["blocker", "warning", "suggestion"];
const PATHS_AND_MODULES: [(&str, &str); 4] = [
    ("src/pay/card/visa/auth.rs", "src/pay/card"),
    ("src/pay/card/mod.rs", "src/pay/card"),
    ("Web app/cart.ts", "Web app"),
    ("setup.py", "setup.py"),
];
/// Source, title and kind.
const DEFECTS: [(&str, &str, &str); 4] = [
    ("model", "Divides by zero", "Division by zero"),
    ("model", "Shows the wrong price", "Other"),
    ("check:sql-from-string", "A query is built from text", "Injection"),
    ("rule:no-print", "Prints", "rule:no-print"),
];

struct SeededRng(u64);

impl SeededRng {
    fn next_below(&mut self, sides: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % sides
    }

    fn choose<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.next_below(all.len())]
    }
}

#[derive(Clone)]
struct ExpectedFinding {
    category: &'static str,
    severity: &'static str,
    module: &'static str,
    kind: &'static str,
    outcome: &'static str,
}

/// What happened to one pull request, all on one day.
#[derive(Clone, Default)]
struct PullHistory {
    day: i64,
    repo: &'static str,
    reviews: u64,
    incomplete: u64,
    /// Incomplete too, though a blocker gives the verdict.
    partial: u64,
    is_shadow: bool,
    waited_secs: Option<u64>,
    tokens: u64,
    quarters: Option<u64>,
    refuted: u64,
    found: Vec<ExpectedFinding>,
}

async fn simulate_pull(world: &World, rng: &mut SeededRng, number: u64) -> PullHistory {
    let repo = rng.choose(&REPOS);
    let (pull, day) = (PullRequestKey::new(repo, number), world.store.now() / DAY);
    let mut history =
        PullHistory { day, repo, is_shadow: rng.next_below(6) == 0, ..PullHistory::default() };
    world.create_card(NewCard::new(Kind::Review, &pull, &build_revision("a"))).await;
    let (seconds, rounded) = rng.choose(&[(0, 0), (7, 7), (99, 99), (128, 120), (1999, 1900)]);
    world.clock.advance_time(Duration::from_secs(seconds));

    let mut findings = Vec::new();
    for index in 0..rng.next_below(6) {
        let ((path, module), (source, title, kind)) =
            (rng.choose(&PATHS_AND_MODULES), rng.choose(&DEFECTS));
        let (category, severity) = (rng.choose(&CATEGORIES), rng.choose(&SEVERITIES));
        history.found.push(ExpectedFinding { category, severity, module, kind, outcome: "open" });
        findings.push(NewFinding {
            fingerprint: Some(index.to_string()),
            path: path.into(),
            category: category.into(),
            severity: severity.into(),
            title: title.into(),
            source: source.into(),
            ..NewFinding::default()
        });
    }
    findings.push(NewFinding { withheld: Some("refuted".into()), ..NewFinding::default() });
    // Each review finds the same again.
    for _ in 0..=rng.next_below(2) {
        let verdict = rng.choose(&["comments", "blocked", "incomplete"]);
        let Effect::Review(usual) = build_review_effect("a", &[]) else { unreachable!() };
        let (pull, shadow, findings) = (pull.clone(), history.is_shadow, findings.clone());
        let is_partial = verdict == "blocked" && history.reviews == 1;
        let report = serde_json::json!({"complete": !is_partial && verdict != "incomplete"});
        let review = NewReview { pull, shadow, findings, report, verdict: verdict.into(), ..usual };
        world.apply_effects(&[Effect::Review(review)]).await;
        history.reviews += 1;
        history.refuted += 1;
        history.incomplete += u64::from(verdict == "incomplete");
        history.partial += u64::from(is_partial);
    }
    history.waited_secs =
        (!history.is_shadow && history.incomplete < history.reviews).then_some(rounded);

    history.tokens = rng.next_below(9000) as u64;
    history.quarters = rng.choose(&[None, Some(1), Some(6)]);
    let mut effects = vec![Effect::Usage(NewUsage {
        pull: pull.clone(),
        role: "reviewer".into(),
        model: "small".into(),
        calls: 2,
        input_tokens: history.tokens,
        output_tokens: 10,
        cost: history.quarters.map(|quarters| quarters as f64 / 4.0),
    })];
    let mut set = |fingerprint: Option<usize>, outcome: &str| {
        let (pull, outcome) = (pull.clone(), outcome.parse().unwrap());
        let fingerprint = fingerprint.map(|it| it.to_string());
        effects.push(Effect::Outcome { pull, fingerprint, outcome });
    };
    let end = rng.choose(&["open", "merged_open", "abandoned"]);
    for (index, found) in history.found.iter_mut().enumerate() {
        let outcome = rng.choose(&["open", "fixed", "dismissed", "withdrawn", "false_alarm"]);
        set(Some(index), "fixed");
        set(Some(index), outcome);
        found.outcome = if outcome == "open" { end } else { outcome };
    }
    set(None, end);
    world.apply_effects(&effects).await;
    history
}

/// Year, month and day, by walking the calendar.
fn day_to_date(mut day: i64) -> (i64, i64, i64) {
    let (mut year, mut month) = (1970, 1);
    loop {
        let february = if year % 4 == 0 { 29 } else { 28 };
        let length = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month as usize - 1];
        if day < length {
            return (year, month, day + 1);
        }
        day -= length;
        (year, month) = if month == 12 { (year + 1, 1) } else { (year, month + 1) };
    }
}

/// The first day of each of a period's buckets.
fn list_bucket_starts(period: Period, today: i64, earliest: i64) -> Vec<i64> {
    let past = (today - 1000..=today).rev();
    let mut starts: Vec<i64> = match period {
        Period::Week => past.take(7).collect(),
        Period::Month => past.take(30).collect(),
        // Day 4 was a Monday.
        Period::Quarter => past.filter(|day| day % 7 == 4).take(13).collect(),
        Period::Year => past.filter(|day| day_to_date(*day).2 == 1).take(12).collect(),
        Period::All => {
            let first = earliest + 1 - day_to_date(earliest).2;
            past.filter(|day| day_to_date(*day).2 == 1 && *day >= first).collect()
        }
    };
    starts.reverse();
    starts
}

fn count_by_name<'a>(names: &[&str], values: impl Iterator<Item = &'a str> + Clone) -> Value {
    let count = |name: &str| json!(values.clone().filter(|it| *it == name).count());
    Value::Object(names.iter().map(|name| ((*name).to_owned(), count(name))).collect())
}

fn compute_expected_statistics(histories: &[&PullHistory]) -> Value {
    let sum = |part: fn(&PullHistory) -> u64| histories.iter().map(|it| part(it)).sum::<u64>();
    let found = histories.iter().flat_map(|it| &it.found);
    let mut waits: Vec<_> = histories.iter().filter_map(|it| it.waited_secs).collect();
    waits.sort_unstable();
    let at = |percent: usize| waits.get((waits.len() * percent).div_ceil(100).saturating_sub(1));
    let quarters = histories.iter().filter_map(|it| it.quarters).reduce(|one, other| one + other);
    json!({
        "reviews": sum(|it| it.reviews),
        "incomplete_reviews": sum(|it| it.incomplete + it.partial),
        "shadow_reviews": sum(|it| if it.is_shadow { it.reviews } else { 0 }),
        "ci_reviews": 0,
        "findings": found.clone().count(),
        "severities": count_by_name(&SEVERITIES, found.clone().map(|it| it.severity)),
        "categories": count_by_name(&CATEGORIES, found.map(|it| it.category)),
        "first_reviews": waits.len(),
        "first_review_median_secs": at(50),
        "first_review_p90_secs": at(90),
        "calls": sum(|_| 2),
        "input_tokens": sum(|it| it.tokens),
        "output_tokens": sum(|_| 10),
        "cost": quarters.map(|it| it as f64 / 4.0),
    })
}

/// Each item is a repository or none, a name and a severity.
fn compute_expected_ranking<'a>(
    items: impl Iterator<Item = (Option<&'a str>, &'a str, &'a str)>,
    weight: fn(&str) -> i64,
) -> Value {
    let mut groups = BTreeMap::<_, Vec<&str>>::new();
    items.for_each(|(repo, name, severity)| groups.entry((repo, name)).or_default().push(severity));
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, all)| -all.iter().map(|it| weight(it)).sum::<i64>());
    Value::from_iter(groups.into_iter().map(|((repo, name), all)| {
        let severities = count_by_name(&SEVERITIES, all.iter().copied());
        json!({"name": name, "repo": repo, "findings": all.len(), "severities": severities})
    }))
}

async fn assert_trends(store: &Store, histories: &[PullHistory], filter: TrendFilter) {
    let mut histories = Vec::from_iter(histories);
    histories.retain(|history| filter.repo.as_ref().is_none_or(|repo| repo == history.repo));
    let starts = list_bucket_starts(filter.period, store.now() / DAY, histories[0].day);
    histories.retain(|history| history.day >= starts[0]);
    let trends = store.compute_trends(&filter).await.unwrap();

    assert_eq!(json!(trends.totals), compute_expected_statistics(&histories), "{filter:?}");
    let series = starts.iter().enumerate().map(|(index, start)| {
        let days = *start..starts.get(index + 1).copied().unwrap_or(i64::MAX);
        let within = Vec::from_iter(histories.iter().copied().filter(|it| days.contains(&it.day)));
        let (year, month, day) = day_to_date(*start);
        json!({"start": format!("{year}-{month:02}-{day:02}"), "figures": compute_expected_statistics(&within)})
    });
    assert_eq!(json!(trends.series), Value::from_iter(series), "{filter:?}");

    let all =
        histories.iter().flat_map(|history| history.found.iter().map(move |it| (history, it)));
    let real = all.clone().filter(|(_, it)| !["withdrawn", "false_alarm"].contains(&it.outcome));
    let modules = real.clone().map(|(history, it)| (Some(history.repo), it.module, it.severity));
    let weight = |it: &str| [4, 2, 1][SEVERITIES.iter().position(|name| *name == it).unwrap()];
    assert_eq!(json!(trends.modules), compute_expected_ranking(modules, weight));
    assert_eq!(
        json!(trends.kinds),
        compute_expected_ranking(real.map(|(_, it)| (None, it.kind, it.severity)), |_| 1)
    );
    let repositories = all.clone().map(|(history, it)| (None, history.repo, it.severity));
    assert_eq!(json!(trends.repositories), compute_expected_ranking(repositories, |_| 1));

    let posted = Vec::from_iter(all.clone().filter(|it| !it.0.is_shadow).map(|it| it.1.outcome));
    assert_eq!(trends.not_posted as usize, all.count() - posted.len());
    assert_eq!(trends.outcomes.iter().map(|it| it.findings as usize).sum::<usize>(), posted.len());
    for Share { name, findings, share } in &trends.outcomes {
        assert_eq!(*findings as usize, posted.iter().filter(|it| *it == name).count(), "{name}");
        assert!((share - *findings as f64 / posted.len().max(1) as f64).abs() < 1e-4);
    }
    let refuted = Some(histories.iter().map(|it| it.refuted).sum::<u64>()).filter(|it| *it > 0);
    let withheld = refuted.map(|count| json!({"name": "refuted", "findings": count, "share": 1.0}));
    assert_eq!(json!(trends.withheld), Value::from_iter(withheld));

    let modules = trends.modules.iter().map(|it| (it, FindingGroup::Module(it.name.clone())));
    let kinds = trends.kinds.iter().map(|it| (it, FindingGroup::Kind(it.name.clone())));
    for (row, group) in modules.chain(kinds) {
        let filter = TrendFilter { repo: row.repo.clone().or(filter.repo.clone()), ..filter };
        let (mut listed, mut page) = (0, Some(Page { cursor: None, limit: 16 }));
        while let Some(this) = page {
            let found = store.list_group_findings(&filter, &group, this).await.unwrap();
            listed += found.items.len() as u64;
            page = found.next.map(|next| Page { cursor: Some(next), ..this });
        }
        assert_eq!(listed, row.findings, "{group:?}");
    }
}

async fn assert_all_trends(store: &Store, histories: &[PullHistory]) {
    for &period in Period::ALL {
        for repo in [None, Some(REPOS[0].to_owned())] {
            assert_trends(store, histories, TrendFilter { repo, period }).await;
        }
    }
    assert_eq!(store.list_reviewed_repositories().await.unwrap(), REPOS);
}

async fn every_figure_equals_an_independent_count(world: World) {
    let (mut rng, mut histories) = (SeededRng(6), Vec::new());
    for number in 1..=120 {
        let days = rng.next_below(if number < 60 { 15 } else { 3 }) as i64;
        let to_midnight = DAY - world.store.now() % DAY;
        if days > 0 {
            world
                .clock
                .advance_time(Duration::from_millis((to_midnight + (days - 1) * DAY) as u64));
        }
        histories.push(simulate_pull(&world, &mut rng, number).await);
    }
    world.store.prune_counters().await.unwrap();
    assert_all_trends(&world.store, &histories).await;

    execute_sql(&world.database.get_url(), "DELETE FROM work_tallies").await.unwrap();
    assert_all_trends(&world.attach_node().await, &histories).await;
}

async fn rows_without_kinds_or_sums_are_counted_at_the_next_start(world: World) {
    let now = world.store.now();
    let rows = format!(
        "INSERT INTO reviews
                 (at, repo, number, head, merge_base, verdict, shadow, waited, summary, report)
             VALUES ({now}, '{REPO}', 1, 'a', 'b', 'blocked', 0, 42000, '', '0'),
                 ({now}, '{REPO}', 2, 'a', 'b', 'blocked', 1, NULL, '', '0');
         INSERT INTO findings (at, review_id, repo, number, path, category, severity, title, shadow,
                 outcome, outcome_at)
             VALUES ({now}, 1, '{REPO}', 1, 'pay/a.py', 'logic', 'blocker', 'A race', 0, 'fixed', 0),
                 ({now}, 2, '{REPO}', 2, 'pay/b.py', 'style', 'warning', 'A race', 1, 'open', 0);
         INSERT INTO model_usage (at, repo, number, role, model, calls, input_tokens, output_tokens)
             VALUES ({now}, '{REPO}', 1, 'reviewer', 'small', 1, 70, 5);"
    );
    execute_sql(&world.database.get_url(), &rows).await.unwrap();

    let world = world.restart().await.restart().await;
    let filter = TrendFilter { repo: None, period: Period::Week };
    let Trends { totals, modules, kinds, outcomes, not_posted, .. } =
        world.store.compute_trends(&filter).await.unwrap();
    assert_eq!((totals.reviews, totals.findings, totals.input_tokens), (2, 2, 70));
    assert_eq!(totals.first_review_median_secs, Some(42));
    assert_eq!((&*modules[0].name, modules[0].findings), ("pay", 2));
    assert_eq!((&*kinds[0].name, kinds[0].findings), ("Race or deadlock", 2));
    assert_eq!((&*outcomes[0].name, outcomes[0].share, not_posted), ("fixed", 1.0, 1));
}

pub async fn report_from_ci(store: &Store, number: u64, run: &str) -> Result<bool> {
    let token = store.add_operator("admin", "ci", Role::Reporter).await.unwrap();
    assert_eq!(store.authenticate_token(&token).await, Ok(None));
    let reporter = store.authenticate_reporter(&token).await.unwrap().unwrap();
    let Effect::Review(usual) = build_review_effect("a", &["x", "y"]) else { unreachable!() };
    let Effect::Usage(usage) = crate::history::build_usage_effect(REPO, 5, None) else {
        unreachable!()
    };
    let run = NewCiRun {
        pull: build_pull(number),
        run: run.to_owned(),
        took: 9000,
        review: Some(NewReview { pull: build_pull(number), ..usual }),
        usage: Some(usage),
        outcomes: vec![(Some("x".into()), Outcome::Fixed)],
    };
    store.add_ci_run(&reporter, &run).await
}

async fn a_ci_run_counts_once_and_touches_only_the_history(world: World) {
    let store = &world.store;
    assert_eq!(report_from_ci(store, 2, "first").await, Ok(true));
    assert_eq!(report_from_ci(store, 2, "first").await, Ok(false));
    let trends =
        store.compute_trends(&TrendFilter { repo: None, period: Period::All }).await.unwrap();
    let Figures { ci_reviews, findings, input_tokens, first_review_p90_secs, .. } = trends.totals;
    assert_eq!((ci_reviews, findings, input_tokens, first_review_p90_secs), (1, 2, 5, Some(9)));
    assert_eq!(trends.outcomes[0].share, 0.5);
    assert_eq!(world.list_cards().await, []);
    assert_eq!(store.count_tokens_today(REPO).await.unwrap().overall, 0);

    world.apply_effects(&[build_review_effect("a", &["x"])]).await;
    assert!(matches!(report_from_ci(store, 1, "second").await, Err(Error::Conflict(_))));
}

async fn a_trial_whose_node_falls_silent_is_lost(world: World) {
    let (store, kind) = (&world.store, ConsoleTaskKind::Preview);
    let start = async || store.start_console_task(&world.admin, kind, "a diff", LEASE).await;
    for _ in 0..8 {
        start().await.unwrap();
    }
    assert!(matches!(start().await, Err(Error::Conflict(_))));
    store.end_console_task(1, true, &json!("fine")).await.unwrap();
    world.clock.advance_time(LEASE - TICK);
    store.renew_console_task(2, LEASE).await.unwrap();
    world.clock.advance_time(TICK);

    let trials = world.attach_node().await.list_console_tasks(kind).await.unwrap();
    let states = Vec::from_iter(trials.iter().rev().take(3).map(|it| it.state));
    assert_eq!(
        states,
        [ConsoleTaskState::Passed, ConsoleTaskState::Running, ConsoleTaskState::Lost]
    );
    assert_eq!(store.get_console_task(1).await.unwrap().unwrap().result, json!("fine"));
    start().await.unwrap();
}
