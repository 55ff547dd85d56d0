//! Schema 1 of the JSON report: the key, order and default of every field.
//!
//! Markers, card payloads, run files and the database embed these objects too. Never change a key;
//! add a field only with a default. Renaming a working field changes the name after `=>` alone.

use std::collections::BTreeSet;

use firstpass_types::{Category, LineEnding, Severity, Side};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{
    Code, Coverage, FileReport, Finding, Fired, Report, ReportParts, UnreadableReply, Usage,
    Verdict, Withheld, WithheldReason,
};

pub const SCHEMA: u32 = 1;

/// Defines the stored form of the struct `$name`, and implements serde's traits through it.
/// `$constructor` builds the struct from the fields, if a struct expression cannot.
macro_rules! define_object {
    ($name:ident { $($(#[$option:meta])* $key:literal => $field:ident: $type:ty,)* }) => {
        define_object! {
            $name { $($(#[$option])* $key => $field: $type,)* } => Self { $($field),* }
        }
    };
    (
        $name:ident { $($(#[$option:meta])* $key:literal => $field:ident: $type:ty,)* }
        => $constructor:expr
    ) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                #[derive(Serialize)]
                struct $name<'a> {
                    $($(#[$option])* #[serde(rename = $key)] $field: &'a $type,)*
                }
                $name { $($field: &self.$field),* }.serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(Deserialize)]
                struct $name {
                    $($(#[$option])* #[serde(rename = $key)] $field: $type,)*
                }
                let $name { $($field),* } = $name::deserialize(deserializer)?;
                Ok($constructor)
            }
        }
    };
}

/// Defines the stored form of the enum `$name`, and implements serde's traits through it.
macro_rules! define_enum {
    ($name:ident { $($key:literal => $variant:ident,)* }) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(match self { $(Self::$variant => $key,)* })
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(Deserialize)]
                enum $name {
                    $(#[serde(rename = $key)] $variant,)*
                }
                Ok(match $name::deserialize(deserializer)? {
                    $($name::$variant => Self::$variant,)*
                })
            }
        }
    };
}

define_object! {
    Report {
        "schema" => schema: u32,
        "base" => base: Option<String>,
        "head" => head: Option<String>,
        "verdict" => verdict: Verdict,
        "complete" => complete: bool,
        "summary" => summary: String,
        "walkthrough" => walkthrough: Option<String>,
        "model" => model: Option<String>,
        "findings" => findings: Vec<Finding>,
        "unconfirmed" => unconfirmed: Vec<Finding>,
        "withheld" => withheld: Vec<Withheld>,
        "files" => files: Vec<FileReport>,
        "failures" => failures: Vec<String>,
        "notes" => notes: Vec<String>,
        "unreadable_replies" => unreadable_replies: Vec<UnreadableReply>,
        "usage" => usage: Usage,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        "rules" => rules: Vec<Fired>,
        #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
        "lessons" => lessons: BTreeSet<String>,
    } => {
        let parts = ReportParts {
            base, head, complete, walkthrough, model, findings, unconfirmed, withheld, files,
            failures, notes, unreadable_replies, usage, rules, lessons,
            has_unlisted_findings: false,
        };
        Self::from_stored_parts(schema, verdict, summary, parts)
    }
}

define_object! {
    Finding {
        "id" => id: String,
        "path" => path: String,
        "side" => side: Side,
        "start_line" => start_line: u32,
        "end_line" => end_line: u32,
        "severity" => severity: Severity,
        "category" => category: Category,
        "title" => title: String,
        "explanation" => explanation: String,
        "fix" => fix: String,
        "suggestion" => suggestion: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        "suggestion_line_ending" => suggestion_line_ending: Option<LineEnding>,
        "source" => source: String,
        "symbol" => symbol: Option<String>,
        "in_diff" => in_diff: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        "removed_at" => removed_at: Option<u32>,
        "verification" => verification: Option<String>,
        "code" => code: Code,
    }
}

define_object! {
    Code {
        "first_line" => first_line: u32,
        "lines" => lines: Vec<String>,
    }
}

define_object! {
    Withheld {
        "path" => path: String,
        "title" => title: String,
        "reason" => reason: WithheldReason,
        "severity" => severity: Severity,
        "category" => category: Category,
        "explanation" => explanation: String,
        "side" => side: Option<Side>,
        "start_line" => start_line: Option<u32>,
        "end_line" => end_line: Option<u32>,
        "detail" => detail: Option<String>,
    }
}

define_object! {
    FileReport {
        "path" => path: String,
        "status" => status: Coverage,
        "reason" => reason: Option<String>,
    }
}

define_object! {
    UnreadableReply {
        "paths" => paths: Vec<String>,
        "text" => text: String,
    }
}

define_object! {
    Usage {
        "calls" => calls: u64,
        "input_tokens" => input_tokens: u64,
        "output_tokens" => output_tokens: u64,
        "cost" => cost: Option<f64>,
        "cached_calls" => cached_calls: u64,
    }
}

define_object! {
    Fired {
        #[serde(default)]
        "name" => name: String,
        #[serde(default)]
        "skipped" => skipped: bool,
        #[serde(default)]
        "skipped_all" => skipped_all: bool,
        #[serde(default)]
        "narrowed" => narrowed: bool,
        #[serde(default)]
        "labels" => labels: Vec<String>,
        #[serde(default)]
        "reviewers" => reviewers: Vec<String>,
        #[serde(default)]
        "notify" => notify: Vec<String>,
    }
}

define_enum! {
    Verdict {
        "blocked" => Blocked,
        "incomplete" => Incomplete,
        "comments" => Comments,
        "clean" => Clean,
    }
}

define_enum! {
    WithheldReason {
        "unanchored" => Unanchored,
        "refuted" => Refuted,
        "uncertain" => Uncertain,
        "duplicate" => Duplicate,
        "below_threshold" => BelowThreshold,
        "dismissed" => Dismissed,
    }
}

define_enum! {
    Coverage {
        "reviewed" => Reviewed,
        "checked" => Checked,
        "skipped" => Skipped,
        "failed" => Failed,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use crate::{Report, Verdict};

    fn read_fixture() -> Value {
        let path = "/../../tests/compatibility/fixtures/0.1.0/report.json";
        let text = std::fs::read_to_string(env!("CARGO_MANIFEST_DIR").to_owned() + path).unwrap();
        serde_json::from_str(&text).unwrap()
    }

    #[test]
    fn a_stored_report_round_trips_with_its_key_order() {
        let stored = read_fixture().to_string();
        let report: Report = serde_json::from_str(&stored).unwrap();
        assert_eq!(serde_json::to_string(&report).unwrap(), stored);
    }

    #[test]
    fn a_stored_verdict_and_summary_are_not_recomputed() {
        let mut stored = read_fixture();
        (stored["verdict"], stored["summary"]) = ("comments".into(), "As stored.".into());
        let report: Report = serde_json::from_value(stored).unwrap();
        assert_eq!((report.verdict, report.summary.as_str()), (Verdict::Comments, "As stored."));
    }
}
