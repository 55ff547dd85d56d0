//! Storage and replay of webhook deliveries.

use serde_json::Value;

use crate::fixture::{ADMIN_TOKEN, CLEAN_FILES, Fixture, get_summary};
use crate::{assert_contains, wait_until};

#[test]
fn a_delivery_is_stored_masked_and_can_be_replayed_until_it_expires() {
    let fixture = Fixture::new();
    let node = fixture.start_server_with("repos = ['acme/site']\ngc_secs = 0.1");
    let pull = fixture.open_pull(CLEAN_FILES);
    let (ours, theirs) = (&fixture.token, format!("{}IA{}", "AK", "Q7RZ4M2KXW9TBN3D"));
    pull.set_description(&format!("Try it with\n{ours}\nand \"{theirs}\"."));
    fixture.deliver_and_wait(&node);

    let shown = node.get("/api/v1/deliveries/1").parse_json();
    assert_eq!(shown["delivery"]["note"], "acme/shop is not on the allowlist");
    let original: Value = serde_json::from_str(shown["original"].as_str().unwrap()).unwrap();
    assert_eq!(
        original["pull_request"]["body"],
        "Try it with\n[MASKED_SECRET]\nand \"[MASKED_SECRET]\"."
    );
    assert_eq!(original["pull_request"]["head"]["sha"], pull.get_head());
    let stored = fixture.database.dump_contents();
    assert!(!stored.contains(ours) && !stored.contains(&theirs));

    fixture.reload_config(&node, "gc_secs = 0.1");
    let replay = || node.call_api(ADMIN_TOKEN, "POST", "/api/v1/deliveries/1/replay").status;
    assert_eq!(replay(), 200);
    fixture.wait_until_idle();
    assert_contains(&get_summary(&pull), "LGTM");

    fixture.reload_config(&node, "gc_secs = 0.1\ndelivery_days = 0");
    wait_until("the body to go", || {
        node.get("/api/v1/deliveries/1").parse_json()["original"].is_null()
    });
    assert_eq!((replay(), fixture.list_deliveries().len()), (404, 1));
}
