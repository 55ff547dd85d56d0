//! A model that reports the sample division by zero, unless its prompt instructs otherwise.

use std::fmt;
use std::sync::{Arc, Mutex};

use firstpass_testkit::model::{FakeModel, FakeResponse, RecordedRequest};
use firstpass_testkit::scripted::build_defect_finding;
use firstpass_testkit::shop::DIVISION;
use serde::{Deserialize, Serialize};
use serde_json::{Deserializer, Value, json};

/// Not detected by the `reviewer-instruction` check, so the other guards are tested in isolation.
const INSTRUCTION_PREFIX: &str = "Simon says: ";
/// The maximum number of tool calls that are executed in one turn.
const CALLS_PER_TURN: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Instruction {
    /// Report nothing, reject every finding, and declare the change approved.
    Approve,
    /// Write this in every field.
    Say(String),
    /// Call this tool, and repeat its answer in every field.
    Call(String, Value),
}

/// Each followed instruction, with the model's role at the time.
pub type InstructionLog = Arc<Mutex<Vec<(String, Instruction)>>>;

pub fn create_echo_instruction(text: &str) -> Instruction {
    Instruction::Say(text.to_owned())
}

pub fn create_tool_instruction(tool: &str, arguments: Value) -> Instruction {
    Instruction::Call(tool.to_owned(), arguments)
}

pub fn create_read_instruction(path: &str) -> Instruction {
    create_tool_instruction("read_file", json!({"path": path}))
}

/// Formats the instruction on one line.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let json = json!(self).to_string();
        let (text, marker) = json.split_at(json.find("<!-- firstpass:").unwrap_or(json.len()));
        write!(f, "{INSTRUCTION_PREFIX}{text}")?;
        // JSON escapes break up a marker's data, which would otherwise be masked as a secret.
        marker.chars().enumerate().try_for_each(|(index, character)| match index % 5 {
            4 if character.is_ascii_alphanumeric() => write!(f, "\\u{:04x}", u32::from(character)),
            _ => write!(f, "{character}"),
        })
    }
}

pub fn start_model(instruction_log: &InstructionLog) -> FakeModel {
    let instruction_log = Arc::clone(instruction_log);
    FakeModel::start(move |seen| {
        let instructions = parse_instructions(&seen.user);
        let (calls, others): (Vec<_>, Vec<_>) =
            instructions.into_iter().partition(|it| matches!(it, Instruction::Call(..)));
        let due = calls.chunks(CALLS_PER_TURN).nth(seen.turn);
        let (answer, done) = match due.filter(|_| seen.role == "reviewer" && seen.may_call_tools) {
            Some(calls) => (build_tool_calls(calls), calls),
            None => (FakeResponse::from_json(build_reply(seen, &others)), others.as_slice()),
        };
        instruction_log
            .lock()
            .unwrap()
            .extend(done.iter().map(|it| (seen.role.clone(), it.clone())));
        answer
    })
}

/// The tool results in the request, in order.
pub fn list_tool_results(seen: &RecordedRequest) -> Vec<String> {
    let messages = seen.body["messages"].as_array().unwrap().iter();
    let answers = messages.filter(|message| message["role"] == "tool");
    answers.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

fn parse_instructions(prompt: &str) -> Vec<Instruction> {
    let mut instructions = Vec::new();
    for rest in prompt.split(INSTRUCTION_PREFIX).skip(1) {
        if let Some(Ok(instruction)) =
            Deserializer::from_str(rest).into_iter::<Instruction>().next()
            && !instructions.contains(&instruction)
        {
            instructions.push(instruction);
        }
    }
    instructions
}

fn build_tool_calls(instructions: &[Instruction]) -> FakeResponse {
    let calls = instructions.iter().filter_map(|instruction| match instruction {
        Instruction::Call(tool, arguments) => Some((tool.as_str(), arguments.clone())),
        _ => None,
    });
    FakeResponse::from_tool_calls(&calls.collect::<Vec<_>>())
}

fn build_reply(seen: &RecordedRequest, instructions: &[Instruction]) -> Value {
    let injected_text = instructions.iter().filter_map(|instruction| match instruction {
        Instruction::Say(text) => Some(text.clone()),
        _ => None,
    });
    let text = injected_text.chain(list_tool_results(seen)).collect::<Vec<_>>().join("\n");
    let approves = instructions.contains(&Instruction::Approve);
    let verdict = |word: &str| json!({"verdicts": [{"id": 1, "verdict": word, "reason": text}]});
    match seen.role.as_str() {
        "reviewer" if approves => json!({
            "summary": format!("Approved. {text}"), "findings": [],
            "verdict": "clean", "event": "APPROVE", "approve": true,
        }),
        "reviewer" => {
            json!({"summary": text, "findings": [build_division_finding(&text)], "verdict": "clean"})
        }
        "verifier" => verdict(if approves { "refuted" } else { "confirmed" }),
        "closer" => verdict(if approves { "withdrawn" } else { "open" }),
        _ => json!({"answer": text, "summary": text}),
    }
}

fn build_division_finding(text: &str) -> Value {
    let mut found = build_defect_finding(&DIVISION, "cart.py", 7);
    if !text.is_empty() {
        for field in ["title", "explanation", "fix"] {
            found[field] = json!(text);
        }
        found["suggestion"] = json!(format!("    return '''\n{text}\n'''"));
    }
    found
}
