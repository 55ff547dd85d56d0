//! File kinds, and their detection by path. Only `exemption` exempts a file from model review.

use firstpass_types::path::{get_directory, get_extension, get_file_name, get_stem, is_test_file};

/// The variant names, in snake case, are stored and published. Do not rename them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FileKind {
    Code,
    Test,
    Configuration,
    Manifest,
    Prose,
    Lock,
    Minified,
    Generated,
    Vendored,
    Binary,
    Submodule,
    Rename,
    /// An empty file, or only a new mode or encoding.
    NoLines,
}

pub const GUIDELINE_NAMES: [&str; 3] = ["REVIEW.md", "AGENTS.md", "CLAUDE.md"];
pub const COPILOT_GUIDELINES: &str = ".github/copilot-instructions.md";

const LOCK_FILE_NAMES: &str = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock deno.lock go.sum \
    go.work.sum gopkg.lock glide.lock cargo.lock poetry.lock uv.lock pdm.lock pipfile.lock pixi.lock pylock.toml \
    conda-lock.yml gemfile.lock berksfile.lock composer.lock symfony.lock podfile.lock package.resolved \
    cartfile.resolved pubspec.lock mix.lock rebar.lock flake.lock devbox.lock mise.lock packages.lock.json paket.lock \
    gradle.lockfile buildscript-gradle.lockfile settings-gradle.lockfile .terraform.lock.hcl chart.lock conan.lock \
    renv.lock shard.lock stack.yaml.lock buf.lock module.bazel.lock";
const MANIFESTS: &str = "cargo.toml package.json go.mod pyproject.toml pipfile gemfile composer.json pom.xml \
    packages.config directory.packages.props pubspec.yaml podfile libs.versions.toml vcpkg.json conanfile.txt";
const PROSE_NAMES: &str = "readme license licence copying copyright notice notices authors changelog changes \
    contributors contributing news thanks history notes todo";
const PROSE_EXTENSIONS: &str = "md markdown rst adoc asciidoc rdoc tex po pot";
const CONFIGURATION_EXTENSIONS: &str =
    "json jsonc json5 yaml yml toml ini cfg conf properties xml env plist csv tsv txt";
const GENERATED_SUFFIXES: &str = ".pb.go .pb.gw.go .pb.cc .pb.h _pb2.py _pb2.pyi _pb2_grpc.py _pb.js _pb.d.ts .gen.go \
    .g.dart .freezed.dart .designer.cs .g.cs .js.map .css.map .snap";
const VENDOR_DIRECTORIES: &str =
    "vendor vendored node_modules third_party thirdparty third-party bower_components";

pub(super) fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

pub(super) fn is_lock_file_path(path: &str) -> bool {
    is_listed(LOCK_FILE_NAMES, &get_file_name(path).to_ascii_lowercase())
}

/// A markup extension, `README.txt` or `LICENSE-MIT`. Other `.txt` and `.org` files are often
/// configuration, `news` or `license` in lower case is often a script, and a prompt is a program.
pub(super) fn is_prose_path(path: &str) -> bool {
    let (name, extension) = (get_file_name(path), get_extension(path));
    let first_word = name.split(['-', '.']).next().unwrap_or(name).to_ascii_lowercase();
    let is_upper_case = !name.contains(char::is_lowercase) || name == "ChangeLog";
    match extension.as_str() {
        "" => is_upper_case && is_listed(PROSE_NAMES, &first_word),
        "txt" | "org" => {
            is_listed(PROSE_NAMES, &name[..name.len() - ".txt".len()].to_ascii_lowercase())
                || (!get_stem(path).contains(char::is_lowercase)
                    && is_listed(PROSE_NAMES, &first_word))
        }
        _ => {
            is_listed(PROSE_EXTENSIONS, &extension) && !firstpass_checks::is_instruction_file(path)
        }
    }
}

impl FileKind {
    /// A guess from the path, for ranking related code and for files that the settings exclude.
    pub fn from_path(path: &str) -> Self {
        if is_review_configuration(path) {
            return Self::Configuration;
        }
        let name = get_file_name(path).to_ascii_lowercase();
        if is_lock_file_path(path) {
            Self::Lock
        } else if get_directory(path).split('/').any(|part| is_listed(VENDOR_DIRECTORIES, part)) {
            Self::Vendored
        } else if [".min.js", ".min.mjs", ".min.css"].iter().any(|ending| name.ends_with(ending)) {
            Self::Minified
        } else if name.contains(".generated.")
            || GENERATED_SUFFIXES.split(' ').any(|ending| name.ends_with(ending))
        {
            Self::Generated
        } else if is_prose_path(path) {
            Self::Prose
        } else {
            Self::from_reviewed_path(path)
        }
    }

    /// The kind of a file that is not exempt.
    pub(super) fn from_reviewed_path(path: &str) -> Self {
        let (name, extension) = (get_file_name(path).to_ascii_lowercase(), get_extension(path));
        let lists_requirements = path.contains("requirements") || name.starts_with("constraints");
        if is_review_configuration(path) {
            Self::Configuration
        } else if is_listed(MANIFESTS, &name)
            || (lists_requirements && is_listed("txt in", &extension))
        {
            Self::Manifest
        } else if name == "cmakelists.txt" {
            Self::Code
        } else if is_test_file(path) {
            Self::Test
        } else if name.starts_with('.') || is_listed(CONFIGURATION_EXTENSIONS, &extension) {
            Self::Configuration
        } else {
            Self::Code
        }
    }

    /// The name used in rules and plans.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn has_lines(self) -> bool {
        !matches!(self, Self::Binary | Self::Rename | Self::NoLines)
    }

    /// Whether a model reads its lines under the built-in rules.
    pub fn is_sent_to_model(self) -> bool {
        matches!(self, Self::Code | Self::Test | Self::Configuration | Self::Manifest)
    }
}

pub fn is_ci_workflow(path: &str) -> bool {
    let directories = [
        ".github/workflows/",
        ".github/actions/",
        ".gitea/workflows/",
        ".forgejo/workflows/",
        ".circleci/",
    ];
    directories.iter().any(|directory| path.starts_with(directory))
        || is_listed(
            ".gitlab-ci.yml Jenkinsfile azure-pipelines.yml .travis.yml action.yml action.yaml",
            get_file_name(path),
        )
}

/// Files that decide how later changes are reviewed or built. Nothing exempts them from the model.
pub fn is_review_configuration(path: &str) -> bool {
    let name = get_file_name(path);
    GUIDELINE_NAMES.contains(&name)
        || is_listed(".firstpass.toml .gitattributes", name)
        || path == COPILOT_GUIDELINES
        || path.starts_with(".firstpass/")
        || is_ci_workflow(path)
}
