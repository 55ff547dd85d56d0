//! Reports from CI jobs. They affect only the history, not cards, review state or budgets.

use super::usage::record_usage;
use super::{NewReview, NewUsage, Outcome, ReviewAuthor, add_review, set_outcome};
use crate::audit::NewAuditEvent;
use crate::db::LockArea;
use crate::sql::{sql, validate_indexed_text};
use crate::{Error, Millis, PullRequestKey, Reporter, Result, Store};

#[derive(Clone, Debug, PartialEq)]
pub struct NewCiRun {
    pub pull: PullRequestKey,
    /// Distinguishes the pull request's runs.
    pub run: String,
    pub took: Millis,
    pub review: Option<NewReview>,
    pub usage: Option<NewUsage>,
    /// Of one finding, or with no fingerprint of all that are open.
    pub outcomes: Vec<(Option<String>, Outcome)>,
}

impl Store {
    /// False if this run has reported before, in which case nothing changes.
    pub async fn add_ci_run(&self, reporter: &Reporter, new: &NewCiRun) -> Result<bool> {
        let (actor, pull) = (reporter.name(), &new.pull);
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        let noted = sql("INSERT INTO ci_runs (repo, number, run) VALUES ($1, $2, $3)
             ON CONFLICT DO NOTHING");
        let noted = noted
            .bind(validate_indexed_text(&pull.repo)?)
            .bind(pull.number)
            .bind(validate_indexed_text(&new.run)?);
        if noted.execute(&mut tx).await? == 0 {
            return Ok(false);
        }
        let own = sql("SELECT 1 FROM reviews
             WHERE repo = $1 AND number = $2 AND reporter IS NULL AND shadow = 0 LIMIT 1");
        if own.bind(&pull.repo).bind(pull.number).fetch_scalar::<i64>(&mut tx).await?.is_some() {
            return Err(Error::Conflict(format!(
                "this server reviews {pull} itself, so it rejects CI reports for it"
            )));
        }
        let other =
            sql("SELECT 1 FROM reviews WHERE repo = $1 AND number = $2 AND reporter <> $3 LIMIT 1");
        let other = other.bind(&pull.repo).bind(pull.number).bind(validate_indexed_text(actor)?);
        if other.fetch_scalar::<i64>(&mut tx).await?.is_some() {
            return Err(Error::Conflict(format!("a token of another name reports on {pull}")));
        }
        if let Some(review) = &new.review {
            add_review(&mut tx, ReviewAuthor::Ci { reporter: actor, took: new.took }, review)
                .await?;
        }
        if let Some(usage) = &new.usage {
            record_usage(&mut tx, None, usage).await?;
        }
        let entry =
            NewAuditEvent { actor, action: "report", pull: Some(pull), ..NewAuditEvent::default() };
        NewAuditEvent { note: Some(&new.run), ..entry }.append_event(&mut tx).await?;
        for (fingerprint, outcome) in &new.outcomes {
            set_outcome(&mut tx, actor, pull, fingerprint.as_deref(), *outcome).await?;
        }
        tx.commit().await?;
        Ok(true)
    }
}
