//! Forge capabilities and token permissions.

use crate::User;

/// Optional features of a forge's API. Support for suggestions is reported by
/// [`Forge::render_suggestion`](crate::Forge::render_suggestion).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ForgeCapabilities {
    /// If false, the thread of a closed finding stays open.
    pub can_resolve_threads: bool,
    /// If false, a multi-line comment is anchored to its last line.
    pub supports_line_ranges: bool,
}

impl ForgeCapabilities {
    pub(crate) const ALL: Self = Self { can_resolve_threads: true, supports_line_ranges: true };
}

/// The result of a read-only check of the credentials.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CredentialReport {
    /// None without credentials.
    pub current_user: Option<User>,
    pub missing: Vec<RequiredPermission>,
    /// Permissions that cannot be verified without a write.
    pub unchecked: Vec<RequiredPermission>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RequiredPermission {
    /// The forge's name for the permission, such as `pull-requests: write`.
    pub permission: &'static str,
    /// Completes "it is needed to …".
    pub action: &'static str,
    /// Whether reviews can be posted without this permission.
    pub is_optional: bool,
}

impl RequiredPermission {
    pub(crate) const fn required(permission: &'static str, action: &'static str) -> Self {
        Self { permission, action, is_optional: false }
    }

    pub(crate) const fn optional(permission: &'static str, action: &'static str) -> Self {
        Self { permission, action, is_optional: true }
    }
}
