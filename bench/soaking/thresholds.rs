//! Compares the second fifth of the run with its last.

use crate::sample::ResourceSample;

type Gauge = fn(&ResourceSample) -> f64;

enum Threshold {
    /// The minimum may rise by at most this value. Work in progress raises single samples, whereas
    /// a leak raises all of them.
    RisesBy(f64),
    /// No sample may be above this.
    StaysUnder(f64),
    /// The value grows with the history, but no faster in the second half than in the first.
    GrowsEvenly,
    /// The value is zero once the server is idle.
    EndsEmpty,
}

const THRESHOLDS: [(&str, Gauge, Threshold); 11] = [
    ("Memory, MB", |it| it.memory, Threshold::StaysUnder(100.0)),
    ("Of that, heap and stacks, MB", |it| it.heap, Threshold::RisesBy(5.0)),
    ("File handles", |it| it.handles as f64, Threshold::RisesBy(4.0)),
    ("Threads", |it| it.threads as f64, Threshold::RisesBy(4.0)),
    ("Child processes", |it| it.children as f64, Threshold::EndsEmpty),
    ("Zombies", |it| it.zombies as f64, Threshold::EndsEmpty),
    ("Database, MB", |it| it.database, Threshold::GrowsEvenly),
    ("Its write-ahead log, MB", |it| it.wal, Threshold::StaysUnder(17.0)),
    ("Mirrors, MB", |it| it.mirrors, Threshold::GrowsEvenly),
    ("Their packs", |it| it.packs as f64, Threshold::StaysUnder(60.0)),
    ("Temporary files", |it| it.temporary_files as f64, Threshold::EndsEmpty),
];

/// Prints the table, and returns whether every threshold was met.
pub fn print_results(
    samples: &[ResourceSample],
    idle_sample: &ResourceSample,
    is_evaluated: bool,
) -> bool {
    println!("| Measure | Early | Late | Highest | At rest | Rule |\n|---|---|---|---|---|---|");
    let mut has_passed = true;
    for (name, gauge, rule) in THRESHOLDS {
        let values: Vec<f64> = samples.iter().map(gauge).collect();
        let fifth = values.len() / 5;
        let lowest_in = |nth: usize| {
            values[nth * fifth..][..fifth].iter().copied().fold(f64::INFINITY, f64::min)
        };
        let (early, late, last) = (lowest_in(1), lowest_in(4), gauge(idle_sample));
        let highest = values.iter().copied().fold(last, f64::max);
        let (is_met, mut rule) = match rule {
            Threshold::RisesBy(max_increase) => {
                (late - early <= max_increase, format!("Rises by at most {max_increase}"))
            }
            Threshold::StaysUnder(limit) => (highest < limit, format!("Always under {limit}")),
            Threshold::GrowsEvenly => {
                let (first, second) = (lowest_in(2) - lowest_in(0), late - lowest_in(2));
                (second <= first * 1.5, "Grows no faster late than early".to_owned())
            }
            Threshold::EndsEmpty => (last == 0.0, "None at rest".to_owned()),
        };
        if !is_evaluated {
            "not judged".clone_into(&mut rule);
        } else if !is_met {
            rule += ", **MISSED**";
            has_passed = false;
        }
        let figures =
            [early, late, highest, last].map(|it| ((it * 10.0).round() / 10.0).to_string());
        println!("| {name} | {} | {rule} |", figures.join(" | "));
    }
    has_passed
}
