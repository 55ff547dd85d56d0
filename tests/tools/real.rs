//! Tests with third-party programs: the Python MCP SDK, ruff, pre-commit and bubblewrap.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::ProcessOutput;
use serde_json::json;

use crate::support::*;
use crate::world::*;

const TOKEN: &str = "words-for-the-catalog";
const UNDEFINED: &str = "def summarise(items):\n    total = sum(items)\n    return totl\n";

fn get_program_path(name: &str) -> PathBuf {
    let venv = std::env::var_os("FIRSTPASS_TEST_VENV").expect("run .ci/check-mcp");
    Path::new(&venv).join("bin").join(name)
}

fn get_project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs `command` in the repository, in the fixture's sandbox.
fn run_program(fixture: &Fixture, command: &mut Command) -> ProcessOutput {
    let ours = fixture.user.build_command(fixture.repo.path(), &[]);
    let variables = ours.get_envs().filter_map(|(name, value)| Some((name, value?)));
    command.env_clear().envs(variables).current_dir(fixture.repo.path()).output().unwrap().into()
}

fn create_catalog_fixture(transport: &str, token: &str) -> Fixture {
    let calls = vec![
        ("tool_catalog_owner", json!({"table": "carts"})),
        ("tool_catalog_drop", json!({"table": "carts"})),
    ];
    let config = format!("[tools.catalog]\n{transport}\nreviewer = ['owner']\nrules = ['notes']\n");
    create_tool_call_fixture(create_cart_repo(), calls)
        .with_config(&(config + &format_rule("catalog.notes")))
        .with_env("CATALOG_TOKEN", token)
}

#[track_caller]
fn assert_catalog_responds(fixture: &Fixture) {
    assert_eq!(fixture.get_report()["notes"], json!([]));
    assert_eq!(list_offered_tools(fixture), ["tool_catalog_owner"]);
    assert_contains(
        &list_tool_results(fixture)[0],
        "> carts belongs to billing; token [MASKED_SECRET]",
    );
    assert_contains(&list_tool_results(fixture)[1], "no such tool");
    assert_contains(&fixture.list_requests("reviewer")[0].user, "> notes on cart.py");
}

fn format_stdio_server_config() -> String {
    format!(
        "mcp_command = {}",
        json!([get_program_path("python"), get_project_path("tests/tools/sdk_server.py")])
    )
}

#[test]
#[ignore = "needs the Python MCP SDK"]
fn the_sdks_server_is_a_tool_over_stdio() {
    assert_catalog_responds(&create_catalog_fixture(
        &format!("{}\nsecret_env = ['CATALOG_TOKEN']", format_stdio_server_config()),
        TOKEN,
    ));
}

#[test]
#[ignore = "needs the Python MCP SDK"]
fn the_sdks_server_is_a_tool_over_http() {
    let mut command = Command::new(get_program_path("python"));
    command
        .arg(get_project_path("tests/tools/sdk_server.py"))
        .arg("http")
        .env("CATALOG_TOKEN", TOKEN);
    let mut server = ChildGuard(command.stdout(Stdio::piped()).spawn().unwrap());
    let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let way =
        format!("mcp_url = 'http://127.0.0.1:{port}/mcp?key=private'\ntoken_env = 'CATALOG_TOKEN'");
    assert_catalog_responds(&create_catalog_fixture(&way, TOKEN));
    assert_contains(
        &create_catalog_fixture(&way, "other-words").get_report_with_status(3, &[])["notes"][0],
        "401",
    );

    let stalling = format!("[tools.catalog]\n{way}\nrules = ['stall']\ntimeout_secs = 2\n");
    let fixture = Fixture::without_findings(create_cart_repo())
        .with_config(&(stalling + &format_rule("catalog")))
        .with_env("CATALOG_TOKEN", TOKEN);
    assert_contains(
        &fixture.get_report_with_status(3, &[])["notes"][0],
        "did not finish within 2 s",
    );
    drop(server);
    let report = fixture.get_report_with_status(3, &[]);
    assert_contains(&report["notes"][0], "refused");
    assert_not_contains(report, "private");
}

#[test]
#[ignore = "needs the Python MCP SDK"]
fn the_sdks_client_uses_firstpass_mcp() {
    for mode in ["auto", "legacy"] {
        let fixture = Fixture::with_claims(create_cart_repo(), build_division_claims());
        let mut client = Command::new(get_program_path("python"));
        client.arg(get_project_path("tests/tools/sdk_client.py")).args([BINARY, mode]);
        let seen = run_program(&fixture, &mut client).parse_json();
        assert_eq!(seen["tools"], json!(["review", "plan", "open_findings"]));
        assert_eq!(collect_field(&seen["plan"]["files"], "path"), ["cart.py"]);
        assert_eq!(list_locations(&seen["review"]), ["cart.py:3-3"]);
        assert_eq!(seen["errors"], json!([false, false, true]));
        assert_eq!(seen["steps"][0], "Reading the change");
    }
}

fn create_repo_with_typo() -> Repo {
    create_change(&[("my shop/价.py", CART_BEFORE)], &[("my shop/价.py", UNDEFINED)])
}

#[track_caller]
fn assert_ruff_finding(fixture: &Fixture, flags: &[&str]) {
    let report = fixture.get_report_with_status(0, flags);
    assert_eq!(report["notes"], json!([]));
    assert_eq!(list_locations(&report), ["my shop/价.py:3-3"]);
    assert_eq!(report["findings"][0]["source"], "check:ruff");
    assert_contains(&report["findings"][0]["explanation"], "F821");
}

#[test]
#[ignore = "needs ruff"]
fn ruffs_reports_are_read() {
    for format in ["sarif", "rdjson"] {
        let fixture = Fixture::without_findings(create_repo_with_typo());
        let mut ruff = Command::new(get_program_path("ruff"));
        let printed =
            run_program(&fixture, ruff.args(["check", "--no-cache", "--output-format", format]));
        let file = fixture.user.home().join("report");
        std::fs::write(&file, printed.stdout).unwrap();
        assert_ruff_finding(&fixture, &["--findings", file.to_str().unwrap()]);
    }
}

/// The sandbox command from the manual, with ruff's directory added.
fn read_documented_sandbox() -> String {
    let manual = std::fs::read_to_string(get_project_path("docs/tools.md")).unwrap();
    let options = manual.split_once("sandbox = [").unwrap().1.split_once(']').unwrap().0;
    let ruff = json!(get_program_path("ruff"));
    format!("files = true\nsandbox = [{options} '--ro-bind', {ruff}, {ruff}]")
}

#[test]
#[ignore = "needs bubblewrap and ruff"]
fn ruff_runs_under_bubblewrap() {
    let command = json!([
        get_program_path("ruff"),
        "check",
        "--cache-dir={cache}",
        "--output-format=sarif",
        "{files}"
    ]);
    let config =
        format!("[tools.ruff]\ncommand = {command}\nrules = true\n{}\n", read_documented_sandbox());
    assert_ruff_finding(
        &Fixture::without_findings(create_repo_with_typo())
            .with_config(&(config + &format_rule("ruff"))),
        &[],
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn under_bubblewrap_a_tool_writes_only_its_cache_and_sees_no_settings() {
    let script = r#"chmod u+w . ; touch new || echo read-only; [ -e "$1" ] || echo hidden; touch "$2/x" && echo cached"#;
    let fixture = create_probe_fixture(create_cart_repo());
    let settings_file = fixture.user.get_config_path();
    let settings = format!("reviewer = true\n{}", read_documented_sandbox());
    let fixture = fixture.with_config(&format_tool(
        script,
        &[settings_file.to_str().unwrap(), "{cache}"],
        &settings,
    ));
    fixture.get_report();
    assert_contains(&list_tool_results(&fixture)[0], "> read-only\n> hidden\n> cached\n");
}

#[test]
#[ignore = "needs pre-commit"]
fn the_hooks_stop_a_commit_with_a_blocker() {
    let hooks = Repo::new();
    let manifest = ".pre-commit-hooks.yaml";
    hooks.write_file(manifest, std::fs::read(get_project_path(manifest)).unwrap());
    let revision = hooks.create_commit("Add the hooks");
    let entry = json!({"repo": hooks.path(), "rev": revision, "hooks": [{"id": "firstpass"}, {"id": "firstpass-checks"}]});
    let config = json!({"repos": [entry]}).to_string();
    let repo =
        create_change(&[("cart.py", CART_BEFORE), (".pre-commit-config.yaml", &config)], &[]);
    let directory = Path::new(BINARY).parent().unwrap().display();
    let fixture = Fixture::with_claims(repo, vec![build_claim(json!({"severity": "blocker"}))])
        .with_env("PATH", &format!("{directory}:{}", std::env::var("PATH").unwrap()));
    let pre_commit = |arguments: &[&str]| {
        run_program(&fixture, Command::new(get_program_path("pre-commit")).args(arguments))
    };
    let stage = |text: &str| {
        fixture.repo.write_file("cart.py", text);
        fixture.repo.run_git(&["add", "cart.py"]);
    };
    assert_eq!(
        pre_commit(&["validate-manifest", get_project_path(manifest).to_str().unwrap()]).code,
        0
    );

    stage(CART);
    let stopped = pre_commit(&["run", "firstpass"]);
    assert_eq!(stopped.code, 1);
    assert_contains(stopped.stdout, TITLE);
    assert_eq!(pre_commit(&["run", "firstpass-checks"]).code, 0);
    stage(&format!(
        "{} ours\nx = 1\n{}\nx = 2\n{} theirs\n",
        "<".repeat(7),
        "=".repeat(7),
        ">".repeat(7)
    ));
    assert_eq!(pre_commit(&["run", "firstpass-checks"]).code, 1);
    stage(UNDEFINED);
    assert_eq!(pre_commit(&["run"]).code, 0);
}
