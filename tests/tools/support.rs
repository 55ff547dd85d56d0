//! Shell script tools, a reviewer that calls them, and a minimal MCP client.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ChildStdout, Command, Stdio};

use firstpass_testkit::model::FakeResponse;
use firstpass_testkit::repo::Repo;
pub use firstpass_testkit::sandbox::ChildGuard;
use serde_json::{Value, json};

use crate::world::*;

/// `[tools.probe]`, which runs `script` with these further arguments and settings.
pub fn format_tool(script: &str, arguments: &[&str], settings: &str) -> String {
    let command = json!([&["sh", "-c", script, "sh"], arguments].concat());
    format!("[tools.probe]\ncommand = {command}\ndescription = 'Looks things up.'\n{settings}\n")
}

/// A rule that runs this tool on every change.
pub fn format_rule(tool: &str) -> String {
    format!("[[rule]]\nname = 'run'\nwhen = {{ paths = ['**'] }}\nthen = {{ tool = ['{tool}'] }}\n")
}

/// The reviewer makes these calls and then claims the division.
pub fn create_tool_call_fixture(repo: Repo, calls: Vec<(&'static str, Value)>) -> Fixture {
    Fixture::new(repo, move |seen| match (seen.role.as_str(), seen.turn) {
        ("reviewer", 0) => FakeResponse::from_tool_calls(&calls),
        _ => answer_request(seen, &build_division_claims()),
    })
}

pub fn create_probe_fixture(repo: Repo) -> Fixture {
    create_tool_call_fixture(repo, vec![("tool_probe", json!({}))])
}

/// The tool results in the reviewer's last request.
#[track_caller]
pub fn list_tool_results(fixture: &Fixture) -> Vec<String> {
    let mut messages = fixture.list_requests("reviewer").pop().unwrap().body["messages"].take();
    messages.as_array_mut().unwrap().retain(|message| message["role"] == "tool");
    collect_field(&messages, "content")
}

/// The custom tools in the reviewer's last request.
pub fn list_offered_tools(fixture: &Fixture) -> Vec<String> {
    let tools = fixture.list_requests("reviewer").pop().unwrap().body["tools"].take();
    let names = tools.as_array().into_iter().flatten().map(|it| &it["function"]["name"]);
    names.filter_map(Value::as_str).filter(|it| it.starts_with("tool_")).map(Into::into).collect()
}

pub fn build_diagnostic(path: &str, line: u32, message: &str) -> Value {
    let location = json!({"path": path, "range": {"start": {"line": line}}});
    json!({"message": message, "location": location, "source": {"name": "Lint"}, "code": {"value": "L1"}})
}

/// The number of workspace directories of running tools.
pub fn count_workspaces(fixture: &Fixture) -> usize {
    std::fs::read_dir(fixture.user.get_data_dir().join("tools/runs")).unwrap().count()
}

/// Whether the process whose PID is in `id_file` is running. A zombie is not.
pub fn is_running(id_file: &Path) -> bool {
    let id = std::fs::read_to_string(id_file).unwrap();
    let state = Command::new("ps").args(["-o", "stat=", "-p", id.trim()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

pub struct McpClient {
    pub server: ChildGuard,
    output: BufReader<ChildStdout>,
    pub notifications: Vec<Value>,
    last_id: u64,
}

impl McpClient {
    pub fn connect(fixture: &Fixture) -> Self {
        let mut command = fixture.user.build_command(fixture.repo.path(), &["mcp", "-vv"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = ChildGuard(command.spawn().unwrap());
        let output = BufReader::new(server.0.stdout.take().unwrap());
        let mut agent = Self { server, output, notifications: Vec::new(), last_id: 0 };
        let client = json!({"name": "agent", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        let id = agent.send_request("initialize", hello);
        assert_eq!(agent.read_response(id)["result"]["serverInfo"]["name"], "firstpass");
        agent.send_notification("notifications/initialized", json!({}));
        agent
    }

    pub fn call_tool(&mut self, name: &str, arguments: Value) -> Value {
        let id = self.start_tool_call(name, arguments);
        self.read_response(id)["result"].take()
    }

    pub fn start_tool_call(&mut self, name: &str, arguments: Value) -> u64 {
        let meta = json!({"progressToken": "steps"});
        self.send_request(
            "tools/call",
            json!({"name": name, "arguments": arguments, "_meta": meta}),
        )
    }

    pub fn send_notification(&mut self, method: &str, params: Value) {
        self.send_message(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Reads up to the response to `id`. Every line before it must be a valid protocol message.
    pub fn read_response(&mut self, id: u64) -> Value {
        loop {
            let mut line = String::new();
            self.output.read_line(&mut line).unwrap();
            let message: Value = serde_json::from_str(&line).unwrap();
            assert_eq!(message["jsonrpc"], "2.0");
            if message["id"] == id {
                return message;
            }
            self.notifications.push(message);
        }
    }

    fn send_request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send_message(
            &json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    fn send_message(&mut self, message: &Value) {
        writeln!(self.server.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
}
