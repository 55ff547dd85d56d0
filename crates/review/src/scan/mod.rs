//! Reviews whole files in order of risk, resuming where an earlier run ended.
//!
//! `prescan` ranks and checks every file, `queue` yields batches that fit the budget, the pipeline
//! reviews each batch, and `cache` stores finished files. Only one batch's text is in memory at a
//! time.

mod cache;
pub(crate) mod messages;
mod prescan;
mod queue;
mod results;
mod settings_fingerprint;
mod target;

use std::sync::Arc;

use firstpass_report::Report;
use firstpass_settings::Settings;
use firstpass_types::Locale;

use self::cache::ScanCache;
use self::prescan::Prescan;
use self::queue::{ScanBatch, ScanQueue};
use self::results::ScanResults;
pub use self::target::ScanTarget;
use crate::error::Error;
use crate::models::Models;
use crate::parallel;
use crate::pipeline::{PlanPurpose, run_review};
use crate::progress::{OnProgress, Progress};
use crate::stages::plan::preview::{PlannedFile, Preview};

/// The report holds the findings of earlier runs too, and this run's usage. Without `models`, only
/// the built-in checks run. If `models` has no reply cache, earlier results are ignored.
pub async fn run_scan(
    target: ScanTarget,
    settings: &Settings,
    models: Option<&Models>,
    on_progress: OnProgress<'_>,
) -> Result<Report, Error> {
    on_progress(Progress::Planning);
    let (target, shared) = (Arc::new(target), Arc::new(settings.clone()));
    let ignore_cache = models.map(|models| models.cache.is_none());
    let (cache, prescan) = parallel::run_blocking({
        let (target, settings) = (Arc::clone(&target), Arc::clone(&shared));
        move || {
            let cache = ignore_cache
                .map(|ignore_cache| ScanCache::open_cache(&target, &settings, ignore_cache))
                .transpose()?;
            let prescan = Prescan::run_prescan(&target, &settings, cache.as_ref(), true)?;
            Ok::<_, Error>((cache, prescan))
        }
    })
    .await?;
    let Prescan { mut results, pending_files: waiting, .. } = prescan;
    if let Some((models, mut cache)) = models.zip(cache) {
        let queue = ScanQueue::new(settings, waiting);
        results.model = Some(models.reviewer.endpoint().model.clone());
        review_batches(&target, queue, models, &mut cache, &mut results, on_progress).await?;
    }
    Ok(results.into_report(Locale::from_code(&settings.review.language)))
}

async fn review_batches(
    target: &Arc<ScanTarget>,
    mut queue: ScanQueue,
    models: &Models,
    cache: &mut ScanCache,
    results: &mut ScanResults,
    on_progress: OnProgress<'_>,
) -> Result<(), Error> {
    while let Some(batch) = queue.next_batch() {
        let ScanBatch { prepared, contents } =
            batch.prepare_batch(target, Some(models), PlanPurpose::Review).await?;
        let estimate = prepared.plan.estimate_input_tokens(&prepared.input);
        let report = run_review(&prepared, Some(models), on_progress).await;
        // Failed calls report no usage. Deduct the estimate, so that an outage still exhausts the
        // budget instead of failing on every file.
        let min_tokens = if report.failures.is_empty() { 0 } else { estimate };
        queue.consume_tokens(report.usage.input_tokens.max(min_tokens));
        let entries = results.merge_report(&prepared.plan, report, &contents, &target.files);
        if let Err(cause) = cache.save_entries(entries) {
            results.notes.insert(messages::describe_save_failure(prepared.input.locale(), &cause));
        }
    }
    for (path, reason) in queue.into_skipped_files() {
        results.mark_skipped(&path, reason);
    }
    Ok(())
}

/// What the next run would read. Nothing is sent or saved.
pub async fn preview_scan(
    target: ScanTarget,
    settings: &Settings,
    ignore_cache: bool,
) -> Result<Preview, Error> {
    let target = Arc::new(target);
    let cache =
        (!ignore_cache).then(|| ScanCache::open_cache(&target, settings, false)).transpose()?;
    let Prescan { mut preview, pending_files: waiting, .. } =
        Prescan::run_prescan(&target, settings, cache.as_ref(), false)?;
    let mut queue = ScanQueue::new(settings, waiting);
    let mut planned = Vec::new();
    while let Some(batch) = queue.next_batch() {
        let part = batch
            .prepare_batch(&target, None, PlanPurpose::Preview)
            .await?
            .prepared
            .build_preview();
        queue.consume_tokens(part.input_tokens);
        preview.input_tokens += part.input_tokens;
        preview.cost = preview.cost.zip(part.cost).map(|(so_far, more)| so_far + more);
        preview.units.extend(part.units);
        planned.extend(part.files);
        preview.notes.extend(part.notes);
    }
    preview.notes.sort();
    preview.notes.dedup();
    let locale = Locale::from_code(&settings.review.language);
    let index = |files: &[PlannedFile], path: &str| {
        files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    };
    preview.files.sort_by(|one, other| one.path.cmp(&other.path));
    for file in planned {
        if let Some(at) = index(&preview.files, &file.path) {
            preview.files[at] = file;
        }
    }
    for (path, reason) in queue.into_skipped_files() {
        if let Some(at) = index(&preview.files, &path) {
            preview.files[at].reason = Some(reason.describe_reason(locale).to_owned());
        }
    }
    preview.files.sort_by_key(|file| std::cmp::Reverse(file.risk));
    Ok(preview)
}
