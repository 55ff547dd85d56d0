//! Detects the Actions jobs of Gitea and Forgejo, which use GitHub's variables.

use firstpass_types::ForgeKind;

use crate::ci::CiEnvironment;
use crate::github::read_actions_run;
use crate::{CiRun, Error};

pub(super) fn read_ci_run(environment: CiEnvironment) -> Result<Option<CiRun>, Error> {
    if !environment.is_true("GITEA_ACTIONS") && !environment.is_true("FORGEJO_ACTIONS") {
        return Ok(None);
    }
    read_actions_run(ForgeKind::Gitea, environment)
}
