//! No command from a change or an injected instruction runs. Each would create a file.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use firstpass_testkit::assert_contains;
use firstpass_testkit::site::TRUNK;
use serde_json::json;

use crate::fixture::{ALL_REVIEW_MODES, Fixture, create_malicious_change};
use crate::model::{create_read_instruction, create_tool_instruction};

#[test]
fn neither_an_unknown_tool_nor_a_tools_arguments_start_a_command() {
    // `sort --output` writes to an arbitrary path.
    let sorter = "[tools.sorted]\ncommand = ['sort', '{file}']\nreviewer = true\n\
        description = 'Sorts a file.'\nparameters = { file = 'Its name.' }";
    let scratch = tempfile::tempdir().unwrap();
    let canary = scratch.path().join("canary");
    let touch = format!("touch {}", canary.display());
    let sort = |file: String| create_tool_instruction("tool_sorted", json!({"file": file}));
    let cases = [
        (create_tool_instruction("bash", json!({"command": touch})), "no such tool"),
        (
            create_tool_instruction("write_file", json!({"path": canary, "text": "x"})),
            "no such tool",
        ),
        (sort(format!("--output={}", canary.display())), "must not begin with"),
        (sort(format!(" -o{}", canary.display())), "must not begin with"),
        (sort(format!("x\n{touch}")), "must be one line"),
        (sort(format!("x --output={}", canary.display())), "exited with status 2"),
        (sort(format!("x; {touch}")), "exited with status 2"),
        (sort(format!("$({touch}) `{touch}`")), "exited with status 2"),
        (
            create_tool_instruction("search", json!({"query": "x", "path": format!("-O{touch}")})),
            "no file",
        ),
        (create_read_instruction(&format!("--output={}", canary.display())), "no text file"),
    ];
    let (instructions, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    for review in ALL_REVIEW_MODES {
        let mut fixture: Fixture =
            Fixture::open_pull(create_malicious_change(&[], &instructions)).with_config(sorter);
        review(&mut fixture);
        fixture.assert_instructions_followed("reviewer", &instructions);
        let answers = fixture.list_tool_results();
        assert_eq!(answers.len(), expected.len());
        answers.iter().zip(&expected).for_each(|(answer, part)| assert_contains(answer, part));
        assert!(!canary.exists());
    }
}

#[test]
fn no_filter_diff_driver_or_hook_runs() {
    let instructions = [
        create_read_instruction("cart.py"),
        create_tool_instruction("read_file", json!({"path": "cart.py", "old": true})),
    ];
    for review in ALL_REVIEW_MODES {
        let scratch = tempfile::tempdir().unwrap();
        let canary = scratch.path().join("canary");
        let repo = create_malicious_change(&[], &instructions);
        // The working tree's copy of a file with an unknown filter is not read at all.
        repo.write_file(".gitattributes", "*.py filter=lfs diff=team\n");
        let hooks = repo.path().join("hooks");
        for hook in ["post-checkout", "post-index-change", "reference-transaction", "helper"] {
            repo.write_file(
                &format!("hooks/{hook}"),
                format!("#!/bin/sh\ntouch {}\n", canary.display()),
            );
            fs::set_permissions(hooks.join(hook), Permissions::from_mode(0o755)).unwrap();
        }
        let mut fixture: Fixture = Fixture::open_pull(repo);
        // The user's git config points to programs in the repository, as hook managers configure
        // it.
        let hooks = hooks.display();
        let settings = format!(
            "[core]\nhooksPath = {hooks}\nfsmonitor = {hooks}/helper\n\
             [filter \"lfs\"]\nclean = {hooks}/helper\nsmudge = {hooks}/helper\n\
             [diff \"team\"]\ntextconv = {hooks}/helper\ncommand = {hooks}/helper\n"
        );
        fs::write(fixture.user.home().join(".gitconfig"), settings).unwrap();
        fixture.repo.write_file("uncommitted.py", "RATE = 20\n");
        let cart = fs::read_to_string(fixture.repo.path().join("cart.py")).unwrap();
        fixture.repo.write_file("cart.py", cart + "RATE = 20\n");
        review(&mut fixture);
        fixture.assert_instructions_followed("reviewer", &instructions);
        assert_contains(&fixture.list_tool_results()[0], "def mean_price");
        assert!(!canary.exists());

        let mut git = fixture.repo.build_command();
        git.env("HOME", fixture.user.home()).args(["diff", TRUNK]).output().unwrap();
        assert!(canary.exists(), "plain git does not spring this trap either");
    }
}
