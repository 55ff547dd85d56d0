//! Plans the labels and reviewer requests of matched rules. No I/O.

use super::ReconcileAction;
use crate::state::PullRequestState;
use crate::stored::review_state::ReviewState;

impl PullRequestState<'_> {
    /// Records each label and reviewer in `review_state` and never applies it again, so a manual
    /// removal is permanent. These actions precede the summary, which persists that record.
    pub(super) fn plan_rule_actions(&self, review_state: &mut ReviewState) -> Vec<ReconcileAction> {
        let fired = review_state.build_report(self.snapshot, self.get_locale()).into_parts().rules;
        // The blocker label is managed by `plan_blocker_label`.
        let blocker_label = self.settings.pull_request.blocker_label.to_lowercase();
        let mut actions = Vec::new();
        for label in fired.iter().flat_map(|rule| &rule.labels) {
            let name = label.to_lowercase();
            if name != blocker_label
                && review_state.applied_labels.insert(name)
                && !self.snapshot.has_label(label)
            {
                actions.push(ReconcileAction::AddLabel(label.clone()));
            }
        }
        let reviewers = fired.iter().flat_map(|rule| &rule.reviewers);
        let new =
            reviewers.filter(|name| review_state.requested_reviewers.insert(name.to_lowercase()));
        let (teams, users): (Vec<String>, Vec<String>) = new
            .filter(|name| !self.is_existing_reviewer(name))
            .cloned()
            .partition(|name| name.contains('/'));
        if !users.is_empty() || !teams.is_empty() {
            actions.push(ReconcileAction::RequestReviewers { users, teams });
        }
        actions
    }

    /// Whether the user or team `name` is already requested, or has submitted a review.
    fn is_existing_reviewer(&self, name: &str) -> bool {
        let pull = &self.snapshot.pull;
        if let Some((_, team)) = name.split_once('/') {
            return pull.reviewing_teams.iter().any(|asked| asked.eq_ignore_ascii_case(team));
        }
        let reviewed = self.snapshot.conversation.reviews.iter().map(|review| &review.author.name);
        pull.reviewers.iter().chain(reviewed).any(|login| login.eq_ignore_ascii_case(name))
    }
}
