use firstpass_forge::{CiRun, CommentId, ForgeEvent, PullAction, User, parse_event};
use firstpass_testkit::gitlab::PROJECT;
use firstpass_testkit::site::{NewPull, Pull, TRUNK, TestForge};
use firstpass_types::ForgeKind;
use serde_json::{Value, json};

use super::GitLabFixture;

fn parse_payload(payload: &Value) -> Result<ForgeEvent, firstpass_forge::Error> {
    parse_event(ForgeKind::GitLab, "Some_Hook", payload.to_string().as_bytes()).map(|it| it.event)
}

fn read_ci_run(variables: &[(String, String)]) -> CiRun {
    let variable = |name: &str| variables.iter().rfind(|it| it.0 == name).map(|it| it.1.clone());
    CiRun::from_environment(&variable).unwrap().unwrap()
}

impl GitLabFixture {
    fn take_last_event(&self) -> ForgeEvent {
        let body = self.gitlab.take_webhooks().pop().unwrap().body;
        let payload = parse_event(ForgeKind::GitLab, "Some_Hook", &body).unwrap();
        assert_eq!(payload.host.as_deref(), Some(self.forge.host()));
        payload.event
    }
}

#[test]
fn each_action_has_its_event() {
    let fixture = GitLabFixture::new();
    let (pull, id, author) = (&fixture.pull, &fixture.id, || User::from_login("author"));
    let steps: [(&dyn Fn(), _); 7] = [
        (&|| (), PullAction::Opened),
        (&|| drop(fixture.push_file("a.py", "x = 1\n")), PullAction::Pushed),
        (&|| pull.set_draft(true), PullAction::MarkedDraft),
        (&|| pull.set_draft(false), PullAction::MarkedReady),
        (&|| pull.add_label("skip"), PullAction::Labelled),
        (&|| pull.set_base_branch(TRUNK), PullAction::Retargeted),
        (&|| pull.merge(), PullAction::Closed),
    ];
    for (step, action) in steps {
        step();
        assert_eq!(
            fixture.take_last_event(),
            ForgeEvent::Pull { pull: id.clone(), action, head: pull.get_head(), sender: author() }
        );
    }
    let note = pull.comment_on_line("author", "cart.py", 5, "Here");
    let (comment, body) = (CommentId::Inline(note), "Here".to_owned());
    assert_eq!(
        fixture.take_last_event(),
        ForgeEvent::Comment { pull: id.clone(), comment, body, sender: author() }
    );
    pull.resolve_thread("author", note);
    assert_eq!(
        fixture.take_last_event(),
        ForgeEvent::Review { pull: id.clone(), sender: author() }
    );
}

#[test]
fn old_hooks_are_read_and_others_ignored_or_refused() {
    let mut note = json!({
        "object_kind": "note", "project": {"path_with_namespace": PROJECT}, "merge_request": {"iid": 1},
        "object_attributes": {"id": 7, "noteable_type": "MergeRequest"},
    });
    assert!(matches!(
        parse_payload(&note),
        Ok(ForgeEvent::Comment { comment: CommentId::General(7), .. })
    ));
    note["project"]["path_with_namespace"] = "../..".into();
    assert!(parse_payload(&note).unwrap_err().to_string().contains("project.path_with_namespace"));
    note["object_attributes"]["noteable_type"] = "Issue".into();
    for payload in [note, json!({"object_kind": "push"}), json!([])] {
        assert!(matches!(parse_payload(&payload), Ok(ForgeEvent::Ignored { .. })), "{payload}");
    }
}

#[test]
fn a_job_knows_what_started_its_pipeline() {
    let fixture = GitLabFixture::with_pull(NewPull { is_fork: true, ..NewPull::default() });
    let run = read_ci_run(&fixture.pull.list_pipeline_variables());
    assert_eq!((run.event.pull(), run.is_restricted), (Some(&fixture.id), true));
    assert_eq!((run.kind, run.api_url), (ForgeKind::GitLab, Some(fixture.gitlab.get_api_url())));

    assert_eq!(
        read_ci_run(&fixture.gitlab.list_pipeline_variables("schedule")).event,
        ForgeEvent::Schedule
    );
    assert!(matches!(
        read_ci_run(&fixture.gitlab.list_pipeline_variables("push")).event,
        ForgeEvent::Ignored { .. }
    ));
    let chosen =
        [fixture.gitlab.list_pipeline_variables("web"), vec![("MERGE_REQUEST".into(), "7".into())]]
            .concat();
    assert_eq!(
        read_ci_run(&chosen).event,
        ForgeEvent::Manual { inputs: [("pr".into(), "7".into())].into() }
    );
}
