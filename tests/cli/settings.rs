//! Which files the binary reads, seen through `doctor`.

use firstpass_testkit::repo::Repo;

use crate::{assert_contains, create_sandbox};

#[test]
fn all_layers_apply_from_a_directory_deep_in_the_repository() {
    let repo = Repo::new();
    repo.write_file(".firstpass.toml", "[review]\neffort = 'deep'\n");
    repo.write_file(
        "src/deep/ci.env",
        "FIRSTPASS_REVIEW_MAX_FILES=3\nFIRSTPASS_REVIEW_LANGUAGE=de\n",
    );
    let user = create_sandbox()
        .config("review.fail_on = 'blocker'")
        .env("FIRSTPASS_REVIEW_LANGUAGE", "ko");
    let deep = repo.path().join("src/deep");
    let args = [
        "-C",
        deep.to_str().unwrap(),
        "doctor",
        "--env-file",
        "ci.env",
        "--min-severity",
        "Blocker",
    ];
    let outcome = user.run_command(user.home(), &args);
    assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""));
    for row in [
        &format!("review.fail_on blocker {}:1", user.get_config_path().display()),
        "review.effort deep .firstpass.toml:2",
        "review.max_files 3 ci.env:1",
        "review.language ko variable FIRSTPASS_REVIEW_LANGUAGE",
        "review.min_severity blocker flag --min-severity",
        "settings are at their defaults; --all shows them.",
    ] {
        assert_contains(&outcome.stdout, row);
    }
    assert!(!outcome.stdout.contains("review.max_input_tokens"), "{}", outcome.stdout);
}

#[test]
fn an_env_file_is_read_only_when_asked_for_and_never_reaches_git() {
    let repo = Repo::new();
    repo.write_file(".env", "FIRSTPASS_REVIEW_EFFORT=deep\nGIT_DIR=/absent\n");
    let unasked = create_sandbox().run_command(repo.path(), &["doctor", "--all"]);
    assert_contains(&unasked.stdout, "review.effort standard default");
    let asked = create_sandbox().run_command(repo.path(), &["doctor", "--env-file", ".env"]);
    assert_eq!(asked.code, 0, "{asked:#?}");
    assert_contains(&asked.stdout, "review.effort deep .env:1");
}

#[test]
fn the_flag_names_the_operators_file_before_the_variable_does() {
    let repo = Repo::new();
    repo.write_file("etc/a.toml", "storage.data_dir = 'data'");
    repo.write_file("etc/b.toml", "review.effort = 'quick'");
    let user = create_sandbox().config("not read").env("FIRSTPASS_CONFIG", "etc/a.toml");
    assert_contains(&user.run_command(repo.path(), &["doctor"]).stdout, "etc/data etc/a.toml:1");
    assert!(repo.path().join("etc/data").is_dir());
    assert_contains(
        &user.run_command(repo.path(), &["doctor", "--config", "etc/b.toml"]).stdout,
        "quick etc/b.toml:1",
    );
}

#[test]
fn an_error_shows_the_line_and_the_next_step() {
    let repo = Repo::new();
    let text = "\u{feff}[review]\r\nefort = 'deep'\r\n";
    repo.write_file(
        ".firstpass.toml",
        text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let outcome = create_sandbox().run_command(repo.path(), &["doctor"]);
    assert_eq!(outcome.code, 2);
    assert_eq!(
        outcome.stderr,
        "\
error: unknown setting `efort` in [review]
 --> .firstpass.toml:2
  |
2 | efort = …
  | ^^^^^
hint: did you mean `effort`?
"
    );
}

#[test]
fn a_misnamed_or_misplaced_file_gets_a_warning() {
    let repo = Repo::new();
    for name in ["firstpass.toml", ".firstpass.yml", "src/.firstpass.toml", "firstpass.json"] {
        repo.write_file(name, "");
    }
    let outcome = create_sandbox().run_command(repo.path().join("src"), &["doctor"]);
    let warnings: Vec<_> =
        outcome.stderr.lines().filter_map(|line| line.strip_prefix("warning: ")).collect();
    assert_eq!(
        warnings,
        [
            ".firstpass.yml is not read",
            "firstpass.toml is not read",
            "src/.firstpass.toml is not read"
        ]
    );
    assert_eq!(create_sandbox().run_command(repo.path(), &["doctor", "-q"]).stderr, "");
    let chosen =
        create_sandbox().run_command(repo.path(), &["doctor", "--config", "firstpass.toml"]);
    assert!(!chosen.stderr.contains("warning: firstpass.toml"));
}

#[cfg(unix)]
#[test]
fn a_link_in_place_of_the_repositorys_file_is_not_followed() {
    let (repo, user) = (Repo::new(), create_sandbox());
    std::fs::write(user.home().join("private"), "hidden_name = 1").unwrap();
    std::os::unix::fs::symlink(user.home().join("private"), repo.path().join(".firstpass.toml"))
        .unwrap();
    let outcome = user.run_command(repo.path(), &["doctor"]);
    assert_eq!(outcome.code, 2);
    assert!(outcome.stderr.contains("is a link") && !outcome.stderr.contains("hidden_name"));
}
