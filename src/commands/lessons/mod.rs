//! `firstpass lessons`: lists and exports a running server's lessons through its API.

mod merge;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use firstpass_api::v1::{Lesson, LessonExport};
use firstpass_settings::edit_file;
use serde_json::json;

use self::merge::merge_lessons;
use crate::context::CommandContext;
use crate::failure::Failure;
use crate::server_flags::ServerFlags;
use crate::streams;
use crate::terminal::{self, table::render_table};

#[derive(Args)]
pub struct LessonsArgs {
    #[command(subcommand)]
    action: LessonsAction,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Subcommand)]
enum LessonsAction {
    /// List lessons, newest first
    List {
        /// OWNER/REPO or HOST/OWNER/REPO
        #[arg(long)]
        repo: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a repository's lessons as the file that CI and the terminal read
    Export {
        /// OWNER/REPO or HOST/OWNER/REPO
        #[arg(long)]
        repo: String,
        /// Merge into this file instead; reviews read .firstpass/lessons.toml
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

pub async fn run_lessons(
    context: &CommandContext,
    args: &LessonsArgs,
) -> Result<ExitCode, Failure> {
    let client = args.server.create_client(context)?;
    let text = match &args.action {
        LessonsAction::List { repo, json } => {
            let query = [("repo", repo.clone())];
            let lessons: Vec<Lesson> =
                client.list_items("lessons", "lessons", &query, usize::MAX).await?;
            match json {
                true => terminal::render_json(&json!({"lessons": lessons})),
                false => render_lessons(lessons),
            }
        }
        LessonsAction::Export { repo, output } => {
            let export: LessonExport =
                client.get("lessons/export", &[("repo", Some(repo.clone()))]).await?;
            match output {
                None => export.text,
                Some(path) => {
                    let (name, count) = (path.display().to_string(), export.count);
                    edit_file(&context.dir.join(path), &name, |text| {
                        merge_lessons(&name, text, &export)
                    })?;
                    let lessons = if count == 1 { "lesson" } else { "lessons" };
                    format!("Wrote {count} {lessons} to {name}. Commit it to the base branch.\n")
                }
            }
        }
    };
    streams::write_stdout(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn render_lessons(lessons: Vec<Lesson>) -> String {
    if lessons.is_empty() {
        return "No lessons yet.\n".to_owned();
    }
    let heading = ["ID", "PULL REQUEST", "FROM", "PATH", "CLAIM"].map(str::to_owned);
    let row = |Lesson { id, repo, number, source, text, .. }| {
        [id.to_string(), format!("{repo}#{number}"), source.to_string(), text.path, text.title]
    };
    render_table(std::iter::once(heading).chain(lessons.into_iter().map(row)))
}
