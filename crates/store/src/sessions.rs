//! Console sessions. A session has the permissions of the token that started it, and ends with it.

use std::time::Duration;

use crate::audit::NewAuditEvent;
use crate::clock::add_duration;
use crate::db::LockArea;
use crate::operators::{compute_hash, generate_random_token};
use crate::sql::sql;
use crate::{Operator, Result, Store};

pub struct Session {
    pub operator: Operator,
    /// The CSRF token for this session's forms. It does not reveal the session's secret.
    pub form_token: String,
}

impl Store {
    /// Returns the secret for the browser's cookie. Only its hash is kept.
    pub async fn start_session(&self, operator: &Operator, lifetime: Duration) -> Result<String> {
        let secret = generate_random_token()?;
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        sql("DELETE FROM sessions WHERE expires_at <= $1").bind(tx.now).execute(&mut tx).await?;
        sql("INSERT INTO sessions (hash, token_id, expires_at) VALUES ($1, $2, $3)")
            .bind(&self.compute_session_hash(&secret, operator.token_id.is_none()))
            .bind(operator.token_id)
            .bind(add_duration(tx.now, lifetime))
            .execute(&mut tx)
            .await?;
        let entry =
            NewAuditEvent { actor: operator.name(), action: "sign_in", ..NewAuditEvent::default() };
        entry.append_event(&mut tx).await?;
        tx.commit().await?;
        Ok(secret)
    }

    /// `None` if it has expired or ended, or its token has been revoked or replaced.
    pub async fn find_session(&self, secret: &str) -> Result<Option<Session>> {
        let mut connection = self.db.acquire_reader().await?;
        let token = sql("SELECT tokens.* FROM sessions
             JOIN operator_tokens AS tokens ON tokens.id = sessions.token_id
             WHERE sessions.hash = $1 AND expires_at > $2 AND revoked_at IS NULL");
        let token = token.bind(&self.compute_session_hash(secret, false)).bind(self.now());
        let mut operator = token.fetch_row(&mut connection).await?.map(Operator::from_token);
        if operator.is_none() && self.admin_hash.is_some() {
            let admin = sql("SELECT expires_at FROM sessions
                 WHERE hash = $1 AND expires_at > $2 AND token_id IS NULL");
            let admin = admin.bind(&self.compute_session_hash(secret, true)).bind(self.now());
            operator = admin.fetch_scalar::<i64>(&mut connection).await?.map(|_| Operator::admin());
        }
        let form_token = compute_hash(&format!("form:{secret}"));
        Ok(operator.map(|operator| Session { operator, form_token }))
    }

    pub async fn end_session(&self, operator: &Operator, secret: &str) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        let end = sql("DELETE FROM sessions WHERE hash = $1");
        let end = end.bind(&self.compute_session_hash(secret, operator.token_id.is_none()));
        if end.execute(&mut tx).await? > 0 {
            let entry = NewAuditEvent {
                actor: operator.name(),
                action: "sign_out",
                ..NewAuditEvent::default()
            };
            entry.append_event(&mut tx).await?;
        }
        tx.commit().await
    }

    /// The admin token is mixed in, so that replacing it ends its sessions.
    fn compute_session_hash(&self, secret: &str, is_admin: bool) -> String {
        let admin = self.admin_hash.as_deref().filter(|_| is_admin);
        compute_hash(&format!("session:{}:{secret}", admin.unwrap_or_default()))
    }
}
