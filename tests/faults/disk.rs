//! A full disk is simulated with a file size limit, which makes writes fail in the same way.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use firstpass_testkit::node::{ServerProcess, wait_until};
use firstpass_testkit::shop::DIVISION;
use firstpass_testkit::site::WEBHOOK_SECRET;
use firstpass_testkit::{assert_contains, assert_not_contains};

use crate::fixture::{Fixture, assert_success, list_files, prepend_shell_line, run_command};

/// Without this, a write past the limit kills the process with SIGXFSZ.
const FAIL_WRITES: &str = "trap '' XFSZ";
const NO_FILES: [PathBuf; 0] = [];

/// `blocks` is in units of 512 bytes.
fn with_file_size_limit(blocks: u32, command: &Command) -> Command {
    prepend_shell_line(&format!("{FAIL_WRITES}; ulimit -f {blocks}"), command)
}

/// When run as root, first drops the capability that bypasses file permissions.
fn with_read_only_home(command: &Command) -> Command {
    let line = r#"chmod -R a-w "$HOME"
        [ -w "$HOME" ] && set -- setpriv --inh-caps -dac_override --bounding-set -dac_override "$@""#;
    prepend_shell_line(line, command)
}

#[test]
fn a_report_that_does_not_fit_goes_to_standard_output_and_leaves_no_file() {
    let fixture = Fixture::new();
    let review = fixture.build_command("review HEAD --format rdjsonl --output report.json");
    let outcome = run_command(&mut with_file_size_limit(0, &review));
    assert_eq!(outcome.code, 2);
    assert_contains(&outcome.stdout, DIVISION.title);
    assert_contains(&outcome.stderr, "cannot write");
    assert!(!fixture.shop.repo.path().join("report.json").exists());
}

#[test]
fn a_full_standard_output_is_an_error() {
    let fixture = Fixture::new();
    for arguments in ["review HEAD", "review HEAD --plan", "scan --format json", "--help"] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let outcome = run_command(fixture.build_command(arguments).stdout(full));
        assert_eq!(outcome.code, 2, "{arguments}");
        assert_contains(&outcome.stderr, "cannot write to standard output: No space left");
    }
}

#[test]
fn a_full_data_directory_logs_a_warning_and_leaves_no_partial_file() {
    let fixture = Fixture::new();
    for arguments in ["review HEAD", "scan price.py"] {
        let outcome =
            assert_success(&mut with_file_size_limit(0, &fixture.build_command(arguments)));
        assert_contains(&outcome.stdout, DIVISION.title);
        assert_contains(&outcome.stderr, "replies cannot be cached");
    }
    assert_contains(
        &run_command(&mut with_file_size_limit(0, &fixture.build_command("doctor"))).stdout,
        "FAILED   data",
    );
    assert_eq!(list_files(&fixture.user.get_data_dir()), NO_FILES);

    let mut review = fixture.build_command("review HEAD --format json");
    assert_eq!(assert_success(&mut review).parse_json()["usage"]["calls"], 2);
    assert_eq!(assert_success(&mut review).parse_json()["usage"]["calls"], 0);
}

#[test]
fn a_mirror_that_does_not_fit_leaves_no_partial_pack_and_is_fetched_later() {
    let fixture = Fixture::new();
    let mut noise = vec![0; 200_000];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    fixture.shop.repo.write_file("noise.bin", noise);
    fixture.shop.repo.create_commit("Add noise");
    fixture.pull.push_head(&fixture.shop.repo);
    let mut review = fixture.build_pull_review_command();
    review.current_dir(fixture.user.home());

    let outcome = run_command(&mut with_file_size_limit(100, &review));
    assert_contains(&outcome.stdout, DIVISION.title);
    assert_contains(&outcome.stdout, "Git could not fetch the code");
    let mut kept = list_files(&fixture.user.get_data_dir().join("mirrors"));
    assert!(kept.iter().any(|file| file.ends_with("HEAD")), "{kept:?}");
    kept.retain(|file| file.parent().unwrap().ends_with("objects/pack"));
    assert_eq!(kept, NO_FILES);

    assert_not_contains(&assert_success(&mut review).stdout, "could not fetch");
}

#[test]
fn a_server_refuses_deliveries_while_its_disk_is_full_and_then_goes_on() {
    let fixture = Fixture::new();
    let node =
        ServerProcess::spawn_process(prepend_shell_line(FAIL_WRITES, &fixture.build_command("")));
    let limit_files_to = |bytes: &str| {
        let limit = [format!("--pid={}", node.pid()), format!("--fsize={bytes}:")];
        assert_success(Command::new("prlimit").args(limit));
    };
    let pause = fixture.pause_verifier();
    fixture.deliver_webhook(&node);
    pause.wait();

    limit_files_to("0");
    drop(pause);
    let (second, opened) = fixture.shop.open_pull(1, true);
    assert_eq!(node.send_request(&opened.to_delivery(WEBHOOK_SECRET)).status, 503);
    wait_until("the verifier's reply", || node.get("/metrics").body.contains("\"verifier\""));
    assert_eq!(node.get("/").status, 200);
    assert_eq!(node.get("/readyz").status, 503);

    limit_files_to("unlimited");
    wait_until("readiness", || node.get("/readyz").status == 200);
    fixture.deliver_webhook(&node);
    wait_until("the work to end", || node.is_idle());
    for pull in [&fixture.pull, &second] {
        assert_eq!((pull.list_comments().len(), pull.list_threads().len()), (1, 1));
    }
    assert_eq!((fixture.count_calls("reviewer"), fixture.count_calls("verifier")), (2, 2));
}

#[test]
fn a_read_only_home_stops_only_what_needs_the_database() {
    let fixture = Fixture::new();
    assert_success(&mut fixture.build_command("operator add on-call"));
    let arguments =
        ["review HEAD", "scan price.py", "serve --listen 127.0.0.1:0", "operator add other"];
    let [review, scan, serve, add] = arguments
        .map(|arguments| run_command(&mut with_read_only_home(&fixture.build_command(arguments))));
    assert_success(Command::new("chmod").args(["-R", "u+w"]).arg(fixture.user.home()));

    for outcome in [review, scan] {
        assert_eq!(outcome.code, 0, "{outcome:#?}");
        assert_contains(&outcome.stdout, DIVISION.title);
        assert_contains(&outcome.stderr, "Permission denied");
    }
    for outcome in [serve, add] {
        assert_eq!((outcome.code, outcome.stdout.as_str()), (2, ""), "{outcome:#?}");
        assert_contains(&outcome.stderr, "check that the directory is writable");
    }
    assert_contains(&assert_success(&mut fixture.build_command("operator list")).stdout, "on-call");
}

#[test]
fn init_leaves_no_empty_file_after_a_failed_write() {
    let fixture = Fixture::new();
    let directory = fixture.user.home().join("new");
    fs::create_dir(&directory).unwrap();
    let mut init = fixture.build_command("init --preset openai");
    let outcome = run_command(&mut with_file_size_limit(0, init.current_dir(&directory)));
    assert_eq!(outcome.code, 2, "{outcome:#?}");
    assert_contains(&outcome.stderr, "cannot write");
    assert_eq!(list_files(&directory), NO_FILES);
}
