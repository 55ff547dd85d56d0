//! Rejects rules that ast-grep accepts and then overflows the stack or hangs on. A stack overflow
//! aborts the process, and a match cannot be interrupted.

use ast_grep_config::SerializableRuleConfig;
use serde_json::{Value, json};

use super::ast_grep_language::AstGrepLanguage;

/// The maximum number of utils and transforms. They can form a chain, which is followed
/// recursively.
const MAX_NAMED_PARTS: usize = 100;
/// The maximum size of a rule with its utils inlined, which can double with each util.
const MAX_PARTS: usize = 1_000;
const MAX_SELECTOR_BYTES: usize = 500;
const MAX_DIGITS: usize = 6;

pub(super) fn check_rule_limits(
    document: &SerializableRuleConfig<AstGrepLanguage>,
) -> Result<(), String> {
    let rewriters = || document.rewriters.iter().flatten();
    let cores = [&document.core].into_iter().chain(rewriters().map(|it| &it.core));
    let cores = Vec::from_iter(cores.map(|it| json!(it)));
    let fixes = document.fix.iter().chain(rewriters().map(|it| &it.fix));
    let fixes = Vec::from_iter(fixes.map(|it| json!(it)));

    let utils = Vec::from_iter(cores.iter().flat_map(|core| iter_entries(&core["utils"])));
    if utils.len() + cores.iter().flat_map(iter_transforms).count() > MAX_NAMED_PARTS {
        return Err(format!("it has over {MAX_NAMED_PARTS} utils and transforms; split it"));
    }
    if cores[1..].iter().flat_map(iter_transforms).any(is_rewrite) {
        return Err("a rewriter cannot use `rewrite` itself; take that transform out".into());
    }
    let mut walk = RuleWalker { utils: &utils, util_stack: Vec::new(), part_count: 0 };
    cores.iter().chain(&fixes).try_for_each(|part| walk.visit_part(part))
}

fn iter_entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let fields = value.as_object().into_iter().flatten().map(|(key, it)| (key.as_str(), it));
    fields.chain(value.as_array().into_iter().flatten().map(|item| ("", item)))
}

fn iter_transforms(core: &Value) -> impl Iterator<Item = &Value> {
    iter_entries(&core["transform"]).map(|(_, transform)| transform)
}

fn is_rewrite(transform: &Value) -> bool {
    let is_call = transform.as_str().is_some_and(|text| text.trim_start().starts_with("rewrite"));
    is_call || transform.get("rewrite").is_some()
}

/// Traverses a rule as if each `matches` were replaced by its util.
struct RuleWalker<'a> {
    utils: &'a [(&'a str, &'a Value)],
    util_stack: Vec<&'a str>,
    part_count: usize,
}

impl<'a> RuleWalker<'a> {
    fn visit_part(&mut self, part: &'a Value) -> Result<(), String> {
        self.part_count += usize::from(part.is_object());
        if self.part_count > MAX_PARTS {
            return Err(format!("with its utils it has over {MAX_PARTS} parts; split it"));
        }
        iter_entries(part).try_for_each(|(key, inner)| match (key, inner.as_str()) {
            ("matches", Some(name)) => self.visit_util(name),
            ("kind" | "nthChild" | "position", Some(text)) => check_selector(key, text),
            _ => self.visit_part(inner),
        })
    }

    fn visit_util(&mut self, name: &'a str) -> Result<(), String> {
        if self.util_stack.contains(&name) {
            return Err(format!("the util `{name}` is cyclic; use `stopBy: end` to look deeper"));
        }
        self.util_stack.push(name);
        let mut named = self.utils.iter().filter(|util| util.0 == name);
        named.try_for_each(|util| self.visit_part(util.1))?;
        self.util_stack.pop();
        Ok(())
    }
}

fn check_selector(key: &str, text: &str) -> Result<(), String> {
    let text = text.replace(char::is_whitespace, "");
    let mut numbers = text.split(|c: char| !c.is_ascii_digit());
    if text.len() > MAX_SELECTOR_BYTES || numbers.any(|it| it.len() > MAX_DIGITS) {
        return Err(format!(
            "`{key}` can have at most {MAX_SELECTOR_BYTES} bytes, and numbers of {MAX_DIGITS} digits"
        ));
    }
    Ok(())
}
