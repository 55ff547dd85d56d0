//! `firstpass review`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::Args;
use firstpass_change::Target;
use firstpass_forge::PullAddress;
use firstpass_pull_request::PublishOutcome;
use firstpass_review::{PlanPurpose, Progress, ReviewRequest, prepare_review};

use super::committed_settings::revert_committed_exemptions;
use crate::change_selector::ChangeSelector;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::linter_findings::is_stdin;
use crate::output::{compute_exit_status, compute_incomplete_exit_status};
use crate::pull::{OpenOutcome, PullJob, PullRequestTarget};
use crate::run_flags::{RunFlags, show_progress};
use crate::streams;
use crate::terminal::ProgressBar;

const EMPTY_BRANCH_HINT: &str = "this branch changes nothing; `firstpass review HEAD` reads \
    its last commit, and `firstpass scan` whole files";

#[derive(Args)]
pub struct ReviewArgs {
    /// A commit, a range A..B, a pull request's URL or OWNER/REPO#N [default: the current branch, with its uncommitted work]
    #[arg(group = "what")]
    target: Option<String>,
    /// Review what has changed since the merge base with this revision
    #[arg(long, value_name = "REV", group = "what")]
    base: Option<String>,
    /// With --base: up to this revision, instead of the working tree
    #[arg(long, value_name = "REV", requires = "base", conflicts_with_all = ["target", "staged", "diff", "pr"])]
    head: Option<String>,
    /// Review what is staged for the next commit
    #[arg(long, group = "what")]
    staged: bool,
    /// Review a diff file; - is standard input
    #[arg(long, value_name = "FILE", group = "what")]
    diff: Option<PathBuf>,
    /// With --repo and --pr: the pull request's owner
    #[arg(long, requires_all = ["repo", "pr"], conflicts_with_all = ["target", "base", "staged", "diff"])]
    owner: Option<String>,
    /// With --owner and --pr: the pull request's repository
    #[arg(long, requires = "owner", conflicts_with_all = ["target", "base", "staged", "diff"])]
    repo: Option<String>,
    /// With --owner and --repo: the pull request's number
    #[arg(long, value_name = "N", group = "what", requires = "owner")]
    pr: Option<u64>,
    /// Review the pull request at this commit; nothing is posted unless it is the head
    #[arg(long, value_name = "SHA", value_parser = parse_commit_id)]
    commit: Option<String>,
    /// Post the review on the pull request, follow up on earlier ones, and answer commands
    #[arg(long, conflicts_with = "plan")]
    post: bool,
    /// With --post: review everything again, even a draft or a paused pull request
    #[arg(long, requires = "post")]
    full: bool,
    #[command(flatten)]
    run: RunFlags,
}

pub async fn run_review_command(
    context: &CommandContext,
    args: &ReviewArgs,
) -> Result<ExitCode, Failure> {
    if let Some(address) = args.parse_pull_address()? {
        return review_pull(context, args, address).await;
    }
    if args.post || args.commit.is_some() {
        let flag = if args.post { "--post" } else { "--commit" };
        return Err(Failure::usage(format!("{flag} needs a pull request"))
            .hint("name one by its URL, as OWNER/REPO#N, or with --owner, --repo and --pr"));
    }
    let mut inputs =
        args.diff.iter().map(PathBuf::as_path).chain(args.target.iter().map(Path::new));
    if inputs.any(is_stdin) && args.run.findings.iter().any(|path| is_stdin(path)) {
        return Err(Failure::usage("the diff and the findings cannot both be standard input")
            .hint("save one of them in a file"));
    }
    let started = Instant::now();
    let target = args.resolve_target(context)?;
    let mut settings = args.run.load_settings_for_target(context, &target)?;
    let linter_findings = args.run.read_linter_findings(context)?;
    let is_of_branch = matches!(target, Target::Branch);
    let mut source = firstpass_change::open_change(&context.dir, target)
        .map_err(|error| args.add_path_hint(context, error.into()))?;
    revert_committed_exemptions(context, &args.run, &mut source, &mut settings)?;
    let (is_report, root) = (args.run.output.create_output_matcher(context), context.find_root());
    source.change.files.retain(|file| !is_report(&root.join(&file.path)));
    args.run.output.check_writable(context)?;
    let request = ReviewRequest { linter_findings, ..ReviewRequest::new(source, &settings) };
    if args.run.plan {
        args.run.output.write_plan(
            context,
            &prepare_review(request, None, PlanPurpose::Preview).await?.build_preview(),
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let models = args.run.connect_models(&settings)?;
    let bar = ProgressBar::new(!context.quiet);
    let on_progress = |progress| show_progress(&bar, progress);
    on_progress(Progress::Planning);
    let prepared = prepare_review(request, models.as_ref(), PlanPurpose::Review)
        .await
        .inspect_err(|_| bar.finish_progress())?;
    let report = firstpass_review::run_review(&prepared, models.as_ref(), &on_progress).await;
    bar.finish_progress();
    args.run.output.write_report(context, &settings, &report, started.elapsed())?;
    if is_of_branch && report.files.is_empty() {
        streams::print_hint(EMPTY_BRANCH_HINT);
    }
    args.run.print_hint_if_no_model(&settings);
    Ok(compute_exit_status(&settings, &report, args.run.checks_only))
}

async fn review_pull(
    context: &CommandContext,
    args: &ReviewArgs,
    address: PullAddress,
) -> Result<ExitCode, Failure> {
    let (started, flags) = (Instant::now(), &args.run);
    let target = PullRequestTarget::Named(address);
    let job = PullJob { context, flags, target, commit: args.commit.as_deref(), posts: args.post };
    let opened = match job.open_pull().await? {
        OpenOutcome::Ready(opened) => opened,
        OpenOutcome::Closed(notice, _) => {
            streams::print_diagnostic(
                streams::MessageLevel::Warning,
                &notice,
                Some("leave --post out to see a review"),
            );
            return Ok(compute_incomplete_exit_status(
                &flags.load_operator_settings(context)?.settings,
            ));
        }
    };
    if flags.plan {
        return opened.print_plan(context, flags).await.map(|()| ExitCode::SUCCESS);
    }
    let (report, published) = if args.post && opened.is_at_head {
        let run_outcome = opened.run_pending_steps(context, args.full).await?;
        (run_outcome.report, run_outcome.published)
    } else {
        (
            opened.review_without_posting(context).await?,
            if args.post { PublishOutcome::Stale } else { PublishOutcome::Done },
        )
    };
    flags.output.write_report(context, &opened.settings, &report, started.elapsed())?;
    if !args.post {
        streams::print_hint("nothing was posted; --post does that");
    } else if matches!(published, PublishOutcome::Done) && !context.quiet {
        streams::write_stderr(&format!("Nothing is left to post on {}\n", opened.get_url()));
    }
    flags.print_hint_if_no_model(&opened.settings);
    Ok(opened.report_exit_status(&report, &published))
}

fn parse_commit_id(text: &str) -> Result<String, &'static str> {
    let is_id = text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| text.to_owned()).ok_or("this is not a commit's id")
}

impl ReviewArgs {
    fn parse_pull_address(&self) -> Result<Option<PullAddress>, Failure> {
        let (Some(owner), Some(repo), Some(number)) = (&self.owner, &self.repo, self.pr) else {
            return Ok(self.target.as_deref().map(PullAddress::parse).transpose()?.flatten());
        };
        let address = PullAddress::parse(&format!("{owner}/{repo}#{number}")).ok().flatten();
        address.filter(|address| address.site.is_none()).map(Some).ok_or_else(|| {
            Failure::usage("--owner, --repo and --pr name no pull request")
                .hint("write them as in `--owner acme --repo shop --pr 12`")
        })
    }

    /// Adds a hint to `failure` if `target` is a path, the most common usage error.
    fn add_path_hint(&self, context: &CommandContext, failure: Failure) -> Failure {
        match self.target.as_ref().filter(|target| context.dir.join(target).exists()) {
            Some(path) => failure.hint(format!(
                "`{path}` is a path: use `firstpass scan PATH` for whole files, or `--diff FILE` for a diff"
            )),
            None => failure,
        }
    }

    fn resolve_target(&self, context: &CommandContext) -> Result<Target, Failure> {
        let Self { target, base, head, diff, staged, .. } = self;
        ChangeSelector { target, base, head, diff, staged: *staged }.resolve_target(context)
    }
}
