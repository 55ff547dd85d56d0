//! The settings of `firstpass serve`.

use firstpass_types::Secret;

/// Lists of repositories hold patterns such as `owner/repo`, `owner/*` and `!owner/repo`.
#[derive(Clone, Debug)]
pub struct ServerSettings {
    pub repos: Vec<String>,
    pub shadow: Vec<String>,
    pub no_approval: Vec<String>,
    pub report_repos: Vec<String>,
    pub database_url: Option<Secret>,
    pub admin_token: Option<Secret>,
    pub hookdeck_secret: Option<Secret>,
    /// Without a slash at its end.
    pub public_url: Option<String>,
    /// Zero disables recording.
    pub keep_exchanges_days: f64,
    pub workers: usize,
    pub daily_tokens: Option<u64>,
    pub daily_tokens_per_repo: Option<u64>,
    pub card_rounds: u32,
    pub retry_secs: f64,
    pub lease_secs: f64,
    pub drain_secs: f64,
    pub request_secs: f64,
    pub tick_secs: f64,
    /// Zero switches the poller off.
    pub poll_secs: f64,
    pub gc_secs: f64,
    pub reload_secs: f64,
    pub mirrors_max_mb: u64,
    pub delivery_days: u64,
    pub json_logs: bool,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            repos: Vec::new(),
            shadow: Vec::new(),
            no_approval: Vec::new(),
            report_repos: Vec::new(),
            database_url: None,
            admin_token: None,
            hookdeck_secret: None,
            public_url: None,
            keep_exchanges_days: 14.0,
            workers: 16,
            daily_tokens: None,
            daily_tokens_per_repo: None,
            card_rounds: 6,
            retry_secs: 600.0,
            lease_secs: 120.0,
            drain_secs: 25.0,
            request_secs: 10.0,
            tick_secs: 600.0,
            poll_secs: 3_600.0,
            gc_secs: 1_800.0,
            reload_secs: 2.0,
            mirrors_max_mb: 10_240,
            delivery_days: 30,
            json_logs: false,
        }
    }
}
