//! Runs git's diff commands with fixed output options.

use std::io::BufRead;

use super::{Git, build_output_error, stream_output};
use crate::limits::check_file_count;
use crate::text::decode_path;
use crate::threads::run_in_parallel;
use crate::{Error, read_diff};

const DIFF_FORMAT_OPTIONS: &[&str] = &[
    "-z",
    "--raw",
    "--no-abbrev",
    "--patch",
    "--unified=3",
    "--inter-hunk-context=0",
    "--diff-algorithm=myers",
    "--indent-heuristic",
    "--find-renames",
    "-l1000",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--submodule=short",
    // Shows every moved submodule, but never runs git inside one to look for edits.
    "--ignore-submodules=dirty",
];

#[derive(Clone, Copy)]
pub(crate) enum NewSide<'a> {
    Commit(&'a str),
    Index,
    WorkingTree,
}

pub(crate) struct DiffOutput {
    pub entries: Vec<RawDiffEntry>,
    pub patch: Vec<u8>,
}

pub(crate) struct RawDiffEntry {
    pub path: String,
    pub old_blob: Option<String>,
    pub new_blob: Option<String>,
    /// Whether the new side is a working file without a blob. Only its timestamp may have changed.
    pub is_on_disk: bool,
    pub has_same_mode: bool,
}

impl Git {
    /// Without `base`, every file is added. `on_entries` gets the file list while git is still
    /// producing the patch.
    pub(crate) fn compute_diff(
        &self,
        base: Option<&str>,
        new: NewSide,
        on_entries: impl FnOnce(&[RawDiffEntry]) + Send,
    ) -> Result<DiffOutput, Error> {
        let base = match base {
            Some(base) => base.to_owned(),
            None => self.get_empty_tree_id()?,
        };
        let (options, head): (&[&str], _) = match new {
            NewSide::Commit(head) => (&["diff-tree", "-r"], Some(head)),
            NewSide::Index => (&["diff-index", "--cached", "--ita-invisible-in-index"], None),
            NewSide::WorkingTree => (&["diff-index"], None),
        };
        let overrides = match new {
            NewSide::WorkingTree => self.build_filter_overrides()?,
            NewSide::Commit(_) | NewSide::Index => Vec::new(),
        };
        let mut arguments: Vec<&str> = overrides.iter().map(String::as_str).collect();
        arguments.extend(options.iter().chain(DIFF_FORMAT_OPTIONS));
        arguments.extend([Some(base.as_str()), head, Some("--")].into_iter().flatten());
        let mut command = self.build_command(&arguments);
        command.env("FIRSTPASS_EMPTY", "");
        stream_output(command, |output| {
            let entries = read_entries(output)?;
            let (patch, ()) = run_in_parallel(|| read_diff(output), || on_entries(&entries));
            Ok(DiffOutput { entries, patch: patch? })
        })
    }

    /// The id depends on the repository's hash algorithm.
    fn get_empty_tree_id(&self) -> Result<String, Error> {
        let id = self.run_command(&["hash-object", "-t", "tree", "--stdin"])?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }

    /// Options that disable every configured filter, since a change's `.gitattributes` can name
    /// any. Unlike `-c`, `--config-env` accepts `=` in a filter's name.
    fn build_filter_overrides(&self) -> Result<Vec<String>, Error> {
        let overrides = self.list_filter_drivers()?.into_iter().flat_map(|driver| {
            ["clean", "smudge", "process", "required"]
                .map(|key| format!("--config-env=filter.{driver}.{key}=FIRSTPASS_EMPTY"))
        });
        Ok(overrides.collect())
    }
}

/// The file list precedes the patch, so the file limit is checked before git diffs any file.
fn read_entries(output: &mut impl BufRead) -> Result<Vec<RawDiffEntry>, Error> {
    let mut entries = Vec::new();
    let mut known_changed = 0;
    loop {
        let record = read_field(output)?;
        if record.is_empty() {
            return Ok(entries);
        }
        let record = String::from_utf8_lossy(&record);
        let fields: Vec<&str> = record.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = fields[..] else {
            return Err(build_output_error("git listed a changed file in an unknown format"));
        };
        if status.starts_with(['R', 'C']) {
            read_field(output)?;
        }
        let path = decode_path(&read_field(output)?);
        if status == "U" {
            return Err(Error::new(format!("`{path}` has an unresolved merge conflict"))
                .with_hint("resolve it and run `git add`, or review the working tree instead"));
        }
        let is_stored = |id: &str| id.bytes().any(|digit| digit != b'0');
        let blob =
            |mode: &str, id: &str| (mode != "160000" && is_stored(id)).then(|| id.to_owned());
        let is_on_disk = new_mode != "000000" && !is_stored(new_id);
        known_changed += usize::from(!is_on_disk || status != "M");
        check_file_count(known_changed)?;
        let (old_blob, new_blob) = (blob(old_mode, old_id), blob(new_mode, new_id));
        let has_same_mode = old_mode == new_mode;
        entries.push(RawDiffEntry { path, old_blob, new_blob, is_on_disk, has_same_mode });
    }
}

fn read_field(output: &mut impl BufRead) -> Result<Vec<u8>, Error> {
    let mut field = Vec::new();
    output.read_until(0, &mut field).map_err(build_output_error)?;
    field.pop_if(|byte| *byte == 0);
    Ok(field)
}
