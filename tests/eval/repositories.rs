use firstpass_testkit::model::{FakeModel, FakeResponse};
use serde_json::json;

use crate::fixture::{
    Fixture, answer_request, assert_contains, build_finding, build_label, create_sandbox,
    generate_numbered_lines, get_counts,
};

#[test]
fn only_the_commits_of_the_cases_are_fetched_and_only_once() {
    let fixture = Fixture::new();
    let remote = format!("file://{}/clones", fixture.dir.path().display());
    let args = ["cases.jsonl", "--remote", &remote, "--plan", "--format", "json"];
    let first = fixture.run_command(&args);
    assert_eq!(first.code, 0, "{first:#?}");
    let clone = fixture.sandbox.get_data_dir().join("cases/team+app");
    let log = fixture.repo.run_git(&[
        "--git-dir",
        clone.to_str().unwrap(),
        "log",
        "--all",
        "--topo-order",
        "--format=%s",
    ]);
    assert_eq!(log, "Add more\nAdd the steps\nStart\n");

    std::fs::remove_file(fixture.dir.path().join("clones/team/app")).unwrap();
    assert_eq!(fixture.run_command(&args).parse_json()["prompts"], first.parse_json()["prompts"]);
}

#[test]
fn unavailable_cases_are_reported_and_the_others_run() {
    let mut fixture = Fixture::new();
    let [base, head] =
        ["base", "head"].map(|end| fixture.cases[0][end].as_str().unwrap().to_owned());
    fixture.add_case("no-commit", &base, &"a".repeat(40), &[]);
    fixture.add_case("swapped", &head, &base, &[]);
    fixture.add_case("no-clone", &base, &head, &[]);
    fixture.cases[4]["repo"] = json!("team/other");
    for location in [["--clones", "clones"], ["--remote", "clones"]] {
        let outcome = fixture
            .run_command(&[&["cases.jsonl", "--plan", "--format", "json"], &location[..]].concat());
        assert_eq!(outcome.code, 3);
        assert_contains(
            &outcome.stderr,
            "3 of 5 cases were not measured in full: no-commit, swapped, no-clone",
        );
        assert_eq!(
            outcome.parse_json()["prompts"]["labelled_lines"],
            json!({ "part": 5, "whole": 5 })
        );
    }
}

#[test]
fn a_bare_clone_may_have_a_flat_name() {
    let fixture = Fixture::new();
    let bare = fixture.dir.path().join("flat/team+app");
    fixture.repo.run_git(&["clone", "--quiet", "--bare", ".", bare.to_str().unwrap()]);
    assert_eq!(fixture.run_command(&["cases.jsonl", "--clones", "flat", "--plan"]).code, 0);
}

#[test]
fn the_plan_counts_what_the_model_is_really_sent() {
    let model = FakeModel::start(|_| FakeResponse::from_json(json!({ "findings": [] })));
    let mut fixture = Fixture::empty().with_model(&model);
    fixture.repo.write_file("limits.py", "def ceiling_for(user):\n    return user.quota - 77\n");
    fixture.repo.write_file("far.py", "unrelated = 88\n");
    let base = fixture.repo.create_commit("Start");
    fixture.repo.write_file("app.py", "from limits import ceiling_for\nmost = ceiling_for(None)\n");
    let head = fixture.repo.create_commit("Use it");
    let mut seen = build_label("app.py", "new", 2);
    seen["needs"] = json!([
        { "path": "limits.py", "start_line": 1, "end_line": 2 },
        { "path": "far.py", "start_line": 1, "end_line": 1 },
    ]);
    fixture.add_case("one", &base, &head, &[seen, build_label("far.py", "new", 1)]);

    let prompts = &fixture.get_metrics(&["--plan"], 0)["prompts"];
    assert!(model.list_requests().is_empty());
    assert_eq!(prompts["needs"], json!({ "part": 1, "whole": 2 }));
    assert_eq!(prompts["labelled_lines"], json!({ "part": 1, "whole": 2 }));
    assert_contains(&fixture.run_eval(&["--plan", "-v"]).stdout, "one needed far.py:1");

    fixture.get_metrics(&[], 0);
    let prompt = &model.list_requests()[0].prompt;
    assert!(prompt.contains("quota - 77") && !prompt.contains("unrelated = 88"));
}

#[test]
fn widening_stops_at_the_size_moves_old_labels_and_hides_the_commit() {
    let model = FakeModel::start(|seen| match seen.role.as_str() {
        "reviewer" => FakeResponse::from_json(json!({
            "findings": [build_finding("new.py", "step_30 = run(30)", "Gone", "warning")]
        })),
        _ => answer_request(seen),
    });
    let mut fixture = Fixture::empty().with_model(&model);
    let repo = &fixture.repo;
    repo.create_commit("Start");
    repo.write_file("old.py", generate_numbered_lines("step", 1..=60));
    let wide_base = repo.create_commit("Add the steps");
    let head_lines = generate_numbered_lines("head", 1..=10);
    repo.write_file("old.py", head_lines.clone() + &generate_numbered_lines("step", 1..=60));
    repo.create_commit("Add ten lines above");
    repo.write_file("calm.py", generate_numbered_lines("calm", 1..=20));
    let base = repo.create_commit("Add twenty lines elsewhere");
    repo.delete_file("old.py");
    let kept = head_lines + &generate_numbered_lines("step", (1..=60).filter(|line| *line != 30));
    repo.write_file("new.py", kept.replace("head_5 = run(5)\n", ""));
    let head = repo.create_commit("CULPRIT\n\nCULPRIT");
    fixture.add_case(
        "one",
        &base,
        &head,
        &[build_label("old.py", "old", 40), build_label("old.py", "old", 5)],
    );

    let figures = fixture.get_metrics(&["--widen", "25", "--no-judge", "-o", "run.json"], 0);
    let case = &fixture.read_json("run.json")["cases"][0];
    assert_eq!(case["report"]["base"], wide_base);
    assert_eq!(case["changed_lines"], 20 + 9 + 1);
    let location = |at: usize| {
        json!(["path", "side", "start_line", "end_line"].map(|key| &case["labels"][at][key]))
    };
    assert_eq!(location(0), json!(["new.py", "old", 30, 30]));
    assert_eq!(location(1), json!(["new.py", "new", 4, 5]));
    assert_eq!(get_counts(&figures["by_place"]["all"]), [1, 2, 1, 1]);
    for seen in model.list_requests() {
        assert!(!seen.prompt.contains("CULPRIT") && !seen.prompt.contains("The case's title"));
    }

    let too_wide = fixture.get_metrics(&["--widen", "1000"], 3);
    assert_contains(too_wide["gaps"][0]["cause"].as_str().unwrap(), "to only 88 lines");
}

#[test]
fn the_examples_run_with_no_model_and_say_how_to_add_one() {
    // The example cases are directories, so the remote is never contacted.
    let args = ["eval", "examples/cases/cases.jsonl", "--remote", "/nowhere", "--format", "json"];
    let outcome = create_sandbox().run_command(env!("CARGO_MANIFEST_DIR"), &args);
    assert_eq!(outcome.code, 0, "{outcome:#?}");
    assert_contains(&outcome.stderr, "firstpass init");
    let figures = outcome.parse_json();
    assert_eq!(figures["cases"], 6);
    assert_eq!(figures["prompts"]["labelled_lines"], json!({ "part": 6, "whole": 6 }));
    assert_eq!(figures["prompts"]["needs"], json!({ "part": 2, "whole": 2 }));
    assert!(figures["by_place"].is_null());
}
