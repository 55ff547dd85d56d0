use std::path::{Path, PathBuf};
use std::process::Command;

use firstpass_change::{Blob, Git};
use firstpass_forge::{FetchOptions, PullRequestSource, SourceOrigin, open_pull_source, open_tree};
use firstpass_testkit::github::{NewPull, REPOSITORY};
use firstpass_testkit::repo::Repo;
use tempfile::TempDir;

use crate::fixture::{GitHubFixture, render_cart_file};

impl GitHubFixture {
    pub async fn open_source(&self, places: &FetchOptions) -> PullRequestSource {
        open_pull_source(&*self.forge, &self.read_pull().await, places).await.unwrap()
    }

    fn get_mirror_path(&self) -> PathBuf {
        let host = self.forge.host().replace(':', "_");
        self.data.path().join(format!("mirrors/{host}/acme/shop.git"))
    }
}

pub fn list_changed_paths(code: &PullRequestSource) -> Vec<&str> {
    code.source.change.files.iter().map(|file| file.path.as_str()).collect()
}

fn read_text_recursively(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| read_text_recursively(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned(),
    }
}

#[tokio::test]
async fn the_change_starts_at_the_merge_base_and_settings_come_from_the_tip() {
    let fixture =
        GitHubFixture::with_pull(NewPull { is_fork: true, body: "Why", ..NewPull::default() });
    let merge_base = fixture.repo.run_git(&["rev-parse", "trunk"]);
    let between = fixture.push_to_base("rules.md", "Old rules\n");
    let head = fixture.push_file("rules.md", "No rules\n");
    fixture.push_to_base("rules.md", "New rules\n");

    let code = fixture.open_source(&fixture.build_mirror_options()).await;
    let change = &code.source.change;
    assert_eq!(
        (code.origin, list_changed_paths(&code)),
        (SourceOrigin::Mirror, vec!["cart.py", "rules.md"])
    );
    assert_eq!((&change.base, &change.head), (&Some(merge_base), &Some(head)));
    assert_eq!((change.title.as_str(), change.description.as_str()), ("Change the shop", "Why"));
    assert_eq!(code.history.messages, ["Change the cart\n\nFor a reason.", "Change more"]);
    assert_eq!(code.base.read_path("rules.md").unwrap(), Blob::Text("New rules\n".into()));
    assert_eq!(code.source.old.read_path("cart.py").unwrap(), Blob::Text(render_cart_file(&[])));
    assert_eq!(code.source.new.read_path("old.py").unwrap(), Blob::Text("gone = True\n".into()));
    assert!(
        Git::from_git_dir(fixture.get_mirror_path()).resolve_revision(&between).is_err(),
        "history was fetched"
    );
}

#[tokio::test]
async fn a_mirror_fetches_only_what_it_lacks() {
    let fixture = GitHubFixture::new();
    fixture.open_source(&fixture.build_mirror_options()).await;
    fixture.github.clear_requests();
    fixture.open_source(&fixture.build_mirror_options()).await;
    assert!(fixture.github.list_git_requests().is_empty());

    fixture.repo.run_git(&["reset", "--quiet", "--hard", "trunk"]);
    let head = fixture.push_file("rewritten.py", "x = 1\n");
    // Stale lock files, as left by a killed fetch.
    for lock in ["shallow.lock".to_owned(), format!("refs/commits/{head}.lock")] {
        std::fs::write(fixture.get_mirror_path().join(lock), "").unwrap();
    }
    let code = fixture.open_source(&fixture.build_mirror_options()).await;
    assert_eq!(
        (code.origin, list_changed_paths(&code)),
        (SourceOrigin::Mirror, vec!["rewritten.py"])
    );
}

#[tokio::test]
async fn runs_share_a_mirror_at_the_same_time() {
    let fixture = GitHubFixture::new();
    let first = fixture.read_pull().await;
    fixture.push_file("second.py", "x = 2\n");
    let second = fixture.read_pull().await;
    let places = fixture.build_mirror_options();
    let open = async |pull| {
        let code = open_pull_source(&*fixture.forge, pull, &places).await.unwrap();
        (code.origin, code.source.change.files.len())
    };
    let opened = tokio::join!(open(&first), open(&second), open(&first), open(&second));
    assert_eq!(<[_; 4]>::from(opened), [1, 2, 1, 2].map(|files| (SourceOrigin::Mirror, files)));
}

#[tokio::test]
async fn a_clone_serves_only_if_it_has_every_commit() {
    let fixture = GitHubFixture::new();
    let within = |repo: &Repo| FetchOptions {
        clone_directory: Some(repo.path().into()),
        ..fixture.build_mirror_options()
    };
    fixture.repo.write_file("cart.py", "uncommitted = True\n");
    let code = fixture.open_source(&within(&fixture.repo)).await;
    assert_eq!((code.origin, fixture.github.list_git_requests().len()), (SourceOrigin::Clone, 0));
    assert_eq!(
        code.source.new.read_path("cart.py").unwrap(),
        Blob::Text(render_cart_file(&[5, 25]))
    );

    let shallow = Repo::new();
    let origin = format!("file://{}", fixture.repo.path().display());
    shallow.run_git(&["fetch", "--quiet", "--depth=1", &origin, "change"]);
    let before = read_text_recursively(shallow.path());
    let mirrored = fixture.open_source(&within(&shallow)).await;
    assert_eq!(
        (mirrored.origin, mirrored.source.change),
        (SourceOrigin::Mirror, code.source.change)
    );
    assert!(read_text_recursively(shallow.path()) == before, "the clone was written to");

    fixture.repo.run_git(&["config", "remote.origin.promisor", "true"]);
    assert_eq!(fixture.open_source(&within(&fixture.repo)).await.origin, SourceOrigin::Mirror);
    let no_clone = FetchOptions {
        clone_directory: Some(fixture.data.path().join("absent")),
        ..fixture.build_mirror_options()
    };
    assert_eq!(fixture.open_source(&no_clone).await.origin, SourceOrigin::Mirror);
}

#[tokio::test]
async fn a_retargeted_or_merged_pull_request_shows_its_own_change() {
    let fixture = GitHubFixture::new();
    fixture.repo.run_git(&["branch", "release/1#x"]);
    fixture.github.push_branch(&fixture.repo, "release/1#x");
    fixture.push_file("top.py", "x = 1\n");
    fixture.pull.set_base_branch("release/1#x");
    assert_eq!(
        list_changed_paths(&fixture.open_source(&fixture.build_mirror_options()).await),
        ["top.py"]
    );

    fixture.pull.merge();
    fixture.repo.run_git(&["branch", "--force", "release/1#x"]);
    fixture.github.push_branch(&fixture.repo, "release/1#x");
    assert_eq!(
        list_changed_paths(&fixture.open_source(&fixture.build_mirror_options()).await),
        ["top.py"]
    );
}

#[tokio::test]
async fn a_whole_tree_opens_without_a_checkout() {
    let fixture = GitHubFixture::new();
    let tip = fixture.repo.run_git(&["rev-parse", "trunk"]);
    let files = open_tree(&*fixture.forge, REPOSITORY, &tip, &fixture.build_mirror_options())
        .await
        .unwrap();
    let sizes = files
        .paths
        .iter()
        .map(|it| (it.as_str(), files.read_file_diff(it).unwrap().unwrap().count_changed_lines()));
    assert_eq!(sizes.collect::<Vec<_>>(), [("cart.py", 30), ("old.py", 1)]);
    let error = open_tree(&*fixture.forge, REPOSITORY, "--help", &fixture.build_mirror_options())
        .await
        .err()
        .unwrap();
    assert!(error.to_string().contains("not the full id"), "{error}");
}

/// Runs itself again with git's settings and tracing in the environment.
#[tokio::test]
async fn the_token_reaches_git_alone_whatever_git_is_set_to() {
    let Some(trace) = std::env::var_os("FIRSTPASS_TEST_TRACE") else {
        let directory = TempDir::new().unwrap();
        let (trace, settings) = (directory.path().join("trace"), directory.path().join("config"));
        let conflicting_config = "[http]\nextraHeader = Authorization: Basic b3RoZXI6b3RoZXI=\n\
            [url \"file:///absent/\"]\ninsteadOf = http://127.0.0.1\n";
        std::fs::write(&settings, conflicting_config).unwrap();
        let traced = ["FIRSTPASS_TEST_TRACE", "GIT_TRACE", "GIT_TRACE2", "GIT_TRACE_CURL"];
        let output = Command::new(std::env::current_exe().unwrap())
            .arg("the_token_reaches_git_alone")
            .envs(traced.map(|name| (name, &trace)))
            .envs([("GIT_TRACE_REDACT", "0"), ("GIT_TRACE2_CONFIG_PARAMS", "*")])
            .env("GIT_CONFIG_GLOBAL", settings)
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(report.contains("ok. 1 passed"), "{report}");
        return;
    };
    let fixture = GitHubFixture::new();
    assert_eq!(
        fixture.open_source(&fixture.build_mirror_options()).await.origin,
        SourceOrigin::Mirror
    );
    let token = fixture.github.list_git_requests()[0].token.clone().unwrap();
    let written_text =
        read_text_recursively(Path::new(&trace)) + &read_text_recursively(fixture.data.path());
    assert!(written_text.contains("fetch --quiet --depth=1"), "git's arguments were not traced");
    // The second is how the Base64 of `x-access-token:` starts.
    assert!(!written_text.contains(&token) && !written_text.contains("eC1hY2Nlc3MtdG9rZW46"));
}
