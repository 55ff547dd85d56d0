//! A pull request and the bot under test. User actions are processed at the bot's next run.

use std::cell::RefCell;
use std::ops::Deref;

use firstpass_testkit::sandbox::ProcessOutput;
use firstpass_testkit::site::{Pull, TestForge};

use crate::server::TestServer;
use crate::stage::Mode;

pub type Scene = firstpass_testkit::scenario::Scenario<dyn TestForge, dyn Pull>;

pub struct Fixture {
    bot: Bot,
    pub scene: Scene,
}

enum Bot {
    /// Holds the output of the last run.
    Stateless(RefCell<String>),
    Server(Box<TestServer>),
}

impl Deref for Fixture {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

impl Fixture {
    pub fn new(scene: Scene, mode: Mode) -> Self {
        let bot = match mode {
            Mode::Stateless => Bot::Stateless(RefCell::default()),
            Mode::Server => Bot::Server(Box::default()),
        };
        Self { bot, scene }
    }

    /// For server-only stories.
    pub fn get_server(&self) -> &TestServer {
        let Bot::Server(server) = &self.bot else { panic!("this story needs a server") };
        server
    }

    /// Runs the bot on the pull request, and asserts success.
    #[track_caller]
    pub fn run_bot(&self) {
        assert!(self.try_run_bot(), "the turn failed:\n{}", self.get_operator_output());
    }

    /// Runs the bot, and asserts a failure that is visible to the operator.
    #[track_caller]
    pub fn run_bot_expecting_failure(&self) {
        assert!(!self.try_run_bot(), "the turn did not fail:\n{}", self.get_operator_output());
    }

    /// Retries the failed work as an operator would. Returns whether it succeeded.
    pub fn retry_failed_work(&self) -> bool {
        self.reset_request_logs();
        match &self.bot {
            Bot::Stateless(printed) => self.run_stateless_review(printed),
            Bot::Server(server) => server.retry_failed(self),
        }
    }

    /// Runs the bot with a forge outage starting at `from_request`, and again after recovery.
    #[track_caller]
    pub fn run_bot_with_outage(&self, from_request: usize) {
        match &self.bot {
            Bot::Stateless(_) => {
                self.run_bot_expecting_failure();
                self.forge.get_traffic().clear_faults();
                self.run_bot();
            }
            Bot::Server(server) => {
                self.reset_request_logs();
                assert!(server.crash_in_outage(self, from_request), "a card failed");
            }
        }
    }

    fn try_run_bot(&self) -> bool {
        self.reset_request_logs();
        match &self.bot {
            Bot::Stateless(printed) => self.run_stateless_review(printed),
            Bot::Server(server) => server.process_events(self),
        }
    }

    /// Disables the reply cache, which would hide unexpected model calls.
    fn run_stateless_review(&self, printed: &RefCell<String>) -> bool {
        let args = ["review", &self.pull.get_url(), "--post", "--no-cache", "--format", "json"];
        let ProcessOutput { code, stdout, stderr } = self.user.run_command(self.user.home(), &args);
        assert!([0, 3].contains(&code), "exit status {code}: {stderr}");
        printed.replace(stdout + &stderr);
        code == 0
    }

    /// The last run's output, or the server's log.
    pub fn get_operator_output(&self) -> String {
        match &self.bot {
            Bot::Stateless(printed) => printed.borrow().clone(),
            Bot::Server(server) => server.read_log(),
        }
    }

    /// How often a review fetches its pull request: a server does so at intake and for each card.
    pub fn count_reads_per_review(&self) -> usize {
        match self.bot {
            Bot::Stateless(_) => 1,
            Bot::Server(_) => 4,
        }
    }

    /// Asserts that another run has nothing to do.
    #[track_caller]
    pub fn assert_idempotent(&self) {
        self.run_bot();
        self.assert_no_calls_or_writes();
    }

    /// Posts `text` as `person`, and returns the bot's reply.
    #[track_caller]
    pub fn comment_and_get_reply(&self, person: &str, text: &str) -> String {
        self.pull.post_comment(person, text);
        self.run_bot();
        self.get_last_reply()
    }

    /// The last top-level comment, which must be the bot's.
    #[track_caller]
    pub fn get_last_reply(&self) -> String {
        let reply = self.pull.list_comments().pop().unwrap();
        assert_eq!(reply.author, self.forge.get_bot_login(), "there is no answer");
        self.normalize_body(&reply.body)
    }

    /// The bot's reply to the last comment in the thread on `path`.
    #[track_caller]
    pub fn get_thread_reply(&self, path: &str) -> String {
        let replies = self.find_thread(path).comments.split_off(1);
        let reply = replies.last().filter(|it| it.author == self.forge.get_bot_login());
        self.normalize_body(&reply.expect("there is no answer").body)
    }

    /// Compares the bot's findings, summary, labels and status with a snapshot that all forges and
    /// modes share. A one-click suggestion looks different on each, so the story must have none.
    #[track_caller]
    pub fn assert_page_snapshot(&self, snapshot: &str) {
        let mut shown = Vec::new();
        for thread in self.pull.list_threads() {
            let (location, first) = (&thread.location, &thread.comments[0]);
            if first.author == self.forge.get_bot_login() {
                let text = self.normalize_body(&first.body);
                shown.push(format!("=== {}:{}\n{text}", location.path, location.lines.end()));
            }
        }
        shown.push(format!("=== summary\n{}", self.get_summary()));
        shown.push(format!("=== labels {:?}", self.pull.list_labels()));
        shown.extend(self.pull.list_statuses().iter().map(|it| format!("=== {}", it.description)));
        assert_snapshot(snapshot, &normalize_links(&shown.join("\n")));
    }

    pub fn disable_suggestions(&self) {
        self.lock_script().finding_overrides = serde_json::json!({"suggestion": null});
    }
}

pub fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

/// File URLs differ between forges, so links are normalized to `COMMIT/PATH#LINE`.
fn normalize_links(text: &str) -> String {
    let mut pieces = text.split("https://forge.test/");
    let mut plain = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let is_commit = |window: &[u8]| window.iter().all(u8::is_ascii_hexdigit);
        plain += &piece[piece.as_bytes().windows(40).position(is_commit).unwrap()..];
    }
    plain
}
