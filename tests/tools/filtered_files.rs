//! The plaintext of encrypted files reaches no model, through any command or tool.

use firstpass_testkit::repo::Repo;
use serde_json::{Value, json};

use crate::support::*;
use crate::world::*;

const SECRET_WORD: &str = "xylophone";

/// An edit of `cart.py`, and a touched, an edited and a new encrypted file that all call it.
fn create_repo() -> Repo {
    let plaintext = |name: &str| {
        format!("from cart import *\ndef {name}():\n    return summarise([{SECRET_WORD}])\n")
    };
    let repo = Repo::new();
    repo.run_git(&["config", "filter.seal.clean", "tr a-z n-za-m"]);
    repo.write_file(".gitattributes", "private/** filter=seal diff=seal\n");
    repo.write_file("cart.py", CART_BEFORE);
    for name in ["touched", "edited"] {
        repo.write_file(&format!("private/{name}.py"), plaintext(name));
    }
    repo.create_commit("Start");
    repo.write_file("cart.py", CART);
    repo.write_file("private/touched.py", plaintext("touched"));
    repo.write_file("private/edited.py", plaintext("edited_again"));
    repo.write_file("private/new.py", plaintext("new"));
    repo
}

#[track_caller]
fn assert_skipped(report: &Value) {
    assert_eq!(report["complete"], true, "{report:#}");
    assert_eq!(find_file_entry(report, "cart.py")["status"], "reviewed");
    for path in ["private/edited.py", "private/new.py"] {
        assert_eq!(find_file_entry(report, path)["status"], "skipped");
        assert_contains(&find_file_entry(report, path)["reason"], "filter");
    }
}

#[test]
fn no_target_or_tool_sends_the_plaintext() {
    let calls = vec![
        ("read_file", json!({"path": "private/touched.py"})),
        ("read_file", json!({"path": "private/new.py"})),
        ("search", json!({"query": "summarise"})),
        ("find_symbol", json!({"name": "touched"})),
        ("tool_probe", json!({})),
    ];
    let options = "reviewer = true\nfiles = true\nunsandboxed = true";
    let settings = format_tool("echo worktree: $(LC_ALL=C ls -A); grep -r . .", &[], options);
    let fixture = create_tool_call_fixture(create_repo(), calls).with_config(&settings);
    let repo = &fixture.repo;
    assert_skipped(&fixture.get_report());
    assert_contains(&list_tool_results(&fixture)[4], "worktree: .gitattributes cart.py\n");
    assert_skipped(
        &McpClient::connect(&fixture).call_tool("review", json!({}))["structuredContent"],
    );
    assert_skipped(
        &fixture.user.run_command(repo.path(), &["scan", "--format", "json"]).parse_json(),
    );

    repo.run_git(&["add", "--all"]);
    assert_skipped(&fixture.get_report_with_status(0, &["--staged"]));
    let diff = repo.run_git(&["-c", "diff.seal.textconv=tr n-za-m a-z <", "diff", "--cached"]);
    assert_contains(&diff, SECRET_WORD);
    repo.write_file("../change.diff", diff);
    assert_skipped(&fixture.get_report_with_status(0, &["--diff", "../change.diff"]));

    for request in fixture.model.list_requests() {
        assert_not_contains(&request.body, SECRET_WORD);
    }
}

/// `query.py` is edited under the filter `driver`, which converts it to upper case.
fn create_filtered_repo(driver: &str) -> Repo {
    let repo = Repo::new();
    repo.run_git(&["config", &format!("filter.{driver}.clean"), "tr a-z A-Z"]);
    repo.write_file(".gitattributes", format!("query.py filter={driver}\n"));
    repo.write_file("query.py", "limit = 1\n");
    repo.create_commit("Start");
    repo.write_file("query.py", format!("limit = {SECRET_WORD}\n"));
    repo
}

#[test]
fn an_unknown_filter_neither_leaks_the_working_tree_nor_passes_it_as_clean() {
    let fixture = Fixture::without_findings(create_filtered_repo("custom"));
    let report = fixture.get_report_with_status(3, &["--fail-on", "blocker"]);
    assert_eq!(report["verdict"], "incomplete");
    assert_contains(&find_file_entry(&report, "query.py")["reason"], "--staged");

    fixture.repo.run_git(&["add", "--all"]);
    assert_eq!(
        find_file_entry(&fixture.get_report_with_status(0, &["--staged"]), "query.py")["status"],
        "reviewed"
    );
    assert_contains(&fixture.model.list_requests()[0].body, &SECRET_WORD.to_uppercase());
    for request in fixture.model.list_requests() {
        assert_not_contains(&request.body, SECRET_WORD);
    }
}

#[test]
fn a_notebook_filter_exempts_nothing() {
    let fixture = Fixture::without_findings(create_filtered_repo("nbstripout"));
    assert_eq!(find_file_entry(&fixture.get_report(), "query.py")["status"], "reviewed");
}
