//! Compares the parsed line counts of real commits with git's: `numstat REPO COUNT`.

#![allow(clippy::print_stdout, reason = "the figures are this program's output")]

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use firstpass_change::{Change, Content, LineKind, Target, open_change, parse_diff};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Added and removed lines by old and new path; none for a binary file.
type LineCounts = BTreeMap<(String, String), Option<(usize, usize)>>;

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [repo, count] = &arguments[..] else {
        return Err("usage: numstat REPO COUNT".into());
    };
    let repo = Path::new(repo);
    let limit = format!("--max-count={}", count.parse::<usize>()?);
    let history = run_git(repo, &["rev-list", "--first-parent", "--parents", &limit, "HEAD"])?;
    let history = String::from_utf8(history)?;
    let empty_tree = String::from_utf8(run_git(repo, &["hash-object", "-t", "tree", "--stdin"])?)?;

    let (mut files, mut lines, mut differences) = (0, 0, 0);
    let mut times = Vec::new();
    for entry in history.lines() {
        let mut ids = entry.split(' ');
        let commit = ids.next().unwrap_or_default();
        let parent = ids.next().unwrap_or(empty_tree.trim());
        let expected = parse_numstat(&run_git(repo, &["diff", "--numstat", "-z", parent, commit])?);
        files += expected.len();
        lines += expected.values().flatten().map(|(added, removed)| added + removed).sum::<usize>();

        let start = Instant::now();
        let opened = open_change(repo, Target::Commit(commit.to_owned()))?.change;
        times.push(start.elapsed());
        let parsed = parse_diff(&run_git(repo, &["diff", parent, commit])?)?;
        for (reader, change) in [("open", opened), ("parse_diff", parsed)] {
            let actual = count_changed_lines(&change);
            if actual != expected {
                differences += 1;
                println!("{commit} {reader}:\n  git:  {expected:?}\n  read: {actual:?}");
            }
        }
    }
    times.sort();
    let median = times.get(times.len() / 2).ok_or("the repository has no commits")?;
    println!(
        "{} commits from {history:.10}, {files} files, {lines} changed lines, \
         {differences} differences; median time to open {median:.1?}",
        times.len(),
    );
    Ok(if differences == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run_git(repo: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    let output =
        command.current_dir(repo).env("GIT_CONFIG_GLOBAL", "/dev/null").args(arguments).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(output.stdout)
}

fn parse_numstat(output: &[u8]) -> LineCounts {
    let output = String::from_utf8_lossy(output);
    let mut fields = output.split('\0');
    let mut counts = LineCounts::new();
    while let Some(record) = fields.next() {
        let [added, removed, path] = record.splitn(3, '\t').collect::<Vec<_>>()[..] else { break };
        // A rename has no path in its record, and two after it.
        let mut path = || if path.is_empty() { fields.next().unwrap_or_default() } else { path };
        let paths = (path().to_owned(), path().to_owned());
        counts.insert(paths, added.parse().ok().zip(removed.parse().ok()));
    }
    counts
}

fn count_changed_lines(change: &Change) -> LineCounts {
    let entries = change.files.iter().map(|file| {
        let lines = (file.count_lines(LineKind::Added), file.count_lines(LineKind::Removed));
        let paths = (file.base_path().to_owned(), file.path.clone());
        (paths, (file.content != Content::Binary).then_some(lines))
    });
    entries.collect()
}
