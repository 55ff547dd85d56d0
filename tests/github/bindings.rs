//! Model bindings for pull requests, in the terminal and in a job.

use firstpass_testkit::assert_contains;
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_testkit::shop::TWO_DEFECTS;
use serde_json::json;

use crate::fixture::Fixture;

#[test]
fn a_job_in_a_fork_of_a_bound_repository_sends_no_code_until_a_model_is_named() {
    let mut fixture = Fixture::open_pull(&TWO_DEFECTS);
    let inside =
        FakeModel::start(|_| FakeResponse::from_json(json!({"summary": "Fine.", "findings": []})));
    let config = fixture.user.home().join("bound.toml");
    let section = "[models.intranet]\nname = 'inside'\nrepos = ['upstream/shop']";
    std::fs::write(&config, format!("{section}\nbase_url = '{}'", inside.get_url())).unwrap();
    fixture.variables.push(("FIRSTPASS_CONFIG", config.display().to_string()));

    let event = fixture.forge.get_last_event();
    for outcome in [
        fixture.run_command(&["review", &fixture.pull.get_reference()]),
        fixture.run_ci(&event, &[]).0,
    ] {
        assert_eq!(outcome.code, 2, "{outcome:#?}");
        assert_contains(&outcome.stderr, "acme/shop may be a fork of upstream/shop");
    }
    assert_eq!(fixture.run_ci(&event, &["--use-model", "intranet"]).0.code, 0);
    assert_eq!((fixture.list_called_roles().len(), inside.list_requests().len()), (0, 1));
}
