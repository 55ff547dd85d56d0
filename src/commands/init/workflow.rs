//! The CI files that `init` writes.

use std::path::Path;

use serde_json::Value;

use super::preset::Preset;
use crate::remotes::list_remotes;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Downloads the binary from `$DOWNLOAD_URL` into `$folder`. Line 1 is only for the linter.
const DOWNLOAD_SCRIPT: &str = include_str!("download.sh");
const GITLAB_FILE: &str = ".gitlab/firstpass.yml";
const GITLAB_PIPELINE: &str = ".gitlab-ci.yml";
/// Gitea and Forgejo read only the first of these directories that exists, so creating one would
/// disable the workflows in the others.
const GITEA_FILES: [&str; 3] = [
    ".forgejo/workflows/firstpass.yml",
    ".gitea/workflows/firstpass.yml",
    ".github/workflows/firstpass-gitea.yml",
];

/// The options of a generated CI workflow.
pub struct WorkflowOptions<'a> {
    pub preset: Preset,
    pub model: &'a str,
    pub action: Option<&'a str>,
    pub download_url: Option<&'a str>,
}

pub struct Workflow {
    pub file: &'static str,
    pub text: String,
    /// The remaining manual steps.
    pub steps: Vec<String>,
}

impl WorkflowOptions<'_> {
    pub fn render_github(&self) -> Workflow {
        let placeholder = format!("YOUR-ORG/firstpass@v{VERSION}");
        let mut step = format!("{}\n", self.action.unwrap_or(&placeholder));
        if let Some(url) = self.download_url {
            step += &format!("        with:\n          download-url: {}\n", Value::from(url));
        }
        let variables = self.preset.list_workflow_variables(self.model);
        let text =
            include_str!("github.yml").replace("ACTION\n", &step) + &render_mapping(10, &variables);
        let action = "Replace YOUR-ORG in the workflow with the owner of your copy of firstpass.";
        let model = match self.preset.needs_key() {
            true => "Add the repository secret LLM_API_KEY on GitHub.",
            false => "Set `runs-on` to a runner of yours that reaches Ollama.",
        };
        let steps = self.action.is_none().then_some(action).into_iter();
        let steps = steps.chain([model, "Commit the workflow."]).map(Into::into).collect();
        Workflow { file: ".github/workflows/firstpass.yml", text, steps }
    }

    /// Reads the project's `.gitlab-ci.yml` but never modifies it.
    pub fn render_gitlab(&self, root: &Path) -> Workflow {
        let placeholder =
            format!("$CI_API_V4_URL/projects/YOUR-PROJECT-ID/packages/generic/firstpass/{VERSION}");
        let url = Value::from(self.download_url.unwrap_or(&placeholder));
        let mut variables = vec![("DOWNLOAD_URL", url.to_string())];
        // GitLab passes project variables to jobs automatically.
        variables.extend(
            self.preset
                .list_workflow_variables(self.model)
                .into_iter()
                .filter(|it| it.0 != "LLM_API_KEY"),
        );
        let text = include_str!("gitlab.yml").replace("SCRIPT\n", &render_script(6));
        let text = text.replace("VARIABLES\n", &render_mapping(4, &variables));

        let mut steps = Vec::new();
        if self.download_url.is_none() {
            steps.push(format!(
                "Set DOWNLOAD_URL in {GITLAB_FILE} to the directory with the binary's archive."
            ));
        }
        let key = if self.preset.needs_key() { " and LLM_API_KEY" } else { "" };
        steps.push(format!(
            "Under Settings > CI/CD > Variables, add GITLAB_TOKEN{key}: masked, not protected.\n    \
             GITLAB_TOKEN is an access token with the scope `api`; a job's own token cannot comment."
        ));
        if !self.preset.needs_key() {
            steps.push("Give the job the `tags` of a runner of yours that reaches Ollama.".into());
        }
        let pipeline = std::fs::read(root.join(GITLAB_PIPELINE)).unwrap_or_default();
        if !firstpass_change::decode_text(&pipeline).contains(GITLAB_FILE) {
            steps.push(format!("In {GITLAB_PIPELINE}, add `include: [{{local: {GITLAB_FILE}}}]`."));
        }
        if pipeline.is_empty() {
            steps.push(format!(
                "The review joins pipelines that have another job. If the project has none, \
                 change `stage: .post` to `stage: test` in {GITLAB_FILE}."
            ));
        }
        steps.push("Commit the files.".into());
        Workflow { file: GITLAB_FILE, text, steps }
    }

    pub fn render_gitea(&self, root: &Path) -> Workflow {
        let has_directory = |file: &&str| root.join(file).parent().is_some_and(Path::is_dir);
        let file = GITEA_FILES.into_iter().find(has_directory).unwrap_or(GITEA_FILES[1]);
        let placeholder =
            format!("https://YOUR-GITEA/api/packages/YOUR-ORG/generic/firstpass/{VERSION}");
        let mut variables = vec![
            ("DOWNLOAD_URL", Value::from(self.download_url.unwrap_or(&placeholder)).to_string()),
            ("GITEA_TOKEN", "${{ secrets.FIRSTPASS_TOKEN || secrets.GITHUB_TOKEN }}".to_owned()),
        ];
        variables.extend(self.preset.list_workflow_variables(self.model));
        let text = include_str!("gitea.yml").replace("SCRIPT\n", &render_script(10))
            + &render_mapping(10, &variables);
        let url = format!("Set DOWNLOAD_URL in {file} to the directory with the binary's archive.");
        let model = match self.preset.needs_key() {
            true => "Under Settings > Actions > Secrets, add LLM_API_KEY.",
            false => "Set LLM_BASE_URL in the workflow to where the runner reaches Ollama.",
        };
        let steps = self.download_url.is_none().then_some(url).into_iter();
        let rest = [model, "Merge the workflow into the default branch."].map(Into::into);
        Workflow { file, text, steps: steps.chain(rest).collect() }
    }
}

/// The shell lines that download firstpass and run it, indented for a YAML block.
fn render_script(indent: usize) -> String {
    let lines = DOWNLOAD_SCRIPT.lines().skip(1).chain([r#""$folder/firstpass" ci"#]);
    lines.map(|line| format!("{:indent$}{line}\n", "")).collect()
}

/// The values are YAML already.
fn render_mapping(indent: usize, variables: &[(&str, String)]) -> String {
    variables.iter().map(|(name, value)| format!("{:indent$}{name}: {value}\n", "")).collect()
}

pub fn parse_action(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./@".contains(c));
    match text.split_once('@') {
        Some((path, version)) if is_plain && path.contains('/') && !version.is_empty() => {
            Ok(text.into())
        }
        _ => Err("write it as OWNER/REPO@TAG"),
    }
}

/// Rejects credentials, because the URL is written to a committed file.
pub fn parse_download_url(text: &str) -> Result<String, &'static str> {
    let rest = text.strip_prefix("https://").or(text.strip_prefix("http://")).unwrap_or_default();
    let is_plain = rest.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:%~+".contains(c));
    if rest.is_empty() || !is_plain {
        return Err("write it as https://HOST/FOLDER, with no user name, password or query");
    }
    Ok(text.into())
}

pub fn is_on_github(root: &Path) -> bool {
    list_remotes(root).iter().any(|remote| remote.host == "github.com")
}

pub fn is_on_gitlab(root: &Path) -> bool {
    root.join(GITLAB_PIPELINE).exists()
        || list_remotes(root).iter().any(|it| it.host.starts_with("gitlab."))
}

pub fn is_on_gitea(root: &Path) -> bool {
    let remotes = list_remotes(root);
    ["gitea", "forgejo"].iter().any(|name| {
        root.join(format!(".{name}")).is_dir()
            || remotes.iter().any(|it| it.host.starts_with(&format!("{name}.")))
    })
}
