//! Yields the pending files in batches, highest risk first, until the budget is exhausted.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use firstpass_settings::Settings;

use super::cache::fingerprint_content;
use super::messages::ScanSkipReason;
use super::target::ScanTarget;
use crate::error::Error;
use crate::input::{Limits, ReviewRequest};
use crate::models::Models;
use crate::parallel;
use crate::pipeline::{PlanPurpose, PreparedReview, prepare_review};
use crate::plan::unit::DiffSize;
use crate::plan::{SkipReason, budget};

/// A batch is large enough for concurrent calls, and small enough that results are saved often.
const MAX_UNITS: usize = 8;
const MAX_FILES: usize = 500;
/// Roughly what a request's instructions take.
const INSTRUCTION_TOKENS: u64 = 3_000;

pub struct PendingFile {
    pub path: String,
    pub risk: u32,
    pub size: DiffSize,
}

pub struct ScanQueue {
    settings: Settings,
    /// What is left of the token budget and of `max_files`.
    limits: Limits,
    pending_files: VecDeque<PendingFile>,
    /// Files that exceed a limit in every run with these settings.
    oversized_files: Vec<(String, ScanSkipReason)>,
    has_spent: bool,
}

pub struct BatchRequest {
    paths: Vec<String>,
    settings: Settings,
    limits: Limits,
}

pub struct ScanBatch {
    pub prepared: PreparedReview,
    /// The fingerprint of each file as it was read.
    pub contents: BTreeMap<String, String>,
}

impl ScanQueue {
    pub fn new(settings: &Settings, mut files: Vec<PendingFile>) -> Self {
        files.sort_by_key(|file| Reverse(file.risk));
        let limits = Limits::from_settings(settings);
        let (mut pending_files, mut oversized_files) = (VecDeque::new(), Vec::new());
        for file in files {
            let lines = file.size.changed_lines as usize;
            if settings.review.max_file_lines.is_some_and(|limit| lines > limit) {
                oversized_files
                    .push((file.path, ScanSkipReason::Because(SkipReason::OverMaxFileLines)));
            } else if u64::from(file.size.tokens) > budget::get_pass_token_budget(limits) {
                oversized_files.push((file.path, ScanSkipReason::Because(SkipReason::OverBudget)));
            } else {
                pending_files.push_back(file);
            }
        }
        Self {
            settings: settings.clone(),
            limits,
            pending_files,
            oversized_files,
            has_spent: false,
        }
    }

    /// A file's result is cached, so a file whose related code does not fit the budget is deferred
    /// to the next run. A run's first file is exempt, so that every run makes progress.
    pub fn next_batch(&mut self) -> Option<BatchRequest> {
        let review = &self.settings.review;
        let concurrency = self.settings.model.as_ref().map_or(MAX_UNITS, |model| model.concurrency);
        let mut total = DiffSize::default();
        let candidates = self
            .pending_files
            .iter()
            .take(self.limits.max_files.unwrap_or(usize::MAX).min(MAX_FILES));
        let fitting = candidates.zip(1..).take_while(|&(file, count)| {
            total = total + file.size;
            let by_lines = total.changed_lines.div_ceil(budget::MAX_UNIT_LINES) as usize;
            let units = if review.one_file_per_request { by_lines.max(count) } else { by_lines };
            let cost = u64::from(total.tokens)
                + units as u64 * (INSTRUCTION_TOKENS + u64::from(review.related_tokens));
            let is_affordable = cost <= budget::get_pass_token_budget(self.limits);
            match count {
                1 => is_affordable || !self.has_spent,
                _ => is_affordable && units <= concurrency.min(MAX_UNITS),
            }
        });
        let count = fitting.count();
        let paths: Vec<String> = self.pending_files.drain(..count).map(|file| file.path).collect();
        let order = BatchRequest { paths, settings: self.settings.clone(), limits: self.limits };
        self.limits.max_files = self.limits.max_files.map(|limit| limit - count);
        (count > 0).then_some(order)
    }

    pub fn consume_tokens(&mut self, tokens: u64) {
        let remaining = &mut self.limits.max_input_tokens;
        *remaining = remaining.saturating_sub(tokens);
        self.has_spent |= tokens > 0;
    }

    pub fn into_skipped_files(self) -> impl Iterator<Item = (String, ScanSkipReason)> {
        self.pending_files
            .into_iter()
            .map(|file| (file.path, ScanSkipReason::ForNextRun))
            .chain(self.oversized_files)
    }
}

impl BatchRequest {
    pub async fn prepare_batch(
        self,
        target: &Arc<ScanTarget>,
        models: Option<&Models>,
        purpose: PlanPurpose,
    ) -> Result<ScanBatch, Error> {
        let target = Arc::clone(target);
        let (request, contents) = parallel::run_blocking(move || {
            // A file deleted since the prescan keeps its prescan result.
            let chosen: Vec<_> = self
                .paths
                .iter()
                .filter_map(|path| target.files.read_file_diff(path).ok()?)
                .collect();
            let contents =
                chosen.iter().map(|file| (file.path.clone(), fingerprint_content(file))).collect();
            let request = target.build_request(chosen, &self.settings);
            (ReviewRequest { limits: self.limits, ..request }, contents)
        })
        .await;
        Ok(ScanBatch { prepared: prepare_review(request, models, purpose).await?, contents })
    }
}
