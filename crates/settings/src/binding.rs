//! Models that repositories are bound to, and the selection of the model that may read some code.

use crate::repos::{RepositoryMatcher, check_git_suffix, has_host};
use crate::{LoadedSettings, ModelSettings, Problem, Settings};

/// The value of `--use-model` that selects `[model]`.
const DEFAULT_MODEL: &str = "default";
/// The host of a repository that is named without one. It equals no host in a pattern.
const UNSPECIFIED_HOST: &str = "?";

/// A `[models.NAME]` section. It inherits nothing, so no other section can redirect its requests.
#[derive(Clone, Debug)]
pub struct NamedModel {
    pub label: String,
    /// The repositories whose code only this model may read.
    pub repos: Vec<String>,
    pub model: ModelSettings,
    pub missing_key: Option<Problem>,
}

impl NamedModel {
    /// The key of `repos`, such as `models.intranet.repos`.
    pub fn get_repos_key(&self) -> String {
        format!("models.{}.repos", self.label)
    }

    /// The entries of `repos` that are not exclusions.
    pub fn list_inclusions(&self) -> impl Iterator<Item = &str> {
        self.repos.iter().map(String::as_str).filter(|pattern| !pattern.starts_with('!'))
    }

    /// Fails for a pattern that can never match.
    pub fn compile_repos_for_hosts(&self, hosts: &[&str]) -> Result<RepositoryMatcher, Problem> {
        let key = self.get_repos_key();
        let repos = RepositoryMatcher::new(&key, &self.repos, hosts)?;
        self.repos.iter().try_for_each(|pattern| check_git_suffix(&key, pattern))?;
        Ok(repos)
    }

    pub fn assign_to_all_roles(&self, settings: &mut Settings) {
        (settings.model, settings.verifier) = (Some(self.model.clone()), None);
    }
}

/// A repository as a git remote, a forge or the user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepositoryName {
    /// In lower case.
    pub host: String,
    pub path: String,
}

impl RepositoryName {
    pub fn new(host: &str, path: &str) -> Self {
        Self { host: host.to_ascii_lowercase(), path: path.to_owned() }
    }

    /// Parses `[HOST/]OWNER/REPO`, with or without `.git`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_suffix(".git").unwrap_or(text);
        let is_valid =
            !text.contains(['*', '!']) && crate::repos::qualify_with_hosts(text, &[]).is_some();
        let (host, path) = match text.split_once('/')? {
            (host, path) if has_host(text, &[]) => (host, path),
            _ => (UNSPECIFIED_HOST, text),
        };
        is_valid.then(|| Self::new(host, path.trim()))
    }

    fn get_full_name(&self) -> String {
        format!("{}/{}", self.host, self.path)
    }
}

impl std::fmt::Display for RepositoryName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.host.as_str() {
            UNSPECIFIED_HOST => formatter.write_str(&self.path),
            _ => formatter.write_str(&self.get_full_name()),
        }
    }
}

/// A clone, directory or pull request that code is read from.
#[derive(Clone, Debug)]
pub struct CodeSource {
    /// For error messages.
    pub description: String,
    /// A clone has one for each remote. Empty if the repository is unknown.
    pub names: Vec<RepositoryName>,
}

/// The values of `--as-repository` and `--use-model`. Neither overrides a binding that matches.
#[derive(Clone, Debug, Default)]
pub struct BindingOverrides {
    pub repository: Option<RepositoryName>,
    pub model: Option<String>,
}

impl BindingOverrides {
    pub fn is_empty(&self) -> bool {
        self.repository.is_none() && self.model.is_none()
    }
}

impl Settings {
    pub fn has_bindings(&self) -> bool {
        self.named_models.iter().any(|model| model.list_inclusions().next().is_some())
    }

    /// The named model that must read `sources`, or `None` for the default model. Fails unless
    /// the result is certain.
    pub fn select_model(
        &self,
        sources: &[CodeSource],
        overrides: &BindingOverrides,
    ) -> Result<Option<&NamedModel>, Problem> {
        for model in &self.named_models {
            model.compile_repos_for_hosts(&[])?;
        }
        let declared = overrides.repository.as_slice();
        declared.iter().try_for_each(|name| self.require_host(name))?;
        let (mut bound_model, mut unbound_sources) = (self.find_bound_model(declared)?, Vec::new());
        for source in sources {
            match (bound_model, self.find_bound_model(&source.names)?) {
                (_, None) => unbound_sources.push(source),
                (Some(first), Some(second)) if first.label != second.label => {
                    return Err(Problem::new(format!(
                        "{} is bound to [models.{}], and other code of this run to [models.{}]",
                        source.description, second.label, first.label
                    ))
                    .with_hint("run one repository at a time, and check --as-repository"));
                }
                (_, model) => bound_model = model,
            }
        }
        if let Some(label) = &overrides.model {
            return self.select_requested_model(label, bound_model);
        }
        match &overrides.repository {
            Some(name) if bound_model.is_none() => self.check_near_miss(name)?,
            Some(_) => {}
            None => unbound_sources.into_iter().try_for_each(|it| self.check_unbound_source(it))?,
        }
        Ok(bound_model)
    }

    /// The bound repositories, if they exist, that `name` could be a fork of under a pattern such
    /// as `acme/*`. Each is a path on the host of `name`.
    pub fn list_possible_upstreams(&self, name: &RepositoryName) -> Vec<(&NamedModel, String)> {
        let mut upstreams = Vec::new();
        for model in &self.named_models {
            let Ok(repos) = model.compile_repos_for_hosts(&[&name.host]) else { continue };
            let paths = repos.list_possible_upstreams(&name.get_full_name());
            upstreams.extend(paths.into_iter().map(|path| (model, path)));
        }
        upstreams
    }

    /// The first section that matches any of `names`.
    fn find_bound_model(&self, names: &[RepositoryName]) -> Result<Option<&NamedModel>, Problem> {
        for model in &self.named_models {
            for name in names {
                if model.compile_repos_for_hosts(&[&name.host])?.matches(&name.get_full_name()) {
                    return Ok(Some(model));
                }
            }
        }
        Ok(None)
    }

    fn select_requested_model(
        &self,
        label: &str,
        bound_model: Option<&NamedModel>,
    ) -> Result<Option<&NamedModel>, Problem> {
        let requested_model = self.named_models.iter().find(|model| model.label == label);
        if requested_model.is_none() && label != DEFAULT_MODEL {
            let labels = self.named_models.iter().map(|model| model.label.as_str());
            let labels: Vec<&str> = labels.chain([DEFAULT_MODEL]).collect();
            return Err(Problem::new(format!(
                "--use-model {label:?} names no [models.NAME] section"
            ))
            .with_hint(format!("pass one of: {}", labels.join(", "))));
        }
        match bound_model {
            Some(model) if model.label != label => Err(Problem::new(format!(
                "this repository is bound to [models.{}], so --use-model {label} is refused",
                model.label
            ))
            .with_hint(format!("omit --use-model, or change `{}`", model.get_repos_key()))),
            _ => Ok(requested_model),
        }
    }

    /// Without its host, `name` cannot be compared with a pattern that has one.
    fn require_host(&self, name: &RepositoryName) -> Result<(), Problem> {
        let mut patterns = self.named_models.iter().flat_map(NamedModel::list_inclusions);
        match patterns.find(|pattern| has_host(pattern, &[])) {
            Some(pattern) if name.host == UNSPECIFIED_HOST => Err(Problem::new(format!(
                "--as-repository {name} has no host, and the model binding {pattern} has one"
            ))
            .with_hint(format!("pass --as-repository HOST/{name}"))),
            _ => Ok(()),
        }
    }

    fn check_unbound_source(&self, source: &CodeSource) -> Result<(), Problem> {
        if source.names.is_empty() && self.has_bindings() {
            return Err(describe_unidentified_code(&format!(
                "{} has no git remote that names a repository",
                source.description
            )));
        }
        for name in &source.names {
            self.check_near_miss(name)?;
            for model in &self.named_models {
                let repos = model.compile_repos_for_hosts(&[&name.host])?;
                if let Some(upstream) = repos.find_same_name(&name.get_full_name()) {
                    return Err(describe_possible_fork(name, upstream, model));
                }
            }
        }
        Ok(())
    }

    fn check_near_miss(&self, name: &RepositoryName) -> Result<(), Problem> {
        for model in &self.named_models {
            let repos = model.compile_repos_for_hosts(&[&name.host])?;
            if let Some(pattern) = repos.find_near_miss(&name.get_full_name()) {
                let pattern = pattern.trim_start_matches("?/");
                return Err(Problem::new(format!(
                    "{name} is not bound to [models.{}], but nearly matches its pattern {pattern}",
                    model.label
                ))
                .with_hint(format!(
                    "add \"{}\" to `{}`, or \"!{name}\" if this is another repository; for one \
                     run, pass --use-model {} or --use-model {DEFAULT_MODEL}",
                    name.path,
                    model.get_repos_key(),
                    model.label
                )));
            }
        }
        Ok(())
    }
}

/// The refusal to send code whose repository is unknown because of `cause`.
pub fn describe_unidentified_code(cause: &str) -> Problem {
    Problem::new(format!("cannot tell which model may read this code: {cause}")).with_hint(format!(
        "pass --as-repository [HOST/]OWNER/REPO, or --use-model with the NAME of a [models.NAME] \
         section or `{DEFAULT_MODEL}`"
    ))
}

/// The refusal to send the code of `name`, which has the name of the bound repository `upstream`.
pub fn describe_possible_fork(
    name: &RepositoryName,
    upstream: &str,
    model: &NamedModel,
) -> Problem {
    Problem::new(format!(
        "{name} may be a fork of {upstream}, which is bound to [models.{}]",
        model.label
    ))
    .with_hint(format!(
        "add \"{}\" to `{}`, or \"!{name}\" if it is unrelated; for one run, pass --as-repository \
         [HOST/]OWNER/REPO, --use-model {} or --use-model {DEFAULT_MODEL}",
        name.path,
        model.get_repos_key(),
        model.label
    ))
}

impl LoadedSettings {
    /// Replaces the default model and the verifier with `model`.
    pub fn apply_named_model(&mut self, model: NamedModel) {
        model.assign_to_all_roles(&mut self.settings);
        (self.binding, self.missing_key) = (Some(model.label), model.missing_key);
    }

    /// For a server, which may need any of the models.
    pub fn list_missing_keys(&self) -> impl Iterator<Item = &Problem> {
        let named = self.settings.named_models.iter().flat_map(|it| &it.missing_key);
        self.missing_key.iter().chain(named)
    }
}
