//! Direct access to the server's database, for assertions.

use std::path::PathBuf;
use std::process::Command;

use firstpass_store::{DatabaseLocation, Store, StoreOptions};
use firstpass_testkit::node::ScratchDatabase;
use tokio::runtime::{Builder, Runtime};

pub struct TestDatabase {
    pub location: DatabaseLocation,
    store: Store,
    runtime: Runtime,
    _scratch: Option<ScratchDatabase>,
}

impl TestDatabase {
    pub fn create(data_dir: PathBuf, admin_token: &str) -> Self {
        let _scratch = ScratchDatabase::from_env();
        let postgres = _scratch.as_ref().map(|it| DatabaseLocation::Postgres(it.url.clone()));
        let location = postgres.unwrap_or(DatabaseLocation::Sqlite(data_dir));
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let options =
            StoreOptions { admin_token: Some(admin_token.to_owned()), ..StoreOptions::default() };
        let store = runtime.block_on(Store::attach_database(&location, options)).unwrap();
        Self { location, store, runtime, _scratch }
    }

    pub fn get_url(&self) -> Option<&str> {
        if let DatabaseLocation::Postgres(url) = &self.location { Some(url) } else { None }
    }

    #[track_caller]
    pub fn run_query<T>(&self, query: impl AsyncFnOnce(&Store) -> firstpass_store::Result<T>) -> T {
        self.runtime.block_on(query(&self.store)).unwrap()
    }

    /// The raw contents of the database.
    pub fn dump_contents(&self) -> String {
        match &self.location {
            DatabaseLocation::Postgres(url) => run_program("pg_dump", &[url]),
            DatabaseLocation::Sqlite(folder) => {
                // Closing a file would drop this process's own locks on the database.
                let files = ["firstpass.db", "firstpass.db-wal"].map(|it| folder.join(it));
                run_program("cat", &files.each_ref().map(|file| file.to_str().unwrap()))
            }
        }
    }
}

impl Drop for TestDatabase {
    fn drop(&mut self) {
        self.runtime.block_on(self.store.clone().close_database());
    }
}

fn run_program(program: &str, args: &[&str]) -> String {
    let output = Command::new(program).args(args).output().unwrap();
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
