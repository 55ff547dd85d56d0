//! Which rules fire on a pull request or a pasted diff, and why.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use firstpass_settings::RuleOwner;
use firstpass_store::{ConsoleTaskKind, ConsoleTaskRecord};

use crate::setup::parse_task_result;
use crate::trial_form::{TaskForm, TaskFormFields, TaskFormSpec};
use crate::{HandlerResult, PageContext, render_page, ui};
use firstpass_server::Server;
use firstpass_server::console_tasks::rules::{TestedCondition, TestedRule};
use firstpass_server::console_tasks::{ConsoleTask, TaskResult};

const MAX_FILES_SHOWN: usize = 8;

static FORM_SPEC: TaskFormSpec = TaskFormSpec {
    kind: ConsoleTaskKind::Rules,
    task: ConsoleTask::TestRules,
    page: |context, form| render_page(&RuleTestListPage { context, form }),
    path: "/rules/tests",
    noun: "test",
    empty_heading: "See which rules fire on a change",
    pull_help: "Its repository’s own rules count too. Nothing is reviewed or posted; only a rule with `ask` calls the model.",
    diff_help: "A diff has no author, labels or branches.",
};

#[derive(Template)]
#[template(path = "rules/tests.html")]
struct RuleTestListPage {
    context: PageContext,
    form: TaskForm,
}

#[derive(Template)]
#[template(path = "rules/test.html")]
struct RuleTestPage {
    context: PageContext,
    trial: ConsoleTaskRecord,
    finish: Option<TaskResult>,
}

pub async fn list_rule_tests(State(server): State<Server>, context: PageContext) -> HandlerResult {
    FORM_SPEC.show_page(&server, context).await
}

pub async fn start_rule_test(
    State(server): State<Server>,
    context: PageContext,
    Form(fields): Form<TaskFormFields>,
) -> HandlerResult {
    FORM_SPEC.start_task(&server, context, fields).await
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    Path(id): Path<i64>,
) -> HandlerResult {
    let trial = FORM_SPEC.load_task(&server, id).await?;
    render_page(&RuleTestPage { context, finish: parse_task_result(&trial), trial })
}

impl RuleTestPage {
    fn has_fired_rule(&self) -> bool {
        matches!(&self.finish, Some(TaskResult::Rules(it)) if it.rules.iter().any(TestedRule::is_fired))
    }
}

/// What the template shows of a [`TestedRule`].
trait TestedRuleView {
    fn is_fired(&self) -> bool;
    fn may_fire(&self) -> bool;
    /// False for built-in rules that did not fire, which would clutter the result.
    fn is_relevant(&self) -> bool;
    fn describe_owner(&self) -> &'static str;
    fn format_actions(&self) -> String;
    fn format_files(&self) -> String;
}

impl TestedRuleView for TestedRule {
    fn is_fired(&self) -> bool {
        self.status == "fires"
    }

    fn may_fire(&self) -> bool {
        self.is_fired() || self.status == "undecided"
    }

    fn is_relevant(&self) -> bool {
        self.owner != RuleOwner::BuiltIn || self.is_fired()
    }

    fn describe_owner(&self) -> &'static str {
        match self.owner {
            RuleOwner::BuiltIn => "built in",
            RuleOwner::Operator => "the operator’s",
            RuleOwner::Repository => "the repository’s",
        }
    }

    fn format_actions(&self) -> String {
        let actions = self.then.iter().flatten().map(|(name, value)| format!("{name} = {value}"));
        actions.collect::<Vec<_>>().join("\n")
    }

    fn format_files(&self) -> String {
        match self.files.split_at_checked(MAX_FILES_SHOWN) {
            Some((first, more @ [_, ..])) => {
                format!("{} and {} more", first.join(", "), more.len())
            }
            _ => self.files.join(", "),
        }
    }
}

/// What the template shows of a [`Condition`].
trait ConditionView {
    /// The CSS class, the icon and the screen reader label.
    fn get_status_indicator(&self) -> (&'static str, askama::filters::Safe<String>, &'static str);
}

impl ConditionView for TestedCondition {
    fn get_status_indicator(&self) -> (&'static str, askama::filters::Safe<String>, &'static str) {
        match self.holds {
            Some(true) => ("good", ui::render_icon("check"), "Holds"),
            Some(false) => ("bad", ui::render_icon("cross"), "Does not hold"),
            None => ("warn", ui::render_icon("clock"), "Not known"),
        }
    }
}
