//! Times every console page over 100,000 reviews and 500,000 findings, and exits 1 if any request
//! takes 200 ms. Runs on SQLite, and on PostgreSQL too if `FIRSTPASS_TEST_POSTGRES_URL` is set.
//!
//! Run it with `cargo bench --bench console`. `-- --trial` is a smoke test at 1/50 of the size,
//! which does not enforce the target.

#![allow(clippy::print_stdout, clippy::unwrap_used, reason = "it prints figures, or panics")]

use std::process::ExitCode;
use std::time::{Duration, Instant};

use firstpass_store::{DatabaseLocation, Period, Store, StoreOptions};
use firstpass_testkit::closed_port;
use firstpass_testkit::node::{ADMIN_TOKEN, ServerProcess};
use firstpass_testkit::sandbox::Sandbox;
use serde_json::json;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};
use tokio::runtime::Runtime;

const TARGET: Duration = Duration::from_millis(200);
const RUN_COUNT: usize = 5;
/// The repository with 20% of all reviews.
const BUSIEST_REPO: &str = "git.test/acme/repo-0";

fn main() -> ExitCode {
    let is_trial = std::env::args().any(|argument| argument == "--trial");
    let reviews = if is_trial { 2000 } else { 100_000 };
    let (runtime, pages) = (Runtime::new().unwrap(), list_pages(reviews));

    let user = create_sandbox();
    let file = format!("sqlite:{}", user.get_data_dir().join("firstpass.db").display());
    runtime.block_on(populate_database(
        &DatabaseLocation::Sqlite(user.get_data_dir()),
        &file,
        reviews,
    ));
    let mut columns = vec![("SQLite", measure_pages(&user, &pages, reviews))];
    if let Ok(cluster) = std::env::var("FIRSTPASS_TEST_POSTGRES_URL") {
        let name = format!("console_{}", std::process::id());
        let url = format!("{}/{name}", cluster.rsplit_once('/').unwrap().0);
        runtime.block_on(execute_sql(&cluster, &format!("CREATE DATABASE {name}")));
        runtime.block_on(populate_database(
            &DatabaseLocation::Postgres(url.clone()),
            &url,
            reviews,
        ));
        columns.push((
            "PostgreSQL",
            measure_pages(&create_sandbox().env("DATABASE_URL", url), &pages, reviews),
        ));
        runtime.block_on(execute_sql(&cluster, &format!("DROP DATABASE {name} WITH (FORCE)")));
    }

    let header_cells: String = columns.iter().map(|(name, _)| format!(" {name}, ms |")).collect();
    println!("\nThe slowest of {RUN_COUNT} requests, the first included:\n");
    println!("| Page |{header_cells}\n|---|{}", "---|".repeat(columns.len()));
    let is_missed = |elapsed: &Duration| !is_trial && *elapsed >= TARGET;
    for (index, page) in pages.iter().enumerate() {
        let cell = |elapsed: Duration| {
            let mark = if is_missed(&elapsed) { " **MISSED**" } else { "" };
            format!(" {:.0}{mark} |", elapsed.as_secs_f64() * 1000.0)
        };
        let cells: String = columns.iter().map(|(_, times)| cell(times[index])).collect();
        println!("| `{page}` |{cells}");
    }
    let mut times = columns.iter().flat_map(|(_, times)| times);
    if times.any(is_missed) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// Every GET route of the console, plus the most expensive filters.
fn list_pages(reviews: u64) -> Vec<String> {
    // The newest pull request of the busiest repository, and the last card that waits for approval.
    let pull = format!("/pulls/{BUSIEST_REPO}/{}", reviews / 2 - 4);
    let approval = format!("/approvals/{}", reviews * 4 - 3);
    let mut pages = Vec::new();
    for (method, route) in firstpass_console::list_all_routes() {
        match route {
            _ if method != "GET" || route.starts_with("/api/") || route.starts_with("/sign-in") => {
            }
            "/pulls/{*name}" => {
                pages.extend(
                    ["", "?tab=timeline", "?tab=exchanges"].map(|tab| format!("{pull}{tab}")),
                );
            }
            "/approvals/{id}" => pages.push(approval.clone()),
            // Filtered, because the full log is a streamed download of a million rows.
            "/audit.csv" => pages.push(format!("{route}?repo={BUSIEST_REPO}&number=1")),
            "/trends/findings" | "/trends/findings.csv" => {
                let module = format!("repo={BUSIEST_REPO}&module=src/part-1");
                for group in ["kind=Other", &format!("repo={BUSIEST_REPO}&kind=Other"), &module] {
                    pages.push(format!("{route}?period=all&{group}"));
                }
            }
            "/lessons.toml" => pages.push(format!("{route}?repo={BUSIEST_REPO}")),
            // Ids 1 to 50 belong to previews.
            "/rules/tests/{id}" => pages.push(route.replace("{id}", "51")),
            "/rules/translations/{id}" => pages.push(route.replace("{id}", "52")),
            _ => pages.push(route.replace("{id}", "1")),
        }
    }
    for period in Period::ALL {
        pages.push(format!("/trends?period={period}"));
        pages.push(format!("/trends?period={period}&repo={BUSIEST_REPO}"));
    }
    let filtered = [
        "/trends.csv?period=12m",
        "/api/v1/stats?period=12m",
        "/trends/findings?period=7d&kind=none",
        "/setup/deliveries?state=failed",
        "/?state=done",
        "/audit?action=unblock",
        "/audit?q=nothing+has+this",
    ];
    pages.extend(filtered.map(str::to_owned));
    pages.extend(["/", "/reviews", "/audit"].map(|page| format!("{page}?repo={BUSIEST_REPO}")));
    pages
}

/// A server configuration with workers and schedules disabled, and an unreachable forge.
fn create_sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_firstpass"))
        .model(closed_port::get_url("/v1"))
        .env("GITHUB_API_URL", closed_port::get_url("/api/v3"))
        .env("FIRSTPASS_REPOS", "git.test/acme/*")
        .env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN)
        .config("[server]\nworkers = 0\npoll_secs = 0\ntick_secs = 0\ngc_secs = 0\n")
}

/// Inserts only the history. Reopening the store computes the aggregates, as after an upgrade.
async fn populate_database(location: &DatabaseLocation, url: &str, reviews: u64) {
    let open = async || Store::attach_database(location, StoreOptions::default()).await.unwrap();
    let store = open().await;
    let now = store.now();
    store.close_database().await;

    let started = Instant::now();
    let rows = include_str!("console.sql")
        .replace("{reviews}", &reviews.to_string())
        .replace("{now}", &now.to_string())
        .replace("{report}", &build_report_json());
    let is_sqlite = matches!(location, DatabaseLocation::Sqlite(_));
    let pragmas =
        if is_sqlite { "PRAGMA cache_size = -262144; PRAGMA synchronous = OFF;" } else { "" };
    execute_sql(url, &format!("{pragmas} {rows}")).await;
    let loaded = started.elapsed();
    open().await.close_database().await;
    let counted = started.elapsed() - loaded;
    if !is_sqlite {
        // Autovacuum would have done this over the two years.
        execute_sql(url, "VACUUM ANALYZE").await;
    }
    println!("{location:?}: loaded in {loaded:.1?}, counted in {counted:.1?}");
}

async fn execute_sql(url: &str, text: &str) {
    let mut connection = AnyConnection::connect(url).await.unwrap();
    connection.execute(sqlx::raw_sql(AssertSqlSafe(text.to_owned()))).await.unwrap();
    connection.close().await.unwrap();
}

fn build_report_json() -> String {
    let file = |at| json!({"path": format!("src/part-{at}/file.py"), "status": "reviewed"});
    json!({
        "schema": 1, "verdict": "comments", "complete": true, "summary": "It is made up.",
        "findings": [], "unconfirmed": [], "withheld": [], "files": Vec::from_iter((0..20).map(file)),
        "failures": [], "notes": [], "unreadable_replies": [],
        "usage": {"calls": 3, "input_tokens": 20_000, "output_tokens": 900, "cached_calls": 0},
    })
    .to_string()
}

fn measure_pages(user: &Sandbox, pages: &[String], reviews: u64) -> Vec<Duration> {
    let node = ServerProcess::start(user);
    let time = |page: &String| {
        let started = Instant::now();
        let response = node.get(page);
        assert_eq!(response.status, 200, "{page}: {}", response.body);
        started.elapsed()
    };
    let times =
        pages.iter().map(|page| (0..RUN_COUNT).map(|_| time(page)).max().unwrap()).collect();
    // Verify that the data was loaded, since timings of empty pages are meaningless.
    let all = node.get("/api/v1/stats?period=all").parse_json();
    assert_eq!(all["totals"]["reviews"], reviews);
    assert_eq!(all["totals"]["findings"], reviews * 4);
    assert_eq!(["modules", "kinds"].map(|list| all[list].as_array().unwrap().len()), [50, 29]);
    assert_eq!(all["withheld"][0]["findings"], reviews);
    times
}
