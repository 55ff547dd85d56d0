//! Combines the effects of the rules that match a change. Rule order does not matter.

use std::collections::{BTreeMap, BTreeSet};

use firstpass_report::Usage;
use firstpass_settings::{Rule, RuleActions, RuleConditions, RuleOwner};
use firstpass_types::{Category, Effort, Severity};

use crate::codeowners::CodeOwners;
use crate::conditions::ConditionContext;
use crate::input::RuleInput;
use crate::outcome::OutcomeConditions;

/// GitHub's limit on requested reviewers.
const MAX_REVIEWERS: usize = 15;

/// Self-contained, so that another process can continue the review with the same decision.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RuleDecision {
    pub firings: Vec<TriggeredRule>,
    /// The rules that lack only the model's answer, each with its question.
    pub waiting: Vec<(String, String)>,
    pub answers: ModelAnswers,
    /// The model failure that kept a rule from making the review stricter. The review is then
    /// incomplete.
    pub missed_scrutiny: Option<String>,
    /// A rule asks for code owners, and the base has no such file.
    pub(crate) lacks_owners: bool,
    /// A fingerprint of the rules that affect findings. While it is unchanged, earlier reviews of
    /// unchanged files stay valid.
    pub shape: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelAnswers {
    pub by_question: BTreeMap<String, bool>,
    /// Why the model gave no answers.
    pub failure: Option<String>,
    pub usage: Usage,
    /// Estimated input tokens, cached or not.
    pub spent: u64,
}

/// A rule whose conditions hold, with the actions that it is permitted to take.
#[derive(Clone, Debug, PartialEq)]
pub struct TriggeredRule {
    pub name: String,
    pub owner: RuleOwner,
    pub locked: bool,
    pub then: RuleActions,
    /// The indices of its files in the change. `confined` has those that it may skip or narrow.
    pub touched: BTreeSet<usize>,
    pub confined: BTreeSet<usize>,
    /// The patterns and kinds that choose its files.
    pub selectors: Vec<String>,
    pub beyond_riskiest: Option<usize>,
    /// Its skip leaves the review incomplete.
    pub is_gap: bool,
    pub(crate) awaits: OutcomeConditions,
}

impl RuleDecision {
    /// `read_base_file` reads a path on the base branch, and `fingerprint` hashes the rules in `shape`.
    pub fn evaluate(
        input: &RuleInput,
        answers: ModelAnswers,
        read_base_file: impl Fn(&str) -> Option<String>,
        fingerprint: impl Fn(&[&str]) -> String,
    ) -> Self {
        let context = ConditionContext { input, answers: &answers.by_question };
        let (mut decision, mut shaping) = (Self::default(), Vec::new());
        for rule in input.settings.list_rules().iter().filter(|rule| is_applicable(input, rule)) {
            let checks = context.evaluate_conditions(&rule.when);
            let mut unmet = checks.iter().filter(|check| check.holds != Some(true)).peekable();
            let fires = unmet.peek().is_none();
            if fires {
                decision.firings.push(TriggeredRule::new(input, &context, rule));
            } else if unmet.all(|check| check.condition == "ask" && check.holds.is_none()) {
                decision.waiting.extend(rule.when.ask.clone().map(|it| (rule.name.clone(), it)));
                if adds_scrutiny(&rule.then) {
                    decision.missed_scrutiny.clone_from(&answers.failure);
                }
            }
            let shapes = rule.owner != RuleOwner::BuiltIn && rule.then.affects_review();
            if shapes && (fires || rule.when.is_about_each_file()) {
                shaping.push(format!("{}{}", rule.to_json()["when"], rule.to_json()["then"]));
            }
        }
        if !shaping.is_empty() {
            decision.shape = fingerprint(&shaping.iter().map(String::as_str).collect::<Vec<_>>());
        }
        decision.enforce_locked_rules();
        decision.include_locked_rule_files(input);
        decision.resolve_skips(input);
        decision.resolve_efforts(input);
        decision.find_reviewers(input, read_base_file);
        Self { answers, ..decision }
    }

    /// A repository rule cannot skip or narrow files that a locked rule selects for review.
    fn enforce_locked_rules(&mut self) {
        let guards = self.firings.iter().filter(|it| {
            // The built-in rule for large changes would otherwise protect every file of such a
            // change.
            let has_own_files = it.owner == RuleOwner::Operator || it.beyond_riskiest.is_none();
            it.locked && has_own_files && it.then.affects_review() && !it.then.skip
        });
        let guarded: BTreeSet<usize> = guards.flat_map(|it| it.touched.iter().copied()).collect();
        for triggered_rule in self.firings.iter_mut().filter(|it| it.owner == RuleOwner::Repository)
        {
            triggered_rule.confined.retain(|file| !guarded.contains(file));
        }
    }

    /// Keeps the files that a locked rule names in the review, even if `.gitattributes` marks them
    /// generated or vendored.
    fn include_locked_rule_files(&mut self, input: &RuleInput) {
        let guards = self.firings.iter().filter(|it| {
            let names_files = it.owner == RuleOwner::Operator && !it.selectors.is_empty();
            it.locked && names_files && it.then.affects_review() && !it.then.skip
        });
        let mut named: BTreeSet<usize> = guards.flat_map(|it| it.touched.iter().copied()).collect();
        named.retain(|&file| input.files[file].is_generated_or_vendored);
        for triggered_rule in
            self.firings.iter_mut().filter(|it| it.owner == RuleOwner::BuiltIn && it.then.skip)
        {
            triggered_rule.confined.retain(|file| !named.contains(file));
        }
    }

    /// A skip of some files by path or kind acts like `exclude`. Any other skip makes the review
    /// incomplete, and is ignored if a user requested the review.
    fn resolve_skips(&mut self, input: &RuleInput) {
        let skips_all_files = !input.is_scan && self.list_files_to_review(input).next().is_none();
        for triggered_rule in self.firings.iter_mut().filter(|it| it.owner != RuleOwner::BuiltIn) {
            triggered_rule.is_gap |= skips_all_files;
            triggered_rule.then.skip &= !(triggered_rule.is_gap && input.is_requested);
        }
    }

    /// Effort applies to the whole change, so a rule lowers it only if it covers every reviewed
    /// file.
    fn resolve_efforts(&mut self, input: &RuleInput) {
        let read: BTreeSet<usize> = self.list_files_to_review(input).collect();
        for triggered_rule in &mut self.firings {
            let covers_all_files = read.is_subset(&triggered_rule.confined);
            triggered_rule
                .then
                .effort
                .take_if(|effort| *effort < input.settings.review.effort && !covers_all_files);
        }
    }

    fn find_reviewers(&mut self, input: &RuleInput, read: impl Fn(&str) -> Option<String>) {
        let facts = &input.facts;
        let needs_owners = self.firings.iter().any(|triggered_rule| triggered_rule.then.codeowners);

        let owners = needs_owners.then(|| CodeOwners::find(facts.dialect, read)).flatten();
        self.lacks_owners = needs_owners && owners.is_none();
        for TriggeredRule { then, touched, .. } in &mut self.firings {
            let paths = touched.iter().flat_map(|&file| &input.files[file].paths);
            let owners = owners.as_ref().filter(|_| then.codeowners);
            let owning =
                paths.flat_map(|path| owners.map(|it| it.find_owners(path)).unwrap_or_default());
            let named = then.reviewers.iter().map(String::as_str).chain(owning);
            // No forge lets authors review their own work.
            let mut seen: BTreeSet<String> =
                facts.author.iter().map(|it| it.to_lowercase()).collect();
            let distinct = named.filter(|name| seen.insert(name.to_lowercase()));
            then.reviewers = distinct.take(MAX_REVIEWERS).map(str::to_owned).collect();
        }
    }

    /// The files that a model reviews, before limits apply.
    pub(crate) fn list_files_to_review(&self, input: &RuleInput) -> impl Iterator<Item = usize> {
        (0..input.files.len()).filter(|&file| {
            self.is_readable_by_model(input, file) && self.find_skip(file).is_none()
        })
    }

    fn list_restricting_rules(&self, file: usize) -> impl Iterator<Item = &TriggeredRule> {
        self.firings.iter().filter(move |triggered_rule| triggered_rule.confined.contains(&file))
    }

    /// Whether it is not a binary, and no built-in rule keeps its kind from the model.
    pub fn is_readable_by_model(&self, input: &RuleInput, file: usize) -> bool {
        input.files[file].is_readable
            && !self
                .list_restricting_rules(file)
                .any(|it| it.owner == RuleOwner::BuiltIn && it.then.skip)
    }

    /// The team's rule that skips the file, and whether that leaves the review incomplete.
    pub fn find_skip(&self, file: usize) -> Option<(&str, bool)> {
        let skips = self
            .list_restricting_rules(file)
            .filter(|it| it.owner != RuleOwner::BuiltIn && it.then.skip);
        skips
            .min_by_key(|triggered_rule| triggered_rule.is_gap)
            .map(|it| (it.name.as_str(), it.is_gap))
    }

    /// The union of the dimensions that rules set for `file`; `None` if no rule sets any.
    pub fn get_file_dimensions(&self, file: usize) -> Option<Vec<Category>> {
        merge_dimensions(
            self.list_restricting_rules(file)
                .filter(|triggered_rule| triggered_rule.beyond_riskiest.is_none()),
        )
    }

    /// The dimensions of a file with no rule of its own, which ranks after `riskier` such files.
    pub fn get_dimensions_by_rank(&self, file: usize, riskier: usize) -> Vec<Category> {
        let is_beyond = |triggered_rule: &&TriggeredRule| {
            triggered_rule.beyond_riskiest.is_some_and(|it| riskier >= it)
        };
        merge_dimensions(self.list_restricting_rules(file).filter(is_beyond))
            .unwrap_or_else(|| Category::ALL.to_vec())
    }

    /// Whether a model's answer, or a missing one, makes the review less thorough.
    pub fn is_weakened_by_answers(&self, input: &RuleInput) -> bool {
        let RuleDecision { answers, waiting, firings, .. } = self;
        let is_weakening = |rule: &Rule| {
            let Some(question) = &rule.when.ask else { return false };
            match answers.by_question.get(question) {
                Some(true) => {
                    let has_fired =
                        firings.iter().any(|triggered_rule| triggered_rule.name == rule.name);
                    has_fired && rule.then.affects_review() && !adds_scrutiny(&rule.then)
                }
                Some(false) => adds_scrutiny(&rule.then),
                None => {
                    waiting.iter().any(|(name, _)| *name == rule.name) && adds_scrutiny(&rule.then)
                }
            }
        };
        answers.spent > 0
            && input.settings.list_rules().iter().any(|rule| rule.enabled && is_weakening(rule))
    }

    pub fn get_effort(&self) -> Option<Effort> {
        self.firings.iter().filter_map(|triggered_rule| triggered_rule.then.effort).max()
    }

    /// The tools that the rules run: `NAME`, or `SERVER.TOOL`.
    pub fn list_tools(&self) -> BTreeSet<&String> {
        self.firings.iter().flat_map(|triggered_rule| &triggered_rule.then.tool).collect()
    }

    pub fn get_min_severity(&self, file: usize, configured: Severity) -> Severity {
        let asked = self.firings.iter().filter_map(|triggered_rule| {
            let severity = triggered_rule.then.min_severity?;
            let files = if severity > configured {
                &triggered_rule.confined
            } else {
                &triggered_rule.touched
            };
            files.contains(&file).then_some(severity)
        });
        asked.min().unwrap_or(configured)
    }
}

/// Built-in rules for drafts and skip labels only prevent a review from starting, so they do not
/// apply to a running one. In a scan, only per-file rules apply.
fn is_applicable(input: &RuleInput, rule: &Rule) -> bool {
    let is_per_file = rule.when.is_about_each_file();
    let only_delays = rule.owner == RuleOwner::BuiltIn && rule.then.skip && !is_per_file;
    rule.enabled && !only_delays && (is_per_file || !input.is_scan)
}

impl TriggeredRule {
    fn new(input: &RuleInput, context: &ConditionContext, rule: &Rule) -> Self {
        let Rule { when, owner, locked, .. } = rule;
        let (mut then, fixed) = (rule.then.clone(), &input.settings.rules);
        then.effort.take_if(|_| fixed.effort_is_fixed);
        then.min_severity.take_if(|_| fixed.min_severity_is_fixed);
        if input.is_scan {
            then = keep_per_file_actions(then);
        }
        let is_gap = !when.is_about_each_file();
        let mut confined = context.list_confined_files(when);
        if then.skip && !is_gap && *owner != RuleOwner::BuiltIn {
            confined.retain(|&file| !input.files[file].is_review_configuration);
        }
        Self {
            name: rule.name.clone(),
            owner: *owner,
            locked: *locked,
            then,
            touched: context.list_touched_files(when),
            confined,
            selectors: describe_selectors(when),
            beyond_riskiest: when.beyond_riskiest,
            is_gap,
            awaits: OutcomeConditions::from_when(when),
        }
    }
}

fn adds_scrutiny(then: &RuleActions) -> bool {
    then.guidance.is_some()
        || then.convention.is_some()
        || then.effort == Some(Effort::Deep)
        || then.min_severity == Some(Severity::Suggestion)
        || then.codeowners
        || !then.reviewers.is_empty()
        || !then.tool.is_empty()
}

/// A file's review must not depend on which batch of a scan contains it.
fn keep_per_file_actions(then: RuleActions) -> RuleActions {
    let RuleActions { skip, dimensions, min_severity, guidance, convention, severity, .. } = then;
    RuleActions {
        skip,
        dimensions,
        min_severity,
        guidance,
        convention,
        severity,
        ..RuleActions::default()
    }
}

fn describe_selectors(when: &RuleConditions) -> Vec<String> {
    let patterns = when.paths.patterns().iter().map(|pattern| format!("`{pattern}`"));
    patterns.chain(when.file_kinds.iter().map(|kind| format!("{kind} files"))).collect()
}

fn merge_dimensions<'a>(firings: impl Iterator<Item = &'a TriggeredRule>) -> Option<Vec<Category>> {
    let all: BTreeSet<Category> = firings.flat_map(|it| &it.then.dimensions).copied().collect();
    (!all.is_empty()).then(|| all.into_iter().collect())
}
