//! A pull request that changes lines 5 and 25 of `cart.py`, so the diff shows 2–8 and 22–28.

use std::ops::RangeInclusive;
use std::time::Duration;

use firstpass_forge::{
    Anchor, FetchOptions, Forge, ForgeConfig, ForgeCredentials, NewComment, NewReview, Pull,
    PullId, RequestTiming, connect_forge,
};
use firstpass_testkit::github::{FakeGitHub, FakePull, NewPull, REPOSITORY, Token};
use firstpass_testkit::repo::Repo;
use firstpass_types::{ForgeKind, Secret, Side};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

pub const TEST_TIMING: RequestTiming = RequestTiming {
    write_interval: Duration::ZERO,
    retry_delay: Duration::ZERO,
    max_rate_limit_wait: Duration::from_secs(30),
    timeout: Duration::from_secs(120),
};

pub struct GitHubFixture {
    pub repo: Repo,
    pub github: FakeGitHub,
    pub pull: FakePull,
    pub id: PullId,
    /// With a CI job's token.
    pub forge: Box<dyn Forge>,
    pub data: TempDir,
}

impl GitHubFixture {
    pub fn new() -> Self {
        Self::with_pull(NewPull::default())
    }

    pub fn with_pull(new: NewPull) -> Self {
        let repo = Repo::new();
        repo.create_commit("Begin");
        repo.write_file("cart.py", render_cart_file(&[]));
        repo.write_file("old.py", "gone = True\n");
        repo.create_commit("Add the cart");
        let github = FakeGitHub::start(&repo);
        repo.create_branch("change");
        repo.write_file("cart.py", render_cart_file(&[5, 25]));
        repo.create_commit("Change the cart\n\nFor a reason.");
        let pull = github.open_pull_with(&repo, new);
        let id = PullId::new(REPOSITORY, pull.get_number());
        let forge = connect_client(
            &github,
            build_token_credentials(&github.create_token(Token::Job)),
            TEST_TIMING,
        );
        Self { repo, github, pull, id, forge, data: TempDir::new().unwrap() }
    }

    pub fn connect_as(&self, kind: Token) -> Box<dyn Forge> {
        connect_client(
            &self.github,
            build_token_credentials(&self.github.create_token(kind)),
            TEST_TIMING,
        )
    }

    pub async fn read_pull(&self) -> Pull {
        self.forge.get_pull(&self.id).await.unwrap()
    }

    pub fn push_file(&self, path: &str, contents: impl AsRef<[u8]>) -> String {
        self.repo.write_file(path, contents);
        self.repo.create_commit("Change more");
        self.pull.push_head(&self.repo)
    }

    pub fn push_to_base(&self, path: &str, contents: impl AsRef<[u8]>) -> String {
        self.repo.run_git(&["checkout", "--quiet", "trunk"]);
        self.repo.write_file(path, contents);
        self.repo.create_commit("Move on");
        self.repo.run_git(&["checkout", "--quiet", "change"]);
        self.github.push_branch(&self.repo, "trunk")
    }

    pub fn build_mirror_options(&self) -> FetchOptions {
        FetchOptions {
            mirrors_directory: Some(self.data.path().join("mirrors")),
            ..FetchOptions::default()
        }
    }

    pub fn build_review(&self, comments: &[(Anchor, &str)]) -> NewReview {
        let comment = |(anchor, body): &(Anchor, &str)| NewComment {
            anchor: anchor.clone(),
            body: (*body).to_owned(),
        };
        let comments = comments.iter().map(comment).collect();
        NewReview { commit: self.pull.get_head(), body: "Reviewed.".to_owned(), comments }
    }
}

pub fn render_cart_file(changed: &[u32]) -> String {
    let line = |n| format!("{}_{n} = {n}\n", if changed.contains(&n) { "changed" } else { "line" });
    (1..=30).map(line).collect()
}

pub fn build_anchor(lines: RangeInclusive<u32>) -> Anchor {
    let (start_line, end_line) = lines.into_inner();
    Anchor { path: "cart.py".to_owned(), side: Side::New, start_line, end_line }
}

pub fn build_token_credentials(text: &str) -> ForgeCredentials {
    ForgeCredentials::Token(Secret::new(text))
}

pub fn connect_client(
    github: &FakeGitHub,
    credentials: ForgeCredentials,
    timing: RequestTiming,
) -> Box<dyn Forge> {
    let config = ForgeConfig {
        kind: ForgeKind::GitHub,
        api_url: Some(github.get_api_url()),
        credentials,
        timing,
    };
    connect_forge(config, create_http_builder().user_agent("firstpass/test")).unwrap()
}

pub fn create_http_builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

pub fn build_seeded_config() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
