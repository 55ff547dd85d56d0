//! A pull request from opening to approval, with webhooks sent by Gitea itself.

use firstpass_testkit::gitea::RealGitea;
use firstpass_testkit::node::{ADMIN_TOKEN, ServerProcess, wait_for_value, wait_until};
use firstpass_testkit::sandbox::Sandbox;
use firstpass_testkit::scenario::{
    LABEL, commit_to_work_branch, create_sample_repo, write_and_commit,
};
use firstpass_testkit::shop::*;
use firstpass_testkit::site::{Check, CommentLocation, NewPull, TestForge};
use firstpass_testkit::{assert_contains, assert_not_contains, scripted};
use serde_json::{Value, json};

#[test]
#[ignore = "needs Gitea: run .ci/check-gitea"]
fn a_pull_request_is_reviewed_fixed_and_approved_only_after_an_unblock() {
    let repo = create_sample_repo(&[(".firstpass.toml", "pull_request.commit_status = true")]);
    let (gitea, model) =
        (RealGitea::start(&repo), scripted::start_scripted_model(&Default::default()));
    let user = Sandbox::new(env!("CARGO_BIN_EXE_firstpass"))
        .model(model.get_url())
        .config("[server]\npoll_secs = 0")
        .env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN)
        .env("FIRSTPASS_REPOS", gitea.get_repository());
    let user =
        gitea.list_variables().into_iter().fold(user, |user, (name, value)| user.env(name, value));
    let node = ServerProcess::start(&user);
    gitea.add_webhook(&format!("{}/webhook/gitea", node.get_url()), &["pull_request"]);
    let rule = json!({
        "rule_name": "trunk", "required_approvals": 1,
        "enable_status_check": true, "status_check_contexts": ["firstpass", "build"],
    });
    gitea.call_api("operator", "POST", "branch_protections", rule);

    commit_to_work_branch(&repo, &TWO_DEFECTS);
    let pull = gitea.open_pull(&repo, NewPull::default());
    let has_status = |state: &str| pull.list_statuses().iter().any(|it| it.state == state);
    let summary = || pull.list_comments().remove(0).body;
    wait_until("the review", || has_status("failure"));
    let locations: Vec<CommentLocation> =
        pull.list_threads().into_iter().map(|thread| thread.location).collect();
    assert_eq!(
        locations,
        [CommentLocation::new("cart.py", 7..=7), CommentLocation::new("stock.py", 2..=2)]
    );
    let shown = gitea.call_api("author", "GET", "pulls/1/reviews", Value::Null)[0]["id"].clone();
    let shown =
        gitea.call_api("author", "GET", &format!("pulls/1/reviews/{shown}/comments"), Value::Null);
    for (comment, defect) in shown.as_array().unwrap().iter().zip([DIVISION, QUERIES]) {
        assert!(comment["diff_hunk"].as_str().unwrap().ends_with(defect.line), "{comment}");
    }
    assert_eq!(pull.list_labels(), [LABEL]);
    assert!(gitea.get_traffic().list_git_requests().iter().any(|it| it.status == 200));

    pull.post_reply("maintainer", pull.list_threads()[1].id(), "@firstpass ask Why?");
    let answer = wait_for_value("the answer", || pull.list_threads()[1].comments.get(2).cloned());
    assert_contains(&answer.body, scripted::ANSWER);
    assert_not_contains(&summary(), "LGTM");

    write_and_commit(&repo, &[("cart.py", FIXED_CART), ("stock.py", BATCHED_STOCK)], "Mend both");
    let head = pull.push_head(&repo);
    let gate = wait_for_value("the approve card", || {
        node.list_items("/api/v1/cards?kind=approve&state=blocked", "cards").pop()
    });
    wait_until("the board to be idle", || node.is_idle());
    assert_contains(&summary(), "LGTM");
    pull.list_threads()
        .iter()
        .for_each(|thread| assert_contains(&thread.comments[0].body, "Fixed in"));
    assert!(has_status("success") && pull.list_labels().is_empty());
    assert_eq!(pull.list_approvals(), [""; 0]);

    gitea.report_check(&head, "build", Check::Passed);
    let unblock = format!("/api/v1/cards/{}/unblock", gate["id"]);
    assert_eq!(node.call_api(ADMIN_TOKEN, "POST", &unblock).status, 200);
    wait_until("the approval", || pull.list_approvals() == [head.as_str()]);
    // The merge passes branch protection only if Gitea counts the approval and the status.
    pull.merge();
    assert_eq!((pull.list_threads().len(), pull.list_comments().len()), (2, 1));
    assert_not_contains(&node.read_log(), &gitea.get_token());
}
