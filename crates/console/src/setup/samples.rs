//! Replies of a model that could not be read.

use askama::Template;
use axum::extract::{Path, State};
use firstpass_store::{Error, Sample};

use crate::{HandlerResult, PageContext, render_page, ui};
use firstpass_server::Server;

#[derive(Template)]
#[template(path = "setup/samples.html")]
struct SampleListPage {
    context: PageContext,
    samples: Vec<Sample>,
}

#[derive(Template)]
#[template(path = "setup/sample.html")]
struct SamplePage {
    context: PageContext,
    sample: Sample,
}

pub async fn list_samples(State(server): State<Server>, context: PageContext) -> HandlerResult {
    render_page(&SampleListPage { context, samples: server.store().list_samples().await? })
}

pub async fn show_page(
    State(server): State<Server>,
    context: PageContext,
    Path(id): Path<i64>,
) -> HandlerResult {
    let missing = || Error::NotFound(format!("reply {id}; the last 100 are kept"));
    render_page(&SamplePage {
        context,
        sample: server.store().get_sample(id).await?.ok_or_else(missing)?,
    })
}

fn describe_origin(sample: &Sample) -> String {
    match (sample.repo.as_str(), sample.number) {
        ("", _) => "a test of the model".to_owned(),
        (repo, 0) => format!("a preview for {repo}"),
        (repo, number) => format!("{repo}#{number}"),
    }
}
