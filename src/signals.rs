//! Ctrl-C and SIGTERM.

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::runtime::Builder;
use tokio::sync::oneshot;

use crate::streams;

/// Shell convention: 128 plus the signal number.
const INTERRUPTED: u8 = 130;
#[cfg(unix)]
const TERMINATED: u8 = 143;
/// The time that a command has to clean up after a signal.
const GRACE_PERIOD: Duration = Duration::from_millis(500);

static STATUS: OnceLock<u8> = OnceLock::new();

/// Returns a receiver of the exit status. Listens on a dedicated thread, which exits the process
/// after `GRACE_PERIOD` if the main thread has not, such as when it is blocked on standard input.
pub fn spawn_listener() -> io::Result<oneshot::Receiver<u8>> {
    let runtime = Builder::new_current_thread().enable_io().build()?;
    let signal = {
        let _guard = runtime.enter();
        stop()?
    };
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new().spawn(move || {
        let status = runtime.block_on(signal);
        STATUS.get_or_init(|| status);
        sender.send(status).ok();
        std::thread::sleep(GRACE_PERIOD);
        exit_if_stopped();
    })?;
    Ok(receiver)
}

/// Exits if a signal was received. Ctrl-C also kills git, so later results are unreliable.
pub fn exit_if_stopped() {
    if let Some(&status) = STATUS.get() {
        streams::clear_line();
        std::process::exit(status.into());
    }
}

/// Registers the handlers immediately, before the future is first polled.
#[cfg(unix)]
pub fn stop() -> io::Result<impl Future<Output = u8>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => TERMINATED,
            _ = interrupt.recv() => INTERRUPTED,
        }
    })
}

#[cfg(not(unix))]
pub fn stop() -> io::Result<impl Future<Output = u8>> {
    Ok(async {
        match tokio::signal::ctrl_c().await {
            Ok(()) => INTERRUPTED,
            Err(_) => std::future::pending().await,
        }
    })
}

/// Ignores SIGHUP, which service managers send to reload. Settings reload automatically.
pub fn ignore_hangup() -> io::Result<()> {
    #[cfg(unix)]
    drop(tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?);
    Ok(())
}
