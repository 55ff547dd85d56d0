//! Code forges behind one trait, and their events. Nothing here knows of findings or settings.
//!
//! [`connect`] creates a [`Forge`] from a [`ForgeConfig`]. [`open_pull_source`] opens a pull
//! request's change and files. [`WebhookHeaders`] and [`parse_event`] parse a webhook, and
//! [`CiRun`] describes what triggered a CI job.

mod address;
mod capabilities;
mod checks;
mod ci;
mod config;
mod contents;
mod conversation;
mod error;
mod event;
mod forge;
mod gitea;
mod github;
mod gitlab;
mod hook;
mod linked_issues;
mod markup;
mod payload;
mod pull;
mod pull_source;
mod registry;
mod rest;
mod site;
#[rustfmt::skip]
mod v1;

pub use address::{PullAddress, RemoteAddress};
pub use capabilities::{CredentialReport, ForgeCapabilities, RequiredPermission};
pub use checks::{CheckState, ListedPull, OpenPulls, RequiredCheck};
pub use ci::CiRun;
pub use config::{ForgeConfig, ForgeCredentials, RequestTiming, connect_forge};
pub use conversation::{
    Anchor, Comment, CommentId, Conversation, NewComment, NewReview, RejectedComment, Review,
    ReviewState, Thread,
};
pub use error::{Error, ErrorKind};
pub use event::{ForgeEvent, PullAction};
pub use forge::Forge;
pub use hook::WebhookHeaders;
pub use payload::{WebhookPayload, check_json_items, parse_event};
pub use pull::{
    ApiChange, CommitStatus, GitAccess, Issue, Permission, Pull, PullHistory, PullId, PullState,
    StatusState, User,
};
pub use pull_source::{
    FetchOptions, PullRequestSource, SourceOrigin, get_mirror_path, open_pull_source, open_tree,
};
pub use registry::{ForgeDescriptor, get_descriptor};

/// The registry, in the order of CI detection. GitHub is last: Gitea's runner sets its variables too.
static FORGES: [&ForgeDescriptor; 3] =
    [&gitlab::DESCRIPTOR, &gitea::DESCRIPTOR, &github::DESCRIPTOR];
