use firstpass_types::ForgeKind;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::CodeOwners;

#[track_caller]
fn assert_owners(dialect: ForgeKind, text: &str, cases: &[(&str, &str)]) {
    let owners = CodeOwners::parse(text, dialect);
    for (path, expected) in cases {
        assert_eq!(owners.find_owners(path).join(" "), *expected, "{path}");
    }
}

#[test]
fn on_github_the_last_line_that_matches_decides() {
    let text = "* @all\r\n*.js @web mail@team.test # not @this\r\n/build/ @acme/infra\r\n\
        docs/* @writer\r\napps/ @apps\r\n/apps/free\r\nmy\\ file.txt @spaces\r\n!*.js @nobody\r\n";
    let cases = [
        ("a/b.py", "all"),
        ("a/b.js", "web"),
        ("build/x/y.js", "acme/infra"),
        ("a/build/y.py", "all"),
        ("docs/a.md", "writer"),
        ("docs/deep/a.md", "all"),
        ("a/docs/a.md", "all"),
        ("a/apps/b.py", "apps"),
        ("apps/free/b.py", ""),
        ("a/my file.txt", "spaces"),
    ];
    assert_owners(ForgeKind::GitHub, text, &cases);
}

#[test]
fn on_gitlab_every_section_applies() {
    let text = "* @all\n[Docs and help][2] @writer\n*.md\nguide/intro.md @editor\n!/old/\n\
        ^[Data] @@maintainer @acme/data/core\n/db/\n[DOCS AND HELP]\n/db/*.md @dba\n/old/a.md @late";
    let cases = [
        ("a.md", "all writer"),
        ("x/guide/intro.md", "all editor"),
        ("db/a.sql", "all acme/data/core"),
        ("db/a.md", "all dba acme/data/core"),
        ("old/a.md", "all"),
    ];
    assert_owners(ForgeKind::GitLab, text, &cases);
}

#[test]
fn on_gitea_every_expression_counts() {
    let text = ".*\\\\.go @gopher\n!docs/.* @coder\nsrc/.* @acme/core # note\n(( @broken";
    let cases = [("src/a.go", "gopher coder acme/core"), ("docs/a.go", "gopher"), ("ago", "coder")];
    assert_owners(ForgeKind::Gitea, text, &cases);
}

#[test]
fn each_forge_prefers_its_own_file() {
    let read = |path: &str| match path {
        ".github/CODEOWNERS" => Some("* @hub".to_owned()),
        ".gitea/CODEOWNERS" => Some(".* @tea".to_owned()),
        _ => None,
    };
    for (forge, owner) in
        [(None, "hub"), (Some(ForgeKind::GitLab), "hub"), (Some(ForgeKind::Gitea), "tea")]
    {
        assert_eq!(CodeOwners::find(forge, read).unwrap().find_owners("a"), [owner]);
    }
}

const PIECES: &[&str] = &[
    "\n", " ", "\\", "[", "]", "^", "!", "*", "**", "/", "#", "@", "@a", "{", "(", ".", "语", "a",
];

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_file_names_only_accounts_that_it_holds(pieces in vec(select(PIECES), 0..24)) {
        let text = pieces.concat();
        for dialect in [ForgeKind::GitHub, ForgeKind::GitLab, ForgeKind::Gitea] {
            for owner in CodeOwners::parse(&text, dialect).find_owners("a/a") {
                let written = format!("@{owner}");
                prop_assert!(text.contains(&written) && owner.is_ascii());
            }
        }
    }

    #[test]
    fn a_last_line_for_a_path_takes_it_over(before in vec("[ab*/]{1,6}", 0..5), path in "[ab]{1,2}(/[ab]{1,2}){0,2}") {
        let text = format!("{} @earlier\n/{path} @last", before.join(" @earlier\n"));
        let owners = CodeOwners::parse(&text, ForgeKind::GitHub);
        prop_assert_eq!(owners.find_owners(&path), ["last"]);
        let elsewhere = format!("c/{path}");
        prop_assert!(!owners.find_owners(&elsewhere).contains(&"last"));
    }
}
