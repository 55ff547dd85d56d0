//! The Model Context Protocol. No type of its SDK leaves this module.

pub(crate) mod client;
pub(crate) mod server;

fn build_implementation_info() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("firstpass", env!("CARGO_PKG_VERSION"))
}
