//! Spawns a tool's process in a clean environment, and kills it with its descendants.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use firstpass_settings::{Program, ToolSettings};
use serde_json::{Map, Value};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};

use crate::arguments::{ChangeMetadata, TemplateContext};
use crate::{Error, Workspace};

const MAX_STDERR_BYTES: u64 = 64 << 10;

/// Kills the process group when dropped.
pub(crate) struct Group {
    _watcher: Option<Child>,
}

pub(crate) struct ProcessOutput {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub(crate) fn build_command(
    tool: &ToolSettings,
    program: &Program,
    workspace: &Workspace,
    facts: &ChangeMetadata,
    arguments: &Map<String, Value>,
) -> Result<Command, Error> {
    let (worktree, cache) =
        (workspace.get_worktree_path(), workspace.get_cache_directory(&tool.name));
    let context = TemplateContext { worktree: &worktree, cache: &cache, facts, given: arguments };
    let mut command = Command::new(locate_program(tool.sandbox.as_ref().unwrap_or(program))?);
    if let Some(sandbox) = &tool.sandbox {
        // The sandbox has its own file system, so it resolves `program.name` itself.
        command.args(context.expand_arguments(&sandbox.arguments)?).arg(&program.name);
    }
    command
        .args(context.expand_arguments(&program.arguments)?)
        .env_clear()
        .envs(
            tool.env
                .iter()
                .map(|(name, value)| (name, context.expand_variable(value.expose_secret()))),
        )
        .current_dir(if tool.files {
            workspace.get_worktree_path()
        } else {
            workspace.get_empty_directory()
        })
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    std::fs::create_dir_all(&cache)
        .map_err(|cause| Error::failed("its cache directory cannot be created", cause))?;
    Ok(command)
}

pub(crate) fn locate_program(program: &Program) -> Result<PathBuf, Error> {
    let mut candidates: Vec<PathBuf> = match program.name.is_absolute() {
        true => vec![program.name.clone()],
        false => program
            .search_directories
            .iter()
            .map(|directory| directory.join(&program.name))
            .collect(),
    };
    if cfg!(windows) && program.name.extension().is_none() {
        candidates = candidates.iter().map(|path| path.with_extension("exe")).collect();
    }
    candidates.retain(|path| path.is_file());
    candidates.into_iter().next().ok_or_else(|| {
        let name = program.name.file_name().map_or(Path::new(""), Path::new).display();
        Error::Failed(format!("the program `{name}` was not found; install it or correct its path"))
    })
}

pub(crate) fn spawn_process(mut command: Command) -> Result<(Child, Group), Error> {
    let to_spawn_error = |cause| Error::failed("it cannot be started", cause);
    let group = Group::for_command(&mut command).map_err(to_spawn_error)?;
    Ok((command.spawn().map_err(to_spawn_error)?, group))
}

pub(crate) async fn run_command(
    command: Command,
    max_output_kb: u64,
) -> Result<ProcessOutput, Error> {
    let (mut child, group) = spawn_process(command)?;
    let to_read_error = |cause| Error::failed("its output cannot be read", cause);
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let output = async {
        let limit = max_output_kb << 10;
        let mut bytes = Vec::new();
        if let Some(stdout) = stdout {
            stdout.take(limit + 1).read_to_end(&mut bytes).await.map_err(to_read_error)?;
        }
        if bytes.len() as u64 > limit {
            Err(Error::TooMuchOutput(max_output_kb))
        } else {
            Ok(bytes)
        }
    };
    let exit = async {
        let status = child.wait().await.map_err(to_read_error);
        // Kill remaining descendants, which would keep the pipes open.
        drop(group);
        status
    };
    let (stdout, stderr, status) =
        tokio::try_join!(output, async { Ok(read_stderr(stderr).await) }, exit)?;
    Ok(ProcessOutput { status, stdout, stderr })
}

/// Keeps the first `MAX_STDERR_BYTES` and drains the rest, so that the tool never blocks.
pub(crate) async fn read_stderr(stderr: Option<impl AsyncRead + Unpin>) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(mut stderr) = stderr {
        let _ = (&mut stderr).take(MAX_STDERR_BYTES).read_to_end(&mut bytes).await;
        if tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await.is_ok_and(|rest| rest > 0) {
            // Drop the truncated last line: masking would miss a partial secret.
            bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').unwrap_or(0));
        }
    }
    bytes
}

impl Group {
    /// A watcher process kills the group even if firstpass is killed and no destructor runs.
    #[cfg(unix)]
    fn for_command(command: &mut Command) -> io::Result<Self> {
        let watcher = Command::from(firstpass_change::build_group_leader_command()).spawn()?;
        let id = watcher.id().and_then(|id| i32::try_from(id).ok());
        command.process_group(id.ok_or_else(|| io::Error::other("no process group"))?);
        Ok(Self { _watcher: Some(watcher) })
    }

    #[cfg(not(unix))]
    fn for_command(_: &mut Command) -> io::Result<Self> {
        Ok(Self { _watcher: None })
    }
}
