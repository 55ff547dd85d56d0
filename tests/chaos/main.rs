//! Pull requests under duplicate and reordered deliveries, a flaky forge and model, and `kill -9`.
//!
//! `FIRSTPASS_FULL=1` opens 500 pull requests with 50 kills. `CHAOS_SEED` seeds the RNG; the point
//! at which a kill takes effect also depends on timing.

#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic like the tests")]

mod fault_injection;
mod invariants;

use firstpass_testkit::node::Cluster;

use fault_injection::FaultInjector;

fn run_chaos_test(nodes: usize, cluster: Option<&Cluster>) {
    let is_full = std::env::var("FIRSTPASS_FULL").is_ok_and(|value| value == "1");
    let (pulls, kills) = if is_full { (500, 50) } else { (12, 4) };
    let seed = std::env::var("CHAOS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut injector = FaultInjector::start(seed, nodes, cluster);
    let mut opened = Vec::new();
    for index in 0..pulls {
        opened.push(injector.open_pull(index));
        if (index + 1) % (pulls / kills) == 0 {
            injector.kill_a_node();
        }
        if let Some(cluster) = cluster.filter(|_| index == pulls / 2) {
            injector.crash_database(cluster);
        }
    }
    invariants::assert_invariants(injector.wait_until_idle(), &opened);
}

#[test]
fn nothing_is_lost_duplicated_or_approved_on_sqlite() {
    run_chaos_test(1, None);
}

#[test]
#[ignore = "needs PostgreSQL, which .ci/postgres starts"]
fn nothing_is_lost_duplicated_or_approved_on_three_nodes_with_postgres() {
    run_chaos_test(3, Some(&Cluster::start()));
}
