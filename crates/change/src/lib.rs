//! Git access, diff parsing and read-only snapshots of commits.

mod compare;
mod diff;
mod error;
mod git;
mod hunk_builder;
mod limits;
mod line_map;
mod metadata;
mod parse;
mod process_group;
mod snapshot;
mod source;
mod text;
mod threads;

pub use diff::{Change, Content, FileDiff, FileStatus, Hunk, Line, LineKind};
pub use error::Error;
pub use git::{
    Git, Remote, check_git_version, compact_mirror, fetch_into_mirror, find_repository_root,
};
pub use limits::{check_line_count, read_diff};
pub use metadata::{
    EXECUTABLE_MODE, Encoding, FileMetadata, REGULAR_MODE, SUBMODULE_MODE, SYMLINK_MODE,
    SideMetadata,
};
pub use parse::parse_diff;
#[cfg(unix)]
pub use process_group::build_group_leader_command;
pub use snapshot::{Blob, Snapshot};
pub use source::{
    ChangeSource, Target, WholeFiles, open_change, open_commit_range, open_commits, open_diff,
    open_whole_files,
};
pub use text::decode_text;
