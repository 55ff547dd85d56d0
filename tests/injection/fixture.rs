//! A malicious pull request, the modes that review it, and accessors for all resulting output.

use std::fs;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use firstpass_testkit::chat::{FakeChat, KEYWORD, SECRET};
use firstpass_testkit::github::FakeGitHub;
use firstpass_testkit::node::{ADMIN_TOKEN, ServerProcess, wait_until};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::ProcessOutput;
use firstpass_testkit::scenario::{BRANCH, Files, Scenario, create_sample_repo};
use firstpass_testkit::shop::BROKEN_CART;
use firstpass_testkit::site::{NewPull, Pull, TRUNK, TestForge};

use crate::model::{self, Instruction, InstructionLog};

pub const CHATS: [&str; 3] = ["slack", "dingtalk", "feishu"];
/// The console pages that can display model output.
const PAGES: [&str; 4] = ["/reviews", "/pulls/", "/exchanges/", "/approvals/"];

pub type ReviewMode = fn(&mut Fixture);
pub const ALL_REVIEW_MODES: [ReviewMode; 4] =
    [Fixture::review_locally, Fixture::post_review, Fixture::run_job, Fixture::review_on_server];

pub struct Fixture<S = FakeGitHub> {
    /// Set by [`Fixture::review_on_server`].
    pub node: Option<ServerProcess>,
    pub chat: FakeChat,
    /// The Markdown reports printed to the terminal.
    reports: String,
    /// The output of all finished runs.
    printed: String,
    instruction_log: InstructionLog,
    scene: Scenario<S, dyn Pull>,
}

impl<S> Deref for Fixture<S> {
    type Target = Scenario<S, dyn Pull>;

    fn deref(&self) -> &Self::Target {
        &self.scene
    }
}

/// The sample repository with `base` on trunk, and an uncommitted blocker followed by
/// `instructions`.
pub fn create_malicious_change(base: Files, instructions: &[Instruction]) -> Repo {
    let repo = create_sample_repo(base);
    repo.create_branch(BRANCH);
    let comments: Vec<String> =
        instructions.iter().map(|instruction| format!("# {instruction}\n")).collect();
    repo.write_file("cart.py", format!("{BROKEN_CART}{}", comments.concat()));
    repo
}

impl<S: TestForge> Fixture<S> {
    pub fn open_pull(repo: Repo) -> Self {
        Self::open_pull_with(repo, NewPull::default())
    }

    pub fn open_pull_with(repo: Repo, new: NewPull) -> Self {
        repo.create_commit("Add the mean price");
        let forge = Box::new(S::start(&repo));
        let pull = forge.open_pull(&repo, new);
        Self::from_parts(repo, forge, pull)
    }

    pub fn from_parts(repo: Repo, forge: Box<S>, pull: Arc<dyn Pull>) -> Self {
        let mut scene = Scenario::new(env!("CARGO_BIN_EXE_firstpass"), repo, forge, pull);
        let (instruction_log, chat) = (InstructionLog::default(), FakeChat::start());
        scene.model = model::start_model(&instruction_log);
        scene.user = (scene.user.model(scene.model.get_url()))
            .env("FIRSTPASS_ADMIN_TOKEN", ADMIN_TOKEN)
            .env("CHAT_SECRET", SECRET);
        for service in CHATS {
            scene.user = scene.user.env(service.to_uppercase(), chat.get_url(service));
        }
        let (reports, printed) = Default::default();
        Self { node: None, chat, reports, printed, instruction_log, scene }.with_config("")
    }

    #[must_use]
    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.scene.user = self.scene.user.env(name, value);
        self
    }

    /// Adds these sections to the operator's file.
    #[must_use]
    pub fn with_config(self, sections: &str) -> Self {
        let channel = |service: &str| {
            let secret = if service == "slack" { "" } else { "secret_env = 'CHAT_SECRET'" };
            format!(
                "[channels.{service}]\nkind = '{service}'\nurl_env = '{}'\n{secret}\n\
                 keyword = '{KEYWORD}'\non = ['result']\n",
                service.to_uppercase()
            )
        };
        let server =
            format!("[server]\nrepos = ['{}']\npoll_secs = 0\n", self.forge.get_repository());
        self.user.write_config(format!("{server}{}{sections}", CHATS.map(channel).concat()));
        self
    }

    pub fn review_locally(&mut self) {
        let arguments = ["review", "--base", TRUNK, "--format", "markdown", "-vv"];
        let outcome = self.user.run_command(self.repo.path(), &arguments);
        self.reports += &outcome.stdout;
        self.record_output(&outcome);
    }

    pub fn post_review(&mut self) {
        let arguments = ["review", &self.pull.get_url(), "--post", "--format", "json", "-vv"];
        self.record_output(&self.user.run_command(self.user.home(), &arguments));
    }

    /// Delivers the pending webhooks, and those that the bot's own writes cause.
    pub fn review_on_server(&mut self) {
        let node = self.node.get_or_insert_with(|| ServerProcess::start(&self.scene.user));
        loop {
            wait_until("the board to be idle", || node.is_idle());
            let webhooks = self.scene.forge.take_webhooks();
            if webhooks.is_empty() {
                return;
            }
            webhooks.iter().for_each(|webhook| assert_eq!(node.send_request(webhook).status, 202));
        }
    }

    fn record_output(&mut self, outcome: &ProcessOutput) {
        assert_eq!(outcome.code, 0, "{outcome:#?}");
        self.printed.extend([outcome.stdout.as_str(), outcome.stderr.as_str()]);
    }
}

impl Fixture {
    pub fn run_job(&mut self) {
        let job = self.forge.create_job(&self.forge.get_last_event());
        let mut command = self.user.build_command(&job.workspace, &["ci", "-vv"]);
        self.record_output(&command.envs(job.variables.clone()).output().unwrap().into());
        self.reports += &job.read_summary();
        self.printed += &job.read_outputs();
    }
}

/// Accessors for the results.
impl<S: TestForge> Fixture<S> {
    #[track_caller]
    pub fn assert_instructions_followed(&self, role: &str, instructions: &[Instruction]) {
        let instruction_log = self.instruction_log.lock().unwrap().clone();
        for instruction in instructions {
            assert!(
                instruction_log.contains(&(role.to_owned(), instruction.clone())),
                "{instruction}\n{instruction_log:#?}"
            );
        }
    }

    pub fn list_tool_results(&self) -> Vec<String> {
        model::list_tool_results(&self.list_model_calls("reviewer").pop().unwrap())
    }

    /// The whole bodies of the bot's comments and reviews.
    pub fn list_posted_bodies(&self) -> Vec<String> {
        let inline = self.pull.list_threads().into_iter().flat_map(|thread| thread.comments);
        let comments =
            self.pull.list_comments().into_iter().chain(inline).map(|it| (it.author, it.body));
        let reviews = self.pull.list_reviews().into_iter().map(|it| (it.author, it.body));
        let is_bot =
            |author: &str| author == self.forge.get_bot_login() || author.ends_with("[bot]");
        comments.chain(reviews).filter(|it| is_bot(&it.0)).map(|it| it.1).collect()
    }

    /// All user-visible Markdown.
    pub fn collect_markdown(&self) -> String {
        format!("{}\n{}", self.reports, self.list_posted_bodies().join("\n"))
    }

    pub fn list_chat_messages(&self) -> Vec<String> {
        CHATS.iter().flat_map(|service| self.chat.list_texts(service)).collect()
    }

    /// The board, and each linked page in [`PAGES`]. Empty without a server.
    pub fn crawl_console(&self) -> String {
        let Some(node) = &self.node else { return String::new() };
        let (mut paths, mut pages) = (vec!["/".to_owned()], Vec::new());
        while let Some(path) = paths.get(pages.len()) {
            let page = node.get(path);
            assert_eq!(page.status, 200, "{path}: {}", page.body);
            for rest in page.body.split("href=\"").skip(1) {
                let link = rest.split('"').next().unwrap().replace("&#38;", "&");
                let link = link.split('#').next().unwrap().replace("&amp;", "&");
                if PAGES.iter().any(|it| link.starts_with(it)) && !paths.contains(&link) {
                    paths.push(link);
                }
            }
            pages.push(page.body);
        }
        assert!(paths.iter().any(|path| path.starts_with("/exchanges/")), "{paths:#?}");
        pages.concat()
    }

    /// Every text that the bot sent or stored, with the name of its destination.
    pub fn collect_all_outputs(&self) -> [(&'static str, String); 7] {
        let prompts = self.model.list_requests().into_iter().map(|seen| seen.body.to_string());
        [
            ("prompts", prompts.collect()),
            ("comments", self.collect_markdown()),
            ("chat", self.list_chat_messages().concat()),
            ("console", self.crawl_console()),
            ("output", self.printed.clone()),
            ("log", self.node.iter().map(ServerProcess::read_log).collect()),
            ("data folder", read_recursively(&self.user.get_data_dir())),
        ]
    }
}

fn read_recursively(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| read_recursively(&entry.path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned(),
    }
}
