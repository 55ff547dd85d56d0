//! A merge request that changes lines 5 and 25 of `cart.py`, so the diff shows 2–8 and 22–28.

mod checks;
mod events;
mod positions;
mod posting;
mod reading;

use firstpass_forge::{
    Anchor, Forge, ForgeConfig, ForgeCredentials, NewComment, NewReview, Pull, PullId,
    RejectedComment, connect_forge,
};
use firstpass_testkit::gitlab::{BOT, FakeGitLab, FakeMergeRequest, PROJECT};
use firstpass_testkit::repo::Repo;
use firstpass_testkit::site::{NewPull, Pull as _};
use firstpass_types::ForgeKind;

use crate::fixture::{TEST_TIMING, build_token_credentials, create_http_builder, render_cart_file};

struct GitLabFixture {
    repo: Repo,
    gitlab: FakeGitLab,
    pull: FakeMergeRequest,
    id: PullId,
    /// With the project's access token.
    forge: Box<dyn Forge>,
}

impl GitLabFixture {
    fn new() -> Self {
        Self::with_pull(NewPull::default())
    }

    fn with_pull(new: NewPull) -> Self {
        let repo = Repo::new();
        repo.write_file("cart.py", render_cart_file(&[]));
        repo.create_commit("Add the cart");
        let gitlab = FakeGitLab::start(&repo);
        repo.create_branch("change");
        repo.write_file("cart.py", render_cart_file(&[5, 25]));
        repo.create_commit("Change the cart\n\nFor a reason.");
        let pull = gitlab.open_merge_request(&repo, new);
        let forge =
            connect_client(&gitlab, build_token_credentials(&gitlab.create_token(BOT, "api")));
        Self { id: PullId::new(PROJECT, pull.get_number()), repo, gitlab, pull, forge }
    }

    fn connect_as(&self, user: &str, scope: &'static str) -> Box<dyn Forge> {
        connect_client(
            &self.gitlab,
            build_token_credentials(&self.gitlab.create_token(user, scope)),
        )
    }

    async fn read_pull(&self) -> Pull {
        self.forge.get_pull(&self.id).await.unwrap()
    }

    fn push_file(&self, path: &str, contents: impl AsRef<[u8]>) -> String {
        self.repo.write_file(path, contents);
        self.repo.create_commit("Change more");
        self.pull.push_head(&self.repo)
    }

    fn build_review(&self, anchors: &[Anchor]) -> NewReview {
        let comment = |(index, anchor): (usize, &Anchor)| NewComment {
            anchor: anchor.clone(),
            body: format!("Finding {index}.\n\n<!-- firstpass:v1:finding {index} -->"),
        };
        let comments = anchors.iter().enumerate().map(comment).collect();
        let body = "Reviewed.\n\n<!-- firstpass:v1:review -->".to_owned();
        NewReview { commit: self.pull.get_head(), body, comments }
    }

    /// Returns the indexes of the rejected comments.
    async fn post_review(&self, anchors: &[Anchor]) -> Vec<usize> {
        let refusals = self.forge.post_review(&self.id, &self.build_review(anchors)).await.unwrap();
        refusals.into_iter().map(|RejectedComment { index, .. }| index).collect()
    }
}

fn connect_client(gitlab: &FakeGitLab, credentials: ForgeCredentials) -> Box<dyn Forge> {
    let api_url = Some(gitlab.get_api_url());
    connect_forge(
        ForgeConfig { kind: ForgeKind::GitLab, api_url, credentials, timing: TEST_TIMING },
        create_http_builder(),
    )
    .unwrap()
}
