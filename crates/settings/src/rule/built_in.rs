//! The built-in rules. A user-defined rule with the same name replaces one.

use super::{Rule, RuleActions, RuleConditions, RuleOwner};
use crate::{Origin, PullRequestSettings};
use firstpass_types::Category;

pub const DRAFTS_RULE: &str = "drafts";
pub const SKIP_LABEL_RULE: &str = "skip-label";
const FILES_WITH_ALL_DIMENSIONS: usize = 15;

pub(super) fn list_built_in_rules(pull_request: &PullRequestSettings) -> Vec<Rule> {
    let skip = || RuleActions { skip: true, ..RuleActions::default() };
    let only = |dimensions: &[Category]| RuleActions {
        dimensions: dimensions.to_vec(),
        ..RuleActions::default()
    };
    let of_kind =
        |kind: &str| RuleConditions { file_kinds: vec![kind.into()], ..RuleConditions::default() };
    let drafts = build_rule(
        DRAFTS_RULE,
        "A draft waits until it is ready.",
        RuleConditions { draft: Some(true), ..RuleConditions::default() },
        skip(),
    );
    vec![
        Rule { enabled: !pull_request.drafts, ..drafts },
        build_rule(
            SKIP_LABEL_RULE,
            "A pull request with the skip label is reviewed only on request.",
            RuleConditions {
                labels: vec![pull_request.skip_label.clone()],
                ..RuleConditions::default()
            },
            skip(),
        ),
        build_rule(
            "dependencies",
            "Dependency manifests are read for security only.",
            of_kind("manifest"),
            only(&[Category::Security]),
        ),
        build_rule(
            "large-changes",
            "All but the riskiest files are read for security and logic only.",
            RuleConditions {
                beyond_riskiest: Some(FILES_WITH_ALL_DIMENSIONS),
                ..RuleConditions::default()
            },
            only(&[Category::Security, Category::Logic]),
        ),
        build_rule("lock-files", "No model reads lock files.", of_kind("lock"), skip()),
        build_rule("prose", "No model reviews prose.", of_kind("prose"), skip()),
        build_rule("minified", "No model reads minified files.", of_kind("minified"), skip()),
        build_rule("generated", "No model reads generated files.", of_kind("generated"), skip()),
        build_rule("vendored", "No model reads vendored code.", of_kind("vendored"), skip()),
    ]
}

fn build_rule(name: &str, sentence: &str, when: RuleConditions, then: RuleActions) -> Rule {
    Rule {
        name: name.into(),
        sentence: Some(sentence.into()),
        enabled: true,
        when,
        then,
        owner: RuleOwner::BuiltIn,
        origin: Origin::Default,
        locked: false,
    }
}
