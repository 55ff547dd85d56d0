//! Finds the issues that a description says it closes.

use firstpass_types::ForgeKind;

use crate::Pull;
use crate::site::ForgeSite;

const MAX_LINKED_ISSUES: usize = 3;
const KEYWORDS: &[&str] =
    &["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];
const GITLAB_KEYWORDS: &[&str] =
    &["closing", "fixing", "resolving", "implement", "implements", "implemented", "implementing"];

/// Issues of other repositories are left out: the token may see what the author may not, and a
/// review could repeat it in public.
pub(crate) fn parse_closed_issues(pull: &Pull, site: &ForgeSite) -> Vec<u64> {
    let repository = pull.id.repository.to_ascii_lowercase();
    let host = site.web.split_once("://").unwrap_or_default().1.to_ascii_lowercase();
    let mut prefixes = vec!["#".to_owned(), format!("{repository}#")];
    for route in ["issues", "-/issues", "-/work_items"] {
        prefixes.extend(["https", "http"].map(|it| format!("{it}://{host}/{repository}/{route}/")));
    }
    let is_gitlab = site.kind == ForgeKind::GitLab;
    // GitLab has separate number sequences for issues and merge requests.
    let pull_number = (!is_gitlab).then_some(pull.id.number);
    let (mut numbers, mut is_closing) = (Vec::new(), false);
    for word in pull.body.to_ascii_lowercase().split_whitespace() {
        let number: Option<u64> = prefixes.iter().find_map(|prefix| {
            let rest = word.trim_start_matches(['[', '(', '<', '*']).strip_prefix(prefix)?;
            rest.split(|c: char| !c.is_ascii_alphanumeric()).next()?.parse().ok()
        });
        let new =
            number.filter(|it| is_closing && Some(*it) != pull_number && !numbers.contains(it));
        numbers.extend(new);
        if numbers.len() == MAX_LINKED_ISSUES {
            break;
        }
        let bare = word.trim_matches(|c: char| !c.is_ascii_alphabetic());
        // On GitLab one keyword closes a whole list, as in "Closes issues #1, #2 and #3".
        let is_in_list = number.is_some() || matches!(bare, "and" | "issue" | "issues");
        let list_continues = is_closing && is_in_list && !word.ends_with('.');
        is_closing = KEYWORDS.contains(&bare)
            || is_gitlab && (list_continues || GITLAB_KEYWORDS.contains(&bare));
    }
    numbers
}
