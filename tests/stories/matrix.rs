//! Makes a test of each story for each forge and mode, such as `github::server::NAME`.
//!
//! The full matrix is too slow for every change. In all columns but one, the ordinary stories are
//! ignored, and the column's `sample` test runs a few selected by `STORIES_SEED`, or all of them
//! with `FIRSTPASS_FULL=1`.

use std::sync::Mutex;
use std::thread;

use crate::stage::TestTarget;

const SAMPLE_SIZE: usize = 6;
/// A story spends much of its time waiting for a retry or a webhook.
const CONCURRENCY: usize = 3;

pub type Story = (&'static str, fn(TestTarget));

pub fn run_sample(stage: TestTarget, stories: &[Story]) {
    let drawn = stage.sample_items(SAMPLE_SIZE, "stories", stories.to_vec()).into_iter();
    run_scenarios(stage, drawn.map(|(name, story)| (name.to_owned(), move || story(stage))));
}

/// Runs `scenarios` on `CONCURRENCY` threads, and fails at the end if any failed.
pub fn run_scenarios(
    stage: TestTarget,
    scenarios: impl Iterator<Item = (String, impl FnOnce() + Send)>,
) {
    let waiting = Mutex::new(Vec::from_iter(scenarios).into_iter());
    let failed = Mutex::new(Vec::new());
    let next = || waiting.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..CONCURRENCY {
            scope.spawn(|| {
                while let Some((name, play)) = next() {
                    // The thread name identifies the story in a panic message.
                    let thread = thread::Builder::new().name(format!("{}::{name}", stage.name));
                    if thread.spawn_scoped(scope, play).unwrap().join().is_err() {
                        failed.lock().unwrap().push(name);
                    }
                }
            });
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "these stories failed: {failed:#?}");
}

/// `forge!(NAME, SITE)` adds a forge. With `whole`, its stateless column is not sampled. With
/// `ignore = "needs …"`, none of its tests runs unless it is asked for.
macro_rules! forge {
    ($name:ident, $site:ty) => {
        forge!(@columns $name, $site, sampled, cfg(test));
    };
    ($name:ident, $site:ty, whole) => {
        forge!(@columns $name, $site, whole, cfg(test));
    };
    ($name:ident, $site:ty, $ignore:meta) => {
        forge!(@columns $name, $site, sampled, $ignore);
    };
    (@columns $name:ident, $site:ty, $stateless:ident, $usual:meta) => {
        mod $name {
            mod stateless {
                forge_in_mode!($site, Stateless, $stateless, $usual);
            }

            mod server {
                forge_in_mode!($site, Server, sampled, $usual);
                server_stories!(tests, $usual);
            }
        }
    };
}

/// `$usual` is the attribute of the tests that always run.
macro_rules! forge_in_mode {
    ($site:ty, $mode:ident, $how:ident, $usual:meta) => {
        const TARGET: crate::stage::TestTarget =
            crate::stage::TestTarget::new::<$site>(module_path!(), crate::stage::Mode::$mode);
        stories!($how, $usual);
        sweeps!(tests, $usual);
    };
}

macro_rules! whole {
    ($($list:tt)*) => { tests! { $($list)* } };
}

macro_rules! sampled {
    ($usual:meta; $($module:ident: [$($story:ident,)*])*) => {
        #[test]
        #[$usual]
        fn sample() {
            let stories: &[crate::matrix::Story] =
                &[$($((stringify!($story), crate::$module::$story),)*)*];
            crate::matrix::run_sample(TARGET, stories);
        }

        tests! {
            ignore = "needs time: `sample` plays it if drawn, and always with FIRSTPASS_FULL=1";
            $($module: [$($story,)*])*
        }
    };
}

macro_rules! tests {
    ($attribute:meta; $($module:ident: [$($story:ident,)*])*) => {
        $($(
            #[test]
            #[$attribute]
            fn $story() {
                crate::$module::$story(TARGET);
            }
        )*)*
    };
}
