//! Every settings example loads without a warning. A block's content determines its type:
//!
//! | Block | Is loaded as |
//! |---|---|
//! | `toml` whose first line is `# .firstpass.toml` | the repository's file |
//! | `toml` with `[[lesson]]` | the lessons' file |
//! | `toml` with `[[rules]]` | the file of `checks.secret_rules` |
//! | any other `toml` | the operator's file |
//! | `dotenv` | an env file |
//! | the `export` lines of `sh` | the environment |
//!
//! A block in an unknown language fails, and so does plain text that looks like settings.

use std::path::Path;

use firstpass_settings::{Environment, Problem, SettingsFile, SettingsSources, load_settings};
use firstpass_testkit::project;
use firstpass_testkit::scenario::{commit_to_work_branch, create_sample_repo};
use firstpass_testkit::shop::TAX;

use crate::pages::{self, CodeBlock, MarkdownPage};
use crate::{assert_no_errors, create_sandbox, shell};

/// Languages in which no settings are written.
const NON_SETTINGS_LANGUAGES: [&str; 8] =
    ["diff", "json", "jsonl", "markdown", "nginx", "rust", "sql", "yaml"];
/// Valid as a key, a token or a URL.
const ANY_VALUE: &str = "https://example.com/any";

#[test]
fn every_example_loads() {
    let blocks: Vec<CodeBlock> =
        pages::read_all_pages().into_iter().flat_map(|page| page.blocks).collect();
    assert!(blocks.iter().any(|block| block.language == "toml"));
    let fault =
        |block: &CodeBlock| Some(format!("{}: {}", block.location, check_block(block).err()?));
    assert_no_errors(blocks.iter().filter_map(fault));
}

#[test]
fn the_servers_env_file_loads() {
    assert_eq!(check_env_file(&project::read_project_file("deploy/env.example")), Ok(()));
}

#[test]
fn a_wrong_or_unmarked_example_is_detected() {
    for block in [
        "toml\n[review]\nefort = 'deep'",
        "toml\n# .firstpass.toml\n[server]\nworkers = 1",
        "toml\n[[lesson]]\nkind = 'other'",
        "toml\n[[rules]]\nid = 'a'\nregex = '('",
        "dotenv\nFIRSTPASS_REVIEW_EFFORT=max",
        "sh\nexport FIRSTPASS_REVIEW_EFORT=deep",
        "\n[review]\neffort = 'deep'",
        "text\nLLM_MODEL=large",
        "ini\n[review]",
    ] {
        let page = MarkdownPage::parse("new.md", &format!("```{block}\n```"));
        assert!(check_block(&page.blocks[0]).is_err(), "{block}");
    }
}

fn check_block(block: &CodeBlock) -> Result<(), String> {
    let text = &block.text;
    let has_line = |expected: &str| text.lines().any(|line| line == expected);
    match block.language.as_str() {
        "toml" if has_line("[[lesson]]") => check_lessons(text),
        "toml" if has_line("[[rules]]") => check_secret_rules(text),
        "toml" if text.starts_with("# .firstpass.toml") => {
            check_settings(None, Some(&create_settings_file(text)), &collect_named_variables(text))
        }
        "toml" => {
            check_settings(Some(&create_settings_file(text)), None, &collect_named_variables(text))
        }
        "dotenv" => check_env_file(text),
        "sh" => check_settings(None, None, &parse_exports(text)),
        "" | "text" if text.lines().any(is_setting_line) => {
            Err("this looks like settings: mark it as `toml` or `dotenv`".into())
        }
        "" | "text" => Ok(()),
        other if NON_SETTINGS_LANGUAGES.contains(&other) => Ok(()),
        other => Err(format!("this test does not know what a `{other}` block holds")),
    }
}

fn is_setting_line(line: &str) -> bool {
    let is_key = |key: &str| {
        !key.is_empty() && key.chars().all(|it| it.is_ascii_alphanumeric() || "_.".contains(it))
    };
    line.split_once('=').is_some_and(|(key, _)| is_key(key.trim_end()))
}

fn create_settings_file(text: &str) -> SettingsFile {
    SettingsFile::new("the example", text.as_bytes()).unwrap()
}

/// The variables that keys such as `api_key_env` name.
fn collect_named_variables(toml: &str) -> Environment {
    let names = toml.split('"').filter(|text| shell::is_uppercase_name(text));
    Environment::new(names.map(|name| (name, ANY_VALUE)))
}

/// The variables that `script` exports, except values that need shell expansion.
fn parse_exports(script: &str) -> Environment {
    let commands = shell::parse_commands(script);
    let words = commands.iter().filter(|words| words[0] == "export").flatten();
    let variables = words.filter_map(|word| shell::parse_assignment(word));
    let plain = variables.filter(|(_, value)| !value.contains('$'));
    Environment::new(plain.map(|(name, value)| (name, value.replace('…', ANY_VALUE))))
}

fn check_env_file(text: &str) -> Result<(), String> {
    let environment =
        Environment::default().with_file(&create_settings_file(text)).map_err(describe_problem)?;
    check_settings(None, None, &environment)
}

fn check_settings(
    operator: Option<&SettingsFile>,
    repository: Option<&SettingsFile>,
    environment: &Environment,
) -> Result<(), String> {
    let sources =
        SettingsSources { dir: Path::new("/"), operator, repository, environment, flags: &[] };
    let loaded = load_settings(sources).map_err(describe_problem)?;
    let problem = loaded.warnings.iter().chain(loaded.list_missing_keys()).next().cloned();
    problem.map(describe_problem).map_or(Ok(()), Err)
}

fn describe_problem(problem: Problem) -> String {
    problem.to_string()
}

/// An invalid lessons file produces a note.
fn check_lessons(text: &str) -> Result<(), String> {
    let repo = create_sample_repo(&[(".firstpass/lessons.toml", text)]);
    commit_to_work_branch(&repo, &[("tax.py", TAX)]);
    let plan = create_sandbox()
        .run_command(repo.path(), &["review", "--plan", "--format", "json"])
        .parse_json();
    plan["notes"].as_array().unwrap().first().map_or(Ok(()), |note| Err(note.to_string()))
}

fn check_secret_rules(text: &str) -> Result<(), String> {
    let user = create_sandbox().config("checks.secret_rules = 'secrets.toml'");
    std::fs::write(user.get_config_path().with_file_name("secrets.toml"), text).unwrap();
    let outcome = user.run_command(user.home(), &["doctor", "--offline"]);
    if outcome.code == 0 && outcome.stderr.is_empty() { Ok(()) } else { Err(outcome.stderr) }
}
