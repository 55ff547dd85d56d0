use firstpass_testkit::model::FakeModel;
use firstpass_testkit::repo::Repo;

use crate::{
    FILES, answer_request, create_repo, create_sandbox, find_file_entry, list_locations, run_scan,
};

fn generate_token() -> String {
    ["gh", "p_", "r8Kq2LmZ7vXw4NbT9cYd", "H3sJf6GaP1eUo5Ri"].concat()
}

#[test]
fn with_no_model_the_checks_run_and_no_format_speaks_of_a_change() {
    let repo = create_repo();
    repo.write_file("src/keys.py", format!("KEY = \"{}\"\n", generate_token()));
    let report =
        create_sandbox().run_command(repo.path(), &["scan", "--format", "json"]).parse_json();
    assert_eq!(list_locations(&report), ["src/keys.py:1"]);
    assert_eq!((&report["verdict"], &report["complete"]), (&"blocked".into(), &false.into()));
    assert_eq!(find_file_entry(&report, FILES[0])["status"], "checked");
    let only_prose = create_sandbox().run_command(repo.path(), &["scan", "README.md"]).stdout;
    assert!(only_prose.contains("these files") && !only_prose.contains("change"), "{only_prose}");
    for format in ["text", "markdown", "json", "sarif", "gitlab", "rdjsonl"] {
        let outcome = create_sandbox()
            .run_command(repo.path(), &["scan", "--format", format, "--fail-on", "blocker"]);
        let output_text = outcome.stdout + &outcome.stderr;
        assert_eq!(outcome.code, 1);
        assert!(
            output_text.contains("No model read these files")
                && output_text.contains("firstpass init"),
            "{output_text}"
        );
        for wrong in ["this change", "the change", &generate_token()] {
            assert!(!output_text.to_lowercase().contains(&wrong.to_lowercase()), "{output_text}");
        }
    }
}

#[test]
fn unread_files_are_still_checked_and_no_secret_reaches_the_model_or_the_scan_state() {
    let (repo, model) = (create_repo(), FakeModel::start(answer_request));
    repo.write_file("src/auth.py", format!("token = \"{}\"\n", generate_token()));
    repo.write_file("src/other.py", format!("KEY = \"{}\"\n", generate_token()));
    let sandbox = create_sandbox().model(model.get_url()).config("[review]\nmax_files = 1\n");
    let (report, asked) = run_scan(&sandbox, &repo, &model, &[]);
    assert_eq!(asked, ["src/auth.py"]);
    assert_eq!(list_locations(&report), ["src/auth.py:1", "src/other.py:1"]);
    assert!(model.list_requests().iter().all(|seen| !seen.prompt.contains(&generate_token())));
    let ledger = std::fs::read_dir(sandbox.get_data_dir().join("scans")).unwrap().next().unwrap();
    let ledger = std::fs::read_to_string(ledger.unwrap().path()).unwrap();
    assert!(ledger.contains("src/auth.py") && !ledger.contains(&generate_token()));
}

#[test]
fn an_unreviewable_file_is_reported_and_blocks_no_other() {
    let (repo, model) = (create_repo(), FakeModel::start(answer_request));
    repo.write_file("src/auth.py", "password = compute(1234567890)\n".repeat(3_000));
    repo.write_file("src/huge.c", "int filler;\n".repeat(200_000));
    let sandbox =
        create_sandbox().model(model.get_url()).config("[review]\nmax_input_tokens = 30000\n");
    let (report, asked) = run_scan(&sandbox, &repo, &model, &[]);
    assert_eq!(asked, FILES);
    assert_eq!(report["verdict"], "incomplete");
    assert!(!report["summary"].as_str().unwrap().contains("again"));
    assert_eq!(find_file_entry(&report, "src/huge.c")["reason"], "over 2 MiB");
    assert!(
        find_file_entry(&report, "src/auth.py")["reason"]
            .as_str()
            .unwrap()
            .contains("max_input_tokens")
    );
}

#[test]
fn a_data_directory_that_cannot_be_written_loses_no_finding_and_is_named() {
    let (repo, model) = (create_repo(), FakeModel::start(answer_request));
    let blocked = repo.path().join("README.md/data");
    let sandbox = create_sandbox().model(model.get_url()).env("FIRSTPASS_DATA_DIR", blocked);
    let (report, _) = run_scan(&sandbox, &repo, &model, &[]);
    assert_eq!(list_locations(&report).len(), 3);
    assert!(report["notes"][0].as_str().unwrap().starts_with("Progress was not saved"));
}

#[test]
fn more_files_than_a_review_accepts_are_all_accounted_for() {
    let repo = Repo::new();
    for number in 0..20_001 {
        repo.write_file(&format!("{}/{number}.md", number % 50), "");
    }
    let report =
        create_sandbox().run_command(repo.path(), &["scan", "--format", "json"]).parse_json();
    assert_eq!(report["files"].as_array().unwrap().len(), 20_001);
}

#[test]
fn a_path_that_matches_nothing_is_an_error() {
    let outcome = create_sandbox().run_command(create_repo().path(), &["scan", "typo"]);
    assert_eq!(outcome.code, 2);
    assert!(outcome.stderr.contains("`typo` matches no file"), "{outcome:#?}");
}
