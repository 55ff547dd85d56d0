//! What all commands share: flags, streams and signals.

use crate::{assert_contains, create_sandbox};

#[test]
fn wrong_usage_exits_with_2_and_keeps_standard_output_empty() {
    let user = create_sandbox();
    for (args, message) in [
        (&["doctr"][..], "doctor"),
        (&["-C", "absent", "doctor"], "cannot work in absent"),
        (&["doctor", "--config", "absent.toml"], "absent.toml does not exist"),
        (&["doctor", "--env-file", "absent.env"], "absent.env does not exist"),
        (&["doctor", "--env-file", "."], "cannot read ."),
        (&["doctor", "--effort", "max"], "quick, standard, deep"),
        (&["doctor", "--language", "Klingon"], "flag --language"),
    ] {
        let outcome = user.run_command(user.home(), args);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (2, ""), "{args:?}");
        assert_contains(&outcome.stderr, message);
    }
}

#[test]
fn completions_name_the_commands_even_when_the_settings_are_broken() {
    let user = create_sandbox().config("not toml");
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let outcome = user.run_command(user.home(), &["completions", shell]);
        assert_eq!(outcome.code, 0);
        assert_contains(&outcome.stdout, "doctor");
    }
}

#[test]
fn every_command_has_a_manual_page() {
    let user = create_sandbox().config("not toml");
    assert_eq!(user.run_command(user.home(), &["man", "man/man1"]).code, 0);
    let page = |name| std::fs::read_to_string(user.home().join("man/man1").join(name)).unwrap();
    assert_contains(&page("firstpass.1"), ".SH NOTES\n.nf\nExit status:");
    assert_contains(&page("firstpass-review.1"), "staged");
    assert_contains(&page("firstpass-operator-add.1"), "firstpass operator add");

    let refused = user.run_command(user.home(), &["man", "man/man1/firstpass.1"]);
    assert_eq!(refused.code, 2);
    assert_contains(&refused.stderr, "cannot write to man/man1/firstpass.1");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let user = create_sandbox();
    for args in [&["completions", "bash"][..], &["doctor"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = user.build_command(user.home(), args).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(0), &b""[..]));
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_exits_with_130() {
    use std::process::Stdio;

    use firstpass_testkit::model::{FakeModel, FakeResponse};

    let (called, call) = std::sync::mpsc::channel();
    let model = FakeModel::start(move |_| {
        called.send(()).ok();
        FakeResponse::hang()
    });
    let user = create_sandbox().model(model.get_url());
    let mut child =
        user.build_command(user.home(), &["doctor"]).stdout(Stdio::null()).spawn().unwrap();
    call.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
    let interrupt = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn an_empty_branch_diff_suggests_other_targets() {
    let repo = firstpass_testkit::scenario::create_sample_repo(&[]);
    let outcome = create_sandbox().run_command(repo.path(), &["review"]);
    assert_eq!(outcome.code, 0);
    assert_contains(&outcome.stderr, "`firstpass review HEAD` reads its last commit");
}

#[test]
fn a_dash_is_a_diff_on_standard_input_wherever_a_change_is_named() {
    let (user, diff) =
        (create_sandbox(), "--- /dev/null\n+++ b/notes.md\n@@ -0,0 +1 @@\n+A note.\n");
    for args in [&["review", "-", "--plan", "-v"][..], &["rules", "test", "-"]] {
        let outcome = user.run_with_input(user.home(), args, diff);
        assert_eq!(outcome.code, 0, "{outcome:?}");
        assert_contains(&outcome.stdout, "notes.md");
    }
}

#[test]
fn a_json_plan_escapes_control_characters_in_file_names() {
    let (user, name) = (create_sandbox(), "a\u{202e}b.py");
    let diff = format!("--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+a = 1\n");
    let outcome =
        user.run_with_input(user.home(), &["review", "-", "--plan", "--format", "json"], diff);
    assert!(!outcome.stdout.contains(name), "{}", outcome.stdout);
    assert_contains(&outcome.parse_json().to_string(), name);
}
