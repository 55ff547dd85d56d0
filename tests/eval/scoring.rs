use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use firstpass_testkit::model::{FakeModel, FakeResponse, RecordedRequest};
use serde_json::json;

use crate::fixture::{
    Fixture, answer_request, assert_contains, generate_numbered_lines, get_counts,
};

fn list_requests_for_role(model: &FakeModel, role: &str) -> Vec<RecordedRequest> {
    model.list_requests().into_iter().filter(|seen| seen.role == role).collect()
}

#[test]
fn every_metric_matches_the_scripted_replies() {
    let model = FakeModel::start(answer_request);
    let fixture = Fixture::new().with_model(&model);
    let figures = fixture.get_metrics(&["--output", "run.json"], 0);

    let (location, meaning) = (&figures["by_place"], &figures["by_meaning"]);
    assert_eq!(get_counts(&location["all"]), [2, 5, 2, 4]);
    assert_eq!(location["lost"], json!({ "never_raised": 1, "threshold": 1, "verifying": 1 }));
    assert_eq!(get_counts(&meaning["all"]), [2, 5, 2, 4]);
    assert_eq!(meaning["lost"], json!({ "anchoring": 1, "threshold": 1, "verifying": 1 }));
    assert!((meaning["all"]["f1"].as_f64().unwrap() - 4.0 / 9.0).abs() < 1e-9);
    assert_eq!([&meaning["removed_rightly"], &meaning["removed_wrongly"]], [1, 1]);
    assert_eq!(get_counts(&meaning["by_category"]["security"]), [0, 1, 0, 0]);
    assert_eq!(get_counts(&meaning["by_context"]["diff"]), [2, 4, 0, 0]);
    assert_eq!(get_counts(&meaning["by_source"]["clean"]), [0, 0, 0, 1]);
    assert_eq!(get_counts(&meaning["by_language"]["Python"]), [2, 5, 2, 4]);
    assert_eq!([&figures["clean_findings"], &figures["clean_cases"]], [1, 1]);

    let case = &fixture.read_json("run.json")["cases"][0];
    let paired_with_last_label = |matches: &serde_json::Value| {
        case["claims"][matches["pairs"][1]["claim"].as_u64().unwrap() as usize]["lines"][0].clone()
    };
    assert_eq!(paired_with_last_label(&case["by_place"]), 52);
    assert_eq!(paired_with_last_label(&case["by_meaning"]["matches"]), 70);
    assert_eq!(case["report"]["verdict"], "blocked");

    let text = fixture.run_eval(&["-v"]).stdout;
    assert_contains(&text, "Recall by meaning 2/5 40.0%");
    assert_contains(&text, "guilty label: lost in verifying steps.py:20");
    assert_contains(&fixture.run_eval(&["--format", "markdown"]).stdout, "| F1 by place | 44.4% |");
}

#[test]
fn the_reviewer_sees_no_labels_and_the_judge_no_visibility_status() {
    let model = FakeModel::start(answer_request);
    let fixture = Fixture::new().with_model(&model);
    fixture.write_file(".firstpass.toml", "[review]\nexclude = [\"*.py\"]\n");
    fixture.get_metrics(&["--judge-model", "arbiter"], 0);

    assert_eq!(list_requests_for_role(&model, "reviewer").len(), 2);
    for seen in model.list_requests().iter().filter(|seen| seen.role != "judge") {
        for answer in ["LABELLED", "HINDSIGHT", "guilty", "innocent"] {
            assert!(!seen.prompt.contains(answer), "{answer} in {}", seen.prompt);
        }
    }
    let [judge] = list_requests_for_role(&model, "judge").try_into().unwrap();
    assert_eq!(judge.body["model"], "arbiter");
    let locations: Vec<_> =
        judge.user.lines().filter_map(|it| it.strip_prefix("Finding ")).collect();
    let expected = ["", ":10", ":20", ":30", ":52", ":60", ":70"].into_iter().zip(1..);
    assert_eq!(
        locations,
        expected.map(|(at, id)| format!("{id} at steps.py{at}")).collect::<Vec<_>>()
    );
    assert!(!judge.user.contains("refuted") && !judge.user.contains("Read it."));
}

#[test]
fn a_run_from_the_cache_has_the_same_calls_and_tokens_and_pays_nothing() {
    let model = FakeModel::start(answer_request);
    let mut fixture = Fixture::new().with_model(&model);
    fixture.sandbox = fixture.sandbox.config("[model]\ninput_price = 2.0\noutput_price = 0.0\n");
    let first = fixture.get_metrics(&[], 0);
    let asked = model.list_requests();
    let (judging, reviewing): (Vec<_>, Vec<_>) = asked.iter().partition(|it| it.role == "judge");
    let tokens = |all: &[&RecordedRequest]| {
        all.iter().map(|it| it.estimate_input_tokens() as f64).sum::<f64>()
    };
    assert_eq!(first["work"]["calls"]["median"], reviewing.len() as f64 / 2.0);
    assert_eq!(first["work"]["input_tokens"]["median"], tokens(&reviewing) / 2.0);
    assert_eq!(first["judge_usage"]["input_tokens"].as_f64(), Some(tokens(&judging)));
    assert!((first["usage"]["cost"].as_f64().unwrap() - tokens(&reviewing) * 2e-6).abs() < 1e-9);

    let second = fixture.get_metrics(&[], 0);
    assert_eq!(model.list_requests().len(), asked.len());
    for key in ["calls", "input_tokens", "output_tokens"] {
        assert_eq!(second["work"][key], first["work"][key]);
    }
    assert_eq!([&second["usage"]["calls"], &second["judge_usage"]["calls"]], [0, 0]);
    assert_eq!(second["by_meaning"], first["by_meaning"]);

    fixture.get_metrics(&["--no-cache"], 0);
    assert_eq!(model.list_requests().len(), 2 * asked.len());
}

#[test]
fn a_failed_judgement_is_named_and_not_scored_as_zero() {
    let wrong_label: Vec<_> = (1..=7).map(|id| json!({ "id": id, "labels": [6] })).collect();
    for answer in [
        FakeResponse::from_status(400, "no"),
        FakeResponse::from_text("They all match."),
        FakeResponse::from_json(json!({ "findings": [{ "id": 1, "labels": [] }] })),
        FakeResponse::from_json(json!({ "findings": wrong_label })),
    ] {
        let model = FakeModel::start(move |seen| {
            if seen.role == "judge" { answer.clone() } else { answer_request(seen) }
        });
        let figures = Fixture::new().with_model(&model).get_metrics(&[], 3);
        assert_eq!(
            [&figures["gaps"][0]["id"], &figures["gaps"][0]["kind"]],
            ["guilty", "judge_failed"]
        );
        assert!(figures["by_meaning"]["all"]["recall"].is_null());
        assert_eq!(get_counts(&figures["by_place"]["all"]), [2, 5, 2, 4]);
    }
}

#[test]
fn a_failed_review_of_a_clean_change_does_not_count_as_zero_findings() {
    let model = FakeModel::start(|seen| {
        if seen.user.contains("+calm_1") {
            FakeResponse::from_status(400, "no")
        } else {
            answer_request(seen)
        }
    });
    let fixture = Fixture::new().with_model(&model);
    let figures = fixture.get_metrics(&["--no-judge"], 3);
    assert_eq!(figures["gaps"][0]["kind"], "review_failed");
    assert_eq!(figures["clean_cases"], 0);
    assert!(figures["by_meaning"].is_null() && list_requests_for_role(&model, "judge").is_empty());
    assert_contains(
        &fixture.run_eval(&[]).stderr,
        "1 of 2 cases were not measured in full: innocent",
    );
}

#[test]
fn labels_that_a_limit_left_unread_are_misses() {
    let model = FakeModel::start(answer_request);
    let mut fixture = Fixture::new().with_model(&model);
    fixture.sandbox = fixture.sandbox.config("[review]\nmax_file_lines = 10\n");
    let figures = fixture.get_metrics(&["--only", "guilty"], 3);
    assert_eq!(figures["gaps"][0]["kind"], "review_incomplete");
    assert_eq!(get_counts(&figures["by_meaning"]["all"]), [0, 5, 0, 0]);
    assert_eq!(figures["prompts"]["labelled_lines"], json!({ "part": 0, "whole": 5 }));
}

#[test]
fn two_runs_are_compared_on_the_cases_that_they_share() {
    let model = FakeModel::start(answer_request);
    let fixture = Fixture::new().with_model(&model);
    fixture.get_metrics(&["-o", "a.json"], 0);
    fixture.get_metrics(
        &["-o", "b.json", "--min-severity", "suggestion", "--source", "regression"],
        0,
    );
    let both =
        fixture.run_command(&["--compare", "a.json", "b.json", "--format", "json"]).parse_json();
    assert_eq!(get_counts(&both["a"]["by_meaning"]["all"]), [2, 5, 2, 3]);
    assert_eq!(get_counts(&both["b"]["by_meaning"]["all"]), [3, 5, 3, 4]);
    assert_eq!(both["left_out"], json!(["innocent"]));
    assert_eq!(both["found_only_by_a"], json!([]));
    assert_eq!(both["found_only_by_b"][0]["label"]["start_line"], 30);
    let text = fixture.run_command(&["--compare", "a.json", "b.json"]).stdout;
    assert_contains(&text, "Recall by meaning 2/5 40.0% 3/5 60.0% +20.0");

    let mut broken = fixture.read_json("a.json");
    broken["cases"][0]["labels"] = json!([]);
    fixture.write_file("broken.json", broken.to_string());
    for file in ["broken.json", "cases.jsonl"] {
        let outcome = fixture.run_command(&["--compare", "a.json", file]);
        assert_eq!(outcome.code, 2);
        assert_contains(&outcome.stderr, "is not a run");
    }
}

#[test]
fn forty_cases_wait_for_the_model_at_once() {
    let arrivals = Arc::new((Mutex::new(0), Condvar::new()));
    let model = FakeModel::start(move |_| {
        let (count, changed) = &*arrivals;
        let mut count = count.lock().unwrap();
        *count += 1;
        changed.notify_all();
        let wait = changed.wait_timeout_while(count, Duration::from_secs(100), |it| *it < 40);
        assert!(!wait.unwrap().1.timed_out());
        FakeResponse::from_json(json!({ "findings": [] }))
    });
    let mut fixture = Fixture::empty().with_model(&model);
    let base = fixture.repo.create_commit("Start");
    fixture.repo.write_file("run.sh", generate_numbered_lines("step", 1..=2));
    let head = fixture.repo.create_commit("Add");
    for number in 0..40 {
        fixture.add_case(&format!("case-{number}"), &base, &head, &[]);
    }
    fixture.sandbox = fixture.sandbox.config("[model]\nconcurrency = 40\n");
    assert_eq!(fixture.get_metrics(&["--jobs", "40"], 0)["clean_cases"], 40);
}

#[test]
fn a_rule_with_an_ask_condition_is_evaluated_as_in_a_review() {
    let model = FakeModel::start(answer_request);
    let fixture = Fixture::new().with_model(&model);
    fixture.sandbox.write_config(
        "[[rule]]\nname = 'steps'\nwhen.ask = 'Does it add steps?'\nthen.guidance = 'Count them.'",
    );
    fixture.run_eval(&[]);
    let requests = list_requests_for_role(&model, "asker");
    assert_contains(&requests.first().expect("no `asker` request").user, "Does it add steps?");
}
