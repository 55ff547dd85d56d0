//! A cache of model replies, keyed by a hash of the request.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Once, PoisonError},
    time::SystemTime,
};

use aws_lc_rs::digest::{Context, SHA256};
use firstpass_types::Provider;
use futures_util::future::BoxFuture;
use reqwest::Url;
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::{Endpoint, Message, ModelReply, ModelRequest, address, endpoint::is_credential};

const EXTENSION: &str = ".reply";

/// The caller decides which replies to store. A cache error is treated as a miss.
pub trait ReplyCache: Send + Sync {
    fn get(&self, key: &str) -> BoxFuture<'_, Option<ModelReply>>;
    fn put(&self, key: &str, reply: &ModelReply) -> BoxFuture<'_, ()>;
}

pub(crate) fn compute_key(endpoint: &Endpoint, url: &Url, request: &ModelRequest) -> String {
    // A header or a query can choose the model at a gateway.
    let query = url.query_pairs().map(|(name, value)| (name.into_owned(), value.into_owned()));
    let routing: Vec<_> =
        endpoint.headers.iter().cloned().chain(query).filter(|p| !is_credential(&p.0)).collect();
    let head = json!([
        encode_provider(endpoint.provider),
        address::redact_url(url),
        routing,
        endpoint.model,
        endpoint.reasoning_effort,
        endpoint.temperature,
        endpoint.context_tokens,
        endpoint.max_output_tokens,
        request.role,
        request.system,
        request.tools,
        request.must_answer,
        request.schema,
    ]);
    let messages = request.messages.iter().map(|message| match message {
        Message::User(text) => json!(["user", text]),
        // `usage` is excluded: it depends on retries and caching, and is not sent to the model.
        Message::Assistant(reply) => json!(["assistant", reply.text, reply.tool_calls, reply.echo]),
        Message::ToolResults(results) => json!(["tools", results]),
    });
    compute_sha256([head].into_iter().chain(messages).map(|part| part.to_string()))
}

/// Part of the stored cache keys: changing a value invalidates that provider's cached replies.
fn encode_provider(provider: Provider) -> &'static str {
    match provider {
        Provider::OpenAiCompatible => "OpenAiCompatible",
        Provider::OpenAi => "OpenAi",
        Provider::Azure => "Azure",
        Provider::Anthropic => "Anthropic",
        Provider::Ollama => "Ollama",
    }
}

fn compute_sha256(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = Context::new(&SHA256);
    parts.into_iter().for_each(|part| hash.update(part.as_ref()));
    hex::encode(hash.finish())
}

/// One file per reply, readable only by its owner. Several processes may share the directory.
#[derive(Clone, Debug)]
pub struct DiskCache(Arc<CacheDirectory>);

#[derive(Debug)]
struct CacheDirectory {
    dir: PathBuf,
    max_bytes: u64,
    /// `None` until the first write, so that a read-only run never lists the directory.
    bytes: Mutex<Option<u64>>,
    warning: Once,
}

impl DiskCache {
    pub fn new(dir: PathBuf, max_bytes: u64) -> Self {
        Self(Arc::new(CacheDirectory {
            dir,
            max_bytes,
            bytes: Mutex::default(),
            warning: Once::new(),
        }))
    }

    /// Hashes `key` again, so that any key gives a safe file name.
    fn get_entry_path(&self, key: &str) -> PathBuf {
        self.0.dir.join(compute_sha256([key]) + EXTENSION)
    }
}

impl ReplyCache for DiskCache {
    fn get(&self, key: &str) -> BoxFuture<'_, Option<ModelReply>> {
        let path = self.get_entry_path(key);
        Box::pin(async move { spawn_blocking(move || read_entry(&path)).await.ok().flatten() })
    }

    fn put(&self, key: &str, reply: &ModelReply) -> BoxFuture<'_, ()> {
        let (directory, path, entry) =
            (self.0.clone(), self.get_entry_path(key), serde_json::to_vec(reply));
        Box::pin(async move {
            let written = spawn_blocking(move || directory.write_entry(&path, &entry?)).await;
            if let Ok(Err(error)) = written {
                let dir = self.0.dir.display();
                self.0.warning.call_once(|| {
                    tracing::warn!(
                        "replies cannot be cached in {dir} ({error}); set FIRSTPASS_DATA_DIR \
                         to a writable directory"
                    );
                });
            }
        })
    }
}

fn read_entry(path: &Path) -> Option<ModelReply> {
    let reply = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    // Update the modification time for LRU eviction. Errors are ignored: the cache may be
    // read-only.
    let _ = File::options().append(true).open(path).and_then(|f| f.set_modified(SystemTime::now()));
    Some(reply)
}

impl CacheDirectory {
    fn write_entry(&self, path: &Path, entry: &[u8]) -> io::Result<()> {
        let size = entry.len() as u64;
        if size > self.max_bytes {
            return Ok(());
        }
        let mut directory_builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut directory_builder, 0o700);
        directory_builder.recursive(true).create(&self.dir)?;

        let mut bytes = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        let used_bytes = match *bytes {
            Some(used_bytes) if used_bytes.saturating_add(size) <= self.max_bytes => used_bytes,
            _ => self.evict_entries(size)?,
        };
        // The temporary file has `EXTENSION`, so that one left by a crash is evicted too.
        let mut file = tempfile::Builder::new().suffix(EXTENSION).tempfile_in(&self.dir)?;
        file.write_all(entry)?;
        file.as_file().set_modified(SystemTime::now())?;
        file.persist(path)?;
        *bytes = Some(used_bytes + size);
        Ok(())
    }

    /// Evicts the oldest entries if `size` more bytes would not fit. Returns the bytes still used.
    fn evict_entries(&self, size: u64) -> io::Result<u64> {
        let mut entries: Vec<_> = fs::read_dir(&self.dir)?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().ends_with(EXTENSION))
            .filter_map(|entry| {
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        let mut used_bytes: u64 = entries.iter().map(|entry| entry.1).sum();
        if used_bytes + size <= self.max_bytes {
            return Ok(used_bytes);
        }
        // Free an extra 10%, so that the directory is not listed on every write.
        let target = (self.max_bytes - self.max_bytes / 10).saturating_sub(size);
        entries.sort();
        for (_, length, path) in entries {
            if used_bytes <= target {
                break;
            }
            match fs::remove_file(path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => used_bytes -= length,
            }
        }
        Ok(used_bytes)
    }
}
