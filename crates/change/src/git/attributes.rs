//! Asks git which clean/smudge filter applies to a path. No filter is run.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;

use super::{Git, build_exit_error, build_output_error, build_spawn_error};
use crate::Error;
use crate::text::{decode_path, encode_path};

/// Where `git check-attr` reads the `.gitattributes` files. `.git/info/attributes` always applies.
#[derive(Clone, Copy)]
pub(crate) enum AttributeSource<'a> {
    /// With the user's and the system's attributes files, as for `git add`.
    WorkingTree,
    /// With the user's and the system's attributes files.
    Index,
    /// Only these files, as pairs of a path and a blob id.
    Blobs(&'a [(String, String)]),
}

impl Git {
    /// The names of the filter drivers that git's configuration defines.
    pub(crate) fn list_filter_drivers(&self) -> Result<BTreeSet<String>, Error> {
        let keys =
            self.run_query(&["config", "-z", "--name-only", "--get-regexp", r"^filter\."])?;
        let parse_name =
            |key: &str| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0.to_owned());
        Ok(keys.unwrap_or_default().split('\0').filter_map(parse_name).collect())
    }

    /// Those of `paths` whose `filter` attribute has a value that `is_match` accepts, each with
    /// that value.
    pub(crate) fn find_paths_with_filter<'a>(
        &self,
        source: AttributeSource,
        paths: impl IntoIterator<Item = &'a str>,
        is_match: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, String)>, Error> {
        const FROM_WORKING_TREE: &[&str] = &["check-attr", "-z", "--stdin", "filter"];
        const FROM_INDEX: &[&str] = &["check-attr", "--cached", "-z", "--stdin", "filter"];
        let mut input = Vec::new();
        for path in paths {
            let raw_path = encode_path(path);
            for name in [path.as_bytes()].into_iter().chain(raw_path.as_deref()) {
                input.extend_from_slice(name);
                input.push(0);
            }
        }
        let output = match source {
            AttributeSource::WorkingTree => {
                run_with_input(self.build_command_with_user_attributes(FROM_WORKING_TREE), &input)?
            }
            AttributeSource::Index => {
                run_with_input(self.build_command_with_user_attributes(FROM_INDEX), &input)?
            }
            // `check-attr --source` needs git 2.40, so the files go into a temporary index.
            AttributeSource::Blobs(files) => {
                let directory = tempfile::tempdir().map_err(|cause| {
                    Error::new(format!("cannot create a temporary directory: {cause}"))
                        .with_hint("set TMPDIR to a writable directory")
                })?;
                let git = Self { index_file: Some(directory.path().join("index")), ..self.clone() };
                let mut entries = Vec::new();
                for (path, id) in files {
                    let name = encode_path(path).unwrap_or_else(|| path.clone().into_bytes());
                    entries.extend([b"100644 ", id.as_bytes(), b"\t", &name, b"\0"].concat());
                }
                run_with_input(
                    git.build_command(&["update-index", "-z", "--index-info"]),
                    &entries,
                )?;
                run_with_input(git.build_command(FROM_INDEX), &input)?
            }
        };
        let fields: Vec<&[u8]> = output.split(|&byte| byte == 0).collect();
        let matches = fields.as_chunks().0.iter().filter_map(|[path, _attribute, value]| {
            let value = String::from_utf8_lossy(value);
            (!matches!(&*value, "unspecified" | "unset" | "set" | "") && is_match(&value))
                .then(|| (decode_path(path), value.into_owned()))
        });
        Ok(matches.collect())
    }
}

fn run_with_input(mut command: Command, input: &[u8]) -> Result<Vec<u8>, Error> {
    // Without `GIT_FLUSH=0`, git makes one write per path.
    let command = command.stdin(Stdio::piped()).env("GIT_FLUSH", "0");
    let mut child = command.spawn().map_err(build_spawn_error)?;
    let mut stdin = child.stdin.take().ok_or_else(|| build_output_error("no pipe"))?;
    let output = thread::scope(|scope| {
        // A write fails only if git has exited, which its status reports.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().map_err(build_output_error)
    })?;
    if output.status.success() { Ok(output.stdout) } else { Err(build_exit_error(&output.stderr)) }
}
