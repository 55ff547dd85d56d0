//! Webhooks' bodies, CI jobs' events, and the addresses of pull requests and remotes.
//!
//! The first line is the event's name, or an address. The rest is the body, or `NAME=value` lines.

use firstpass_forge::{CiRun, ForgeEvent, PullAddress, RemoteAddress, parse_event};
use firstpass_types::ForgeKind;

use crate::write_temp_file;

pub fn run_target(input: &[u8]) -> bool {
    let end = input.iter().position(|&byte| byte == b'\n').unwrap_or(input.len());
    let (name, body) = (String::from_utf8_lossy(&input[..end]), &input[end..]);
    let body = body.strip_prefix(b"\n").unwrap_or(body);
    let mut is_accepted =
        fuzz_address(&name) | fuzz_pipeline_variables(&String::from_utf8_lossy(body));
    for kind in ForgeKind::ALL {
        let Ok(payload) = parse_event(kind, &name, body) else { continue };
        if matches!(payload.event, ForgeEvent::Ignored { .. }) {
            continue;
        }
        is_accepted = true;
        payload.event.pull().inspect(|pull| assert_path_safe(&pull.repository));
        let stored = serde_json::to_string(&payload.event).expect("an event is plain data");
        assert_eq!(serde_json::from_str::<ForgeEvent>(&stored).ok().as_ref(), Some(&payload.event));
        if kind != ForgeKind::GitLab {
            assert_eq!(read_job_event(kind, &name, body), (end > 0).then_some(payload.event));
        }
    }
    is_accepted
}

fn read_job_event(kind: ForgeKind, name: &str, body: &[u8]) -> Option<ForgeEvent> {
    let file = write_temp_file(body);
    let job = CiRun::from_environment(&|variable| match variable {
        "GITEA_ACTIONS" => Some((kind == ForgeKind::Gitea).to_string()),
        "GITHUB_EVENT_NAME" => Some(name.to_owned()),
        "GITHUB_EVENT_PATH" => Some(file.path().display().to_string()),
        "GITHUB_REPOSITORY" => Some("acme/shop".to_owned()),
        _ => None,
    });
    Some(job.ok()??.event)
}

/// Always simulates GitLab CI, so that `variables` cannot name an event file to read.
fn fuzz_pipeline_variables(variables: &str) -> bool {
    let variable = |name: &str| match name {
        "GITLAB_CI" => Some("true".to_owned()),
        _ => {
            variables.lines().find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.into()))
        }
    };
    let Ok(Some(job)) = CiRun::from_environment(&variable) else { return false };
    assert!(job.event.pull().is_none_or(|pull| pull.repository == job.repository));
    assert_eq!(job.is_restricted, variable("CI_PROJECT_PATH") != Some(job.repository));
    true
}

fn fuzz_address(text: &str) -> bool {
    let remote = RemoteAddress::parse(text).inspect(|it| assert_path_safe(&it.repository));
    let Ok(Some(PullAddress { site, id, .. })) = PullAddress::parse(text) else {
        return remote.is_some();
    };
    assert_path_safe(&id.repository);
    let host = site.as_deref().and_then(|site| site.split('/').nth(2));
    assert!(host.is_none_or(|host| !host.contains('@')), "a site keeps no password");
    let reparsed = PullAddress::parse(&id.to_string()).ok().flatten();
    assert_eq!(reparsed.map(|reparsed| reparsed.id), Some(id));
    true
}

fn assert_path_safe(repository: &str) {
    assert!(repository.split('/').all(|part| !matches!(part, "" | "." | "..")), "{repository}");
    assert!(!repository.contains(['\\', '?', '#', '%', ':', '\0']), "{repository}");
}
