use firstpass_settings::SettingsFile;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::{from_env_file, from_operator_file, from_repository_file, get_api_key};

const PIECES: &[&str] = &[
    "[review]",
    "[model]",
    "[",
    "]",
    "{",
    "}",
    "=",
    " = ",
    "\n",
    "\n",
    "\r",
    "\"",
    "'",
    "#",
    "\\",
    ".",
    ",",
    "$",
    "${",
    " ",
    "é",
    "语",
    "\u{feff}",
    "effort",
    "exclude",
    "name",
    "headers",
    "1",
    "export ",
    "LLM_MODEL=",
    "A",
];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_loads_or_is_refused_with_its_place(pieces in prop::collection::vec(select(PIECES), 0..12)) {
        let text = pieces.concat();
        for (given, name) in [(from_operator_file(&text), "config.toml:"), (from_repository_file(&text), ".firstpass.toml:"), (from_env_file(&text), ".env:")] {
            if let Err(problem) = given.try_load() {
                prop_assert!(problem.to_string().contains(name), "{problem}");
            }
        }
    }

    #[test]
    fn a_quoted_value_comes_back_whole(key in "[!-~]{1,30}") {
        let escaped = key.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$");
        let model = from_env_file(&format!("LLM_MODEL=m\nLLM_API_KEY=\"{escaped}\" # note")).load_model();
        prop_assert_eq!(get_api_key(&model), Some(key.as_str()));
    }

    #[test]
    fn every_way_of_saving_reads_the_same(
        text in "#[a-z =\n语é😀]{0,40}",
        newline in select(&["\n", "\r\n", "\r"][..]),
        mark in select(&["", "\u{feff}"][..]),
    ) {
        let saved = format!("{mark}{}", text.replace('\n', newline));
        let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [saved.as_bytes(), &little, &big] {
            match SettingsFile::new("f", bytes) {
                Ok(file) => prop_assert_eq!(file.text(), &text),
                Err(problem) => {
                    prop_assert!(mark.is_empty() && bytes != saved.as_bytes());
                    prop_assert!(problem.to_string().contains("without a byte order mark"));
                }
            }
        }
    }
}
