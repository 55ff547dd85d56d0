//! Runs the target that `FUZZ_TARGET` names under libFuzzer.

#![no_main]

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::LazyLock;

use firstpass_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let target = TARGETS.into_iter().find(|(known, _)| *known == name);
    target.expect("FUZZ_TARGET names a target").1
});

/// libFuzzer cannot save the input after a stack overflow, so each input is written here first.
static LAST_INPUT: LazyLock<Option<File>> = LazyLock::new(|| {
    let path = std::env::var_os("FUZZ_LAST_INPUT")?;
    Some(File::create(path).expect("FUZZ_LAST_INPUT can be created"))
});

fn overwrite_file(mut file: &File, input: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(input)?;
    file.set_len(input.len() as u64)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some(file) = &*LAST_INPUT {
        overwrite_file(file, input).expect("FUZZ_LAST_INPUT can be written");
    }
    TARGET(input);
});
