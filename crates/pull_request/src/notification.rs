//! Builds chat notifications about a pull request and selects their channels.

use std::time::Duration;

use firstpass_chat::{DeliveryError, Message};
use firstpass_checks::SecretScanner;
use firstpass_forge::{Pull, PullState};
use firstpass_report::{Finding, Verdict};
use firstpass_settings::{ChannelSettings, NotificationTrigger};
use firstpass_types::Secret;
use serde_json::{Value, json};

use crate::messages::MessageCatalog;
use crate::state::PullRequestState;

const MAX_LISTED_FINDINGS: usize = 10;
/// The longest that a CI job waits before retrying a channel.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(5);

/// A message and its recipient channels, which may be none.
#[derive(Default)]
pub struct Notification<'a> {
    pub message: Message,
    pub channels: Vec<&'a ChannelSettings>,
}

impl<'a> PullRequestState<'a> {
    pub(crate) fn has_new_result(&self) -> bool {
        self.results.review.is_some() || self.has_verdict_changed()
    }

    /// The message id is stable until the verdict changes, so repeated calls send no duplicate.
    pub fn build_result_notification(&self, host: &str) -> Notification<'a> {
        let current = self.review_state.get_current_review(&self.snapshot.change.combined);
        let verdict_change_count = current.map_or(0, |latest| latest.verdict_change_count);
        // An earlier attempt may have stored the verdict change and failed before notifying.
        let may_be_unsent = verdict_change_count > 0 && self.snapshot.pull.state == PullState::Open;
        let (report, has_new_result) =
            (self.build_report(), self.has_new_result() || may_be_unsent);
        let mut channels = self.list_channels(host);
        let named: Vec<&String> = report.rules.iter().flat_map(|rule| &rule.notify).collect();
        for name in &named {
            if has_new_result && !channels.iter().any(|channel| channel.name == **name) {
                tracing::warn!("a rule names the channel `{name}`, which this repository lacks");
            }
        }
        let is_triggered = |occasion: &NotificationTrigger| match occasion {
            NotificationTrigger::Result => has_new_result,
            NotificationTrigger::Blockers => has_new_result && report.verdict == Verdict::Blocked,
            _ => false,
        };
        channels.retain(|it| it.on.iter().any(is_triggered) || named.contains(&&it.name));
        if channels.is_empty() {
            return Notification::default();
        }

        let (catalog, verdict) = (MessageCatalog(self.get_locale()), json!(report.verdict));
        let mut message =
            self.build_message(host, "result", catalog.format_chat_verdict(report.verdict));
        message.id += &format!("-{}", verdict.as_str().unwrap_or_default());
        message.id.extend((verdict_change_count > 0).then(|| format!("-{verdict_change_count}")));
        message.lines.push(report.summary.clone());
        message
            .lines
            .extend(report.findings.iter().take(MAX_LISTED_FINDINGS).map(format_finding_line));
        let unlisted = report.findings.len().saturating_sub(MAX_LISTED_FINDINGS);
        message.lines.extend((unlisted > 0).then(|| catalog.format_chat_more(unlisted)));
        message.data["verdict"] = verdict;
        message.data["complete"] = report.complete.into();
        message.data["findings"] = report.findings.iter().map(serialize_finding).collect();
        Notification { message, channels }
    }

    pub fn build_approval_notification(&self, host: &str) -> Notification<'a> {
        let mut channels = self.list_channels(host);
        channels.retain(|channel| channel.on.contains(&NotificationTrigger::Approval));
        if channels.is_empty() {
            return Notification::default();
        }
        let (catalog, head) = (MessageCatalog(self.get_locale()), &self.snapshot.pull.head);
        let mut message = self.build_message(host, "approval", catalog.format_chat_approval());
        message.lines.push(catalog.format_chat_unblock(head.get(..7).unwrap_or(head)));
        message.link = self.settings.server.public_url.clone().or(message.link);
        Notification { message, channels }
    }

    /// The channels whose repository filter matches this repository.
    fn list_channels(&self, host: &str) -> Vec<&'a ChannelSettings> {
        let repository = format!("{host}/{}", self.snapshot.pull.id.repository);
        self.settings
            .channels
            .iter()
            .filter(|channel| channel.accepts_repository(&repository))
            .collect()
    }

    fn build_message(&self, host: &str, event: &str, state: &str) -> Message {
        let Pull { id, url, head, author, title, .. } = &self.snapshot.pull;
        let mut secrets = SecretScanner::with_built_in_rules();
        self.settings.list_secrets().for_each(|secret| secrets.add_known(secret));
        let (repository, title) = (format!("{host}/{}", id.repository), secrets.mask("", title));
        Message {
            id: format!("{repository}#{}:{head}:{event}", id.number),
            event: event.to_owned(),
            title: format!("{state}: {id} {title}"),
            lines: Vec::new(),
            link: Some(url.clone()),
            data: json!({
                "repository": repository, "number": id.number, "head": head, "url": url,
                "title": title, "author": author.to_string(),
            }),
        }
    }
}

fn format_finding_line(finding: &Finding) -> String {
    let Finding { severity, path, start_line, title, .. } = finding;
    format!("{}: {title} ({path}:{start_line})", json!(severity).as_str().unwrap_or_default())
}

/// Omits the code, which must not leave the forge.
fn serialize_finding(finding: &Finding) -> Value {
    let Finding { id, path, start_line, severity, category, title, .. } = finding;
    json!({
        "id": id, "path": path, "start_line": start_line, "severity": severity,
        "category": category, "title": title,
    })
}

/// Makes one attempt, without retrying.
pub async fn send_message(
    channel: &ChannelSettings,
    message: &Message,
) -> Result<(), DeliveryError> {
    let proxy = channel.proxy.as_ref().map(Secret::expose_secret);
    let http = firstpass_http::create_client_builder(channel.ca_file.as_deref(), proxy);
    firstpass_chat::send_message(
        http.map_err(|it| DeliveryError::Permanent(it.to_string()))?,
        channel,
        message,
    )
    .await
}

impl Notification<'_> {
    /// For a run with no board to queue the message: retries once, then logs a warning.
    pub(crate) async fn send_with_retry(&self) {
        let send_to_channel = async |channel: &ChannelSettings| {
            let mut sent = send_message(channel, &self.message).await;
            let delay = match sent {
                Err(DeliveryError::RateLimited(delay)) => Some(delay),
                Err(DeliveryError::Transient(_)) => {
                    Some(firstpass_chat::get_min_send_interval(channel.service))
                }
                _ => None,
            };
            if let Some(delay) = delay.filter(|delay| *delay <= MAX_RETRY_DELAY) {
                tokio::time::sleep(delay).await;
                sent = send_message(channel, &self.message).await;
            }
            if let Err(failure) = sent {
                tracing::warn!("the channel `{}` was not notified: {failure}", channel.name);
            }
        };
        futures_util::future::join_all(
            self.channels.iter().map(|channel| send_to_channel(channel)),
        )
        .await;
    }
}
