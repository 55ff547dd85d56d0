//! Converts pull request comments into model context.

use firstpass_forge::{Anchor, Comment, Conversation, Pull, Thread, User};
use firstpass_report::{Finding, ReportParts, WithheldReason, compute_similarity};
use firstpass_review::DiscussionComment;
use firstpass_settings::Settings;
use firstpass_types::{Location, Severity};

use crate::snapshot::command::Command;
use crate::snapshot::request::UserRequest;
use crate::stored::marker;
use crate::stored::receipts::MessageId;
use crate::stored::review_state::{FindingBasis, FindingState, ReviewState};

const MIN_TEXT_SIMILARITY: f32 = 0.3;

pub fn convert_anchor(anchor: &Anchor) -> Location {
    let Anchor { side, start_line, end_line, .. } = *anchor;
    Location { path: anchor.path.clone(), side, start_line, end_line }
}

pub fn convert_comment(comment: &Comment) -> DiscussionComment {
    DiscussionComment {
        author: comment.author.to_string(),
        place: None,
        text: marker::strip_markers(&comment.body),
    }
}

/// Comments by human reviewers. The author's are excluded, since they could suppress a finding.
pub fn collect_reviewer_comments(
    pull: &Pull,
    conversation: &Conversation,
    settings: &Settings,
) -> Vec<DiscussionComment> {
    let threads =
        conversation.threads.iter().map(|it| (&it.first.author, &it.first.body, Some(&it.anchor)));
    let reviews = conversation.reviews.iter().map(|it| (&it.author, &it.body, None));
    let comments = conversation.comments.iter().map(|it| (&it.author, &it.body, None));
    let counts = |author: &User, body: &str| {
        let is_command = Command::parse(body, &settings.pull_request.name).is_some();
        let has_text = !body.trim().is_empty() && !marker::has_any(body);
        !author.is_bot && !author.is_same_account(&pull.author) && has_text && !is_command
    };
    let existing_comments =
        threads.chain(reviews).chain(comments).filter(|(author, body, _)| counts(author, body));
    let remark = |(author, body, anchor): (&User, &String, Option<&Anchor>)| DiscussionComment {
        author: author.to_string(),
        place: anchor.map(convert_anchor),
        text: body.clone(),
    };
    existing_comments.map(remark).collect()
}

pub fn collect_earlier_findings(
    review_state: &ReviewState,
) -> impl Iterator<Item = DiscussionComment> {
    let unfixed = review_state.findings.iter().filter(|record| {
        record.basis == FindingBasis::Verified
            && !matches!(record.state, FindingState::Fixed { .. })
    });
    unfixed.map(|record| DiscussionComment {
        author: "an earlier review".to_owned(),
        place: Some(record.finding.to_location()),
        text: record.finding.title.clone(),
    })
}

/// The thread's comments up to and including `request`.
pub fn collect_discussion(request: &UserRequest) -> Vec<DiscussionComment> {
    let comments = |thread: &'_ Thread| {
        let all = std::iter::once(&thread.first).chain(&thread.replies);
        all.take_while(|it| MessageId::Comment(it.id) != request.id)
            .map(convert_comment)
            .collect::<Vec<_>>()
    };
    let mut remarks = request.thread.map(comments).unwrap_or_default();
    let location = request.thread.map(|thread| convert_anchor(&thread.anchor));
    remarks.push(DiscussionComment {
        author: request.author.to_string(),
        place: location,
        text: request.body.to_owned(),
    });
    remarks
}

/// Withholds findings that duplicate a human comment on the same lines. Blockers are kept, since
/// they gate the merge.
pub fn withhold_duplicates(report: &mut ReportParts, existing_comments: &[DiscussionComment]) {
    let is_duplicate = |finding: &Finding| {
        existing_comments.iter().any(|remark| {
            let overlaps = remark.place.as_ref().is_some_and(|location| {
                (&location.path, location.side) == (&finding.path, finding.side)
                    && location.start_line <= finding.end_line
                    && finding.start_line <= location.end_line
            });
            let is_similar =
                |text: &String| compute_similarity(text, &remark.text) >= MIN_TEXT_SIMILARITY;
            overlaps && (is_similar(&finding.title) || is_similar(&finding.explanation))
        })
    };
    let duplicates =
        report.findings.extract_if(.., |it| it.severity < Severity::Blocker && is_duplicate(it));
    report
        .withheld
        .extend(duplicates.map(|finding| finding.into_withheld(WithheldReason::Duplicate)));
}
