//! A pull request on the real Gitea, and our client for it.

use std::sync::Arc;
use std::time::Duration;

use firstpass_forge::{
    Anchor, Forge, ForgeConfig, ForgeCredentials, NewComment, NewReview, PullId, RequestTiming,
    Thread, connect_forge,
};
use firstpass_testkit::gitea::{RealGitea, RepoOptions};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::site::{NewPull, Pull, TestForge};
use firstpass_types::{ForgeKind, Secret, Side};

/// Thirty numbered lines, of which the pull request rewrites the tenth.
pub const FILE: &str = "list.txt";

pub struct Fixture {
    pub repo: Repo,
    pub gitea: RealGitea,
    pub pull: Arc<dyn Pull>,
    pub id: PullId,
    pub forge: Box<dyn Forge>,
}

pub fn generate_list_file(tenth: &str) -> String {
    (1..=30).map(|it| if it == 10 { format!("{tenth}\n") } else { format!("{it}\n") }).collect()
}

pub fn anchor_at_line(number: u32) -> Anchor {
    Anchor { path: FILE.into(), side: Side::New, start_line: number, end_line: number }
}

/// `text` with the bot's marker.
pub fn add_marker(text: &str) -> String {
    format!("{text}\n\n<!-- firstpass:v1:finding AAAA -->")
}

pub fn create_client(api_url: String, token: Option<String>) -> Box<dyn Forge> {
    let config = ForgeConfig {
        kind: ForgeKind::Gitea,
        api_url: Some(api_url),
        credentials: token
            .map_or(ForgeCredentials::None, |it| ForgeCredentials::Token(Secret::new(it))),
        timing: RequestTiming {
            write_interval: Duration::ZERO,
            retry_delay: Duration::ZERO,
            ..RequestTiming::default()
        },
    };
    connect_forge(config, firstpass_http::create_client_builder(None, None).unwrap().no_proxy())
        .unwrap()
}

impl Fixture {
    pub fn open_pull() -> Self {
        Self::open_pull_with(RepoOptions::default(), NewPull::default())
    }

    pub fn open_pull_with(layout: RepoOptions, new: NewPull) -> Self {
        let repo = Repo::new();
        repo.write_file(FILE, generate_list_file("10"));
        repo.create_commit("Start the list");
        let gitea = RealGitea::start_with(&repo, layout);
        repo.create_branch("work");
        repo.write_file(FILE, generate_list_file("ten"));
        repo.create_commit("Spell it out");
        let page = gitea.open_pull(&repo, new);
        let id = PullId::new(gitea.get_repository(), page.get_number());
        let forge = create_client(gitea.get_api_url(), Some(gitea.get_token()));
        Self { repo, gitea, pull: page, id, forge }
    }

    pub fn push_file(&self, path: &str, text: &str) -> String {
        self.repo.write_file(path, text);
        self.repo.create_commit("Go on");
        self.pull.push_head(&self.repo)
    }

    pub fn build_review(&self, comments: &[(Anchor, &str)]) -> NewReview {
        let comment = |(anchor, text): &(Anchor, &str)| NewComment {
            anchor: anchor.clone(),
            body: add_marker(text),
        };
        let comments = comments.iter().map(comment).collect();
        NewReview { commit: self.pull.get_head(), body: add_marker("A review"), comments }
    }

    pub async fn post_review(&self, comments: &[(Anchor, &str)]) {
        assert_eq!(
            self.forge.post_review(&self.id, &self.build_review(comments)).await.unwrap(),
            []
        );
    }

    pub async fn list_threads(&self) -> Vec<Thread> {
        self.forge.get_conversation(&self.id).await.unwrap().threads
    }

    /// The first line of each comment, grouped by thread.
    pub async fn summarize_threads(&self) -> Vec<String> {
        let format_thread = |thread: &Thread| {
            let comments = std::iter::once(&thread.first).chain(&thread.replies);
            comments.filter_map(|it| it.body.lines().next()).collect::<Vec<_>>().join(" / ")
        };
        self.list_threads().await.iter().map(format_thread).collect()
    }
}
