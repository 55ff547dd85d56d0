//! The state that routes, workers and schedules share, and the server's lifecycle.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::Router;
use firstpass_api::ADMIN_TOKEN_FILE;
use firstpass_review::run_blocking;
use firstpass_store::{Store, StoreOptions};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::config::{Config, SettingsFileContents, SettingsSource, to_duration};
use crate::metrics::Metrics;
use crate::overrides::PAUSED_NOTE;
use crate::setup_warnings::log_setup_warnings;
use crate::throttle::Throttle;
use crate::work::{EndpointSemaphores, RunningCards};
use crate::{Error, http, intake, scheduler, work};

/// Cheap to clone, and the state of every route.
#[derive(Clone)]
pub struct Server(Arc<SharedState>);

struct SharedState {
    store: Store,
    source: SettingsSource,
    /// Read just before the initial settings, so that no file change is missed.
    initial_contents: SettingsFileContents,
    config: watch::Sender<Arc<Config>>,
    /// Held from reading the overrides until they are applied, so that stale ones cannot win.
    overrides_lock: Mutex<()>,
    phase: watch::Sender<ServerPhase>,
    node: String,
    metrics: Metrics,
    throttle: Throttle,
    running: RunningCards,
    endpoints: EndpointSemaphores,
    store_failure_flag: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ServerPhase {
    Serving,
    /// No new work is claimed.
    Draining,
    /// Running jobs are interrupted and their leases released.
    Stopping,
}

impl Server {
    /// Reads the settings and opens the database. Nothing runs until [`Server::run`].
    pub async fn start_server(source: SettingsSource) -> Result<Self, Error> {
        let initial_contents = source.read_contents();
        let config = source.load_config()?;
        let admin_token =
            config.settings.server.admin_token.as_ref().map(|it| it.expose_secret().into());
        let options = StoreOptions {
            policy: config.get_retry_policy(),
            admin_token,
            ..StoreOptions::default()
        };
        let store = Store::open_database(&config.get_database_location(), options).await?;
        let token_file = config.settings.storage.data_dir.join(ADMIN_TOKEN_FILE);
        if store.add_first_operator(|token| write_private_file(&token_file, token)).await? {
            tracing::warn!(
                "the token of the first operator, `admin`, is in {}",
                token_file.display()
            );
        }
        let config = config.with_overrides(store.list_overrides().await?);
        config.verify_bindings().await?;
        log_setup_warnings(&config);
        Ok(Self(Arc::new(SharedState {
            node: format!("node-{}-{:04x}", std::process::id(), store.now() & 0xffff),
            store,
            source,
            initial_contents,
            config: watch::Sender::new(Arc::new(config)),
            overrides_lock: Mutex::default(),
            phase: watch::Sender::new(ServerPhase::Serving),
            metrics: Metrics::default(),
            throttle: Throttle::default(),
            running: RunningCards::default(),
            endpoints: EndpointSemaphores::default(),
            store_failure_flag: AtomicBool::new(false),
        })))
    }

    /// Serves its routes and `extra_routes` until `stop` completes, then gives running cards
    /// `server.drain_secs` to finish.
    pub async fn run_server(
        self,
        listener: TcpListener,
        extra_routes: Router<Self>,
        stop: impl Future<Output = ()>,
    ) {
        if let Ok(address) = listener.local_addr() {
            let database = self.config().get_database_location();
            tracing::info!(node = self.node(), ?database, "listening on http://{address}");
        }
        let routes = tokio::spawn(http::serve_http(self.clone(), listener, extra_routes));
        let mut workers = JoinSet::new();
        workers.spawn(intake::run_intake(self.clone()));
        for kind in work::KINDS {
            workers.spawn(work::run_workers(self.clone(), kind));
        }
        let mut schedules = scheduler::spawn_schedules(&self);
        stop.await;

        tracing::info!("draining");
        self.0.phase.send_replace(ServerPhase::Draining);
        schedules.shutdown().await;
        let mut drained = std::pin::pin!(workers.join_all());
        let has_drained =
            timeout(to_duration(self.config().settings.server.drain_secs), &mut drained);
        let has_drained = has_drained.await.is_ok();
        self.0.phase.send_replace(ServerPhase::Stopping);
        if !has_drained {
            drained.await;
        }
        drop(routes.await);
        self.store().close_database().await;
        tracing::info!("stopped");
    }

    /// The store, with the current retry policy.
    pub fn store(&self) -> Store {
        self.0.store.with_policy(self.config().get_retry_policy())
    }

    /// Hold the result for a whole task, so that a reload cannot change its settings midway.
    pub fn config(&self) -> Arc<Config> {
        self.0.config.borrow().clone()
    }

    /// Stops this node's work on a card that has just been cancelled or superseded. Other nodes
    /// find out at their next heartbeat.
    pub fn interrupt_card(&self, card: i64) {
        self.0.running.interrupt_card(card);
    }

    /// The name under which this process appears in the audit log.
    pub(crate) fn node(&self) -> &str {
        &self.0.node
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    pub fn throttle(&self) -> &Throttle {
        &self.0.throttle
    }

    pub(crate) fn running(&self) -> &RunningCards {
        &self.0.running
    }

    pub(crate) fn endpoints(&self) -> &EndpointSemaphores {
        &self.0.endpoints
    }

    /// Set from a delivery that the database failed to store until a write succeeds.
    pub(crate) fn store_failure_flag(&self) -> &AtomicBool {
        &self.0.store_failure_flag
    }

    pub(crate) fn source(&self) -> &SettingsSource {
        &self.0.source
    }

    pub(crate) fn initial_contents(&self) -> SettingsFileContents {
        self.0.initial_contents.clone()
    }

    pub(crate) fn watch_config(&self) -> watch::Receiver<Arc<Config>> {
        self.0.config.subscribe()
    }

    /// On error, the old settings stay active.
    pub(crate) async fn reload_settings(&self) -> Result<(), Error> {
        let source = self.0.source.clone();
        let new = run_blocking(move || source.load_config()).await?;
        let fixed = |config: &Config| {
            let (server, storage) = (&config.settings.server, &config.settings.storage);
            (server.database_url.clone(), server.admin_token.clone(), storage.data_dir.clone())
        };
        if fixed(&new) != fixed(&self.config()) {
            let problem = "the database, the data directory or the admin token has changed";
            return Err(Error::usage(problem, "restart the server"));
        }
        let new = new.with_overrides(self.config().overrides.stored.clone());
        new.verify_bindings().await?;
        self.0
            .config
            .send_modify(|now| *now = new.with_overrides(now.overrides.stored.clone()).into());
        log_setup_warnings(&self.config());
        Ok(())
    }

    /// Loads and applies the stored overrides, including those set on other nodes.
    pub async fn load_overrides(&self) -> Result<(), Error> {
        let _overrides_guard = self.0.overrides_lock.lock().await;
        let stored = self.store().list_overrides().await?;
        if stored != self.config().overrides.stored {
            self.0.config.send_modify(|now| *now = now.with_overrides(stored).into());
            tracing::info!("adjustments loaded");
            self.store().resume_deferred_cards(PAUSED_NOTE).await?;
        }
        Ok(())
    }

    pub(crate) fn phase(&self) -> ServerPhase {
        *self.0.phase.borrow()
    }

    pub(crate) async fn wait_for_phase(&self, phase: ServerPhase) {
        drop(self.0.phase.subscribe().wait_for(|now| *now >= phase).await);
    }
}

fn write_private_file(path: &Path, token: &str) -> io::Result<()> {
    let (mut directory_builder, mut options) = (DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut directory_builder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    directory_builder.recursive(true).create(path.parent().unwrap_or(path))?;
    // A file that was left over could have wider permissions.
    drop(std::fs::remove_file(path));
    let mut file = options.write(true).create_new(true).open(path)?;
    writeln!(file, "{token}")?;
    file.sync_all()
}
