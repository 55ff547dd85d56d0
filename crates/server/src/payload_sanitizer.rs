//! Masks and truncates a delivery's JSON body for storage.

use firstpass_checks::MASK;
use serde_json::{Map, Value};

const MAX_BYTES: usize = 64 << 10;
/// Replaces a whole string, since masking would miss a truncated secret.
const OMITTED: &str = "[left out]";
/// The minimum length of a secret that masking detects.
const MIN_SECRET_BYTES: usize = 8;
const SECRET_NAMES: [&str; 4] = ["token", "secret", "password", "authorization"];

/// Masks each decoded string, so that JSON escapes cannot hide a secret.
pub fn sanitize_payload(payload: Value, mask: &dyn Fn(&str) -> String) -> String {
    PayloadSanitizer { mask, remaining_bytes: MAX_BYTES }.sanitize_value(payload).to_string()
}

struct PayloadSanitizer<'a> {
    mask: &'a dyn Fn(&str) -> String,
    remaining_bytes: usize,
}

impl PayloadSanitizer<'_> {
    /// JSON that was parsed is at most 128 levels deep.
    fn sanitize_value(&mut self, value: Value) -> Value {
        match value {
            Value::String(text) => self.sanitize_string(text).into(),
            Value::Array(items) => self.sanitize_array(items).into(),
            Value::Object(fields) => self.sanitize_object(fields).into(),
            plain => {
                self.consume_budget(8);
                plain
            }
        }
    }

    fn sanitize_string(&mut self, text: String) -> String {
        // One string may use at most half of `remaining_bytes`.
        let text = match text.len() {
            length if length > self.remaining_bytes / 2 => OMITTED.to_owned(),
            ..MIN_SECRET_BYTES => text,
            _ => (self.mask)(&text),
        };
        self.consume_budget(text.len());
        text
    }

    fn sanitize_array(&mut self, items: Vec<Value>) -> Vec<Value> {
        let mut sanitized = Vec::new();
        for item in items {
            if !self.consume_budget(0) {
                sanitized.push(OMITTED.into());
                break;
            }
            sanitized.push(self.sanitize_value(item));
        }
        sanitized
    }

    fn sanitize_object(&mut self, fields: Map<String, Value>) -> Map<String, Value> {
        let mut sanitized = Map::new();
        for (name, value) in fields.into_iter().filter(|(name, _)| !is_api_link(name)) {
            if !self.consume_budget(name.len()) {
                sanitized.insert(OMITTED.to_owned(), Value::Null);
                break;
            }
            let is_secret = SECRET_NAMES.iter().any(|it| name.ends_with(it)) && value.is_string();
            let value = if is_secret { MASK.into() } else { self.sanitize_value(value) };
            // Keys of lowercase letters and `_` are the forge's field names, and need no masking.
            let is_word = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
            sanitized.insert(if is_word { name } else { (self.mask)(&name) }, value);
        }
        sanitized
    }

    /// Deducts `bytes` plus JSON punctuation, and returns whether any budget remains.
    fn consume_budget(&mut self, bytes: usize) -> bool {
        self.remaining_bytes = self.remaining_bytes.saturating_sub(bytes + 4);
        self.remaining_bytes > 0
    }
}

/// API links are most of a payload, and can be derived from the other fields.
fn is_api_link(name: &str) -> bool {
    name == "_links" || name.ends_with("_url") && !matches!(name, "html_url" | "web_url")
}

#[cfg(test)]
mod tests {
    use firstpass_checks::SecretScanner;
    use serde_json::json;

    use super::*;

    fn sanitize_with_builtin_rules(payload: Value) -> String {
        let secrets = SecretScanner::with_built_in_rules();
        sanitize_payload(payload, &|text| secrets.mask("", text).into_owned())
    }

    #[test]
    fn secrets_are_masked_through_json_escapes_and_by_their_fields_name() {
        let token = format!("{}p_{}", "gh", "R8mK2xQ7vL4nB9cT1yW6zD3fH5jS0aE8uG2i");
        let payload = json!({
            "comment": {"body": format!("Use\n{token}\nhere"), "html_url": "http://git.test/1"},
            "inputs": {&token: 1},
            "runners_token": "plain words",
            "hooks_url": "http://git.test/hooks",
        });
        let expected = json!({
            "comment": {"body": format!("Use\n{MASK}\nhere"), "html_url": "http://git.test/1"},
            "inputs": {MASK: 1},
            "runners_token": MASK,
        });
        assert_eq!(
            serde_json::from_str::<Value>(&sanitize_with_builtin_rules(payload)).unwrap(),
            expected
        );
    }

    #[test]
    fn whatever_its_shape_a_large_body_stays_json_within_the_limit() {
        let many_fields: Map<_, _> = (0..50_000).map(|it| (it.to_string(), json!(null))).collect();
        for large in [
            json!("é".repeat(1 << 20)),
            json!(vec![json!([]); 100_000]),
            json!(vec!["some words here"; 100_000]),
            json!({"k".repeat(1 << 20): 1}),
            many_fields.into(),
        ] {
            let sanitized =
                sanitize_with_builtin_rules(json!({"action": "opened", "large": large}));
            assert!(
                sanitized.len() < MAX_BYTES * 5 / 4 && sanitized.contains(OMITTED),
                "{}",
                sanitized.len()
            );
            assert_eq!(serde_json::from_str::<Value>(&sanitized).unwrap()["action"], "opened");
        }
    }
}
