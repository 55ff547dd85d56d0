//! The settings in effect, and where each came from.

use askama::Template;
use axum::extract::State;
use firstpass_settings::{Origin, SettingRow};

use crate::{HandlerResult, PageContext, render_page, ui};
use firstpass_server::Server;

#[derive(Template)]
#[template(path = "setup/settings.html")]
struct SettingsPage {
    context: PageContext,
    groups: [(&'static str, Vec<SettingRow>); 2],
}

pub async fn show_page(State(server): State<Server>, context: PageContext) -> HandlerResult {
    let config = server.config();
    // Rows already mask secret settings. This masks a secret that appears in another setting.
    let masked = |row: &SettingRow| SettingRow {
        value: row.value.as_ref().map(|it| config.mask(it)),
        ..row.clone()
    };
    let (defaults, given) =
        config.rows.iter().map(masked).partition(|it| it.origin == Origin::Default);
    render_page(&SettingsPage {
        context,
        groups: [("Set on this server", given), ("Defaults", defaults)],
    })
}
