//! Kills a child process when firstpass exits, even if firstpass is killed and runs no cleanup.

use std::io;
use std::process::{Command, Output};

/// A command that leads a new process group. It waits for the parent to close its stdin pipe, and
/// then kills the group.
#[cfg(unix)]
pub fn build_group_leader_command() -> Command {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    let mut leader = Command::new("/bin/sh");
    leader
        .args(["-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0"])
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0);
    leader
}

/// Like [`Command::output`], for a command that would keep running after its parent has exited.
#[cfg(unix)]
pub(crate) fn output(command: &mut Command) -> io::Result<Output> {
    use std::os::unix::process::CommandExt;

    let Ok(mut leader) = build_group_leader_command().spawn() else { return command.output() };
    let output = command.process_group(leader.id().cast_signed()).output();
    // `wait` closes the leader's stdin first.
    leader.wait()?;
    output
}

#[cfg(not(unix))]
pub(crate) fn output(command: &mut Command) -> io::Result<Output> {
    command.output()
}
