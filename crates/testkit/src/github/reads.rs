//! The REST calls that read.

use serde_json::{Value, json};

use super::auth::{Access, Grant, is_bot};
use super::http::{HttpCall, HttpReply};
use super::payloads::{FIXED_TIMESTAMP, merge_objects};
use super::state::State;

const MAX_FILES_IN_DIFF: usize = 300;
const MAX_LINES_IN_DIFF: usize = 20_000;
const MAX_FILES_LISTED: usize = 3000;

impl State {
    pub fn get_authenticated_user(&self, grant: &Grant) -> Result<HttpReply, HttpReply> {
        let is_person = !grant.login.is_empty() && !is_bot(&grant.login);
        grant.require_access(if is_person { Access::Read } else { Access::None }, Access::Read)?;
        let profile = json!({
            "name": null, "bio": null, "blog": null, "company": null, "email": null,
            "hireable": null, "location": null, "followers": 0, "following": 0, "public_gists": 0,
            "public_repos": 0, "created_at": FIXED_TIMESTAMP, "updated_at": FIXED_TIMESTAMP,
            "user_view_type": "public",
        });
        Ok(HttpReply::from_json(200, merge_objects(self.render_user(&grant.login), profile)))
    }

    pub fn find_pull_index(&self, number: &str) -> Result<usize, HttpReply> {
        let index = self.pulls.iter().position(|pull| number.parse() == Ok(pull.number));
        index.ok_or_else(HttpReply::not_found)
    }

    pub fn handle_read(
        &self,
        call: &HttpCall,
        grant: &Grant,
        path: &[&str],
    ) -> Result<HttpReply, HttpReply> {
        let scope = match path {
            ["contents" | "compare", ..] => grant.scopes.contents,
            ["commits", _, "status"] => grant.scopes.statuses,
            ["issues"] => grant.scopes.issues,
            ["issues", number] if self.find_pull_index(number).is_err() => grant.scopes.issues,
            ["collaborators", ..] if grant.login.is_empty() => Access::None,
            ["collaborators", ..] => Access::Read,
            _ => grant.scopes.pulls,
        };
        grant.require_access(scope, Access::Read)?;

        match *path {
            ["pulls", number] if call.get_header("accept").ends_with(".diff") => {
                grant.require_access(grant.scopes.contents, Access::Read)?;
                self.get_pull_diff(self.find_pull_index(number)?)
            }
            ["pulls", number] => {
                Ok(HttpReply::from_json(200, self.render_pull(self.find_pull_index(number)?)))
            }
            ["pulls", number, "files"] => {
                let files = self.list_changed_files(self.find_pull_index(number)?);
                let listed = &files[..files.len().min(MAX_FILES_LISTED)];
                Ok(self.paginate_items(call, listed, |file| self.render_file(file)))
            }
            ["pulls", number, "reviews"] => {
                let pull = &self.pulls[self.find_pull_index(number)?];
                let shown = pull
                    .reviews
                    .iter()
                    .filter(|it| pull.is_review_visible(Some(it.id), &grant.login));
                Ok(self.paginate_items(call, &shown.collect::<Vec<_>>(), |it| {
                    self.render_review(pull, it)
                }))
            }
            ["pulls", number, "comments"] => {
                let pull = &self.pulls[self.find_pull_index(number)?];
                let mut all: Vec<_> = pull.threads.iter().flat_map(|it| &it.comments).collect();
                all.retain(|comment| pull.is_review_visible(comment.review, &grant.login));
                all.sort_by_key(|comment| comment.id);
                Ok(self.paginate_items(call, &all, |comment| self.render_comment(pull, comment)))
            }
            ["issues", number, "comments"] => {
                let pull = &self.pulls[self.find_pull_index(number)?];
                Ok(self.paginate_items(call, &pull.comments, |comment| {
                    self.render_comment(pull, comment)
                }))
            }
            ["pulls" | "issues", "comments", id, "reactions"] => self.list_reactions(call, id),
            ["issues", number] => self.get_issue(call, number),
            ["issues"] => Ok(HttpReply::from_json(200, json!([]))),
            ["compare", ref range @ ..] => self.compare_commits(call, &range.join("/")),
            ["contents", ref path @ ..] => self.get_contents(call, &path.join("/")),
            ["commits", commit, "status"] => self.get_combined_status(call, commit),
            ["collaborators", login, "permission"] => self.get_permission(login),
            _ => Err(HttpReply::not_found()),
        }
    }

    fn paginate_items<T>(
        &self,
        call: &HttpCall,
        items: &[T],
        shape: impl Fn(&T) -> Value,
    ) -> HttpReply {
        call.build_page_reply(&self.site, items, |page| page.iter().map(shape).collect())
    }

    fn get_issue(&self, call: &HttpCall, number: &str) -> Result<HttpReply, HttpReply> {
        let number: u64 = number.parse().map_err(|_| HttpReply::not_found())?;
        let repository = self.transfers.get(&number);
        let moved =
            repository.map(|repository| format!("/api/v3/repos/{repository}/issues/{number}"));
        if let Some(path) = moved.filter(|path| *path != call.path) {
            return Err(HttpReply::from_error(301, "Moved Permanently").header("location", path));
        }
        Ok(HttpReply::from_json(200, self.render_issue(number).ok_or_else(HttpReply::not_found)?))
    }

    fn list_reactions(&self, call: &HttpCall, id: &str) -> Result<HttpReply, HttpReply> {
        let inline = self.pulls.iter().flat_map(|it| &it.threads).flat_map(|it| &it.comments);
        let mut all = self.pulls.iter().flat_map(|it| &it.comments).chain(inline);
        let comment = all.find(|it| id.parse() == Ok(it.id)).ok_or_else(HttpReply::not_found)?;
        let mut given = comment.reactions.clone();
        given.retain(|(_, content)| call.query.get("content").is_none_or(|it| it == content));
        Ok(self.paginate_items(call, &given, |(user, content)| {
            json!({
                "id": 1, "node_id": "RE", "user": self.render_user(user), "content": content,
                "created_at": FIXED_TIMESTAMP,
            })
        }))
    }

    fn get_pull_diff(&self, index: usize) -> Result<HttpReply, HttpReply> {
        let files = self.list_changed_files(index);
        let diff: String = files.iter().map(|file| file.diff.as_str()).collect();
        if files.len() > MAX_FILES_IN_DIFF || diff.lines().count() > MAX_LINES_IN_DIFF {
            let errors = json!([{"resource": "PullRequest", "field": "diff", "code": "too_large"}]);
            return Err(HttpReply::from_errors(
                406,
                "Sorry, the diff exceeded the maximum size.",
                errors,
            ));
        }
        Ok(HttpReply::from_bytes(200, "application/vnd.github.diff; charset=utf-8", diff))
    }

    fn compare_commits(&self, call: &HttpCall, range: &str) -> Result<HttpReply, HttpReply> {
        let ends = range.split_once("...");
        let ends = ends.and_then(|(base, head)| {
            self.git.resolve_commit(base).zip(self.git.resolve_commit(head))
        });
        let (base, head) = ends.ok_or_else(HttpReply::not_found)?;
        let merge_base = self.git.find_merge_base(&base, &head);
        let merge_base =
            merge_base.ok_or_else(|| HttpReply::from_error(404, "No common ancestor"))?;
        let commits = self.git.list_commits(&base, &head);
        let files = self.git.get_diff(&merge_base, &head);
        let is_first_page = call.query.get("page").is_none_or(|page| page == "1");
        let files = files.iter().take(if is_first_page { MAX_FILES_IN_DIFF } else { 0 });
        let url = format!("{}/compare/{base}...{head}", self.get_repository_api_url());
        let comparison = json!({
            "url": url, "html_url": url, "permalink_url": url, "diff_url": url, "patch_url": url,
            "base_commit": self.render_commit(&base, ""), "merge_base_commit": self.render_commit(&merge_base, ""),
            "status": if merge_base == base { "ahead" } else { "diverged" },
            "ahead_by": commits.len(), "total_commits": commits.len(),
            "behind_by": if merge_base == base { 0 } else { self.git.list_commits(&head, &base).len() },
            "files": files.map(|file| self.render_file(file)).collect::<Value>(),
        });
        Ok(call.build_page_reply(&self.site, &commits, |page| {
            let commits: Value =
                page.iter().map(|(id, message)| self.render_commit(id, message)).collect();
            merge_objects(comparison, json!({"commits": commits}))
        }))
    }

    fn get_contents(&self, call: &HttpCall, path: &str) -> Result<HttpReply, HttpReply> {
        let commit = self.git.resolve_commit(call.query.get("ref").map_or("trunk", String::as_str));
        let commit =
            commit.ok_or_else(|| HttpReply::from_error(404, "No commit found for the ref"))?;
        assert!(call.get_header("accept").contains(".raw"), "the fake serves files only as raw");
        match self.git.read_file(&commit, path) {
            Some(bytes) => Ok(HttpReply::from_bytes(200, "application/vnd.github.raw+json", bytes)),
            // A directory is returned as a JSON list, regardless of `Accept`.
            None if self.git.is_directory(&commit, path) => {
                Ok(HttpReply::from_json(200, json!([])))
            }
            None => Err(HttpReply::not_found()),
        }
    }

    fn get_combined_status(&self, call: &HttpCall, commit: &str) -> Result<HttpReply, HttpReply> {
        let commit = self.git.resolve_commit(commit).ok_or_else(HttpReply::not_found)?;
        let newest = self.list_latest_statuses(&commit);
        let any = |state: &str| newest.iter().any(|status| status.state == state);
        let state = match () {
            () if any("failure") || any("error") => "failure",
            () if any("pending") || newest.is_empty() => "pending",
            () => "success",
        };
        let url = format!("{}/commits/{commit}", self.get_repository_api_url());
        Ok(call.build_page_reply(&self.site, &newest, |page| {
            let statuses: Value = page.iter().map(|status| self.render_status(status)).collect();
            json!({
                "state": state, "sha": commit, "total_count": newest.len(), "statuses": statuses,
                "repository": self.render_repository("acme"), "commit_url": url, "url": url,
            })
        }))
    }

    fn get_permission(&self, login: &str) -> Result<HttpReply, HttpReply> {
        if login == "ghost" {
            return Err(HttpReply::from_error(404, "ghost is not a user"));
        }
        let access = if is_bot(login) { Access::None } else { self.get_access(login) };
        let role = format!("{access:?}").to_lowercase();
        let user = merge_objects(self.render_user(login), json!({"role_name": role}));
        Ok(HttpReply::from_json(200, json!({"permission": role, "role_name": role, "user": user})))
    }
}
