//! Evaluates cases concurrently: opens, reviews and matches each.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use firstpass_change::FileDiff;
use firstpass_report::Report;
use firstpass_review::{Models, PlanPurpose, PreparedReview, ReviewRequest, prepare_review};
use firstpass_settings::Settings;
use firstpass_types::Side;
use futures_util::{StreamExt, stream};
use tokio::sync::Semaphore;

use crate::case::Case;
use crate::counting_cache::CountingCache;
use crate::error::Error;
use crate::external_findings;
use crate::judge::Judge;
use crate::schema_v1::{Claim, Matches, Outcome, Prompts, Run, SCHEMA, Setup, Work};
use crate::source::{self, CloneDirectory, OpenedCase};

pub enum Reviewer {
    /// Only the prompts are measured.
    PromptsOnly,
    Models(Box<Models>),
    /// A directory with another tool's findings.
    External(PathBuf),
}

pub struct Evaluation {
    pub settings: Settings,
    pub clones: Arc<CloneDirectory>,
    pub reviewer: Reviewer,
    pub judge: Option<Judge>,
    /// How many changed lines each change is widened to.
    pub widen: Option<u64>,
    pub jobs: usize,
}

impl Evaluation {
    /// Records each case's error in its outcome. Outcomes are in the order of `cases`.
    pub async fn run(&self, cases: &[Case], on_done: impl Fn(&Outcome)) -> Run {
        let started = Instant::now();
        // Limit only planning, which needs a core and memory; waiting for a model does not.
        let cores = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
        let cores = &cores;
        let mut outcomes: Vec<_> = stream::iter(cases.iter().enumerate())
            .map(|(index, case)| async move { (index, self.evaluate_case(case, cores).await) })
            .buffer_unordered(self.jobs.max(1))
            .inspect(|(_, outcome)| on_done(outcome))
            .collect()
            .await;
        outcomes.sort_by_key(|(index, _)| *index);
        let cases = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
        Run {
            schema: SCHEMA,
            setup: self.describe_setup(),
            seconds: started.elapsed().as_secs_f64(),
            cases,
        }
    }

    async fn evaluate_case(&self, case: &Case, cores: &Semaphore) -> Outcome {
        let mut outcome = Outcome {
            id: case.id.clone(),
            source: case.source.clone(),
            language: case.language.clone(),
            labels: case.labels.clone(),
            ..Outcome::default()
        };
        let result = match &self.reviewer {
            Reviewer::PromptsOnly => self.review_case(case, None, cores, &mut outcome).await,
            Reviewer::Models(models) => {
                self.review_case(case, Some(models), cores, &mut outcome).await
            }
            Reviewer::External(directory) => {
                self.import_findings(case, directory, cores, &mut outcome).await
            }
        };
        outcome.unavailable = result.err().map(|error| error.format_with_hint());
        if let Some(judge) = self.judge.as_ref().filter(|_| outcome.by_place.is_some()) {
            let (judgement, usage) = judge.judge_claims(&outcome.labels, &outcome.claims).await;
            (outcome.by_meaning, outcome.judge_usage) = (Some(judgement), usage);
        }
        outcome
    }

    async fn review_case(
        &self,
        case: &Case,
        models: Option<&Models>,
        cores: &Semaphore,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let cache = models.and_then(|models| models.cache.clone()).map(CountingCache::new);
        let models = models.cloned().map(|mut models| {
            models.cache = cache.clone().map(|cache| cache as _);
            models
        });
        let core_permit = cores.acquire().await;
        let opened =
            tokio::task::spawn_blocking(self.build_case_opener(case)).await.map_err(Error::new)?;
        let OpenedCase { source, labels, repository: _repository } = opened?;
        let started = Instant::now();
        let request = ReviewRequest::new(source, &self.settings);
        let prepared = prepare_review(request, models.as_ref(), PlanPurpose::Preview).await?;
        drop(core_permit);
        let PreparedReview { input, plan } = &prepared;
        outcome.labels = labels;
        outcome.changed_lines =
            Some(input.change.files.iter().map(FileDiff::count_changed_lines).sum());
        outcome.prompts = Some(Prompts::measure_prompts(input, plan, &outcome.labels));
        let Some(models) = models else { return Ok(()) };
        let report = firstpass_review::run_review(&prepared, Some(&models), &|_| {}).await;
        let work = measure_work(&report, cache.as_deref(), started);
        outcome.claims = Claim::list_from_report(&report);
        // Do not score a review with model failures. One limited by the settings is scored.
        if report.failures.is_empty() {
            outcome.work = Some(work);
            outcome.by_place = Some(Matches::from_locations(
                &outcome.labels,
                &outcome.claims,
                Some(&input.change),
            ));
        }
        outcome.report = Some(report);
        Ok(())
    }

    async fn import_findings(
        &self,
        case: &Case,
        directory: &Path,
        cores: &Semaphore,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        outcome.claims = external_findings::read_claims(directory, &case.id, &case.labels)?;
        // Only an old-side label needs the repository, to map its location to the head.
        let mut change = None;
        if case.labels.iter().any(|label| label.place.side == Side::Old) {
            let opened = run_blocking_with_permit(cores, self.build_case_opener(case)).await?;
            (outcome.labels, change) = (opened.labels, Some(opened.source.change));
        }
        outcome.by_place =
            Some(Matches::from_locations(&outcome.labels, &outcome.claims, change.as_ref()));
        Ok(())
    }

    fn build_case_opener(&self, case: &Case) -> impl FnOnce() -> Result<OpenedCase, Error> + use<> {
        let (case, clones, widen) = (case.clone(), Arc::clone(&self.clones), self.widen);
        move || source::open_case(&case, &clones, widen)
    }

    fn describe_setup(&self) -> Setup {
        let mut setup = Setup {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            judge: self.judge.as_ref().map(|judge| judge.get_model_name().to_owned()),
            widen: self.widen,
            ..Setup::default()
        };
        let review = &self.settings.review;
        match &self.reviewer {
            Reviewer::PromptsOnly => setup.effort = Some(review.effort.name().to_owned()),
            Reviewer::Models(models) => {
                setup.model = Some(models.reviewer.endpoint().model.clone());
                setup.verifier = Some(models.verifier.endpoint().model.clone());
                setup.effort = Some(review.effort.name().to_owned());
                setup.min_severity = Some(review.min_severity.name().to_owned());
            }
            Reviewer::External(directory) => {
                setup.findings =
                    directory.file_name().map(|name| name.to_string_lossy().into_owned());
            }
        }
        setup
    }
}

fn measure_work(report: &Report, cache: Option<&CountingCache>, started: Instant) -> Work {
    let (paid, replayed) =
        (&report.usage, cache.map(|it| it.get_replayed_usage()).unwrap_or_default());
    Work {
        calls: paid.calls.saturating_add(replayed.calls),
        input_tokens: paid.input_tokens.saturating_add(replayed.input_tokens),
        output_tokens: paid.output_tokens.saturating_add(replayed.output_tokens),
        seconds: started.elapsed().as_secs_f64(),
    }
}

async fn run_blocking_with_permit<T: Send + 'static>(
    cores: &Semaphore,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let _core = cores.acquire().await;
    tokio::task::spawn_blocking(work).await.map_err(Error::new)?
}
