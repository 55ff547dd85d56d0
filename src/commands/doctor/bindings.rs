//! Tests of the model bindings and of the server's lists of repositories.

use firstpass_probe::{BindingPattern, BindingStatus};
use firstpass_pull_request::ForgeHost;
use firstpass_settings::LoadedSettings;
use firstpass_settings::check_grants;
use firstpass_settings::repos::RepositoryMatcher;

use super::{TestReporter, print_note, print_skipped};
use crate::binding::{CodeOrigin, ModelUse, apply_binding, identify_directory};
use crate::context::CommandContext;
use crate::failure::Failure;

const TEST_NAME: &str = "bindings";

pub async fn run_tests(
    context: &CommandContext,
    loaded: &mut LoadedSettings,
    is_offline: bool,
    tests: &mut TestReporter,
) -> Result<(), Failure> {
    let settings = loaded.settings.clone();
    // The forge test reports a section that cannot be used.
    let forges = ForgeHost::connect_all(&settings).unwrap_or_default();
    let hosts: Vec<&str> = forges.iter().map(ForgeHost::name).collect();
    // Only a server has an allowlist.
    if !settings.server.repos.is_empty()
        && let Err(problem) = check_grants(&settings, &hosts)
    {
        tests.record_result("allowlist", Err(problem.into()))?;
    }
    if settings.named_models.is_empty() {
        return Ok(());
    }
    let mut models = settings.named_models.iter();
    let allowlist = models
        .try_for_each(|model| model.compile_repos_for_hosts(&hosts).map(drop))
        .and_then(|()| RepositoryMatcher::new("server.repos", &settings.server.repos, &hosts));
    let allowlist = match allowlist {
        Ok(allowlist) => allowlist,
        Err(problem) => return tests.record_result(TEST_NAME, Err(problem.into())).map(drop),
    };

    let clone = identify_directory(context.find_root());
    let (forges, mut verified_count) = (if is_offline { &[][..] } else { &forges[..] }, 0);
    for pattern in BindingPattern::list_all(&settings, &hosts) {
        let status = if clone.names.iter().any(|name| pattern.matches_name(name)) {
            BindingStatus::Verified
        } else {
            pattern.verify_binding(&allowlist, forges).await
        };
        match status {
            BindingStatus::Verified => verified_count += 1,
            BindingStatus::Unverified(cause) => print_skipped(TEST_NAME, &cause)?,
            BindingStatus::Unmatched(problem) => {
                tests.record_result(TEST_NAME, Err(problem.into()))?;
            }
        }
    }
    if verified_count > 0 {
        tests.record_result(
            TEST_NAME,
            Ok(format!("patterns that match a repository: {verified_count}")),
        )?;
    }

    let overrides = &context.binding_overrides;
    if clone.names.is_empty() && overrides.is_empty() {
        if settings.has_bindings() {
            print_note(
                "there is no git remote, so a review here needs --as-repository or --use-model",
            )?;
        }
        return Ok(());
    }
    let result = if is_offline {
        settings.select_model(&[clone], overrides).map(drop).map_err(Failure::from)
    } else {
        apply_binding(context, loaded, CodeOrigin::Sources(&[clone]), ModelUse::SendsCode)
    };
    result.or_else(|failure| tests.record_result("this clone", Err(failure)).map(drop))
}
