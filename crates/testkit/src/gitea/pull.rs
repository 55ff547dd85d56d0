//! User actions and queries on one Gitea pull request.

use std::sync::Arc;

use serde_json::{Value, json};

use super::server::SERVER;
use super::{
    ADMIN, BOT, GiteaProject, expect_number, expect_string, generate_unique_name, get_items,
};
use crate::node::wait_until;
use crate::repo::Repo;
use crate::site::{Comment, CommentLocation, CommitStatus, NewPull, Pull, Review, TRUNK, Thread};

const DRAFT_PREFIX: &str = "WIP: ";

pub(super) struct GiteaPull {
    project: Arc<GiteaProject>,
    number: u64,
    author: String,
    /// The repository and branch of the head.
    source: (String, String),
}

impl GiteaPull {
    pub fn open(project: Arc<GiteaProject>, repo: &Repo, new: NewPull) -> Self {
        let NewPull { title, body, author, is_draft, is_fork } = new;
        let branch = generate_unique_name("work");
        let (repository, head) = if is_fork {
            let fork = project.call_api(author, "POST", "forks", json!({}));
            (expect_string(&fork["full_name"]), format!("{author}:{branch}"))
        } else {
            (project.repository.clone(), branch.clone())
        };
        project.push_refspec(repo, author, &repository, &format!("HEAD:refs/heads/{branch}"));
        let title = format!("{}{title}", if is_draft { DRAFT_PREFIX } else { "" });
        let fields = json!({"title": title, "body": body, "head": head, "base": TRUNK});
        let number = expect_number(&project.call_api(author, "POST", "pulls", fields)["number"]);
        Self { project, number, author: author.to_owned(), source: (repository, branch) }
    }

    /// `{}` in `path` stands for the number.
    #[track_caller]
    fn call_api(&self, user: &str, method: &str, path: &str, fields: Value) -> Value {
        self.project.call_api(user, method, &path.replace("{}", &self.number.to_string()), fields)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.call_api(ADMIN, "GET", path, Value::Null)
    }

    fn edit_pull(&self, fields: Value) {
        self.call_api(&self.author, "PATCH", "pulls/{}", fields);
    }

    fn list_published_reviews(&self) -> Vec<Value> {
        let page =
            |page: u32| get_items(&self.get(&format!("pulls/{{}}/reviews?page={page}"))).to_vec();
        let mut reviews: Vec<_> =
            (1..).map(page).take_while(|it| !it.is_empty()).flatten().collect();
        reviews.retain(|it| it["state"] != "PENDING" && it["state"] != "REQUEST_REVIEW");
        reviews
    }

    fn list_review_comments(&self, review: &Value) -> Vec<Value> {
        get_items(&self.get(&format!("pulls/{{}}/reviews/{}/comments", review["id"]))).to_vec()
    }

    fn list_inline_comments(&self) -> Vec<Value> {
        self.list_published_reviews()
            .iter()
            .flat_map(|review| self.list_review_comments(review))
            .collect()
    }

    fn set_thread_state(&self, person: &str, thread: u64, action: &str) {
        let path = format!("/{}/issues/resolve_conversation", self.project.repository);
        let fields =
            [("origin", "timeline"), ("action", action), ("comment_id", &thread.to_string())];
        SERVER.submit_form(person, &path, &fields);
    }

    fn find_label_id(&self, name: &str) -> Option<u64> {
        get_items(&self.get("labels"))
            .iter()
            .find(|it| it["name"] == name)
            .map(|it| expect_number(&it["id"]))
    }
}

impl Pull for GiteaPull {
    /// Waits for the webhook, which is the last step of Gitea's processing of a push.
    fn push_head(&self, repo: &Repo) -> String {
        let (head, (repository, branch)) = (repo.run_git(&["rev-parse", "HEAD"]), &self.source);
        let refspec = format!("HEAD:refs/heads/{branch}");
        let push = || self.project.push_refspec(repo, &self.author, repository, &refspec);
        let predicate = |it: &Value| {
            it["action"] == "synchronized" && it["pull_request"]["head"]["sha"] == *head
        };
        match self.get("pulls/{}") {
            now if now["state"] != "open" || now["head"]["sha"] == *head => push(),
            _ => self.project.wait_for_webhook("Gitea to take the push in", push, predicate),
        }
        head
    }

    fn set_base_branch(&self, branch: &str) {
        self.edit_pull(json!({"base": branch}));
    }

    fn set_draft(&self, is_draft: bool) {
        let title = expect_string(&self.get("pulls/{}")["title"]).replace(DRAFT_PREFIX, "");
        self.edit_pull(
            json!({"title": format!("{}{title}", if is_draft { DRAFT_PREFIX } else { "" })}),
        );
    }

    fn add_label(&self, name: &str) {
        if self.find_label_id(name).is_none() {
            self.call_api(
                "maintainer",
                "POST",
                "labels",
                json!({"name": name, "color": "#888888"}),
            );
        }
        self.call_api("maintainer", "POST", "issues/{}/labels", json!({"labels": [name]}));
    }

    fn remove_label(&self, name: &str) {
        let path = format!("issues/{{}}/labels/{}", self.find_label_id(name).unwrap());
        self.call_api("maintainer", "DELETE", &path, Value::Null);
    }

    fn remove_reviewer(&self, person: &str) {
        let body = json!({"reviewers": [person]});
        self.call_api("author", "DELETE", "pulls/{}/requested_reviewers", body);
    }

    fn close(&self) {
        self.edit_pull(json!({"state": "closed"}));
    }

    /// Retries, because Gitea responds "try again later" during its conflict check.
    fn merge(&self) {
        let path = format!("repos/{}/pulls/{}/merge", self.project.repository, self.number);
        let merge = || SERVER.try_call_api("maintainer", "POST", &path, &json!({"Do": "merge"}));
        wait_until("the merge", || merge().status == 200);
    }

    fn post_comment(&self, person: &str, body: &str) -> u64 {
        expect_number(
            &self.call_api(person, "POST", "issues/{}/comments", json!({"body": body}))["id"],
        )
    }

    fn comment_on_line(&self, person: &str, path: &str, line: u32, body: &str) -> u64 {
        let comment = json!({"path": path, "new_position": line, "body": body});
        let fields = json!({"event": "COMMENT", "comments": [comment]});
        expect_number(
            &self.list_review_comments(&self.call_api(person, "POST", "pulls/{}/reviews", fields))
                [0]["id"],
        )
    }

    fn post_reply(&self, person: &str, thread: u64, body: &str) -> u64 {
        let first = self.list_inline_comments().into_iter().find(|it| it["id"] == thread).unwrap();
        let (location, review) = (parse_location(&first), &first["pull_request_review_id"]);
        let path =
            format!("/{}/pulls/{}/files/reviews/comments", self.project.repository, self.number);
        let fields = [
            ("origin", "timeline"),
            ("single_review", "true"),
            ("reply", &review.to_string()),
            ("path", &location.path),
            ("line", &location.lines.end().to_string()),
            ("side", if location.is_old_side { "previous" } else { "proposed" }),
            ("content", body),
        ];
        SERVER.submit_form(person, &path, &fields);
        let all = self.list_review_comments(&json!({"id": review}));
        let theirs = all.iter().filter(|it| it["user"]["login"] == person);
        theirs.map(|it| expect_number(&it["id"])).max().unwrap()
    }

    fn post_review(&self, person: &str, body: &str) {
        self.call_api(
            person,
            "POST",
            "pulls/{}/reviews",
            json!({"event": "COMMENT", "body": body}),
        );
    }

    fn edit_comment(&self, id: u64, body: &str) {
        self.call_api(
            "maintainer",
            "PATCH",
            &format!("issues/comments/{id}"),
            json!({"body": body}),
        );
    }

    fn delete_comment(&self, id: u64) {
        self.call_api("maintainer", "DELETE", &format!("issues/comments/{id}"), Value::Null);
    }

    fn resolve_thread(&self, person: &str, thread: u64) {
        self.set_thread_state(person, thread, "Resolve");
    }

    fn unresolve_thread(&self, person: &str, thread: u64) {
        self.set_thread_state(person, thread, "UnResolve");
    }

    fn add_thumbs_down(&self, person: &str, comment: u64) {
        let path = format!("issues/comments/{comment}/reactions");
        self.call_api(person, "POST", &path, json!({"content": "-1"}));
    }

    fn get_number(&self) -> u64 {
        self.number
    }

    fn get_url(&self) -> String {
        format!("{}/{}/pulls/{}", self.project.proxy.url, self.project.repository, self.number)
    }

    fn get_head(&self) -> String {
        expect_string(&self.get("pulls/{}")["head"]["sha"])
    }

    fn list_comments(&self) -> Vec<Comment> {
        let all = self.get("issues/{}/comments");
        get_items(&all)
            .iter()
            .map(parse_comment)
            .filter(|it| parse_thread_link(&it.body).is_none())
            .collect()
    }

    /// Groups comments as the conversation tab does. A comment that starts with a link to a thread
    /// is added to that thread.
    fn list_threads(&self) -> Vec<Thread> {
        let mut all =
            [self.list_inline_comments(), get_items(&self.get("issues/{}/comments")).to_vec()]
                .concat();
        all.sort_by_key(|it| expect_number(&it["id"]));
        let mut threads: Vec<(&Value, Thread)> = Vec::new();
        for wire in &all {
            let (comment, review) = (parse_comment(wire), &wire["pull_request_review_id"]);
            if let Some((first, body)) = parse_thread_link(&comment.body) {
                let thread = threads.iter_mut().find(|(_, thread)| thread.id() == first);
                let reply = Comment { body: body.to_owned(), ..comment.clone() };
                thread.into_iter().for_each(|it| it.1.comments.push(reply.clone()));
            } else if !review.is_null() {
                let (location, is_resolved) = (parse_location(wire), wire["resolver"].is_object());
                match threads.iter_mut().find(|it| it.0 == review && it.1.location == location) {
                    Some((_, thread)) => thread.comments.push(comment),
                    None => threads
                        .push((review, Thread { location, is_resolved, comments: vec![comment] })),
                }
            }
        }
        threads.into_iter().map(|(_, thread)| thread).collect()
    }

    fn list_reviews(&self) -> Vec<Review> {
        let all = self.list_published_reviews();
        let nonempty = all.iter().map(parse_comment).filter(|it| !it.body.is_empty());
        nonempty.map(|it| Review { author: it.author, body: it.body }).collect()
    }

    fn list_approvals(&self) -> Vec<String> {
        let mut all = self.list_published_reviews();
        all.retain(|it| it["state"] == "APPROVED" && it["dismissed"] == false);
        let ours = all.iter().filter(|it| it["user"]["login"] == BOT);
        ours.map(|it| expect_string(&it["commit_id"])).collect()
    }

    fn list_labels(&self) -> Vec<String> {
        get_items(&self.get("issues/{}/labels"))
            .iter()
            .map(|it| expect_string(&it["name"]))
            .collect()
    }

    /// Reads the reviews, since the pull request's own list also includes past reviewers.
    fn list_requested_reviewers(&self) -> Vec<String> {
        let all = self.get("pulls/{}/reviews?limit=50");
        let asked = get_items(&all).iter().filter(|it| it["state"] == "REQUEST_REVIEW");
        let name = |it: &Value| {
            it["team"]
                .get("name")
                .map_or_else(|| expect_string(&it["user"]["login"]), expect_string)
        };
        asked.map(name).collect()
    }

    fn list_statuses(&self) -> Vec<CommitStatus> {
        let commit = self.get_head();
        let status = |it: &Value| CommitStatus {
            name: expect_string(&it["context"]),
            state: expect_string(&it["status"]),
            description: expect_string(&it["description"]),
            url: Some(expect_string(&it["target_url"])).filter(|url| !url.is_empty()),
            commit: commit.clone(),
        };
        get_items(&self.get(&format!("commits/{commit}/status"))["statuses"])
            .iter()
            .map(status)
            .collect()
    }
}

fn parse_comment(wire: &Value) -> Comment {
    let (author, body) = (expect_string(&wire["user"]["login"]), expect_string(&wire["body"]));
    Comment { id: expect_number(&wire["id"]), author, body }
}

fn parse_location(comment: &Value) -> CommentLocation {
    let (new, old) =
        (expect_number(&comment["position"]), expect_number(&comment["original_position"]));
    let line = u32::try_from(new.max(old)).unwrap();
    CommentLocation {
        path: expect_string(&comment["path"]),
        lines: line..=line,
        is_old_side: old > 0,
    }
}

/// The id of the comment that the first line of `body` links to, and the remaining text.
fn parse_thread_link(body: &str) -> Option<(u64, &str)> {
    let (link, rest) = body.strip_prefix("↪ ")?.split_once("\n\n")?;
    Some((link.split_once("#issuecomment-")?.1.parse().ok()?, rest))
}
