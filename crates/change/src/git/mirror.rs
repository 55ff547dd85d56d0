//! Bare repositories that hold single commits of a remote, without their history.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};

use super::{Git, build_exit_error, build_spawn_error, check_git_version};
use crate::{Error, process_group};

/// A repository served over HTTP. It has no `Debug`, since it holds a secret.
#[derive(Clone)]
pub struct Remote {
    pub url: String,
    /// The value of the `Authorization` header.
    pub authorization: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
}

const COMMIT_REF_PREFIX: &str = "refs/commits";
const MAX_PACK_COUNT: usize = 20;

const FETCH_ARGUMENTS: &[&str] = &[
    "fetch",
    "--quiet",
    "--depth=1",
    "--no-auto-gc",
    "--no-recurse-submodules",
    "--no-tags",
    "--no-write-fetch-head",
    "--end-of-options",
];

/// Fetches those of `commits` (full ids) that the mirror in `dir` lacks, creating the mirror if
/// needed. Other processes may fetch into or read the mirror concurrently.
pub fn fetch_into_mirror(dir: &Path, remote: &Remote, commits: &[&str]) -> Result<(), Error> {
    let is_id =
        |id: &str| matches!(id.len(), 40 | 64) && id.bytes().all(|it| it.is_ascii_hexdigit());
    if let Some(other) = commits.iter().find(|commit| !is_id(commit)) {
        return Err(Error::new(format!("`{other}` is not the full id of a commit")));
    }
    // This check needs neither git nor the lock, so readers never wait for another fetch.
    if commits.iter().all(|commit| has_commit(dir, commit)) {
        return Ok(());
    }
    check_git_version()?;
    let _lock = lock_mirror(dir).map_err(|cause| {
        Error::new(format!("cannot use the directory `{}`: {cause}", dir.display()))
            .with_hint("set FIRSTPASS_DATA_DIR to a writable directory")
    })?;
    // We hold the mirror lock, so any git lock file is stale: its process was killed.
    let git_lock_names = ["HEAD", "config", "shallow"].map(str::to_owned);
    for name in
        git_lock_names.into_iter().chain(commits.iter().map(|commit| format_commit_ref(commit)))
    {
        if fs::remove_file(dir.join(name + ".lock")).is_ok() {
            remove_partial_packs(dir);
        }
    }
    let git = Git::from_git_dir(dir);
    if !dir.join(COMMIT_REF_PREFIX).is_dir() {
        let hash = if commits.iter().any(|commit| commit.len() == 64) { "sha256" } else { "sha1" };
        let init = ["init", "--quiet", "--bare", "--template=", "--object-format", hash];
        let output = git.build_command(&init).env("GIT_DEFAULT_REF_FORMAT", "files").output();
        let output = output.map_err(build_spawn_error)?;
        if !output.status.success() {
            return Err(build_exit_error(&output.stderr));
        }
    }

    let missing = commits.iter().filter(|commit| !has_commit(dir, commit));
    let missing: BTreeSet<_> =
        missing.map(|it| format!("+{it}:{}", format_commit_ref(it))).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let fetched = git.fetch_refspecs(remote, &missing).or_else(|error| {
        // A CA file replaces the system's roots in git and may be for another host, so retry
        // without it after a certificate error.
        let is_certificate_error = error.to_string().contains("certificate");
        let ca_file = remote.ca_file.clone().filter(|_| !is_certificate_error);
        git.fetch_refspecs(&Remote { ca_file, ..remote.clone() }, &missing)
    });
    fetched.inspect_err(|_| remove_partial_packs(dir))
}

/// Repacks the mirror once it has more than `MAX_PACK_COUNT` packs, which slow git down. Safe to
/// run concurrently with fetches and reads.
pub fn compact_mirror(dir: &Path) -> Result<(), Error> {
    let packs = list_pack_files(dir).filter(|file| file.extension().is_some_and(|it| it == "pack"));
    if packs.count() > MAX_PACK_COUNT {
        let repack = ["repack", "--quiet", "-d", "-n", "--geometric=2", "--no-write-bitmap-index"];
        let output = process_group::output(&mut Git::from_git_dir(dir).build_command(&repack))
            .map_err(build_spawn_error)?;
        // Also removes the partial packs of an earlier repack.
        if let Ok(_no_fetch) = lock_mirror(dir) {
            remove_partial_packs(dir);
        }
        if !output.status.success() {
            return Err(build_exit_error(&output.stderr));
        }
    }
    Ok(())
}

/// Git leaves `tmp_*` packs when it is killed or the disk is full, and they would keep it full.
fn remove_partial_packs(dir: &Path) {
    for file in list_pack_files(dir) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("tmp_") {
            let _ = fs::remove_file(&file);
        }
    }
}

fn list_pack_files(dir: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(dir.join("objects/pack")).into_iter().flatten().flatten().map(|file| file.path())
}

fn format_commit_ref(commit: &str) -> String {
    format!("{COMMIT_REF_PREFIX}/{commit}")
}

/// Git writes the ref last, so it proves that the fetch of `commit` completed. Each ref is a file,
/// since a mirror's refs are never packed.
fn has_commit(dir: &Path, commit: &str) -> bool {
    let id = fs::read_to_string(dir.join(format_commit_ref(commit)));
    id.is_ok_and(|id| id.trim_end().eq_ignore_ascii_case(commit))
}

/// The operating system releases the lock when the file is closed, also after a crash.
fn lock_mirror(dir: &Path) -> io::Result<File> {
    let mut directory_builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut directory_builder, 0o700);
    directory_builder.recursive(true).create(dir)?;
    let file = File::create(dir.join("firstpass.lock"))?;
    file.lock()?;
    Ok(file)
}

impl Remote {
    /// The `http.*` keys are scoped to `url`, so they override the user's configuration and apply
    /// to no other host.
    fn build_git_config(&self) -> Vec<(String, String)> {
        let url = &self.url;
        let http = |name: &str, value: &str| (format!("http.{url}.{name}"), value.to_owned());
        let plain = |name: &str, value: &str| (name.to_owned(), value.to_owned());
        let mut settings = vec![
            // Overrides an `insteadOf` rule that rewrites the whole host to SSH.
            (format!("url.{url}.insteadOf"), url.clone()),
            // Git would send the `Authorization` header to the redirect target.
            http("followRedirects", "false"),
            http("lowSpeedLimit", "1"),
            http("lowSpeedTime", "60"),
            // `extraHeader` values accumulate unless an empty value resets the list.
            http("extraHeader", ""),
            plain("credential.helper", ""),
            plain("fetch.unpackLimit", "1"),
            plain("protocol.version", "2"),
        ];
        let header = self.authorization.as_ref().map(|value| format!("Authorization: {value}"));
        settings.extend(header.map(|header| http("extraHeader", &header)));
        let ca_file = self.ca_file.as_ref().and_then(|file| std::path::absolute(file).ok());
        settings.extend(ca_file.map(|file| http("sslCAInfo", &file.to_string_lossy())));
        settings.extend(self.proxy.as_ref().map(|proxy| http("proxy", proxy)));
        settings
    }
}

impl Git {
    /// Passes the configuration in environment variables, so the token is in no argument or file.
    fn fetch_refspecs(&self, remote: &Remote, refspecs: &BTreeSet<String>) -> Result<(), Error> {
        let refspecs = refspecs.iter().map(String::as_str);
        let arguments: Vec<&str> =
            FETCH_ARGUMENTS.iter().copied().chain([remote.url.as_str()]).chain(refspecs).collect();
        let mut command = self.build_command(&arguments);
        let inherited = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|it| it.parse().ok());
        let mut count: usize = inherited.unwrap_or(0);
        for (key, value) in remote.build_git_config() {
            command.env(format!("GIT_CONFIG_KEY_{count}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{count}"), value);
            count = count.saturating_add(1);
        }
        command.env("GIT_CONFIG_COUNT", count.to_string()).env("GIT_ASKPASS", "");
        // Traces can hold headers and settings.
        command.env_remove("GIT_CURL_VERBOSE");
        command.envs(
            ["GIT_TRACE_CURL", "GIT_TRACE2", "GIT_TRACE2_EVENT", "GIT_TRACE2_PERF"]
                .map(|it| (it, "0")),
        );
        let output = process_group::output(&mut command).map_err(build_spawn_error)?;
        if output.status.success() {
            return Ok(());
        }
        // Lines that start with `remote:` come from the server and could echo the token.
        let stderr_text = String::from_utf8_lossy(&output.stderr);
        let local_lines: Vec<&str> =
            stderr_text.lines().filter(|it| !it.starts_with("remote:")).collect();
        if stderr_text.contains("could not read Username") {
            return Err(Error::new("git failed: the server did not accept the credentials"));
        }
        Err(build_exit_error(local_lines.join(" ").as_bytes()))
    }

    /// Whether reading an object could make git fetch it from a promisor remote.
    pub fn is_partial_clone(&self) -> Result<bool, Error> {
        let keys = r"^(extensions\.partialclone|remote\..*\.promisor)$";
        Ok(self.run_query(&["config", "--get-regexp", keys])?.is_some())
    }
}
