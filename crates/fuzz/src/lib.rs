//! A fuzz target for each parser. `scripts/fuzz` runs them.
//!
//! A target panics when an invariant fails, and returns whether the parser accepted the input.
//! `seeds/NAME` is its seed corpus, and `words/NAME.dict` its libFuzzer dictionary.

mod codeowners;
mod commands;
mod diffs;
mod imports;
mod markers;
mod replies;
mod settings;
mod streams;
mod webhooks;

use std::io::Write;

use tempfile::NamedTempFile;

pub type Target = fn(&[u8]) -> bool;

pub const TARGETS: [(&str, Target); 9] = [
    ("codeowners", codeowners::run_target),
    ("commands", commands::run_target),
    ("diffs", diffs::run_target),
    ("imports", imports::run_target),
    ("markers", markers::run_target),
    ("replies", replies::run_target),
    ("settings", settings::run_target),
    ("streams", streams::run_target),
    ("webhooks", webhooks::run_target),
];

/// An index below `limit`, derived from the sum of the bytes of `input`.
fn derive_index(input: &[u8], limit: usize) -> usize {
    input.iter().map(|&byte| usize::from(byte)).sum::<usize>() % limit
}

/// Writes `bytes` to a temporary file, for parsers that take only a path.
fn write_temp_file(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().expect("a temporary file can be made");
    file.write_all(bytes).expect("a temporary file can be written");
    file
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::TARGETS;

    /// A rejected seed would exercise only the parser's first validation.
    #[test]
    fn every_seed_is_accepted_and_keeps_the_invariants() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        for (name, run) in TARGETS {
            let seeds = fs::read_dir(root.join("seeds").join(name)).unwrap();
            let seeds: Vec<_> = seeds.map(|seed| seed.unwrap().path()).collect();
            assert!(!seeds.is_empty(), "{name} has no seed");
            for seed in seeds {
                assert!(run(&fs::read(&seed).unwrap()), "{} is refused", seed.display());
            }
            assert!(!run(b"\0"), "{name} accepts anything");
        }
    }
}
