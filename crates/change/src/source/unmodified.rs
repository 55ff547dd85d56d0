//! Finds working files that differ from their blob only because their clean filter was not run.
//!
//! Git compares a file's content whenever its index entry is stale or as new as the index itself.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Read};

use aws_lc_rs::digest::{Context, SHA256};

use super::filters::{FilteredPaths, LFS_DRIVER};
use crate::git::{AttributeSource, ObjectReader, RawDiffEntry};
use crate::snapshot::Directory;
use crate::{Content, Error, FileDiff, FileStatus};

const LFS_POINTER_PREFIX: &str = "version https://git-lfs.";
const MAX_LFS_POINTER_BYTES: u64 = 1024;

/// The paths among `entries` that are not modified.
///
/// An LFS file is compared with the hash in its pointer. For any other filter only the index's
/// modification time and size can tell, so a file with another timestamp counts as modified.
pub(super) fn find_unmodified_paths(
    objects: &ObjectReader,
    directory: &Directory,
    entries: &[RawDiffEntry],
    files: &BTreeMap<String, FileDiff>,
    filtered_paths: &FilteredPaths,
) -> Result<BTreeSet<String>, Error> {
    let (mut filtered_blobs, mut lfs_pointers) = (Vec::new(), HashMap::new());
    for entry in entries.iter().filter(|entry| entry.is_on_disk && entry.has_same_mode) {
        let file = files.get(&entry.path).filter(|file| file.status == FileStatus::Modified);
        let (Some(file), Some(blob_id)) = (file, &entry.old_blob) else { continue };
        if filtered_paths.contains_key(&file.path) {
            filtered_blobs.push((&file.path, blob_id));
        } else if file.content == Content::Binary
            || file.lines().any(|it| it.old == Some(1) && it.text.starts_with(LFS_POINTER_PREFIX))
        {
            let blob = objects.read_object(blob_id, MAX_LFS_POINTER_BYTES)?;
            lfs_pointers.extend(LfsPointer::parse(&blob.bytes).map(|it| (file.path.as_str(), it)));
        }
    }

    let (git, mut unmodified) = (objects.git(), BTreeSet::new());
    if !filtered_blobs.is_empty() {
        let index = git.read_index_entries()?;
        for (path, blob_id) in filtered_blobs {
            if let Some(entry) = index.get(path).filter(|entry| entry.blob_id == *blob_id)
                && let Some(file) = directory.open_file(path)?
                && file.metadata().is_ok_and(|metadata| entry.matches_metadata(&metadata))
            {
                unmodified.insert(path.clone());
            }
        }
    }
    if !lfs_pointers.is_empty() {
        let (source, paths) = (AttributeSource::WorkingTree, lfs_pointers.keys().copied());
        for (path, _) in git.find_paths_with_filter(source, paths, |driver| driver == LFS_DRIVER)? {
            if let Some(pointer) = lfs_pointers.get(path.as_str())
                && let Some(file) = directory.open_file(&path)?
                && file.metadata().is_ok_and(|metadata| metadata.len() == pointer.size)
                && compute_sha256(file).is_ok_and(|hash| hash == pointer.sha256)
            {
                unmodified.insert(path);
            }
        }
    }
    Ok(unmodified)
}

struct LfsPointer {
    sha256: String,
    size: u64,
}

impl LfsPointer {
    fn parse(blob: &[u8]) -> Option<Self> {
        let text = str::from_utf8(blob).ok()?.strip_prefix(LFS_POINTER_PREFIX)?;
        let get_value = |prefix| text.lines().find_map(|line| line.strip_prefix(prefix));
        let size = get_value("size ")?.parse().ok()?;
        Some(Self { sha256: get_value("oid sha256:")?.to_owned(), size })
    }
}

/// In lower-case hexadecimal.
fn compute_sha256(mut reader: impl Read) -> io::Result<String> {
    let (mut context, mut buffer) = (Context::new(&SHA256), vec![0; 64 << 10]);
    while let length @ 1.. = reader.read(&mut buffer)? {
        context.update(&buffer[..length]);
    }
    Ok(hex::encode(context.finish()))
}
