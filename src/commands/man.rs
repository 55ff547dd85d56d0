//! `firstpass man`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use clap::{Args, CommandFactory};
use clap_mangen::Man;

use crate::cli::Cli;
use crate::context::CommandContext;
use crate::failure::Failure;

#[derive(Args)]
#[command(after_help = "For your own account:\n  firstpass man ~/.local/share/man/man1")]
pub struct ManArgs {
    /// Where the pages go; it is made if it is missing
    folder: PathBuf,
}

pub fn run_man(context: &CommandContext, args: &ManArgs) -> Result<ExitCode, Failure> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let directory = context.dir.join(&args.folder);
    fs::create_dir_all(&directory).and_then(|()| write_pages(&root, &directory)).map_err(
        |error| {
            Failure::usage(format!("cannot write to {}: {error}", args.folder.display()))
                .hint("name a directory that you may write to")
        },
    )?;
    Ok(ExitCode::SUCCESS)
}

fn write_pages(command: &clap::Command, directory: &Path) -> io::Result<()> {
    let page = Man::new(command.clone()).source(concat!("firstpass ", env!("CARGO_PKG_VERSION")));
    let mut roff = Vec::new();
    page.render(&mut roff)?;
    // `.nf` preserves the line breaks of the examples and lists that follow the options.
    let roff = String::from_utf8_lossy(&roff).replace(".SH EXTRA\n", ".SH NOTES\n.nf\n");
    fs::write(directory.join(page.get_filename()), roff)?;
    let mut shown = command.get_subcommands().filter(|command| !command.is_hide_set());
    shown.try_for_each(|command| write_pages(command, directory))
}
