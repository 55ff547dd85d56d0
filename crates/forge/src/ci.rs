//! The context of the current CI job, read from its environment.

use std::path::PathBuf;

use firstpass_types::ForgeKind;

use crate::{Error, FORGES, ForgeEvent};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CiRun {
    pub kind: ForgeKind,
    /// The API of the forge that runs the job.
    pub api_url: Option<String>,
    /// The CA certificates that the runner uses to verify that forge.
    pub ca_file: Option<PathBuf>,
    pub event: ForgeEvent,
    pub repository: String,
    /// The commit to scan in a scheduled or manual run. It need not be a pull request's head.
    pub commit: Option<String>,
    /// The files to append the job summary and the step's outputs to.
    pub summary_file: Option<PathBuf>,
    pub output_file: Option<PathBuf>,
    /// The run's web page.
    pub url: Option<String>,
    /// Triggered by a fork or Dependabot, so the job has no secrets and at most a read-only token.
    pub is_restricted: bool,
}

/// An empty variable counts as unset.
#[derive(Clone, Copy)]
pub(crate) struct CiEnvironment<'a>(&'a dyn Fn(&str) -> Option<String>);

impl CiEnvironment<'_> {
    pub fn get_optional(self, name: &str) -> Option<String> {
        (self.0)(name).filter(|value| !value.is_empty())
    }

    pub fn is_true(self, name: &str) -> bool {
        self.get_optional(name).is_some_and(|value| value == "true")
    }

    pub fn get_required(self, name: &str) -> Result<String, Error> {
        self.get_optional(name).ok_or_else(|| {
            Error::invalid(format!("{name} is not set"))
                .with_hint("the CI runner sets it; in a container, pass the job's variables on")
        })
    }
}

impl CiRun {
    /// Reads the variables and any event file that they name. None outside a CI job.
    pub fn from_environment(
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, Error> {
        let mut runs = FORGES.iter().map(|it| (it.read_ci_run)(CiEnvironment(variable)));
        runs.find_map(Result::transpose).transpose()
    }
}
