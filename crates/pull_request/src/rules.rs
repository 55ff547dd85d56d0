//! Converts a pull request into the input of the rules' conditions.

use firstpass_forge::Pull;
use firstpass_rules::ChangeFacts;

/// The pull request attributes that rule conditions can test.
pub(crate) fn build_rule_facts(pull: &Pull) -> ChangeFacts {
    ChangeFacts {
        title: Some(pull.title.clone()),
        author: Some(pull.author.to_string()),
        labels: Some(pull.labels.clone()),
        branch: Some(pull.base_branch.clone()),
        source_branch: Some(pull.head_branch.clone()),
        draft: Some(pull.is_draft),
        fork: Some(pull.is_fork),
        dialect: None,
    }
}
