//! Applies user decisions and recheck results to the review state.

use firstpass_report::escape::truncate_with_ellipsis;
use firstpass_review::follow_up::FindingResolution;

use crate::messages::MessageCatalog;
use crate::snapshot::request::UserRequest;
use crate::snapshot::{BotComments, PullRequestSnapshot};
use crate::stored::results::{CompletedReview, RecheckResult};
use crate::stored::review_state::{FindingBasis, FindingState, ReviewState, TrackedFinding};

const MAX_REASON_BYTES: usize = 300;
const MIN_ID_LENGTH: usize = 6;

/// The outcome of a `dismiss` command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum DismissalOutcome {
    Done(String),
    AlreadyClosed,
    UnknownId,
    NeedsId,
}

impl ReviewState {
    /// Merges the stored state with the thread markers, since a run may have been interrupted
    /// between posting the threads and the summary.
    pub(crate) fn from_snapshot(
        snapshot: &PullRequestSnapshot,
        bot_comments: &BotComments,
    ) -> Self {
        let mut review_state = snapshot
            .trusted_state
            .as_ref()
            .or(bot_comments.get_stored_state())
            .cloned()
            .unwrap_or_default();
        for (_, copy) in &bot_comments.threads {
            match review_state.findings.iter_mut().find(|record| record.id == copy.id) {
                Some(record) => record.inline = true,
                None if snapshot.trusted_state.is_some() => {
                    review_state
                        .findings
                        .push(TrackedFinding { state: FindingState::Open, ..copy.clone() });
                }
                None => review_state.findings.push(copy.clone()),
            }
        }
        for record in &mut review_state.findings {
            let Some(thread) = bot_comments.find_thread(&record.id) else { continue };
            match (&record.state, &thread.resolved_by) {
                (FindingState::Open, Some(by))
                    if !record.is_blocker() || snapshot.has_write_access(by) =>
                {
                    let (by, reason) = (by.clone(), String::new());
                    record.state = FindingState::Dismissed { by, reason, command: None };
                }
                (FindingState::Dismissed { command: None, .. }, None) => {
                    record.state = FindingState::Open
                }
                _ => {}
            }
        }
        if let Some(latest) =
            review_state.latest.as_mut().filter(|it| it.change == snapshot.change.combined)
        {
            latest.head.clone_from(&snapshot.pull.head);
        }
        review_state
    }

    /// A finding that is more severe than the one that the operator marked stays open.
    pub(crate) fn withdraw_false_alarms(
        &mut self,
        snapshot: &PullRequestSnapshot,
        catalog: MessageCatalog,
    ) {
        for record in self.findings.iter_mut().filter(|record| record.is_open()) {
            let finding = &record.finding;
            let mut marked = snapshot.false_alarms.iter();
            if marked.any(|(id, severity)| *id == finding.id && finding.severity <= *severity) {
                let reason = catalog.format_false_alarm().to_owned();
                record.state = FindingState::Withdrawn { reason, disputant: None };
            }
        }
    }

    /// `arguments` is the text after the command name.
    pub(crate) fn dismiss_finding(
        &mut self,
        bot_comments: &BotComments,
        request: &UserRequest,
        arguments: &str,
    ) -> DismissalOutcome {
        let is_done = |record: &&TrackedFinding| matches!(record.state, FindingState::Dismissed { command, .. } if command == Some(request.id));
        if let Some(record) = self.findings.iter().find(is_done) {
            return DismissalOutcome::Done(record.id.clone());
        }
        let (first, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
        let word = first.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let is_hex = word.len() >= MIN_ID_LENGTH && word.bytes().all(|it| it.is_ascii_hexdigit());
        let is_named =
            |it: &&TrackedFinding| is_hex && (it.id.starts_with(&word) || it.finding.id == word);
        let named = self.findings.iter().filter(is_named).min_by_key(|record| !record.is_open());
        let in_thread = request.thread.and_then(|thread| bot_comments.find_tracked_finding(thread));
        let open: Vec<&TrackedFinding> =
            self.findings.iter().filter(|record| record.is_open()).collect();
        let (id, reason) = match (named, in_thread, &open[..]) {
            (Some(record), ..) => (record.id.clone(), rest),
            _ if is_hex && word.contains(|c: char| c.is_ascii_digit()) => {
                return DismissalOutcome::UnknownId;
            }
            (_, Some(record), _) | (_, _, &[record]) => (record.id.clone(), arguments),
            _ => return DismissalOutcome::NeedsId,
        };
        // Users often resolve the thread as they write the command; still record its reason.
        let may_close = |record: &&mut TrackedFinding| {
            matches!(
                record.state,
                FindingState::Open | FindingState::Dismissed { command: None, .. }
            )
        };
        let Some(record) = self.findings.iter_mut().find(|it| it.id == id).filter(may_close) else {
            return DismissalOutcome::AlreadyClosed;
        };
        let (by, reason) = (
            request.author.clone(),
            truncate_with_ellipsis(reason.trim(), MAX_REASON_BYTES).into(),
        );
        record.state = FindingState::Dismissed { by, reason, command: Some(request.id) };
        DismissalOutcome::Done(id)
    }

    pub(crate) fn apply_recheck_result(
        &mut self,
        snapshot: &PullRequestSnapshot,
        recheck: &RecheckResult,
        reviewed: Option<&CompletedReview>,
    ) {
        let change = &snapshot.change.combined;
        let is_covered = self
            .find_finding(&recheck.id)
            .is_some_and(|it| self.can_mark_fixed(change, &it.finding.path));
        let Some(record) = self.findings.iter_mut().find(|record| record.id == recheck.id) else {
            return;
        };
        let (closure, reason) = (recheck.judgement.closure, &recheck.judgement.reason);
        let has_changed =
            record.checked_fingerprint != *change && record.basis == FindingBasis::Verified;
        let was_open = record.is_open();
        match closure {
            FindingResolution::Open => {}
            FindingResolution::Resolved if !is_covered => {}
            FindingResolution::Resolved
                if has_changed && record.awaits_fix(&snapshot.pull.author) =>
            {
                record.state = FindingState::Fixed { commit: snapshot.pull.head.clone() };
                if reviewed.is_none_or(|it| it.locations.contains_key(&record.id)) {
                    let is_new =
                        |path: &str| reviewed.is_none_or(|it| !it.unchanged.contains(path));
                    record.fix_fingerprints = snapshot.change.list_short_fingerprints(is_new);
                }
            }
            // The code is unchanged, so the discussion closed the finding and not a fix.
            FindingResolution::Resolved | FindingResolution::Withdrawn if was_open => {
                let (reason, disputant) = (reason.clone(), recheck.disputant.clone());
                record.state = FindingState::Withdrawn { reason, disputant };
            }
            FindingResolution::Resolved | FindingResolution::Withdrawn => {}
        }
        if is_covered {
            record.checked_fingerprint.clone_from(change);
        }
        if was_open && recheck.reply > record.last_reply_id {
            let needs_answer = match record.state {
                FindingState::Open => {
                    closure == FindingResolution::Open && recheck.judgement.disputed
                }
                _ => matches!(record.state, FindingState::Withdrawn { .. }),
            };
            (record.last_reply_id, record.bot_reply) =
                (recheck.reply, needs_answer.then(|| reason.clone()));
        }
    }
}
