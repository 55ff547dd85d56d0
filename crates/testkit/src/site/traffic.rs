//! The log of the product's requests to a forge, and the schedule of injected faults.
//!
//! A fake or a proxy calls [`Traffic::begin_request`] before it serves an API request, and
//! [`Traffic::record_request`] after any request. `nth` counts only API requests; 1 is the next.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

/// An entry of the log.
#[derive(Clone, Debug)]
pub struct Request {
    pub kind: RequestKind,
    pub method: String,
    /// With its query.
    pub path: String,
    pub token: Option<String>,
    /// Null unless it is JSON.
    pub body: Value,
    /// The response's status code.
    pub status: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestKind {
    /// GraphQL queries and an App's request for a token count as reads.
    Read,
    Write,
    Git,
}

#[derive(Clone, Debug)]
pub enum Fault {
    /// 502, and the request has no effect.
    Before,
    /// 502, though the request took effect.
    After,
    /// The request takes effect, and the connection breaks before the answer.
    Cut,
    /// 502 with no effect, for this request and all later ones, until [`Traffic::clear_faults`].
    Outage,
    /// The forge's rate limit response, with `Retry-After` in seconds if given.
    RateLimit(Option<u64>),
    /// The quota is exhausted for this many seconds. A forge without quotas sends a rate limit.
    QuotaSpent(u64),
    /// This response; the request has no effect.
    Answer { status: u16, headers: Vec<(String, String)>, body: String },
}

#[derive(Default)]
pub struct Traffic(Mutex<TrafficState>);

#[derive(Default)]
struct TrafficState {
    log: Vec<Request>,
    count: usize,
    is_down: bool,
    faults: Vec<(Trigger, Fault)>,
    hooks: Vec<(Trigger, Hook)>,
}

enum Trigger {
    Number(usize),
    Matching(String),
}

type Hook = Box<dyn FnOnce() + Send>;

/// The interface for tests.
impl Traffic {
    /// The requests to the API since the log was last cleared, in the order they were answered.
    pub fn list_requests(&self) -> Vec<Request> {
        self.filter_log(|kind| kind != RequestKind::Git)
    }

    /// The requests that tried to change something, whether or not they did.
    pub fn list_writes(&self) -> Vec<Request> {
        self.filter_log(|kind| kind == RequestKind::Write)
    }

    pub fn list_git_requests(&self) -> Vec<Request> {
        self.filter_log(|kind| kind == RequestKind::Git)
    }

    pub fn clear_requests(&self) {
        self.lock_state().log.clear();
    }

    pub fn fail_request(&self, nth: usize, fault: Fault) {
        let mut state = self.lock_state();
        let trigger = Trigger::Number(state.count + nth);
        state.faults.push((trigger, fault));
    }

    /// Fails the next request that has each word of `pattern` in its method or path, such as
    /// `"POST /reviews"`. Call it twice to fail two.
    pub fn fail_matching_request(&self, pattern: &str, fault: Fault) {
        self.lock_state().faults.push((Trigger::Matching(pattern.to_owned()), fault));
    }

    /// Ends an outage and discards pending faults.
    pub fn clear_faults(&self) {
        let mut state = self.lock_state();
        state.is_down = false;
        state.faults.clear();
    }

    /// Runs `hook` just before the `nth` request is served. It may act as a user, and may block.
    pub fn before_request(&self, nth: usize, hook: impl FnOnce() + Send + 'static) {
        let mut state = self.lock_state();
        let trigger = Trigger::Number(state.count + nth);
        state.hooks.push((trigger, Box::new(hook)));
    }

    /// Like [`Self::before_request`], with the pattern of [`Self::fail_matching`].
    pub fn before_matching(&self, pattern: &str, hook: impl FnOnce() + Send + 'static) {
        self.lock_state().hooks.push((Trigger::Matching(pattern.to_owned()), Box::new(hook)));
    }

    fn filter_log(&self, predicate: impl Fn(RequestKind) -> bool) -> Vec<Request> {
        self.lock_state().log.iter().filter(|it| predicate(it.kind)).cloned().collect()
    }

    fn lock_state(&self) -> MutexGuard<'_, TrafficState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The interface for fakes and proxies.
impl Traffic {
    /// Counts a request, runs its hooks, and returns the fault to inject. Call it with no lock
    /// held.
    pub fn begin_request(&self, method: &str, path_and_query: &str) -> Option<Fault> {
        let (hooks, fault) = self.lock_state().begin_request(&format!("{method} {path_and_query}"));
        hooks.into_iter().for_each(|hook| hook());
        fault
    }

    pub fn record_request(&self, request: Request) {
        self.lock_state().log.push(request);
    }

    /// Breaks a reference cycle: hooks own pull request handles, which keep their forge alive.
    pub fn drop_hooks(&self) {
        let hooks = std::mem::take(&mut self.lock_state().hooks);
        drop(hooks);
    }
}

impl TrafficState {
    fn begin_request(&mut self, line: &str) -> (Vec<Hook>, Option<Fault>) {
        self.count += 1;
        let count = self.count;
        let is_due = |trigger: &Trigger| match trigger {
            Trigger::Number(number) => *number == count,
            Trigger::Matching(pattern) => pattern.split(' ').all(|word| line.contains(word)),
        };
        let hooks = self.hooks.extract_if(.., |(trigger, _)| is_due(trigger)).map(|(_, hook)| hook);
        let hooks = hooks.collect();
        let fault =
            self.faults.extract_if(.., |(trigger, _)| is_due(trigger)).next().map(|it| it.1);
        self.is_down |= matches!(fault, Some(Fault::Outage));
        (hooks, if self.is_down { Some(Fault::Outage) } else { fault })
    }
}
