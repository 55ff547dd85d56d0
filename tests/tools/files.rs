//! The worktree of a tool that needs files.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use firstpass_testkit::node::wait_until;

use crate::support::*;
use crate::world::*;

const WITH_FILES: &str = "reviewer = true\nfiles = true\nunsandboxed = true";

#[test]
fn the_worktree_is_the_reviewed_commit_without_links_hooks_or_filters() {
    let repo =
        create_change(&[("cart.py", CART_BEFORE), (".gitattributes", "*.py filter=lfs\n")], &[]);
    symlink("/etc", repo.path().join("outside")).unwrap();
    repo.write_file("cart.py", CART);
    repo.create_commit("Add the mean");
    repo.write_file("cart.py", "uncommitted = True\n");
    let hook = repo.path().join(".git/hooks/post-checkout");
    let mark = repo.path().join(".git/mark");
    std::fs::create_dir_all(hook.parent().unwrap()).unwrap();
    std::fs::write(&hook, format!("#!/bin/sh\ntouch {}\n", mark.display())).unwrap();
    std::fs::set_permissions(&hook, PermissionsExt::from_mode(0o755)).unwrap();
    repo.run_git(&["config", "filter.lfs.smudge", hook.to_str().unwrap()]);

    let script = "echo $(LC_ALL=C ls -A); ls -ld . cart.py | cut -c1-10; tail -1 cart.py";
    let fixture = create_probe_fixture(repo).with_config(&format_tool(script, &[], WITH_FILES));
    fixture.get_report_with_status(0, &["HEAD"]);
    let expected =
        "> .gitattributes cart.py\n> dr-xr-xr-x\n> -r--r--r--\n>     return total, mean\n";
    assert_contains(&list_tool_results(&fixture)[0], expected);
    assert!(!mark.exists() && !fixture.repo.path().join(".git/worktrees").exists());
    assert_eq!(count_workspaces(&fixture), 0);
}

#[test]
fn the_cache_directory_outlives_a_review() {
    let script = r#"echo run >>"$STORE/runs"; echo $(cat "$1/runs")"#;
    let settings = format!("{WITH_FILES}\nenv = {{ STORE = '{{cache}}' }}");
    let fixture = create_probe_fixture(create_cart_repo()).with_config(&format_tool(
        script,
        &["{cache}"],
        &settings,
    ));
    fixture.get_report();
    fixture.get_report();
    assert_contains(&list_tool_results(&fixture)[0], "> run run\n");
}

#[test]
fn an_oversized_cache_is_cleared() {
    let script = r#"echo run >>"$1/runs"; echo $(cat "$1/runs")"#;
    let settings = "reviewer = true\n[storage]\ntool_cache_max_mb = 0";
    let fixture = create_probe_fixture(create_cart_repo()).with_config(&format_tool(
        script,
        &["{cache}"],
        settings,
    ));
    fixture.get_report();
    fixture.get_report_with_status(0, &["--no-cache"]);
    assert_contains(&list_tool_results(&fixture)[0], "> run\n");
}

#[test]
fn a_program_of_the_repository_is_never_treated_as_the_tool() {
    let repo = create_cart_repo();
    repo.write_file("linter", "#!/bin/sh\necho from the change\n");
    std::fs::set_permissions(repo.path().join("linter"), PermissionsExt::from_mode(0o755)).unwrap();
    let fixture = Fixture::without_findings(repo)
        .with_env("PATH", &format!(".::{}", std::env::var("PATH").unwrap()));
    for program in ["linter", "./linter"] {
        let config =
            format!("[tools.probe]\ncommand = ['{program}']\ndescription = 'x'\n{WITH_FILES}");
        std::fs::create_dir_all(fixture.user.get_config_path().parent().unwrap()).unwrap();
        std::fs::write(fixture.user.get_config_path(), config).unwrap();
        assert_contains(&fixture.get_report()["notes"][0], "`linter` was not found");
    }
}

#[test]
fn a_crash_ends_the_tool_and_the_next_review_removes_its_worktree() {
    let fixture = create_probe_fixture(create_cart_repo());
    let id = fixture.user.home().join("id");
    let script = r#"[ -e "$1" ] && exit; sleep 600 & echo $! >"$1.new"; mv "$1.new" "$1"; wait"#;
    let settings = format!("{WITH_FILES}\ntimeout_secs = 600");
    let fixture = fixture.with_config(&format_tool(script, &[id.to_str().unwrap()], &settings));
    let mut command = fixture.user.build_command(fixture.repo.path(), &["review"]);
    let first = ChildGuard(command.stdout(Stdio::null()).spawn().unwrap());
    wait_until("the tool to start", || id.exists());
    fixture.get_report();
    assert_eq!(count_workspaces(&fixture), 1, "a worktree in use must stay");

    drop(first);
    wait_until("the tool's child to end", || !is_running(&id));
    fixture.get_report();
    assert_eq!(count_workspaces(&fixture), 0);
}
