//! The only module that runs git. It uses plumbing commands, which ignore most user configuration.

mod attributes;
mod changes;
mod history;
mod index;
mod mirror;
mod objects;
mod repository;
mod version;

use std::ffi::OsStr;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;

use crate::Error;

pub(crate) use attributes::AttributeSource;
pub(crate) use changes::{DiffOutput, NewSide, RawDiffEntry};
pub(crate) use history::Branch;
pub use mirror::{Remote, compact_mirror, fetch_into_mirror};
pub(crate) use objects::ObjectReader;
pub(crate) use repository::Repository;
pub use repository::find_repository_root;
pub use version::check_git_version;

/// Settings that plumbing does read, and that would change its output or run a program.
const PINNED_SETTINGS: &[&str] = &[
    "core.bigFileThreshold=512m",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.quotePath=true",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "diff.suppressBlankEmpty=false",
    // These bound git's memory when it reads a whole tree.
    "core.deltaBaseCacheLimit=16m",
    "core.packedGitLimit=128m",
    "core.packedGitWindowSize=16m",
];

/// Environment variables that alter a diff or select a repository other than the directory's own.
const IGNORED_VARIABLES: &[&str] = &[
    "GIT_ATTR_SOURCE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIFF_OPTS",
    "GIT_DIR",
    "GIT_EXTERNAL_DIFF",
    "GIT_FLUSH",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_WORK_TREE",
];

/// Runs git commands in one repository.
#[derive(Clone, Debug)]
pub struct Git {
    dir: PathBuf,
    /// Whether `dir` is passed as `--git-dir`, so that git does not discover the repository.
    is_git_dir: bool,
    index_file: Option<PathBuf>,
}

impl Git {
    /// The repository that git discovers from `dir`.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), is_git_dir: false, index_file: None }
    }

    /// The repository whose git directory is `dir`. With `safe.bareRepository=explicit`, git opens
    /// a bare repository in no other way.
    pub fn from_git_dir(dir: impl Into<PathBuf>) -> Self {
        Self { is_git_dir: true, ..Self::new(dir) }
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// Ignores the user's and the system's attributes files, which could alter a diff.
    fn build_command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let options = ["-c", "core.attributesFile=/dev/null"].map(OsStr::new);
        let arguments = options.into_iter().chain(arguments.iter().map(AsRef::as_ref));
        let mut command = self.build_command_with_user_attributes(&arguments.collect::<Vec<_>>());
        command.env("GIT_ATTR_NOSYSTEM", "1");
        command
    }

    fn build_command_with_user_attributes(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.dir).args(self.is_git_dir.then_some("--git-dir=."));
        for setting in PINNED_SETTINGS {
            command.args(["-c", setting]);
        }
        for variable in IGNORED_VARIABLES {
            command.env_remove(variable);
        }
        command
            .args(arguments)
            .envs(self.index_file.iter().map(|file| ("GIT_INDEX_FILE", file)))
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            // Some of git's messages are matched by their English text.
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let logged_arguments: Vec<&OsStr> = arguments.iter().map(AsRef::as_ref).collect();
        tracing::debug!(arguments = ?logged_arguments, "running git");
        command
    }

    fn run_command(&self, arguments: &[&str]) -> Result<Vec<u8>, Error> {
        let output = self.build_command(arguments).output().map_err(build_spawn_error)?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(build_exit_error(&output.stderr))
        }
    }

    /// Returns the trimmed stdout, or none for exit status 1, which means "not found".
    fn run_query(&self, arguments: &[&str]) -> Result<Option<String>, Error> {
        let output = self.build_command(arguments).output().map_err(build_spawn_error)?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())),
            Some(1) => Ok(None),
            _ => Err(build_exit_error(&output.stderr)),
        }
    }
}

/// Passes the stdout of `command` to `read` as a stream. If `read` fails, git is killed.
fn stream_output<T>(
    mut command: Command,
    read: impl FnOnce(&mut BufReader<ChildStdout>) -> Result<T, Error>,
) -> Result<T, Error> {
    let (mut process, mut output) = GitProcess::spawn(&mut command)?;
    let stderr = process.0.stderr.take();
    thread::scope(|scope| {
        let stderr_reader = scope.spawn(|| {
            let mut bytes = Vec::new();
            stderr.map(|mut stderr| stderr.read_to_end(&mut bytes));
            bytes
        });
        // Moved into this closure, so that an early return kills git before the thread is joined.
        let mut process = process;
        let value = read(&mut output)?;
        if process.0.wait().map_err(build_output_error)?.success() {
            Ok(value)
        } else {
            Err(build_exit_error(&stderr_reader.join().unwrap_or_default()))
        }
    })
}

/// A git child process that is killed on drop.
struct GitProcess(Child);

impl GitProcess {
    fn spawn(command: &mut Command) -> Result<(Self, BufReader<ChildStdout>), Error> {
        let mut process = Self(command.spawn().map_err(build_spawn_error)?);
        let output = process.0.stdout.take().ok_or_else(|| build_output_error("no pipe"))?;
        Ok((process, BufReader::with_capacity(64 << 10, output)))
    }
}

impl Drop for GitProcess {
    fn drop(&mut self) {
        // Either call fails only if the process has already exited.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn build_spawn_error(cause: io::Error) -> Error {
    Error::new(format!("cannot run git: {cause}")).with_hint("install git and put it on the PATH")
}

fn build_output_error(cause: impl std::fmt::Display) -> Error {
    Error::from_read_failure("git's output", cause)
        .with_hint("check the repository with `git fsck`")
}

fn build_exit_error(stderr: &[u8]) -> Error {
    if let Err(version_error) = check_git_version() {
        return version_error;
    }
    let stderr_text = String::from_utf8_lossy(stderr);
    let error =
        Error::new(format!("git failed: {}", stderr_text.trim().trim_start_matches("fatal: ")));
    if stderr_text.contains("dubious ownership") {
        error.with_hint(
            "if you trust the directory, run `git config --global --add safe.directory DIRECTORY`",
        )
    } else if stderr_text.contains("cannot use bare repository") {
        error.with_hint("run this in a clone that has a working tree")
    } else {
        error
    }
}
