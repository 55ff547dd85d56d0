use std::path::Path;

use firstpass_settings::Environment;
use firstpass_types::{Effort, Severity};

use crate::{
    TestSources, assert_contains, from_operator_file, from_repository_file, from_variables,
};

#[test]
fn nothing_set_gives_the_defaults_and_no_model() {
    let loaded = TestSources::default().load();
    let review = &loaded.settings.review;
    assert_eq!((review.effort, review.min_severity), (Effort::Standard, Severity::Warning));
    assert_eq!(review.max_input_tokens, 500_000);
    assert!(loaded.settings.checks.rules.matches(".firstpass/rules/sql.yaml"));
    assert!(loaded.settings.model.is_none() && loaded.warnings.is_empty());
}

#[test]
fn each_later_layer_wins_and_is_named_as_the_origin() {
    let mut given = TestSources::default();
    assert_eq!(given.render_row("review.language"), "en from default");
    given.operator = "[review]\nlanguage = 'de'";
    assert_eq!(given.render_row("review.language"), "de from config.toml:2");
    given.repository = "\n\nreview.language = 'zh_CN'";
    assert_eq!(given.render_row("review.language"), "zh-CN from .firstpass.toml:3");
    given.env_file = "FIRSTPASS_REVIEW_LANGUAGE=fr";
    assert_eq!(given.render_row("review.language"), "fr from .env:1 (FIRSTPASS_REVIEW_LANGUAGE)");
    given.variables = &[("FIRSTPASS_REVIEW_LANGUAGE", "KO")];
    assert_eq!(given.render_row("review.language"), "ko from variable FIRSTPASS_REVIEW_LANGUAGE");
    given.flags = &[("language", "es")];
    assert_eq!(given.render_row("review.language"), "es from flag --language");
    assert_eq!(given.load().settings.review.language, "es");
}

#[test]
fn an_empty_variable_is_unset() {
    let given = TestSources {
        variables: &[("FIRSTPASS_REVIEW_EFFORT", " ")],
        ..from_operator_file("review.effort = 'deep'")
    };
    assert_eq!(given.load().settings.review.effort, Effort::Deep);
}

#[test]
fn no_break_spaces_count_as_spaces_outside_quotes() {
    let given = from_repository_file("[review]\n\u{a0}exclude\u{a0}=\u{3000}['a\u{a0}b']");
    assert_eq!(given.load().settings.review.exclude.patterns(), ["a\u{a0}b"]);
}

#[test]
fn never_overrides_an_earlier_fail_on() {
    let given = from_operator_file("review.fail_on = 'blocker'");
    assert_eq!(given.load().settings.review.fail_on, Some(Severity::Blocker));
    assert_eq!(
        TestSources { flags: &[("fail_on", "never")], ..given }.load().settings.review.fail_on,
        None
    );
}

#[test]
fn a_variable_holds_a_list_with_commas_or_as_toml() {
    for text in ["*.{js,ts}, docs/", r#"["*.{js,ts}", "docs/"]"#, "*.{js,ts}\ndocs/\n"] {
        let exclude =
            from_variables(&[("FIRSTPASS_REVIEW_EXCLUDE", text)]).load().settings.review.exclude;
        assert_eq!(exclude.patterns(), ["*.{js,ts}", "docs/"]);
    }
}

#[test]
fn a_repository_can_lower_the_budget_but_not_raise_it() {
    let lower = from_repository_file("[review]\nmax_input_tokens = 1000\nmax_files = 900");
    assert_eq!(lower.render_row("review.max_input_tokens"), "1000 from .firstpass.toml:2");
    assert_eq!(lower.render_warnings(), "");

    let raise =
        TestSources { operator: "[review]\nmax_input_tokens = 900\nmax_files = 5", ..lower };
    let review = raise.load().settings.review;
    assert_eq!((review.max_input_tokens, review.max_files), (900, Some(5)));
    assert_contains(&raise.render_warnings(), "`review.max_input_tokens` stays at 900");

    let past_default = from_repository_file("review.max_input_tokens = 500_001");
    assert_eq!(past_default.render_row("review.max_input_tokens"), "500000 from default");
}

#[test]
fn a_repository_sets_nothing_but_the_review_and_its_checks() {
    let everything = from_operator_file("model.name = 'm'\nverifier.name = 'v'").load().rows;
    let is_open = |key: &str| {
        let shapes_pulls = key.starts_with("pull_request.") && !key.ends_with("trusted_accounts");
        key.starts_with("review.")
            || shapes_pulls
            || ["checks.disabled", "checks.rules"].contains(&key)
    };
    let closed: Vec<_> = everything.iter().filter(|row| !is_open(&row.key)).collect();
    assert!(closed.len() > 40);
    for row in closed {
        assert_contains(
            &from_repository_file(&format!("{} = '1'", row.key)).render_error(),
            &format!("cannot set `{}`", row.key),
        );
    }
}

#[test]
fn the_data_directory_follows_the_variables() {
    let get_data_dir = |set| from_variables(set).load().settings.storage.data_dir;
    assert_eq!(get_data_dir(&[("HOME", "/home/a")]), Path::new("/home/a/.local/share/firstpass"));
    assert_eq!(
        get_data_dir(&[("HOME", "/home/a"), ("XDG_DATA_HOME", "/data")]),
        Path::new("/data/firstpass")
    );
    assert_eq!(
        get_data_dir(&[("HOME", "/home/a"), ("FIRSTPASS_DATA_DIR", "~/d")]),
        Path::new("/home/a/d")
    );
    assert_eq!(get_data_dir(&[("FIRSTPASS_DATA_DIR", "d")]), Path::new("/project/d"));
}

#[test]
fn a_relative_home_cannot_supply_the_operators_file() {
    let environment = Environment::new([("HOME", "."), ("XDG_CONFIG_HOME", "config")]);
    assert_eq!(environment.get_default_file_path(), None);
}

#[test]
fn a_misspelt_variable_is_pointed_out() {
    for (name, expected) in [
        ("FIRSTPASS_REVIEW_MAX_FILE", "FIRSTPASS_REVIEW_MAX_FILES"),
        ("FIRSTPASS_EFFORT", "FIRSTPASS_REVIEW_EFFORT"),
        ("LLM_MODEL_NAME", "LLM_MODEL"),
        ("llm_model", "LLM_MODEL"),
    ] {
        assert_contains(
            &from_variables(&[(name, "1")]).render_warnings(),
            &format!("did you mean {expected}?"),
        );
    }
    assert_eq!(
        from_variables(&[("FIRSTPASS_REPOS", "a/b"), ("LLM_USER_PATH", "x")]).render_warnings(),
        ""
    );
}
