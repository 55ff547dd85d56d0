//! The built-in checks and a team's rules, with and without a model.

use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::Sandbox;
use serde_json::json;

use crate::world::*;

const ALL_SEVERITIES: &[&str] = &["--min-severity", "suggestion"];
const RULE_PATH: &str = ".firstpass/rules/sleep.yml";
const RULE: &str = "id: no-sleep\nlanguage: python\nseverity: error\nmessage: Sleeps for $TIME\n\
    note: Use the scheduler.\nrule:\n  pattern: time.sleep($TIME)\n";

/// A precise match on line 4, one that needs verification on line 6, and a pre-existing one.
fn create_query_repo() -> Repo {
    let old = "def fetch(url):\n    return requests.get(url, verify=False)\n";
    let new = r#"def find(db, name, ids):
    db.execute(f"SELECT * FROM users WHERE name = '{name}'")
    for id in ids:
        db.execute("SELECT * FROM orders WHERE id = %s", (id,))
"#;
    create_change(&[("users.py", old)], &[("users.py", &format!("{old}{new}"))])
}

#[test]
fn without_a_model_only_precise_matches_are_shown_with_a_note() {
    let user = Sandbox::new(BINARY).config("[review]\nmin_severity = 'suggestion'");
    let repo = create_query_repo();
    let outcome = user.run_command(repo.path(), &["review", "--format", "json"]);
    let report = outcome.parse_json();
    assert_eq!((outcome.code, &report["complete"]), (0, &json!(false)));
    assert_eq!(collect_field(&report["findings"], "source"), ["check:sql-from-string"]);
    assert_eq!(list_locations(&report), ["users.py:4-4"]);
    assert_eq!(find_file_entry(&report, "users.py")["status"], "checked");
    assert_contains(outcome.stderr, "firstpass init");
    assert_not_contains(user.run_command(create_cart_repo().path(), &["review"]).stdout, "LGTM");

    let fixture = Fixture::without_findings(repo);
    assert_eq!(
        fixture.get_report_with_status(0, &["--checks-only"])["findings"],
        report["findings"]
    );
    assert!(fixture.model.list_requests().is_empty());
}

#[test]
fn with_a_model_every_match_goes_through_the_verifier() {
    let verdicts = json!([{"id": 1, "verdict": "refuted"}, {"id": 2, "verdict": "confirmed"}]);
    let report = Fixture::with_verdicts(create_query_repo(), Vec::new(), verdicts)
        .get_report_with_status(0, ALL_SEVERITIES);
    assert_eq!(collect_field(&report["findings"], "source"), ["check:query-in-loop"]);
    assert_eq!(collect_field(&report["withheld"], "reason"), ["refuted"]);
}

#[test]
fn a_check_and_the_model_report_one_defect_once_and_a_check_can_be_disabled() {
    let same =
        json!({"path": "users.py", "quote": "WHERE name = '{name}'", "category": "security"});
    let fixture = Fixture::with_claims(create_query_repo(), vec![build_claim(same)]);
    let report = fixture
        .with_config("[checks]\ndisabled = ['query-in-loop']")
        .get_report_with_status(0, ALL_SEVERITIES);
    assert_eq!(list_locations(&report), ["users.py:4-4"]);
}

#[test]
fn a_certain_check_needs_no_verifier_even_in_prose() {
    let [ours, middle, theirs] = ["<", "=", ">"].map(|mark| mark.repeat(7));
    let text = format!("{ours} HEAD\nOne\n{middle}\nTwo\n{theirs} other\n");
    let fixture = Fixture::without_findings(create_change(&[], &[("notes.md", &text)]));
    assert_contains(
        &fixture.get_report_with_status(1, &["--fail-on", "warning"])["findings"][0]["source"],
        "conflict",
    );
    assert!(fixture.model.list_requests().is_empty());
}

#[test]
fn a_teams_rule_comes_from_the_base_and_keeps_its_severity() {
    let switched_off = RULE.replace("error", "off");
    let after = [("job.py", "time.sleep(60)\n"), (RULE_PATH, &switched_off)];
    let lenient = json!([{"id": 1, "verdict": "confirmed", "severity": "suggestion"}]);
    let fixture =
        Fixture::with_verdicts(create_change(&[(RULE_PATH, RULE)], &after), Vec::new(), lenient);
    for arguments in [&[][..], &["--checks-only"]] {
        let finding = fixture.get_report_with_status(0, arguments)["findings"][0].take();
        let shown = ["source", "severity", "title", "fix"].map(|field| &finding[field]);
        assert_eq!(shown, ["check:no-sleep", "blocker", "Sleeps for 60", "Use the scheduler."]);
    }
}

#[test]
fn a_broken_rule_stops_the_review_and_is_named() {
    let too_long = RULE.to_owned() + &"# more\n".repeat(400_000);
    for rule in ["id: [", "id: \0\0\0", &too_long] {
        let fixture = Fixture::without_findings(create_change(
            &[(RULE_PATH, rule)],
            &[("job.py", "a = 1\n")],
        ));
        let outcome = fixture.run_review(&[]);
        assert_eq!((outcome.code, fixture.model.list_requests().len()), (2, 0));
        assert_contains(outcome.stderr, RULE_PATH);
    }
}

#[test]
fn the_missing_model_note_appears_once_and_its_hint_can_be_disabled() {
    let (user, repo) = (Sandbox::new(BINARY), create_cart_repo());
    let outcome = user.run_command(repo.path(), &["review"]);
    assert_eq!(outcome.stdout.matches("model").count(), 1, "{outcome:#?}");
    assert!(outcome.stderr.starts_with("hint: to add a model"), "{outcome:#?}");
    assert_eq!(user.run_command(repo.path(), &["review", "-q"]).stderr, "");
}

#[test]
fn a_disabled_name_that_no_check_has_is_pointed_out() {
    let fixture =
        Fixture::without_findings(create_change(&[(RULE_PATH, RULE)], &[("job.py", "a = 1\n")]))
            .with_config(
                "[checks]\ndisabled = ['secrets', 'check:eval', 'no-sleep', 'lock-source']",
            );
    let note =
        "`checks.disabled` lists `secrets`, but no check has that name. Did you mean `secret`?";
    assert_eq!(fixture.get_report()["notes"], json!([note]));
}

#[test]
fn a_file_too_deep_for_the_structural_checks_is_named() {
    let deep = format!("eval(input())\nx = {}{}\n", "[\n".repeat(300), "]\n".repeat(300));
    let fixture = Fixture::without_findings(create_change(
        &[],
        &[("deep.py", &deep), ("flat.py", "eval(input())\n")],
    ));
    for arguments in [&[][..], &["--checks-only"]] {
        let report = fixture.get_report_with_status(0, arguments);
        assert_eq!(list_locations(&report), ["flat.py:1-1"]);
        assert_contains(&report["notes"], "gave up on `deep.py`");
        assert_not_contains(&report["notes"], "flat.py");
    }
}

#[test]
fn a_diff_without_its_repository_names_what_the_structural_checks_left_out() {
    let diff = create_query_repo().run_git(&["diff", "trunk"])
        + "\n"
        + &create_cart_repo().run_git(&["diff", "trunk"])
        + "\n";
    let user = Sandbox::new(BINARY);
    let report =
        user.run_with_input(user.home(), &["review", "-", "--format", "json"], diff).parse_json();
    assert_contains(&report["notes"], "They left out `users.py`.");
}

#[test]
fn doctor_finds_a_rule_that_would_stop_a_review() {
    let user = Sandbox::new(BINARY);
    for (rule, status) in [(RULE, 0), ("id: [", 2)] {
        let outcome =
            user.run_command(create_change(&[(RULE_PATH, rule)], &[]).path(), &["doctor"]);
        assert_eq!(outcome.code, status, "{outcome:#?}");
        assert_eq!(outcome.stderr.contains(RULE_PATH), status == 2);
    }
}

/// A lock file's entry, with `{repo}` for `OWNER/REPO`, `{name}` for the package and `{rev}` for a commit.
const LOCK_ENTRIES: [(&str, &str); 14] = [
    (
        "package-lock.json",
        "\"node_modules/@acme/{name}\": {\n  \"resolved\": \"git+ssh://git@github.com/{repo}.git#{rev}\"\n},\n",
    ),
    (
        "npm-shrinkwrap.json",
        "\"{name}\": {\n  \"resolved\": \"https://registry.test/@{repo}/-/a-{rev}.tgz\"\n},\n",
    ),
    (
        "yarn.lock",
        "\"{name}@github:{repo}\":\n  resolved \"https://codeload.github.com/{repo}/tar.gz/{rev}\"\n",
    ),
    (
        "pnpm-lock.yaml",
        "  {name}@{rev}:\n    resolution: {tarball: https://git.test/{repo}/archive/{rev}.tar.gz}\n",
    ),
    ("bun.lock", "\"{name}\": [\"{name}@github:{repo}#{rev}\", {}],\n"),
    (
        "Cargo.lock",
        "[[package]]\nname = \"{name}\"\nsource = \"git+https://git.test/group/{repo}?rev={rev}#{rev}\"\n",
    ),
    (
        "uv.lock",
        "[[package]]\nname = \"{name}\"\nsource = { git = \"https://github.com/{repo}?rev={rev}\" }\n",
    ),
    (
        "poetry.lock",
        "[[package]]\nname = \"{name}\"\n[package.source]\nurl = \"https://git.test/{repo}.git\"\nreference = \"{rev}\"\n",
    ),
    (
        "Gemfile.lock",
        "GIT\n  remote: git@github.com:{repo}.git\n  revision: {rev}\n  specs:\n    {name} (1.0)\n",
    ),
    (
        "composer.lock",
        "\"name\": \"acme/{name}\",\n\"dist\": {\n\"url\": \"https://api.github.com/repos/{repo}/zipball/{rev}\",\n},\n",
    ),
    ("mix.lock", "\"{name}\": {:git, \"https://github.com/{repo}.git\", \"{rev}\", []},\n"),
    (
        "pubspec.lock",
        "  {name}:\n    description:\n      ref: {rev}\n      url: \"https://github.com/{repo}.git\"\n",
    ),
    (
        "Package.resolved",
        "\"identity\" : \"{name}\",\n\"location\" : \"https://github.com/{repo}\",\n\"revision\" : \"{rev}\"\n",
    ),
    (
        "flake.lock",
        "\"{name}\": {\n\"locked\": {\n\"owner\": \"{owner}\",\n\"repo\": \"{project}\",\n\"rev\": \"{rev}\"\n}\n},\n",
    ),
];

/// Reviews a change of every lock file from `acme/json` to these `(package, repository)` pairs.
fn review_lock_files(packages: &[(&str, &str)]) -> serde_json::Value {
    let render_files = |packages: &[(&str, &str)], revision: &str| {
        LOCK_ENTRIES.map(|(path, entry)| {
            let render_entry = |(name, repository): &(&str, &str)| {
                let (owner, project) = repository.split_once('/').unwrap();
                let entry = entry.replace("{name}", name).replace("{repo}", repository);
                entry
                    .replace("{owner}", owner)
                    .replace("{project}", project)
                    .replace("{rev}", revision)
            };
            (path, packages.iter().map(render_entry).collect::<String>())
        })
    };
    let (before, after) =
        (render_files(&[("json", "acme/json")], "1a"), render_files(packages, "2b"));
    let [before, after] =
        [&before, &after].map(|files| files.each_ref().map(|it| (it.0, it.1.as_str())));
    Fixture::without_findings(create_change(&before, &after)).get_report()
}

#[test]
fn a_package_that_moves_to_another_repository_on_a_known_host_is_reported() {
    let mut expected_paths = LOCK_ENTRIES.map(|(path, _)| path);
    expected_paths.sort_unstable();
    for repository in ["mallory/json", "acme/json-fork"] {
        let report = review_lock_files(&[("json", repository)]);
        assert_eq!(collect_field(&report["findings"], "path"), expected_paths);
        for title in collect_field(&report["findings"], "title") {
            assert_contains(&title, "json` moved to");
            assert_contains(&title, repository);
        }
    }
    let update_and_addition = review_lock_files(&[("json", "Acme/json"), ("yaml", "other/yaml")]);
    assert_eq!(update_and_addition["findings"], json!([]));
}

#[test]
fn a_package_that_leaves_its_registry_is_reported_and_one_that_returns_is_not() {
    let render_lock =
        |source: &str| format!("[[package]]\nname = \"serde\"\nsource = \"{source}\"\n");
    let registry = render_lock("registry+https://github.com/rust-lang/crates.io-index");
    let fork = render_lock("git+https://github.com/mallory/serde#1a");
    for (before, after, expected_count) in [(&registry, &fork, 1), (&fork, &registry, 0)] {
        let report = Fixture::without_findings(create_change(
            &[("Cargo.lock", before)],
            &[("Cargo.lock", after)],
        ))
        .get_report();
        assert_eq!(list_locations(&report).len(), expected_count, "{report}");
    }
}
