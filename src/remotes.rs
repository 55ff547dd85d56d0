//! The git remotes of the clone that contains a directory.

use std::path::Path;
use std::process::Command;

use firstpass_forge::RemoteAddress;

/// `origin` comes first. There are none outside a repository, or without git.
pub fn list_remotes(dir: &Path) -> Vec<RemoteAddress> {
    let Ok(output) = Command::new("git").args(["remote", "-v"]).current_dir(dir).output() else {
        return Vec::new();
    };
    let text = String::from_utf8_lossy(&output.stdout);
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_by_key(|line| !line.starts_with("origin\t"));
    lines.iter().filter_map(|line| RemoteAddress::parse(line.split_whitespace().nth(1)?)).collect()
}
