//! Builds real git repositories.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// A repository in a temporary directory, built without the user's or the system's git settings.
#[derive(Debug)]
pub struct Repo {
    path: PathBuf,
    directory: TempDir,
    is_bare: bool,
}

impl Repo {
    /// An empty repository on the branch `trunk`.
    pub fn new() -> Self {
        Self::init(&[])
    }

    /// Like [`Repo::new`], with more options for `git init`.
    pub fn init(options: &[&str]) -> Self {
        let directory = TempDir::new().unwrap();
        let path = directory.path().canonicalize().unwrap().join("repo");
        fs::create_dir(&path).unwrap();
        let repo = Self { path, directory, is_bare: options.contains(&"--bare") };
        repo.run_git(
            &[&["init", "--quiet", "--initial-branch=trunk", "--template="], options].concat(),
        );
        repo
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write_file(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn delete_file(&self, path: &str) {
        fs::remove_file(self.path.join(path)).unwrap();
    }

    /// Commits everything in the working tree and returns the commit's id.
    pub fn create_commit(&self, message: &str) -> String {
        self.run_git(&["add", "--all"]);
        self.run_git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self.resolve_commit("HEAD")
    }

    /// `HEAD` and branches are read from their files where that works, which spares a process.
    pub(crate) fn resolve_commit(&self, revision: &str) -> String {
        let read = |name: &str| fs::read_to_string(self.path.join(".git").join(name)).ok();
        let direct = match revision {
            "HEAD" => read("HEAD").and_then(|head| match head.strip_prefix("ref: ") {
                Some(branch) => read(branch.trim_end()),
                None => Some(head),
            }),
            branch => read(&format!("refs/heads/{branch}")),
        };
        direct.map_or_else(|| self.run_git(&["rev-parse", revision]), |id| id.trim_end().to_owned())
    }

    /// Creates a branch and switches to it.
    pub fn create_branch(&self, name: &str) {
        self.run_git(&["checkout", "--quiet", "-b", name]);
    }

    /// Runs git, which must succeed. Output of a single line comes without its line ending; longer
    /// output, such as a diff, is untouched.
    pub fn run_git(&self, arguments: &[&str]) -> String {
        let output = self.build_command().args(arguments).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "git {arguments:?} failed: {stderr}");
        let text = String::from_utf8_lossy(&output.stdout);
        text.strip_suffix('\n').filter(|line| !line.contains('\n')).unwrap_or(&text).to_owned()
    }

    /// Git in this repository, for calls that may fail or that print bytes.
    pub fn build_command(&self) -> Command {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("GIT_") {
                command.env_remove(name);
            }
        }
        command
            .current_dir(&self.path)
            .args(self.is_bare.then_some("--git-dir=."))
            .args(["-c", "safe.bareRepository=explicit"])
            .args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"])
            .env("HOME", self.directory.path())
            .env("XDG_CONFIG_HOME", self.directory.path())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "Test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com")
                .env(format!("GIT_{role}_DATE"), "2024-01-01T00:00:00Z");
        }
        command
    }
}

impl Default for Repo {
    fn default() -> Self {
        Self::new()
    }
}
