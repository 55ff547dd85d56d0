//! Settings of firstpass: layers, validation and schema.
//!
//! `table` lists every setting. Files, variables and flags each become a `layer` of checked values
//! with their origins, and `load` merges those into `Settings`.

mod binding;
mod channels;
mod edit;
mod env_file;
mod environment;
mod files;
mod forge;
mod forge_table;
mod forges;
mod globs;
mod grants;
mod key;
mod kind;
mod layer;
mod load;
mod models;
mod problem;
mod pull_request;
mod reference;
pub mod repos;
mod rule;
mod secret;
mod server;
mod table;
mod toml_file;
mod tools;
mod types;
mod unknown_key;
mod value;

pub use binding::{
    BindingOverrides, CodeSource, NamedModel, RepositoryName, describe_possible_fork,
    describe_unidentified_code,
};
pub use channels::{ChannelSettings, ChatService, NotificationTrigger};
pub use edit::edit_file;
pub use environment::Environment;
pub use files::{REPOSITORY_FILE, SettingsFile, find_misnamed_files};
pub use forge::{ForgeSettings, Forges};
pub use globs::{GlobError, Globs};
pub use grants::check_grants;
pub use key::KeyScope;
pub use load::{LoadedSettings, SettingRow, SettingsSources, load_settings};
pub use problem::{Origin, Problem, find_closest_match};
pub use pull_request::{PullRequestSettings, Trigger};
pub use reference::{render_json_schema, render_markdown_reference, render_repository_template};
pub use rule::{
    DRAFTS_RULE, Rule, RuleActions, RuleConditions, RuleOwner, RuleSettings, SKIP_LABEL_RULE,
    parse_only_rules, parse_rules, render_rule_reference, save_rules,
};
pub use server::ServerSettings;
pub use tools::{Program, TemplateSegment, ToolAllowlist, ToolKind, ToolSettings, parse_template};
pub use types::{
    CheckSettings, ModelSettings, ReportSettings, ReviewSettings, Settings, StorageSettings,
};
