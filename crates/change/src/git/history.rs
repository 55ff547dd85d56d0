//! Queries about commits, branches and merge bases.

use super::Git;
use crate::Error;
use crate::parse::CommitMessage;

const UNSHALLOW_HINT: &str =
    "in a shallow clone, run `git fetch --unshallow` (in CI, set the fetch depth to 0)";

/// A local or remote-tracking branch.
pub(crate) struct Branch {
    pub reference: String,
    pub commit: String,
    /// The target of a remote's symbolic `HEAD`, or empty.
    pub symref_target: String,
    /// The reference that it tracks, or empty.
    pub upstream: String,
    pub is_current: bool,
}

impl Git {
    /// The full id of the commit that a revision names.
    pub fn resolve_revision(&self, revision: &str) -> Result<String, Error> {
        self.find_commit(revision)?.ok_or_else(|| {
            Error::new(format!("`{revision}` is not a commit in this repository"))
                .with_hint("check the spelling, or fetch it first")
        })
    }

    /// The merge base of `one` and `other`; none if the local history has none.
    pub fn find_merge_base(&self, one: &str, other: &str) -> Result<Option<String>, Error> {
        self.find_nearest_merge_base(one, &[other])
    }

    pub(crate) fn find_commit(&self, revision: &str) -> Result<Option<String>, Error> {
        let commit = format!("{revision}^{{commit}}");
        let id =
            self.run_query(&["rev-parse", "--quiet", "--verify", "--end-of-options", &commit])?;
        // `^REV` also passes `--verify`, and is printed with its caret.
        Ok(id.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())))
    }

    /// The nearest merge base of `head` with any of `others`.
    pub(crate) fn find_nearest_merge_base(
        &self,
        head: &str,
        others: &[&str],
    ) -> Result<Option<String>, Error> {
        if others.is_empty() {
            return Ok(None);
        }
        self.run_query(&[&["merge-base", "--end-of-options", head], others].concat())
    }

    pub(crate) fn build_unrelated_histories_error(one: &str, other: &str) -> Error {
        Error::new(format!("`{one}` and `{other}` share no history")).with_hint(UNSHALLOW_HINT)
    }

    /// Parses the commit object: at the boundary of a shallow clone git reports no parent, which
    /// would show every file as added.
    pub(crate) fn find_first_parent(&self, commit: &str) -> Result<Option<String>, Error> {
        let object = self.run_command(&["cat-file", "commit", commit])?;
        let object = String::from_utf8_lossy(&object);
        let Some(parent) = object.lines().nth(1).and_then(|line| line.strip_prefix("parent "))
        else {
            return Ok(None);
        };
        let missing = || Error::new(format!("the parent of {commit} is not in this clone"));
        self.find_commit(parent)?.ok_or_else(|| missing().with_hint(UNSHALLOW_HINT)).map(Some)
    }

    /// The messages of up to `count` commits that lead from `base` to `head`, oldest first.
    pub(crate) fn read_commit_messages(
        &self,
        base: Option<&str>,
        head: &str,
        count: usize,
    ) -> Result<Vec<CommitMessage>, Error> {
        let count = format!("--max-count={count}");
        let range = base.map_or(head.to_owned(), |base| format!("{base}..{head}"));
        let options = ["rev-list", "--reverse", "--encoding=UTF-8", "--format=%B%x00"];
        let output = self.run_command(&[&options[..], &[&count, &range, "--"]].concat())?;
        let output = String::from_utf8_lossy(&output);
        let texts = output.split('\0').filter_map(|entry| entry.trim_start().split_once('\n'));
        Ok(texts.map(|(_commit_line, text)| CommitMessage::from_text(text)).collect())
    }

    /// Local branches come first.
    pub(crate) fn list_branches(&self) -> Result<Vec<Branch>, Error> {
        let format = "--format=%(refname)%00%(objectname)%00%(symref)%00%(upstream)%00%(HEAD)";
        let output = self.run_command(&["for-each-ref", format, "refs/heads", "refs/remotes"])?;
        let branch = |line: &str| {
            let mut fields = line.split('\0').map(str::to_owned);
            Some(Branch {
                reference: fields.next()?,
                commit: fields.next()?,
                symref_target: fields.next()?,
                upstream: fields.next()?,
                is_current: fields.next()? == "*",
            })
        };
        Ok(String::from_utf8_lossy(&output).lines().filter_map(branch).collect())
    }

    /// None when `HEAD` is detached.
    pub(crate) fn get_current_branch(&self) -> Result<Option<String>, Error> {
        let reference = self.run_query(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(reference.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    pub(crate) fn get_config_value(&self, key: &str) -> Result<Option<String>, Error> {
        self.run_query(&["config", "--get", key])
    }
}
