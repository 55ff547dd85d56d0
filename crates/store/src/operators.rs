//! Named operators and their tokens. A token is 256 random bits, so a plain hash protects it.

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::rand::{SystemRandom, generate};

use crate::audit::NewAuditEvent;
use crate::db::{LockArea, Tx};
use crate::names::named;
use crate::row::map_columns;
use crate::sql::sql;
use crate::{Error, Millis, Result, Store};

const ADMIN: &str = "admin";
const MAX_NAME_CHARS: usize = 64;

named! {
    Role {
        Operator = "operator",
        /// Can change nothing.
        Viewer = "viewer",
        /// For CI jobs. It can send reports, and never makes an [`Operator`].
        Reporter = "reporter",
        /// For a metrics scraper. It can read `/metrics`, and never makes an [`Operator`].
        Metrics = "metrics",
    }
}

/// An authenticated user. Only [`Store::authenticate`] and [`Store::find_session`] construct one,
/// so no other code can unblock a card.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operator {
    name: String,
    role: Role,
    /// None for the token in [`crate::StoreOptions`].
    pub(crate) token_id: Option<i64>,
}

impl Operator {
    pub(crate) fn admin() -> Self {
        Self { name: ADMIN.to_owned(), role: Role::Operator, token_id: None }
    }

    pub(crate) fn from_token(OperatorToken { id, name, role, .. }: OperatorToken) -> Self {
        Self { name, role, token_id: Some(id) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn role(&self) -> Role {
        self.role
    }

    /// Rechecks the token, since it may have been revoked after sign-in.
    pub(crate) async fn check_may_write(&self, tx: &mut Tx) -> Result<()> {
        let revoked =
            sql("SELECT revoked_at FROM operator_tokens WHERE id = $1").bind(self.token_id);
        if self.role != Role::Operator || revoked.fetch_scalar::<Millis>(tx).await?.is_some() {
            return Err(Error::Forbidden(self.name.clone()));
        }
        Ok(())
    }
}

/// Someone whose token may send the reports of CI jobs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reporter(String);

impl Reporter {
    pub fn name(&self) -> &str {
        &self.0
    }
}

/// A token's metadata, without the token itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OperatorToken {
    pub id: i64,
    pub name: String,
    pub role: Role,
    pub created_at: Millis,
    pub revoked_at: Option<Millis>,
}

map_columns! {
    OperatorToken {
        id: "id", name: "name", role: "role", created_at: "created_at", revoked_at: "revoked_at",
    }
}

impl Store {
    /// None for a token that is unknown, revoked or only a reporter's, and
    /// [`Error::MetricsOnly`] for a metrics token.
    pub async fn authenticate_token(&self, token: &str) -> Result<Option<Operator>> {
        let Some(holder) = self.find_token_owner(token).await? else { return Ok(None) };
        match holder.role {
            Role::Operator | Role::Viewer => Ok(Some(holder)),
            Role::Reporter => Ok(None),
            Role::Metrics => Err(Error::MetricsOnly(holder.name)),
        }
    }

    /// None for a token that is unknown or revoked, and an error for a role that cannot report.
    pub async fn authenticate_reporter(&self, token: &str) -> Result<Option<Reporter>> {
        let Some(Operator { name, role, .. }) = self.find_token_owner(token).await? else {
            return Ok(None);
        };
        match role {
            Role::Operator | Role::Reporter => Ok(Some(Reporter(name))),
            Role::Viewer => Err(Error::Forbidden(name)),
            Role::Metrics => Err(Error::MetricsOnly(name)),
        }
    }

    /// The role of `token` if it may read the metrics.
    pub async fn authenticate_scraper(&self, token: &str) -> Result<Option<Role>> {
        let role = self.find_token_owner(token).await?.map(|holder| holder.role);
        Ok(role.filter(|role| matches!(role, Role::Operator | Role::Viewer | Role::Metrics)))
    }

    /// Only hashes are compared, so timing reveals nothing about `token`.
    async fn find_token_owner(&self, token: &str) -> Result<Option<Operator>> {
        let hash = compute_hash(token);
        if self.admin_hash.as_ref() == Some(&hash) {
            return Ok(Some(Operator::admin()));
        }
        let select = sql("SELECT * FROM operator_tokens WHERE hash = $1 AND revoked_at IS NULL");
        let known = select.bind(&hash).fetch_row(&mut *self.db.acquire_reader().await?).await?;
        Ok(known.map(Operator::from_token))
    }

    /// Makes a token, which can never be read again. A name may have several.
    pub async fn add_operator(&self, actor: &str, name: &str, role: Role) -> Result<String> {
        let token = generate_operator_token()?;
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        insert_token(&mut tx, actor, name, role, &token).await?;
        tx.commit().await?;
        Ok(token)
    }

    /// If there is no admin token and there has never been an operator, creates a token for `admin`
    /// and returns true. It is committed only after `save` succeeds, so a crash cannot lock
    /// everyone out. Of several nodes, only one creates it.
    pub async fn add_first_operator(
        &self,
        save: impl FnOnce(&str) -> std::io::Result<()>,
    ) -> Result<bool> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        let any = sql("SELECT id FROM operator_tokens WHERE role = 'operator' LIMIT 1");
        if self.admin_hash.is_some() || any.fetch_scalar::<i64>(&mut tx).await?.is_some() {
            return Ok(false);
        }
        let token = generate_operator_token()?;
        insert_token(&mut tx, "system", ADMIN, Role::Operator, &token).await?;
        save(&token)
            .map_err(|cause| Error::Invalid(format!("cannot save the first token: {cause}")))?;
        tx.commit().await?;
        Ok(true)
    }

    /// Revokes all of a name's tokens, or gives [`Error::NotFound`] if it has none.
    pub async fn revoke_operator(&self, actor: &str, name: &str) -> Result<()> {
        let mut tx = self.db.begin_write(LockArea::Board).await?;
        let revoke = sql(
            "UPDATE operator_tokens SET revoked_at = $1 WHERE name = $2 AND revoked_at IS NULL",
        );
        if revoke.bind(tx.now).bind(name).execute(&mut tx).await? == 0 {
            return Err(Error::NotFound(format!("token of `{name}` to revoke")));
        }
        let entry = NewAuditEvent {
            actor,
            action: "revoke_operator",
            note: Some(name),
            ..NewAuditEvent::default()
        };
        entry.append_event(&mut tx).await?;
        tx.commit().await
    }

    /// Oldest first, revoked ones too.
    pub async fn list_operators(&self) -> Result<Vec<OperatorToken>> {
        sql("SELECT * FROM operator_tokens ORDER BY id")
            .fetch_rows(&mut *self.db.acquire_reader().await?)
            .await
    }
}

async fn insert_token(tx: &mut Tx, actor: &str, name: &str, role: Role, token: &str) -> Result<()> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "._-@".contains(letter);
    let has_length = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    if !has_length || !name.chars().all(is_plain) || name == "system" {
        return Err(Error::Invalid(format!(
            "an operator's name has 1 to {MAX_NAME_CHARS} letters, digits or `._-@`, and is not `system`"
        )));
    }
    sql("INSERT INTO operator_tokens (name, role, hash, created_at) VALUES ($1, $2, $3, $4)")
        .bind(name)
        .bind(role)
        .bind(&compute_hash(token))
        .bind(tx.now)
        .execute(tx)
        .await?;
    let note = format!("{name} ({role})");
    NewAuditEvent { actor, action: "add_operator", note: Some(&note), ..NewAuditEvent::default() }
        .append_event(tx)
        .await
}

fn generate_operator_token() -> Result<String> {
    Ok(format!("fp_{}", generate_random_token()?))
}

pub(crate) fn generate_random_token() -> Result<String> {
    let bytes = generate::<[u8; 32]>(&SystemRandom::new());
    Ok(hex::encode(
        bytes
            .map_err(|_| Error::from_database_error("the system's random number generator failed"))?
            .expose(),
    ))
}

pub(crate) fn compute_hash(token: &str) -> String {
    hex::encode(digest(&SHA256, token.as_bytes()))
}
