//! Rejects restricting repository patterns that could never match.

use firstpass_settings::{Problem, Settings};

use crate::repos::{check_git_suffix, qualify_with_hosts};

/// With a misspelt host or a `.git` suffix, a restricting pattern has no effect: the repository's
/// code would go to the default model, or be reviewed, commented on or approved.
pub fn validate_patterns(settings: &Settings, hosts: &[&str]) -> Result<(), Problem> {
    let check = |setting: &str, pattern: &str| {
        let names = qualify_with_hosts(pattern.trim_start_matches('!'), hosts).unwrap_or_default();
        if names.iter().all(|name| name.split('/').next().is_some_and(|it| hosts.contains(&it))) {
            return check_git_suffix(setting, pattern);
        }
        Err(Problem::new(format!("{pattern} in `{setting}` is on no configured forge"))
            .with_hint(format!("begin it with {}, or remove it", hosts.join(" or "))))
    };
    let all = |setting: &str, list: &[String]| list.iter().try_for_each(|it| check(setting, it));
    let exclusions = |setting: &str, list: &[String]| {
        list.iter().filter(|it| it.starts_with('!')).try_for_each(|it| check(setting, it))
    };
    exclusions("server.repos", &settings.server.repos)?;
    all("server.shadow", &settings.server.shadow)?;
    all("server.no_approval", &settings.server.no_approval)?;
    for model in &settings.named_models {
        all(&model.get_repos_key(), &model.repos)?;
    }
    for channel in &settings.channels {
        exclusions(&format!("channels.{}.repos", channel.name), &channel.repos)?;
    }
    for tool in &settings.tools {
        exclusions(&format!("tools.{}.repos", tool.name), &tool.repos)?;
    }
    Ok(())
}
