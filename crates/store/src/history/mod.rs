//! What was reviewed, found, posted and spent. It is written through effects, and never deleted.

mod ci;
mod findings;
mod posts;
mod reviews;
mod usage;

pub use ci::NewCiRun;
pub(crate) use findings::set_outcome;
pub use findings::{Finding, NewFinding, Outcome};
pub(crate) use posts::add_post;
pub use posts::{NewPost, Post};
pub use reviews::{NewReview, Review};
pub(crate) use reviews::{ReviewAuthor, add_review};
pub(crate) use usage::add_usage;
pub use usage::{NewUsage, TokensToday, Usage};

use crate::sql::{Sql, sql};
use crate::{Millis, PullRequestKey};

#[derive(Clone, Debug, Default)]
pub struct HistoryFilter {
    pub repo: Option<String>,
    pub number: Option<u64>,
    pub since: Option<Millis>,
}

impl HistoryFilter {
    pub fn from_pull(pull: &PullRequestKey) -> Self {
        Self { repo: Some(pull.repo.clone()), number: Some(pull.number), since: None }
    }

    fn build_query(&self, columns: &str, table: &str) -> Sql {
        sql(format!("SELECT {columns} FROM {table} WHERE TRUE"))
            .and("repo =", self.repo.as_ref())
            .and("number =", self.number)
            .and("at >=", self.since)
    }
}
