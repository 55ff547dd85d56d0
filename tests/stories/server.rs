//! `firstpass serve` as the bot of a story, driven by the forge's webhooks and the operator's API.
//!
//! It runs on SQLite, or on PostgreSQL when `FIRSTPASS_TEST_POSTGRES_URL` is set.

use std::cell::{Ref, RefCell};

use firstpass_testkit::http::Request;
use firstpass_testkit::node::{ADMIN_TOKEN, ScratchDatabase, ServerProcess, wait_until};
use serde_json::Value;

use crate::fixture::Scene;

/// A failed card is not retried, and polling is disabled.
const DEFAULT_SETTINGS: &str = "card_rounds = 1\npoll_secs = 0";
/// Cards retry throughout a forge outage. On PostgreSQL, a killed node's cards resume when its
/// leases expire.
const RETRY_SETTINGS: &str = "card_rounds = 1000\nretry_secs = 0.1\nlease_secs = 30\npoll_secs = 0";
/// A label that has no effect on the bot.
const NO_OP_LABEL: &str = "triage";

pub struct TestServer {
    /// Started lazily.
    node: RefCell<Option<ServerProcess>>,
    database: Option<ScratchDatabase>,
}

impl Default for TestServer {
    fn default() -> Self {
        Self { node: RefCell::default(), database: ScratchDatabase::from_env() }
    }
}

impl TestServer {
    /// Kills the running server, if any. `settings` is appended to the `[server]` section.
    pub fn restart(&self, scene: &Scene, settings: &str) {
        self.node.take();
        // The reply cache would hide unexpected model calls.
        let cache = "[storage]\ncache_max_mb = 0";
        let repos = format!("repos = ['{}']", scene.forge.get_repository());
        scene.user.write_config(format!("{cache}\n[server]\n{repos}\n{settings}\n"));
        let mut user = scene.user.build_command(scene.user.home(), &[]);
        user.env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN);
        if let Some(database) = &self.database {
            user.env("DATABASE_URL", &database.url);
        }
        self.node.replace(Some(ServerProcess::spawn_process(user)));
    }

    pub fn get_or_start_node(&self, scene: &Scene) -> Ref<'_, ServerProcess> {
        if self.node.borrow().is_none() {
            self.restart(scene, DEFAULT_SETTINGS);
        }
        Ref::map(self.node.borrow(), |node| node.as_ref().unwrap())
    }

    pub fn read_log(&self) -> String {
        self.node.borrow().as_ref().map(ServerProcess::read_log).unwrap_or_default()
    }

    /// The cards of `kind` in `state`, oldest first.
    pub fn list_cards(&self, scene: &Scene, kind: &str, state: &str) -> Vec<Value> {
        let path = format!("/api/v1/cards?kind={kind}&state={state}");
        self.get_or_start_node(scene).list_items(&path, "cards").into_iter().rev().collect()
    }

    /// Delivers the pending webhooks. Returns whether all resulting work succeeded.
    pub fn process_events(&self, scene: &Scene) -> bool {
        self.run_until_idle(scene, || self.deliver_webhooks(scene, take_or_create_webhooks(scene)))
    }

    pub fn retry_failed(&self, scene: &Scene) -> bool {
        let failed = self.list_cards(scene, "", "failed");
        assert!(!failed.is_empty(), "no card has failed");
        self.run_until_idle(scene, || {
            failed.iter().for_each(|card| self.apply_card_action(scene, card, "retry"))
        })
    }

    /// Unblocks the approve card, and returns it after its run.
    pub fn unblock_approval(&self, scene: &Scene) -> Value {
        let gate = self.list_cards(scene, "approve", "blocked").pop().expect("no approval waits");
        assert!(
            self.run_until_idle(scene, || self.apply_card_action(scene, &gate, "unblock")),
            "a card failed"
        );
        self.get_or_start_node(scene).get(&format!("/api/v1/cards/{}", gate["id"])).parse_json()
    }

    /// Kills the server after it has made `requests` forge requests. The forge recovers after the
    /// next server has started.
    pub fn crash_in_outage(&self, scene: &Scene, requests: usize) -> bool {
        self.restart(scene, RETRY_SETTINGS);
        self.run_until_idle(scene, || {
            self.deliver_webhooks(scene, take_or_create_webhooks(scene));
            let traffic = scene.forge.get_traffic();
            wait_until("the outage", || {
                traffic.list_requests().len() >= requests || self.get_or_start_node(scene).is_idle()
            });
            self.restart(scene, RETRY_SETTINGS);
            traffic.clear_faults();
        })
    }

    fn apply_card_action(&self, scene: &Scene, card: &Value, action: &str) {
        let path = format!("/api/v1/cards/{}/{action}", card["id"]);
        let response = self.get_or_start_node(scene).call_api(ADMIN_TOKEN, "POST", &path);
        assert_eq!(response.status, 200, "{response:?}");
    }

    fn deliver_webhooks(&self, scene: &Scene, webhooks: Vec<Request>) {
        for webhook in webhooks {
            let response = self.get_or_start_node(scene).send_request(&webhook);
            assert_eq!(response.status, 202, "{response:?}");
        }
    }

    /// Runs `start`, waits until the board is idle, and returns whether no card or event failed.
    fn run_until_idle(&self, scene: &Scene, start: impl FnOnce()) -> bool {
        let failures = || {
            let events = self
                .get_or_start_node(scene)
                .list_items("/api/v1/deliveries?state=failed", "deliveries");
            let all = self.list_cards(scene, "", "failed").into_iter().chain(events);
            all.map(|it| [it["key"].clone(), it["runs"].clone()]).collect::<Vec<_>>()
        };
        let before = failures();
        start();
        loop {
            wait_until("the board to be idle", || self.get_or_start_node(scene).is_idle());
            // The bot's own writes cause webhooks too.
            let triggered_webhooks = scene.forge.take_webhooks();
            if triggered_webhooks.is_empty() {
                return failures().iter().all(|failure| before.contains(failure));
            }
            self.deliver_webhooks(scene, triggered_webhooks);
        }
    }
}

/// The pending webhooks. If there are none, adds and removes a label to trigger a run.
fn take_or_create_webhooks(scene: &Scene) -> Vec<Request> {
    let webhooks = scene.forge.take_webhooks();
    if !webhooks.is_empty() {
        return webhooks;
    }
    scene.pull.add_label(NO_OP_LABEL);
    scene.forge.take_webhooks();
    scene.pull.remove_label(NO_OP_LABEL);
    let webhooks = scene.forge.take_webhooks();
    assert!(!webhooks.is_empty(), "the forge sends no webhook for a label");
    webhooks
}
