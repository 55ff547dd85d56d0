//! Identifies the repository of the code that a command reads, and applies its model binding.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use firstpass_change::{Blob, FileStatus, Target};
use firstpass_forge::RemoteAddress;
use firstpass_probe::check_repository_exists;
use firstpass_pull_request::ForgeHost;
use firstpass_settings::{
    CodeSource, LoadedSettings, NamedModel, RepositoryName, Settings, describe_possible_fork,
    describe_unidentified_code,
};

use crate::context::{CommandContext, find_clone_root};
use crate::failure::Failure;
use crate::remotes::list_remotes;
use crate::streams;

const UPSTREAM_LOOKUP_TIMEOUT: Duration = Duration::from_secs(30);

/// The code that a command reads.
#[derive(Clone, Copy)]
pub enum CodeOrigin<'a> {
    /// The clone around the working directory.
    WorkingDirectory,
    /// The clones around these absolute paths.
    Paths(&'a [PathBuf]),
    /// A diff, which may come from another repository than the working directory's.
    Diff(&'a [u8]),
    /// A host and the path of a repository on it.
    Repository(&'a str, &'a str),
    Sources(&'a [CodeSource]),
}

/// Whether a command sends code to the model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModelUse {
    SendsCode,
    /// It reads only the model's settings, so an uncertain binding is not an error.
    SettingsOnly,
}

/// Parses the value of `--as-repository`.
pub fn parse_repository_name(text: &str) -> Result<RepositoryName, &'static str> {
    let name = if text.contains("://") || text.contains('@') {
        RemoteAddress::parse(text).map(|it| RepositoryName::new(&it.host, &it.repository))
    } else {
        RepositoryName::parse(text)
    };
    name.ok_or("expected OWNER/REPO, HOST/OWNER/REPO or a clone URL")
}

/// Replaces the default model in `loaded` with the one that the code of `origin` is bound to.
pub fn apply_binding(
    context: &CommandContext,
    loaded: &mut LoadedSettings,
    origin: CodeOrigin<'_>,
    model_use: ModelUse,
) -> Result<(), Failure> {
    let (settings, overrides) = (&loaded.settings, &context.binding_overrides);
    if settings.named_models.is_empty() && overrides.model.is_none() {
        return Ok(());
    }
    let sources = origin.list_sources(context);
    let model = match settings.select_model(&sources, overrides) {
        Err(_) if model_use == ModelUse::SettingsOnly => None,
        selection => selection?.cloned(),
    };
    if let Some(model) = model {
        loaded.apply_named_model(model);
    } else if model_use == ModelUse::SendsCode && overrides.is_empty() && settings.has_bindings() {
        if let CodeOrigin::Diff(diff) = origin {
            check_diff_matches_clone(context, diff)?;
        }
        let mut names = sources.iter().flat_map(|source| &source.names);
        names.try_for_each(|name| check_upstreams(settings, name))?;
    }
    Ok(())
}

/// Prints the named model that [`apply_binding`] selected, if any.
pub fn announce_binding(context: &CommandContext, loaded: &LoadedSettings) {
    if let Some(label) = loaded.binding.as_ref().filter(|_| !context.quiet) {
        streams::write_stderr(&format!("This repository is bound to [models.{label}].\n"));
    }
}

/// The clone or directory `directory`, with the repositories that its remotes name.
pub fn identify_directory(directory: &Path) -> CodeSource {
    let remotes = list_remotes(directory).into_iter();
    let mut names = Vec::from_iter(remotes.map(|it| RepositoryName::new(&it.host, &it.repository)));
    names.dedup();
    CodeSource { description: directory.display().to_string(), names }
}

impl CodeOrigin<'_> {
    fn list_sources(self, context: &CommandContext) -> Vec<CodeSource> {
        match self {
            Self::WorkingDirectory | Self::Diff(_) | Self::Paths([]) => {
                vec![identify_directory(context.find_root())]
            }
            Self::Paths(paths) => {
                let directories = BTreeSet::from_iter(paths.iter().filter_map(|it| it.parent()));
                let roots = directories.into_iter().map(|it| find_clone_root(it).unwrap_or(it));
                BTreeSet::from_iter(roots).into_iter().map(identify_directory).collect()
            }
            Self::Repository(host, path) => {
                let name = RepositoryName::new(host, path);
                vec![CodeSource { description: name.to_string(), names: vec![name] }]
            }
            Self::Sources(sources) => sources.to_vec(),
        }
    }
}

/// The clone's remotes identify `diff` only if every file that it edits matches the clone or, if it
/// edits none, every file that it names is in the clone.
fn check_diff_matches_clone(context: &CommandContext, diff: &[u8]) -> Result<(), Failure> {
    let source = firstpass_change::open_change(&context.dir, Target::Diff(diff.to_vec()))?;
    let (edited, others): (Vec<_>, Vec<_>) = source.change.files.iter().partition(|file| {
        !file.hunks.is_empty() && !matches!(file.status, FileStatus::Added | FileStatus::Deleted)
    });
    let foreign_file = if edited.is_empty() {
        others.into_iter().find(|file| !context.find_root().join(&file.path).exists())
    } else {
        edited
            .into_iter()
            .find(|file| !matches!(source.new.read_path(&file.path), Ok(Blob::Text(_))))
    };
    let Some(file) = foreign_file else { return Ok(()) };
    let root = context.find_root().display();
    let cause = format!("the diff of {:?} does not match the clone at {root}", file.path);
    Err(describe_unidentified_code(&cause).into())
}

/// A pattern such as `acme/*` lists no names, so the forge is asked whether it covers a repository
/// with the name of `name`. A forge without credentials is not contacted.
fn check_upstreams(settings: &Settings, name: &RepositoryName) -> Result<(), Failure> {
    let upstreams = settings.list_possible_upstreams(name);
    if upstreams.is_empty() {
        return Ok(());
    }
    let remote = RemoteAddress { host: name.host.clone(), repository: name.path.clone() };
    for section in settings.forges.iter().filter(|section| section.has_credentials()) {
        let host = ForgeHost::new(settings, section)?;
        if host.resolve_repository(&remote).is_some() {
            // The callers are synchronous code on a runtime's thread, which cannot enter another.
            return std::thread::scope(|scope| {
                let lookup = scope.spawn(|| look_up_upstreams(&host, name, &upstreams));
                lookup.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
        }
    }
    Ok(())
}

fn look_up_upstreams(
    host: &ForgeHost,
    name: &RepositoryName,
    upstreams: &[(&NamedModel, String)],
) -> Result<(), Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    for (model, path) in upstreams {
        let lookup = runtime.block_on(async {
            tokio::time::timeout(UPSTREAM_LOOKUP_TIMEOUT, check_repository_exists(host, path)).await
        });
        let cause = match lookup {
            Ok(Ok(false)) => continue,
            Ok(Ok(true)) => return Err(describe_possible_fork(name, path, model).into()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("timed out after {UPSTREAM_LOOKUP_TIMEOUT:?}"),
        };
        let cause = format!("{name} may be a fork of {path}, whose lookup failed ({cause})");
        return Err(describe_unidentified_code(&cause).into());
    }
    Ok(())
}
