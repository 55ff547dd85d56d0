//! The injected faults and their schedule.

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use fastrand::Rng;
use firstpass_testkit::github::{Event, FakePull, Fault};
use firstpass_testkit::http::Request;
use firstpass_testkit::load_fixture::{self, LoadFixture};
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_testkit::node::{Cluster, ServerProcess, poll_with_timeout};
use firstpass_testkit::sandbox::Sandbox;
use firstpass_testkit::site::WEBHOOK_SECRET;

const SETTINGS: &str = "workers = 4\ncard_rounds = 100\nretry_secs = 0.2\nlease_secs = 12\n";
const WAIT_TIMEOUT: Duration = Duration::from_secs(100);
/// Deliveries are sent in any order from a pool of this size.
const REORDER_BUFFER_SIZE: usize = 4;

pub struct OpenedPull {
    pub pull: FakePull,
    pub has_defect: bool,
}

pub struct FaultInjector {
    nodes: Vec<(ServerProcess, Sandbox)>,
    shop: LoadFixture,
    model: FakeModel,
    rng: Rng,
    pending_deliveries: Vec<Request>,
    kill_count: usize,
}

impl FaultInjector {
    pub fn start(seed: u64, nodes: usize, cluster: Option<&Cluster>) -> Self {
        let (shop, model) =
            (LoadFixture::new(env!("CARGO_BIN_EXE_firstpass")), start_flaky_model(seed));
        let node = |_| {
            let url = cluster.map_or("", |cluster| &cluster.url);
            let user = shop.create_sandbox(&model, SETTINGS).env("DATABASE_URL", url);
            (ServerProcess::start(&user), user)
        };
        let nodes = (0..nodes).map(node).collect();
        Self {
            nodes,
            shop,
            model,
            rng: Rng::with_seed(seed),
            pending_deliveries: Vec::new(),
            kill_count: 0,
        }
    }

    /// Two in three pull requests have a defect, and one in four gets a second push.
    pub fn open_pull(&mut self, index: usize) -> OpenedPull {
        let has_defect = index % 3 != 2;
        let (pull, event) = self.shop.open_pull(index, has_defect);
        self.enqueue_event(&event);
        if index % 4 == 3 {
            self.shop
                .repo
                .write_file("tax.py", format!("def tax(amount):\n    return amount * {index}\n"));
            self.shop.repo.create_commit("Add tax");
            pull.push_head(&self.shop.repo);
            self.enqueue_event(&self.shop.forge.get_last_event());
        }
        let faults = [Fault::Before, Fault::After, Fault::Cut, Fault::RateLimit(Some(0))];
        self.shop.forge.fail_request(self.rng.usize(1..30), self.rng.choice(faults).unwrap());
        let write = self.rng.choice(["POST /reviews", "POST /comments"]).unwrap();
        if self.rng.bool() {
            let unanswered = self.rng.choice([Fault::After, Fault::Cut]).unwrap();
            self.shop.forge.fail_matching_request(write, unanswered);
        }
        OpenedPull { pull, has_defect }
    }

    /// Kills nodes round-robin. Every second kill first waits briefly for a post to reach the
    /// forge.
    pub fn kill_a_node(&mut self) {
        if self.kill_count == 0 {
            self.flush_deliveries(0);
            let is_busy = || (!self.model.list_requests().is_empty()).then_some(());
            poll_with_timeout(WAIT_TIMEOUT, is_busy).expect("the model was never called");
        }
        let (arrived, post) = mpsc::channel();
        let mut pause = Duration::from_millis(self.rng.u64(..500));
        if self.kill_count % 2 == 1 {
            self.shop.forge.before_matching("POST /repos/", move || arrived.send(()).unwrap_or(()));
            pause += Duration::from_secs(3);
        }
        post.recv_timeout(pause).ok();
        let turn = self.kill_count % self.nodes.len();
        let (node, user) = &mut self.nodes[turn];
        node.kill_process();
        *node = ServerProcess::start(user);
        self.kill_count += 1;
    }

    pub fn crash_database(&mut self, cluster: &Cluster) {
        cluster.halt();
        let refused = self.pending_deliveries[0].send_to_address(self.nodes[0].0.address).unwrap();
        assert_eq!(refused.status, 503, "a delivery that was not stored must not be acknowledged");
        cluster.resume();
    }

    /// Sends the pending deliveries, and returns a node once all work is finished.
    pub fn wait_until_idle(&mut self) -> &ServerProcess {
        self.flush_deliveries(0);
        let node = &self.nodes[0].0;
        let timeout = WAIT_TIMEOUT + Duration::from_secs(30) * self.kill_count.try_into().unwrap();
        let finished =
            poll_with_timeout(timeout, || node.count_unfinished().filter(|left| *left == 0));
        assert!(finished.is_some(), "the work is stuck:\n{}", node.read_log());
        node
    }

    fn enqueue_event(&mut self, event: &Event) {
        let delivery = event.to_delivery(WEBHOOK_SECRET);
        // A redelivery keeps its id; a second webhook on the repository has ids of its own.
        self.pending_deliveries.extend(self.rng.bool().then(|| delivery.clone()));
        self.pending_deliveries.extend(self.rng.bool().then(|| event.to_delivery(WEBHOOK_SECRET)));
        self.pending_deliveries.push(delivery);
        self.flush_deliveries(REORDER_BUFFER_SIZE);
    }

    /// Sends all but `retained_count` deliveries. Like a relay, it retries each until acknowledged.
    fn flush_deliveries(&mut self, retained_count: usize) {
        while self.pending_deliveries.len() > retained_count {
            let delivery = self
                .pending_deliveries
                .swap_remove(self.rng.usize(..self.pending_deliveries.len()));
            let address = self.nodes[self.rng.usize(..self.nodes.len())].0.address;
            let send =
                || delivery.send_to_address(address).ok().filter(|answer| answer.status / 100 == 2);
            poll_with_timeout(WAIT_TIMEOUT, send).expect("a delivery was never accepted");
        }
    }
}

/// The model's first call hangs, so that at least one kill interrupts a running card.
fn start_flaky_model(seed: u64) -> FakeModel {
    let state = Mutex::new((Rng::with_seed(seed), true));
    FakeModel::start(move |seen| {
        let (rng, is_first) = &mut *state.lock().unwrap();
        match rng.u8(..16) {
            _ if std::mem::take(is_first) => FakeResponse::hang(),
            0 => FakeResponse::from_status(500, "The server had an error"),
            1 => FakeResponse::from_status(429, "Slow down").header("retry-after", 0),
            _ => load_fixture::answer_with_defaults(seen)
                .with_delay(Duration::from_millis(rng.u64(..200))),
        }
    })
}
