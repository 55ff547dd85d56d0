//! Decides whether a file's kind exempts it from model review. No other module does.
//!
//! An exemption must be declared in the base's `.gitattributes` or be unambiguous. A file whose
//! name or header could also belong to hand-written source is reviewed.

use firstpass_change::{
    Blob, Content, Encoding, Error, FileDiff, SUBMODULE_MODE, SYMLINK_MODE, Snapshot,
};
use firstpass_types::Side;
use firstpass_types::path::{get_extension, get_file_name};

use super::attributes::{Attribute, Attributes};
use super::content;
use super::kind::{FileKind, is_listed, is_lock_file_path, is_prose_path, is_review_configuration};
use super::vendor::VendoredPaths;
use crate::text::{get_text, list_diff_lines};

/// Binary content under one of these extensions or names is damaged or disguised source.
const SOURCE_EXTENSIONS: &str = "py pyi pyw java go js jsx mjs cjs ts tsx mts cts vue svelte astro mdx rs c h cc cpp \
    cxx hh hpp hxx m mm cs vb fs kt kts scala groovy gradle swift dart rb rake erb php phtml pl pm lua r jl ex exs erl \
    hs clj zig nim sol sql sh bash zsh ksh fish ps1 psm1 psd1 bat cmd vbs reg html htm jsp asp aspx cshtml css scss \
    svg tf hcl nix proto graphql cmake mk bzl json jsonc yaml yml toml ini cfg conf properties xml csproj config";
const SOURCE_NAMES: &str = "makefile gnumakefile dockerfile containerfile rakefile gemfile vagrantfile justfile \
    cmakelists.txt requirements.txt go.mod .htaccess";

pub struct Exemptions {
    attributes: Attributes,
    vendored_paths: VendoredPaths,
}

impl Exemptions {
    /// Reads the declarations and package manifests of `base` that apply to `files`.
    pub fn read_exemptions(base: &Snapshot, files: &[FileDiff]) -> Result<Self, Error> {
        let attributes = Attributes::read_attributes(base, files)?;
        Ok(Self { attributes, vendored_paths: VendoredPaths::from_snapshot(base, files)? })
    }

    /// The exempt kind of one side of `file`, whose content is `blob`.
    pub(super) fn find_exempt_kind(
        &self,
        file: &FileDiff,
        side: Side,
        blob: &Blob,
    ) -> Option<FileKind> {
        let (path, metadata) = match side {
            Side::Old => (file.base_path(), file.metadata.old),
            Side::New => (file.path.as_str(), file.metadata.new),
        };
        if is_review_configuration(path) {
            return None;
        }
        let get_attribute = |attribute| self.attributes.get(path, attribute);
        // git does not say whether a file that is only renamed is binary.
        let is_binary = file.content == Content::Binary
            || (file.hunks.is_empty()
                && !file.has_mode_change()
                && matches!(blob, Blob::Binary | Blob::TooLarge));
        if is_binary && !is_source_path(path) && metadata.encoding != Encoding::Unknown {
            return Some(FileKind::Binary);
        }
        match get_attribute(Attribute::Generated) {
            Some(false) => return None,
            // The lock file checks still apply, and the report says so.
            Some(true) if is_lock_file_path(path) => return Some(FileKind::Lock),
            Some(true) => return Some(FileKind::Generated),
            None => {}
        }
        if get_attribute(Attribute::Vendored).unwrap_or_else(|| self.vendored_paths.contains(path))
        {
            return Some(FileKind::Vendored);
        }
        let is_documentation = get_attribute(Attribute::Documentation);
        if is_documentation == Some(true) {
            return Some(FileKind::Prose);
        }
        let is_link = matches!(file.content, Content::Symlink | Content::Submodule)
            || matches!(metadata.mode, Some(SYMLINK_MODE | SUBMODULE_MODE));
        if is_link || file.has_mode_change() {
            return None;
        }
        let lines = match get_text(blob) {
            Some(text) => Vec::from_iter((1..).zip(text.lines())),
            None => list_diff_lines(file, side),
        };
        let has_shebang = matches!(lines.first(), Some((1, line)) if line.starts_with("#!"));
        if is_lock_file_path(path) && !has_shebang {
            Some(FileKind::Lock)
        } else if is_prose_path(path) {
            let is_script = has_shebang || metadata.is_executable();
            (!is_script && is_documentation.is_none()).then_some(FileKind::Prose)
        } else if content::is_generated(path, &lines) {
            Some(FileKind::Generated)
        } else {
            content::is_minified(path, &lines, file).then_some(FileKind::Minified)
        }
    }
}

/// Whether a text file that is too large to read leaves a scan incomplete. Most are data.
pub fn is_code_path(path: &str) -> bool {
    is_source_path(path) && !is_listed("json xml svg html htm", &get_extension(path))
}

fn is_source_path(path: &str) -> bool {
    is_listed(SOURCE_EXTENSIONS, &get_extension(path))
        || is_listed(SOURCE_NAMES, &get_file_name(path).to_ascii_lowercase())
}
