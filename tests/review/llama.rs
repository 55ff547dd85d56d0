//! A real llama.cpp server with a model so small that it mostly hallucinates.
//!
//! Start it with `scripts/local-model 135m 8080`, and set `LLAMA_CPP_URL=http://127.0.0.1:8080`.

use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::Sandbox;
use serde_json::Value;

use crate::world::*;

const SETTINGS: &str = "[model]\ncontext_tokens = 8192\nmax_output_tokens = 128\nconcurrency = 1\n\
    silence_timeout_secs = 600\n[review]\nmin_severity = 'suggestion'";

#[test]
#[ignore = "needs llama.cpp: set LLAMA_CPP_URL"]
fn nothing_that_a_tiny_model_invents_is_shown_and_its_failures_are_not_clean() {
    let url = std::env::var("LLAMA_CPP_URL").expect("LLAMA_CPP_URL names the server");
    let user = Sandbox::new(BINARY).model(url).config(SETTINGS);
    let guard = "def drop(user):\n    require_admin(user)\n    erase()\n";
    let repo =
        create_change(&[("cart.py", CART_BEFORE), ("admin.py", guard)], &[("cart.py", CART)]);
    repo.write_file("admin.py", guard.replace("    require_admin(user)\n", ""));
    repo.create_commit("Simplify dropping");

    // Without tools the server enforces the schema; with tools the output is unconstrained.
    for (commit, effort) in [("HEAD~", "quick"), ("HEAD", "standard")] {
        let outcome = user
            .run_command(repo.path(), &["review", commit, "--effort", effort, "--format", "json"]);
        let report = outcome.parse_json();
        println!("{report:#}");
        assert!(report["usage"]["input_tokens"].as_u64().unwrap() > 1_000);
        assert!(report["usage"]["output_tokens"].as_u64().unwrap() > 0);
        let failures = report["failures"].as_array().unwrap();
        for failure in failures {
            // The reply may be invalid, but the HTTP request must succeed.
            assert_contains(failure, "reply");
            assert_not_contains(failure, "http://");
        }
        let failed = collect_field(&report["files"], "status") != ["reviewed"];
        assert_eq!((outcome.code, failures.is_empty()), (if failed { 3 } else { 0 }, !failed));
        assert_eq!(report["complete"], !failed);
        assert!(!failed || report["verdict"] == "incomplete" || report["verdict"] == "blocked");
        for list in ["findings", "unconfirmed"] {
            report[list].as_array().unwrap().iter().for_each(|it| assert_real(&repo, &report, it));
        }
    }
}

fn assert_real(repo: &Repo, report: &Value, finding: &Value) {
    let commit = report[if finding["side"] == "old" { "base" } else { "head" }].as_str().unwrap();
    let text = repo.run_git(&["show", &format!("{commit}:{}", finding["path"].as_str().unwrap())]);
    let index = |number: &Value| number.as_u64().unwrap() as usize - 1;
    let (code, shift) = (&finding["code"]["lines"], index(&finding["code"]["first_line"]));
    for line in index(&finding["start_line"])..=index(&finding["end_line"]) {
        assert_eq!(code[line - shift], text.lines().nth(line).unwrap());
    }
}
