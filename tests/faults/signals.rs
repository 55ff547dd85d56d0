//! Each signal is sent to the firstpass process only, as a CI runner or service manager does.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use firstpass_testkit::assert_contains;
use firstpass_testkit::node::{ServerProcess, wait_until};
use firstpass_testkit::sandbox::ChildGuard;
use firstpass_testkit::shop::DIVISION;

use crate::fixture::{Fixture, assert_success, list_files};

const SIGNALS: [(&str, i32); 2] = [("INT", 130), ("TERM", 143)];
/// Writes its PID to the file `$id`, and hangs.
const HANG: &str = r#"echo $$ >"$id.new"; mv "$id.new" "$id"; exec sleep 600"#;

fn send_signal(signal: &str, pid: u32) {
    assert_success(Command::new("sh").args(["-c", &format!("kill -{signal} {pid}")]));
}

/// Sends `signal` after `when` returns. Returns the exit code and the output.
fn interrupt_command(
    command: &mut Command,
    signal: &str,
    when: impl FnOnce(),
) -> (Option<i32>, String) {
    let mut process = ChildGuard(command.stdout(Stdio::piped()).spawn().unwrap());
    when();
    send_signal(signal, process.0.id());
    (process.wait_for_exit(), std::io::read_to_string(process.0.stdout.take().unwrap()).unwrap())
}

fn wait_for_process_exit(id_file: &Path) {
    let id = std::fs::read_to_string(id_file).unwrap();
    let stat = || std::fs::read_to_string(format!("/proc/{}/stat", id.trim()));
    wait_until("the child to end", || stat().ok().is_none_or(|stat| stat.contains(") Z ")));
}

/// Returns a `PATH` whose `git fetch` hangs, and the file that will contain its PID.
fn install_hanging_git(fixture: &Fixture) -> (String, PathBuf) {
    let id = fixture.user.home().join("id");
    let line = format!("id='{}'; case \"$*\" in *' fetch '*) {HANG};; esac", id.display());
    (fixture.install_git_wrapper(&line), id)
}

#[test]
fn an_interrupted_run_reports_nothing_and_the_next_reuses_cached_replies() {
    let commands: [fn(&Fixture) -> Command; 3] = [
        |fixture| fixture.build_command("review HEAD"),
        |fixture| fixture.build_command("scan price.py"),
        Fixture::build_ci_command,
    ];
    for (command, (signal, status)) in commands.iter().flat_map(|it| SIGNALS.map(|by| (it, by))) {
        let fixture = Fixture::new();
        let (mut command, pause) = (command(&fixture), fixture.pause_verifier());
        assert_eq!(
            interrupt_command(&mut command, signal, || pause.wait()),
            (Some(status), String::new())
        );
        assert!(fixture.pull.list_comments().is_empty());
        assert!(fixture.pull.list_statuses().iter().all(|it| it.state != "success"));

        assert_contains(&assert_success(&mut command).stdout, DIVISION.title);
        assert_eq!(
            (fixture.count_calls("reviewer"), fixture.count_calls("verifier")),
            (1, 2),
            "{command:?}"
        );
    }
}

#[test]
fn a_run_that_waits_for_its_input_stops() {
    let fixture = Fixture::new();
    let mut review =
        ChildGuard(fixture.build_command("review -").stdin(Stdio::piped()).spawn().unwrap());
    // This exceeds the pipe buffer, so the write returns only once firstpass is reading.
    review.0.stdin.as_ref().unwrap().write_all(&vec![b'\n'; 2 << 20]).unwrap();
    send_signal("TERM", review.0.id());
    assert_eq!(review.wait_for_exit(), Some(143));
}

#[test]
fn a_stopped_run_ends_its_tool_and_removes_the_tools_copy_of_the_code() {
    let fixture = Fixture::new();
    let (id, runs) =
        (fixture.user.home().join("id"), fixture.user.get_data_dir().join("tools/runs"));
    let command = serde_json::json!(["sh", "-c", format!("id='{}'; {HANG}", id.display())]);
    fixture.user.write_config(format!(
        "[tools.slow]\ncommand = {command}\ndescription = 'Hangs.'\ntimeout_secs = 600\n\
         files = true\nunsandboxed = true\nrules = true\n\
         [[rule]]\nname = 'run'\nwhen = {{ paths = ['**'] }}\nthen = {{ tool = ['slow'] }}\n"
    ));
    let has_started = || {
        wait_until("the tool to start", || id.exists());
        assert!(list_files(&runs).iter().any(|file| file.ends_with("price.py")));
    };
    assert_eq!(
        interrupt_command(&mut fixture.build_command("review HEAD"), "INT", has_started).0,
        Some(130)
    );
    wait_for_process_exit(&id);
    assert_eq!(std::fs::read_dir(runs).unwrap().count(), 0);
}

#[test]
fn a_fetch_ends_with_the_run_even_if_that_is_killed() {
    for signal in ["TERM", "KILL"] {
        let fixture = Fixture::new();
        let ((path, id), mut ci) = (install_hanging_git(&fixture), fixture.build_ci_command());
        interrupt_command(ci.env("PATH", path), signal, || wait_until("the fetch", || id.exists()));
        wait_for_process_exit(&id);
    }
}

#[test]
fn a_stopped_server_kills_its_fetch_and_the_next_resumes_the_card() {
    let fixture = Fixture::new();
    let ((path, id), mut serve) = (install_hanging_git(&fixture), fixture.build_command(""));
    serve.env("PATH", path);
    let mut node = ServerProcess::spawn_process(serve);
    fixture.deliver_webhook(&node);
    wait_until("the fetch", || id.exists());
    send_signal("INT", node.pid());
    assert_eq!(node.wait_for_exit(), Some(0));
    wait_for_process_exit(&id);

    let node = ServerProcess::start(&fixture.user);
    wait_until("the work to end", || node.is_idle());
    assert_eq!((fixture.pull.list_comments().len(), fixture.pull.list_threads().len()), (1, 1));
}
