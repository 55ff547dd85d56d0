//! The `[pull_request]` settings.

#[derive(Clone, Debug)]
pub struct PullRequestSettings {
    pub trigger: Trigger,
    pub drafts: bool,
    pub skip_label: String,
    pub blocker_label: String,
    pub commit_status: bool,
    pub summary_per_commit: bool,
    pub max_inline_comments: usize,
    /// The prefix of commands, after `@` or `/`.
    pub name: String,
    pub answer_every_comment: bool,
    /// Logins whose hidden records are trusted like the bot's own.
    pub trusted_accounts: Vec<String>,
}

impl PullRequestSettings {
    /// Reduces `trusted_accounts` to the logins on `host`. An entry is `LOGIN` or `HOST/LOGIN`.
    pub fn restrict_accounts_to_host(&mut self, host: &str) {
        let logins = self.trusted_accounts.iter().filter_map(|entry| match entry.split_once('/') {
            Some((own_host, login)) => own_host.eq_ignore_ascii_case(host).then_some(login),
            None => Some(entry.as_str()),
        });
        self.trusted_accounts = logins.map(str::to_owned).collect();
    }
}

impl Default for PullRequestSettings {
    fn default() -> Self {
        Self {
            trigger: Trigger::EveryPush,
            drafts: false,
            skip_label: "skip-review".into(),
            blocker_label: "request-changes".into(),
            commit_status: false,
            summary_per_commit: false,
            max_inline_comments: 20,
            name: "firstpass".into(),
            answer_every_comment: false,
            trusted_accounts: Vec::new(),
        }
    }
}

/// When a pull request is reviewed without anyone asking.
///
/// The variant names, in snake case, are stored and published. Do not rename them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Trigger {
    EveryPush,
    Once,
    OnRequest,
}

impl Trigger {
    pub const ALL: [Self; 3] = [Self::EveryPush, Self::Once, Self::OnRequest];

    pub fn name(self) -> &'static str {
        self.into()
    }
}
