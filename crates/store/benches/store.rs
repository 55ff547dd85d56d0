//! Times durable deliveries, and claims with and without a million archived cards.
//!
//! `cargo bench -p firstpass-store` uses SQLite in a temporary directory, or PostgreSQL if
//! `FIRSTPASS_TEST_POSTGRES_URL` is set; there it makes and drops databases of its own.

#![allow(clippy::print_stdout, reason = "the figures are its output")]

use std::time::{Duration, Instant};

use firstpass_store::{
    DatabaseLocation, Effect, Kind, NewCard, NewDelivery, PullRequestKey, Revision, RunEnd, Store,
    StoreOptions,
};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};
use tokio::task::JoinSet;

type BenchResult<T = ()> = Result<T, Box<dyn std::error::Error>>;

const BODY_BYTES: usize = 8000;
const CLAIMS: u64 = 1000;

const ARCHIVE: &str = "
    INSERT INTO cards (key, kind, state, repo, number, posts, created_at, updated_at, archived_at, payload)
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000000)
    SELECT 'archived:' || n, 'comment', 'done', 'example.test/acme/' || (n % 20), n / 100, 1, 0, 0, 0, 'null'
    FROM numbers";

#[tokio::main]
async fn main() -> BenchResult {
    let Ok(cluster) = std::env::var("FIRSTPASS_TEST_POSTGRES_URL") else {
        let directory = tempfile::tempdir()?;
        let (fresh, old) = (directory.path().join("fresh"), directory.path().join("old"));
        let url = format!("sqlite:{}", old.join("firstpass.db").display());
        return run_benchmarks(
            &DatabaseLocation::Sqlite(fresh),
            &DatabaseLocation::Sqlite(old),
            &url,
        )
        .await;
    };
    let names = ["fresh", "old"].map(|name| format!("bench_{}_{name}", std::process::id()));
    let (mut url, mut locations) = (url::Url::parse(&cluster)?, Vec::new());
    for name in &names {
        execute_sql(&cluster, &format!("CREATE DATABASE {name}")).await?;
        url.set_path(name);
        locations.push(DatabaseLocation::Postgres(url.to_string()));
    }
    let measured = run_benchmarks(&locations[0], &locations[1], url.as_str()).await;
    for name in &names {
        execute_sql(&cluster, &format!("DROP DATABASE {name} WITH (FORCE)")).await?;
    }
    measured
}

async fn run_benchmarks(
    fresh: &DatabaseLocation,
    old: &DatabaseLocation,
    old_url: &str,
) -> BenchResult {
    println!("{fresh:?}");
    let fresh = Store::open_database(fresh, StoreOptions::default()).await?;
    let old = Store::open_database(old, StoreOptions::default()).await?;
    // Logging in to PostgreSQL is not what is timed.
    fresh.store_delivery(build_delivery(u32::MAX.into())).await?;
    measure_paced_deliveries(&fresh).await?;
    measure_delivery_throughput(&fresh).await?;
    execute_sql(old_url, ARCHIVE).await?;
    measure_claims([(&fresh, "no archived cards"), (&old, "1,000,000 archived")]).await?;
    fresh.close_database().await;
    old.close_database().await;
    Ok(())
}

async fn execute_sql(url: &str, text: &str) -> BenchResult {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(url).await?;
    connection.execute(sqlx::raw_sql(AssertSqlSafe(text.to_owned()))).await?;
    Ok(connection.close().await?)
}

/// Alternates between `stores`, so that other load on the machine affects both equally. Cards that
/// post are the most expensive to claim.
async fn measure_claims(stores: [(&Store, &str); 2]) -> BenchResult {
    for number in 0..CLAIMS {
        let pull = PullRequestKey::new(format!("example.test/acme/{}", number % 20), number);
        let card = NewCard::new(Kind::Comment, &pull, &Revision::new("head", "base"));
        for (store, _) in stores {
            store.apply_effects("bench", &[Effect::Ensure(card.clone())]).await?;
        }
    }
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..CLAIMS {
        for ((store, _), times) in stores.iter().zip(&mut times) {
            let asked = Instant::now();
            let claim = store.claim_card(Kind::Comment, "bench", Duration::from_secs(60)).await?;
            times.push(asked.elapsed());
            store
                .end_run(&claim.ok_or("a card is missing")?.lease, RunEnd::Done(0.into()), &[])
                .await?;
        }
    }
    for ((_, label), times) in stores.iter().zip(times) {
        print_statistics(&format!("claim, {label}"), times.iter().sum(), times);
    }
    Ok(())
}

/// Measures each delivery from its scheduled time, to avoid coordinated omission.
async fn measure_paced_deliveries(store: &Store) -> BenchResult {
    let (start, mut calls) = (Instant::now(), JoinSet::new());
    for index in 0..10_000 {
        let (store, due) = (store.clone(), start + Duration::from_millis(index));
        tokio::time::sleep_until(due.into()).await;
        calls.spawn(async move {
            store.store_delivery(build_delivery(index)).await.map(|_| due.elapsed())
        });
    }
    let times = calls.join_all().await.into_iter().collect::<Result<_, _>>()?;
    print_statistics("delivery, 1,000 offered a second", start.elapsed(), times);
    Ok(())
}

async fn measure_delivery_throughput(store: &Store) -> BenchResult {
    let (start, mut senders) = (Instant::now(), JoinSet::new());
    for sender in 1..=32 {
        let store = store.clone();
        senders.spawn(async move {
            let mut times = Vec::new();
            for index in 0..500 {
                let (new, sent) = (build_delivery(sender * 100_000 + index), Instant::now());
                store.store_delivery(new).await?;
                times.push(sent.elapsed());
            }
            firstpass_store::Result::Ok(times)
        });
    }
    let times = senders.join_all().await.into_iter().collect::<Result<Vec<_>, _>>()?;
    print_statistics("delivery, 32 senders flat out", start.elapsed(), times.concat());
    Ok(())
}

fn build_delivery(index: u64) -> NewDelivery {
    // Scattered like a forge's ids, with a body that PostgreSQL cannot compress to nothing.
    let scatter = |seed: u64| seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let fields = (0..BODY_BYTES as u64 / 32)
        .map(|at| format!("\"some_field\":\"{:016x}\",", scatter(index + at)));
    NewDelivery {
        key: format!("github:{:016x}", scatter(index)),
        forge: "github".to_owned(),
        event: "pull_request".to_owned(),
        host: "github.com".to_owned(),
        subject: None,
        body: "{}".to_owned(),
        original: Some(fields.collect()),
    }
}

fn print_statistics(label: &str, elapsed: Duration, mut times: Vec<Duration>) {
    let rate = times.len() as f64 / elapsed.as_secs_f64();
    times.sort_unstable();
    let percentile = |percent: usize| times[times.len() * percent / 100].as_secs_f64() * 1000.0;
    println!(
        "{label:34} {rate:6.0}/s  p50 {:6.2} ms  p99 {:6.2} ms",
        percentile(50),
        percentile(99)
    );
}
