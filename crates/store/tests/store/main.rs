//! Each test runs on SQLite, and with `--include-ignored` on PostgreSQL too.

#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic like the tests")]

/// Makes two tests of each `async fn(World)`.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $test() {
                super::$test(crate::world::World::sqlite().await).await;
            })+
        }

        mod postgres {
            $(#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs PostgreSQL: set FIRSTPASS_TEST_POSTGRES_URL"]
            async fn $test() {
                super::$test(crate::world::World::postgres().await).await;
            })+
        }
    };
}

mod adjustments;
mod cards;
mod claiming;
mod console;
mod deliveries;
mod gate;
mod history;
mod lessons;
mod opening;
mod sharing;
mod superseding;
mod transfer;
mod trends;
mod world;
