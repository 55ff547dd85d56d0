//! Reviews the lines that a user commented on, with the same stages as a full review.

use std::sync::Arc;

use firstpass_report::{Finding, Report};
use firstpass_types::{Location, Span};

use super::code_selection;
use crate::input::ReviewInput;
use crate::input::pull_request::DiscussionComment;
use crate::models::Models;
use crate::parallel;
use crate::pipeline::{PreparedReview, run_review};
use crate::plan::Plan;

/// `None` if the change has no lines at `location` that a model may read.
pub async fn review_location(
    input: &Arc<ReviewInput>,
    models: &Models,
    location: &Location,
    discussion: &[DiscussionComment],
) -> Option<Report> {
    // A comment on a whole file has no lines.
    let span = |location: &Location| match location.end_line {
        0 => Span::new(1, u32::MAX),
        _ => code_selection::expand_location(input, location),
    };
    let (shared, path, near) = (Arc::clone(input), location.path.clone(), span(location));
    let concern = discussion.to_vec();
    let plan =
        parallel::run_blocking(move || Plan::for_span(&shared, &path, near, concern)).await?;
    let prepared = PreparedReview { input: Arc::clone(input), plan: Arc::new(plan) };
    let mut parts = run_review(&prepared, Some(models), &|_| ()).await.into_parts();
    let is_near = |finding: &Finding| {
        finding.path == location.path
            && near.overlaps(code_selection::get_new_side_span(input, &finding.to_location()))
    };
    parts.findings.retain(is_near);
    parts.unconfirmed.retain(is_near);
    Some(Report::new(parts, input.locale()))
}
