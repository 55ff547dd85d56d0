mod commands;
mod hosts;
mod markers;
mod reconcile;
mod simulator;

use proptest::test_runner::{Config, RngSeed};

fn build_seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() }
}
