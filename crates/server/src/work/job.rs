//! One run of a card, and the pull request data that it loads.

use firstpass_forge::{
    Forge, PullAction, PullId, PullRequestSource, PullState, get_mirror_path, open_pull_source,
};
use firstpass_pull_request::{
    ForgeHost, PullRequestSnapshot, PullRequestState, RunOptions, StepResults, StepRunner,
};
use firstpass_review::Models;
use firstpass_review::lessons::StoredLessons;
use firstpass_settings::Settings;
use firstpass_store::{
    Card, CardLease, Effect, HistoryFilter, Kind, NewCard, Page, PullRequestKey, Revision, RunEnd,
    Store,
};
use serde_json::Value;
use tokio::sync::Mutex;

use super::cards::{CardFactory, CardPayload, Task};
use super::history::load_review_state;
use crate::config::Config;
use crate::hosts::to_board_pull;
use crate::intake::IncomingEvent;
use crate::lessons::learn::LessonRecorder;
use crate::overrides::{PAUSED_NOTE, PAUSED_RECHECK_INTERVAL};
use crate::scheduler::MirrorGuard;
use crate::{Error, Server, intake};

/// A server reviews with a model or waits for one.
pub const RUN_OPTIONS: RunOptions = RunOptions { has_model: true, full: false };

pub struct Job<'a> {
    pub server: &'a Server,
    pub config: &'a Config,
    pub host: &'a ForgeHost,
    pub forge: &'a dyn Forge,
    pub store: Store,
    pub card: &'a Card,
    pub lease: &'a CardLease,
    /// Held during a write to the forge, when the job must not be dropped.
    pub write_lock: &'a Mutex<()>,
    pub pull: PullRequestKey,
    pub revision: Revision,
    delivery: String,
}

pub struct JobResult {
    pub end: RunEnd,
    pub effects: Vec<Effect>,
}

impl From<RunEnd> for JobResult {
    fn from(end: RunEnd) -> Self {
        Self { end, effects: Vec::new() }
    }
}

impl JobResult {
    pub fn done(outcome: &str) -> Self {
        RunEnd::Done(outcome.into()).into()
    }

    pub fn with_effects(mut self, effects: impl IntoIterator<Item = Effect>) -> Self {
        self.effects.extend(effects);
        self
    }

    pub fn with_next_card(self, next: NewCard) -> Self {
        self.with_effects([Effect::Ensure(next)])
    }
}

/// Loaded again for each card, so that any node can run any card.
pub struct LoadedPull {
    pub snapshot: PullRequestSnapshot,
    pub settings: Settings,
    code: PullRequestSource,
    learned_lessons: StoredLessons,
    _mirror: MirrorGuard,
}

impl LoadedPull {
    /// `forge_pull` is the forge's current state of `pull`.
    pub async fn load_job(
        config: &Config,
        host: &ForgeHost,
        store: &Store,
        pull: &PullRequestKey,
        forge_pull: &firstpass_forge::Pull,
    ) -> Result<Self, Error> {
        let (code, settings, _mirror) = check_out_pull(config, host, forge_pull).await?;
        let mut snapshot =
            PullRequestSnapshot::fetch(&*host.forge, forge_pull, &code, &settings).await?;
        snapshot.set_trusted_state(load_review_state(store, pull).await?, &settings.pull_request);
        snapshot.false_alarms = crate::false_alarms::list_for_pull(store, pull).await?;
        let learned_lessons = crate::lessons::load_lessons(store, pull).await?;
        Ok(Self { snapshot, settings, code, learned_lessons, _mirror })
    }

    pub fn build_state<'a>(&'a self, results: &'a StepResults) -> PullRequestState<'a> {
        PullRequestState::new(&self.snapshot, results, &self.settings)
    }
}

/// Returns the code and settings of `pull`, and a guard that prevents eviction of its mirror.
pub async fn check_out_pull(
    config: &Config,
    host: &ForgeHost,
    pull: &firstpass_forge::Pull,
) -> Result<(PullRequestSource, Settings, MirrorGuard), Error> {
    let (forge, fetch_options) = (&*host.forge, &host.fetch_options);
    let mirrors = fetch_options.mirrors_directory.clone().unwrap_or_default();
    let mirror =
        MirrorGuard::acquire_lock(get_mirror_path(&mirrors, forge, &pull.id.repository)).await?;
    let code = open_pull_source(forge, pull, fetch_options).await?;
    let (base, branch) = (code.base.clone(), pull.base_branch.clone());
    let file = firstpass_review::run_blocking(move || {
        firstpass_pull_request::read_settings_file(&base, &branch)
    });
    let settings = config.resolve_settings(&to_board_pull(host, &pull.id), file.await?.as_ref())?;
    Ok((code, settings, mirror))
}

impl<'a> Job<'a> {
    pub fn new(
        server: &'a Server,
        config: &'a Config,
        host: &'a ForgeHost,
        card: &'a Card,
        lease: &'a CardLease,
        write_lock: &'a Mutex<()>,
        payload: Value,
    ) -> Result<(Self, Task), Error> {
        let CardPayload { delivery, task } = serde_json::from_value(payload)?;
        let revision = card.get_revision().ok_or_else(|| {
            Error::Failed(format!("card {} has no `head` or `merge_base`", card.id))
        })?;
        let (forge, store, pull) = (&*host.forge, server.store(), card.get_pull());
        Ok((
            Self {
                server,
                config,
                host,
                forge,
                store,
                card,
                lease,
                write_lock,
                pull,
                revision,
                delivery,
            },
            task,
        ))
    }

    pub async fn run_task(&self, task: Task) -> Result<JobResult, Error> {
        let id = self
            .config
            .resolve_pull(&self.pull)
            .filter(|_| self.config.is_allowed(&self.pull.repo));
        let Some((_, id)) = id else {
            return Ok(RunEnd::Superseded("its repository is not on the allowlist".into()).into());
        };
        if self.config.is_paused(&self.pull.repo) && !matches!(task, Task::Withdraw) {
            return Ok(RunEnd::Deferred {
                delay: PAUSED_RECHECK_INTERVAL,
                reason: PAUSED_NOTE.to_owned(),
            }
            .into());
        }
        if self.card.kind.writes_to_forge()
            && self.is_shadow()
            && !self.may_start_skipped_review(&task).await?
        {
            return Ok(RunEnd::Superseded("its repository is in shadow mode".into()).into());
        }
        let forge_pull = self.forge.get_pull(&id).await?;
        if forge_pull.state != PullState::Open
            || to_board_pull(self.host, &forge_pull.id) != self.pull
        {
            return self.supersede_and_resync(id, "the pull request is closed or has moved").await;
        }
        if forge_pull.head != self.revision.head {
            return self
                .supersede_and_resync(id, &format!("the head is now {}", forge_pull.head))
                .await;
        }
        let loaded_pull = match task {
            // These must work even when the code or its settings cannot be read.
            Task::PostFailureNotice | Task::PostPublishFailureNotice => {
                return self.post_failure_notice(&id, &task).await;
            }
            Task::Withdraw => return self.withdraw_approvals(&id).await,
            Task::FollowUp { .. } if self.load_active_cards().await?.has_work_in_progress() => {
                return Ok(JobResult::done("a running card will process it"));
            }
            _ => {
                LoadedPull::load_job(self.config, self.host, &self.store, &self.pull, &forge_pull)
                    .await?
            }
        };
        if loaded_pull.snapshot.change.merge_base != self.revision.merge_base {
            return self.supersede_and_resync(id, "the pull request has another merge base").await;
        }
        // Retry git for one round before falling back to a diff-only review, which the tick
        // repeats.
        let is_review = matches!(task, Task::Review | Task::Verify(_));
        if is_review && loaded_pull.code.is_diff_only() && !self.is_last_try_of_round() {
            return Ok(RunEnd::Failed(
                "git could not fetch the code; the log has the cause".into(),
            )
            .into());
        }
        match task {
            Task::Verify(drafted) => self.run_verification(&loaded_pull, *drafted).await,
            Task::FollowUp { commands_only } => {
                self.run_follow_up(&loaded_pull, commands_only).await
            }
            Task::Recheck(results) => self.run_non_review_steps(&loaded_pull, *results).await,
            Task::Publish(results) => self.post_results(&loaded_pull, &results).await,
            Task::Approve => self.approve_pull(&loaded_pull).await,
            _ => self.run_review(&loaded_pull).await,
        }
    }

    pub fn is_shadow(&self) -> bool {
        self.config.shadow.matches(&self.pull.repo)
    }

    /// Shadow mode stores no review state, so look for the revision's review in the history.
    async fn may_start_skipped_review(&self, task: &Task) -> Result<bool, Error> {
        if !matches!(task, Task::FollowUp { commands_only: false }) {
            return Ok(false);
        }
        let (filter, Revision { head, merge_base }) =
            (HistoryFilter::from_pull(&self.pull), &self.revision);
        let reviews = self.store.list_reviews(&filter, Page::default()).await?.items;
        Ok(!reviews.iter().any(|it| it.head == *head && it.merge_base == *merge_base))
    }

    /// Supersedes this card and submits an event to intake, which serializes a pull request's
    /// events.
    pub async fn supersede_and_resync(&self, id: PullId, note: &str) -> Result<JobResult, Error> {
        let key = format!("card:{}:{}", self.card.id, self.card.runs);
        let incoming_event =
            IncomingEvent::new_synthetic(key, "outdated", id, PullAction::Reopened);
        intake::submit_event(self.server, self.host, incoming_event).await?;
        Ok(RunEnd::Superseded(note.to_owned()).into())
    }

    pub fn build_step_runner<'b>(
        &'b self,
        loaded_pull: &'b LoadedPull,
        models: &'b Models,
    ) -> StepRunner<'b> {
        let LoadedPull { snapshot, settings, code, learned_lessons, .. } = loaded_pull;
        let (forge, models, learned_lessons) = (self.forge, Some(models), Some(learned_lessons));
        StepRunner {
            forge,
            pull: &snapshot.pull,
            code,
            settings,
            models,
            learned_lessons,
            linter_findings: &[],
            on_progress: &|_| (),
        }
    }

    pub fn build_lesson_recorder(&self) -> LessonRecorder<'_> {
        LessonRecorder { config: self.config, store: &self.store, pull: &self.pull }
    }

    pub async fn load_active_cards(&self) -> Result<super::ActiveCards, Error> {
        super::ActiveCards::load_cards(&self.store, &self.pull).await
    }

    pub fn build_card_factory(&self) -> CardFactory<'_> {
        CardFactory { pull: &self.pull, revision: &self.revision, delivery: &self.delivery }
    }

    pub fn format_trigger(&self) -> String {
        format!("after-{}", self.card.id)
    }

    pub fn build_next_card(&self, kind: Kind, task: Task) -> NewCard {
        self.build_card_factory().build_card(kind, self.format_trigger(), task)
    }

    pub fn build_follow_up_card(&self) -> NewCard {
        self.build_next_card(Kind::FollowUp, Task::FollowUp { commands_only: true })
    }

    /// A `summary` card if the review is clean with `results`, otherwise a `comment` card.
    pub fn build_publish_card(&self, loaded_pull: &LoadedPull, results: StepResults) -> NewCard {
        let kind = if loaded_pull.build_state(&results).is_clean() {
            Kind::Summary
        } else {
            Kind::Comment
        };
        let has_review = results.review.is_some();
        let post = self.build_next_card(kind, Task::Publish(Box::new(results)));
        if has_review {
            post.on_failure(
                self.build_card_factory().build_failure_notice_card(Task::PostPublishFailureNotice),
            )
        } else {
            post
        }
    }

    pub fn is_last_try_of_round(&self) -> bool {
        self.card.failures + 1 >= self.config.get_retry_policy().tries
    }

    pub fn is_last_try(&self) -> bool {
        let policy = self.config.get_retry_policy();
        self.card.failures + 1 >= policy.tries * policy.rounds
    }
}
