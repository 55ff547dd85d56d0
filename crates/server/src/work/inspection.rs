//! Evaluates the conditions of an `approve` card as a run would, without writing anything.

use firstpass_pull_request::{ApprovalCondition, ApprovalDecision, StepResults, UnblockedRevision};
use firstpass_report::Report;
use firstpass_store::Card;

use super::job::LoadedPull;
use crate::{Error, Server};

pub struct ApprovalPreview {
    pub conditions: Vec<ApprovalCondition>,
    /// `None` if the pull request's revision has changed.
    pub report: Option<Report>,
}

pub async fn preview_approval(server: Server, gate: Card) -> Result<ApprovalPreview, Error> {
    let (config, pull) = (server.config(), gate.get_pull());
    let unmet = |state: String| {
        Ok(ApprovalPreview {
            conditions: vec![ApprovalCondition { is_met: false, state }],
            report: None,
        })
    };
    let Some((host, id)) = config.resolve_pull(&pull).filter(|_| config.is_allowed(&pull.repo))
    else {
        return unmet("the repository is not on the allowlist".to_owned());
    };
    if config.no_approval.matches(&pull.repo) || config.shadow.matches(&pull.repo) {
        return unmet("approving is disabled for the repository".to_owned());
    }
    let revision = gate
        .get_revision()
        .ok_or_else(|| Error::Failed(format!("card {} has no `head` or `merge_base`", gate.id)))?;
    let forge_pull = host.forge.get_pull(&id).await?;
    if forge_pull.head != revision.head {
        return unmet(format!(
            "the head is now `{}`, which needs a review of its own",
            forge_pull.head
        ));
    }
    let store = server.store();
    let checks = async { Ok(host.forge.list_required_checks(&forge_pull).await?) };
    let (loaded_pull, checks) =
        tokio::try_join!(LoadedPull::load_job(&config, host, &store, &pull, &forge_pull), checks)?;
    let empty_results = StepResults::default();
    let pull_state = loaded_pull.build_state(&empty_results);
    let unblocked = UnblockedRevision { head: &revision.head, merge_base: &revision.merge_base };
    if pull_state.decide_approval(unblocked, &checks) == ApprovalDecision::Moved {
        return unmet(
            "the pull request has another merge base, and so is another change".to_owned(),
        );
    }
    let state = "this commit is still the head, on the same merge base".to_owned();
    let mut conditions = vec![ApprovalCondition { is_met: true, state }];
    conditions.extend(pull_state.list_approval_conditions(&checks));
    if config.is_paused(&pull.repo) {
        conditions.push(ApprovalCondition {
            is_met: false,
            state: "the repository is paused".to_owned(),
        });
    }
    Ok(ApprovalPreview { conditions, report: Some(pull_state.build_report()) })
}
