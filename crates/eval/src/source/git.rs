//! The git commands that make repositories or walk their history.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::Error;

/// A hook or a wrapper may have set these for another repository.
const IGNORED_VARIABLES: [&str; 5] =
    ["GIT_COMMON_DIR", "GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE"];

/// Git in `git_dir`, which it is given as `--git-dir`: `safe.bareRepository=explicit` forbids
/// discovering a bare repository.
pub fn build_command(git_dir: &Path) -> Command {
    let mut command = build_command_in(git_dir);
    command.arg("--git-dir=.");
    command
}

/// Git in the working directory `dir`.
pub fn build_command_in(dir: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(dir).args([
        "-c",
        "core.hooksPath=/dev/null",
        "-c",
        "core.fsmonitor=false",
    ]);
    for variable in IGNORED_VARIABLES {
        command.env_remove(variable);
    }
    command.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    command
}

pub fn run_command(command: &mut Command) -> Result<String, Error> {
    let output = command.output().map_err(|cause| {
        Error::new(format!("cannot run git: {cause}"))
            .with_hint("install git and put it on the PATH")
    })?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let first = stderr.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        return Err(Error::new(format!("git failed: {}", first.trim_start_matches("fatal: "))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

pub fn init_bare(dir: &Path) -> Result<(), Error> {
    run_command(build_command(dir).args(["init", "--quiet", "--bare"])).map(drop)
}
