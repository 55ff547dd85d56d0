//! Derives a pull request's state and selects the next step. No I/O.

mod apply_review;
pub mod approve;
mod decisions;
mod duplicates;
pub mod lessons;
mod report;

use firstpass_forge::{Comment, PullState, User};
use firstpass_report::{Finding, Report, RunDetails, WithheldReason};
use firstpass_review::follow_up::CloserVerdict;
use firstpass_settings::{DRAFTS_RULE, SKIP_LABEL_RULE, Settings, Trigger};
use firstpass_types::Locale;

pub(crate) use self::decisions::DismissalOutcome;
use crate::messages::MessageCatalog;
use crate::skip::ReviewSkipReason;
use crate::snapshot::command::Command;
use crate::snapshot::request::{self, UserRequest};
use crate::snapshot::{BotComments, PullRequestSnapshot};
use crate::stored::receipts::MessageId;
use crate::stored::results::{RecheckResult, RequestAnswer, StepResults};
use crate::stored::review_state::{FindingBasis, ReviewState, TrackedFinding};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Review what has changed since the last complete review, or with `full` everything.
    Review {
        full: bool,
    },
    /// Recheck earlier findings, after a push or a reply.
    FollowUp,
    Answer(MessageId),
    /// No model call remains: plan and execute the pending actions.
    Publish,
}

/// The options of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RunOptions {
    pub has_model: bool,
    /// Forces a full review, overriding any skip reason.
    pub full: bool,
}

/// A pull request's snapshot, with a run's results so far applied to its review state.
pub struct PullRequestState<'a> {
    pub(crate) snapshot: &'a PullRequestSnapshot,
    pub(crate) results: &'a StepResults,
    pub(crate) settings: &'a Settings,
    pub(crate) bot_comments: BotComments<'a>,
    /// The unanswered requests of users with write access. `denied_requests` has those of others.
    pub(crate) authorized_requests: Vec<UserRequest<'a>>,
    pub(crate) denied_requests: Vec<UserRequest<'a>>,
    pub(crate) dismissals: Vec<(MessageId, DismissalOutcome)>,
    pub review_state: ReviewState,
}

impl<'a> PullRequestState<'a> {
    pub fn new(
        snapshot: &'a PullRequestSnapshot,
        results: &'a StepResults,
        settings: &'a Settings,
    ) -> Self {
        let bot_comments = snapshot.parse_bot_comments(&settings.pull_request);
        let (authorized_requests, denied_requests): (Vec<UserRequest>, Vec<UserRequest>) =
            (request::list_unanswered(snapshot, &bot_comments, &settings.pull_request).into_iter())
                .partition(|request| snapshot.has_write_access(request.author));
        let mut review_state = ReviewState::from_snapshot(snapshot, &bot_comments);
        let mut dismissals = Vec::new();
        for request in &authorized_requests {
            if let Some(Command::Dismiss(arguments)) = request.command() {
                dismissals.push((
                    request.id,
                    review_state.dismiss_finding(&bot_comments, request, arguments),
                ));
            }
        }
        if let Some(reviewed) = &results.review {
            review_state.apply_review(
                snapshot,
                reviewed,
                Locale::from_code(&settings.review.language),
            );
        }
        for recheck in results.follow_up.iter().flat_map(|asked| &asked.result).flatten() {
            review_state.apply_recheck_result(snapshot, recheck, results.review.as_ref());
        }
        for (_, answer) in &results.answers {
            if let Ok(RequestAnswer::Focused(report)) = &answer.result {
                review_state.apply_focused_review(snapshot, report);
            }
        }
        review_state.withdraw_false_alarms(
            snapshot,
            MessageCatalog(Locale::from_code(&settings.review.language)),
        );
        let [authorized_requests, denied_requests] =
            [authorized_requests, denied_requests].map(|all| {
                all.into_iter().filter_map(|it| it.reclassify_request(&review_state)).collect()
            });
        let mut pull_state = Self {
            snapshot,
            results,
            settings,
            bot_comments,
            authorized_requests,
            denied_requests,
            dismissals,
            review_state,
        };
        if pull_state.has_verdict_changed()
            && let Some(latest) = &mut pull_state.review_state.latest
        {
            latest.verdict_change_count = latest.verdict_change_count.saturating_add(1);
        }
        pull_state
    }

    pub fn select_next_step(&self, run_options: RunOptions) -> Step {
        let may_review =
            self.snapshot.pull.state == PullState::Open && self.results.review.is_none();
        match self.check_review_due(run_options).filter(|_| may_review) {
            Some(full) => Step::Review { full },
            None => self.select_non_review_step(run_options),
        }
    }

    /// The newest `review` command that no review has served.
    pub fn find_review_command(&self) -> Option<MessageId> {
        let current = self.review_state.get_current_review(&self.snapshot.change.combined);
        let asked = self.list_review_requests().map(|(id, _)| id);
        asked.filter(|id| !current.is_some_and(|latest| latest.requests.contains(id))).last()
    }

    pub fn select_non_review_step(&self, run_options: RunOptions) -> Step {
        if self.snapshot.pull.state != PullState::Open {
            return Step::Publish;
        }
        if run_options.has_model
            && self.results.follow_up.is_none()
            && !self.list_findings_to_recheck().is_empty()
        {
            return Step::FollowUp;
        }
        let mut waiting =
            self.authorized_requests.iter().filter(|it| self.results.find_answer(it.id).is_none());
        waiting.find(|it| it.needs_model()).map_or(Step::Publish, |it| Step::Answer(it.id))
    }

    /// Whether a step remains after `results` are published: a follow-up, an answer, or a `review`
    /// command that this run's review did not serve.
    pub fn has_pending_steps(&self, run_options: RunOptions) -> bool {
        self.select_non_review_step(run_options) != Step::Publish
            || self.results.review.is_some() && self.find_review_command().is_some()
    }

    /// Why the current change is not reviewed, if it is skipped.
    pub fn get_skip_reason(&self) -> Option<ReviewSkipReason> {
        let is_reviewed = self
            .review_state
            .get_current_review(&self.snapshot.change.combined)
            .is_some_and(|it| !it.failed);
        let by_rules =
            self.review_state.build_report(self.snapshot, self.get_locale()).list_skipping_rules();
        let skip_reason =
            self.find_skip_reason().filter(|_| !is_reviewed && self.results.review.is_none());
        skip_reason.or((!by_rules.is_empty()).then_some(ReviewSkipReason::Rules(by_rules)))
    }

    /// Everything that is open, with the coverage, cost and failures of this run.
    pub fn build_report(&self) -> Report {
        let mut report = self.review_state.build_report(self.snapshot, self.get_locale());
        if let Some(skip) = self.get_skip_reason() {
            let mut parts = report.into_parts();
            parts.model = parts.model.or(self.settings.model.as_ref().map(|it| it.name.clone()));
            let summary =
                self.get_catalog().format_skip_reason(&skip, &self.settings.pull_request.name);
            report = Report::new(parts, self.get_locale()).with_summary(summary);
        }
        let review = self.results.review.as_ref().map(|reviewed| &reviewed.report);
        let is_listed =
            |it: &&Finding| self.review_state.findings.iter().any(|own| own.finding.id == it.id);
        let duplicates = review.iter().flat_map(|it| &it.findings).filter(|it| !is_listed(it));
        report.with_run_details(RunDetails {
            review,
            duplicates: duplicates
                .map(|it| it.clone().into_withheld(WithheldReason::Duplicate))
                .collect(),
            failures: self.results.collect_failures(),
            usage: self.results.sum_usage(),
        })
    }

    /// The users whose write permission affects a decision, and must be fetched.
    pub fn list_users_to_authorize(&self) -> Vec<&'a User> {
        let mut users: Vec<&User> = self
            .authorized_requests
            .iter()
            .chain(&self.denied_requests)
            .map(|it| it.author)
            .collect();
        for record in self.review_state.findings.iter().filter(|record| record.is_open()) {
            let Some(thread) = self.bot_comments.find_thread(&record.id) else { continue };
            users.extend(&thread.resolved_by);
            users.extend(self.list_replies(record).map(|reply| &reply.author));
        }
        users.retain(|user| !user.is_bot);
        users.sort_by_key(|user| user.name.to_lowercase());
        users.dedup_by(|one, other| one.is_same_account(other));
        users
    }

    /// The pending `review` commands, each with its `full` flag.
    pub(crate) fn list_review_requests(&self) -> impl Iterator<Item = (MessageId, bool)> {
        self.authorized_requests.iter().filter_map(|request| match request.command()? {
            Command::Review { full } => Some((request.id, *full)),
            _ => None,
        })
    }

    /// Returns `Some(full)` if a review is due.
    fn check_review_due(&self, run_options: RunOptions) -> Option<bool> {
        let current = self.review_state.get_current_review(&self.snapshot.change.combined);
        let is_served = |id| current.is_some_and(|latest| latest.requests.contains(id));
        let asked: Vec<_> = self.list_review_requests().collect();
        let asked: Vec<bool> =
            asked.iter().filter(|(id, _)| !is_served(id)).map(|it| it.1).collect();
        let full = run_options.full || asked.contains(&true);
        // A new title or label can change which rules match the same code.
        let is_final = current.is_some_and(|it| {
            !it.failed
                && (it.model.is_some() || !run_options.has_model)
                && it.rules.met == self.list_met_rules()
        });
        // A review of the diff alone is finished when git works again, even if it was requested
        // despite the trigger setting, a draft or a label.
        let can_finish = self.review_state.latest.as_ref().is_some_and(|it| {
            it.is_diff_only && (current.is_some() || it.head == self.snapshot.pull.head)
        }) && !self.snapshot.is_diff_only
            && !self.is_paused();
        let is_due = match asked.is_empty() {
            true => !is_final && self.find_skip_reason().is_none(),
            false => !is_final || current.is_some_and(|latest| !latest.complete),
        };
        (full || is_due || can_finish).then_some(full)
    }

    pub(crate) fn list_met_rules(&self) -> Vec<String> {
        crate::rules::build_rule_facts(&self.snapshot.pull).list_matching_rules(self.settings)
    }

    pub(crate) fn find_skip_reason(&self) -> Option<ReviewSkipReason> {
        let (pull, settings) = (&self.snapshot.pull, &self.settings.pull_request);
        let was_reviewed = self
            .review_state
            .latest
            .as_ref()
            .is_some_and(|it| !it.failed && !it.is_diff_only && !it.is_skipped());
        let keeps = |rule| self.settings.rules.keeps_built_in(rule);
        match settings.trigger {
            _ if pull.state != PullState::Open => Some(ReviewSkipReason::Closed),
            _ if self.is_paused() => Some(ReviewSkipReason::Paused),
            _ if self.snapshot.has_label(&settings.skip_label) && keeps(SKIP_LABEL_RULE) => {
                Some(ReviewSkipReason::Label(settings.skip_label.clone()))
            }
            _ if pull.is_draft && !settings.drafts && keeps(DRAFTS_RULE) => {
                Some(ReviewSkipReason::Draft)
            }
            Trigger::OnRequest => Some(ReviewSkipReason::OnlyOnRequest),
            Trigger::Once if was_reviewed => Some(ReviewSkipReason::OnlyOnce),
            Trigger::Once | Trigger::EveryPush => None,
        }
    }

    fn is_paused(&self) -> bool {
        let answered = self
            .bot_comments
            .receipts
            .iter()
            .filter_map(|it| Some((it.pause.clone()?, it.message_id)));
        let waiting =
            self.authorized_requests.iter().filter_map(|it| Some((it.get_pause_change()?, it.id)));
        let last = answered.chain(waiting).max_by_key(|((at, _), id)| (at.clone(), *id));
        last.is_some_and(|((_, paused), _)| paused)
    }

    /// The findings whose code or thread has changed since they were last checked.
    pub(crate) fn list_findings_to_recheck(&self) -> Vec<&TrackedFinding> {
        if self.results.review.as_ref().is_some_and(|reviewed| reviewed.failed) {
            return Vec::new();
        }
        let is_paused = self.is_paused();
        let is_disputed = |record: &TrackedFinding| {
            let last = self.list_authorized_replies(record).last().map(|reply| reply.id);
            record.is_open() && !is_paused && last > record.last_reply_id
        };
        self.review_state
            .findings
            .iter()
            .filter(|it| self.is_unchecked(it) || is_disputed(it))
            .collect()
    }

    /// Whether a reviewed change may have fixed `record` since it was last checked.
    pub(crate) fn is_unchecked(&self, record: &TrackedFinding) -> bool {
        let change = &self.snapshot.change.combined;
        self.review_state.can_mark_fixed(change, &record.finding.path)
            && record.basis == FindingBasis::Verified
            && record.checked_fingerprint != *change
            && record.awaits_fix(&self.snapshot.pull.author)
    }

    pub(crate) fn build_recheck_result(
        &self,
        record: &TrackedFinding,
        judgement: CloserVerdict,
    ) -> RecheckResult {
        let replies: Vec<_> = self.list_authorized_replies(record).collect();
        let by_author =
            replies.iter().find(|reply| reply.author.is_same_account(&self.snapshot.pull.author));
        let disputant = by_author.or(replies.last()).map(|reply| reply.author.clone());
        let reply =
            replies.last().map(|reply| reply.id).filter(|id| Some(*id) > record.last_reply_id);
        RecheckResult { id: record.id.clone(), judgement, reply, disputant }
    }

    /// Replies by users with write access and, unless `record` is a blocker, by the author.
    pub(crate) fn list_authorized_replies(
        &self,
        record: &TrackedFinding,
    ) -> impl Iterator<Item = &'a Comment> {
        let (snapshot, is_blocker) = (self.snapshot, record.is_blocker());
        self.list_replies(record).filter(move |reply| {
            snapshot.has_write_access(&reply.author)
                || !is_blocker && reply.author.is_same_account(&snapshot.pull.author)
        })
    }

    /// Human replies in a finding's thread, excluding commands.
    fn list_replies(&self, record: &TrackedFinding) -> impl Iterator<Item = &'a Comment> + use<'a> {
        let (snapshot, settings) = (self.snapshot, &self.settings.pull_request);
        let replies = self
            .bot_comments
            .find_thread(&record.id)
            .into_iter()
            .flat_map(|thread| &thread.replies);
        replies.filter(move |reply| {
            let command = Command::parse(&reply.body, &settings.name);
            snapshot.is_human(&reply.author, settings)
                && matches!(command, None | Some(Command::Unknown | Command::Mention))
        })
    }

    /// Whether this run changed the verdict on a change, as a dismissal or another review can.
    pub(crate) fn has_verdict_changed(&self) -> bool {
        let snapshot = self.snapshot;
        let before = snapshot.trusted_state.as_ref().or(self.bot_comments.get_stored_state());
        let before = before.filter(|it| it.get_current_review(&snapshot.change.combined).is_some());
        let verdict = |review_state: &ReviewState| {
            review_state.build_report(snapshot, self.get_locale()).verdict
        };
        let has_changed = before.is_some_and(|it| verdict(it) != verdict(&self.review_state));
        has_changed && snapshot.pull.state == PullState::Open
    }

    pub(crate) fn get_locale(&self) -> Locale {
        Locale::from_code(&self.settings.review.language)
    }

    pub(crate) fn get_catalog(&self) -> MessageCatalog {
        MessageCatalog(self.get_locale())
    }
}
