//! Asks a model which findings mean the same as which labels.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use firstpass_model::{Client, Endpoint, Message, ModelRequest, Schema, read_json};
use firstpass_report::Usage;
use firstpass_report::escape::{to_single_line, truncate_with_ellipsis};
use firstpass_review::Models;
use serde_json::{Value, json};

use crate::error::Error;
use crate::schema_v1::{Claim, Judgement, Label, Link, Matches};

const PROMPT: &str = include_str!("../prompts/judge.md");
const MAX_TEXT_BYTES: usize = 3_000;
const RETRY_PROMPT: &str = "That could not be read. Answer with only the JSON object, with one entry \
    for every finding and only the labels' own numbers.";

pub struct Judge {
    client: Client,
    models: Models,
    /// Prices are known only for the verifier's model.
    is_verifier: bool,
}

impl Judge {
    /// The verifier's model, or another at its endpoint.
    pub fn new(models: &Models, name: Option<&str>) -> Result<Self, Error> {
        let verifier = &models.verifier;
        let other = name.filter(|name| *name != verifier.endpoint().model);
        let client = match other {
            Some(name) => verifier
                .create_sibling(Endpoint { model: name.to_owned(), ..verifier.endpoint().clone() })
                .map_err(Error::new)?,
            None => verifier.clone(),
        };
        Ok(Self { client, models: models.clone(), is_verifier: other.is_none() })
    }

    pub(crate) fn get_model_name(&self) -> &str {
        &self.client.endpoint().model
    }

    pub(crate) async fn judge_claims(
        &self,
        labels: &[Label],
        claims: &[Claim],
    ) -> (Judgement, Usage) {
        let mut usage = Usage::default();
        if labels.is_empty() || claims.is_empty() {
            return (Judgement::Done { matches: Matches::default(), reasons: Vec::new() }, usage);
        }
        // Sort the claims, so that their order does not tell the judge which were withheld.
        let mut order: Vec<usize> = (0..claims.len()).collect();
        order.sort_by_key(|&index| (&claims[index].path, claims[index].lines, &claims[index].text));
        let mut request = build_request(labels, order.iter().map(|&index| &claims[index]));
        let read = |text: &str| parse_judgement(text, labels.len(), claims, &order);
        let (key, cache) = (self.client.compute_cache_key(&request), self.models.cache.as_ref());
        if let Some(cache) = cache
            && let Some(judgement) = cache.get(&key).await.and_then(|reply| read(&reply.text))
        {
            usage.cached_calls += 1;
            return (judgement, usage);
        }
        for _ in 0..2 {
            let result = self.client.complete_request(&request).await;
            usage +=
                self.price_usage(result.as_ref().map_or_else(|error| error.usage(), |it| it.usage));
            let reply = match result {
                Ok(reply) => reply,
                Err(error) => return (Judgement::Failed { cause: error.to_string() }, usage),
            };
            if let Some(judgement) = read(&reply.text) {
                if let Some(cache) = cache {
                    cache.put(&key, &reply).await;
                }
                return (judgement, usage);
            }
            request.messages.push(Message::User(RETRY_PROMPT.to_owned()));
        }
        let cause = "the judge's reply could not be read, even after asking again".to_owned();
        (Judgement::Failed { cause }, usage)
    }

    fn price_usage(&self, usage: firstpass_model::Usage) -> Usage {
        let usage = self.models.price_verifier_usage(usage);
        Usage { cost: usage.cost.filter(|_| self.is_verifier), ..usage }
    }
}

fn build_request<'a>(labels: &[Label], claims: impl Iterator<Item = &'a Claim>) -> ModelRequest {
    let mut user = String::new();
    let mut add = |kind: &str, index: usize, location: &str, text: &str| {
        let (location, text) = (
            to_single_line(location),
            to_single_line(&truncate_with_ellipsis(text, MAX_TEXT_BYTES)),
        );
        let _ = write!(user, "{kind} {} at {location}\n> {text}\n\n", index + 1);
    };
    for (index, label) in labels.iter().enumerate() {
        add("Label", index, &label.place.to_string(), &label.description);
    }
    for (index, claim) in claims.enumerate() {
        add("Finding", index, &claim.format_location(), &claim.text);
    }
    let object = |properties: Value| {
        let required: Vec<&String> =
            properties.as_object().into_iter().flatten().map(|it| it.0).collect();
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    };
    let entry = object(json!({
        "id": { "type": "integer" },
        "reason": { "type": "string" },
        "labels": { "type": "array", "items": { "type": "integer" } },
    }));
    let schema = object(json!({ "findings": { "type": "array", "items": entry } }));
    ModelRequest {
        role: "judge",
        system: PROMPT.trim().to_owned(),
        messages: vec![Message::User(user + "Say which labels each finding reports, in JSON.")],
        schema: Some(Schema { name: "judgement", schema }),
        ..ModelRequest::default()
    }
}

/// `None` if the reply omits a finding, since an omission must not count as "no match".
fn parse_judgement(
    text: &str,
    labels: usize,
    claims: &[Claim],
    order: &[usize],
) -> Option<Judgement> {
    let index = |value: &Value| {
        let number = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())?;
        usize::try_from(number.checked_sub(1)?).ok()
    };
    read_json(text).into_iter().find_map(|json| {
        let (mut links, mut reasons) = (BTreeSet::new(), BTreeMap::new());
        for entry in json.value.get("findings").unwrap_or(&json.value).as_array()? {
            let Some(&claim) = index(&entry["id"]).and_then(|at| order.get(at)) else { continue };
            for label in entry["labels"].as_array()? {
                links.insert(Link { label: index(label).filter(|&at| at < labels)?, claim });
            }
            reasons.insert(claim, entry["reason"].as_str().unwrap_or_default().to_owned());
        }
        (reasons.len() == claims.len()).then(|| Judgement::Done {
            matches: Matches::new(links.into_iter().collect(), claims),
            reasons: reasons.into_values().collect(),
        })
    })
}
