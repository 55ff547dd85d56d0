//! Checks git's version. That spawns a process, so a local review checks only after git has failed.

use std::process::Command;
use std::sync::OnceLock;

use super::build_spawn_error;
use crate::Error;

/// 2.32 added `repack --geometric`. Before 2.31, git ignores `GIT_CONFIG_COUNT`, which fetches use.
const MIN_VERSION: (u32, u32) = (2, 32);

/// Returns the output of `git --version`. Fails if git is missing or older than `MIN_VERSION`.
pub fn check_git_version() -> Result<&'static str, Error> {
    // Failures are not cached, so that a running server detects an upgrade.
    static ACCEPTED: OnceLock<String> = OnceLock::new();
    if let Some(version) = ACCEPTED.get() {
        return Ok(version);
    }
    let output = Command::new("git").arg("--version").output().map_err(build_spawn_error)?;
    let version = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    if parse_version(&version).is_some_and(|found| found < MIN_VERSION) {
        let (major, minor) = MIN_VERSION;
        return Err(Error::new(format!("{version} is too old"))
            .with_hint(format!("install git {major}.{minor} or newer")));
    }
    Ok(ACCEPTED.get_or_init(|| version))
}

fn parse_version(version: &str) -> Option<(u32, u32)> {
    let mut parts = version.strip_prefix("git version ")?.split(['.', ' ']);
    Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
}
