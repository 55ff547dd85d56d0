//! Reads blobs by id through `git cat-file`.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::sync::{Mutex, PoisonError};
use std::thread;

use super::{Git, GitProcess, build_output_error};
use crate::Error;
use crate::limits::{FileContents, MAX_BLOB_BYTES};

/// A corrupt object, or one that a partial clone cannot fetch, terminates `git cat-file`.
/// `visit_blobs` spawns at most this many processes, and reports the remaining files as unread.
const MAX_VISIT_PROCESSES: usize = 20;

/// Calls to `read_object` share one process, spawned on first use.
pub(crate) struct ObjectReader {
    git: Git,
    batch: Mutex<Option<CatFileProcess>>,
}

struct CatFileProcess {
    process: GitProcess,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl ObjectReader {
    pub fn new(git: &Git) -> Self {
        Self { git: git.clone(), batch: Mutex::new(None) }
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    pub fn read_object(&self, id: &str, limit: u64) -> Result<FileContents, Error> {
        let mut slot = self.batch.lock().unwrap_or_else(PoisonError::into_inner);
        let mut batch = match slot.take() {
            Some(batch) => batch,
            None => self.spawn_cat_file(&["cat-file", "--batch"])?,
        };
        batch.input.write_all(format!("{id}\n").as_bytes()).map_err(build_output_error)?;
        let Ok(Some(size)) = read_size(&mut batch.output) else {
            return Err(build_output_error(format_args!("the object {id} is missing or damaged")));
        };
        let contents = FileContents::from_reader(&mut batch.output, size, limit)
            .map_err(build_output_error)?;
        // Spawning a new process is cheaper than draining the rest of a huge blob.
        if contents.is_complete() {
            skip_bytes(&mut batch.output, 1)?;
            *slot = Some(batch);
        }
        Ok(contents)
    }

    /// Streams `files` (paths with blob ids) to `visitor` through a separate process. Returns the
    /// paths whose object is missing or corrupt.
    pub fn visit_blobs(
        &self,
        files: &[(&str, &str)],
        visitor: impl Fn(&str, &[u8]),
    ) -> Vec<String> {
        let (mut remaining, mut unread_paths) = (files, Vec::new());
        for _ in 0..MAX_VISIT_PROCESSES {
            if remaining.is_empty() {
                break;
            }
            let result = self.stream_objects(remaining.iter().map(|(_, id)| *id), |output| {
                let mut bytes = Vec::new();
                while let [(path, _), rest @ ..] = remaining {
                    match read_size(output)? {
                        None => unread_paths.push((*path).to_owned()),
                        Some(size) if size > MAX_BLOB_BYTES => skip_bytes(output, size + 1)?,
                        Some(size) => visitor(path, read_blob(output, size, &mut bytes)?),
                    }
                    remaining = rest;
                }
                Ok(())
            });
            if let (Err(error), [(path, _), rest @ ..]) = (result, remaining) {
                tracing::warn!(%error, path, "git cat-file stopped");
                unread_paths.push((*path).to_owned());
                remaining = rest;
            }
        }
        unread_paths.extend(remaining.iter().map(|(path, _)| (*path).to_owned()));
        unread_paths
    }

    /// Streams blobs with their ids until `visitor` returns false or a blob exceeds
    /// `MAX_BLOB_BYTES`. Missing objects are skipped.
    pub fn read_while(
        &self,
        ids: &[&str],
        visitor: impl Fn(&str, &[u8]) -> bool,
    ) -> Result<(), Error> {
        self.stream_objects(ids.iter().copied(), |output| {
            let mut bytes = Vec::new();
            for id in ids {
                let Some(size) = read_size(output)? else { continue };
                if size > MAX_BLOB_BYTES || !visitor(id, read_blob(output, size, &mut bytes)?) {
                    break;
                }
            }
            Ok(())
        })
    }

    fn stream_objects<'a>(
        &self,
        mut ids: impl Iterator<Item = &'a str> + Send,
        read: impl FnOnce(&mut BufReader<ChildStdout>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let CatFileProcess { process, input, mut output } =
            self.spawn_cat_file(&["cat-file", "--batch", "--buffer"])?;
        thread::scope(|scope| {
            // A failed write shows as missing output.
            scope.spawn(move || {
                let mut input = BufWriter::new(input);
                ids.try_for_each(|id| writeln!(input, "{id}"))
            });
            // Moved into this closure, so that an early return kills git and unblocks the writer.
            let _process = process;
            read(&mut output)
        })
    }

    fn spawn_cat_file(&self, arguments: &[&str]) -> Result<CatFileProcess, Error> {
        let mut command = self.git.build_command(arguments);
        let (mut process, output) =
            GitProcess::spawn(command.stdin(Stdio::piped()).stderr(Stdio::null()))?;
        let input = process.0.stdin.take().ok_or_else(|| build_output_error("no pipe"))?;
        Ok(CatFileProcess { process, input, output })
    }
}

/// Parses the header of the next object. None if git reports the object as missing.
fn read_size(output: &mut impl BufRead) -> Result<Option<u64>, Error> {
    let mut header = String::new();
    output.read_line(&mut header).map_err(build_output_error)?;
    if header.ends_with(" missing\n") {
        return Ok(None);
    }
    let size = header.trim_end().split(' ').nth(2).and_then(|size| size.parse().ok());
    size.map(Some).ok_or_else(|| build_output_error("an object header is missing"))
}

fn read_blob<'a>(
    output: &mut impl Read,
    size: u64,
    bytes: &'a mut Vec<u8>,
) -> Result<&'a [u8], Error> {
    bytes.resize(size as usize + 1, 0);
    output.read_exact(bytes).map_err(build_output_error)?;
    Ok(&bytes[..size as usize])
}

fn skip_bytes(output: &mut impl Read, bytes: u64) -> Result<(), Error> {
    io::copy(&mut output.take(bytes), &mut io::sink()).map(drop).map_err(build_output_error)
}
