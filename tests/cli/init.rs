use firstpass_testkit::repo::Repo;

use crate::{assert_contains, create_sandbox};

fn read_file(repo: &Repo, name: &str) -> String {
    std::fs::read_to_string(repo.path().join(name)).unwrap()
}

#[test]
fn each_preset_gives_settings_that_load() {
    for (preset, row) in [
        ("deepseek", "model.base_url https://api.deepseek.com/v1"),
        ("openai", "model.provider openai"),
        ("anthropic", "model.base_url https://api.anthropic.com"),
        ("ollama", "model.provider ollama"),
    ] {
        let (repo, user) = (Repo::new(), create_sandbox());
        let init = user.run_command(repo.path(), &["init", "--preset", preset, "--model", "a\"b"]);
        assert_eq!((init.code, init.stderr.as_str()), (0, ""));
        assert_contains(&init.stdout, "read only with --env-file");
        assert_eq!(repo.run_git(&["status", "--porcelain"]), "?? .firstpass.toml\n?? .gitignore\n");

        repo.write_file(
            ".env",
            read_file(&repo, ".env").replace("\nLLM_API_KEY=", "\nLLM_API_KEY=k"),
        );
        let doctor =
            user.run_command(repo.path(), &["doctor", "--all", "--offline", "--env-file", ".env"]);
        assert_eq!((doctor.code, doctor.stderr.as_str()), (0, ""));
        assert_contains(&doctor.stdout, row);
        assert_contains(&doctor.stdout, "model.name a\"b");
    }
}

#[test]
fn forgetting_the_env_file_afterwards_is_explained() {
    let (repo, user) = (Repo::new(), create_sandbox());
    user.run_command(repo.path(), &["init", "--preset", "deepseek"]);
    let doctor = user.run_command(repo.path(), &["doctor", "--offline"]);
    assert_eq!(doctor.code, 2);
    assert_contains(&doctor.stderr, "add `--env-file .env`");
}

#[test]
fn only_force_replaces_files_and_never_the_env_file() {
    let (repo, user) = (Repo::new(), create_sandbox().config("# mine"));
    repo.write_file(".firstpass.toml", "# ours");
    repo.write_file(".env", "ONLY_COPY=1");
    repo.write_file(".gitignore", "target\r\n*.log");
    let config = || std::fs::read_to_string(user.get_config_path()).unwrap();

    let outcome = user.run_command(repo.path(), &["init", "--preset", "ollama"]);
    assert_contains(&outcome.stdout, "The preset was not applied");
    assert!(!outcome.stdout.contains("ollama pull"), "{}", outcome.stdout);
    assert_eq!((config(), read_file(&repo, ".firstpass.toml")), ("# mine".into(), "# ours".into()));

    assert_eq!(user.run_command(repo.path(), &["init", "--preset", "ollama", "--force"]).code, 0);
    assert!(config().contains("\ncontext_tokens = 32768\n"));
    assert!(config().contains("\nconcurrency = 1\n"));
    assert_contains(&read_file(&repo, ".firstpass.toml"), "# effort = \"standard\"");
    assert_eq!(read_file(&repo, ".env"), "ONLY_COPY=1");
    assert_eq!(read_file(&repo, ".gitignore"), "target\r\n*.log\r\n.env\r\n");
}

#[test]
fn a_tracked_env_file_gets_a_warning() {
    let repo = Repo::new();
    repo.write_file(".env", "A=1");
    repo.create_commit("Add settings");
    assert_contains(
        &create_sandbox().run_command(repo.path(), &["init", "--preset", "openai"]).stderr,
        "git rm --cached .env",
    );
}

#[test]
fn without_a_terminal_or_a_preset_nothing_is_written() {
    let (repo, user) = (Repo::new(), create_sandbox());
    let outcome = user.run_with_input(repo.path(), &["init"], "ollama\n");
    assert_eq!(outcome.code, 2);
    assert_contains(&outcome.stderr, "pass --preset");
    assert!(!user.get_config_path().exists() && !repo.path().join(".env").exists());
}

#[cfg(unix)]
#[test]
fn the_env_file_is_private_and_no_link_is_written_through() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (repo, user) = (Repo::new(), create_sandbox());
    let outside = user.home().join("outside");
    symlink(&outside, repo.path().join(".firstpass.toml")).unwrap();
    assert_eq!(user.run_command(repo.path(), &["init", "--preset", "openai", "--force"]).code, 0);
    assert_eq!(repo.path().join(".env").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    repo.delete_file(".gitignore");
    symlink(&outside, repo.path().join(".gitignore")).unwrap();
    assert_eq!(user.run_command(repo.path(), &["init", "--preset", "openai"]).code, 2);
    assert!(!outside.exists());
}
