//! The simulated users, forge and model of the soak test, with fault injection.

use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;
use firstpass_testkit::github::Fault;
use firstpass_testkit::load_fixture::{LoadFixture, answer_with_defaults};
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_testkit::node::{ADMIN_TOKEN, ServerProcess, poll_with_timeout, wait_until};
use firstpass_testkit::sandbox::Sandbox;
use firstpass_testkit::site::{Pull, TestForge};
use tempfile::TempDir;

use crate::sample::ResourceSample;

/// Intervals are far shorter than the defaults, so that each schedule runs often in 30 minutes.
const SETTINGS: &str = "[model]\nsilence_timeout_secs = 10\n[server]\n\
    tick_secs = 30\npoll_secs = 45\ngc_secs = 60\nretry_secs = 2\n";
const ROUNDS_PER_RELOAD: usize = 15;
const WAIT_TIMEOUT: Duration = Duration::from_secs(300);
const PAGES: [&str; 12] = [
    "/",
    "/reviews",
    "/trends",
    "/audit",
    "/audit.csv",
    "/setup/deliveries",
    "/api/v1/cards",
    "/api/v1/findings",
    "/api/v1/reviews",
    "/api/v1/stats",
    "/metrics",
    "/readyz",
];

enum NextAction {
    Ask,
    Push,
    /// Closed without a merge.
    Abandon,
    Approve,
}

struct ActivePull {
    index: usize,
    pull: Box<dyn Pull>,
    next: NextAction,
}

pub struct Workload {
    node: ServerProcess,
    user: Sandbox,
    temporary: TempDir,
    fixture: LoadFixture,
    model: FakeModel,
    rng: Rng,
    open: Vec<ActivePull>,
    merged: Vec<Box<dyn Pull>>,
    deliveries: usize,
}

impl Workload {
    pub fn start() -> Self {
        let (shop, model) =
            (LoadFixture::new(env!("CARGO_BIN_EXE_firstpass")), start_flaky_model());
        let temporary = TempDir::new().unwrap();
        let user = shop.create_sandbox(&model, "").config(SETTINGS).env("TMPDIR", temporary.path());
        let (node, rng) = (ServerProcess::start(&user), Rng::with_seed(1));
        let (open, merged, deliveries) = Default::default();
        Self { node, user, temporary, fixture: shop, model, rng, open, merged, deliveries }
    }

    pub fn run_round(&mut self, round: usize) {
        let faults = [Fault::Before, Fault::After, Fault::Cut, Fault::RateLimit(Some(1))];
        self.fixture.forge.fail_request(self.rng.usize(1..80), self.rng.choice(faults).unwrap());
        self.fixture.forge.clear_requests();
        self.advance_pulls();
        let (pull, _) = self.fixture.open_pull(round, round % 3 != 2);
        self.open.push(ActivePull { index: round, pull: Box::new(pull), next: NextAction::Ask });
        self.deliver_webhooks();
        for page in self.rng.choose_multiple(PAGES, 4) {
            assert_eq!(self.node.get(page).status, 200, "{page}");
        }
        if round % ROUNDS_PER_RELOAD == ROUNDS_PER_RELOAD - 1 {
            self.user.write_config(format!("{SETTINGS}workers = {}\n", 8 + round % 7));
        }
    }

    pub fn sample_resources(&self) -> ResourceSample {
        ResourceSample::from_process(&self.node, &self.user.get_data_dir(), self.temporary.path())
    }

    /// Drives every pull request to completion, verifies the results, and returns a summary.
    pub fn drain_and_verify(&mut self) -> String {
        self.fixture.forge.clear_faults();
        let is_done = || {
            self.advance_pulls();
            self.deliver_webhooks();
            (self.open.is_empty() && self.node.is_idle()).then_some(())
        };
        let is_done = poll_with_timeout(WAIT_TIMEOUT, is_done).is_some();
        let stuck: Vec<u64> = self.open.iter().map(|work| work.pull.get_number()).collect();
        assert!(is_done, "work is left undone; these were never approved: {stuck:?}");
        for list in ["cards", "deliveries"] {
            let failed = self.node.list_items(&format!("/api/v1/{list}?state=failed"), list);
            assert!(failed.is_empty(), "{failed:#?}");
        }
        self.merged.iter().for_each(|pull| assert_no_missing_or_duplicate_comments(&**pull));
        let log = self.node.read_log();
        assert!(!log.contains("panicked"));
        format!(
            "{} pull requests approved and merged, {} deliveries, {} model calls, {} reloads",
            self.merged.len(),
            self.deliveries,
            self.model.list_requests().len(),
            log.matches("settings reloaded").count(),
        )
    }

    pub fn stop_server(mut self) {
        wait_until("the server to rest", || self.node.is_idle());
        self.node.terminate_process();
        assert_eq!(self.node.wait_for_exit(), Some(0));
    }

    fn advance_pulls(&mut self) {
        for ActivePull { index, pull, next } in std::mem::take(&mut self.open) {
            let next = match next {
                NextAction::Ask => {
                    pull.post_comment("maintainer", "@firstpass ask Why a sum?");
                    NextAction::Push
                }
                NextAction::Push => {
                    self.fixture.commit_price(&pull.get_head(), index + 1_000_000, false);
                    pull.push_head(&self.fixture.repo);
                    if index % 5 == 4 { NextAction::Abandon } else { NextAction::Approve }
                }
                NextAction::Abandon => {
                    pull.close();
                    continue;
                }
                NextAction::Approve if pull.list_approvals() == [pull.get_head()] => {
                    pull.merge();
                    self.merged.push(pull);
                    continue;
                }
                NextAction::Approve => {
                    self.unblock_approval(&*pull);
                    NextAction::Approve
                }
            };
            self.open.push(ActivePull { index, pull, next });
        }
    }

    /// Opens the approval page and then unblocks the card, as an operator does.
    fn unblock_approval(&self, pull: &dyn Pull) {
        let gates = self.node.list_items("/api/v1/cards?kind=approve&state=blocked", "cards");
        for gate in gates.iter().filter(|gate| gate["head"] == pull.get_head()) {
            assert_eq!(self.node.get(&format!("/approvals/{}", gate["id"])).status, 200);
            let path = format!("/api/v1/cards/{}/unblock", gate["id"]);
            assert_eq!(self.node.call_api(ADMIN_TOKEN, "POST", &path).status, 200);
        }
    }

    /// Sends 1 in 4 webhooks twice, and 1 in 8 also with an invalid signature.
    fn deliver_webhooks(&mut self) {
        for delivery in self.fixture.forge.take_webhooks() {
            let mut sent = vec![(delivery.clone(), 202)];
            sent.extend((self.rng.u8(..4) == 0).then(|| (delivery.clone(), 202)));
            let forged = delivery.header("x-hub-signature-256", format!("sha256={:064}", 0));
            sent.extend((self.rng.u8(..8) == 0).then_some((forged, 401)));
            for (request, status) in sent {
                assert_eq!(self.node.send_request(&request).status, status);
                self.deliveries += 1;
            }
        }
    }
}

fn assert_no_missing_or_duplicate_comments(pull: &dyn Pull) {
    let (comments, threads) = (pull.list_comments(), pull.list_threads());
    let about = format!("#{}: {comments:#?}\n{threads:#?}", pull.get_number());
    let summaries = comments.iter().filter(|it| it.body.contains(":summary ")).count();
    let answers = comments.iter().filter(|it| it.body.starts_with("@maintainer")).count();
    assert_eq!((summaries, answers), (1, 1), "not one summary and one answer on {about}");
    assert!(threads.len() <= 1 && threads.iter().all(|it| it.is_resolved), "a thread on {about}");
}

/// One call in ten fails.
fn start_flaky_model() -> FakeModel {
    let rng = Mutex::new(Rng::with_seed(2));
    FakeModel::start(move |seen| {
        let mut rng = rng.lock().unwrap();
        match rng.u8(..40) {
            0 => FakeResponse::from_status(500, "The server had an error"),
            1 => FakeResponse::from_status(429, "Slow down").header("retry-after", 1),
            2 => FakeResponse::from_text("This is not JSON."),
            3 => FakeResponse::hang(),
            _ => answer_with_defaults(seen).with_delay(Duration::from_millis(rng.u64(200..1500))),
        }
    })
}
