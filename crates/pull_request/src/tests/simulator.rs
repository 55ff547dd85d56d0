//! An in-memory pull request that runs steps and applies actions without a forge or a model.

use firstpass_forge::{Anchor, Comment, CommentId, Forge, Pull, PullId, PullState, Thread, User};
use firstpass_report::{Code, Coverage, FileReport, Finding, Report, ReportParts, Usage};
use firstpass_review::follow_up::{CloserVerdict, FindingResolution, ModelResult};
use firstpass_settings::Settings;
use firstpass_types::{Category, Location, Severity, Side};

use crate::stored::fingerprints::{PatchFingerprints, hash_fields};
use crate::stored::results::{CompletedReview, RecheckResult, RequestAnswer};
use crate::{
    PullRequestSnapshot, PullRequestState, ReconcileAction, ReviewState, RunOptions, Step,
    StepResults, TrackedFinding,
};

pub const FILE_COUNT: usize = 3;
const RUN_OPTIONS: RunOptions = RunOptions { has_model: true, full: false };

pub struct PullRequestSimulator {
    pub snapshot: PullRequestSnapshot,
    pub settings: Settings,
    /// Whether the model fails.
    pub fails: bool,
    forge: Box<dyn Forge>,
    clock: u64,
}

fn build_path(file: usize) -> String {
    format!("file{}.py", file % FILE_COUNT)
}

pub fn build_finding(number: usize, severity: Severity) -> Finding {
    let (id, line) = (hash_fields([number.to_string().as_str()]), number as u32 * 20 + 1);
    Finding {
        path: build_path(number),
        side: Side::New,
        start_line: line,
        end_line: line,
        severity,
        category: Category::Logic,
        title: id.clone(),
        explanation: "It breaks.".into(),
        fix: "Mend it.".into(),
        suggestion: Some("mended()".into()),
        suggestion_line_ending: Some(firstpass_types::LineEnding::Lf),
        source: if number == 1 { "check:conflict-marker" } else { "model" }.into(),
        symbol: None,
        in_diff: number % 4 != 3,
        removed_at: None,
        verification: Some("Traced.".into()),
        code: Code { first_line: line, lines: vec![format!("broken_{number}()")] },
        id,
    }
}

impl PullRequestSimulator {
    pub fn new() -> Self {
        let mut settings = Settings::default();
        (settings.pull_request.commit_status, settings.pull_request.max_inline_comments) =
            (true, 3);
        // Only its links are used.
        settings.forges.github.api_url = Some("http://forge.invalid/api/v3".into());
        let pull = Pull {
            id: PullId::new("acme/shop", 1),
            url: String::new(),
            title: String::new(),
            body: String::new(),
            author: User::from_login("author"),
            state: PullState::Open,
            is_draft: false,
            is_fork: false,
            labels: Vec::new(),
            reviewers: Vec::new(),
            reviewing_teams: Vec::new(),
            head: String::new(),
            head_branch: "work".into(),
            base_branch: "trunk".into(),
            base: String::new(),
            changed_file_count: FILE_COUNT,
            comment_count: 0,
        };
        let snapshot = PullRequestSnapshot {
            pull,
            change: PatchFingerprints::default(),
            is_diff_only: false,
            conversation: Default::default(),
            status: None,
            bot_user: User::from_login("firstpass[bot]"),
            writers: ["author", "maintainer"].map(User::from_login).into(),
            trusted_state: None,
            false_alarms: Vec::new(),
        };
        let forge = crate::ForgeHost::new(&settings, &settings.forges.github).unwrap().forge;
        let mut stage = Self { snapshot, settings, fails: false, forge, clock: 0 };
        (0..FILE_COUNT).for_each(|file| stage.push_commit(Some(file)));
        stage
    }

    /// `file = None` simulates a rebase.
    pub fn push_commit(&mut self, file: Option<usize>) {
        self.clock += 1;
        let (head, change) =
            (hash_fields([self.clock.to_string().as_str()]), &mut self.snapshot.change);
        change.files.extend(file.map(|file| (build_path(file), head.clone())));
        change.combined = hash_fields(change.files.values().map(String::as_str));
        (self.snapshot.pull.head, self.snapshot.status) = (head, None);
    }

    pub fn post_comment(&mut self, author: &str, thread: Option<usize>, body: &str) {
        let comment = self.create_comment(author, thread.is_some(), body);
        let conversation = &mut self.snapshot.conversation;
        thread
            .map_or(&mut conversation.comments, |it| &mut conversation.threads[it].replies)
            .push(comment);
    }

    pub fn get_review_state(&self) -> ReviewState {
        PullRequestState::new(&self.snapshot, &StepResults::default(), &self.settings).review_state
    }

    pub fn select_next_step(&self) -> Step {
        PullRequestState::new(&self.snapshot, &StepResults::default(), &self.settings)
            .select_next_step(RUN_OPTIONS)
    }

    pub fn plan_actions(&self, results: &StepResults) -> Vec<ReconcileAction> {
        // Round-trip through JSON, as a server does between cards.
        let results: StepResults =
            serde_json::from_str(&serde_json::to_string(results).unwrap()).unwrap();
        PullRequestState::new(&self.snapshot, &results, &self.settings).plan_actions(&*self.forge)
    }

    /// Runs all steps and applies at most `max_writes` actions. `outcome_bits` selects the recheck
    /// results.
    pub fn run_steps(
        &mut self,
        found: &[Finding],
        outcome_bits: usize,
        max_writes: usize,
    ) -> StepResults {
        let mut results = StepResults::default();
        loop {
            let pull_state = PullRequestState::new(&self.snapshot, &results, &self.settings);
            match pull_state.select_next_step(RUN_OPTIONS) {
                Step::Review { full } => {
                    results.review = Some(self.simulate_review(&pull_state, found, full))
                }
                Step::FollowUp => {
                    results.follow_up = Some(
                        self.build_model_result(build_recheck_results(&pull_state, outcome_bits)),
                    )
                }
                Step::Answer(id) => results
                    .answers
                    .push((id, self.build_model_result(RequestAnswer::Text("Yes.".into())))),
                Step::Publish => break,
            }
        }
        self.plan_actions(&results)
            .into_iter()
            .take(max_writes)
            .for_each(|action| self.apply_action(action));
        results
    }

    fn build_model_result<T>(&self, value: T) -> ModelResult<T> {
        ModelResult {
            result: if self.fails { Err("down".into()) } else { Ok(value) },
            usage: Usage::default(),
        }
    }

    fn simulate_review(
        &self,
        pull_state: &PullRequestState,
        found: &[Finding],
        full: bool,
    ) -> CompletedReview {
        let (change, review_state) = (&self.snapshot.change, &pull_state.review_state);
        let unchanged =
            change.list_unchanged_since(review_state.checkpoint.as_ref().filter(|_| !full));
        let status = if self.fails { Coverage::Failed } else { Coverage::Reviewed };
        let (unconfirmed, findings) =
            found.iter().cloned().partition(|it| it.category == Category::Security);
        let parts = ReportParts {
            complete: !self.fails,
            walkthrough: Some(self.snapshot.pull.head.clone()),
            model: Some("model".into()),
            findings,
            unconfirmed,
            files: change
                .files
                .keys()
                .map(|it| FileReport { path: it.clone(), status, reason: None })
                .collect(),
            failures: Vec::from_iter(self.fails.then(|| "down".into())),
            ..ReportParts::default()
        };
        let report = Report::new(parts, pull_state.get_locale());
        let anchor = |finding: &Finding| {
            let Location { path, side, start_line, end_line } = finding.to_location();
            (finding.id.clone(), Anchor { path, side, start_line, end_line })
        };
        CompletedReview {
            failed: self.fails,
            is_diff_only: false,
            unchanged,
            reviewed_lines: Default::default(),
            locations: review_state
                .findings
                .iter()
                .map(|it| (it.id.clone(), it.finding.to_location()))
                .collect(),
            anchors: report.findings.iter().filter(|it| it.in_diff).map(anchor).collect(),
            requests: pull_state.list_review_requests().map(|(id, _)| id).collect(),
            rules: Default::default(),
            rules_fingerprint: String::new(),
            report,
        }
    }

    fn create_comment(&mut self, author: &str, is_inline: bool, body: &str) -> Comment {
        self.clock += 1;
        Comment {
            id: if is_inline {
                CommentId::Inline(self.clock)
            } else {
                CommentId::General(self.clock)
            },
            author: User::from_login(author),
            body: body.into(),
            created_at: format!("{:08}", self.clock),
            thumbs_down: None,
            url: String::new(),
        }
    }

    fn apply_action(&mut self, action: ReconcileAction) {
        let me = self.snapshot.bot_user.to_string();
        let PullRequestSnapshot { pull, conversation, status, .. } = &mut self.snapshot;
        let index = |thread: &Thread| {
            conversation.threads.iter().position(|it| it.first.id == thread.first.id)
        };
        match action {
            ReconcileAction::PostReview { review, .. } => {
                for new in review.comments {
                    let first = self.create_comment(&me, true, &new.body);
                    self.snapshot.conversation.threads.push(Thread {
                        id: String::new(),
                        anchor: new.anchor,
                        commit: review.commit.clone(),
                        is_outdated: false,
                        resolved_by: None,
                        first,
                        replies: Vec::new(),
                    });
                }
            }
            ReconcileAction::WriteSummary { replaces: Some(comment), body }
            | ReconcileAction::EditFinding { comment, body } => {
                let inline = conversation.threads.iter_mut().map(|thread| &mut thread.first);
                conversation
                    .comments
                    .iter_mut()
                    .chain(inline)
                    .find(|it| it.id == comment)
                    .unwrap()
                    .body = body;
            }
            ReconcileAction::WriteSummary { replaces: None, body } => {
                self.post_comment(&me, None, &body)
            }
            ReconcileAction::Reply { thread, body } => {
                let thread = thread.map(|thread| index(&thread).unwrap());
                self.post_comment(&me, thread, &body);
            }
            ReconcileAction::AddLabel(label) => pull.labels.push(label),
            ReconcileAction::RequestReviewers { users, .. } => {
                self.snapshot.pull.reviewers.extend(users)
            }
            ReconcileAction::RemoveLabel(label) => pull.labels.retain(|it| *it != label),
            ReconcileAction::SetStatus(new) => *status = Some(new),
            ReconcileAction::Resolve(thread) => {
                let index = index(&thread).unwrap();
                conversation.threads[index].resolved_by = Some(User::from_login(&me));
            }
        }
    }
}

fn build_recheck_results(pull_state: &PullRequestState, outcome_bits: usize) -> Vec<RecheckResult> {
    let ruling = |(index, record): (usize, &TrackedFinding)| {
        let closure =
            [FindingResolution::Open, FindingResolution::Resolved, FindingResolution::Withdrawn]
                [(outcome_bits >> index.min(8)) % 3];
        pull_state.build_recheck_result(
            record,
            CloserVerdict { closure, reason: "So it is.".into(), disputed: true },
        )
    };
    pull_state.list_findings_to_recheck().into_iter().enumerate().map(ruling).collect()
}
