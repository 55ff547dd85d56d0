//! `firstpass init`

mod preset;
mod workflow;

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use clap::Args;
use firstpass_settings::{REPOSITORY_FILE, render_repository_template};

use self::preset::Preset;
use self::workflow::WorkflowOptions;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::streams::{self, MessageLevel};

const ENV_FILE: &str = ".env";

#[derive(Args)]
pub struct InitArgs {
    /// The model's provider; asked for on a terminal
    #[arg(long, ignore_case = true)]
    preset: Option<Preset>,
    /// The model, instead of the preset's own choice
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// Write a GitHub Actions workflow too, as is done anyway with a remote on github.com
    #[arg(long)]
    github: bool,
    /// Write a GitLab CI job too, as is done anyway with a .gitlab-ci.yml or a remote on gitlab.*
    #[arg(long)]
    gitlab: bool,
    /// Write a Gitea or Forgejo Actions workflow too, as is done anyway with a remote on gitea.* or forgejo.*
    #[arg(long, alias = "forgejo")]
    gitea: bool,
    /// The directory that CI takes the binary's archive from, such as an internal mirror
    #[arg(long, value_name = "URL", value_parser = workflow::parse_download_url)]
    download_url: Option<String>,
    /// The copy of this project that the workflow uses [default: a placeholder]
    #[arg(long, value_name = "OWNER/REPO@TAG", value_parser = workflow::parse_action)]
    action: Option<String>,
    /// Replace existing settings files. An existing .env is always kept
    #[arg(long)]
    force: bool,
}

pub fn run_init(context: &CommandContext, args: &InitArgs) -> Result<ExitCode, Failure> {
    let config = context.get_config_path().ok_or_else(|| {
        Failure::usage("there is no home directory for the operator's file")
            .hint("name one with --config")
    })?;
    let preset = args.preset.map_or_else(Preset::prompt_user, Ok)?;
    let model = args.model.as_deref().unwrap_or(preset.get_default_model());
    let root = context.find_root();
    let name = |path: &Path| path.strip_prefix(&context.dir).unwrap_or(path).display().to_string();
    let write = |path: &Path, text: &str, policy: WritePolicy| -> Result<bool, Failure> {
        let written =
            create_file(path, text, policy).map_err(|error| create_write_error(path, &error))?;
        let outcome = match policy {
            _ if written => format!("wrote {}\n", name(path)),
            WritePolicy::Private => format!("kept  {}\n", name(path)),
            _ => format!("kept  {} (--force replaces it)\n", name(path)),
        };
        streams::write_stdout(&outcome).map(|()| written)
    };

    let policy = if args.force { WritePolicy::Replace } else { WritePolicy::Keep };
    let applied = write(&config, &preset.render_operator_file(model), policy)?;
    write(&root.join(REPOSITORY_FILE), &render_repository_template(), policy)?;
    // Git must ignore the file before anyone can put a key in it.
    ignore_env_file(root)?;
    let env_file = root.join(ENV_FILE);
    write(&env_file, &preset.render_env_file(), WritePolicy::Private)?;
    let (action, download_url) = (args.action.as_deref(), args.download_url.as_deref());
    let options = WorkflowOptions { preset, model, action, download_url };
    let workflows = [
        (args.github || action.is_some() || workflow::is_on_github(root))
            .then(|| options.render_github()),
        (args.gitlab || workflow::is_on_gitlab(root)).then(|| options.render_gitlab(root)),
        (args.gitea || workflow::is_on_gitea(root)).then(|| options.render_gitea(root)),
    ];
    let mut for_ci = String::new();
    for workflow in workflows.into_iter().flatten() {
        if write(&root.join(workflow.file), &workflow.text, policy)? {
            for_ci += "\nFor pull requests:\n";
            for_ci.extend(workflow.steps.iter().map(|step| format!("  - {step}\n")));
        }
    }

    if !applied {
        // The steps below are for the preset's model, and the file may name another.
        streams::write_stdout(&format!(
            "\nThe preset was not applied: {} exists.\n\
             Edit its [model], or delete it and run this again.\n{for_ci}",
            name(&config)
        ))?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut command = String::from("firstpass");
    if context.has_explicit_config() {
        command += &format!(" --config {}", name(&config));
    }
    let first_step = if preset.needs_key() {
        command += &format!(" --env-file {}", name(&env_file));
        format!(
            "Set LLM_API_KEY in {}, which is read only with --env-file; or export it.",
            name(&env_file)
        )
    } else {
        format!(
            "Run `ollama pull {model}`. No key is needed; {ENV_FILE} is read only with --env-file."
        )
    };
    streams::write_stdout(&format!(
        "\nNext:\n  1. {first_step}\n  2. Test the set-up:    {command} doctor\n  \
         3. Review your branch: {command} review\n{for_ci}"
    ))?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Clone, Copy, PartialEq)]
enum WritePolicy {
    Keep,
    Replace,
    /// Mode 0600 and never replaced, since the file may hold the only copy of an API key.
    Private,
}

/// Returns whether the file was written. Never follows a symlink at `path`.
fn create_file(path: &Path, text: &str, policy: WritePolicy) -> io::Result<bool> {
    if policy != WritePolicy::Replace && path.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let directory = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(directory)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    if policy == WritePolicy::Private {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    options.write(true).create_new(true);
    // The old file stays until the new one is complete.
    let mut temporary_file =
        tempfile::Builder::new().make_in(directory, |path| options.open(path))?;
    temporary_file.write_all(text.as_bytes())?;
    temporary_file.persist(path)?;
    Ok(true)
}

fn ignore_env_file(root: &Path) -> Result<(), Failure> {
    let git = |args: &[&str]| {
        let output = Command::new("git").args(args).arg(ENV_FILE).current_dir(root).output();
        output.ok().and_then(|output| output.status.code())
    };
    if git(&["ls-files", "--error-unmatch"]) == Some(0) {
        let hint = "run `git rm --cached .env` before you put a key in it";
        streams::print_diagnostic(
            MessageLevel::Warning,
            "git tracks .env, so ignoring it has no effect",
            Some(hint),
        );
    }
    let path = root.join(".gitignore");
    let linked = path.is_symlink();
    let old = if linked { Vec::new() } else { fs::read(&path).unwrap_or_default() };
    let ignored = match git(&["check-ignore", "--quiet", "--no-index"]) {
        Some(0) => true,
        Some(1) => false,
        // There is no repository yet, or no git.
        _ => String::from_utf8_lossy(&old).lines().any(|line| line == ENV_FILE),
    };
    if ignored {
        return Ok(());
    }
    if linked || old.contains(&0) {
        return Err(Failure::usage(
            "git cannot use this .gitignore: it is a link, or is not UTF-8",
        )
        .hint("make it a plain UTF-8 file, then run `firstpass init` again"));
    }
    let newline = if old.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    let separator = if old.last().is_none_or(|last| *last == b'\n') { "" } else { newline };
    let file = OpenOptions::new().append(true).create(true).open(&path);
    file.and_then(|mut file| write!(file, "{separator}{ENV_FILE}{newline}"))
        .map_err(|error| create_write_error(&path, &error))?;
    streams::write_stdout("added .env to .gitignore\n")
}

fn create_write_error(path: &Path, error: &io::Error) -> Failure {
    Failure::usage(format!("cannot write {}: {error}", path.display()))
}
