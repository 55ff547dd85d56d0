//! Client commands discover the local server, and send its token to no other address.

use std::io::ErrorKind;
use std::net::TcpListener;

use firstpass_testkit::node::ServerProcess;
use firstpass_testkit::sandbox::Sandbox;

use crate::{assert_contains, create_sandbox};

#[test]
fn the_server_of_this_data_directory_needs_no_address_and_no_token() {
    let user = create_sandbox();
    let node = ServerProcess::start(&user);
    let (url, by_name) = (node.get_url(), format!("http://localhost:{}/", node.address.port()));
    for args in [
        &["board"][..],
        &["stats"],
        &["lessons", "list"],
        &["board", "--url", &url],
        &["board", "--url", &by_name],
    ] {
        let outcome = user.run_command(user.home(), args);
        assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""), "{args:?}");
    }
    let user = user.env("FIRSTPASS_ADMIN_TOKEN", "one-that-was-given-wins");
    assert_contains(&user.run_command(user.home(), &["board"]).stderr, "unknown or revoked");
}

#[test]
fn the_local_token_is_not_sent_to_another_address_or_a_reused_port() {
    let user = create_sandbox();
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = other.local_addr().unwrap();
    let node = ServerProcess::start(&user);
    assert_has_no_token(&user, &["board", "--url", &format!("http://{address}")]);
    assert_has_no_token(&user, &["board", "--url", &format!("{}/elsewhere", node.get_url())]);

    drop(node);
    std::fs::write(user.get_data_dir().join("address"), address.to_string()).unwrap();
    assert_has_no_token(&user, &["board", "--url", &format!("http://{address}")]);
    assert_has_no_token(&user, &["board"]);
    other.set_nonblocking(true).unwrap();
    assert_eq!(other.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[track_caller]
fn assert_has_no_token(user: &Sandbox, args: &[&str]) {
    let outcome = user.run_command(user.home(), args);
    assert_eq!(outcome.code, 2, "{outcome:?}");
    assert_contains(&outcome.stderr, "there is no token");
}
