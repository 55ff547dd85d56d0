//! Runs `firstpass serve` under light load, and exits 1 if it leaks or leaves work unfinished.
//!
//! `bench/soak` runs it. Each sample goes to standard error, and the table to standard output.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "it prints figures")]
#![allow(clippy::unwrap_used, reason = "it fails by panicking")]

mod sample;
mod thresholds;
mod workload;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use workload::Workload;

/// Each round opens one pull request and advances the open ones by one action.
const ROUND_INTERVAL: Duration = Duration::from_secs(8);
/// Shorter runs are not evaluated, because the server is still warming up.
const MIN_EVALUATED_MINUTES: u64 = 10;

fn main() -> ExitCode {
    let mut from_flag = std::env::args().skip_while(|argument| argument != "--minutes");
    let minutes = from_flag.nth(1).map_or(Ok(30), |text| text.parse::<u64>());
    let Some(minutes) = minutes.ok().filter(|minutes| (1..=10_000).contains(minutes)) else {
        eprintln!("--minutes takes a whole number from 1 to 10000");
        return ExitCode::from(2);
    };
    let (mut workload, mut samples) = (Workload::start(), Vec::new());
    for round in 0..minutes * 60 / ROUND_INTERVAL.as_secs() {
        let started = Instant::now();
        workload.run_round(round as usize);
        std::thread::sleep(ROUND_INTERVAL.saturating_sub(started.elapsed()));
        let sample = workload.sample_resources();
        eprintln!("{round} {sample:?}");
        samples.push(sample);
    }
    let work = workload.drain_and_verify();
    println!("{minutes} minutes: {work}.\n");
    let is_evaluated = minutes >= MIN_EVALUATED_MINUTES;
    let has_passed =
        thresholds::print_results(&samples, &workload.sample_resources(), is_evaluated);
    workload.stop_server();
    if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
