//! Discovery of a server that runs on this machine from the same data directory.
//!
//! The server writes its address to a file and locks that file while it runs. An unlocked file is
//! stale, and another process may own the port by now.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};

use firstpass_api::ADMIN_TOKEN_FILE;
use reqwest::Url;

const ADDRESS_FILE: &str = "address";

pub struct LocalServer {
    address: SocketAddr,
    data_dir: PathBuf,
}

/// The server is discoverable until the returned file is dropped.
pub fn publish_address(data_dir: &Path, listening_on: SocketAddr) -> io::Result<File> {
    // Lock first and then rename, so that no reader sees a locked file with a stale address.
    let temporary_path = data_dir.join(format!(".{ADDRESS_FILE}-{}", std::process::id()));
    let mut file = File::create(&temporary_path)?;
    writeln!(file, "{listening_on}")
        .and_then(|()| file.lock())
        .and_then(|()| fs::rename(&temporary_path, data_dir.join(ADDRESS_FILE)))
        .inspect_err(|_| drop(fs::remove_file(&temporary_path)))?;
    Ok(file)
}

impl LocalServer {
    /// None unless it is running, and listens on loopback.
    pub fn find_server(data_dir: &Path) -> Option<Self> {
        let file = File::open(data_dir.join(ADDRESS_FILE)).ok()?;
        if !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            return None;
        }
        let mut address: SocketAddr = io::read_to_string(file).ok()?.trim().parse().ok()?;
        let loopback: IpAddr =
            if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
        if address.ip().is_unspecified() {
            address.set_ip(loopback);
        }
        (address.ip() == loopback).then(|| Self { address, data_dir: data_dir.to_owned() })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Also matches `localhost`, which resolves to two addresses, so callers must connect to
    /// [`LocalServer::url`] instead of `url`.
    pub fn is_at(&self, url: &str) -> bool {
        let own = [self.url(), format!("http://localhost:{}", self.address.port())];
        Url::parse(url).is_ok_and(|url| own.iter().any(|it| Url::parse(it).as_ref() == Ok(&url)))
    }

    /// `None` if the server generated no token, such as when one was configured.
    pub fn find_token_file(&self) -> Option<PathBuf> {
        Some(self.data_dir.join(ADMIN_TOKEN_FILE)).filter(|file| file.is_file())
    }
}
