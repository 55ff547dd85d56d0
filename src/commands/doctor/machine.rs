//! Tests of what firstpass needs on this machine.

use std::fs;
use std::path::Path;
use std::process::Command;

use firstpass_change::Target;
use firstpass_review::{ReviewInput, ReviewRequest};
use firstpass_settings::Settings;

use crate::failure::Failure;

pub fn check_git(dir: &Path) -> Result<String, Failure> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    let version = firstpass_change::check_git_version()?.to_owned();
    let mut git = Command::new("git");
    let found =
        git.args(["rev-parse", "--git-dir"]).current_dir(dir).env("LC_ALL", "C").output()?;
    match text(&found.stderr) {
        _ if found.status.success() => Ok(version),
        stderr if stderr.contains("not a git repository (or any") => {
            Ok(format!("{version}; outside a repository, only `review --diff` and `scan` work"))
        }
        stderr => Err(Failure::usage(format!("git cannot read this repository: {stderr}"))),
    }
}

pub fn check_data_directory(dir: &Path) -> Result<String, Failure> {
    let probe = dir.join(format!(".doctor-{}", std::process::id()));
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(dir)
        .and_then(|()| crate::files::write_report_file(&probe, "firstpass"))
        .and_then(|()| fs::remove_file(&probe))
        .map_err(|error| {
            Failure::usage(format!("cannot write in {}: {error}", dir.display()))
                .hint("set FIRSTPASS_DATA_DIR to a directory that you can write in")
        })?;
    Ok(dir.display().to_string())
}

/// The files and directorys that the settings name, and that must exist.
pub fn list_configured_paths(settings: &Settings) -> impl Iterator<Item = (&'static str, &Path)> {
    [
        ("prompts_dir", &settings.prompts_dir),
        ("rules_dir", &settings.checks.rules_dir),
        ("secret_rules", &settings.checks.secret_rules),
    ]
    .into_iter()
    .filter_map(|(name, path)| Some((name, path.as_deref()?)))
}

pub fn check_readable(path: &Path) -> Result<String, Failure> {
    let name = path.display().to_string();
    match fs::metadata(path) {
        Ok(_) => Ok(name),
        Err(error) => Err(Failure::usage(format!("cannot read {name}: {error}"))
            .hint("a relative path in the operator's file starts from that file's directory")),
    }
}

/// Opens an empty change, which loads the same rules and prompts as a review.
pub fn check_rules(dir: &Path, settings: &Settings) -> Result<String, Failure> {
    let empty_source = firstpass_change::open_change(dir, Target::Diff(Vec::new()))?;
    ReviewInput::load(ReviewRequest::new(empty_source, settings))?;
    Ok("the rules and prompts load".into())
}
