//! Generates this version's fixtures by running its server through a typical workload.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use firstpass_settings::{KeyScope, render_json_schema};
use firstpass_testkit::assert_contains;
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_testkit::node::{ADMIN_TOKEN, ServerProcess, wait_until};
use firstpass_testkit::scripted::VALID_REBUTTAL;
use firstpass_testkit::shop::{BATCHED_STOCK, BROKEN_CART, LOGIN, QUERIES, SLOW_STOCK, TAX};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use crate::database::{REASON, UNREADABLE_REPLY};
use crate::environment::{NO_SCHEDULES, TestEnvironment, post_as_admin};
use crate::pulls::{self, CommitFiles, RecordedPull, RecordedPulls};
use crate::{FIXTURES, VersionFixtures, interface, report};

const LIST_ENDPOINTS: [&str; 6] =
    ["cards", "reviews", "findings", "lessons", "audit", "deliveries"];
const RULE: &str =
    "[[rule]]\nname = 'money'\nwhen = { paths = ['billing/**'] }\nthen = { labels = ['money'] }";

#[test]
#[ignore = "writes the fixtures of a new version; see README.md"]
fn generate() {
    let version = VersionFixtures(Path::new(FIXTURES).join(env!("CARGO_PKG_VERSION")));
    assert_eq!(fs::read_dir(&version.0).unwrap().count(), 2, "{version:?} has its fixtures");
    for (file, scope) in
        [("operator.toml", KeyScope::Operator), ("repository.toml", KeyScope::Repository)]
    {
        let schema = serde_json::from_str(&render_json_schema(scope)).unwrap();
        assert_uses_every_key(&version.read_text(file), &schema);
    }

    let shop = TestEnvironment::new();
    shop.forge.add_repository("acme/site");
    let unreadable = FakeModel::start(|_| FakeResponse::from_text(UNREADABLE_REPLY));
    let own_model =
        format!("name = 'own'\nrepos = ['acme/site']\nbase_url = '{}'", unreadable.get_url());
    let node = shop.start_server(&format!("poll_secs = 0\n[models.own]\n{own_model}"));
    let pulls = review_pulls(&shop, &node);
    let lessons = node.get("/api/v1/lessons/export?repo=acme/shop").parse_json();
    let lessons = lessons["text"].as_str().unwrap().to_owned();
    let report = report::review_with_lessons(&lessons).0;
    report::send_report(&node, &report);
    populate_through_console(&node);
    drop(node);
    let token = shop.user.run_command(shop.user.home(), &["operator", "add", "on-call"]).stdout;
    let pieces: Vec<_> = token.trim().as_bytes().chunks(4).map(String::from_utf8_lossy).collect();
    run_poller(&shop);
    let database = create_full_backup(&shop);

    let files = [
        ("answers.jsonl", record_api_responses(&shop.start_server(NO_SCHEDULES))),
        ("operator.json", format!("{}\n", json!({"name": "on-call", "token": pieces}))),
        ("pulls.json", format!("{:#}\n", json!(pulls))),
        ("lessons.toml", lessons),
        ("report.json", format!("{report:#}\n")),
        ("command-line.txt", join_lines(interface::describe_cli())),
        ("routes.txt", join_lines(interface::list_routes())),
        ("settings.txt", join_lines(interface::list_settings())),
    ];
    let files = files.map(|(name, text)| (name, text.into_bytes()));
    for (name, bytes) in files.into_iter().chain([("firstpass.db", database)]) {
        File::create_new(version.0.join(name)).unwrap().write_all(&bytes).unwrap();
    }
}

fn assert_uses_every_key(toml: &str, schema: &Value) {
    let Some(parts) = schema.as_object() else { return };
    for key in schema["properties"].as_object().into_iter().flat_map(|all| all.keys()) {
        let is_used = |form: &String| toml.contains(form);
        let forms = [format!("\n{key} = "), format!(" {key} = "), format!("[{key}]")];
        assert!(forms.iter().any(is_used), "the settings file lacks `{key}`");
    }
    parts.values().for_each(|part| assert_uses_every_key(toml, part));
}

fn create_commit(files: &[(&str, &str)]) -> CommitFiles {
    files.iter().map(|&(path, text)| (path.to_owned(), text.to_owned())).collect()
}

fn review_pulls(shop: &TestEnvironment, node: &ServerProcess) -> RecordedPulls {
    let opened = |path, text, settle: fn(&TestEnvironment, &ServerProcess)| {
        let commit = create_commit(&[(path, text)]);
        let pull = pulls::open_pull(shop, &commit);
        settle(shop, node);
        RecordedPull::from_pull(&pull, &[commit])
    };
    let without_verifier = |shop: &TestEnvironment, node: &ServerProcess| {
        shop.set_failing_role(Some("verifier"));
        shop.deliver_until_idle(node);
        shop.set_failing_role(None);
    };
    let pulls = RecordedPulls {
        host: shop.get_host(),
        discussed: create_discussed_pull(shop, node),
        clean: opened("tax.py", TAX, TestEnvironment::deliver_until_idle),
        unposted: opened("prices.py", SLOW_STOCK, TestEnvironment::run_with_rejected_summary),
        unverified: opened("refunds.py", SLOW_STOCK, without_verifier),
    };
    for kind in ["summary", "finding", "review", "reply", "missed"] {
        assert_contains(&json!(pulls).to_string(), &format!(":{kind} "));
    }
    pulls
}

fn create_discussed_pull(shop: &TestEnvironment, node: &ServerProcess) -> RecordedPull {
    let commits = [
        create_commit(&[("cart.py", BROKEN_CART), ("login.py", LOGIN), ("stock.py", SLOW_STOCK)]),
        create_commit(&[("stock.py", BATCHED_STOCK)]),
        create_commit(&["invoices.py", "orders.py", "reports.py"].map(|path| (path, SLOW_STOCK))),
    ];
    let pull = pulls::open_pull(shop, &commits[0]);
    shop.deliver_until_idle(node);
    for commit in &commits[1..] {
        pulls::push_commit(shop, &pull, commit);
        shop.deliver_until_idle(node);
    }

    let thread_on = |path: &str| {
        pull.list_threads().into_iter().find(|it| it.location.path == path).unwrap().comments[0].id
    };
    pull.post_reply("maintainer", thread_on("orders.py"), &format!("@firstpass dismiss {REASON}"));
    pull.post_reply("maintainer", thread_on("invoices.py"), VALID_REBUTTAL);
    pull.post_reply("author", thread_on("cart.py"), "I doubt that this can happen.");
    shop.deliver_until_idle(node);
    for (person, command) in [("stranger", "review"), ("author", "pause"), ("author", "resume")] {
        pull.post_comment(person, &format!("@firstpass {command}"));
        shop.deliver_until_idle(node);
    }
    let findings = node.list_items("/api/v1/findings?outcome=open", "findings");
    let alarm = &findings.iter().find(|it| it["path"] == "reports.py").unwrap()["id"];
    submit_form(
        node,
        &format!("/api/v1/findings/{alarm}/false-alarm?reason=Reports+run+at+night."),
        &[],
    );
    shop.deliver_until_idle(node);
    RecordedPull::from_pull(&pull, &commits)
}

#[track_caller]
fn submit_form(node: &ServerProcess, path: &str, fields: &[(&str, &str)]) {
    let form = reqwest::Url::parse_with_params(&node.get_url(), fields).unwrap();
    let form = form.query().unwrap_or_default().to_owned();
    post_as_admin(node, path, "application/x-www-form-urlencoded", form);
}

fn populate_through_console(node: &ServerProcess) {
    submit_form(node, "/sign-in", &[("token", ADMIN_TOKEN)]);
    let diff = format!("--- /dev/null\n+++ b/shelf.py\n@@ -0,0 +1 @@\n+{}\n", QUERIES.line);
    for (id, repo) in [(1, "acme/shop"), (2, "acme/site")] {
        submit_form(node, "/setup/previews", &[("repo", repo), ("diff", &diff)]);
        let page = format!("/setup/previews/{id}");
        wait_until("the preview", || !node.get(&page).body.contains(" data-live"));
    }
    submit_form(node, "/rules", &[("toml", RULE)]);
    submit_form(node, "/tools", &[("name", "version"), ("enabled", "false")]);
    submit_form(node, "/api/v1/repositories/add?name=team/*", &[]);
    submit_form(node, "/api/v1/repositories/pause?name=team/*", &[]);
}

/// Waits for the poller's second listing, which starts only after the first is stored.
fn run_poller(shop: &TestEnvironment) {
    shop.forge.clear_requests();
    let node = shop.start_server("tick_secs = 0\npoll_secs = 0.2");
    wait_until("a second poll", || {
        let requests = shop.forge.list_requests();
        requests.iter().filter(|it| it.path.contains("/acme/shop/pulls?")).count() > 1
    });
    shop.deliver_until_idle(&node);
}

/// One line per API path, with its response.
fn record_api_responses(node: &ServerProcess) -> String {
    let lists = LIST_ENDPOINTS.map(|list| format!("/api/v1/{list}?limit=500"));
    let others = ["/api/v1/reviews/1", "/api/v1/repositories", "/api/v1/stats?period=all"];
    let line = |path: String| {
        let response = node.get(&path);
        assert_eq!(response.status, 200, "{path}: {response:?}");
        let mut answer = response.parse_json();
        // These fields depend on the current date.
        answer.as_object_mut().unwrap().retain(|name, _| name != "series" && name != "step");
        json!([path, answer]).to_string()
    };
    join_lines(lists.into_iter().chain(others.map(String::from)).map(line))
}

fn join_lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

fn create_full_backup(shop: &TestEnvironment) -> Vec<u8> {
    let file = shop.user.home().join("backup.db");
    assert_eq!(
        shop.user.run_command(shop.user.home(), &["database", "backup", "backup.db"]).code,
        0
    );
    let bytes = fs::read(&file).unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut db = SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
        let tables = sqlx::query_scalar("SELECT name FROM sqlite_master WHERE type = 'table'");
        let tables: Vec<String> = tables.fetch_all(&mut db).await.unwrap();
        for table in tables {
            let count = sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
            let rows: i64 = count.fetch_one(&mut db).await.unwrap();
            assert!(rows > 0, "nothing here fills the table `{table}`");
        }
    });
    bytes
}
