//! A filter's drop-down list. In a template, write `{{ select|safe }}`.

use std::fmt::Display;

use askama::Template;

use super::ui;

#[derive(Template)]
#[template(path = "select.html")]
pub struct Select {
    label: &'static str,
    name: &'static str,
    /// (value, label) pairs.
    options: Vec<(String, String)>,
    chosen: String,
}

impl Select {
    /// Labels each of `values` as a heading, such as `Follow up` for `follow_up`.
    pub fn from_names(
        label: &'static str,
        name: &'static str,
        values: impl IntoIterator<Item: Display>,
        chosen: Option<impl Display>,
    ) -> Self {
        let options =
            values.into_iter().map(|it| (it.to_string(), ui::format_heading(it))).collect();
        Self { label, name, options, chosen: chosen.map(|it| it.to_string()).unwrap_or_default() }
    }

    /// Labels omit the host if all `repos` share it.
    pub fn from_repos(mut repos: Vec<String>, chosen: Option<&str>) -> Self {
        let unknown = chosen.filter(|chosen| !repos.iter().any(|it| it == chosen));
        repos.extend(unknown.map(str::to_owned));
        let host = |repo: &String| repo.split('/').next().map(str::to_owned);
        let has_one_host = repos.iter().all(|repo| host(repo) == host(&repos[0]));
        let option = |repo: String| {
            let text = if has_one_host { ui::strip_repo_host(&repo) } else { &repo }.to_owned();
            (repo, text)
        };
        let (options, chosen) =
            (repos.into_iter().map(option).collect(), chosen.unwrap_or_default());
        Self { label: "Repository", name: "repo", options, chosen: chosen.to_owned() }
    }
}
