//! Diffs as GitLab serves them, and the positions that it accepts in them.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Value, json};

use super::state::{State, Version};
use crate::bare_repo::ChangedFile;
use crate::site::CommentLocation;

/// A line of a diff, with both of GitLab's counters.
#[derive(Clone, Copy)]
struct DiffLine {
    sign: char,
    old: u32,
    new: u32,
}

impl DiffLine {
    fn parse_diff_lines(file: &ChangedFile) -> Vec<Self> {
        let (mut lines, mut old, mut new) = (Vec::new(), 0, 0);
        for text in file.get_patch().unwrap_or_default().split('\n') {
            match text.chars().next() {
                Some('@') => {
                    let mut starts = text.split(' ').skip(1).map(|it| it[1..].split(',').next());
                    let mut start = || starts.next().flatten().unwrap().parse().unwrap();
                    (old, new) = (start(), start());
                }
                Some(sign @ (' ' | '+' | '-')) => {
                    lines.push(Self { sign, old, new });
                    (old, new) = (old + u32::from(sign != '+'), new + u32::from(sign != '-'));
                }
                _ => {}
            }
        }
        lines
    }

    fn get_numbers(self) -> (Option<u32>, Option<u32>) {
        ((self.sign != '+').then_some(self.old), (self.sign != '-').then_some(self.new))
    }

    fn format_line_code(self, path: &str) -> String {
        format!("{}_{}_{}", compute_sha1(path), self.old, self.new)
    }
}

pub(super) fn compute_sha1(text: &str) -> String {
    let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, text.as_bytes());
    hex::encode(hash)
}

fn parse_line_numbers(object: &Value) -> (Option<u32>, Option<u32>) {
    let number = |field: &str| object[field].as_u64().and_then(|it| u32::try_from(it).ok());
    (number("old_line"), number("new_line"))
}

fn get_old_path(file: &ChangedFile) -> &str {
    file.old_path.as_ref().unwrap_or(&file.path)
}

impl State {
    /// Resolves `position` to a location; `None` if it has no valid line code.
    pub fn resolve_position(&self, index: usize, position: &Value) -> Option<CommentLocation> {
        let version = self.merge_requests[index].versions.iter().find(|it| {
            [("base_sha", &it.base), ("start_sha", &it.start), ("head_sha", &it.head)]
                .iter()
                .all(|(field, commit)| position[field] == **commit)
        })?;
        let files = self.git.get_diff(&version.base, &version.head);
        let is_named = |it: &&ChangedFile| {
            position["new_path"] == it.path && position["old_path"] == get_old_path(it)
        };
        let file = files.iter().find(is_named).filter(|_| position["position_type"] == "text")?;
        let lines = DiffLine::parse_diff_lines(file);
        let last = *lines.iter().find(|line| line.get_numbers() == parse_line_numbers(position))?;
        let end = |name: &str| {
            let end = &position["line_range"][name];
            let line =
                *lines.iter().find(|line| end["line_code"] == line.format_line_code(&file.path))?;
            (end["type"] == if line.sign == '+' { "new" } else { "old" }).then_some(line)
        };
        let first = match position["line_range"] {
            Value::Null => last,
            _ => end("start")
                .filter(|_| end("end").map(DiffLine::get_numbers) == Some(last.get_numbers()))?,
        };
        let is_old_side = first.sign == '-' || last.sign == '-';
        let lines = if is_old_side { first.old..=last.old } else { first.new..=last.new };
        Some(CommentLocation { path: file.path.clone(), lines, is_old_side })
    }

    /// The position of one line in the newest version, as the web page sends it.
    pub fn build_position(
        &self,
        index: usize,
        path: &str,
        line: u32,
        is_old_side: bool,
    ) -> Option<Value> {
        let Version { base, start, head, .. } = self.merge_requests[index].get_latest_version();
        let files = self.git.get_diff(base, head);
        let file = files.iter().find(|file| file.path == path)?;
        let mut all = DiffLine::parse_diff_lines(file).into_iter().map(DiffLine::get_numbers);
        let (old, new) =
            all.find(|&(old, new)| Some(line) == if is_old_side { old } else { new })?;
        Some(json!({
            "position_type": "text", "base_sha": base, "start_sha": start, "head_sha": head,
            "old_path": get_old_path(file), "new_path": path, "old_line": old, "new_line": new,
        }))
    }

    /// Moves each position whose line is still in the diff to the newest version, and keeps its
    /// `line_range`.
    pub fn remap_discussions(&mut self, index: usize, head_before: Option<&str>) {
        for discussion_index in 0..self.merge_requests[index].discussions.len() {
            let Some(anchor) = &self.merge_requests[index].discussions[discussion_index].anchor
            else {
                continue;
            };
            let was_current = anchor.position["head_sha"].as_str() == head_before;
            match self.remap_position(index, &anchor.position) {
                Some(moved) => {
                    self.merge_requests[index].discussions[discussion_index]
                        .anchor
                        .as_mut()
                        .unwrap()
                        .position = moved;
                }
                None if was_current => self.mark_outdated(index, discussion_index),
                None => {}
            }
        }
    }

    fn remap_position(&self, index: usize, position: &Value) -> Option<Value> {
        let (version, path) =
            (self.merge_requests[index].get_latest_version(), position["new_path"].as_str()?);
        let (old, new) = parse_line_numbers(position);
        let (line, from, to) = match new {
            Some(new) => (new, &position["head_sha"], &version.head),
            None => (old?, &position["base_sha"], &version.base),
        };
        let now = self.git.map_lines(from.as_str()?, to, path, &(line..=line))?;
        let mut moved = self.build_position(index, path, *now.end(), new.is_none())?;
        moved["line_range"] = position["line_range"].clone();
        Some(moved)
    }

    /// The number of files as GitLab writes it.
    pub fn format_file_count(&self, version: &Version) -> String {
        let count = self.git.get_diff(&version.base, &version.head).len();
        match self.quirks.max_diff_files.filter(|limit| count > *limit) {
            Some(limit) => format!("{limit}+"),
            None => count.to_string(),
        }
    }

    pub fn render_diff_entries(&self, version: &Version) -> Value {
        let files = self.git.get_diff(&version.base, &version.head);
        let listed = files.iter().take(self.quirks.max_diff_files.unwrap_or(usize::MAX));
        listed.map(|file| self.render_diff_entry(file)).collect()
    }

    fn render_diff_entry(&self, file: &ChangedFile) -> Value {
        let from = file.diff.find("\n@@ ").or_else(|| file.diff.find("\nBinary files "));
        let text = from.map_or("", |from| &file.diff[from + 1..]);
        let is_collapsed =
            self.quirks.max_diff_lines.is_some_and(|limit| text.lines().count() > limit);
        let mut entry = json!({
            "old_path": get_old_path(file), "new_path": file.path, "diff": if is_collapsed { "" } else { text },
            "new_file": file.status == "added", "deleted_file": file.status == "removed",
            "renamed_file": file.status == "renamed",
        });
        if !self.quirks.is_old {
            (entry["collapsed"], entry["too_large"]) = (is_collapsed.into(), false.into());
        }
        entry
    }
}
