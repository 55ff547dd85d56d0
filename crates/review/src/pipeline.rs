//! The entry points of a review: `prepare_review`, then `run_review` or its two halves.

use std::sync::Arc;

use firstpass_report::Report;

use crate::draft::ReviewDraft;
use crate::error::Error;
use crate::input::{ReviewInput, ReviewRequest};
use crate::models::Models;
use crate::plan::Plan;
use crate::progress::OnProgress;
use crate::stages::conclude::build_report;
use crate::stages::drafting::run_reviewer;
use crate::stages::plan::preview::Preview;
use crate::stages::verify::verify_candidates;
use crate::stages::{checks, select};
use crate::tools::external::{ToolRegistry, imported};
use crate::{parallel, rules};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanPurpose {
    /// Without models, the plan is for the built-in checks alone.
    Review,
    /// The plan is the one that a model would get, even if there is none.
    Preview,
}

/// A review that is ready to run.
pub struct PreparedReview {
    pub input: Arc<ReviewInput>,
    pub plan: Arc<Plan>,
}

impl PreparedReview {
    pub fn build_preview(&self) -> Preview {
        self.plan.build_preview(&self.input)
    }
}

/// Loads the change, evaluates the rules and plans the review. `models` answer the rules' `ask`
/// conditions, which stay undecided without them.
pub async fn prepare_review(
    request: ReviewRequest,
    models: Option<&Models>,
    purpose: PlanPurpose,
) -> Result<PreparedReview, Error> {
    let unanswered = parallel::run_blocking(move || ReviewInput::load(request)).await?;
    let answers = match models {
        Some(models) => rules::evaluate_ask_conditions(&unanswered, models).await,
        None => None,
    };
    let plans_for_model = models.is_some() || purpose == PlanPurpose::Preview;
    parallel::run_blocking(move || {
        let input = match answers {
            Some(answers) => ReviewInput::from_answers(Arc::clone(&unanswered.loaded), answers),
            None => unanswered,
        };
        let plan = if plans_for_model { Plan::new(&input)? } else { Plan::without_model(&input) };
        Ok(PreparedReview { input, plan: Arc::new(plan) })
    })
    .await
}

/// Runs every stage after planning. It cannot fail: failures are recorded in the report.
pub async fn run_review(
    prepared: &PreparedReview,
    models: Option<&Models>,
    on_progress: OnProgress<'_>,
) -> Report {
    let drafted = draft_findings(prepared, models, on_progress).await;
    verify_findings(prepared, drafted, models, on_progress).await
}

/// The first half of a review: runs the checks, the external tools and the reviewer.
pub async fn draft_findings(
    prepared: &PreparedReview,
    models: Option<&Models>,
    on_progress: OnProgress<'_>,
) -> ReviewDraft {
    let PreparedReview { input, plan } = prepared;
    let (shared_input, shared_plan) = (Arc::clone(input), Arc::clone(plan));
    let has_verifier = models.is_some();
    let checked = parallel::run_blocking(move || {
        let (input, plan) = (&*shared_input, &*shared_plan);
        let mut checked = checks::run_checks(input, plan);
        checked.merge_draft(match has_verifier {
            true => imported::draft_claims(input, plan, &input.linter_findings),
            false => imported::withhold_findings(input, plan),
        });
        checked
    });
    let Some(models) = models else {
        return checked.await;
    };
    let (tool_registry, from_tools) = ToolRegistry::open_tools(input, plan).await;
    let drafting = run_reviewer(input, plan, models, &tool_registry, on_progress);
    let (mut drafted, checked) = tokio::join!(drafting, checked);
    drafted.merge_draft(checked);
    drafted.merge_draft(from_tools);
    drafted.notes.extend(tool_registry.close().await);
    select::triage_candidates(input, plan, &mut drafted.candidates);
    drafted
}

/// The second half of a review: runs the verifier and builds the report.
pub async fn verify_findings(
    prepared: &PreparedReview,
    drafted: ReviewDraft,
    models: Option<&Models>,
    on_progress: OnProgress<'_>,
) -> Report {
    let PreparedReview { input, plan } = prepared;
    let Some(models) = models else { return build_report(input, plan, drafted) };
    build_report(input, plan, verify_candidates(input, drafted, models, on_progress).await)
}
