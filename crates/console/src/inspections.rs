//! Fetches approval conditions from the forge in the background, at most one fetch per card.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use firstpass_store::{Card, Millis};
use tokio::sync::watch;
use tokio::time::timeout;

use firstpass_server::Server;
use firstpass_server::work::{ApprovalPreview, preview_approval};

/// How long a request waits for the result before the page is sent and polls for it.
const WAIT_TIMEOUT: Duration = Duration::from_secs(1);
/// How long an unclaimed result is retained.
const RESULT_TTL: Millis = 30_000;

pub struct InspectionResult {
    pub at: Millis,
    /// The error message is safe to display.
    pub found: Result<ApprovalPreview, String>,
}

type ResultReceiver = watch::Receiver<Option<Arc<InspectionResult>>>;

/// Running inspections and undisplayed results, by card id.
#[derive(Clone, Default)]
pub struct PendingInspections(Arc<Mutex<HashMap<i64, ResultReceiver>>>);

impl PendingInspections {
    /// `None` if the forge does not respond within `WAIT_TIMEOUT`. After a result is returned, the
    /// next call fetches again.
    pub async fn take_result(&self, server: &Server, card: &Card) -> Option<Arc<InspectionResult>> {
        let mut receiver = self.join_or_start(server, card);
        let reading =
            timeout(WAIT_TIMEOUT, receiver.wait_for(Option::is_some)).await.ok()?.ok()?.clone();
        self.lock_receivers().retain(|_, other| !other.same_channel(&receiver));
        reading
    }

    fn join_or_start(&self, server: &Server, card: &Card) -> ResultReceiver {
        let oldest = server.store().now() - RESULT_TTL;
        let mut by_card = self.lock_receivers();
        by_card.retain(|_, it| it.borrow().as_ref().is_none_or(|reading| reading.at >= oldest));
        by_card
            .entry(card.id)
            .or_insert_with(|| spawn_inspection(server.clone(), card.clone()))
            .clone()
    }

    fn lock_receivers(&self) -> MutexGuard<'_, HashMap<i64, ResultReceiver>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn spawn_inspection(server: Server, card: Card) -> ResultReceiver {
    let (result, receiver) = watch::channel(None);
    tokio::spawn(async move {
        let found = match tokio::spawn(preview_approval(server.clone(), card)).await {
            Ok(found) => found.map_err(|error| server.config().format_error(&error)),
            Err(_) => Err("firstpass has a bug; see its log".to_owned()),
        };
        result.send_replace(Some(Arc::new(InspectionResult { at: server.store().now(), found })));
    });
    receiver
}
