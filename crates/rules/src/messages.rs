//! Localised report messages about rules.

use firstpass_messages::translate;
use firstpass_types::{Category, Effort, Locale, Severity};

use firstpass_report::wording::{format_names, get_category_label, get_severity_label};

#[derive(Clone, Copy)]
pub struct RuleMessages(pub Locale);

impl RuleMessages {
    fn format_sentence(self, statement: String, paths: &[&str]) -> String {
        let (colon, stop) =
            (translate!(self.0, "rules.colon"), translate!(self.0, "rules.full_stop"));
        match paths {
            [] => statement + stop,
            _ => format!("{statement}{colon}{}{stop}", format_names(paths, self.0)),
        }
    }

    /// Why a file was skipped.
    pub fn describe_skip_reason(self, name: &str) -> String {
        translate!(self.0, "rules.by_rule", name)
    }

    pub fn describe_skipped_files(self, name: &str, paths: &[&str]) -> String {
        let statement = translate!(self.0, "rules.skipped", name);
        self.format_sentence(statement, paths)
    }

    pub fn describe_reduced_dimensions(
        self,
        name: &str,
        dimensions: &[Category],
        paths: &[&str],
    ) -> String {
        let only: Vec<&str> = dimensions.iter().map(|it| get_category_label(*it, self.0)).collect();
        let only = only.join(translate!(self.0, "rules.conjunction"));
        let statement = translate!(self.0, "rules.narrowed", name, only);
        self.format_sentence(statement, paths)
    }

    pub fn describe_raised_threshold(self, name: &str, least: Severity, paths: &[&str]) -> String {
        let least = get_severity_label(least, self.0);
        let statement = translate!(self.0, "rules.raised", name, least);
        self.format_sentence(statement, paths)
    }

    pub fn describe_lowered_effort(self, name: &str, effort: Effort) -> String {
        let effort = effort.name();
        translate!(self.0, "rules.lowered", name, effort)
    }

    pub fn describe_unanswered(self, names: &[&str]) -> String {
        let names = format_names(names, self.0);
        translate!(self.0, "rules.unanswered", names)
    }

    pub fn describe_missing_codeowners(self) -> &'static str {
        translate!(self.0, "rules.no_owners")
    }

    /// Returns the title, the explanation, and a fix for errors that have no hint.
    pub fn describe_invalid_settings(self, line: u32) -> (String, &'static str, &'static str) {
        (
            translate!(self.0, "rules.invalid_settings.title", line),
            translate!(self.0, "rules.invalid_settings.explanation"),
            translate!(self.0, "rules.invalid_settings.fix"),
        )
    }
}
