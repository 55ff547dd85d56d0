//! Opens a pull request's code: from a local clone, else a mirror, else the forge's API.

use std::path::{Path, PathBuf};

use firstpass_change::{
    Blob, ChangeSource, Content, FileDiff, FileStatus, Git, Remote, Snapshot, WholeFiles,
    fetch_into_mirror, find_repository_root, open_commits,
};

use crate::address::is_repository_path;
use crate::{ApiChange, Error, ErrorKind, Forge, Pull, PullHistory};

/// Options for locating or fetching a repository with git.
#[derive(Clone, Debug, Default)]
pub struct FetchOptions {
    /// A directory that may be inside a clone. Never written; used only if it has all needed
    /// commits.
    pub clone_directory: Option<PathBuf>,
    /// The parent directory of all mirrors, such as `DATA/mirrors`. Created on demand.
    pub mirrors_directory: Option<PathBuf>,
    /// The certificates and proxy for git, as for the HTTP client.
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
    /// Paths that [`PullRequestSource::base`] must contain even if git fails, at one API request
    /// each.
    pub base_files: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct PullRequestSource {
    /// From the merge base to the head, with the pull request's title and description.
    pub source: ChangeSource,
    /// The tip of the base branch, for settings and guidelines.
    pub base: Snapshot,
    pub history: PullHistory,
    pub origin: SourceOrigin,
    /// Changed files missing from `source` because the API omitted their patches. A review is
    /// incomplete if this is non-empty or `unlisted_count` is not 0.
    pub omitted_paths: Vec<String>,
    /// The number of further changed files that the API did not list.
    pub unlisted_count: usize,
}

impl PullRequestSource {
    /// Whether git failed, so that the repository's other files cannot be read.
    pub fn is_diff_only(&self) -> bool {
        self.origin == SourceOrigin::Api
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceOrigin {
    Clone,
    Mirror,
    /// Only the diff and [`FetchOptions::base_files`] are available; [`Forge::read_file`] reads
    /// others.
    Api,
}

/// Costs one API request when git can be reached.
pub async fn open_pull_source(
    forge: &dyn Forge,
    pull: &Pull,
    options: &FetchOptions,
) -> Result<PullRequestSource, Error> {
    let history = forge.get_history(pull).await?;
    let commits = [&pull.head, &history.merge_base, &history.base_tip].map(String::clone);
    let mut code =
        match find_git_repository(forge, &pull.id.repository, commits.into(), options).await {
            Ok((git, origin)) => {
                let base = Snapshot::from_commit(&git, &history.base_tip);
                let (merge_base, head) = (history.merge_base.clone(), pull.head.clone());
                let base_tip = base.clone();
                let source =
                    run_blocking(move || Ok(open_commits(&git, &merge_base, &head, &base_tip)?))
                        .await?;
                PullRequestSource {
                    source,
                    base,
                    history,
                    origin,
                    omitted_paths: Vec::new(),
                    unlisted_count: 0,
                }
            }
            Err(cause) => fetch_source_from_api(forge, pull, history, options, &cause).await?,
        };
    code.source.change.title.clone_from(&pull.title);
    code.source.change.description.clone_from(&pull.body);
    Ok(code)
}

/// Every file of a commit, for a scan with no checkout.
pub async fn open_tree(
    forge: &dyn Forge,
    repository: &str,
    commit: &str,
    options: &FetchOptions,
) -> Result<WholeFiles, Error> {
    let commit = commit.to_owned();
    let (git, _) = find_git_repository(forge, repository, vec![commit.clone()], options).await?;
    run_blocking(move || Ok(WholeFiles::from_commit(&git, &commit)?)).await
}

/// Returns a local clone that has `commits`, or else fetches them into a mirror.
async fn find_git_repository(
    forge: &dyn Forge,
    repository: &str,
    commits: Vec<String>,
    options: &FetchOptions,
) -> Result<(Git, SourceOrigin), Error> {
    if let Some(dir) = &options.clone_directory {
        let (dir, commits) = (dir.clone(), commits.clone());
        match run_blocking(move || open_clone(&dir, &commits)).await {
            Ok(Some(git)) => return Ok((git, SourceOrigin::Clone)),
            Ok(None) => tracing::debug!("the local clone is partial"),
            Err(cause) => tracing::debug!(%cause, "no local clone has the commits"),
        }
    }
    let mirrors = options.mirrors_directory.as_ref().filter(|_| is_repository_path(repository));
    let mirrors = mirrors.ok_or_else(|| Error::invalid("there is no directory for a mirror"))?;
    let dir = get_mirror_path(mirrors, forge, repository);
    let access = forge.get_git_access(repository).await?;
    let remote = Remote {
        url: access.url,
        authorization: access.authorization.map(|secret| secret.expose_secret().to_owned()),
        ca_file: options.ca_file.clone(),
        proxy: options.proxy.clone(),
    };
    run_blocking(move || {
        let commits: Vec<&str> = commits.iter().map(String::as_str).collect();
        match fetch_into_mirror(&dir, &remote, &commits) {
            Ok(()) => Ok((Git::from_git_dir(dir), SourceOrigin::Mirror)),
            Err(cause) => Err(Error::from(cause).with_kind(ErrorKind::Unavailable)),
        }
    })
    .await
}

pub fn get_mirror_path(mirrors: &Path, forge: &dyn Forge, repository: &str) -> PathBuf {
    let name = format!("{}/{repository}.git", forge.host().replace(':', "_"));
    mirrors.join(name.to_ascii_lowercase())
}

/// Opens the clone that contains `dir`; `None` for a partial clone. Fails if one of `commits` is
/// missing.
fn open_clone(dir: &Path, commits: &[String]) -> Result<Option<Git>, Error> {
    let git = Git::new(find_repository_root(dir)?.as_deref().unwrap_or(dir));
    // A partial clone would lazily fetch blobs into itself, one at a time and without our token.
    if git.is_partial_clone()? {
        return Ok(None);
    }
    for commit in commits {
        git.resolve_revision(commit)?;
    }
    Ok(Some(git))
}

async fn run_blocking<T: Send + 'static>(
    task: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let to_error = |cause| Error::new(ErrorKind::Unavailable, format!("git was stopped: {cause}"));
    tokio::task::spawn_blocking(task).await.map_err(to_error)?
}

async fn fetch_source_from_api(
    forge: &dyn Forge,
    pull: &Pull,
    history: PullHistory,
    options: &FetchOptions,
    cause: &Error,
) -> Result<PullRequestSource, Error> {
    tracing::warn!(%cause, hint = cause.hint(), "reading the diff from the API instead of git");
    let ApiChange { mut change, omitted_paths, unlisted_count } = forge.get_change(pull).await?;
    change.base = Some(history.merge_base.clone());
    let mut base_files = Vec::new();
    for path in &options.base_files {
        match forge.read_file(&pull.id.repository, &history.base_tip, path).await? {
            Blob::Text(text) => base_files.push((path.clone(), text)),
            Blob::Missing => {}
            Blob::Binary | Blob::TooLarge => {
                return Err(Error::invalid(format!("`{path}` is not text, or is over 2 MiB"))
                    .with_hint("fix it on the base branch"));
            }
        }
    }

    let old = build_snapshot_from_diffs(&change.files, FileStatus::Deleted);
    let new = build_snapshot_from_diffs(&change.files, FileStatus::Added);
    let (source, base) =
        (ChangeSource { change, old, new, notes: Vec::new() }, Snapshot::from_files(base_files));
    Ok(PullRequestSource {
        source,
        base,
        history,
        origin: SourceOrigin::Api,
        omitted_paths,
        unlisted_count,
    })
}

/// Builds a snapshot of the added or deleted text files, whose diffs contain their full content.
fn build_snapshot_from_diffs(files: &[FileDiff], status: FileStatus) -> Snapshot {
    let whole = files.iter().filter(|file| file.status == status && file.content == Content::Text);
    let text = |file: &FileDiff| file.lines().flat_map(|line| [&line.text, "\n"]).collect();
    Snapshot::from_files(whole.map(|file| (file.path.clone(), text(file))))
}
