//! Rules as TOML. Every rule is saved through this form, a translated one too.

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use firstpass_pull_request::Error::Settings as Invalid;
use firstpass_review::run_blocking;
use firstpass_settings::render_rule_reference;
use firstpass_store::Error::NotFound;
use serde::Deserialize;

use super::{PAGE_PATH, list_rule_rows};
use crate::setup::to_form_error;
use crate::{HandlerResult, PageContext, QueryParameters, render_page, ui};
use firstpass_server::{Error, Server};

/// The size limit of a settings file. Longer input is not redisplayed.
const MAX_TEXT_BYTES: usize = 1 << 20;
const EXAMPLE: &str = r#"[[rule]]
name = "money"
sentence = "Label billing changes, and make sure that amounts are integer cents."
when = { paths = ["billing/**"] }
then = { labels = ["billing"], convention = "Amounts are integer cents, never floats." }"#;

#[derive(Template)]
#[template(path = "rules/editor.html")]
struct RuleEditorPage {
    context: PageContext,
    draft: RuleForm,
    /// Whether this rule overrides a built-in rule or one from the settings file.
    overrides: bool,
    problem: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RuleForm {
    toml: String,
    /// The original name of the edited rule; empty for a new rule.
    edited: String,
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    mut query: QueryParameters,
) -> HandlerResult {
    let Some(name) = query.take::<String>("name")? else {
        return render_page(&RuleEditorPage::new(&server, context, RuleForm::default(), None));
    };
    server.load_overrides().await?;
    let entry = list_rule_rows(&server.config()).into_iter().find(|it| it.rule.name == name);
    let entry = entry.ok_or_else(|| NotFound("rule of that name".to_owned()))?;
    render_page(&RuleEditorPage::new(
        &server,
        context,
        RuleForm { toml: entry.rule.toml, edited: name },
        None,
    ))
}

pub async fn save_rules(
    State(server): State<Server>,
    context: PageContext,
    Form(draft): Form<RuleForm>,
) -> HandlerResult {
    let problem =
        match server.save_rules(context.require_operator()?, &draft.toml, &draft.edited).await {
            Ok(names) => {
                let saved = match &names[..] {
                    [only] => format!("the rule “{only}”"),
                    all => ui::counted(all.len(), "rule"),
                };
                return Ok(context.redirect_with_success(
                    PAGE_PATH,
                    format!("saved {saved}, in force from the next review"),
                ));
            }
            Err(Error::PullRequest(Invalid(problem))) => {
                let line =
                    problem.get_line().map(|line| format!("in line {line}, ")).unwrap_or_default();
                let hint = problem.hint().map(|hint| format!("; {hint}")).unwrap_or_default();
                server.config().mask(&format!("{line}{}{hint}", problem.message()))
            }
            Err(error) => to_form_error(&server, error)?,
        };
    let config = server.config();
    let mask_text = move |text: String| match text.len() {
        ..=MAX_TEXT_BYTES => config.mask(&text),
        _ => String::new(),
    };
    let draft = run_blocking(move || RuleForm {
        toml: mask_text(draft.toml),
        edited: mask_text(draft.edited),
    });
    let editor = RuleEditorPage::new(&server, context, draft.await, Some(problem));
    Ok((StatusCode::BAD_REQUEST, render_page(&editor)?).into_response())
}

impl RuleEditorPage {
    fn new(
        server: &Server,
        context: PageContext,
        draft: RuleForm,
        problem: Option<String>,
    ) -> Self {
        let base_rules = server.config().base.settings.list_rules();
        let overrides = base_rules.iter().any(|rule| rule.name == draft.edited);
        Self { context, draft, overrides, problem }
    }

    fn get_example(&self) -> &'static str {
        EXAMPLE
    }

    /// The manual's two tables, each with its heading. A row is a key, its meaning and its value.
    fn parse_reference_tables(&self) -> Vec<(String, Vec<[String; 3]>)> {
        let row = |line: &str| {
            let cells = line.trim_matches('|').split('|').map(|cell| cell.trim().to_owned());
            <[String; 3]>::try_from(cells.collect::<Vec<_>>()).ok()
        };
        let table = |markdown: &str| {
            let mut rows = markdown.lines().filter_map(row);
            let [heading, ..] = rows.next()?;
            Some((heading, rows.skip(1).collect()))
        };
        render_rule_reference().split("\n\n").filter_map(table).collect()
    }
}
