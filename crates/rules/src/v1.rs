//! Version 1 of the stored format of the rule results that markers and card payloads contain.
//!
//! Each `rename` is a stored name: never change one, and give every new field a `default`.

use std::collections::{BTreeMap, BTreeSet};

use firstpass_report::{Fired, Usage};
use firstpass_settings::{Globs, RuleOwner, RuleActions};
use firstpass_types::{Category, Effort, Severity, implement_serde};
use serde::{Deserialize, Serialize};

use crate::decision::{ModelAnswers, RuleDecision, TriggeredRule};
use crate::outcome::{OutcomeConditions, MatchedRule};

#[derive(Serialize, Deserialize)]
#[serde(remote = "RuleDecision")]
struct RuleDecisionV1 {
    #[serde(rename = "firings")] firings: Vec<TriggeredRule>,
    #[serde(rename = "waiting")] waiting: Vec<(String, String)>,
    #[serde(rename = "answers")] answers: ModelAnswers,
    #[serde(rename = "missed_scrutiny")] missed_scrutiny: Option<String>,
    #[serde(rename = "lacks_owners")] lacks_owners: bool,
    #[serde(rename = "shape")] shape: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ModelAnswers")]
struct ModelAnswersV1 {
    #[serde(rename = "by_question")] by_question: BTreeMap<String, bool>,
    #[serde(rename = "failure")] failure: Option<String>,
    #[serde(rename = "usage")] usage: Usage,
    #[serde(rename = "spent")] spent: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "TriggeredRule")]
struct TriggeredRuleV1 {
    #[serde(rename = "name")] name: String,
    #[serde(rename = "owner", with = "RuleOwnerV1")] owner: RuleOwner,
    #[serde(rename = "locked")] locked: bool,
    #[serde(rename = "then", with = "RuleActionsV1")] then: RuleActions,
    #[serde(rename = "touched")] touched: BTreeSet<usize>,
    #[serde(rename = "confined")] confined: BTreeSet<usize>,
    #[serde(rename = "selectors")] selectors: Vec<String>,
    #[serde(rename = "beyond_riskiest")] beyond_riskiest: Option<usize>,
    #[serde(rename = "is_gap")] is_gap: bool,
    #[serde(rename = "awaits")] awaits: OutcomeConditions,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MatchedRule")]
struct MatchedRuleV1 {
    #[serde(rename = "rule")] rule: Fired,
    #[serde(rename = "awaits")] awaits: OutcomeConditions,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "OutcomeConditions")]
struct OutcomeConditionsV1 {
    #[serde(rename = "verdicts", default)] verdicts: Vec<String>,
    #[serde(rename = "categories", default)] categories: Vec<Category>,
    #[serde(rename = "severities", default)] severities: Vec<Severity>,
    #[serde(rename = "paths", default)] paths: Globs,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RuleOwner")]
enum RuleOwnerV1 {
    #[serde(rename = "built_in")] BuiltIn,
    #[serde(rename = "operator")] Operator,
    #[serde(rename = "repository")] Repository,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RuleActions")]
struct RuleActionsV1 {
    #[serde(rename = "skip", default)] skip: bool,
    #[serde(rename = "dimensions", default)] dimensions: Vec<Category>,
    #[serde(rename = "effort", default)] effort: Option<Effort>,
    #[serde(rename = "min_severity", default)] min_severity: Option<Severity>,
    #[serde(rename = "guidance", default)] guidance: Option<String>,
    #[serde(rename = "convention", default)] convention: Option<String>,
    #[serde(rename = "severity", default)] severity: Option<Severity>,
    #[serde(rename = "labels", default)] labels: Vec<String>,
    #[serde(rename = "reviewers", default)] reviewers: Vec<String>,
    #[serde(rename = "codeowners", default)] codeowners: bool,
    #[serde(rename = "notify", default)] notify: Vec<String>,
    #[serde(rename = "tool", default)] tool: Vec<String>,
}

implement_serde! {
    RuleDecision => RuleDecisionV1,
    ModelAnswers => ModelAnswersV1,
    TriggeredRule => TriggeredRuleV1,
    MatchedRule => MatchedRuleV1,
    OutcomeConditions => OutcomeConditionsV1,
}
