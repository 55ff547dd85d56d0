//! The job that `init` writes.

use firstpass_testkit::repo::Repo;
use firstpass_testkit::sandbox::{ProcessOutput, Sandbox};
use firstpass_testkit::{assert_contains, assert_not_contains};

use crate::BINARY;

fn run_init(repo: &Repo, flags: &[&str]) -> (ProcessOutput, Option<String>) {
    let outcome = Sandbox::new(BINARY)
        .run_command(repo.path(), &[&["init", "--preset", "deepseek"], flags].concat());
    (outcome, std::fs::read_to_string(repo.path().join(".gitlab/firstpass.yml")).ok())
}

#[test]
fn a_project_with_a_pipeline_gets_a_job_to_include_and_keeps_its_own_file() {
    let repo = Repo::new();
    assert_eq!(run_init(&repo, &[]).1, None);
    repo.write_file(".gitlab-ci.yml", "build: {script: make}\n");
    let (outcome, job) = run_init(&repo, &["--force"]);
    for step in ["Set DOWNLOAD_URL", "GITLAB_TOKEN and LLM_API_KEY", "local: .gitlab/firstpass.yml"]
    {
        assert_contains(&outcome.stdout, step);
    }
    assert_not_contains(&job.unwrap(), "secrets.");
    let own = std::fs::read_to_string(repo.path().join(".gitlab-ci.yml")).unwrap();
    assert_eq!(own, "build: {script: make}\n");
}

/// GitLab creates no pipeline whose jobs are all in the stage `.post`.
#[test]
fn no_job_can_be_the_only_one_in_a_pipeline_of_a_merge_request() {
    let (outcome, jobs) = run_init(&Repo::new(), &["--gitlab"]);
    let jobs = jobs.unwrap();
    let (review, on_demand) = jobs.split_once("\nfirstpass-on-demand:\n").unwrap();
    assert_contains(review, "\n  stage: .post\n");
    assert_contains(review, "- if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS\n");
    let first_rule = "  rules:\n    - if: $CI_OPEN_MERGE_REQUESTS\n      when: never\n";
    let other_rules = on_demand.split_once(first_rule).unwrap().1;
    let default_branch_only = "    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && (";
    assert!(other_rules.lines().all(|rule| rule.starts_with(default_branch_only)));
    assert_contains(&outcome.stdout, "pipelines that have another job");
}

#[test]
fn the_job_name_does_not_collide_with_the_commit_status() {
    use firstpass_testkit::site::{NewPull, Pull};

    let job = run_init(&Repo::new(), &["--gitlab"]).1.unwrap();
    let name = job.lines().find(|line| !line.starts_with('#')).unwrap().split(':').next().unwrap();
    for (name, code, statuses) in [(name, 0, 1), ("firstpass", 3, 0)] {
        let fixture = crate::Fixture::open_merge_request(BINARY, NewPull::default());
        fixture.gitlab.add_job(name);
        fixture.gitlab.run_merged_results(&fixture.pull, "running");
        let mut ci = fixture.runner.build_command(fixture.runner.home(), &["ci"]);
        ci.envs(fixture.pull.list_pipeline_variables()).env("GITLAB_TOKEN", fixture.create_token());
        let outcome: ProcessOutput =
            ci.env("FIRSTPASS_PULL_REQUEST_COMMIT_STATUS", "true").output().unwrap().into();
        assert_eq!(
            (outcome.code, fixture.pull.list_statuses().len()),
            (code, statuses),
            "{outcome:#?}"
        );
        assert_eq!(outcome.stderr.contains("rename the pipeline's job"), code == 3);
    }
}

/// It needs curl and tar, as the action's tests do.
#[cfg(target_os = "linux")]
#[test]
fn the_jobs_script_runs_only_an_archive_with_the_right_checksum() {
    use firstpass_testkit::site::{NewPull, Pull};

    let (_, job) =
        run_init(&Repo::new(), &["--gitlab", "--download-url", "https://mirror.invalid/a"]);
    let job = job.unwrap();
    assert_contains(&job, "DOWNLOAD_URL: \"https://mirror.invalid/a\"");
    let script = job.split_once("    - |\n").unwrap().1.split_once("  artifacts:").unwrap().0;

    let fixture = crate::Fixture::open_merge_request("sh", NewPull::default());
    let (home, mirror) = (fixture.runner.home(), tempfile::TempDir::new().unwrap());
    // The archive holds a wrapper script, because the real binary is slow to compress.
    std::fs::write(mirror.path().join("firstpass"), format!("#!/bin/sh\nexec '{BINARY}' \"$@\"\n"))
        .unwrap();
    let pack = "a=firstpass-$(uname -m)-unknown-linux-musl.tar.gz
        chmod +x firstpass && tar -czf $a firstpass && sha256sum $a >SHA256SUMS";
    assert_eq!(fixture.runner.run_command(mirror.path(), &["-c", pack]).code, 0);
    let run = |directory: &str, checksum: &str| -> ProcessOutput {
        let url = format!("file://{}/{directory}", mirror.path().display());
        let mut shell = fixture.runner.build_command(home, &["-ec", script]);
        shell
            .envs(fixture.pull.list_pipeline_variables())
            .env("GITLAB_TOKEN", fixture.create_token())
            .env("TMPDIR", home);
        shell.envs([("DOWNLOAD_URL", url.as_str()), ("SHA256", checksum)]).output().unwrap().into()
    };

    assert_contains(&run("absent", "").stderr, "Cannot download");
    assert_contains(&run("", &"0".repeat(64)).stderr, "expected checksum");
    assert!(fixture.pull.list_threads().is_empty());
    let outcome = run("", "");
    assert_eq!((outcome.code, fixture.pull.list_threads().len()), (0, 2), "{outcome:#?}");
    assert_eq!(crate::read_code_quality_report(home).unwrap().len(), 2);
}
