//! Keeps the reviewed commits from exempting themselves through `.firstpass.toml`.
//!
//! A local review loads that file from the working tree. Comparing its versions at the base and at
//! the head separates what the commits changed from the user's uncommitted edits, which apply.

use firstpass_change::{ChangeSource, Snapshot, Target};
use firstpass_messages::translate;
use firstpass_settings::{Globs, REPOSITORY_FILE, Rule, Settings};
use firstpass_types::{Locale, Severity};

use crate::context::CommandContext;
use crate::failure::Failure;
use crate::run_flags::RunFlags;

/// Reverts in `settings` each exemption that the commits of `source` introduce, and names those
/// keys in a note.
pub fn revert_committed_exemptions(
    context: &CommandContext,
    flags: &RunFlags,
    source: &mut ChangeSource,
    settings: &mut Settings,
) -> Result<(), Failure> {
    let files = &source.change.files;
    if !files.iter().any(|file| [file.path.as_str(), file.base_path()].contains(&REPOSITORY_FILE)) {
        return Ok(());
    }
    let head_snapshot = match source.change.head {
        Some(_) => source.new.clone(),
        None => {
            let target = Target::Range { from: "HEAD".to_owned(), to: "HEAD".to_owned() };
            match firstpass_change::open_change(&context.dir, target) {
                Ok(head) => head.new,
                // No base commit: the repository has no commits, or a diff is read outside one.
                Err(_) if source.change.base.is_none() => return Ok(()),
                Err(error) => return Err(error.into()),
            }
        }
    };
    let load = |snapshot: &Snapshot| {
        let file =
            firstpass_pull_request::read_settings_file(snapshot, "a reviewed commit").ok()?;
        flags.load_unbound_settings(context, file.as_ref()).ok()
    };
    // An invalid version declares nothing at the base, and proves no edit uncommitted at the head.
    let base = load(&source.old).map_or_else(|| flags.load_unbound_settings(context, None), Ok)?;
    let head = load(&head_snapshot).unwrap_or_else(|| settings.clone());
    let reverted_keys = revert_exemptions(settings, &base, &head)?;
    if !reverted_keys.is_empty() {
        let keys = format!("`{}`", reverted_keys.join("`, `"));
        source.notes.push(translate!(
            Locale::from_code(&settings.review.language),
            "committed_settings.ignored_exemptions",
            keys,
            repository_file = REPOSITORY_FILE
        ));
    }
    Ok(())
}

/// Returns the keys that it changed in `current`.
fn revert_exemptions(
    current: &mut Settings,
    base: &Settings,
    head: &Settings,
) -> Result<Vec<&'static str>, Failure> {
    let (review, base_review, head_review) = (&mut current.review, &base.review, &head.review);
    let is_negated = |pattern: &String| pattern.starts_with('!');
    // An empty `include` includes everything, so any committed pattern narrows the review.
    let includes_all = base_review.include.is_empty() && !head_review.include.is_empty();
    let is_include_reverted = match review.include.is_empty() {
        true => false,
        false if includes_all => {
            review.include = Globs::default();
            true
        }
        false => revert_globs(
            &mut review.include,
            &base_review.include,
            &head_review.include,
            is_negated,
        )?,
    };
    let outcomes = [
        ("review.include", is_include_reverted),
        (
            "review.exclude",
            revert_globs(&mut review.exclude, &base_review.exclude, &head_review.exclude, |it| {
                !is_negated(it)
            })?,
        ),
        (
            "review.min_severity",
            revert_value(
                &mut review.min_severity,
                base_review.min_severity,
                head_review.min_severity,
                |it| it,
            ),
        ),
        (
            "review.fail_on",
            revert_value(&mut review.fail_on, base_review.fail_on, head_review.fail_on, |it| {
                (it.is_none(), it)
            }),
        ),
        (
            "review.unconfirmed_security",
            revert_value(
                &mut review.unconfirmed_security,
                base_review.unconfirmed_security,
                head_review.unconfirmed_security,
                |it| !it,
            ),
        ),
        (
            "checks.disabled",
            revert_list(
                &mut current.checks.disabled,
                &base.checks.disabled,
                &head.checks.disabled,
                |_| true,
            ),
        ),
        (
            "checks.rules",
            revert_globs(
                &mut current.checks.rules,
                &base.checks.rules,
                &head.checks.rules,
                is_negated,
            )?,
        ),
        (
            "rule",
            revert_rules(
                &mut current.rules.user_defined,
                &base.rules.user_defined,
                &head.rules.user_defined,
            ),
        ),
    ];
    Ok(outcomes.into_iter().filter_map(|(key, is_reverted)| is_reverted.then_some(key)).collect())
}

/// `get_leniency` orders the values: a greater one lets more pass.
fn revert_value<T: Copy + PartialEq, K: Ord>(
    current: &mut T,
    base: T,
    head: T,
    get_leniency: impl Fn(T) -> K,
) -> bool {
    let is_relaxed = *current == head && get_leniency(head) > get_leniency(base);
    if is_relaxed {
        *current = base;
    }
    is_relaxed
}

/// Drops the exempting entries that `head` added, and restores the other entries that it removed.
/// The order of `base` is restored too, since the last matching pattern decides.
fn revert_list(
    current: &mut Vec<String>,
    base: &[String],
    head: &[String],
    is_exempting: impl Fn(&String) -> bool,
) -> bool {
    let kept =
        base.iter().filter(|it| current.contains(it) || !(is_exempting(it) || head.contains(it)));
    let added =
        current.iter().filter(|it| !(base.contains(it) || is_exempting(it) && head.contains(it)));
    let reverted = Vec::from_iter(kept.chain(added).cloned());
    let is_changed = base != head && reverted != *current;
    if is_changed {
        *current = reverted;
    }
    is_changed
}

fn revert_globs(
    current: &mut Globs,
    base: &Globs,
    head: &Globs,
    is_exempting: impl Fn(&String) -> bool,
) -> Result<bool, Failure> {
    let mut patterns = current.patterns().to_vec();
    let is_changed = revert_list(&mut patterns, base.patterns(), head.patterns(), is_exempting);
    *current = Globs::new(&patterns).map_err(Failure::usage)?;
    Ok(is_changed)
}

/// Restores the base's version of each rule whose committed change skips or narrows a review.
fn revert_rules(current: &mut Vec<Rule>, base: &[Rule], head: &[Rule]) -> bool {
    let find = |rules: &[Rule], name: &str| rules.iter().find(|rule| rule.name == name).cloned();
    let is_narrowing = |rule: &Rule| {
        let then = &rule.then;
        rule.enabled
            && (then.skip
                || !then.dimensions.is_empty()
                || then.min_severity.is_some_and(|severity| severity > Severity::Suggestion))
    };
    // A disabled rule switches off a built-in one, such as the skip of generated files.
    let is_widening = |rule: &Rule| {
        let then = &rule.then;
        !rule.enabled
            || then.min_severity == Some(Severity::Suggestion)
            || then.convention.is_some()
            || !then.tool.is_empty()
    };
    let names = std::collections::BTreeSet::from_iter(base.iter().chain(head).map(|it| &it.name));
    let mut is_changed = false;
    for name in names {
        let [base_rule, head_rule, current_rule] = [base, head, current].map(|it| find(it, name));
        let serialize = |rule: &Option<Rule>| rule.as_ref().map(Rule::to_toml);
        let is_committed = serialize(&current_rule) == serialize(&head_rule)
            && serialize(&head_rule) != serialize(&base_rule);
        if is_committed
            && (head_rule.as_ref().is_some_and(is_narrowing)
                || base_rule.as_ref().is_some_and(is_widening))
        {
            current.retain(|rule| rule.name != *name);
            current.extend(base_rule);
            is_changed = true;
        }
    }
    is_changed
}
