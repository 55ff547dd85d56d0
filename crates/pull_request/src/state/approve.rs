//! Decides whether a commit that an operator has unblocked may be approved. No I/O.

use firstpass_forge::{CheckState, PullState, RequiredCheck, Review, ReviewState};
use firstpass_report::Verdict;

use crate::snapshot::PullRequestSnapshot;
use crate::state::PullRequestState;

/// The revision that the operator unblocked.
#[derive(Clone, Copy, Debug)]
pub struct UnblockedRevision<'a> {
    pub head: &'a str,
    pub merge_base: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApprovalDecision {
    Approve,
    AlreadyApproved,
    /// The head or the merge base has changed.
    Moved,
    /// Describes each unmet condition, for the operator.
    Hold(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApprovalCondition {
    pub is_met: bool,
    /// A description of the condition's status, for the operator.
    pub state: String,
}

impl PullRequestState<'_> {
    pub fn has_approval_despite_findings(&self) -> bool {
        !self.review_state.list_open_findings().is_empty()
            && self.snapshot.list_bot_approvals().next().is_some()
            && !self.is_clean()
    }

    /// Whether the current change was fully reviewed, with no open finding or uncertain blocker.
    pub fn is_clean(&self) -> bool {
        self.review_state.build_report(self.snapshot, self.get_locale()).verdict == Verdict::Clean
    }

    pub fn decide_approval(
        &self,
        unblocked: UnblockedRevision<'_>,
        checks: &[RequiredCheck],
    ) -> ApprovalDecision {
        let PullRequestSnapshot { pull, change, .. } = self.snapshot;
        if pull.head != unblocked.head || change.merge_base != unblocked.merge_base {
            return ApprovalDecision::Moved;
        }
        if self.snapshot.list_bot_approvals().any(|it| it.commit.as_deref() == Some(unblocked.head))
        {
            return ApprovalDecision::AlreadyApproved;
        }
        let conditions = self.list_approval_conditions(checks).into_iter();
        let unmet: Vec<String> = conditions.filter(|it| !it.is_met).map(|it| it.state).collect();
        if unmet.is_empty() { ApprovalDecision::Approve } else { ApprovalDecision::Hold(unmet) }
    }

    /// Evaluates the approval conditions for the current change.
    pub fn list_approval_conditions(&self, checks: &[RequiredCheck]) -> Vec<ApprovalCondition> {
        let met = |state: &str| ApprovalCondition { is_met: true, state: state.to_owned() };
        let unmet = |state: &str| ApprovalCondition { is_met: false, state: state.to_owned() };
        let mut conditions = vec![match self.snapshot.pull.state {
            PullState::Open => met("the pull request is open"),
            _ => unmet("the pull request is not open"),
        }];
        conditions.push(match self.review_state.list_open_findings().len() {
            0 if self.is_clean() => met("the review is complete, and nothing is open or in doubt"),
            count if self.is_clean() => {
                met(&format!("the review is complete; unconfirmed claims: {count}"))
            }
            0 => unmet("the change has no complete review that is free of doubt"),
            1 => unmet("a finding is open"),
            count => unmet(&format!("{count} findings are open")),
        });
        conditions.extend(checks.is_empty().then(|| met("the forge requires no checks")));
        for RequiredCheck { name, state } in checks {
            let check = |state: &str| format!("the required check `{name}` {state}");
            conditions.push(match state {
                CheckState::Passed => met(&check("passed")),
                CheckState::Running => unmet(&check("is still running")),
                CheckState::NotStarted => unmet(&check("has not started")),
                CheckState::Failed => unmet(&check("failed")),
            });
        }
        conditions
    }
}

impl PullRequestSnapshot {
    /// The bot's active approvals.
    pub fn list_bot_approvals(&self) -> impl Iterator<Item = &Review> {
        let reviews = self.conversation.reviews.iter();
        reviews.filter(|it| {
            it.state == ReviewState::Approved && it.author.is_same_account(&self.bot_user)
        })
    }
}
