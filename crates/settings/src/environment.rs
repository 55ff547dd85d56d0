//! The variables that settings are read from, as a plain value.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::kind::BaseDirectories;
use crate::problem::{Origin, Problem};
use crate::{SettingsFile, env_file};

/// Names the operator's file, as `--config` does.
pub(crate) const CONFIG_VARIABLE: &str = "FIRSTPASS_CONFIG";

/// The HTTP client reads these from the process environment, so an env file cannot set them.
const PROCESS_ONLY_VARIABLES: [(&str, &str); 4] = [
    ("HTTPS_PROXY", "FIRSTPASS_MODEL_PROXY"),
    ("HTTP_PROXY", "FIRSTPASS_MODEL_PROXY"),
    ("ALL_PROXY", "FIRSTPASS_MODEL_PROXY"),
    ("SSL_CERT_FILE", "FIRSTPASS_MODEL_CA_FILE"),
];

/// Process variables, which override those of an env file. An empty variable counts as unset.
#[derive(Clone, Default)]
pub struct Environment {
    pub(crate) process: Variables,
    pub(crate) file: Variables,
    pub(crate) warnings: Vec<Problem>,
}

pub(crate) type Variables = BTreeMap<String, Variable>;

#[derive(Clone)]
pub(crate) struct Variable {
    pub text: String,
    pub origin: Origin,
}

impl Environment {
    pub fn new(
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let real = variables
            .into_iter()
            .map(|(name, text)| (name.into(), text.into()))
            .filter(|(_, text)| !text.trim().is_empty())
            .map(|(name, text)| (name.clone(), Variable { text, origin: Origin::Variable(name) }))
            .collect();
        Self { process: real, ..Self::default() }
    }

    /// Adds the variables of an env file. The process's own environment stays as it is.
    pub fn with_file(mut self, file: &SettingsFile) -> Result<Self, Problem> {
        (self.file, self.warnings) = env_file::parse_env_file(file, &self.process)?;
        for (name, variable) in
            self.file.iter().filter(|(name, _)| !self.process.contains_key(*name))
        {
            if let Some((_, replacement)) =
                PROCESS_ONLY_VARIABLES.iter().find(|(n, _)| n.eq_ignore_ascii_case(name))
            {
                let warning = Problem::new(format!("{name} has no effect in an env file"));
                let hint = format!("export it, or write {replacement} instead");
                self.warnings.push(warning.with_origin(&variable.origin).with_hint(hint));
            }
        }
        Ok(self)
    }

    /// The operator's file, if a variable names one; a relative path starts from `dir`.
    pub fn get_configured_file_path(&self, dir: &Path) -> Option<PathBuf> {
        self.get_text(CONFIG_VARIABLE).map(|path| self.get_base_directories(dir).resolve_path(path))
    }

    /// The default path of the operator's file.
    pub fn get_default_file_path(&self) -> Option<PathBuf> {
        self.get_user_directory("XDG_CONFIG_HOME", "APPDATA", ".config")
            .map(|dir| dir.join("config.toml"))
    }

    pub(crate) fn get_default_data_dir(&self) -> Option<PathBuf> {
        self.get_user_directory("XDG_DATA_HOME", "LOCALAPPDATA", ".local/share")
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Variable> {
        self.process.get(name).or_else(|| self.file.get(name))
    }

    pub(crate) fn get_base_directories<'a>(&'a self, base: &'a Path) -> BaseDirectories<'a> {
        BaseDirectories { base, home: self.get_absolute_path("HOME") }
    }

    fn get_text(&self, name: &str) -> Option<&str> {
        self.get(name).map(|variable| variable.text.trim())
    }

    /// Ignores a relative path: it would let the repository in the working directory supply the
    /// operator's file.
    fn get_absolute_path(&self, name: &str) -> Option<&Path> {
        self.get_text(name).map(Path::new).filter(|path| path.is_absolute())
    }

    fn get_user_directory(&self, xdg: &str, windows: &str, below_home: &str) -> Option<PathBuf> {
        let named = self
            .get_absolute_path(xdg)
            .or_else(|| self.get_absolute_path(windows))
            .map(Path::to_owned);
        Some(
            named
                .or_else(|| Some(self.get_absolute_path("HOME")?.join(below_home)))?
                .join("firstpass"),
        )
    }
}
