//! `firstpass rules test`

use std::fmt::Write as _;
use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use clap::Args;
use firstpass_forge::PullAddress;
use firstpass_report::Verdict;
use firstpass_report::escape::to_single_line;
use firstpass_review::rules::explain_review_rules;
use firstpass_review::{Models, PlanPurpose, PullRequestContext, ReviewRequest, prepare_review};
use firstpass_rules::{ChangeFacts, Explanation, ReviewOutcome, RuleExplanation, RuleStatus};
use firstpass_settings::RuleOwner;
use firstpass_types::{Category, Severity};
use serde_json::json;

use super::{BOLD, DIM, format_pairs, list_unknown_name_warnings};
use crate::change_selector::ChangeSelector;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::format_flags::Format;
use crate::pull::{OpenOutcome, PullJob, PullRequestTarget};
use crate::run_flags::RunFlags;
use crate::streams::{self, MessageLevel};

const MAX_FILES_SHOWN: usize = 5;

#[derive(Args)]
pub struct TestArgs {
    /// A commit, a range A..B, a pull request's URL or OWNER/REPO#N [default: the current branch, with its uncommitted work]
    #[arg(group = "what")]
    target: Option<String>,
    /// What has changed since the merge base with this revision
    #[arg(long, value_name = "REV", group = "what")]
    base: Option<String>,
    /// What is staged for the next commit
    #[arg(long, group = "what")]
    staged: bool,
    /// A diff file; - is standard input
    #[arg(long, value_name = "FILE", group = "what")]
    diff: Option<PathBuf>,
    /// Call no model, and leave `ask` conditions undecided
    #[arg(long)]
    no_ask: bool,
    #[command(flatten)]
    pretence: SimulatedPullArgs,
    /// As if the review had ended with this verdict
    #[arg(long, value_parser = Verdict::ALL.map(Verdict::name))]
    verdict: Option<String>,
    /// With --verdict: as if it had found this, such as security:blocker:src/a.py (repeatable)
    #[arg(long, value_name = "CATEGORY:SEVERITY[:PATH]", value_parser = parse_finding, requires = "verdict")]
    finding: Vec<(Category, Severity, String)>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "As if a local change were a pull request")]
struct SimulatedPullArgs {
    /// With this title
    #[arg(long)]
    title: Option<String>,
    /// By this login
    #[arg(long, value_name = "LOGIN")]
    author: Option<String>,
    /// With this label (repeatable)
    #[arg(long)]
    label: Vec<String>,
    /// Into this branch
    #[arg(long)]
    branch: Option<String>,
    /// From this branch
    #[arg(long, value_name = "BRANCH")]
    source_branch: Option<String>,
    /// That is a draft
    #[arg(long)]
    draft: bool,
    /// From a fork
    #[arg(long)]
    fork: bool,
}

pub async fn run_rules_test(
    context: &CommandContext,
    args: &TestArgs,
    format: Format,
) -> Result<(), Failure> {
    let request = match args.target.as_deref().map(PullAddress::parse).transpose()?.flatten() {
        Some(address) => args.open_pull(context, address).await?,
        None => args.open_local(context)?,
    };
    for warning in list_unknown_name_warnings(&request.settings.list_rules(), &request.settings) {
        streams::print_diagnostic(MessageLevel::Warning, &warning, None);
    }
    let models = if args.no_ask { None } else { Models::connect_models(&request.settings)? };
    let prepared = prepare_review(request, models.as_ref(), PlanPurpose::Preview).await?;
    let verdict = Verdict::ALL.into_iter().find(|it| Some(it.name()) == args.verdict.as_deref());
    let ending = verdict.map(|verdict| ReviewOutcome { verdict, findings: args.finding.clone() });
    let explanation = explain_review_rules(&prepared.input, &prepared.plan, ending.as_ref());
    format.print_output(&json!(explanation), || render_explanation(&explanation, context.verbose))
}

impl TestArgs {
    async fn open_pull(
        &self,
        context: &CommandContext,
        address: PullAddress,
    ) -> Result<ReviewRequest, Failure> {
        if self.pretence != SimulatedPullArgs::default() {
            return Err(Failure::usage(
                "a pull request has a title, an author and labels of its own",
            )
            .hint("leave those flags out, or test a local change"));
        }
        let job = PullJob {
            context,
            flags: &RunFlags::for_planning(!self.no_ask),
            target: PullRequestTarget::Named(address),
            commit: None,
            posts: false,
        };
        match job.open_pull().await? {
            OpenOutcome::Ready(opened) => Ok(opened.build_request()),
            OpenOutcome::Closed(notice, _) => Err(Failure::usage(notice)),
        }
    }

    fn open_local(&self, context: &CommandContext) -> Result<ReviewRequest, Failure> {
        let Self { target, base, diff, staged, .. } = self;
        let target = ChangeSelector { target, base, head: &None, diff, staged: *staged }
            .resolve_target(context)?;
        let settings =
            RunFlags::for_planning(!self.no_ask).load_settings_for_target(context, &target)?;
        let source = firstpass_change::open_change(&context.dir, target)?;
        let background =
            PullRequestContext { facts: self.pretence.to_facts(), ..PullRequestContext::default() };
        Ok(ReviewRequest { background, ..ReviewRequest::new(source, &settings) })
    }
}

impl SimulatedPullArgs {
    /// Once any flag is set, labels default to empty, and `draft` and `fork` to false.
    fn to_facts(&self) -> ChangeFacts {
        if *self == Self::default() {
            return ChangeFacts::default();
        }
        ChangeFacts {
            title: self.title.clone(),
            author: self.author.clone(),
            labels: Some(self.label.clone()),
            branch: self.branch.clone(),
            source_branch: self.source_branch.clone(),
            draft: Some(self.draft),
            fork: Some(self.fork),
            dialect: None,
        }
    }
}

fn parse_finding(text: &str) -> Result<(Category, Severity, String), &'static str> {
    let mut parts = text.splitn(3, ':');
    let (category, severity) = (parts.next(), parts.next());
    let category = Category::ALL.into_iter().find(|it| Some(it.name()) == category);
    let severity = Severity::DESCENDING.into_iter().find(|it| Some(it.name()) == severity);
    let (category, severity) = category.zip(severity).ok_or("write it as in `security:blocker`")?;
    Ok((category, severity, parts.next().unwrap_or_default().to_owned()))
}

fn render_explanation(explanation: &Explanation, verbose: bool) -> String {
    let is_relevant = |rule: &&RuleExplanation| {
        verbose || rule.owner != RuleOwner::BuiltIn || rule.status == RuleStatus::Fires
    };
    let (mut shown, hidden): (Vec<&RuleExplanation>, Vec<&RuleExplanation>) =
        explanation.rules.iter().partition(is_relevant);
    shown.sort_by_key(|rule| rule.status);
    let mut blocks: Vec<String> = shown.into_iter().map(render_rule).collect();
    blocks.extend(explanation.notes.iter().map(|note| format!("note: {}\n", to_single_line(note))));
    if !hidden.is_empty() {
        blocks.push(format!(
            "{DIM}Built-in rules that do not fire: {} (-v lists them).{DIM:#}\n",
            hidden.len()
        ));
    }
    blocks.join("\n")
}

fn render_rule(rule: &RuleExplanation) -> String {
    let (style, status) = match rule.status {
        RuleStatus::Fires => (AnsiColor::Green.on_default(), "fires"),
        RuleStatus::Undecided => (AnsiColor::Yellow.on_default(), "is undecided"),
        RuleStatus::DoesNotFire => (Style::new(), "does not fire"),
        RuleStatus::Off => (DIM, "is off"),
    };
    let mut text = format!("{BOLD}{}{BOLD:#} {style}{status}{style:#}\n", rule.name);
    for check in &rule.conditions {
        let mark = check.holds.map_or("?", |holds| if holds { "yes" } else { "no" });
        let _ = writeln!(text, "  {mark:5} {}: {}", check.condition, to_single_line(&check.detail));
    }
    if rule.status <= RuleStatus::Undecided {
        let _ = writeln!(text, "  then  {}", format_pairs(&rule.then));
    }
    for (heading, names) in [("files", &rule.files), ("asks", &rule.reviewers)] {
        let (first, more) = names.split_at(names.len().min(MAX_FILES_SHOWN));
        let more =
            if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        if !first.is_empty() {
            let _ = writeln!(text, "  {heading:5} {}{more}", to_single_line(&first.join(", ")));
        }
    }
    text
}
