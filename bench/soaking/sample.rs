//! The server's resource usage at one instant, read from `/proc` and from its directories.

use std::fs;
use std::path::{Path, PathBuf};

use firstpass_testkit::node::ServerProcess;

/// Sizes are in megabytes.
#[derive(Debug, Default)]
pub struct ResourceSample {
    pub memory: f64,
    /// Anonymous resident memory (`RssAnon`), which excludes the mapped executable.
    pub heap: f64,
    pub handles: usize,
    pub threads: usize,
    /// The number of child processes, including zombies.
    pub children: usize,
    pub zombies: usize,
    pub database: f64,
    pub wal: f64,
    pub mirrors: f64,
    pub packs: usize,
    pub temporary_files: usize,
}

impl ResourceSample {
    pub fn from_process(node: &ServerProcess, data: &Path, temporary: &Path) -> Self {
        let own = PathBuf::from(format!("/proc/{}", node.pid()));
        let states = list_child_states(node.pid());
        let mirrored = list_files(&data.join("mirrors"));
        let count = |part| mirrored.iter().filter(|it| get_file_name(it).contains(part)).count();
        Self {
            memory: node.read_memory_megabytes("VmRSS"),
            heap: node.read_memory_megabytes("RssAnon"),
            handles: list_entries(&own.join("fd")).len(),
            threads: list_entries(&own.join("task")).len(),
            children: states.len(),
            zombies: states.iter().filter(|state| *state == "Z").count(),
            database: get_size_megabytes(&data.join("firstpass.db")),
            wal: get_size_megabytes(&data.join("firstpass.db-wal")),
            mirrors: mirrored.iter().map(|file| get_size_megabytes(file)).sum(),
            packs: count(".pack"),
            temporary_files: list_entries(temporary).len() + count("tmp") + count(".keep"),
        }
    }
}

fn list_child_states(parent: u32) -> Vec<String> {
    let state = |process: &PathBuf| {
        let stat = fs::read_to_string(process.join("stat")).ok()?;
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let state = fields.next()?;
        (fields.next()? == parent.to_string()).then(|| state.to_owned())
    };
    list_entries(Path::new("/proc")).iter().filter_map(state).collect()
}

fn list_entries(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn list_files(directory: &Path) -> Vec<PathBuf> {
    let within = |path: PathBuf| if path.is_dir() { list_files(&path) } else { vec![path] };
    list_entries(directory).into_iter().flat_map(within).collect()
}

fn get_file_name(file: &Path) -> &str {
    file.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn get_size_megabytes(file: &Path) -> f64 {
    fs::metadata(file).map_or(0.0, |metadata| metadata.len() as f64 / 1e6)
}
