use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use firstpass_testkit::model::{FakeModel, FakeResponse};
use serde_json::json;

use crate::{
    FILES, answer_request, build_finding, create_repo, create_sandbox, find_file_entry,
    list_locations, list_requested_files, run_scan,
};

const ALL_LOCATIONS: [&str; 3] = ["src/cart.py:2", "src/login.py:2", "tests/test_cart.py:2"];
/// One file per batch.
const SEQUENTIAL_SETTINGS: &str =
    "[model]\nconcurrency = 1\n[review]\none_file_per_request = true\n";

/// The reply cache would hide a repeated review of a file.
fn clear_reply_cache(sandbox: &firstpass_testkit::sandbox::Sandbox) {
    std::fs::remove_dir_all(sandbox.get_data_dir().join("replies")).ok();
}

#[test]
fn each_run_spends_its_budget_on_the_riskiest_unread_files() {
    let (repo, model) = (create_repo(), FakeModel::start(answer_request));
    let sandbox = create_sandbox()
        .model(model.get_url())
        .config(format!("{SEQUENTIAL_SETTINGS}max_input_tokens = 15000\n"));
    for (run, next) in FILES.into_iter().enumerate() {
        let (plan, asked) = run_scan(&sandbox, &repo, &model, &["--plan"]);
        assert_eq!(plan["units"].as_array().unwrap().len(), 1);
        assert_eq!((&plan["units"][0]["files"], asked.len()), (&json!([next]), 0));

        let (report, asked) = run_scan(&sandbox, &repo, &model, &[]);
        assert_eq!(asked, [next]);
        assert!(report["usage"]["input_tokens"].as_u64().unwrap() <= 15_000);
        assert_eq!(list_locations(&report).len(), run + 1);
        assert_eq!(report["verdict"], if run == 2 { "comments" } else { "incomplete" });
        assert_eq!(report["summary"].as_str().unwrap().ends_with("Run again to go on."), run < 2);
        for later in &FILES[run + 1..] {
            assert_eq!(
                find_file_entry(&report, later)["reason"],
                "not read yet; run again to go on"
            );
        }
        clear_reply_cache(&sandbox);
    }
    let (report, _) = run_scan(&sandbox, &repo, &model, &[]);
    assert_eq!(list_locations(&report), ALL_LOCATIONS);
    assert_eq!(report["usage"]["calls"], 0);
}

#[test]
fn a_killed_run_keeps_its_finished_batches() {
    let (reached, wait) = mpsc::channel();
    let hangs = AtomicBool::new(true);
    let model = FakeModel::start(move |seen| {
        if list_requested_files(seen).iter().any(|it| it.0 == FILES[1])
            && hangs.swap(false, Ordering::SeqCst)
        {
            reached.send(()).unwrap();
            return FakeResponse::hang();
        }
        answer_request(seen)
    });
    let (repo, sandbox) =
        (create_repo(), create_sandbox().model(model.get_url()).config(SEQUENTIAL_SETTINGS));
    let mut run =
        sandbox.build_command(repo.path(), &["scan"]).stdout(Stdio::null()).spawn().unwrap();
    let waited = wait.recv_timeout(Duration::from_secs(120));
    run.kill().unwrap();
    run.wait().unwrap();
    waited.unwrap();
    clear_reply_cache(&sandbox);

    let (report, asked) = run_scan(&sandbox, &repo, &model, &[]);
    assert_eq!(asked, FILES[1..]);
    assert_eq!(list_locations(&report), ALL_LOCATIONS);
}

#[test]
fn only_edited_files_are_read_again_and_stale_findings_go() {
    let (repo, model) = (create_repo(), FakeModel::start(answer_request));
    let sandbox = create_sandbox().model(model.get_url());
    run_scan(&sandbox, &repo, &model, &[]);
    repo.write_file(FILES[0], "# Moved down.\nfirst0 = 1\nbroken0 = first0 / 0\n");
    repo.delete_file(FILES[2]);
    let (report, asked) = run_scan(&sandbox, &repo, &model, &[]);
    assert_eq!(asked, [FILES[0]]);
    assert_eq!(list_locations(&report), ["src/cart.py:2", "src/login.py:3"]);

    assert_eq!(
        list_locations(&run_scan(&sandbox, &repo, &model, &[FILES[1]]).0),
        ["src/cart.py:2"]
    );
    repo.write_file(".firstpass.toml", "[review]\nexclude = [\"cart.py\"]\n");
    let (report, asked) = run_scan(&sandbox, &repo, &model, &["src"]);
    assert_eq!((list_locations(&report), asked.len()), (vec!["src/login.py:3".to_owned()], 0));
}

#[test]
fn only_settings_that_affect_the_result_restart_a_scan() {
    let (repo, model) = (create_repo(), FakeModel::start(answer_request));
    let prompts = tempfile::tempdir().unwrap();
    let mut sandbox = create_sandbox()
        .model(model.get_url())
        .config(format!("prompts_dir = {:?}\n", prompts.path()));
    let reads = |sandbox: &_, args: &[&str]| {
        clear_reply_cache(sandbox);
        run_scan(sandbox, &repo, &model, args).1.len()
    };
    assert_eq!(reads(&sandbox, &[]), 3);
    assert_eq!(reads(&sandbox, &["--fail-on", "blocker"]), 0);
    assert_eq!(reads(&sandbox, &["--min-severity", "suggestion"]), 3);
    assert_eq!(reads(&sandbox, &["--no-cache", "src"]), 2);
    sandbox = sandbox.env("LLM_API_KEY", "another-key-entirely");
    assert_eq!(reads(&sandbox, &[]), 0);
    std::fs::write(prompts.path().join("whole-files.md"), "Look hard.").unwrap();
    assert_eq!(reads(&sandbox, &[]), 3);
    sandbox = sandbox.env("LLM_MODEL", "another");
    assert_eq!(reads(&sandbox, &[]), 3);
    for ledger in std::fs::read_dir(sandbox.get_data_dir().join("scans")).unwrap() {
        std::fs::write(ledger.unwrap().path(), "{\"cut").unwrap();
    }
    assert_eq!(reads(&sandbox, &[]), 3);
}

#[test]
fn an_interrupted_restart_is_resumed() {
    let (repo, model) = (create_repo(), FakeModel::start(answer_request));
    let mut sandbox = create_sandbox().model(model.get_url());
    run_scan(&sandbox, &repo, &model, &[]);
    sandbox = sandbox.config("[review]\nmax_files = 2\n");
    assert_eq!(run_scan(&sandbox, &repo, &model, &["--no-cache"]).1, FILES[..2]);
    assert_eq!(run_scan(&sandbox, &repo, &model, &[]).1, FILES[2..]);
}

#[test]
fn a_failed_file_is_not_marked_as_reviewed() {
    for role in ["reviewer", "verifier"] {
        let is_down = Arc::new(AtomicBool::new(true));
        let switch = Arc::clone(&is_down);
        let model = FakeModel::start(move |seen| {
            let fails = seen.role == role && seen.user.contains("broken0");
            if fails && is_down.load(Ordering::SeqCst) {
                FakeResponse::from_status(400, "no")
            } else {
                answer_request(seen)
            }
        });
        let (repo, sandbox) =
            (create_repo(), create_sandbox().model(model.get_url()).config(SEQUENTIAL_SETTINGS));
        let first = sandbox.run_command(repo.path(), &["scan", "--format", "json"]);
        assert_eq!((first.code, &first.parse_json()["verdict"]), (3, &json!("incomplete")));
        assert_eq!(find_file_entry(&first.parse_json(), FILES[0])["status"], "failed");

        switch.store(false, Ordering::SeqCst);
        clear_reply_cache(&sandbox);
        let (report, asked) = run_scan(&sandbox, &repo, &model, &[]);
        assert_eq!(asked, [FILES[0]]);
        assert_eq!(list_locations(&report), ALL_LOCATIONS);
    }
}

#[test]
fn a_finding_in_related_code_is_shown_once_and_removed_when_fixed() {
    let model = FakeModel::start(|seen| match seen.role.as_str() {
        "reviewer" => FakeResponse::from_json(
            json!({ "findings": [build_finding(FILES[1], "broken1 = first1 / 0")] }),
        ),
        _ => answer_request(seen),
    });
    let (repo, sandbox) =
        (create_repo(), create_sandbox().model(model.get_url()).config(SEQUENTIAL_SETTINGS));
    assert_eq!(
        list_locations(&run_scan(&sandbox, &repo, &model, &[FILES[0]]).0),
        ["src/cart.py:2"]
    );
    assert_eq!(list_locations(&run_scan(&sandbox, &repo, &model, &[]).0), ["src/cart.py:2"]);
    repo.write_file(FILES[1], "mended = True\n");
    assert_eq!(run_scan(&sandbox, &repo, &model, &[]).0["verdict"], "clean");
}

#[test]
fn the_oldest_scan_states_are_evicted() {
    let (repo, model) = (create_repo(), FakeModel::start(answer_request));
    let sandbox = create_sandbox().model(model.get_url());
    let directory = sandbox.get_data_dir().join("scans");
    std::fs::create_dir_all(&directory).unwrap();
    for age in 0..500 {
        let ledger = std::fs::File::create(directory.join(format!("{age}.json"))).unwrap();
        ledger.set_modified(std::time::UNIX_EPOCH + Duration::from_secs(1000 - age)).unwrap();
    }
    run_scan(&sandbox, &repo, &model, &[]);
    assert!(directory.join("498.json").exists() && !directory.join("499.json").exists());
    clear_reply_cache(&sandbox);
    assert!(run_scan(&sandbox, &repo, &model, &[]).1.is_empty());
}
