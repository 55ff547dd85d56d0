//! The single definition of every setting. Parsing, variables, `doctor`, the schemas and the manual
//! derive from it.
//!
//! To add one, give it a field and a default in `types.rs` and a row below.

use firstpass_types::Provider;

use crate::forge_table::{GITEA_SECTION, GITHUB_SECTION, GITLAB_SECTION};
use crate::key::KeyAccess::{self, Budget, Operator, Repository, Variable};
use crate::key::{FieldAccessor, Key, Section};
use crate::kind::Kind;
use crate::{ModelSettings, Settings};

pub(crate) const SECTIONS: &[Section] = &[
    Section { name: "", about: "Settings that stand above the first section.", keys: TOP },
    REVIEW_SECTION,
    Section { name: "checks", about: "The built-in checks, which need no model.", keys: CHECKS },
    Section { name: "pull_request", about: "What happens on a pull request.", keys: PULL_REQUEST },
    MODEL_SECTION,
    VERIFIER_SECTION,
    GITHUB_SECTION,
    GITLAB_SECTION,
    GITEA_SECTION,
    Section {
        name: "reports",
        about: "A server that `firstpass ci` tells of its reviews.",
        keys: REPORTS,
    },
    Section { name: "storage", about: "What is kept on disk.", keys: STORAGE },
    Section { name: "server", about: "For `firstpass serve`.", keys: SERVER },
];

pub(crate) const REVIEW_SECTION: Section =
    Section { name: "review", about: "What is reviewed, and what is shown.", keys: REVIEW };
pub(crate) const MODEL_SECTION: Section =
    Section { name: "model", about: "The model that reviews.", keys: MODEL };
pub(crate) const VERIFIER_SECTION: Section = Section {
    name: "verifier",
    about: "Another model for the second look. It inherits from [model] what it leaves out.",
    keys: MODEL,
};

/// Short names of variables. They win over a setting's `FIRSTPASS_SECTION_KEY`.
pub(crate) const SHORT_VARIABLES: &[(&str, &str)] = &[
    ("model.provider", "LLM_PROVIDER"),
    ("model.base_url", "LLM_BASE_URL"),
    ("model.api_key", "LLM_API_KEY"),
    ("model.name", "LLM_MODEL"),
    ("github.api_url", "GITHUB_API_URL"),
    ("github.token", "GITHUB_TOKEN"),
    ("github.app_id", "GITHUB_APP_ID"),
    ("github.app_key", "GITHUB_APP_KEY"),
    ("github.webhook_secret", "GITHUB_WEBHOOK_SECRET"),
    ("gitlab.api_url", "GITLAB_API_URL"),
    ("gitlab.token", "GITLAB_TOKEN"),
    ("gitlab.webhook_secret", "GITLAB_WEBHOOK_SECRET"),
    ("gitea.api_url", "GITEA_API_URL"),
    ("gitea.token", "GITEA_TOKEN"),
    ("gitea.webhook_secret", "GITEA_WEBHOOK_SECRET"),
    ("storage.data_dir", "FIRSTPASS_DATA_DIR"),
    ("server.repos", "FIRSTPASS_REPOS"),
    ("server.database_url", "DATABASE_URL"),
    ("server.admin_token", "FIRSTPASS_ADMIN_TOKEN"),
    ("server.hookdeck_secret", "HOOKDECK_WEBHOOK_SECRET"),
];

/// Variables of other programs, used only if nothing else sets the key.
pub(crate) const FALLBACK_VARIABLES: &[(&str, &str)] = &[
    ("model.base_url", "OPENAI_BASE_URL"),
    ("model.api_key", "OPENAI_API_KEY"),
    ("model.name", "OPENAI_MODEL"),
    ("model.ca_file", "CI_SERVER_TLS_CA_FILE"),
];

const BILLION: u64 = 1_000_000_000;
const DAY: u64 = 86_400;
const PRICE: Kind = Kind::Number(0.0, 1e9);

#[rustfmt::skip]
const TOP: &[Key] = &[
    key("prompts_dir", Kind::Path, Operator, |s| &mut s.prompts_dir,
        "A directory whose Markdown files replace the built-in prompts of the same name."),
    key("locked", Kind::Names, Operator, |s| &mut s.rules.locked,
        "What a repository cannot change: a setting (`review.effort`), a section, `rule.NAME`, or `rule` for all rules."),
];

#[rustfmt::skip]
const REVIEW: &[Key] = &[
    key("effort", Kind::Word(&["quick", "standard", "deep"]), Repository, |s| &mut s.review.effort,
        "How hard the model looks: without tools, with them, or in several passes."),
    key("min_severity", Kind::Word(&["suggestion", "warning", "blocker"]), Repository, |s| &mut s.review.min_severity,
        "Findings below this severity are withheld."),
    key("fail_on", Kind::Word(&["suggestion", "warning", "blocker", "never"]), Repository, |s| &mut s.review.fail_on,
        "Exit with status 1 when a finding reaches this severity, and 3 when the review is incomplete."),
    key("language", Kind::Language, Repository, |s| &mut s.review.language,
        "The language of the findings."),
    key("include", Kind::Globs, Repository, |s| &mut s.review.include,
        "If not empty, only the files that match are reviewed."),
    key("exclude", Kind::Globs, Repository, |s| &mut s.review.exclude,
        "Files that are not reviewed."),
    key("max_files", Kind::Count(1, BILLION), Budget, |s| &mut s.review.max_files,
        "The model reads at most this many files, the riskiest first."),
    key("max_file_lines", Kind::Count(1, BILLION), Budget, |s| &mut s.review.max_file_lines,
        "The model skips a file with more changed lines than this."),
    key("one_file_per_request", Kind::Bool, Repository, |s| &mut s.review.one_file_per_request,
        "Send each file alone instead of packing related files together."),
    key("max_input_tokens", Kind::Count(1, BILLION), Budget, |s| &mut s.review.max_input_tokens,
        "Input tokens for one review. Past them, the least risky files are skipped."),
    key("related_tokens", Kind::Count(0, BILLION), Budget, |s| &mut s.review.related_tokens,
        "Tokens of related code handed over with each request."),
    key("max_tool_rounds", Kind::Count(0, 100), Budget, |s| &mut s.review.max_tool_rounds,
        "How often in one request the model may ask to read more of the repository."),
    key("learning", Kind::Bool, Repository, |s| &mut s.review.learning,
        "Learn from dismissed and fixed findings, and show reviews the lessons that bear on them."),
    key("unconfirmed_security", Kind::Bool, Repository, |s| &mut s.review.unconfirmed_security,
        "List security doubts that the verifier could neither confirm nor refute."),
    key("show_unreadable_replies", Kind::Bool, Repository, |s| &mut s.review.show_unreadable_replies,
        "Append replies that could not be read to the report, marked as unverified."),
];

#[rustfmt::skip]
const CHECKS: &[Key] = &[
    key("disabled", Kind::Names, Repository, |s| &mut s.checks.disabled,
        "Checks that do not run."),
    key("rules", Kind::Globs, Repository, |s| &mut s.checks.rules,
        "The repository's files with ast-grep rules."),
    key("rules_dir", Kind::Path, Operator, |s| &mut s.checks.rules_dir,
        "A directory of ast-grep rules for every repository."),
    key("secret_rules", Kind::Path, Operator, |s| &mut s.checks.secret_rules,
        "A file of further secret rules, in gitleaks' TOML format."),
];

#[rustfmt::skip]
const PULL_REQUEST: &[Key] = &[
    key("trigger", Kind::Word(&["every_push", "once", "on_request"]), Repository, |s| &mut s.pull_request.trigger,
        "When a pull request is reviewed without anyone asking."),
    key("drafts", Kind::Bool, Repository, |s| &mut s.pull_request.drafts,
        "Review drafts too."),
    key("skip_label", Kind::Text, Repository, |s| &mut s.pull_request.skip_label,
        "A pull request with this label is reviewed only on request."),
    key("blocker_label", Kind::Text, Repository, |s| &mut s.pull_request.blocker_label,
        "The label that is there while a blocker is open."),
    key("commit_status", Kind::Bool, Repository, |s| &mut s.pull_request.commit_status,
        "Set the commit status `firstpass`, which branch protection can require."),
    key("summary_per_commit", Kind::Bool, Repository, |s| &mut s.pull_request.summary_per_commit,
        "Post a new summary for each reviewed commit instead of editing one."),
    key("max_inline_comments", Kind::Count(0, 50), Repository, |s| &mut s.pull_request.max_inline_comments,
        "Inline comments for one commit. Further findings go in the summary."),
    key("name", Kind::Text, Repository, |s| &mut s.pull_request.name,
        "What commands begin with, after `@` or `/`."),
    key("answer_every_comment", Kind::Bool, Repository, |s| &mut s.pull_request.answer_every_comment,
        "Give every review comment a focused review, with or without a mention."),
    key("trusted_accounts", Kind::Names, Operator, |s| &mut s.pull_request.trusted_accounts,
        "Accounts whose earlier reviews are continued, such as `github-actions[bot]`."),
];

const PROVIDERS: &[&str] = &["openai_compatible", "openai", "azure", "anthropic", "ollama"];

#[rustfmt::skip]
const MODEL: &[Key] = &[
    key("provider", Kind::Word(PROVIDERS), Operator, |s| &mut get_or_insert_model(s).provider,
        "The API that the server speaks."),
    key("base_url", Kind::Url, Operator, |s| &mut get_or_insert_model(s).base_url,
        "The server's address. Unset, it is the provider's own."),
    key("name", Kind::Text, Operator, |s| &mut get_or_insert_model(s).name,
        "The model's name; on Azure, the deployment's."),
    key("api_key", Kind::Token, Variable, |s| &mut get_or_insert_model(s).api_key,
        "The key."),
    Key { name: "api_key_env", kind: Kind::VariableName, access: Operator, field: None,
        about: "The variable that holds the key." },
    key("headers", Kind::Headers, Operator, |s| &mut get_or_insert_model(s).headers,
        "Further headers for each request."),
    key("reasoning_effort", Kind::Text, Operator, |s| &mut get_or_insert_model(s).reasoning_effort,
        "Passed on to a reasoning model, such as `low` or `high`."),
    key("temperature", Kind::Number(0.0, 2.0), Operator, |s| &mut get_or_insert_model(s).temperature,
        "Unset, it is 0.2 on compatible servers and Ollama, and is not sent to others."),
    key("context_tokens", Kind::Count(1024, BILLION), Operator, |s| &mut get_or_insert_model(s).context_tokens,
        "The model's context window."),
    key("max_output_tokens", Kind::Count(1, BILLION), Operator, |s| &mut get_or_insert_model(s).max_output_tokens,
        "The longest reply. The default shrinks to a quarter of a small context."),
    key("silence_timeout_secs", Kind::Count(1, DAY), Operator, |s| &mut get_or_insert_model(s).silence_timeout_secs,
        "A call that stays silent for this long is tried again."),
    key("call_timeout_secs", Kind::Count(1, DAY), Operator, |s| &mut get_or_insert_model(s).call_timeout_secs,
        "The longest that one call may take in all."),
    key("tries", Kind::Count(1, 100), Operator, |s| &mut get_or_insert_model(s).tries,
        "Attempts for each call."),
    key("concurrency", Kind::Count(1, 1024), Operator, |s| &mut get_or_insert_model(s).concurrency,
        "Calls at once."),
    key("tools", Kind::Bool, Operator, |s| &mut get_or_insert_model(s).tools,
        "Whether the model can call tools."),
    key("ca_file", Kind::Path, Operator, |s| &mut get_or_insert_model(s).ca_file,
        "PEM certificates to trust beside the system's."),
    key("proxy", Kind::Proxy, Operator, |s| &mut get_or_insert_model(s).proxy,
        "A proxy for calls to the model."),
    key("input_price", PRICE, Operator, |s| &mut get_or_insert_model(s).input_price,
        "The price of a million input tokens."),
    key("cached_input_price", PRICE, Operator, |s| &mut get_or_insert_model(s).cached_input_price,
        "The price of a million input tokens from the provider's cache."),
    key("output_price", PRICE, Operator, |s| &mut get_or_insert_model(s).output_price,
        "The price of a million output tokens."),
];

#[rustfmt::skip]
const REPORTS: &[Key] = &[
    key("url", Kind::Url, Operator, |s| &mut s.reports.url,
        "The server's address. Unset, nothing is sent."),
    key("token", Kind::Token, Variable, |s| &mut s.reports.token,
        "A token from `firstpass operator add NAME --reporter`."),
    key("ca_file", Kind::Path, Operator, |s| &mut s.reports.ca_file,
        "PEM certificates to trust beside the system's."),
];

#[rustfmt::skip]
const STORAGE: &[Key] = &[
    key("data_dir", Kind::Path, Operator, |s| &mut s.storage.data_dir,
        "Holds the reply cache and samples. Unset, it is `firstpass` in the user's data directory."),
    key("cache_max_mb", Kind::Count(0, BILLION), Operator, |s| &mut s.storage.cache_max_mb,
        "The largest size of the reply cache."),
    key("tool_cache_max_mb", Kind::Count(0, BILLION), Operator, |s| &mut s.storage.tool_cache_max_mb,
        "Above this size, the tools' caches that were used longest ago are removed."),
];

const WEEK_SECS: f64 = 604_800.0;
const SECONDS: Kind = Kind::Number(0.0, WEEK_SECS);

#[rustfmt::skip]
const SERVER: &[Key] = &[
    key("repos", Kind::Names, Operator, |s| &mut s.server.repos,
        "The repositories to review: `owner/repo`, `owner/*`, `HOST/group/**`; `!` excludes."),
    key("shadow", Kind::Names, Operator, |s| &mut s.server.shadow,
        "Repositories whose reviews are recorded and not posted."),
    key("no_approval", Kind::Names, Operator, |s| &mut s.server.no_approval,
        "Repositories without the approve gate, where nothing is ever approved."),
    key("report_repos", Kind::Names, Operator, |s| &mut s.server.report_repos,
        "Repositories whose CI jobs may send their reports."),
    key("database_url", Kind::Password, Variable, |s| &mut s.server.database_url,
        "A `postgres://` address. Unset, it is SQLite in the data directory."),
    key("admin_token", Kind::Token, Variable, |s| &mut s.server.admin_token,
        "The bearer token of the operator `admin`."),
    key("hookdeck_secret", Kind::Password, Variable, |s| &mut s.server.hookdeck_secret,
        "The signing secret of a Hookdeck project that relays deliveries."),
    key("public_url", Kind::Url, Operator, |s| &mut s.server.public_url,
        "The address at which people reach the server, with its path if a proxy adds one."),
    key("keep_exchanges_days", Kind::Number(0.0, 3650.0), Operator, |s| &mut s.server.keep_exchanges_days,
        "How long the console can show each model exchange and tool call. With 0 none is recorded."),
    key("workers", Kind::Count(0, 4096), Operator, |s| &mut s.server.workers,
        "Cards of each kind that one node works on at once. With 0 it only stores deliveries."),
    key("daily_tokens", Kind::Count(0, 1000 * BILLION), Operator, |s| &mut s.server.daily_tokens,
        "Input and output tokens for a UTC day. Past them, reviews wait."),
    key("daily_tokens_per_repo", Kind::Count(0, 1000 * BILLION), Operator, |s| &mut s.server.daily_tokens_per_repo,
        "The same, for each repository."),
    key("card_rounds", Kind::Count(1, 1000), Operator, |s| &mut s.server.card_rounds,
        "Rounds of three tries before a card is `failed`."),
    key("retry_secs", SECONDS, Operator, |s| &mut s.server.retry_secs,
        "The wait between two rounds."),
    key("lease_secs", Kind::Number(1.0, WEEK_SECS), Operator, |s| &mut s.server.lease_secs,
        "How long a silent node keeps its cards. One write to the forge may take half of it."),
    key("drain_secs", SECONDS, Operator, |s| &mut s.server.drain_secs,
        "How long running cards may go on after SIGTERM."),
    key("request_secs", Kind::Number(1.0, WEEK_SECS), Operator, |s| &mut s.server.request_secs,
        "How long a client may take to send a request's headers, and again its body."),
    key("tick_secs", SECONDS, Operator, |s| &mut s.server.tick_secs,
        "How often open findings are followed up and finished cards archived. 0 is never."),
    key("poll_secs", SECONDS, Operator, |s| &mut s.server.poll_secs,
        "How often open pull requests are listed, to catch missed webhooks. 0 is never."),
    key("gc_secs", SECONDS, Operator, |s| &mut s.server.gc_secs,
        "How often mirrors and cached replies are cut to their size. 0 is never."),
    key("reload_secs", Kind::Number(0.01, WEEK_SECS), Operator, |s| &mut s.server.reload_secs,
        "How often the settings files are looked at for changes."),
    key("mirrors_max_mb", Kind::Count(0, BILLION), Operator, |s| &mut s.server.mirrors_max_mb,
        "The largest size of a node's git mirrors."),
    key("delivery_days", Kind::Count(0, 3650), Operator, |s| &mut s.server.delivery_days,
        "How long a delivery's masked body is kept, to be read and replayed."),
    key("json_logs", Kind::Bool, Operator, |s| &mut s.server.json_logs,
        "Log a JSON object a line instead of text."),
];

/// The one key that `[models.NAME]` has beyond those of `[model]`.
pub(crate) const BOUND_REPOS: Key = Key {
    name: "repos",
    kind: Kind::Names,
    access: Operator,
    about: "The repositories that this model alone reads.",
    field: None,
};

pub(crate) const BINDING_SECTION: Section = Section { keys: &[BOUND_REPOS], ..MODEL_SECTION };

pub(crate) const fn key(
    name: &'static str,
    kind: Kind,
    access: KeyAccess,
    field: FieldAccessor,
    about: &'static str,
) -> Key {
    Key { name, kind, access, about, field: Some(field) }
}

fn get_or_insert_model(settings: &mut Settings) -> &mut ModelSettings {
    settings.model.get_or_insert_with(|| ModelSettings::new(Provider::default(), "", ""))
}

pub(crate) fn list_keys() -> impl Iterator<Item = (&'static Section, &'static Key)> {
    SECTIONS.iter().flat_map(|section| section.keys.iter().map(move |key| (section, key)))
}

/// The variables that set `key`, highest precedence first.
pub(crate) fn list_variable_names(section: &Section, key: &Key) -> Vec<String> {
    let path = section.format_key_path(key);
    let short = SHORT_VARIABLES.iter().filter(|(owner, _)| *owner == path);
    short.map(|(_, name)| (*name).to_owned()).chain([section.format_variable_name(key)]).collect()
}
