//! Computes the pending writes from a pull request's snapshot and a run's results.
//!
//! The order makes interruption safe. Inline comments embed their own tracked findings, so they go
//! first. The summary then persists the review state, from which all later writes can be derived.

mod rules;

use firstpass_forge::{
    Anchor, CommentId, CommitStatus, Forge, NewComment, NewReview, PullState, StatusState, Thread,
};
use firstpass_report::wording::Headline;

use crate::snapshot::STATUS_NAME;
use crate::snapshot::request::{RequestKind, UserRequest};
use crate::state::{DismissalOutcome, PullRequestState};
use crate::stored::marker;
use crate::stored::receipts::{MessageId, ReplyReceipt};
use crate::stored::review_state::{FindingBasis, FindingState, ReviewState, TrackedFinding};
use crate::text::CommentRenderer;

#[derive(Clone, Debug, PartialEq)]
pub enum ReconcileAction {
    /// `findings` holds the finding id of each comment in `review`.
    PostReview {
        review: NewReview,
        findings: Vec<String>,
    },
    WriteSummary {
        replaces: Option<CommentId>,
        body: String,
    },
    AddLabel(String),
    RemoveLabel(String),
    /// A team is `ORGANIZATION/TEAM`.
    RequestReviewers {
        users: Vec<String>,
        teams: Vec<String>,
    },
    SetStatus(CommitStatus),
    Resolve(Box<Thread>),
    EditFinding {
        comment: CommentId,
        body: String,
    },
    /// Without a thread, it is a comment on the whole pull request.
    Reply {
        thread: Option<Box<Thread>>,
        body: String,
    },
}

impl ReconcileAction {
    /// The review state that this action persists, if it writes the summary.
    pub fn parse_review_state(&self) -> Option<ReviewState> {
        if let Self::WriteSummary { body, .. } = self { marker::read_marker(body) } else { None }
    }
}

impl PullRequestState<'_> {
    /// Uses `forge` only for its capabilities and its link and suggestion syntax.
    pub fn plan_actions(&self, forge: &dyn Forge) -> Vec<ReconcileAction> {
        if self.snapshot.pull.state != PullState::Open {
            return Vec::new();
        }
        let renderer = CommentRenderer { pull_state: self, forge };
        let mut review_state = self.review_state.clone();
        let review = self.plan_inline_comments(renderer, &mut review_state);
        let rule_actions = self.plan_rule_actions(&mut review_state);
        let review_state = review_state.truncate_to_fit();
        // Answer a failed `dismiss` before posting new findings, which it could otherwise match.
        let (failed_dismissals, requests): (Vec<&UserRequest>, Vec<&UserRequest>) =
            self.authorized_requests.iter().partition(|it| {
                self.dismissals
                    .iter()
                    .any(|(id, end)| *id == it.id && !matches!(end, DismissalOutcome::Done(_)))
            });
        let answer = |request: &UserRequest| {
            let receipt = ReplyReceipt {
                message_id: request.id,
                pause: request.get_pause_change(),
                denied_user: None,
            };
            Some(build_reply_action(
                request.thread,
                &renderer.render_reply(request, &review_state)?,
                &receipt,
            ))
        };

        let mut actions: Vec<ReconcileAction> =
            failed_dismissals.into_iter().filter_map(answer).collect();
        actions.extend(review);
        actions.extend(rule_actions);
        if review_state != ReviewState::default() {
            actions.extend(self.plan_summary(renderer, &review_state));
            actions.extend(self.plan_blocker_label(&review_state));
        }
        actions.extend(self.plan_commit_status(&review_state));
        actions.extend(self.plan_thread_updates(renderer));
        actions.extend(requests.into_iter().filter_map(answer));
        actions.extend(self.plan_denial_replies());
        actions
    }

    /// Sets `inline` in `review_state` for each finding that gets an inline comment.
    fn plan_inline_comments(
        &self,
        renderer: CommentRenderer,
        review_state: &mut ReviewState,
    ) -> Option<ReconcileAction> {
        let (reviewed, head) = (self.results.review.as_ref()?, &self.snapshot.pull.head);
        let posted =
            self.bot_comments.threads.iter().filter(|(thread, _)| thread.commit == *head).count();
        let remaining_slots = self.settings.pull_request.max_inline_comments.saturating_sub(posted);
        let is_known = |id: &str| {
            self.bot_comments.find_thread(id).is_some()
                || self
                    .bot_comments
                    .get_stored_state()
                    .is_some_and(|stored| stored.find_finding(id).is_some())
                || self.results.rejected_finding_ids.contains(id)
        };
        let new = review_state.findings.iter_mut().filter(|record| {
            record.is_open() && record.basis != FindingBasis::Unconfirmed && !is_known(&record.id)
        });
        let placed = new.filter_map(|it| Some((reviewed.anchors.get(&it.finding.id)?, it)));
        let comment = |(anchor, record): (&Anchor, &mut TrackedFinding)| {
            record.inline = true;
            let body = marker::append_marker(
                &renderer.render_finding(record, anchor),
                &record.to_stored(),
            );
            (NewComment { anchor: anchor.clone(), body }, record.id.clone())
        };
        let (comments, findings): (Vec<_>, Vec<_>) =
            placed.take(remaining_slots).map(comment).unzip();
        // A review can be posted in parts, and only the first gets an introduction.
        let body = if posted == 0 {
            marker::append_review_tag(&renderer.render_review_body())
        } else {
            String::new()
        };
        let review = NewReview { commit: head.clone(), body, comments };
        (!findings.is_empty()).then_some(ReconcileAction::PostReview { review, findings })
    }

    fn plan_summary(
        &self,
        renderer: CommentRenderer,
        review_state: &ReviewState,
    ) -> Option<ReconcileAction> {
        let body = marker::append_marker(&renderer.render_summary(review_state), review_state);
        let Some((comment, stored)) = &self.bot_comments.summary else {
            return Some(ReconcileAction::WriteSummary { replaces: None, body });
        };
        let head = |review_state: &ReviewState| {
            review_state.latest.as_ref().map(|latest| latest.head.clone())
        };
        let is_of_older_commit =
            stored.as_ref().is_some_and(|stored| head(stored) != head(review_state));
        let keeps_old_summary = self.settings.pull_request.summary_per_commit && is_of_older_commit;
        let replaces = (comment.author.is_same_account(&self.snapshot.bot_user)
            && !keeps_old_summary)
            .then_some(comment.id);
        (comment.body.trim() != body).then_some(ReconcileAction::WriteSummary { replaces, body })
    }

    fn plan_blocker_label(&self, review_state: &ReviewState) -> Option<ReconcileAction> {
        let label = &self.settings.pull_request.blocker_label;
        match (review_state.count_open_blockers() > 0, self.snapshot.find_label(label)) {
            (true, None) if !label.is_empty() => Some(ReconcileAction::AddLabel(label.clone())),
            // GitLab removes a label only by its exact name.
            (false, Some(exact_label)) => Some(ReconcileAction::RemoveLabel(exact_label.clone())),
            _ => None,
        }
    }

    fn plan_commit_status(&self, review_state: &ReviewState) -> Option<ReconcileAction> {
        if !self.settings.pull_request.commit_status {
            return None;
        }
        let outcome =
            Headline::from_report(&review_state.build_report(self.snapshot, self.get_locale()));
        let state = match review_state.get_current_review(&self.snapshot.change.combined) {
            _ if review_state.count_open_blockers() > 0 => StatusState::Failure,
            None => StatusState::Pending,
            Some(latest) if latest.is_skipped() => StatusState::Pending,
            Some(latest) if latest.complete => StatusState::Success,
            // With no model configured, only the checks were requested.
            Some(latest) if latest.model.is_none() && !latest.has_failure() => StatusState::Success,
            Some(_) => StatusState::Error,
        };
        let description = self.get_catalog().format_status(state, outcome).to_owned();
        let is_set = |set: &CommitStatus| set.state == state && set.description == description;
        let url = Some(self.snapshot.pull.url.clone());
        (!self.snapshot.status.as_ref().is_some_and(is_set)).then(|| {
            ReconcileAction::SetStatus(CommitStatus {
                name: STATUS_NAME.into(),
                state,
                description,
                url,
            })
        })
    }

    /// The edit goes last and marks the update as complete, so a reopened thread stays open.
    fn plan_thread_updates(&self, renderer: CommentRenderer) -> Vec<ReconcileAction> {
        let mut actions = Vec::new();
        for (thread, copy) in &self.bot_comments.threads {
            let Some(record) = self.review_state.find_finding(&copy.id) else { continue };
            if let Some((last_reply_id, bot_reply)) =
                record.last_reply_id.zip(record.bot_reply.as_ref())
            {
                let receipt = ReplyReceipt {
                    message_id: MessageId::Comment(last_reply_id),
                    pause: None,
                    denied_user: None,
                };
                let is_here = thread.replies.iter().any(|reply| reply.id == last_reply_id);
                if is_here && !self.bot_comments.has_answered(receipt.message_id) {
                    actions.push(build_reply_action(
                        Some(thread),
                        &renderer.render_dispute_reply(record, bot_reply),
                        &receipt,
                    ));
                }
            }
            if record.state == copy.state {
                continue;
            }
            let can_resolve = renderer.forge.get_capabilities().can_resolve_threads
                && thread.resolved_by.is_none();
            if record.state != FindingState::Open && can_resolve {
                actions.push(ReconcileAction::Resolve(Box::new((*thread).clone())));
            }
            let copy = TrackedFinding { state: record.state.clone(), ..copy.clone() };
            let body =
                marker::append_marker(&renderer.render_finding(&copy, &thread.anchor), &copy);
            actions.push(ReconcileAction::EditFinding { comment: thread.first.id, body });
        }
        actions
    }

    /// Replies once per user, so that nobody can make the bot flood a pull request.
    fn plan_denial_replies(&self) -> Vec<ReconcileAction> {
        let mut notified_users: Vec<_> =
            self.bot_comments.receipts.iter().flat_map(|receipt| &receipt.denied_user).collect();
        let mut actions = Vec::new();
        for request in self
            .denied_requests
            .iter()
            .filter(|request| request.kind != RequestKind::UnpromptedFocus)
        {
            if !notified_users.iter().any(|user| user.is_same_account(request.author)) {
                notified_users.push(request.author);
                let receipt = ReplyReceipt {
                    message_id: request.id,
                    pause: None,
                    denied_user: Some(request.author.clone()),
                };
                let text = CommentRenderer::prepend_mention(
                    request,
                    self.get_catalog().format_write_access_required(),
                );
                actions.push(build_reply_action(request.thread, &text, &receipt));
            }
        }
        actions
    }
}

fn build_reply_action(
    thread: Option<&Thread>,
    text: &str,
    receipt: &ReplyReceipt,
) -> ReconcileAction {
    ReconcileAction::Reply {
        thread: thread.cloned().map(Box::new),
        body: marker::append_marker(text, receipt),
    }
}
