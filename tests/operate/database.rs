use firstpass_store::Kind;
use firstpass_testkit::closed_port;
use firstpass_testkit::node::{Cluster, ServerProcess};

use crate::fixture::{Fixture, assert_contains, build_card, create_user, qualify_repo_name};

#[test]
fn a_backup_of_a_running_server_starts_another() {
    let fixture = Fixture::start();
    fixture.add_cards([build_card(Kind::Approve, &qualify_repo_name("shop"), 1)]);
    let token = fixture.create_token(&["on-call"]);
    assert_eq!(fixture.run_command(&["database", "backup", "copy.db"]).stdout, "Wrote copy.db.\n");
    let again = fixture.run_command(&["database", "backup", "copy.db"]);
    assert_eq!(again.code, 2);
    assert_contains(&again.stderr, "exists already");

    let restored = create_user();
    std::fs::create_dir_all(restored.get_data_dir()).unwrap();
    let copy = fixture.user.home().join("copy.db");
    std::fs::copy(copy, restored.get_data_dir().join("firstpass.db")).unwrap();
    let unblocked =
        ServerProcess::start(&restored).call_api(&token, "POST", "/api/v1/cards/1/unblock");
    assert_eq!(unblocked.parse_json()["state"], "ready");
}

#[test]
fn the_wrong_database_is_never_copied() {
    let url = format!("postgres://me:hidden@{}/board", closed_port::get_address());
    let on_postgres = || create_user().env("DATABASE_URL", &url);
    for (user, args, error_message) in [
        (create_user(), &["backup", "copy.db"][..], "no such database"),
        (on_postgres(), &["backup", "copy.db"], "pg_dump"),
        (create_user(), &["to-postgres"], "set DATABASE_URL"),
        (on_postgres(), &["to-postgres"], "no such database"),
    ] {
        let outcome = user.run_command(user.home(), &[&["database"], args].concat());
        assert_eq!((outcome.code, user.home().join("copy.db").exists()), (2, false));
        assert_contains(&outcome.stderr, error_message);
        assert!(!outcome.stderr.contains("hidden"));
    }
}

#[test]
fn an_env_file_that_only_the_server_would_read_is_pointed_out() {
    let user = create_user();
    let is_warned =
        |args: &[&str]| user.run_command(user.home(), args).stderr.contains("--env-file .env");
    assert!(!is_warned(&["operator", "list"]));
    std::fs::write(user.home().join(".env"), "").unwrap();
    assert!(is_warned(&["operator", "list"]));
    assert!(is_warned(&["database", "backup", "copy.db"]));
    assert!(!is_warned(&["--env-file", ".env", "operator", "list"]));
}

#[test]
#[ignore = "needs PostgreSQL, which .ci/postgres starts"]
fn a_board_moves_to_postgres_once_its_server_has_stopped() {
    let cluster = Cluster::start();
    let mut fixture = Fixture::start();
    fixture.add_cards([
        build_card(Kind::Approve, &qualify_repo_name("shop"), 1),
        build_card(Kind::Review, &qualify_repo_name("shop"), 2),
    ]);
    let token = fixture.create_token(&["on-call"]);
    let cards = fixture.node.get("/api/v1/cards").parse_json();
    fixture.user = fixture.user.env("DATABASE_URL", &cluster.url);

    assert_contains(&fixture.run_command(&["database", "to-postgres"]).stderr, "stop it");
    fixture.node.kill_process();
    assert_contains(&fixture.run_command(&["database", "to-postgres"]).stdout, "Copied.");
    assert_contains(&fixture.run_command(&["database", "to-postgres"]).stderr, "already has rows");

    std::fs::remove_dir_all(fixture.user.get_data_dir()).unwrap();
    fixture.node = ServerProcess::start(&fixture.user);
    assert_eq!(fixture.node.get("/api/v1/cards").parse_json(), cards);
    assert_eq!(fixture.node.get("/api/v1/cards?repo=%00").status, 200);
    assert_eq!(fixture.node.call_api(&token, "POST", "/api/v1/cards/1/unblock").status, 200);
    assert_eq!(fixture.run_command(&["operator", "revoke", "on-call"]).code, 0);
    assert_eq!(fixture.node.call_api(&token, "GET", "/api/v1/cards").status, 401);
}
