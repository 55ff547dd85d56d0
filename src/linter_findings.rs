//! Reads the reports of other linters that `--findings` names.

use std::fs::File;
use std::path::{Path, PathBuf};

use firstpass_tools::findings::{self, LinterFinding};

use crate::context::CommandContext;
use crate::failure::Failure;

pub fn read_reports(
    context: &CommandContext,
    paths: &[PathBuf],
) -> Result<Vec<LinterFinding>, Failure> {
    let mut all = Vec::new();
    for path in paths {
        all.extend(read_report(context, path).map_err(|cause| {
            let name = if is_stdin(path) { Path::new("standard input") } else { path };
            Failure::usage(format!("cannot read the findings in {}: {cause}", name.display())).hint(
                "give --findings a linter's SARIF or rdjsonl, as from `ruff check --output-format sarif`",
            )
        })?);
    }
    Ok(all)
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn read_report(
    context: &CommandContext,
    path: &Path,
) -> Result<Vec<LinterFinding>, findings::Error> {
    let root = context.find_root().to_string_lossy();
    if is_stdin(path) {
        return findings::read_findings(std::io::stdin().lock(), &root);
    }
    let file = File::open(context.dir.join(path));
    let mut found = findings::read_findings(
        file.map_err(|it| findings::Error::Broken(it.to_string()))?,
        &root,
    )?;
    // rdjsonl need not name its linter.
    for finding in found.iter_mut().filter(|it| it.linter.is_empty()) {
        finding.linter = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    }
    Ok(found)
}
