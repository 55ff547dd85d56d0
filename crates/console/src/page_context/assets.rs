//! Static assets embedded in the binary. The stylesheet and the icon are served under `/sign-in`
//! without authentication: they are the same on every server and contain no data.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::http::header;
use axum::response::{IntoResponse, Response};

pub struct Asset {
    pub path: &'static str,
    content_type: &'static str,
    text: &'static str,
}

pub const STYLE: Asset = Asset {
    path: "/sign-in/console.css",
    content_type: "text/css; charset=utf-8",
    text: concat!(
        include_str!("../../assets/console.css"),
        include_str!("../../assets/trends.css"),
        include_str!("../../assets/lessons.css"),
        include_str!("../../assets/setup.css"),
        include_str!("../../assets/rules.css"),
        include_str!("../../assets/board.css")
    ),
};
pub const ICON: Asset = Asset {
    path: "/sign-in/icon.svg",
    content_type: "image/svg+xml",
    text: include_str!("../../assets/icon.svg"),
};
pub const SCRIPT: Asset = Asset {
    path: "/console.js",
    content_type: "text/javascript; charset=utf-8",
    text: include_str!("../../assets/console.js"),
};

static VERSION: LazyLock<u64> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    [STYLE.text, ICON.text, SCRIPT.text].hash(&mut hasher);
    hasher.finish()
});

impl Asset {
    /// The path with a content hash in its query, so that browsers can cache the asset.
    pub fn build_versioned_path(&self) -> String {
        format!("{}?v={:x}", self.path, *VERSION)
    }

    pub fn to_response(&self) -> Response {
        let cache_control = "private, max-age=31536000, immutable";
        (
            [(header::CONTENT_TYPE, self.content_type), (header::CACHE_CONTROL, cache_control)],
            self.text,
        )
            .into_response()
    }
}
