//! A pipe closed by its reader, such as `head`, affects neither the work nor the exit status.

use std::io::{PipeWriter, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use firstpass_testkit::assert_not_contains;
use firstpass_testkit::http::Request;
use firstpass_testkit::node::{ServerProcess, wait_for_value, wait_until};
use firstpass_testkit::sandbox::ChildGuard;
use firstpass_testkit::site::TestForge;
use serde_json::json;

use crate::fixture::Fixture;

fn create_closed_pipe() -> PipeWriter {
    std::io::pipe().unwrap().1
}

fn redirect_to_closed_pipes(command: &mut Command) -> &mut Command {
    command.stdout(create_closed_pipe()).stderr(create_closed_pipe())
}

#[test]
fn every_command_ends_as_it_would_with_a_reader() {
    let fixture = Fixture::new();
    let node = ServerProcess::start(&fixture.user);
    let on_the_server = |command| format!("{command} --url {}", node.get_url());
    for (arguments, status) in [
        ("review HEAD -vv --fail-on blocker", 1),
        ("review HEAD --format json", 0),
        ("review HEAD --plan", 0),
        ("review absent", 2),
        ("scan price.py", 0),
        ("rules list", 0),
        ("rules test HEAD", 0),
        (&on_the_server("board"), 0),
        (&on_the_server("stats"), 0),
        (&on_the_server("lessons list"), 0),
        ("operator list", 0),
        ("database backup copy.db", 0),
        ("eval absent.jsonl", 2),
        ("init --preset openai", 0),
        ("completions zsh", 0),
        ("man pages", 0),
        ("--help", 0),
        ("--version", 0),
        ("--unknown", 2),
    ] {
        let ended =
            redirect_to_closed_pipes(&mut fixture.build_command(arguments)).status().unwrap();
        assert_eq!(ended.code(), Some(status), "{arguments}");
    }
}

#[test]
fn ci_still_posts() {
    let fixture = Fixture::new();
    assert_eq!(
        redirect_to_closed_pipes(&mut fixture.build_ci_command()).status().unwrap().code(),
        Some(0)
    );
    assert_eq!((fixture.pull.list_comments().len(), fixture.pull.list_threads().len()), (1, 1));
}

#[test]
fn a_server_whose_log_has_no_reader_still_reviews() {
    let fixture = Fixture::new();
    // No other test listens on this loopback address, so the port stays free.
    let address = TcpListener::bind("127.0.0.2:0").unwrap().local_addr().unwrap();
    let mut serve = fixture.build_command(&format!("serve --listen {address}"));
    let _server = ChildGuard(redirect_to_closed_pipes(&mut serve).spawn().unwrap());
    wait_for_value("the server to listen", || {
        Request::new("GET", "/healthz").send_to_address(address).ok()
    });
    for delivery in fixture.shop.forge.take_webhooks() {
        assert_eq!(delivery.send_to_address(address).unwrap().status, 202);
    }
    wait_until("the review", || fixture.pull.list_threads().len() == 1);
}

#[test]
fn mcp_exits_when_its_client_disconnects() {
    let fixture = Fixture::new();
    let mut mcp = fixture.build_command("mcp");
    mcp.stdin(Stdio::piped()).stdout(create_closed_pipe()).stderr(Stdio::piped());
    let mut mcp = ChildGuard(mcp.spawn().unwrap());
    let client = json!({"name": "agent", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    writeln!(mcp.0.stdin.as_ref().unwrap(), "{hello}").unwrap();
    assert_eq!(mcp.wait_for_exit(), Some(2));
    assert_not_contains(
        &std::io::read_to_string(mcp.0.stderr.take().unwrap()).unwrap(),
        "panicked",
    );
}
