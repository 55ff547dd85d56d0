//! Findings that an operator has declared wrong.

use crate::audit::NewAuditEvent;
use crate::db::LockArea;
use crate::row::map_columns;
use crate::sql::sql;
use crate::{Effect, Error, Finding, Millis, Operator, Outcome, PullRequestKey, Result, Store};
use crate::{effect, history};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FalseAlarm {
    pub fingerprint: String,
    pub severity: String,
    pub at: Millis,
    pub operator: String,
    /// It may be empty.
    pub reason: String,
}

map_columns! {
    FalseAlarm {
        fingerprint: "fingerprint", severity: "severity", at: "at", operator: "operator",
        reason: "reason",
    }
}

impl Store {
    pub async fn get_finding(&self, id: i64) -> Result<Finding> {
        let select = sql("SELECT * FROM findings WHERE id = $1").bind(id);
        let finding = select.fetch_row(&mut *self.db.acquire_reader().await?).await?;
        finding.ok_or_else(|| Error::NotFound(format!("finding {id}")))
    }

    /// Sets the finding's outcome permanently, in one transaction with `effects`.
    pub async fn mark_false_alarm(
        &self,
        operator: &Operator,
        finding: &Finding,
        reason: &str,
        effects: &[Effect],
    ) -> Result<()> {
        let conflict = |why: &str| Error::Conflict(format!("finding {} {why}", finding.id));
        let fingerprint = finding.fingerprint.as_deref().filter(|_| finding.withheld.is_none());
        let fingerprint = fingerprint.ok_or_else(|| conflict("was never shown"))?;
        let (actor, pull) = (operator.name(), PullRequestKey::new(&finding.repo, finding.number));
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        operator.check_may_write(&mut tx).await?;
        let add = sql(
            "INSERT INTO false_alarms (repo, number, fingerprint, severity, at, operator, reason)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING",
        )
        .bind(&pull.repo)
        .bind(pull.number)
        .bind(fingerprint)
        .bind(&finding.severity)
        .bind(tx.now)
        .bind(actor)
        .bind(reason);
        if add.execute(&mut tx).await? == 0 {
            return Err(conflict("is marked as a false alarm already"));
        }
        let because = if reason.is_empty() { String::new() } else { format!(": {reason}") };
        let note = format!("{} ({}){because}", finding.title, finding.path);
        let entry = NewAuditEvent {
            actor,
            action: "false_alarm",
            pull: Some(&pull),
            ..NewAuditEvent::default()
        };
        NewAuditEvent { note: Some(&note), ..entry }.append_event(&mut tx).await?;
        history::set_outcome(&mut tx, actor, &pull, Some(fingerprint), Outcome::FalseAlarm).await?;
        effect::apply_effects(&mut tx, &self.policy, actor, None, effects).await?;
        self.commit_board(tx).await
    }

    pub async fn list_false_alarms(&self, pull: &PullRequestKey) -> Result<Vec<FalseAlarm>> {
        let select = sql("SELECT * FROM false_alarms WHERE repo = $1 AND number = $2");
        select
            .bind(&pull.repo)
            .bind(pull.number)
            .fetch_rows(&mut *self.db.acquire_reader().await?)
            .await
    }
}
