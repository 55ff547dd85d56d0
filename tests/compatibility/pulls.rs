//! Pull requests recorded in a fixture, and their restoration on a fake forge.

use std::collections::BTreeMap;

use firstpass_testkit::github::{APP_BOT, Comment, FakePull};
use firstpass_testkit::site::{TRUNK, TestForge};
use serde::{Deserialize, Serialize};

use crate::VersionFixtures;
use crate::environment::TestEnvironment;

/// The files that a commit writes.
pub type CommitFiles = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub struct RecordedPulls {
    /// The forge's address at recording time, which is also stored in the database.
    pub host: String,
    /// With findings in every state, and answers to commands.
    pub discussed: RecordedPull,
    /// Its approval waits for an operator.
    pub clean: RecordedPull,
    /// The forge rejected its summary, and the bot posted a failure notice.
    pub unposted: RecordedPull,
    /// The verifier failed.
    pub unverified: RecordedPull,
}

#[derive(Serialize, Deserialize)]
pub struct RecordedPull {
    commits: Vec<CommitFiles>,
    head: String,
    labels: Vec<String>,
    /// The texts of the bot's reviews.
    reviews: Vec<String>,
    comments: Vec<RecordedComment>,
    threads: Vec<RecordedThread>,
}

#[derive(Serialize, Deserialize)]
struct RecordedThread {
    path: String,
    line: u32,
    resolved_by: Option<String>,
    posts: Vec<RecordedComment>,
}

#[derive(Serialize, Deserialize)]
struct RecordedComment {
    id: u64,
    author: String,
    body: String,
}

impl RecordedPulls {
    /// Returns the pull requests in field order. No webhook reaches the server.
    pub fn restore_on_forge(version: &VersionFixtures, shop: &TestEnvironment) -> [FakePull; 4] {
        let then = version.read_json::<Self>("pulls.json").host;
        let text = version.read_text("pulls.json").replace(&then, &shop.get_host());
        let stored: Self = serde_json::from_str(&text).unwrap();
        let all = [stored.discussed, stored.clean, stored.unposted, stored.unverified];
        let restored = all.each_ref().map(|pull| pull.restore_on_forge(shop));
        let newest = restored.iter().flat_map(list_comment_ids).max().unwrap();
        shop.forge.set_next_id(newest + 1);
        shop.forge.take_webhooks();
        restored
    }
}

impl RecordedPull {
    pub fn from_pull(pull: &FakePull, commits: &[CommitFiles]) -> Self {
        let posts = |comments: Vec<Comment>| -> Vec<RecordedComment> {
            let post =
                |it: Comment| RecordedComment { id: it.id, author: it.author, body: it.body };
            comments.into_iter().map(post).collect()
        };
        let threads = pull.list_threads().into_iter().map(|thread| RecordedThread {
            line: *thread.location.lines.end(),
            path: thread.location.path,
            resolved_by: thread.resolved_by,
            posts: posts(thread.comments),
        });
        let reviews = pull.list_reviews().into_iter().map(|review| review.body);
        Self {
            commits: commits.to_vec(),
            head: pull.get_head(),
            labels: pull.list_labels(),
            reviews: reviews.filter(|body| !body.is_empty()).collect(),
            comments: posts(pull.list_comments()),
            threads: threads.collect(),
        }
    }

    /// Markers refer to commits and comments by id, so both keep their recorded ids.
    fn restore_on_forge(&self, shop: &TestEnvironment) -> FakePull {
        let pull = open_pull(shop, &self.commits[0]);
        self.commits[1..].iter().for_each(|commit| push_commit(shop, &pull, commit));
        assert_eq!(pull.get_head(), self.head);
        self.labels.iter().for_each(|label| pull.add_label(label));
        for body in &self.reviews {
            pull.post_review(APP_BOT, body);
        }
        for RecordedComment { id, author, body } in &self.comments {
            shop.forge.set_next_id(*id);
            assert_eq!(pull.post_comment(author, body), *id);
        }
        for RecordedThread { path, line, resolved_by, posts } in &self.threads {
            let (first, replies) = posts.split_first().unwrap();
            // The review that contains each comment consumes one id first.
            shop.forge.set_next_id(first.id - 1);
            assert_eq!(pull.comment_on_line(&first.author, path, *line, &first.body), first.id);
            for RecordedComment { id, author, body } in replies {
                shop.forge.set_next_id(id - 1);
                assert_eq!(pull.post_reply(author, first.id, body), *id);
            }
            resolved_by.iter().for_each(|person| pull.resolve_thread(person, first.id));
        }
        pull
    }
}

pub fn open_pull(shop: &TestEnvironment, commit: &CommitFiles) -> FakePull {
    shop.repo.run_git(&["checkout", "--quiet", "--detach", TRUNK]);
    apply_commit(shop, commit);
    shop.forge.open_pull(&shop.repo)
}

/// `pull` must be the most recently opened pull request.
pub fn push_commit(shop: &TestEnvironment, pull: &FakePull, commit: &CommitFiles) {
    apply_commit(shop, commit);
    pull.push_head(&shop.repo);
}

fn apply_commit(shop: &TestEnvironment, commit: &CommitFiles) {
    commit.iter().for_each(|(path, text)| shop.repo.write_file(path, text));
    shop.repo.create_commit("Change the shop");
}

/// Includes comments in threads. The ids do not change when a later version edits a comment.
pub fn list_comment_ids(pull: &FakePull) -> Vec<u64> {
    let inline = pull.list_threads().into_iter().flat_map(|thread| thread.comments);
    inline.chain(pull.list_comments()).map(|comment| comment.id).collect()
}
