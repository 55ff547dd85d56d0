//! Creates lessons from user feedback. Processing the same feedback again changes nothing.

use firstpass_forge::Forge;
use firstpass_pull_request::{
    Feedback, FeedbackSource, FindingBasis, PullRequestSnapshot, PullRequestState, StepResults,
};
use firstpass_report::{Finding, Report};
use firstpass_review::lessons::{Lesson, LessonKind};
use firstpass_store::{Effect, LessonSource, NewLesson, Operator, PullRequestKey, Store};
use tokio::time::timeout;

use super::{into_lesson_text, to_lesson_kind};
use crate::work::load_review_state;
use crate::{Config, Error};

#[derive(Clone, Copy)]
pub struct LessonRecorder<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub pull: &'a PullRequestKey,
}

impl LessonRecorder<'_> {
    /// Fixes, dismissals and disputes.
    pub fn learn_from_outcomes(self, pull_state: &PullRequestState<'_>) -> Vec<Effect> {
        self.build_effects(pull_state.collect_feedback())
    }

    /// A failure is only logged: the next follow-up retries.
    pub async fn learn_from_reactions(
        self,
        forge: &dyn Forge,
        pull_state: &PullRequestState<'_>,
    ) -> Vec<Effect> {
        let collect = async {
            let known = self.store.list_repository_lessons(&self.pull.repo).await?;
            let is_new = |lesson: Lesson| {
                let same = known.iter().find(|row| row.fingerprint == lesson.id);
                same.is_none_or(|row| row.is_replaceable_by(LessonSource::ThumbsDown))
            };
            let yields_new_lesson = |finding: &Finding| {
                self.build_lesson(finding, LessonKind::NotAProblem, "").is_some_and(is_new)
            };
            Ok(self.build_effects(
                pull_state.fetch_thumbs_down_feedback(forge, yields_new_lesson).await?,
            ))
        };
        self.unwrap_or_warn(collect.await)
    }

    /// Collects the final lessons of a closed pull request, including a dismissal just before the
    /// merge.
    pub async fn learn_from_closed_pull(
        self,
        forge: &dyn Forge,
        forge_pull: &firstpass_forge::Pull,
    ) -> Vec<Effect> {
        let result = timeout(
            self.config.get_lease_duration() / 2,
            self.collect_final_lessons(forge, forge_pull),
        )
        .await;
        let on_timeout = |_| Err(Error::Failed("the forge request timed out".into()));
        self.unwrap_or_warn(result.unwrap_or_else(on_timeout))
    }

    async fn collect_final_lessons(
        self,
        forge: &dyn Forge,
        forge_pull: &firstpass_forge::Pull,
    ) -> Result<Vec<Effect>, Error> {
        let review_state = load_review_state(self.store, self.pull).await?.unwrap_or_default();
        if review_state.findings.iter().all(|record| record.basis == FindingBasis::Checked) {
            return Ok(Vec::new());
        }
        let file = firstpass_pull_request::fetch_settings_file(forge, forge_pull).await?;
        let settings = self.config.resolve_settings(self.pull, file.as_ref())?;
        if !settings.review.learning {
            return Ok(Vec::new());
        }
        let mut snapshot =
            PullRequestSnapshot::fetch_closed_pull(forge, forge_pull, &settings).await?;
        snapshot.set_trusted_state(Some(review_state), &settings.pull_request);
        let empty_results = StepResults::default();
        let pull_state = PullRequestState::new(&snapshot, &empty_results, &settings);
        let mut effects = self.learn_from_outcomes(&pull_state);
        effects.extend(self.learn_from_reactions(forge, &pull_state).await);
        Ok(effects)
    }

    pub async fn learn_from_false_alarm(
        self,
        operator: &Operator,
        row: &firstpass_store::Finding,
        reason: &str,
    ) -> firstpass_store::Result<Option<Effect>> {
        let review = self.store.get_review(row.review_id).await?;
        let report = review.and_then(|it| serde_json::from_value::<Report>(it.report).ok());
        let report = report.filter(|_| self.config.settings.review.learning);
        let mut shown = report.iter().flat_map(|it| it.findings.iter().chain(&it.unconfirmed));
        let finding = shown.find(|finding| Some(&finding.id) == row.fingerprint.as_ref());
        Ok(finding.and_then(|it| {
            self.build_effect(it, LessonSource::FalseAlarm, operator.name(), reason)
        }))
    }

    fn build_effects(self, feedback: Vec<Feedback<'_>>) -> Vec<Effect> {
        let effect = |Feedback { finding, source: feedback_source, by, reason }| {
            let source = match feedback_source {
                FeedbackSource::Fix => LessonSource::Fix,
                FeedbackSource::ThumbsDown => LessonSource::ThumbsDown,
                FeedbackSource::Dispute => LessonSource::Dispute,
                FeedbackSource::Dismissal => LessonSource::Dismissal,
            };
            self.build_effect(finding, source, &by.to_string(), reason)
        };
        feedback.into_iter().filter_map(effect).collect()
    }

    fn build_effect(
        self,
        finding: &Finding,
        source: LessonSource,
        teacher: &str,
        reason: &str,
    ) -> Option<Effect> {
        let lesson = self.build_lesson(finding, to_lesson_kind(source), reason)?;
        Some(Effect::Lesson(NewLesson {
            pull: self.pull.clone(),
            fingerprint: lesson.id.clone(),
            source,
            teacher: teacher.to_owned(),
            category: lesson.category.name().to_owned(),
            text: into_lesson_text(lesson),
        }))
    }

    fn build_lesson(self, finding: &Finding, kind: LessonKind, reason: &str) -> Option<Lesson> {
        Lesson::from_finding(finding, kind, reason, |text| self.config.mask(text))
    }

    fn unwrap_or_warn(self, learned: Result<Vec<Effect>, Error>) -> Vec<Effect> {
        learned.unwrap_or_else(|error| {
            tracing::warn!("a lesson may have been missed: {}", self.config.format_error(&error));
            Vec::new()
        })
    }
}
