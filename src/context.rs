//! The context of every command: the working directory and the sources of the settings.

use std::path::{Path, PathBuf};

use firstpass_settings::{
    BindingOverrides, Environment, LoadedSettings, SettingsFile, SettingsSources,
    find_misnamed_files, load_settings,
};

use crate::cli::{GlobalFlags, ReviewFlags};
use crate::failure::Failure;
use crate::streams::{self, MessageLevel};

#[derive(Clone)]
pub struct CommandContext {
    /// The absolute working directory, after `-C`. Relative paths on the command line start here.
    pub dir: PathBuf,
    pub quiet: bool,
    pub verbose: bool,
    pub binding_overrides: BindingOverrides,
    pub environment: Environment,
    pub env_file: Option<PathBuf>,
    /// The operator's file, if a flag or a variable names one.
    named_config: Option<PathBuf>,
    /// An operator file fetched from a forge, which replaces the local one.
    fetched_config: Option<SettingsFile>,
}

impl CommandContext {
    pub fn new(flags: GlobalFlags) -> Result<Self, Failure> {
        let dir = resolve_working_directory(flags.dir.as_deref())?;
        let mut environment = read_process_environment();
        if let Some(path) = &flags.env_file {
            let name = path.display().to_string();
            let file = SettingsFile::read(&dir.join(path), &name)?.ok_or_else(|| {
                Failure::usage(format!("the env file {name} does not exist"))
                    .hint("`firstpass init` writes a .env")
            })?;
            environment = environment.with_file(&file)?;
        }
        let named_config = flags
            .config
            .map(|path| dir.join(path))
            .or_else(|| environment.get_configured_file_path(&dir));
        let env_file = flags.env_file.map(|path| dir.join(path));
        Ok(Self {
            dir,
            quiet: flags.quiet,
            verbose: flags.verbose > 0,
            binding_overrides: BindingOverrides {
                repository: flags.as_repository,
                model: flags.use_model,
            },
            environment,
            env_file,
            named_config,
            fetched_config: None,
        })
    }

    pub fn with_operator_file(&self, file: SettingsFile) -> Self {
        Self { fetched_config: Some(file), ..self.clone() }
    }

    /// The root of the repository around the working directory, or else that directory itself.
    pub fn find_root(&self) -> &Path {
        find_clone_root(&self.dir).unwrap_or(&self.dir)
    }

    /// The path of the operator's file, which need not exist. `None` without a home directory.
    pub fn get_config_path(&self) -> Option<PathBuf> {
        self.named_config.clone().or_else(|| self.environment.get_default_file_path())
    }

    /// Warns that `.env` is not loaded, for commands that need the server's settings.
    pub fn warn_of_unread_env_file(&self) {
        if !self.quiet && self.env_file.is_none() && self.dir.join(".env").is_file() {
            let hint = "if it sets the database, the data directory or the admin token, add --env-file .env";
            let problem = "`serve` reads this directory's .env, and this command does not";
            streams::print_diagnostic(MessageLevel::Warning, problem, Some(hint));
        }
    }

    pub fn has_explicit_config(&self) -> bool {
        self.named_config.is_some()
    }

    /// Loads the settings with their origins. A missing API key is not an error here.
    pub fn load_settings(&self, flags: &ReviewFlags) -> Result<LoadedSettings, Failure> {
        self.load_with_repository(SettingsFile::read_repository(self.find_root())?.as_ref(), flags)
    }

    /// Like [`Context::load_settings`], but ignores the working directory's repository file.
    pub fn load_without_repository(&self, flags: &ReviewFlags) -> Result<LoadedSettings, Failure> {
        self.load_with_repository(None, flags)
    }

    /// Like [`Context::load_settings`], with `repository` as the repository's settings file, such
    /// as the version on a base branch.
    pub fn load_with_repository(
        &self,
        repository: Option<&SettingsFile>,
        flags: &ReviewFlags,
    ) -> Result<LoadedSettings, Failure> {
        let loaded = self.load_silently(repository, flags)?;
        if !self.quiet {
            let misnamed =
                find_misnamed_files(&self.dir, self.find_root(), self.get_config_path().as_deref());
            for warning in misnamed.iter().chain(&loaded.warnings) {
                streams::print_diagnostic(
                    MessageLevel::Warning,
                    &warning.to_string(),
                    warning.hint(),
                );
            }
        }
        Ok(loaded)
    }

    /// Prints no warnings, for callers that load the settings again later.
    pub fn load_silently(
        &self,
        repository: Option<&SettingsFile>,
        flags: &ReviewFlags,
    ) -> Result<LoadedSettings, Failure> {
        Ok(load_settings(SettingsSources {
            dir: &self.dir,
            operator: self.read_config()?.as_ref(),
            repository,
            environment: &self.environment,
            flags: &flags.list_overrides(),
        })?)
    }

    fn read_config(&self) -> Result<Option<SettingsFile>, Failure> {
        if self.fetched_config.is_some() {
            return Ok(self.fetched_config.clone());
        }
        let Some(path) = self.get_config_path() else { return Ok(None) };
        let name = path.strip_prefix(&self.dir).unwrap_or(&path).display().to_string();
        match SettingsFile::read(&path, &name)? {
            None if self.has_explicit_config() => {
                Err(Failure::usage(format!("the settings file {name} does not exist"))
                    .hint("check --config and FIRSTPASS_CONFIG, or write it with `firstpass init`"))
            }
            file => Ok(file),
        }
    }
}

pub fn find_clone_root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|dir| dir.join(".git").exists())
}

fn resolve_working_directory(requested_path: Option<&Path>) -> Result<PathBuf, Failure> {
    let requested_path = requested_path.unwrap_or(Path::new("."));
    // Canonicalize, so that the directory's ancestors are the same as for git.
    match requested_path.canonicalize() {
        Ok(dir) if dir.is_dir() => Ok(dir),
        Ok(_) => Err(Failure::usage(format!("{} is not a directory", requested_path.display()))),
        Err(error) => {
            Err(Failure::usage(format!("cannot work in {}: {error}", requested_path.display())))
        }
    }
}

fn read_process_environment() -> Environment {
    let home = std::env::home_dir().map(|home| ("HOME".into(), home.into_os_string()));
    let variables = std::env::vars_os().chain(home);
    Environment::new(variables.map(|(name, value)| {
        // Variable names are case-insensitive on Windows, which spells `PATH` as `Path`.
        let name = if cfg!(windows) { name.to_ascii_uppercase() } else { name };
        (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
    }))
}
