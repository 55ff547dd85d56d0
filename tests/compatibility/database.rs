//! A server starts on a database written by an earlier version.

use std::fs;

use firstpass_testkit::assert_contains;
use firstpass_testkit::node::{Cluster, ServerProcess};
use firstpass_testkit::shop::{DIVISION, QUERIES};
use firstpass_testkit::site::Pull;
use serde_json::Value;

use crate::environment::{NO_SCHEDULES, TestEnvironment};
use crate::pulls::{RecordedPulls, list_comment_ids};
use crate::{VersionFixtures, assert_backward_compatible};

pub const REASON: &str = "Every page here has three keys at most.";
pub const UNREADABLE_REPLY: &str = "Fine by me.";

/// Replaces the recorded forge port with one of equal length, which keeps the file valid.
fn install_database(version: &VersionFixtures, shop: &TestEnvironment) {
    let (then, now) = (version.read_json::<RecordedPulls>("pulls.json").host, shop.get_host());
    let mut bytes = version.read_bytes("firstpass.db");
    for start in 0..bytes.len() {
        if bytes[start..].starts_with(then.as_bytes()) {
            bytes[start..start + then.len()].copy_from_slice(now.as_bytes());
        }
    }
    fs::create_dir_all(shop.user.get_data_dir()).unwrap();
    fs::write(shop.user.get_data_dir().join("firstpass.db"), bytes).unwrap();
}

fn assert_api_shows_all_records(
    version: &VersionFixtures,
    shop: &TestEnvironment,
    node: &ServerProcess,
) {
    let then = version.read_json::<RecordedPulls>("pulls.json").host;
    for line in version.read_text("answers.jsonl").replace(&then, &shop.get_host()).lines() {
        let (path, answer): (String, Value) = serde_json::from_str(line).unwrap();
        assert_backward_compatible(&node.get(&path).parse_json(), &answer, &path);
    }
}

/// Pages omit rows that fail to parse, so each is checked for a text nested in its rows.
fn assert_console_shows_all_records(shop: &TestEnvironment, node: &ServerProcess) {
    let discussed = format!("/pulls/{}/acme/shop/1", shop.get_host());
    for (path, text) in [
        (discussed.as_str(), DIVISION.fix),
        ("/exchanges/1", "def mean_price"),
        ("/lessons", REASON),
        ("/rules", "money"),
        ("/tools", "Switch on"),
        ("/setup/previews/1", QUERIES.title),
        ("/setup/samples/1", UNREADABLE_REPLY),
        ("/setup/deliveries/1", "opened"),
        ("/trends?period=all", "cart.py"),
    ] {
        let page = node.get(path);
        assert_eq!(page.status, 200, "{path}: {}", page.body);
        assert_contains(&page.body, text);
    }
}

fn assert_resumes_from_database(version: &VersionFixtures, shop: &TestEnvironment) {
    let [discussed, clean, unposted, unverified] = RecordedPulls::restore_on_forge(version, shop);
    let node = shop.start_server(NO_SCHEDULES);
    assert_api_shows_all_records(version, shop, &node);
    assert_console_shows_all_records(shop, &node);

    let token = version.read_json::<Value>("operator.json")["token"].take();
    let token = serde_json::from_value::<Vec<String>>(token).unwrap().concat();
    let operate = |state: &str, action: &str| {
        for card in node.list_items(&format!("/api/v1/cards?state={state}"), "cards") {
            let response =
                node.call_api(&token, "POST", &format!("/api/v1/cards/{}/{action}", card["id"]));
            assert_eq!(response.status, 200, "{response:?}");
        }
        shop.deliver_until_idle(&node);
    };

    let before = list_comment_ids(&discussed);
    discussed.reopen();
    operate("blocked", "unblock");
    assert_eq!(clean.list_approvals(), [clean.get_head()]);
    assert_eq!((list_comment_ids(&discussed), shop.model.list_requests().len()), (before, 0));

    operate("failed", "retry");
    assert_eq!([unposted.list_threads().len(), unverified.list_threads().len()], [1, 1]);
    assert_eq!(node.list_items("/api/v1/cards?state=failed", "cards"), Vec::<Value>::new());
}

#[test]
fn a_server_reads_an_old_database_and_finishes_its_cards() {
    for version in VersionFixtures::list_all() {
        let shop = TestEnvironment::new();
        install_database(&version, &shop);
        assert_resumes_from_database(&version, &shop);
    }
}

#[test]
#[ignore = "needs PostgreSQL, which .ci/postgres starts"]
fn an_old_database_migrates_to_postgres_completely() {
    for version in VersionFixtures::list_all() {
        let (cluster, mut shop) = (Cluster::start(), TestEnvironment::new());
        install_database(&version, &shop);
        shop.user = shop.user.env("DATABASE_URL", &cluster.url);
        let copied = shop.user.run_command(shop.user.home(), &["database", "to-postgres"]);
        assert_eq!(copied.code, 0, "{copied:#?}");
        fs::remove_dir_all(shop.user.get_data_dir()).unwrap();
        assert_resumes_from_database(&version, &shop);
    }
}
