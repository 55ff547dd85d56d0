//! Runs the review stages on a pull request, in one call or as draft and verification.

use std::collections::BTreeSet;
use std::sync::Arc;

use firstpass_change::Change;
use firstpass_forge::{Anchor, PullRequestSource};
use firstpass_report::{Coverage, FileReport, Finding, Report, ReportParts};
use firstpass_review::{
    DiscussionComment, PlanPurpose, PreparedReview, Progress, PullRequestContext, ReviewDraft,
    ReviewInput, ReviewRequest, draft_findings, follow_up, prepare_review, rules, run_blocking,
    verify_findings,
};
use firstpass_types::Locale;

use super::{StepRunner, remarks};
use crate::error::Error;
use crate::messages::MessageCatalog;
use crate::state::PullRequestState;
use crate::stored::results::{CompletedReview, DraftedReview};
use crate::stored::review_state::{RuleResults, TrackedFinding};
use crate::stored::reviewed_lines::ReviewedLines;

pub enum DraftOutcome {
    Unverified(Box<DraftedReview>),
    Finished(Box<CompletedReview>),
}

impl StepRunner<'_> {
    /// Reviews the whole change, ignoring earlier reviews, for a report that is not posted.
    pub async fn review_without_posting(self) -> Result<Report, Error> {
        let conversation = self.forge.get_conversation(&self.pull.id).await?;
        let reviewer_comments =
            remarks::collect_reviewer_comments(self.pull, &conversation, self.settings);
        let request = self.build_request(self.fetch_context(reviewer_comments.clone()).await?);
        let (prepared, draft) = self.prepare_and_draft(request).await?;
        Ok(self.finalize_report(&prepared, draft, &reviewer_comments).await.0)
    }

    pub(super) async fn run_review(
        self,
        pull_state: &PullRequestState<'_>,
        full: bool,
    ) -> Result<CompletedReview, Error> {
        let (input, drafted) = self.begin_review(pull_state, full).await?;
        Ok(self.finish_review(pull_state, &input, drafted).await)
    }

    /// Runs the draft phase, for a caller that leaves verification to another worker.
    pub async fn draft_review(
        self,
        pull_state: &PullRequestState<'_>,
        full: bool,
    ) -> Result<DraftOutcome, Error> {
        let (input, drafted) = self.begin_review(pull_state, full).await?;
        // Deferred verification could only repeat a failure of the draft phase.
        let has_failed = !drafted.draft.failed.is_empty() || !drafted.draft.failed_tools.is_empty();
        // A worker that has the repository would treat a diff-only draft as a full one.
        let can_defer_verification = !has_failed && !self.code.is_diff_only();
        Ok(match drafted.draft.has_unverified_candidates() && can_defer_verification {
            true => DraftOutcome::Unverified(Box::new(drafted)),
            false => DraftOutcome::Finished(Box::new(
                self.finish_review(pull_state, &input, drafted).await,
            )),
        })
    }

    pub async fn verify_draft(
        self,
        pull_state: &PullRequestState<'_>,
        drafted: DraftedReview,
    ) -> Result<CompletedReview, Error> {
        let request =
            self.build_review_request(pull_state, drafted.unchanged.clone(), false).await?;
        let decision = drafted.decision.clone();
        let input = run_blocking(move || ReviewInput::restore_input(request, decision)).await?;
        Ok(self.finish_review(pull_state, &input, drafted).await)
    }

    async fn build_review_request(
        self,
        pull_state: &PullRequestState<'_>,
        unchanged: BTreeSet<String>,
        is_requested: bool,
    ) -> Result<ReviewRequest, Error> {
        let reviewer_comments = remarks::collect_reviewer_comments(
            self.pull,
            &pull_state.snapshot.conversation,
            self.settings,
        );
        let existing_comments = remarks::collect_earlier_findings(&pull_state.review_state)
            .chain(reviewer_comments)
            .collect();
        Ok(self.build_request(PullRequestContext {
            unchanged,
            is_requested,
            ..self.fetch_context(existing_comments).await?
        }))
    }

    async fn begin_review(
        self,
        pull_state: &PullRequestState<'_>,
        full: bool,
    ) -> Result<(Arc<ReviewInput>, DraftedReview), Error> {
        let (change, review_state) = (&pull_state.snapshot.change, &pull_state.review_state);
        let requests: Vec<_> = pull_state.list_review_requests().map(|(id, _)| id).collect();
        // A rule cannot skip a change that has already been fully reviewed.
        let is_requested =
            full || !requests.is_empty() || review_state.has_fully_reviewed(&change.combined);
        // If an earlier review saw an instruction to the reviewer, none of its files count as
        // reviewed.
        let author = &pull_state.snapshot.pull.author;
        let was_instructed = review_state
            .findings
            .iter()
            .any(|it| it.finding.is_reviewer_instruction() && it.awaits_fix(author));
        let full = full || was_instructed;
        let unchanged =
            if full { BTreeSet::new() } else { review_state.list_unchanged_paths(change) };
        let request =
            self.build_review_request(pull_state, unchanged.clone(), is_requested).await?;
        let request = ReviewRequest {
            previous_rules_fingerprint: Some(review_state.rules_fingerprint.clone()),
            ..request
        };
        let (PreparedReview { input, plan }, draft) = self.prepare_and_draft(request).await?;
        let full = full || input.decision.shape != review_state.rules_fingerprint;
        let unchanged = if full { BTreeSet::new() } else { unchanged };
        let (decision, rules_met) = (input.decision.clone(), pull_state.list_met_rules());
        Ok((input, DraftedReview { plan, draft, full, unchanged, requests, decision, rules_met }))
    }

    async fn finish_review(
        self,
        pull_state: &PullRequestState<'_>,
        input: &Arc<ReviewInput>,
        drafted: DraftedReview,
    ) -> CompletedReview {
        let (
            DraftedReview { plan, draft, full, unchanged, requests, decision, rules_met },
            review_state,
        ) = (drafted, &pull_state.review_state);
        let reviewer_comments = remarks::collect_reviewer_comments(
            self.pull,
            &pull_state.snapshot.conversation,
            self.settings,
        );
        let prepared = PreparedReview { input: Arc::clone(input), plan: Arc::clone(&plan) };
        let (mut report, failed) = self.finalize_report(&prepared, draft, &reviewer_comments).await;
        if !full {
            let mut parts = report.into_parts();
            review_state.reviewed_lines.withhold_nits(&input.change, &mut parts);
            report = Report::new(parts, pull_state.get_locale());
        }
        let locate_finding = |it: &TrackedFinding| {
            Some((it.id.clone(), follow_up::locate_finding(input, &it.finding)?))
        };
        let anchor =
            |it: &Finding| Some((it.id.clone(), find_anchor(&self.code.source.change, it)?));
        CompletedReview {
            failed,
            is_diff_only: self.code.is_diff_only(),
            unchanged,
            reviewed_lines: ReviewedLines::from_report(&input.change, &report),
            locations: review_state.findings.iter().filter_map(locate_finding).collect(),
            anchors: report.findings.iter().filter_map(anchor).collect(),
            requests,
            rules: RuleResults { matched: rules::list_matched_rules(input, &plan), met: rules_met },
            rules_fingerprint: decision.shape,
            report,
        }
    }

    async fn prepare_and_draft(
        self,
        request: ReviewRequest,
    ) -> Result<(PreparedReview, ReviewDraft), Error> {
        (self.on_progress)(Progress::Planning);
        let prepared = prepare_review(request, self.models, PlanPurpose::Review).await?;
        let draft = draft_findings(&prepared, self.models, self.on_progress).await;
        Ok((prepared, draft))
    }

    /// Returns the report, and whether a model failed.
    async fn finalize_report(
        self,
        prepared: &PreparedReview,
        draft: ReviewDraft,
        reviewer_comments: &[DiscussionComment],
    ) -> (Report, bool) {
        let mut parts =
            verify_findings(prepared, draft, self.models, self.on_progress).await.into_parts();
        let failed = !parts.failures.is_empty();
        let locale = Locale::from_code(&self.settings.review.language);
        remarks::withhold_duplicates(&mut parts, reviewer_comments);
        // The review sees all of a file that a rename makes a guideline, but the forge's diff does
        // not.
        for finding in parts.findings.iter_mut().chain(&mut parts.unconfirmed) {
            finding.in_diff &= find_anchor(&self.code.source.change, finding).is_some();
        }
        record_coverage_gaps(&mut parts, self.code, MessageCatalog(locale));
        parts.rules = firstpass_rules::record_fired_rules(
            &parts,
            &rules::list_matched_rules(&prepared.input, &prepared.plan),
        );
        (Report::new(parts, locale), failed)
    }
}

/// Records incomplete coverage: a diff-only review, and files whose diff the forge omitted.
fn record_coverage_gaps(
    report: &mut ReportParts,
    code: &PullRequestSource,
    catalog: MessageCatalog,
) {
    if code.is_diff_only() {
        report.failures.push(catalog.describe_git_failure().to_owned());
        report.complete = false;
    }
    let count = code.omitted_paths.len() + code.unlisted_count;
    if count > 0 {
        let reason = Some(catalog.format_diff_unavailable().to_owned());
        let file = |path: &String| FileReport {
            path: path.clone(),
            status: Coverage::Failed,
            reason: reason.clone(),
        };
        report.files.extend(code.omitted_paths.iter().map(file));
        report.failures.push(catalog.format_omitted_files(count));
    }
}

/// A comment must lie within one hunk, so a longer range is clipped to its first hunk.
fn find_anchor(change: &Change, finding: &Finding) -> Option<Anchor> {
    let (file, side) = (change.find_file(&finding.path)?, finding.side);
    let own = finding.start_line..=finding.end_line;
    file.hunks.iter().find_map(|hunk| {
        let mut lines =
            hunk.lines.iter().filter_map(|it| it.get_number(side)).filter(|it| own.contains(it));
        let start_line = lines.next()?;
        let end_line = lines.next_back().unwrap_or(start_line);
        Some(Anchor { path: file.path.clone(), side, start_line, end_line })
    })
}
