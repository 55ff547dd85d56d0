//! Renders the fake's state as GitHub's JSON, with every required field.

use std::sync::Arc;

use serde_json::{Value, json};

use super::REPOSITORY;
use super::auth::is_bot;
use super::state::{Comment, Pull, Review, State};
use crate::bare_repo::ChangedFile;
use crate::site::CommitStatus;

pub(super) const FIXED_TIMESTAMP: &str = "2026-01-01T00:00:00Z";
/// The file list omits the patch of a file with more changed lines.
const MAX_LINES_IN_PATCH: usize = 3000;

pub(super) fn merge_objects(mut object: Value, mut more: Value) -> Value {
    object.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
    object
}

/// Gives each of the fields, whose names are separated by spaces, the same value.
fn with_fields(object: Value, names: &str, value: &Value) -> Value {
    merge_objects(object, names.split_whitespace().map(|name| (name, value.clone())).collect())
}

/// Adds a field `NAME_url` for each name.
pub(super) fn with_urls(object: Value, base: &str, names: &str) -> Value {
    let url = |name| (format!("{name}_url"), format!("{base}/{name}"));
    merge_objects(object, names.split_whitespace().map(url).collect())
}

fn render_links(url: &str, names: &str) -> Value {
    with_fields(json!({}), names, &json!({"href": url}))
}

fn render_reactions(url: &str, given: &[(String, String)]) -> Value {
    let kinds = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"];
    let counts = kinds.map(|kind| (kind, given.iter().filter(|it| it.1 == kind).count()));
    merge_objects(counts.into_iter().collect(), json!({"url": url, "total_count": given.len()}))
}

impl State {
    pub fn get_repository_api_url(&self) -> String {
        format!("{}/repos/{REPOSITORY}", self.get_api_url())
    }

    pub fn get_pull_url(&self, number: u64) -> String {
        format!("{}/{REPOSITORY}/pull/{number}", self.site)
    }

    pub fn list_changed_files(&self, index: usize) -> Arc<[ChangedFile]> {
        let head = &self.pulls[index].head;
        self.git.get_diff(&self.find_merge_base(index, head), head)
    }

    pub fn render_user(&self, login: &str) -> Value {
        let url = format!("{}/users/{}", self.get_api_url(), login.replace("[bot]", "%5Bbot%5D"));
        let id = login.bytes().fold(0u32, |id, byte| id.wrapping_mul(31) ^ u32::from(byte));
        let user = json!({
            "login": login, "id": id, "node_id": format!("U_{id}"), "url": url, "gravatar_id": "",
            "type": if is_bot(login) { "Bot" } else { "User" }, "site_admin": false,
        });
        let names = "avatar events followers following gists html organizations received_events \
            repos starred subscriptions";
        with_urls(user, &url, names)
    }

    /// The repository, or someone's fork of it.
    pub fn render_repository(&self, owner: &str) -> Value {
        let url = format!("{}/repos/{owner}/shop", self.get_api_url());
        let page = format!("{}/{owner}/shop", self.site);
        let is_fork = owner != "acme";
        let repository = json!({
            "id": 1 + u8::from(is_fork), "node_id": format!("R_{owner}"), "name": "shop",
            "full_name": format!("{owner}/shop"), "owner": self.render_user(owner), "fork": is_fork,
            "private": !self.is_public, "default_branch": "trunk", "topics": [],
            "visibility": if self.is_public { "public" } else { "private" },
            "url": url, "html_url": page, "clone_url": format!("{page}.git"),
        });
        let names = "archive assignees blobs branches collaborators comments commits compare \
            contents contributors deployments downloads events forks git git_commits git_refs \
            git_tags hooks issue_comment issue_events issues keys labels languages merges \
            milestones notifications pulls releases ssh stargazers statuses subscribers \
            subscription svn tags teams trees";
        let counts = "forks forks_count open_issues open_issues_count size stargazers_count \
            watchers watchers_count";
        let flags = "archived disabled has_discussions has_downloads has_issues has_pages \
            has_projects has_wiki";
        let fillers = [
            (counts, json!(0)),
            (flags, json!(false)),
            ("description homepage language license mirror_url", Value::Null),
            ("created_at pushed_at updated_at", json!(FIXED_TIMESTAMP)),
        ];
        let repository = with_urls(repository, &url, names);
        fillers.iter().fold(repository, |it, (names, value)| with_fields(it, names, value))
    }

    fn render_team(&self, slug: &str) -> Value {
        let url = format!("{}/orgs/acme/teams/{slug}", self.get_api_url());
        let team = json!({
            "id": 1, "node_id": "T", "name": slug, "slug": slug, "url": url, "description": null,
            "permission": "push", "privacy": "closed", "type": "organization", "parent": null,
        });
        with_urls(team, &url, "html members repositories")
    }

    pub fn render_labels(&self, pull: &Pull) -> Value {
        pull.labels.iter().map(|name| self.render_label(name)).collect()
    }

    pub fn render_label(&self, name: &str) -> Value {
        json!({
            "id": 1, "node_id": "LA", "name": name, "color": "ededed", "default": false,
            "url": format!("{}/labels/1", self.get_repository_api_url()),
            "description": "", "archived_at": null, "archived_by": null,
        })
    }

    /// What issues and pull requests share.
    fn render_issue_fields(
        &self,
        number: u64,
        url: &str,
        (title, body): (&str, &str),
        author: &str,
    ) -> Value {
        let item = json!({
            "id": number, "node_id": format!("I_{number}"), "number": number, "url": url,
            "html_url": self.get_pull_url(number), "title": title, "user": self.render_user(author),
            "body": Some(body).filter(|body| !body.is_empty()), "state": "open", "locked": false,
            "labels": [], "assignees": [], "comments": 0, "author_association": "CONTRIBUTOR",
            "created_at": FIXED_TIMESTAMP, "updated_at": FIXED_TIMESTAMP,
        });
        with_fields(item, "assignee milestone closed_at active_lock_reason", &Value::Null)
    }

    fn render_pull_fields(&self, pull: &Pull, url: &str) -> Value {
        let state = json!({
            "state": if pull.is_closed { "closed" } else { "open" }, "draft": pull.is_draft,
            "closed_at": pull.is_closed.then_some(FIXED_TIMESTAMP), "labels": self.render_labels(pull),
            "comments": pull.comments.len(), "updated_at": FIXED_TIMESTAMP.max(&pull.updated_at),
        });
        merge_objects(
            self.render_issue_fields(pull.number, url, (&pull.title, &pull.body), &pull.author),
            state,
        )
    }

    /// A pull request is an issue too.
    pub fn render_issue(&self, number: u64) -> Option<Value> {
        let url = format!("{}/issues/{number}", self.get_repository_api_url());
        let mut issue = match self.pulls.iter().find(|pull| pull.number == number) {
            Some(pull) => {
                let about = with_urls(json!({"url": url}), &url, "html diff patch");
                merge_objects(self.render_pull_fields(pull, &url), json!({"pull_request": about}))
            }
            None => {
                let (title, body) = self.issues.get(&number)?;
                self.render_issue_fields(number, &url, (title, body), "maintainer")
            }
        };
        issue["reactions"] = render_reactions(&url, &[]);
        issue["repository_url"] = match self.transfers.get(&number) {
            Some(home) => format!("{}/repos/{home}", self.get_api_url()).into(),
            None => self.get_repository_api_url().into(),
        };
        Some(with_urls(issue, &url, "comments events labels"))
    }

    pub fn render_pull(&self, index: usize) -> Value {
        let (pull, files) = (&self.pulls[index], self.list_changed_files(index));
        let url = format!("{}/pulls/{}", self.get_repository_api_url(), pull.number);
        let end = |owner: &str, branch: &str, commit: &str| {
            json!({
                "label": format!("{owner}:{branch}"), "ref": branch, "sha": commit,
                "user": self.render_user(owner), "repo": match owner {
                    "acme" => self.render_named_repository(&pull.repository),
                    _ => self.render_repository(owner),
                },
            })
        };
        let head_owner = if pull.is_fork { &pull.author } else { "acme" };
        let count = |sign| files.iter().map(|file| file.count_lines(sign)).sum::<usize>();
        let fields = json!({
            "head": end(head_owner, &format!("change-{}", pull.number), &pull.head),
            "base": end("acme", &pull.base_branch, &pull.base),
            "merged": pull.is_merged, "merged_at": pull.is_merged.then_some(FIXED_TIMESTAMP),
            "changed_files": files.len(), "additions": count('+'), "deletions": count('-'),
            "commits": 1, "mergeable_state": "unknown", "maintainer_can_modify": false,
            "review_comments": pull.threads.iter().map(|it| it.comments.len()).sum::<usize>(),
            "requested_reviewers": pull.requested_users.iter().map(|it| self.render_user(it)).collect::<Value>(),
            "requested_teams": pull.requested_teams.iter().map(|it| self.render_team(it)).collect::<Value>(),
            "_links": render_links(
                &url,
                "comments commits html issue review_comment review_comments self statuses",
            ),
        });
        let fields =
            with_fields(fields, "auto_merge merge_commit_sha mergeable merged_by", &Value::Null);
        let names = "comments commits diff issue patch review_comment review_comments statuses";
        with_urls(merge_objects(self.render_pull_fields(pull, &url), fields), &url, names)
    }

    pub fn render_comment(&self, pull: &Pull, comment: &Comment) -> Value {
        let (id, page) = (comment.id, self.get_pull_url(pull.number));
        let url = format!("{}/comments/{id}", self.get_repository_api_url());
        let common = json!({
            "id": id, "node_id": format!("C_{id}"), "url": url, "body": comment.body,
            "user": self.render_user(&comment.author), "author_association": "CONTRIBUTOR",
            "created_at": comment.created_at, "reactions": render_reactions(&url, &comment.reactions),
            "updated_at": comment.edited_at.as_ref().unwrap_or(&comment.created_at),
        });
        let Some(thread) = pull.threads.iter().find(|it| it.comments.iter().any(|it| it.id == id))
        else {
            let page = format!("{page}#issuecomment-{id}");
            let more =
                json!({"html_url": page, "issue_url": url, "performed_via_github_app": null});
            return merge_objects(common, more);
        };
        let (then, now) = (&thread.location.lines, thread.current_lines.as_ref());
        let is_range = then.start() != then.end();
        let side = if thread.location.is_old_side { "LEFT" } else { "RIGHT" };
        let mut inline = json!({
            "html_url": format!("{page}#discussion_r{id}"), "pull_request_url": url,
            "pull_request_review_id": comment.review, "_links": render_links(&url, "html pull_request self"),
            "path": thread.location.path, "diff_hunk": "", "subject_type": "line",
            "commit_id": if now.is_some() { &pull.head } else { &thread.commit },
            "original_commit_id": thread.commit, "position": 1, "original_position": 1,
            "side": side, "line": now.map(|lines| lines.end()), "original_line": then.end(),
            "start_side": is_range.then_some(side),
            "start_line": now.map(|lines| lines.start()).filter(|_| is_range),
            "original_start_line": is_range.then_some(then.start()),
        });
        if id != thread.id() {
            inline["in_reply_to_id"] = thread.id().into();
        }
        merge_objects(common, inline)
    }

    pub fn render_review(&self, pull: &Pull, review: &Review) -> Value {
        let url = format!("{}#pullrequestreview-{}", self.get_pull_url(pull.number), review.id);
        let mut value = json!({
            "id": review.id, "node_id": format!("PRR_{}", review.id), "body": review.body,
            "user": self.render_user(&review.author), "state": review.state, "commit_id": review.commit,
            "html_url": url, "pull_request_url": url, "author_association": "CONTRIBUTOR",
            "_links": render_links(&url, "html pull_request"),
        });
        if review.state != "PENDING" {
            value["submitted_at"] = review.created_at.as_str().into();
        }
        value
    }

    pub fn render_commit(&self, id: &str, message: &str) -> Value {
        let url = format!("{}/commits/{id}", self.get_repository_api_url());
        let commit = json!({
            "sha": id, "node_id": format!("CO_{id}"), "url": url, "parents": [],
            "author": null, "committer": null,
            "commit": {
                "message": message, "url": url, "author": null, "committer": null,
                "comment_count": 0, "tree": {"sha": id, "url": url},
            },
        });
        with_urls(commit, &url, "comments html")
    }

    pub fn render_file(&self, file: &ChangedFile) -> Value {
        let (additions, deletions) = (file.count_lines('+'), file.count_lines('-'));
        let mut entry = json!({
            "sha": null, "filename": file.path, "status": file.status,
            "additions": additions, "deletions": deletions, "changes": additions + deletions,
        });
        if let Some(patch) =
            file.get_patch().filter(|_| additions + deletions <= MAX_LINES_IN_PATCH)
        {
            entry["patch"] = patch.into();
        }
        if let Some(path) = &file.old_path {
            entry["previous_filename"] = path.as_str().into();
        }
        with_urls(entry, &self.get_repository_api_url(), "blob contents raw")
    }

    pub fn render_status(&self, status: &CommitStatus) -> Value {
        json!({
            "id": 1, "node_id": "SC", "context": status.name, "state": status.state,
            "description": status.description, "target_url": status.url, "avatar_url": null,
            "url": format!("{}/statuses/{}", self.get_repository_api_url(), status.commit),
            "created_at": FIXED_TIMESTAMP, "updated_at": FIXED_TIMESTAMP,
        })
    }
}
