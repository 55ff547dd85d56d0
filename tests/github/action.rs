//! The action's own script, with a release served on loopback. It needs bash, curl and tar.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};
use tempfile::TempDir;

use crate::assert_contains;
use crate::fixture::Fixture;
use crate::shop::TWO_DEFECTS;

const ARCHIVE: &str = "firstpass-x86_64-unknown-linux-musl.tar.gz";
const RELEASE: &str = "tools/firstpass/releases/download/v1.2.3";

struct ActionRunner {
    directory: TempDir,
    release_url: String,
}

impl ActionRunner {
    /// The release holds a wrapper script, because the real binary is slow to compress.
    fn with_release() -> Self {
        let directory = TempDir::new().unwrap();
        let runner =
            Self { release_url: serve_directory(directory.path().join("site")), directory };
        let binary = format!("exec '{}' \"$@\"", env!("CARGO_BIN_EXE_firstpass"));
        write_script(&runner.resolve_path("stage/firstpass"), &binary);
        fs::create_dir_all(runner.resolve_release_path("")).unwrap();
        let pack = format!(
            "tar -czf {ARCHIVE} -C \"$0\" firstpass && (sha256sum {ARCHIVE} || shasum -a 256 {ARCHIVE}) >SHA256SUMS"
        );
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &pack])
            .arg(runner.resolve_path("stage"))
            .current_dir(runner.resolve_release_path(""));
        assert!(shell.status().unwrap().success());
        // A cargo stub replaces the slow build, and logs its arguments.
        let cargo = r#"echo "$PWD $* key=${LLM_API_KEY:-}" >>"$RUNNER_TEMP/builds"
            for target; do :; done
            mkdir -p "$target/release" && cp "$RUNNER_TEMP/../stage/firstpass" "$target/release/""#;
        write_script(&runner.resolve_path("tools/cargo"), cargo);
        fs::create_dir(runner.resolve_path("temp")).unwrap();
        runner
    }

    fn resolve_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn resolve_release_path(&self, name: &str) -> PathBuf {
        self.resolve_path("site").join(RELEASE).join(name)
    }

    /// The outcome, and the step's outputs.
    fn run_step(&self, name: &str, variables: &[(&str, &str)]) -> (ProcessOutput, String) {
        let outputs = self.resolve_path("outputs");
        fs::write(&outputs, "").unwrap();
        let user = Sandbox::new("bash");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/action/run");
        let path =
            format!("{}:{}", self.resolve_path("tools").display(), std::env::var("PATH").unwrap());
        let mut command = user.build_command(user.home(), &[script, name]);
        command
            .envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64"), ("PATH", &path)])
            .envs([
                ("GITHUB_ACTION_REPOSITORY", "tools/firstpass"),
                ("GITHUB_ACTION_REF", "v1.2.3"),
            ])
            .env("GITHUB_SERVER_URL", &self.release_url)
            .envs([("RUNNER_TEMP", self.resolve_path("temp")), ("GITHUB_OUTPUT", outputs.clone())])
            .envs(variables.iter().copied());
        (command.output().unwrap().into(), fs::read_to_string(outputs).unwrap())
    }

    fn has_binary(&self) -> bool {
        self.resolve_path("temp/firstpass-bin/firstpass").exists()
    }
}

fn write_script(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{text}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn serve_directory(root: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let site = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let file = fs::read(root.join(&head[0].split(' ').nth(1).unwrap()[1..]));
            let (status, body) = file.map_or((404, Vec::new()), |body| (200, body));
            write!(stream, "HTTP/1.0 {status} -\r\nContent-Length: {}\r\n\r\n", body.len())
                .unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    site
}

#[test]
fn a_checked_release_binary_reviews_the_pull_request() {
    let runner = ActionRunner::with_release();
    let (outcome, outputs) = runner.run_step("download", &[]);
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    assert_contains(&outputs, "found=true");

    let fixture = Fixture::open_pull(&TWO_DEFECTS);
    let job = fixture.forge.create_job(&fixture.forge.get_last_event());
    let user = fixture.user.build_command(".", &[]);
    let mut variables: Vec<(&str, &str)> = user
        .get_envs()
        .map(|(name, value)| (name.to_str().unwrap(), value.unwrap().to_str().unwrap()))
        .collect();
    variables.extend(job.variables.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    variables.push(("ARGS", "--fail-on\n blocker"));
    let (outcome, _) = runner.run_step("review", &variables);
    assert_eq!((outcome.code, fixture.pull.list_threads().len()), (1, 2), "{outcome:#?}");
    assert_contains(&job.read_outputs(), "verdict=blocked");
}

#[test]
fn a_wrong_or_missing_checksum_is_refused_and_nothing_is_built_instead() {
    let runner = ActionRunner::with_release();
    let refuses = |variables: &[(&str, &str)], message: &str| {
        let (outcome, outputs) = runner.run_step("download", variables);
        assert_eq!(
            (outcome.code, runner.has_binary(), outputs.contains("found=")),
            (2, false, false)
        );
        assert_contains(&outcome.stdout, message);
    };
    let (sums, zeros) = (runner.resolve_release_path("SHA256SUMS"), "0".repeat(64));
    let right = fs::read_to_string(&sums).unwrap()[..64].to_uppercase();
    refuses(&[("SHA256", &zeros)], "expected checksum");
    refuses(&[("DOWNLOAD_URL", &runner.release_url)], "Cannot download");
    for text in [format!("{zeros}  {ARCHIVE}\n"), format!("{right}  another.tar.gz\n")] {
        fs::write(&sums, text).unwrap();
        refuses(&[], "expected checksum");
    }
    fs::remove_file(&sums).unwrap();
    refuses(&[], "no SHA256SUMS");
    let mirror = format!("{}/{RELEASE}/", runner.release_url);
    runner.run_step(
        "download",
        &[("SHA256", &right), ("DOWNLOAD_URL", &mirror), ("ACTION_REF", "main")],
    );
    assert!(runner.has_binary());
}

#[test]
fn without_a_release_the_binary_is_built_once_and_then_comes_from_the_cache() {
    let runner = ActionRunner::with_release();
    for without in [("ACTION_REF", "main"), ("ACTION_REF", "v9.0.0"), ("RUNNER_ARCH", "X86")] {
        let (outcome, outputs) = runner.run_step("download", &[without]);
        assert_eq!((outcome.code, runner.has_binary()), (0, false), "{outcome:#?}");
        assert_contains(&outputs, "found=false\ncache-key=firstpass-Linux-");
    }
    assert_eq!(runner.run_step("build", &[("LLM_API_KEY", "key")]).0.code, 0);
    assert_contains(&runner.run_step("build", &[]).0.stdout, "from the cache");
    let builds = fs::read_to_string(runner.resolve_path("temp/builds")).unwrap();
    assert_contains(&builds, concat!(env!("CARGO_MANIFEST_DIR"), " build --release --locked"));
    assert!(builds.ends_with("key=\n") && builds.lines().count() == 1, "{builds}");
    assert_contains(&runner.run_step("review", &[("ARGS", "--help")]).0.stdout, "--sarif");
}
