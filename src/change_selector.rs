//! Resolves a command's arguments to a local change.

use std::fs::File;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use firstpass_change::{Target, read_diff};

use crate::context::CommandContext;
use crate::failure::Failure;
use crate::streams;

/// Without arguments, it selects the current branch.
pub struct ChangeSelector<'a> {
    pub target: &'a Option<String>,
    pub base: &'a Option<String>,
    pub head: &'a Option<String>,
    pub diff: &'a Option<PathBuf>,
    pub staged: bool,
}

impl ChangeSelector<'_> {
    pub fn resolve_target(&self, context: &CommandContext) -> Result<Target, Failure> {
        Ok(match (self.target, self.base, self.diff) {
            (Some(target), ..) if target == "-" => {
                Target::Diff(load_diff(context, Path::new("-"))?)
            }
            (Some(target), ..) => Target::from_argument(target),
            (_, Some(base), _) => Target::Base { base: base.clone(), head: self.head.clone() },
            (.., Some(path)) => Target::Diff(load_diff(context, path)?),
            _ if self.staged => Target::Staged,
            _ => Target::Branch,
        })
    }
}

fn load_diff(context: &CommandContext, path: &Path) -> Result<Vec<u8>, Failure> {
    if path.as_os_str() == "-" {
        if std::io::stdin().is_terminal() {
            streams::write_stderr("Reading a diff from standard input; end it with Ctrl-D.\n");
        }
        return Ok(read_diff(std::io::stdin().lock())?);
    }
    let file = File::open(context.dir.join(path)).map_err(|error| {
        Failure::usage(format!("cannot read {}: {error}", path.display()))
            .hint("give --diff a file, or - for standard input")
    })?;
    Ok(read_diff(file)?)
}
