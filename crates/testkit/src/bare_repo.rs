//! The bare repository of a fake forge.
//!
//! Spawning git dominates the cost, so its output is cached, and objects and refs are written
//! directly as files.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use crate::repo::Repo;

pub(crate) struct BareRepo {
    repo: Repo,
    tips: HashMap<String, String>,
    /// Git's output by arguments. They name commits only by id, so entries never become stale.
    output_cache: RefCell<HashMap<String, Vec<u8>>>,
    diffs: RefCell<HashMap<[String; 2], Arc<[ChangedFile]>>>,
}

pub(crate) struct ChangedFile {
    pub path: String,
    pub old_path: Option<String>,
    pub status: &'static str,
    /// The file's diff, including its header.
    pub diff: String,
    pub hunks: Vec<Hunk>,
}

pub(crate) struct Hunk {
    old: Range<u32>,
    new: Range<u32>,
}

impl Hunk {
    fn parse_hunks(diff: &str) -> Vec<Self> {
        let range = |text: &str| {
            let (start, count) = text[1..].split_once(',').unwrap_or((&text[1..], "1"));
            let (start, count): (u32, u32) = (start.parse().unwrap(), count.parse().unwrap());
            // An empty side names the line before it.
            let start = start + u32::from(count == 0);
            start..start + count
        };
        let hunk = |header: &str| {
            let fields: Vec<&str> = header.split(' ').collect();
            Self { old: range(fields[1]), new: range(fields[2]) }
        };
        diff.lines().filter(|line| line.starts_with("@@ ")).map(hunk).collect()
    }

    pub fn get_range(&self, is_old: bool) -> &Range<u32> {
        if is_old { &self.old } else { &self.new }
    }
}

impl ChangedFile {
    /// From the first `@@`, with no final line ending.
    pub fn get_patch(&self) -> Option<&str> {
        self.diff.find("\n@@ ").map(|start| &self.diff[start + 1..self.diff.len() - 1])
    }

    pub fn count_lines(&self, sign: char) -> usize {
        self.get_patch().unwrap_or_default().lines().filter(|line| line.starts_with(sign)).count()
    }
}

impl BareRepo {
    pub fn create() -> Self {
        let (tips, answers, diffs) = Default::default();
        Self { repo: Repo::init(&["--bare"]), tips, output_cache: answers, diffs }
    }

    /// Copies a commit here. As on GitHub, it stays fetchable by its id after a force-push.
    pub fn import_commit(&self, from: &Repo, revision: &str) -> String {
        let commit = from.resolve_commit(revision);
        copy_missing_files(&from.path().join(".git/objects"), &self.repo.path().join("objects"));
        self.write_ref(&format!("refs/kept/{commit}"), &commit);
        commit
    }

    /// Atomic: a concurrent fetch sees either the old commit or the new one.
    fn write_ref(&self, name: &str, commit: &str) {
        let (temporary_path, path) =
            (self.repo.path().join("new-ref"), self.repo.path().join(name));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&temporary_path, format!("{commit}\n")).unwrap();
        fs::rename(temporary_path, path).unwrap();
    }

    pub fn set_ref(&mut self, name: &str, commit: &str) {
        self.write_ref(name, commit);
        if let Some(branch) = name.strip_prefix("refs/heads/") {
            self.tips.insert(branch.to_owned(), commit.to_owned());
        }
    }

    pub fn get_tip(&self, branch: &str) -> Option<String> {
        self.tips.get(branch).cloned()
    }

    /// Resolves `name`, a branch name or a full commit id.
    pub fn resolve_commit(&self, name: &str) -> Option<String> {
        self.get_tip(name.trim_start_matches("refs/heads/"))
            .or_else(|| self.was_pushed(name).then(|| name.to_owned()))
            .or_else(|| {
                self.run_git_text(&["rev-parse", "--verify", &format!("{name}^{{commit}}")])
            })
    }

    fn was_pushed(&self, commit: &str) -> bool {
        self.repo.path().join(format!("refs/kept/{commit}")).is_file()
    }

    pub fn find_merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.run_git_text(&["merge-base", one, other])
    }

    /// The ids and messages of the commits that `head` has and `base` lacks, oldest first.
    pub fn list_commits(&self, base: &str, head: &str) -> Vec<(String, String)> {
        let range = format!("{base}..{head}");
        let log = self.run_git_text(&["log", "-z", "--reverse", "--format=%H%B", &range]).unwrap();
        let commits = log.split('\0').filter_map(|entry| entry.split_at_checked(40));
        commits.map(|(id, message)| (id.to_owned(), message.trim_end().to_owned())).collect()
    }

    pub fn read_file(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        self.run_git_bytes(&["cat-file", "blob", &format!("{commit}:{path}")])
    }

    pub fn is_directory(&self, commit: &str, path: &str) -> bool {
        self.run_git_text(&["cat-file", "-t", &format!("{commit}:{path}")])
            .is_some_and(|it| it == "tree")
    }

    pub fn get_diff(&self, from: &str, to: &str) -> Arc<[ChangedFile]> {
        let mut known = self.diffs.borrow_mut();
        let entry = known.entry([from, to].map(str::to_owned));
        entry.or_insert_with(|| self.read_diff(from, to).into()).clone()
    }

    fn read_diff(&self, from: &str, to: &str) -> Vec<ChangedFile> {
        let diff = self.run_git_bytes(&["diff", "-M", from, to]).unwrap();
        let mut sections: Vec<String> = Vec::new();
        for line in String::from_utf8_lossy(&diff).split_inclusive('\n') {
            match sections.last_mut() {
                // A file that changes its type has two sections under the same header.
                Some(last) if !line.starts_with("diff --git ") || last.starts_with(line) => {
                    last.push_str(line);
                }
                _ => sections.push(line.to_owned()),
            }
        }
        let names = self.run_git_text(&["diff", "-M", "-z", "--name-status", from, to]).unwrap();
        let mut names = names.split('\0').map(str::to_owned);
        let file = |diff: String| {
            let status = match names.next().unwrap().as_bytes()[0] {
                b'A' => "added",
                b'D' => "removed",
                b'R' => "renamed",
                b'T' => "changed",
                _ => "modified",
            };
            let old_path = (status == "renamed").then(|| names.next().unwrap());
            let (path, hunks) = (names.next().unwrap(), Hunk::parse_hunks(&diff));
            ChangedFile { path, old_path, status, diff, hunks }
        };
        sections.into_iter().map(file).collect()
    }

    /// Maps `lines` of `path` from commit `from` to commit `to`. `None` if any of them changed.
    pub fn map_lines(
        &self,
        from: &str,
        to: &str,
        path: &str,
        lines: &RangeInclusive<u32>,
    ) -> Option<RangeInclusive<u32>> {
        let (first, last) = (*lines.start(), *lines.end());
        if from == to {
            return Some(first..=last);
        }
        let diff =
            self.run_git_text(&["--literal-pathspecs", "diff", "-U0", from, to, "--", path])?;
        let hunks = Hunk::parse_hunks(&diff);
        let Some(hunk) = hunks.iter().rfind(|hunk| hunk.old.start <= last) else {
            return Some(first..=last);
        };
        let moved = |line| line - hunk.old.end + hunk.new.end;
        (hunk.old.end <= first).then(|| moved(first)..=moved(last))
    }

    /// The server side of a fetch, to be run by [`run_upload_pack`].
    pub fn build_upload_pack(&self, protocol: &str, is_advertisement: bool) -> Command {
        let mut command = self.repo.build_command();
        command
            .args(["-c", "uploadpack.allowAnySHA1InWant=true", "-c", "transfer.hideRefs=refs/kept"])
            .args(["upload-pack", "--stateless-rpc"])
            .args(is_advertisement.then_some("--advertise-refs"))
            .arg(".")
            .env("GIT_PROTOCOL", protocol);
        command
    }

    fn run_git_bytes(&self, arguments: &[&str]) -> Option<Vec<u8>> {
        let cache_key = arguments.join("\0");
        if let Some(answer) = self.output_cache.borrow().get(&cache_key) {
            return Some(answer.clone());
        }
        let output = self.repo.build_command().args(arguments).output().unwrap();
        // Failures are not cached, since a later push may add the missing object.
        let answer = output.status.success().then_some(output.stdout)?;
        self.output_cache.borrow_mut().insert(cache_key, answer.clone());
        Some(answer)
    }

    fn run_git_text(&self, arguments: &[&str]) -> Option<String> {
        self.run_git_bytes(arguments)
            .map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned())
    }
}

fn copy_missing_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            copy_missing_files(&entry.path(), &target);
        } else if !target.exists() && fs::hard_link(entry.path(), &target).is_err() {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

pub(crate) fn run_upload_pack(mut upload_pack: Command, request: &[u8]) -> Vec<u8> {
    upload_pack.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = upload_pack.spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(request).ok());
        child.wait_with_output().unwrap().stdout
    })
}
