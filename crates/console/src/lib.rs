//! The web console: pages rendered on the server, which work without their one script.
//!
//! To add a page:
//!
//! 1. Write its template in `templates/`. `assets/console.css` begins with a list of components.
//!    The security policy allows no `style` attribute and no inline script.
//!
//!    ```text
//!    {% extends "layout.html" %}
//!    {% block title %}Things{% endblock %}
//!    {% block main %}
//!    <header class="page-head"><h1>{{ ui::count(things.len()) }} things</h1></header>
//!    {% if context.may_change() %}
//!    <form method="post" action="{{ context.build_url("/things") }}">
//!      {{ context.render_form_token() }} …
//!    </form>
//!    {% endif %}
//!    {{ context.build_pager(next.clone()) }}
//!    {% endblock %}
//!    ```
//!
//! 2. Write a module with the template's struct, which has a field `context`, and its handlers.
//!    They take a [`PageContext`], and [`QueryParameters`] or axum's `Form`. A `GET` has no side
//!    effects and returns [`render_page`] or [`download_csv`]. A `POST` returns
//!    [`PageContext::redirect_with_success`] or [`PageContext::redirect_with_failure`].
//!    `?` converts a store error to [`ApiError`], which is rendered as an error page.
//! 3. Add the handlers to [`list_routes`], and a new section to `page_context::SECTIONS`.
//!
//! `guard_request` checks the operator, the role and the CSRF token, so handlers do not. Build
//! every link with [`PageContext::build_url`], which adds the path prefix. An element with an `id`
//! and `data-live` is refreshed automatically; a button with `data-copy="TEXT"` copies the text.

mod approval;
mod audit;
mod board;
mod cards;
mod inspections;
mod lessons;
mod page_context;
mod pull;
mod reviews;
mod rules;
mod setup;
mod sign_in;
mod tools;
mod trends;
mod trial_form;

use axum::extract::DefaultBodyLimit;
use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{self, MethodRouter};
use axum::{Extension, Router};

use self::page_context::{PageContext, Select, download_csv, render_page, ui};
use self::page_context::{RouteAccess, assets};
use firstpass_api::csv::Csv;
use firstpass_server::Server;
use firstpass_server::api::{ApiError, QueryParameters};

type HandlerResult = Result<Response, ApiError>;

/// The method and path pattern of every route of the API and the console.
pub fn list_all_routes() -> Vec<(Method, &'static str)> {
    let api =
        firstpass_server::api::list_routes().into_iter().map(|(method, path, _)| (method, path));
    api.chain(list_routes().into_iter().map(|route| (route.method, route.path))).collect()
}

fn list_routes() -> Vec<Route> {
    vec![
        build_get_route("/", board::show_page),
        build_post_route("/cards/{id}/retry", cards::retry_card),
        build_post_route("/cards/{id}/cancel", cards::cancel_card),
        build_post_route("/cards/{id}/unblock", cards::unblock_card),
        build_get_route("/approvals/{id}", approval::show_page),
        build_get_route("/reviews", reviews::show_page),
        build_get_route("/pulls/{*name}", pull::show_page),
        build_get_route("/exchanges/{id}", pull::exchanges::show_page),
        build_post_route("/findings/{id}/false-alarm", pull::findings::mark_false_alarm),
        build_get_route("/lessons", lessons::show_page),
        build_get_route("/lessons.toml", lessons::export_lessons),
        build_get_route("/lessons/{id}", lessons::show_editor),
        build_post_route("/lessons/{id}", lessons::save_lesson),
        build_post_route("/lessons/{id}/delete", lessons::delete_lesson),
        build_get_route("/audit", audit::show_page),
        build_get_route("/audit.csv", audit::export_csv),
        build_get_route("/sign-in", sign_in::show_page).with_access(RouteAccess::Anyone),
        build_post_route("/sign-in", sign_in::sign_in).with_access(RouteAccess::Anyone),
        build_get_route(assets::STYLE.path, async || assets::STYLE.to_response())
            .with_access(RouteAccess::Anyone),
        build_get_route(assets::ICON.path, async || assets::ICON.to_response())
            .with_access(RouteAccess::Anyone),
        build_get_route(assets::SCRIPT.path, async || assets::SCRIPT.to_response()),
        build_get_route("/trends", trends::show_page),
        build_get_route("/trends.csv", trends::export_csv),
        build_get_route("/trends/findings", trends::findings::show_page),
        build_get_route("/trends/findings.csv", trends::findings::export_csv),
        build_get_route("/rules", rules::show_page),
        build_post_route("/rules", rules::editor::save_rules),
        build_post_route("/rules/changes", rules::apply_rule_action),
        build_get_route("/rules/edit", rules::editor::show_page),
        build_post_route("/rules/translations", rules::translations::start_translation),
        build_get_route("/rules/translations/{id}", rules::translations::show_page),
        build_get_route("/rules/tests", rules::test_runs::list_rule_tests),
        build_post_route("/rules/tests", rules::test_runs::start_rule_test),
        build_get_route("/rules/tests/{id}", rules::test_runs::show_page),
        build_get_route("/tools", tools::show_page),
        build_post_route("/tools", tools::switch_tool),
        build_post_route("/tools/tests", tools::start_test),
        build_get_route("/setup", setup::checklist::show_page),
        build_post_route("/setup/tests", setup::checklist::start_service_test),
        build_get_route("/setup/repositories", setup::repositories::show_page),
        build_post_route("/setup/repositories", setup::repositories::change_repository),
        build_get_route("/setup/deliveries", setup::deliveries::list_deliveries),
        build_get_route("/setup/deliveries/{id}", setup::deliveries::show_page),
        build_post_route("/setup/deliveries/{id}/replay", setup::deliveries::replay_delivery),
        build_get_route("/setup/previews", setup::previews::list_previews),
        build_post_route("/setup/previews", setup::previews::start_preview),
        build_get_route("/setup/previews/{id}", setup::previews::show_page),
        build_get_route("/setup/samples", setup::samples::list_samples),
        build_get_route("/setup/samples/{id}", setup::samples::show_page),
        build_get_route("/setup/settings", setup::settings::show_page),
        build_post_route("/sign-out", sign_in::sign_out).with_access(RouteAccess::Viewer),
    ]
}

struct Route {
    method: Method,
    path: &'static str,
    access: RouteAccess,
    handler: MethodRouter<Server>,
}

impl Route {
    fn with_access(self, access: RouteAccess) -> Self {
        Self { access, ..self }
    }
}

fn build_get_route<T: 'static>(path: &'static str, handler: impl Handler<T, Server>) -> Route {
    Route { method: Method::GET, path, access: RouteAccess::Viewer, handler: routing::get(handler) }
}

fn build_post_route<T: 'static>(path: &'static str, handler: impl Handler<T, Server>) -> Route {
    Route {
        method: Method::POST,
        path,
        access: RouteAccess::Operator,
        handler: routing::post(handler),
    }
}

pub fn build_router(server: &Server) -> Router<Server> {
    let guard = |access| from_fn_with_state((server.clone(), access), page_context::guard_request);
    let mut router = Router::new().fallback(respond_not_found.layer(guard(RouteAccess::Anyone)));
    for Route { path, access, handler, .. } in list_routes() {
        // `guard_request` has already read the body with its own size limit.
        let handler: MethodRouter<Server> = handler.route_layer(DefaultBodyLimit::disable());
        router = router.route(path, handler.route_layer(guard(access)));
    }
    router.layer(Extension(inspections::PendingInspections::default()))
}

/// Plain text, so that an API client can distinguish an unknown route from a missing card.
async fn respond_not_found() -> (StatusCode, &'static str) {
    (StatusCode::NOT_FOUND, "there is nothing at this address")
}
