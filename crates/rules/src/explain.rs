//! Says of each rule whether it fires on a change, and why. Its serialised form is published.

use firstpass_settings::{Rule, RuleOwner};
use serde::Serialize;
use serde_json::Value;

use crate::conditions::{ConditionContext, ConditionResult};
use crate::decision::RuleDecision;
use crate::input::{FileOutcome, RuleInput};
use crate::outcome::{OutcomeConditions, ReviewOutcome, list_notes};

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub rules: Vec<RuleExplanation>,
    /// What the review's report would say of the rules.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RuleExplanation {
    pub name: String,
    pub owner: RuleOwner,
    pub status: RuleStatus,
    pub conditions: Vec<ConditionResult>,
    /// The rule's files, unless it is off or does not fire.
    pub files: Vec<String>,
    /// Its actions as written.
    pub then: Value,
    /// Those who would be asked for a review, code owners included.
    pub reviewers: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleStatus {
    Fires,
    /// No condition fails, and at least one is undecided.
    Undecided,
    DoesNotFire,
    Off,
}

/// Calls no model: `ask` conditions use the answers in `decision`. Without an `outcome`, conditions
/// on the verdict and the findings are undecided.
pub fn explain_rules(
    input: &RuleInput,
    decision: &RuleDecision,
    plan: &[FileOutcome],
    outcome: Option<&ReviewOutcome>,
) -> Explanation {
    let context = ConditionContext { input, answers: &decision.answers.by_question };
    let explained = |rule: &Rule| {
        let mut conditions = context.evaluate_conditions(&rule.when);
        conditions.extend(OutcomeConditions::from_when(&rule.when).evaluate_conditions(outcome));
        conditions.retain(|_| rule.enabled);

        let any = |holds| conditions.iter().any(|check| check.holds == holds);
        let status = match rule.enabled {
            false => RuleStatus::Off,
            true if any(Some(false)) => RuleStatus::DoesNotFire,
            true if any(None) => RuleStatus::Undecided,
            true => RuleStatus::Fires,
        };
        let may_fire = status <= RuleStatus::Undecided;
        let files = context.list_touched_files(&rule.when).into_iter().filter(|_| may_fire);
        let triggered_rule = decision.firings.iter().find(|it| may_fire && it.name == rule.name);
        RuleExplanation {
            name: rule.name.clone(),
            owner: rule.owner,
            status,
            conditions,
            files: files.map(|file| input.files[file].paths[0].clone()).collect(),
            then: rule.to_json()["then"].take(),
            reviewers: triggered_rule.map(|it| it.then.reviewers.clone()).unwrap_or_default(),
        }
    };
    let rules = input.settings.list_rules().iter().map(explained).collect();
    Explanation { rules, notes: list_notes(input, decision, plan) }
}
