//! A `firstpass serve` process under test, and temporary PostgreSQL databases.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::http::{Request, Response};
use crate::sandbox::Sandbox;

/// The value for `FIRSTPASS_ADMIN_TOKEN`. [`ServerProcess::get`] authenticates with it.
pub const ADMIN_TOKEN: &str = "the-admin-of-this-test-server";

/// The timeout of every wait. Only a failing test reaches it.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

/// Dropping it is a `kill -9`.
pub struct ServerProcess {
    pub address: SocketAddr,
    process: Child,
    log: NamedTempFile,
}

impl ServerProcess {
    /// Returns once it listens, on a free loopback port.
    pub fn start(user: &Sandbox) -> Self {
        Self::spawn_process(user.build_command(user.home(), &[]))
    }

    /// `command` is the binary with its environment and any global flags.
    pub fn spawn_process(mut command: Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        command.args(["serve", "--listen", "127.0.0.1:0"]);
        let process = command.stderr(File::create(log.path()).unwrap()).spawn().unwrap();
        let mut node = Self { address: ([127, 0, 0, 1], 0).into(), process, log };
        node.address = wait_for_value("the server to listen", || {
            assert_eq!(node.process.try_wait().unwrap(), None, "the server ended");
            parse_listen_address(&node.read_log())
        });
        node
    }

    pub fn get_url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// A figure of Linux's `/proc/PID/status`, such as `VmRSS`.
    pub fn read_memory_megabytes(&self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    }

    pub fn read_log(&self) -> String {
        let mut log = String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned();
        // The last line may be half written.
        log.truncate(log.rfind('\n').map_or(0, |end| end + 1));
        log
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_until(text, || self.read_log().contains(text));
    }

    pub fn terminate_process(&self) {
        let kill = format!("kill -TERM {}", self.pid());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn wait_for_exit(&mut self) -> Option<i32> {
        wait_for_value("the server to end", || self.process.try_wait().unwrap()).code()
    }

    /// As `kill -9` does.
    pub fn kill_process(&mut self) {
        self.process.kill().ok();
        self.process.wait().unwrap();
    }

    pub fn send_request(&self, request: &Request) -> Response {
        request.send_to_address(self.address).unwrap()
    }

    pub fn call_api(&self, token: &str, method: &str, path: &str) -> Response {
        self.send_request(
            &Request::new(method, path).header("authorization", format!("Bearer {token}")),
        )
    }

    pub fn get(&self, path: &str) -> Response {
        self.call_api(ADMIN_TOKEN, "GET", path)
    }

    /// All pages of the list in `field`. `path` ends in a query.
    pub fn list_items(&self, path: &str, field: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("{path}&cursor={cursor}")).parse_json();
            items.extend(page[field].as_array().unwrap_or_else(|| panic!("{page}")).clone());
            let Some(next) = page["next"].as_i64() else { return items };
            cursor = next.to_string();
        }
    }

    /// The number of deliveries in the backlog plus ready, running and waiting cards. `None` while
    /// the database is unavailable.
    pub fn count_unfinished(&self) -> Option<u64> {
        let metrics = Some(self.get("/metrics")).filter(|response| response.status == 200)?.body;
        let is_work = |series: &str| {
            series == "firstpass_delivery_backlog"
                || series.starts_with("firstpass_cards{")
                    && ["ready", "running", "waiting"].iter().any(|state| series.contains(state))
        };
        let samples = metrics.lines().filter(|line| !line.starts_with('#'));
        let work = samples.filter_map(|line| line.rsplit_once(' ')).filter(|it| is_work(it.0));
        work.map(|(_, count)| count.parse::<u64>().unwrap()).reduce(|sum, count| sum + count)
    }

    /// Whether the server has no work left that runs without an operator.
    pub fn is_idle(&self) -> bool {
        // Deliveries and cards create each other, so require two identical readings.
        let poll =
            || (self.count_unfinished() == Some(0)).then(|| self.get("/api/v1/cards?limit=1").body);
        poll().is_some_and(|newest| poll() == Some(newest))
    }
}

impl Drop for ServerProcess {
    #[allow(clippy::print_stderr, reason = "a failed test needs the server's side")]
    fn drop(&mut self) {
        self.kill_process();
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", self.read_log());
        }
    }
}

fn parse_listen_address(log: &str) -> Option<SocketAddr> {
    let line = log.lines().find(|it| it.contains("listening"))?;
    let port = line.split_once("127.0.0.1:")?.1.split(|c: char| !c.is_ascii_digit()).next()?;
    Some(([127, 0, 0, 1], port.parse().ok()?).into())
}

/// Calls `poll` until it returns a value. `None` after `timeout`.
pub fn poll_with_timeout<T>(timeout: Duration, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let found = poll();
        if found.is_some() || started.elapsed() > timeout {
            return found;
        }
        // Back off as the wait grows, since polling costs CPU time.
        let [shortest, longest] = [10, 150].map(Duration::from_millis);
        std::thread::sleep((started.elapsed() / 2).clamp(shortest, longest));
    }
}

#[track_caller]
pub fn wait_for_value<T>(description: &str, poll: impl FnMut() -> Option<T>) -> T {
    let Some(found) = poll_with_timeout(WAIT_TIMEOUT, poll) else {
        panic!("waited in vain for {description}")
    };
    found
}

#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    wait_for_value(description, || condition().then_some(()));
}

/// A database in the cluster that `FIRSTPASS_TEST_POSTGRES_URL` names. Removed when dropped.
pub struct ScratchDatabase {
    pub url: String,
    cluster: String,
    name: String,
}

impl ScratchDatabase {
    /// `None` unless `FIRSTPASS_TEST_POSTGRES_URL` is set.
    pub fn from_env() -> Option<Self> {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let cluster = std::env::var("FIRSTPASS_TEST_POSTGRES_URL").ok()?;
        let name = format!("serve_{}_{}", std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
        let create = format!("CREATE DATABASE {name}");
        let output = Command::new("psql").args([&cluster, "-c", &create]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let url = format!("{}/{name}", cluster.rsplit_once('/').unwrap().0);
        Some(Self { url, cluster, name })
    }
}

impl Drop for ScratchDatabase {
    fn drop(&mut self) {
        let remove = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        drop(Command::new("psql").args([&self.cluster, "-c", &remove]).output());
    }
}

/// A PostgreSQL cluster of one test's own, which it may therefore crash. Removed when dropped.
pub struct Cluster {
    pub url: String,
}

impl Cluster {
    pub fn start() -> Self {
        Self { url: run_postgres_script(&["start"]) }
    }

    pub fn halt(&self) {
        run_postgres_script(&["halt", &self.url]);
    }

    pub fn resume(&self) {
        run_postgres_script(&["resume", &self.url]);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        run_postgres_script(&["stop", &self.url]);
    }
}

fn run_postgres_script(args: &[&str]) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/postgres");
    let output = Command::new(script).args(args).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
