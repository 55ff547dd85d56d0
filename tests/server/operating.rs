//! Startup, reloading, logging, and keeping secrets out of logs.

use std::os::unix::fs::PermissionsExt;

use firstpass_store::{Kind, State};
use firstpass_testkit::closed_port;
use firstpass_testkit::github::{Fault, NewPull};
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_testkit::sandbox::Sandbox;
use serde_json::{Value, json};

use crate::assert_contains;
use crate::fixture::{
    ADMIN_TOKEN, CLEAN_FILES, Fixture, MODEL_KEY, SECRET, get_summary, list_bot_comments,
};
use crate::node::ServerProcess;
use crate::shop::BROKEN_CART;

#[test]
fn the_server_starts_unconfigured_and_locks_its_data_directory() {
    let user = Sandbox::new(env!("CARGO_BIN_EXE_firstpass"));
    let node = ServerProcess::start(&user);
    assert_eq!((node.get("/healthz").status, node.get("/readyz").status), (200, 200));
    let file = user.get_data_dir().join("admin-token");
    let token = std::fs::read_to_string(&file).unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_contains(&node.read_log(), file.to_str().unwrap());
    assert!(token.len() > 32 && !node.read_log().contains(token.trim()));

    let second = user.run_command(user.home(), &["serve", "--listen", "127.0.0.1:0"]);
    assert_eq!(second.code, 2);
    assert_contains(&second.stderr, "a running firstpass server holds");
    let taken = user.run_command(user.home(), &["serve", "--listen", &node.address.to_string()]);
    assert_contains(&taken.stderr, "cannot listen");

    drop(node);
    assert!(!ServerProcess::start(&user).read_log().contains("admin-token"));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), token);
}

#[test]
fn wrong_settings_stop_the_start() {
    let named = "[models.inside]\nname = 'm'\n";
    for (toml, problem) in [
        ("[server]\nrepos = ['shop']".to_owned(), "names no repository"),
        (named.to_owned(), "needs a `base_url`"),
        (
            format!("{named}base_url = '{}'\napi_key_env = 'NO_KEY'", closed_port::get_url("")),
            "NO_KEY is not set",
        ),
        (format!("{named}repo = ['acme/shop']"), "unknown setting `repo`"),
    ] {
        let user = Sandbox::new(env!("CARGO_BIN_EXE_firstpass")).config(toml);
        let outcome = user.run_command(user.home(), &["serve", "--listen", "127.0.0.1:0"]);
        assert_eq!(outcome.code, 2);
        assert_contains(&outcome.stderr, problem);
    }
}

#[test]
fn settings_reload_and_a_broken_file_changes_nothing() {
    let fixture = Fixture::new()
        .with_env("LLM_MODEL", "")
        .with_env("LLM_BASE_URL", "")
        .with_env("LLM_API_KEY", "");
    let env_file = fixture.user.home().join(".env");
    std::fs::write(&env_file, "").unwrap();
    let node = fixture.start_server_with("repos = ['acme/site']");
    fixture.reload_config(&node, "repos = ['acme/shop']");
    fixture.write_config("repos = ['acme/site']\nworkers = 'many'");
    node.wait_for_log("the old settings remain active");
    let pull = fixture.open_pull(CLEAN_FILES);
    fixture.deliver_last_event(&node);
    assert_contains(
        &fixture.wait_for_card(Kind::Review, State::Waiting).note.unwrap(),
        "no model is configured",
    );

    fixture.reload_config(&node, "");
    std::fs::write(&env_file, format!("LLM_BASE_URL={}\nLLM_MODEL=m\n", fixture.model.get_url()))
        .unwrap();
    fixture.wait_until_idle();
    assert_contains(&get_summary(&pull), "LGTM");
}

#[test]
fn the_log_follows_a_delivery_to_its_post() {
    let model = FakeModel::start(|seen| match seen.prompt.contains("def count") && seen.turn > 0 {
        false => FakeResponse::from_tool_calls(&[("read_file", json!({"path": "cart.py"}))]),
        true => FakeResponse::from_json(json!({"summary": "Adds the tax.", "findings": []})),
    });
    let fixture = Fixture::new().with_env("LLM_BASE_URL", &model.get_url());
    let node = fixture.start_server_with("json_logs = true");
    fixture.open_pull(CLEAN_FILES);
    node.send_request(
        &fixture.forge.get_last_event().to_delivery(SECRET).header("x-github-delivery", "first"),
    );
    node.wait_for_log(":approve:");

    let log = node.read_log();
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let ours = lines
        .filter(|it| [&it["delivery"], &it["span"]["delivery"]].contains(&&json!("github:first")));
    let mut story: Vec<String> =
        ours.map(|it| it["message"].as_str().unwrap().to_owned()).collect();
    for message in ["event received", "workflow triggered", "model call", "tool call", "posted"] {
        assert!(story.iter().any(|it| it == message), "no {message:?} in {story:?}");
    }
    story.retain(|it| it == "tool call" || it == "posted");
    assert_eq!(story, ["tool call", "posted"]);
}

#[test]
fn no_token_or_key_reaches_the_log_or_the_database() {
    let fixture = Fixture::new();
    let node =
        ServerProcess::spawn_process(fixture.user.build_command(fixture.user.home(), &["-vvv"]));
    let leaked = ["gh", "p_", "R4nd0mQx7Lm2Vb9Kc5Tz8Wd3Hs6Fj1Ny0PeA"].concat();
    let code = format!("TOKEN = \"{leaked}\"\n{BROKEN_CART}");
    let new = NewPull { title: &leaked, body: &leaked, ..NewPull::default() };
    let pull = fixture.open_pull_with(&[("cart.py", &code)], new);
    let body = json!({"message": format!("{} {MODEL_KEY} {SECRET}", fixture.token)}).to_string();
    fixture.forge.fail_request(1, Fault::Answer { status: 400, headers: Vec::new(), body });
    fixture.deliver_and_wait(&node);
    for text in ["ask Is {} valid?", "dismiss {}"].map(|it| it.replace("{}", &leaked)) {
        pull.post_reply("maintainer", pull.list_threads()[0].id(), &format!("@firstpass {text}"));
        fixture.deliver_and_wait(&node);
    }
    node.send_request(
        &fixture.forge.get_last_event().to_delivery(SECRET).header("x-github-delivery", &leaked),
    );
    node.send_request(
        &fixture.forge.get_last_event().to_delivery(SECRET).header("x-github-event", &leaked),
    );
    fixture.wait_until_idle();

    let (log, stored) = (node.read_log(), fixture.database.dump_contents());
    assert_contains(&log, "asked GitHub");
    assert_contains(&stored, "Divides by zero");
    assert!(!list_bot_comments(&pull).is_empty());
    let secrets = [&leaked, &fixture.token, MODEL_KEY, SECRET, ADMIN_TOKEN];
    for secret in secrets.into_iter().chain(fixture.database.get_url()) {
        assert!(!log.contains(secret), "the log holds {secret}");
        assert!(!stored.contains(secret), "the database holds {secret}");
    }
}
