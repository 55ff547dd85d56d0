//! The request context of every page: the operator, the site's URL and the layout.

pub mod assets;
pub mod cookies;
mod guard;
mod select;
mod site;
pub mod ui;

use askama::Template;
use askama::filters::Safe;
use axum::body::Body;
use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use firstpass_store::{Millis, Operator, Role};

use self::cookies::Notice;
pub use self::guard::{RouteAccess, guard_request};
pub use self::select::Select;
use self::site::Site;
use super::{ApiError, HandlerResult};

pub struct NavigationSection {
    pub name: &'static str,
    icon: &'static str,
    pub path: &'static str,
}

impl NavigationSection {
    pub fn render_icon(&self) -> Safe<String> {
        ui::render_icon(self.icon)
    }
}

/// The navigation sections. The first segment of a page's path selects its section.
const SECTIONS: &[NavigationSection] = &[
    NavigationSection { name: "Board", icon: "board", path: "/" },
    NavigationSection { name: "Reviews", icon: "commit", path: "/reviews" },
    NavigationSection { name: "Rules", icon: "rules", path: "/rules" },
    NavigationSection { name: "Tools", icon: "tools", path: "/tools" },
    NavigationSection { name: "Trends", icon: "trends", path: "/trends" },
    NavigationSection { name: "Lessons", icon: "lessons", path: "/lessons" },
    NavigationSection { name: "Set-up", icon: "setup", path: "/setup" },
    NavigationSection { name: "Audit", icon: "audit", path: "/audit" },
];

/// Created by `guard_request` for each request. Handlers extract it and pass it to their template.
#[derive(Clone)]
pub struct PageContext {
    site: Site,
    /// Without the sub-path.
    uri: Uri,
    operator: Option<Operator>,
    /// None without a session, as with a bearer token.
    form_token: Option<String>,
    pub notice: Option<Notice>,
    pub now: Millis,
}

impl<S: Sync> FromRequestParts<S> for PageContext {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.remove().ok_or_else(ApiError::unauthorized)
    }
}

#[derive(Template)]
#[template(path = "pager.html")]
pub struct Pager {
    newest: Option<String>,
    older: Option<String>,
}

pub fn render_page(page: &impl Template) -> HandlerResult {
    let html = page.render().map_err(|error| {
        tracing::error!(%error, "a page cannot be rendered");
        ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "firstpass has a bug; see its log")
    })?;
    Ok(Html(html).into_response())
}

impl PageContext {
    /// The authenticated operator, who is present on every page except sign-in.
    pub fn require_operator(&self) -> Result<&Operator, ApiError> {
        self.operator.as_ref().ok_or_else(ApiError::unauthorized)
    }

    pub fn is_signed_in(&self) -> bool {
        self.operator.is_some()
    }

    pub fn operator_name(&self) -> &str {
        self.operator.as_ref().map_or("", Operator::name)
    }

    /// Whether to show the forms that change something.
    pub fn may_change(&self) -> bool {
        self.operator.as_ref().is_some_and(|it| it.role() == Role::Operator)
    }

    pub fn has_session(&self) -> bool {
        self.form_token.is_some()
    }

    /// The hidden field that every `POST` form needs.
    pub fn render_form_token(&self) -> Safe<String> {
        let (name, token) = (guard::FORM_TOKEN, self.form_token.as_deref().unwrap_or_default());
        Safe(format!(r#"<input type="hidden" name="{name}" value="{token}">"#))
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    /// The link to a path of the console, such as `/audit`.
    pub fn build_url(&self, path: impl AsRef<str>) -> String {
        format!("{}{}", self.site.prefix, path.as_ref())
    }

    /// This page's path and query, in the form that [`Self::build_url`] and
    /// [`Self::redirect_with_success`] accept.
    pub fn get_current_path(&self) -> &str {
        self.uri.path_and_query().map_or("/", |it| it.as_str())
    }

    /// The URL of `path` with this page's query parameters, except `cursor`.
    pub fn build_url_with_filters(&self, path: &str) -> String {
        self.build_query_url(path, "cursor", "")
    }

    /// The link to this page with one parameter set, or left out if the value is empty.
    pub fn build_url_with_parameter(&self, name: &str, value: impl AsRef<str>) -> String {
        self.build_query_url(self.uri.path(), name, value.as_ref())
    }

    fn build_query_url(&self, path: &str, name: &str, value: &str) -> String {
        let given = Query::<Vec<(String, String)>>::try_from_uri(&self.uri).unwrap_or_default();
        let kept = given.iter().filter(|(key, _)| key != name && key != "cursor");
        let pairs = kept.map(|(key, value)| (key.as_str(), value.as_str())).chain([(name, value)]);
        self.build_url(ui::append_query(path, pairs))
    }

    /// The links below a list, whose handler reads the parameter `cursor`.
    pub fn build_pager(&self, next: Option<i64>) -> Safe<Pager> {
        let is_later = self.uri.query().is_some_and(|query| query.contains("cursor="));
        Safe(Pager {
            newest: is_later.then(|| self.build_url_with_parameter("cursor", "")),
            older: next.map(|next| self.build_url_with_parameter("cursor", next.to_string())),
        })
    }

    /// Such as `5 min ago` or `in 2 h`, with the exact time as its tooltip.
    pub fn render_relative_time(&self, at: impl ui::Number) -> Safe<String> {
        let at = at.as_f64() as Millis;
        ui::render_time_element(at, &ui::format_relative_time(at, self.now))
    }

    pub fn list_sections(&self) -> &'static [NavigationSection] {
        SECTIONS
    }

    pub fn is_in_section(&self, section: &NavigationSection) -> bool {
        let first_part = self.uri.path().split('/').nth(1).unwrap_or_default();
        let own = match first_part {
            "pulls" | "exchanges" => "reviews",
            "approvals" => "",
            other => other,
        };
        section.path.strip_prefix('/') == Some(own)
    }

    /// Redirects to `path`, or to `/` if it points outside the console, so `path` may be untrusted.
    pub fn redirect(&self, path: &str) -> Response {
        let is_local_path = path.starts_with('/')
            && !path.starts_with("//")
            && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        Redirect::to(&self.build_url(if is_local_path { path } else { "/" })).into_response()
    }

    /// Redirects to `path`, which displays `notice` once as a success message.
    pub fn redirect_with_success(&self, path: &str, notice: impl Into<String>) -> Response {
        self.redirect_with_notice(path, &Notice { is_success: true, text: notice.into() })
    }

    /// Like [`Self::redirect_with_success`], but displays `notice` as an error.
    pub fn redirect_with_failure(&self, path: &str, notice: impl Into<String>) -> Response {
        self.redirect_with_notice(path, &Notice { is_success: false, text: notice.into() })
    }

    fn redirect_with_notice(&self, path: &str, notice: &Notice) -> Response {
        let mut response = self.redirect(path);
        self.site.set_cookie(
            &mut response,
            cookies::NOTICE,
            &notice.encode_cookie(),
            Notice::MAX_AGE,
        );
        response
    }
}

/// Responds with `body` as the attachment `firstpass-NAME.csv`.
pub fn download_csv(name: &str, body: impl Into<Body>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"firstpass-{name}.csv\"")),
    ];
    (headers, body.into()).into_response()
}
