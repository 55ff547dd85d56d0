//! Whether a rule's conditions hold for a change, and why.

use std::collections::{BTreeMap, BTreeSet};

use firstpass_settings::{Globs, RuleConditions};
use serde::Serialize;

use crate::input::{ChangedFile, RuleInput};

/// The result of evaluating one condition of a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ConditionResult {
    /// Its key in `when`.
    pub condition: &'static str,
    /// `None` if it is undecided.
    pub holds: Option<bool>,
    pub detail: String,
}

impl ConditionResult {
    pub(crate) fn new(condition: &'static str, holds: bool, detail: impl Into<String>) -> Self {
        Self { condition, holds: Some(holds), detail: detail.into() }
    }

    pub(crate) fn new_undecided(condition: &'static str, detail: &str) -> Self {
        Self { condition, holds: None, detail: detail.to_owned() }
    }
}

/// The values that conditions are evaluated against.
pub(crate) struct ConditionContext<'a> {
    pub input: &'a RuleInput,
    /// By question.
    pub answers: &'a BTreeMap<String, bool>,
}

impl ConditionContext<'_> {
    /// The files that `when` selects. A renamed file is selected if either of its paths matches.
    pub fn list_touched_files(&self, when: &RuleConditions) -> BTreeSet<usize> {
        self.select_files(when, |file| file.has_matching_path(&when.paths))
    }

    /// The files that the rule may skip or narrow. Both paths must match, so that renaming a file
    /// cannot exempt it from review.
    pub fn list_confined_files(&self, when: &RuleConditions) -> BTreeSet<usize> {
        self.select_files(when, |file| file.has_only_matching_paths(&when.paths))
    }

    fn select_files(
        &self,
        when: &RuleConditions,
        matches: impl Fn(&ChangedFile) -> bool,
    ) -> BTreeSet<usize> {
        let is_selected = |file: &ChangedFile| {
            (when.file_kinds.is_empty() || file.is_one_of(&when.file_kinds))
                && (when.paths.is_empty() || matches(file))
        };
        (0..self.input.files.len()).filter(|&index| is_selected(&self.input.files[index])).collect()
    }

    /// Evaluates all conditions except those on the review's outcome.
    pub fn evaluate_conditions(&self, when: &RuleConditions) -> Vec<ConditionResult> {
        let mut checks = self.evaluate_file_conditions(when);
        checks.extend(self.input.facts.evaluate_conditions(when));
        checks.extend(self.evaluate_size_conditions(when));
        checks.extend(when.ask.as_ref().map(|question| match self.answers.get(question) {
            Some(true) => ConditionResult::new("ask", true, "the model answered yes"),
            Some(false) => ConditionResult::new("ask", false, "the model answered no"),
            None => ConditionResult::new_undecided("ask", "no model answered"),
        }));
        checks
    }

    fn evaluate_file_conditions(&self, when: &RuleConditions) -> Vec<ConditionResult> {
        let first = |predicate: &dyn Fn(&ChangedFile) -> bool| {
            self.input.files.iter().find(|file| predicate(file))
        };
        let some = |name, expected: bool, found: Option<&ChangedFile>| match found {
            Some(file) => {
                ConditionResult::new(name, expected, format!("`{}` matches", file.paths[0]))
            }
            None => ConditionResult::new(name, !expected, "no changed file matches"),
        };
        let every = |name, exception: Option<&ChangedFile>| match exception {
            Some(file) => {
                ConditionResult::new(name, false, format!("`{}` does not match", file.paths[0]))
            }
            None if self.input.files.is_empty() => {
                ConditionResult::new(name, false, "no file changes")
            }
            None => ConditionResult::new(name, true, "every changed file matches"),
        };
        let selected =
            || self.list_touched_files(when).first().map(|&index| &self.input.files[index]);
        let checks = [
            (!when.paths.is_empty())
                .then(|| some("paths", true, first(&|it| it.has_matching_path(&when.paths)))),
            (!when.only_paths.is_empty()).then(|| {
                every("only_paths", first(&|it| !it.has_only_matching_paths(&when.only_paths)))
            }),
            (!when.no_paths.is_empty()).then(|| {
                some("no_paths", false, first(&|it| it.has_matching_path(&when.no_paths)))
            }),
            (!when.file_kinds.is_empty()).then(|| some("file_kinds", true, selected())),
            (!when.only_file_kinds.is_empty()).then(|| {
                every("only_file_kinds", first(&|it| !it.is_one_of(&when.only_file_kinds)))
            }),
            (!when.no_file_kinds.is_empty()).then(|| {
                some("no_file_kinds", false, first(&|it| it.is_one_of(&when.no_file_kinds)))
            }),
        ];
        checks.into_iter().flatten().collect()
    }

    fn evaluate_size_conditions(
        &self,
        when: &RuleConditions,
    ) -> impl Iterator<Item = ConditionResult> {
        let (lines, files) =
            (self.input.line_count, self.input.files.iter().filter(|it| it.is_included).count());
        let bounds = [
            ("min_lines", when.min_lines.map(|min| lines >= min), "lines", lines),
            ("max_lines", when.max_lines.map(|max| lines <= max), "lines", lines),
            ("min_files", when.min_files.map(|min| files >= min), "files", files),
            ("max_files", when.max_files.map(|max| files <= max), "files", files),
            ("beyond_riskiest", when.beyond_riskiest.map(|first| files > first), "files", files),
        ];
        bounds.into_iter().filter_map(|(name, holds, unit, count)| {
            Some(ConditionResult::new(name, holds?, format!("changed {unit}: {count}")))
        })
    }
}

impl ChangedFile {
    fn has_matching_path(&self, globs: &Globs) -> bool {
        self.paths.iter().any(|path| globs.matches(path))
    }

    fn has_only_matching_paths(&self, globs: &Globs) -> bool {
        self.paths.iter().all(|path| globs.matches(path))
    }

    fn is_one_of(&self, kinds: &[String]) -> bool {
        kinds.iter().any(|kind| kind == self.kind)
    }
}
