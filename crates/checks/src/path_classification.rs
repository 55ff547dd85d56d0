//! Classifies a file by its path: syntax, prose, test, sample or translation.

use firstpass_types::path::{get_file_name, is_test_file};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// `NAME=value`, where any value may be a secret.
    Env,
    /// Settings and scripts, whose literals need no quotes.
    Config,
    /// An unquoted value is an expression.
    Code,
    /// Prose, a comment or an unknown format, which may quote any of the others.
    Text,
}

pub(crate) fn has_extension(path: &str, extensions: &[&str]) -> bool {
    let extension = get_file_name(path).rsplit_once('.').map(|(_, extension)| extension);
    extension.is_some_and(|found| is_one_of(found, extensions))
}

pub(crate) fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// Whether `word` is in the space-separated `list`, ignoring case.
pub(crate) fn is_listed(word: &str, list: &str) -> bool {
    list.as_bytes()
        .split(|byte| *byte == b' ')
        .any(|known| known.eq_ignore_ascii_case(word.as_bytes()))
}

/// The words of a name or path: `dbPassword2` has `db`, `Password` and `2`.
pub(crate) fn split_words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let bytes = rest.as_bytes();
        let find_run_end = |from: usize, class: fn(&u8) -> bool| {
            from + bytes[from..].iter().take_while(|byte| class(byte)).count()
        };
        let end = match find_run_end(0, u8::is_ascii_uppercase) {
            0 if bytes.first()?.is_ascii_digit() => find_run_end(0, u8::is_ascii_digit),
            capitals @ (0 | 1) => find_run_end(capitals, u8::is_ascii_lowercase),
            capitals if bytes.get(capitals).is_some_and(u8::is_ascii_lowercase) => capitals - 1,
            capitals => capitals,
        };
        let (word, after) = rest.split_at(end);
        rest = after;
        Some(word)
    })
}

fn has_word(path: &str, known: &[&str]) -> bool {
    split_words(path).any(|word| is_one_of(word, known))
}

pub(crate) fn detect_syntax(path: &str) -> Syntax {
    const CODE_EXTENSIONS: &str = "js mjs cjs jsx ts mts cts tsx vue svelte astro py pyi ipynb rb \
        rake go rs php java kt kts scala sbt groovy gradle cs fs vb c h cc cpp cxx hpp ino m mm \
        swift dart lua pl pm r jl ex exs erl hs ml clj zig nim sol sql tf tfvars hcl bicep nix \
        proto graphql json jsonc json5 toml xml plist config csproj html htm css scss less svg lock";
    const CONFIG_EXTENSIONS: &str = "yml yaml properties ini cfg cnf conf sh bash zsh fish ps1 bat \
        cmd mk service xcconfig bashrc zshrc profile gitconfig htaccess msmtprc muttrc yarnrc";
    const CONFIG_NAME_WORDS: &str = "dockerfile containerfile makefile procfile crontab kubeconfig";
    const ENV_NAMES: &str = ".envrc .flaskenv .npmrc .pypirc .dev.vars .s3cfg .boto credentials";
    const TEMPLATE_EXTENSIONS: &str = "j2 jinja tpl tmpl erb in dist example sample template bak";
    let full_name = get_file_name(path);
    let name = match full_name.rsplit_once('.') {
        Some((stem, extension)) if is_listed(extension, TEMPLATE_EXTENSIONS) => stem,
        _ => full_name,
    };
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if is_listed(extension, CODE_EXTENSIONS) {
        Syntax::Code
    } else if is_listed(extension, CONFIG_EXTENSIONS)
        || split_words(name).any(|word| is_listed(word, CONFIG_NAME_WORDS))
        || name == "config"
        || extension.is_empty() && name.ends_with("rc")
    {
        Syntax::Config
    } else if is_listed(extension, "env")
        || is_listed(name, ENV_NAMES)
        || name.starts_with(".env.")
        || name.starts_with(".env-")
        || full_name.starts_with("env.") && is_sample(full_name)
    {
        Syntax::Env
    } else {
        Syntax::Text
    }
}

pub(crate) fn is_prose(path: &str) -> bool {
    has_extension(path, &["md", "mdx", "markdown", "rst", "adoc", "org", "tex", "pod"])
        || has_extension(path, &["txt"])
            && !has_word(get_file_name(path), &["requirements", "make"])
}

/// Data that tests read or compare with.
pub(crate) fn is_fixture(path: &str) -> bool {
    has_word(path, &["fixture", "fixtures", "testdata", "snapshots", "cassettes", "corpus"])
        || has_extension(path, &["snap", "golden", "patch", "diff"])
}

/// A test, or a mock, benchmark, fuzz target, story or fixture.
pub(crate) fn is_test_or_support(path: &str) -> bool {
    const WORDS: &[&str] = &["mock", "mocks", "benches", "benchmarks", "fuzz", "stories"];
    is_test_file(path) || has_word(path, WORDS) || is_fixture(path)
}

/// Whether `path` is an example or documentation, which holds dummy values.
pub(crate) fn is_sample(path: &str) -> bool {
    const WORDS: &[&str] = &["example", "examples", "sample", "samples", "docs"];
    // Java packages are often named after the reserved domain.
    has_word(&path.replace("com/example/", ""), WORDS)
        // `.env.template` is a sample, but `template.yaml` is a deployment.
        || path.contains(".template") || is_prose(path) && !path.ends_with(".txt")
}

pub(crate) fn is_translation(path: &str) -> bool {
    has_word(path, &["locale", "locales", "translations", "lang", "lproj"])
        || path.contains("i18n")
        || path.contains("l10n")
        || has_extension(path, &["po", "pot", "ftl", "xlf", "xliff", "arb", "resx", "strings"])
}
