//! Measures `firstpass serve` on SQLite with durable writes, and exits 1 if a target is missed.
//!
//! Run it with `cargo bench --bench server`. `-- --trial` is a smoke test at 1/20 of the size,
//! which does not enforce the targets. The fake forge, the model and the senders share the server's
//! cores.

#![allow(clippy::print_stdout, clippy::unwrap_used, reason = "it prints figures, or panics")]

use std::process::ExitCode;
use std::time::{Duration, Instant};

use firstpass_testkit::github::{Event, FakePull};
use firstpass_testkit::http::Request;
use firstpass_testkit::load_fixture::{LoadFixture, answer_with_defaults};
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_testkit::node::{ServerProcess, poll_with_timeout};
use firstpass_testkit::sandbox::Sandbox;
use firstpass_testkit::site::WEBHOOK_SECRET;

const BINARY: &str = env!("CARGO_BIN_EXE_firstpass");
const SENDER_COUNT: usize = 16;
const MODEL_DELAY: Duration = Duration::from_secs(2);
const WAIT_TIMEOUT: Duration = Duration::from_secs(900);

enum Target {
    AtLeast(f64),
    Under(f64),
}

fn main() -> ExitCode {
    let is_trial = std::env::args().any(|argument| argument == "--trial");
    let sized = |full: usize| if is_trial { full / 20 } else { full };
    let (idle, rate, p99) = measure_deliveries(sized(20_000));
    let (pulls, in_flight) = (sized(500), sized(100));
    let rows = [
        ("Stored deliveries a second".to_owned(), rate, Target::AtLeast(1000.0)),
        ("Their 99th percentile, ms".to_owned(), p99, Target::Under(50.0)),
        (
            format!("Pull requests an hour, from {pulls}"),
            measure_hourly_throughput(pulls),
            Target::AtLeast(20_000.0),
        ),
        ("Idle, MB".to_owned(), idle, Target::Under(40.0)),
        (
            format!("Peak with {in_flight} reviews in flight, MB"),
            measure_peak_memory(in_flight),
            Target::Under(300.0),
        ),
    ];
    println!("| Measure | Figure | Target |\n|---|---|---|");
    let mut status = ExitCode::SUCCESS;
    for (name, figure, target) in rows {
        let (is_met, mut target) = match target {
            Target::AtLeast(least) => (figure >= least, format!("≥ {least}")),
            Target::Under(limit) => (figure < limit, format!("< {limit}")),
        };
        if is_trial {
            "not judged".clone_into(&mut target);
        } else if !is_met {
            target += ", **MISSED**";
            status = ExitCode::FAILURE;
        }
        println!("| {name} | {figure:.1} | {target} |");
    }
    status
}

/// Returns idle memory in MB, deliveries per second, and p99 latency in ms. Each delivery uses a
/// new connection, as a forge does. With `workers = 0`, all remain in the backlog to be counted.
fn measure_deliveries(count: usize) -> (f64, f64, f64) {
    let (fixture, model) = (LoadFixture::new(BINARY), FakeModel::start(answer_with_defaults));
    let idle = {
        let user = fixture.create_sandbox(&model, "");
        let node = ServerProcess::start(&user);
        std::thread::sleep(Duration::from_secs(2));
        node.read_memory_megabytes("VmRSS")
    };
    let user = fixture.create_sandbox(&model, "workers = 0");
    let node = ServerProcess::start(&user);
    let (_, event) = fixture.open_pull(0, false);
    let requests: Vec<_> = (0..count).map(|_| event.to_delivery(WEBHOOK_SECRET)).collect();
    let started = Instant::now();
    let mut latencies: Vec<Duration> = std::thread::scope(|scope| {
        let senders: Vec<_> = requests
            .chunks(count.div_ceil(SENDER_COUNT))
            .map(|part| {
                scope.spawn(|| Vec::from_iter(part.iter().map(|it| send_delivery(&node, it))))
            })
            .collect();
        senders.into_iter().flat_map(|sender| sender.join().unwrap()).collect()
    });
    let rate = count as f64 / started.elapsed().as_secs_f64();
    assert_eq!(node.count_unfinished(), Some(count as u64), "not every delivery was stored");
    latencies.sort();
    (idle, rate, latencies[count * 99 / 100].as_secs_f64() * 1000.0)
}

/// Pull requests per hour, from the first delivery to the last post. Half of them have a finding,
/// which needs a second model call.
fn measure_hourly_throughput(count: usize) -> f64 {
    let (fixture, model) = (
        LoadFixture::new(BINARY),
        FakeModel::start(|it| answer_with_defaults(it).with_delay(MODEL_DELAY)),
    );
    let opened: Vec<_> = (0..count).map(|index| fixture.open_pull(index, index % 2 == 0)).collect();
    let user = create_concurrent_sandbox(&fixture, &model);
    let node = ServerProcess::start(&user);
    let started = Instant::now();
    send_events(&node, &opened);
    poll_with_timeout(WAIT_TIMEOUT, || node.count_unfinished().filter(|left| *left == 0))
        .expect("the work is stuck");
    let rate = count as f64 * 3600.0 / started.elapsed().as_secs_f64();
    for (index, (pull, _)) in opened.iter().enumerate() {
        assert_eq!((pull.list_comments().len(), pull.list_threads().len()), (1, 1 - index % 2));
    }
    rate
}

/// The server's peak RSS in MB, up to the point where `count` reviews wait for the model.
fn measure_peak_memory(count: usize) -> f64 {
    let (fixture, model) = (LoadFixture::new(BINARY), FakeModel::start(|_| FakeResponse::hang()));
    let opened: Vec<_> = (0..count).map(|index| fixture.open_pull(index, false)).collect();
    let user = create_concurrent_sandbox(&fixture, &model);
    let node = ServerProcess::start(&user);
    send_events(&node, &opened);
    let all_wait = || (model.list_requests().len() >= count).then_some(());
    poll_with_timeout(WAIT_TIMEOUT, all_wait).expect("the reviews never ran at once");
    assert_eq!(node.list_items("/api/v1/cards?kind=review&state=running", "cards").len(), count);
    node.read_memory_megabytes("VmHWM")
}

fn create_concurrent_sandbox(fixture: &LoadFixture, model: &FakeModel) -> Sandbox {
    fixture.create_sandbox(model, "workers = 128").env("FIRSTPASS_MODEL_CONCURRENCY", "128")
}

fn send_events(node: &ServerProcess, opened: &[(FakePull, Event)]) {
    for (_, event) in opened {
        send_delivery(node, &event.to_delivery(WEBHOOK_SECRET));
    }
}

fn send_delivery(node: &ServerProcess, delivery: &Request) -> Duration {
    let started = Instant::now();
    assert_eq!(delivery.send_to_address(node.address).unwrap().status, 202);
    started.elapsed()
}
