//! Runs the real binary in a home directory of its own.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use tempfile::TempDir;

use crate::node::wait_for_value;

/// A user with no settings, no git configuration and no variables but `PATH`.
pub struct Sandbox {
    binary: PathBuf,
    home: TempDir,
    variables: Vec<(OsString, OsString)>,
}

/// The exit status and output of a finished process.
#[derive(Debug)]
pub struct ProcessOutput {
    /// The exit status, or -1 after death by a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// `FIRSTPASS_BINARY` names another build of firstpass to run instead, such as an installed one.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let mut binary = binary.into();
        if let Some(other) = std::env::var_os("FIRSTPASS_BINARY")
            && binary.file_stem().is_some_and(|name| name == "firstpass")
        {
            binary = std::path::absolute(other).unwrap();
        }
        Self { binary, home: TempDir::new().unwrap(), variables: Vec::new() }
    }

    #[must_use]
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Configures the OpenAI-compatible server at `url` as the model `test-model`.
    #[must_use]
    pub fn model(self, url: impl AsRef<str>) -> Self {
        self.env("LLM_BASE_URL", url.as_ref()).env("LLM_MODEL", "test-model")
    }

    /// Writes the operator's settings file.
    #[must_use]
    pub fn config(self, toml: impl AsRef<[u8]>) -> Self {
        self.write_config(toml);
        self
    }

    pub fn write_config(&self, toml: impl AsRef<[u8]>) {
        let file = self.get_config_path();
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, toml).unwrap();
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn get_config_path(&self) -> PathBuf {
        self.home().join(".config/firstpass/config.toml")
    }

    pub fn get_data_dir(&self) -> PathBuf {
        self.home().join(".local/share/firstpass")
    }

    /// The command, for a test that needs the running process.
    pub fn build_command(&self, dir: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(args).current_dir(dir).stdin(Stdio::null()).env_clear();
        // Windows programs cannot open a socket without `SystemRoot`.
        for kept in ["PATH", "SystemRoot"] {
            command.envs(std::env::var_os(kept).map(|value| (kept, value)));
        }
        command
            .env("HOME", self.home())
            .env("XDG_CONFIG_HOME", self.home().join(".config"))
            .env("XDG_DATA_HOME", self.home().join(".local/share"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            // The default of git 3.0.
            .env("GIT_CONFIG_PARAMETERS", "'safe.bareRepository=explicit'")
            .envs(self.variables.iter().cloned());
        command
    }

    pub fn run_command(&self, dir: impl AsRef<Path>, args: &[&str]) -> ProcessOutput {
        self.build_command(dir, args).output().unwrap().into()
    }

    pub fn run_with_input(
        &self,
        dir: impl AsRef<Path>,
        args: &[&str],
        input: impl AsRef<[u8]>,
    ) -> ProcessOutput {
        let mut command = self.build_command(dir, args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        std::thread::scope(|scope| {
            // The program may exit without reading all of its input.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().unwrap().into()
        })
    }
}

impl ProcessOutput {
    /// Standard output, which must be JSON.
    #[track_caller]
    pub fn parse_json(&self) -> serde_json::Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("standard output is not JSON ({error}): {self:#?}"),
        }
    }
}

/// A child process that is killed on drop.
pub struct ChildGuard(pub Child);

impl ChildGuard {
    pub fn wait_for_exit(&mut self) -> Option<i32> {
        wait_for_value("the process to end", || self.0.try_wait().unwrap()).code()
    }
}

impl Drop for ChildGuard {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

impl From<Output> for ProcessOutput {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}
