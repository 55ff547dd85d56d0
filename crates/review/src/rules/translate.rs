//! Translates plain language into rules with a model, and validates them like a settings file.

use std::fmt::Write as _;

use firstpass_change::{Change, ChangeSource, Snapshot};
use firstpass_model::{Message, ModelReply, ModelRequest, read_json};
use firstpass_report::escape::collapse_whitespace;
use firstpass_settings::{KeyScope, Rule, RuleActions, RuleOwner, Settings, render_rule_reference};
use serde::Serialize;
use serde_json::Value;

use crate::error::Error;
use crate::failure::{ModelFailure, ModelRole};
use crate::input::{ReviewInput, ReviewRequest};
use crate::messages::ReviewMessages;
use crate::models::{Conversation, ModelResult, Models, ReplyStatus};
use crate::reply;
use crate::text::{quote_text, truncate_text};

const MAX_TEXT_CHARS: usize = 4_000;
const MAX_ENTRIES: usize = 30;
const MAX_REASON_BYTES: usize = 600;
const NO_JSON: &str = "the reply is not one whole JSON object with `rules` or `not_expressed`";

#[derive(Clone, Debug, Default)]
pub struct Translation {
    /// Valid rules, each with its source sentence and a name that the settings do not use.
    pub rules: Vec<Rule>,
    /// The names of existing rules that are equivalent to a part of the text.
    pub existing: Vec<String>,
    pub not_expressed: Vec<UntranslatedText>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct UntranslatedText {
    pub text: String,
    pub reason: String,
}

/// Translates for the file of `scope`. An invalid answer is sent back once, with its error.
pub async fn translate_to_rules(
    text: &str,
    scope: KeyScope,
    settings: &Settings,
    models: &Models,
) -> Result<ModelResult<Translation>, Error> {
    if !(1..=MAX_TEXT_CHARS).contains(&text.trim().chars().count()) {
        let problem = format!("a rule's text must have 1 to {MAX_TEXT_CHARS} characters");
        return Err(Error::from_settings_problem(
            problem,
            "say when it holds and what to do; add a long workflow in parts",
        ));
    }
    let (old, new) = (Snapshot::empty(), Snapshot::empty());
    let empty_source = ChangeSource { change: Change::default(), old, new, notes: Vec::new() };
    let input = ReviewInput::load(ReviewRequest::new(empty_source, settings))?;
    let text = input.reader.mask_text(text.trim());
    let translator = Translator { text: &text, scope, settings };
    let mut conversation = Conversation::new(&input, models, ModelRole::Reviewer, 0);
    let mut last = Err(NO_JSON.to_owned());
    let read = |reply: &ModelReply| {
        last = translator.parse_reply(&reply.text);
        last.as_ref().map_or_else(
            |error| {
                ReplyStatus::Incomplete(format!(
                    "That is not valid: {error}\nAnswer again, with the whole JSON object."
                ))
            },
            |_| ReplyStatus::Complete,
        )
    };
    let result = match conversation.run_to_completion(translator.build_request(&input), read).await
    {
        Ok(()) | Err(ModelFailure::Unreadable { .. }) => last.map_err(|error| {
            format!("the model's translation is not valid, even after asking again: {error}")
        }),
        Err(failure) => {
            Err(ReviewMessages(input.locale()).describe_failure(ModelRole::Reviewer, &failure))
        }
    };
    let result = result.map_err(|cause| input.reader.mask_text(&cause));
    Ok(ModelResult { result, usage: conversation.usage })
}

struct Translator<'a> {
    text: &'a str,
    scope: KeyScope,
    settings: &'a Settings,
}

impl Translator<'_> {
    fn build_request(&self, input: &ReviewInput) -> ModelRequest {
        let mut user = String::from("The built-in rules:\n");
        for rule in
            self.settings.list_rules().iter().filter(|rule| rule.owner == RuleOwner::BuiltIn)
        {
            let _ =
                writeln!(user, "* {}: {}", rule.name, rule.sentence.as_deref().unwrap_or_default());
        }
        let _ =
            write!(user, "\nThe team's text:\n{}\nTranslate it, in JSON.", quote_text(self.text));
        ModelRequest {
            role: "translator",
            system: input
                .prompts
                .get("translator")
                .replace("{reference}", render_rule_reference().trim()),
            messages: vec![Message::User(user)],
            ..ModelRequest::default()
        }
    }

    fn parse_reply(&self, reply: &str) -> Result<Translation, String> {
        let is_answer =
            |value: &Value| value["rules"].is_array() || value["not_expressed"].is_array();
        // Truncated JSON may have lost a condition.
        let mut found = read_json(reply).into_iter().filter(|json| !json.truncated);
        let answer = found.find(|json| is_answer(&json.value)).ok_or(NO_JSON)?.value;
        let list = |key: &str| answer[key].as_array().map_or(&[][..], Vec::as_slice);
        let (entries, refusals) = (list("rules"), list("not_expressed"));
        if !(1..=MAX_ENTRIES).contains(&(entries.len() + refusals.len())) {
            return Err(format!(
                "`rules` and `not_expressed` must have 1 to {MAX_ENTRIES} entries in all"
            ));
        }
        let not_expressed = refusals.iter().map(parse_untranslated).collect();
        let mut translation = Translation { not_expressed, ..Translation::default() };
        let mut known = self.settings.list_rules();
        for (entry, number) in entries.iter().zip(1..) {
            let is_all = entries.len() == 1 && refusals.is_empty();
            let rule = self
                .parse_rule(entry, is_all, &known)
                .map_err(|error| format!("in rule {number}, {error}"))?;
            match known.iter().find(|other| is_equivalent(other, &rule)) {
                Some(equivalent) => translation.existing.push(equivalent.name.clone()),
                None => {
                    known.push(rule.clone());
                    translation.rules.push(rule);
                }
            }
        }
        Ok(translation)
    }

    /// The saved `sentence` is always the user's own text, never the model's.
    fn parse_rule(&self, entry: &Value, is_all: bool, known: &[Rule]) -> Result<Rule, String> {
        let mut fields = entry.as_object().cloned().ok_or("it must be an object")?;
        let part = entry["sentence"].as_str().map(str::trim);
        let part = part.filter(|part| !is_all && !part.is_empty() && self.text.contains(part));
        fields.insert("sentence".into(), part.unwrap_or(self.text).into());
        let mut rule = Rule::from_json(&fields.into(), self.scope).map_err(|problem| {
            let hint = problem.hint().map(|hint| format!(" ({hint})"));
            format!("{}{}", problem.message(), hint.unwrap_or_default())
        })?;
        let same_name_rule = known.iter().find(|other| other.name == rule.name);
        if rule.enabled {
            rule.name = find_unused_name(&rule.name, known);
        } else if same_name_rule.is_none_or(|it| it.owner != RuleOwner::BuiltIn && it.enabled) {
            return Err("only a built-in rule can be switched off".into());
        } else if rule.then != RuleActions::default() {
            return Err("a rule that is switched off has no actions".into());
        }
        Ok(rule)
    }
}

fn is_equivalent(one: &Rule, other: &Rule) -> bool {
    match (one.enabled, other.enabled) {
        (true, true) => one.then == other.then && one.to_json()["when"] == other.to_json()["when"],
        (false, false) => one.name == other.name,
        _ => false,
    }
}

/// Appends a number if `preferred_name` is in use, since a duplicate name would replace that rule.
fn find_unused_name(preferred_name: &str, known: &[Rule]) -> String {
    let stem: String = preferred_name.chars().take(50).collect();
    let mut names =
        [preferred_name.to_owned()].into_iter().chain((2..).map(|n| format!("{stem}-{n}")));
    names.find(|name| known.iter().all(|rule| rule.name != *name)).unwrap_or(stem)
}

fn parse_untranslated(entry: &Value) -> UntranslatedText {
    let text =
        reply::get_string(entry, &["text", "sentence"]).or(entry.as_str().map(str::to_owned));
    let [text, reason] = [text, reply::get_string(entry, &["reason"])]
        .map(|it| truncate_text(&collapse_whitespace(&it.unwrap_or_default()), MAX_REASON_BYTES));
    UntranslatedText { text, reason }
}
