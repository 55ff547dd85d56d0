//! One descriptor for each language, and its lookup by file extension.
//!
//! To add a language, add a row to `DESCRIPTORS`. A prompt is a file in the review crate's
//! `prompts/languages`. A grammar also needs its dependency, a `Language` variant and a
//! `NodeKindSpec`.

use std::collections::HashMap;
use std::sync::LazyLock;

use firstpass_types::path;

use crate::mask::LexicalRules;
use crate::outline::node_kinds::{self, NodeKindSpec};

pub(crate) struct LanguageDescriptor {
    /// Space-separated results of `get_language_extension`.
    extensions: &'static str,
    pub lexicon: LexicalRules,
    /// The result of `get_language_family`. Without it, each extension is its own family.
    family: Option<&'static str>,
    /// The prompt's file name, without `.md`.
    prompt: Option<&'static str>,
    parser: Option<GrammarDescriptor>,
}

/// The part of a descriptor that only a language with a grammar has.
pub(crate) struct GrammarDescriptor {
    language: Language,
    name: &'static str,
    /// A further name that a rule's `language` field accepts.
    pub alias: Option<&'static str>,
    /// The program that a `#!` line names.
    pub interpreter: Option<&'static str>,
    grammar: fn() -> tree_sitter::Language,
    pub node_kinds: &'static NodeKindSpec,
    /// The built-in structural rules, in YAML.
    pub rules: Option<&'static str>,
}

static DESCRIPTORS: &[LanguageDescriptor] = &[
    LanguageDescriptor {
        family: Some("py"),
        prompt: Some("python"),
        parser: Some(GrammarDescriptor {
            language: Language::Python,
            name: "Python",
            alias: None,
            interpreter: Some("python"),
            grammar: || tree_sitter_python::LANGUAGE.into(),
            node_kinds: &node_kinds::PYTHON,
            rules: Some(include_str!("../rules/python.yml")),
        }),
        ..LanguageDescriptor::new("py pyi pyw", LexicalRules::PYTHON)
    },
    LanguageDescriptor {
        family: Some("java"),
        prompt: Some("java"),
        parser: Some(GrammarDescriptor {
            language: Language::Java,
            name: "Java",
            alias: None,
            interpreter: None,
            grammar: || tree_sitter_java::LANGUAGE.into(),
            node_kinds: &node_kinds::JAVA,
            rules: Some(include_str!("../rules/java.yml")),
        }),
        ..LanguageDescriptor::new("java", LexicalRules::C)
    },
    LanguageDescriptor {
        prompt: Some("go"),
        parser: Some(GrammarDescriptor {
            language: Language::Go,
            name: "Go",
            alias: Some("golang"),
            interpreter: None,
            grammar: || tree_sitter_go::LANGUAGE.into(),
            node_kinds: &node_kinds::GO,
            rules: Some(include_str!("../rules/go.yml")),
        }),
        ..LanguageDescriptor::new("go", LexicalRules::C)
    },
    LanguageDescriptor {
        family: Some("js"),
        prompt: Some("javascript"),
        parser: Some(GrammarDescriptor {
            language: Language::TypeScript,
            name: "TypeScript",
            alias: None,
            interpreter: None,
            grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
            node_kinds: &node_kinds::SCRIPT,
            rules: Some(include_str!("../rules/javascript.yml")),
        }),
        ..LanguageDescriptor::new("ts mts cts", LexicalRules::JAVASCRIPT)
    },
    LanguageDescriptor {
        family: Some("js"),
        prompt: Some("javascript"),
        parser: Some(GrammarDescriptor {
            language: Language::Tsx,
            name: "TSX",
            alias: None,
            interpreter: None,
            grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
            node_kinds: &node_kinds::SCRIPT,
            rules: Some(include_str!("../rules/javascript.yml")),
        }),
        ..LanguageDescriptor::new("tsx", LexicalRules::JAVASCRIPT)
    },
    LanguageDescriptor {
        family: Some("js"),
        prompt: Some("javascript"),
        parser: Some(GrammarDescriptor {
            language: Language::JavaScript,
            name: "JavaScript",
            alias: None,
            interpreter: Some("node"),
            grammar: || tree_sitter_javascript::LANGUAGE.into(),
            node_kinds: &node_kinds::SCRIPT,
            rules: Some(include_str!("../rules/javascript.yml")),
        }),
        ..LanguageDescriptor::new("js jsx mjs cjs", LexicalRules::JAVASCRIPT)
    },
    LanguageDescriptor {
        family: Some("js"),
        prompt: Some("javascript"),
        ..LanguageDescriptor::new("svelte vue", LexicalRules::JAVASCRIPT)
    },
    LanguageDescriptor {
        prompt: Some("rust"),
        parser: Some(GrammarDescriptor {
            language: Language::Rust,
            name: "Rust",
            alias: None,
            interpreter: None,
            grammar: || tree_sitter_rust::LANGUAGE.into(),
            node_kinds: &node_kinds::RUST,
            rules: None,
        }),
        ..LanguageDescriptor::new("rs", LexicalRules::C)
    },
    LanguageDescriptor {
        family: Some("c"),
        prompt: Some("c"),
        parser: Some(GrammarDescriptor {
            language: Language::C,
            name: "C",
            alias: None,
            interpreter: None,
            grammar: || tree_sitter_c::LANGUAGE.into(),
            node_kinds: &node_kinds::C,
            rules: None,
        }),
        ..LanguageDescriptor::new("c h", LexicalRules::C)
    },
    LanguageDescriptor {
        family: Some("c"),
        prompt: Some("c"),
        parser: Some(GrammarDescriptor {
            language: Language::Cpp,
            name: "C++",
            alias: None,
            interpreter: None,
            grammar: || tree_sitter_cpp::LANGUAGE.into(),
            node_kinds: &node_kinds::C,
            rules: None,
        }),
        ..LanguageDescriptor::new(
            "cc cpp cxx c++ hh hpp hxx h++ inl ipp tpp cu cuh",
            LexicalRules::C,
        )
    },
    LanguageDescriptor {
        prompt: Some("csharp"),
        parser: Some(GrammarDescriptor {
            language: Language::CSharp,
            name: "C#",
            alias: Some("csharp"),
            interpreter: None,
            grammar: || tree_sitter_c_sharp::LANGUAGE.into(),
            node_kinds: &node_kinds::C_SHARP,
            rules: None,
        }),
        ..LanguageDescriptor::new("cs", LexicalRules::C)
    },
    LanguageDescriptor {
        family: Some("java"),
        prompt: Some("kotlin"),
        ..LanguageDescriptor::new("kt kts", LexicalRules::C)
    },
    LanguageDescriptor {
        family: Some("rb"),
        prompt: Some("ruby"),
        parser: Some(GrammarDescriptor {
            language: Language::Ruby,
            name: "Ruby",
            alias: None,
            interpreter: Some("ruby"),
            grammar: || tree_sitter_ruby::LANGUAGE.into(),
            node_kinds: &node_kinds::RUBY,
            rules: None,
        }),
        ..LanguageDescriptor::new("rb rake gemspec ru rakefile gemfile", LexicalRules::SHELL)
    },
    LanguageDescriptor { prompt: Some("ruby"), ..LanguageDescriptor::new("erb", LexicalRules::C) },
    LanguageDescriptor {
        family: Some("php"),
        prompt: Some("php"),
        parser: Some(GrammarDescriptor {
            language: Language::Php,
            name: "PHP",
            alias: None,
            interpreter: Some("php"),
            grammar: || tree_sitter_php::LANGUAGE_PHP.into(),
            node_kinds: &node_kinds::PHP,
            rules: None,
        }),
        ..LanguageDescriptor::new("php phtml", LexicalRules::JAVASCRIPT)
    },
    LanguageDescriptor { prompt: Some("sql"), ..LanguageDescriptor::new("sql", LexicalRules::SQL) },
    LanguageDescriptor {
        family: Some("sh"),
        prompt: Some("shell"),
        ..LanguageDescriptor::new("sh bash zsh bats", LexicalRules::SHELL)
    },
    LanguageDescriptor { family: Some("c"), ..LanguageDescriptor::new("m mm", LexicalRules::C) },
    LanguageDescriptor {
        family: Some("java"),
        ..LanguageDescriptor::new("scala", LexicalRules::C)
    },
    LanguageDescriptor {
        family: Some("java"),
        ..LanguageDescriptor::new("groovy", LexicalRules::JAVASCRIPT)
    },
    LanguageDescriptor {
        family: Some("py"),
        ..LanguageDescriptor::new("pyx", LexicalRules::SHELL)
    },
    LanguageDescriptor::new("bzl bazel fish pl pm r ex exs ps1 gd", LexicalRules::SHELL),
    LanguageDescriptor::new(
        "yml yaml toml tf nix cmake mk makefile dockerfile",
        LexicalRules::SHELL,
    ),
    LanguageDescriptor::new("jl nim cr", LexicalRules::JULIA),
    LanguageDescriptor::new("lua", LexicalRules::LUA),
    LanguageDescriptor::new("hs elm", LexicalRules::HASKELL),
    LanguageDescriptor::new("ml mli", LexicalRules::OCAML),
    LanguageDescriptor::new("clj cljs el lisp scm", LexicalRules::LISP),
    LanguageDescriptor::new("erl hrl tex", LexicalRules::ERLANG),
    LanguageDescriptor::new("html xml md mdx rst txt adoc", LexicalRules::MARKUP),
    LanguageDescriptor::new("css", LexicalRules::CSS),
    LanguageDescriptor::new("dart gradle sol", LexicalRules::JAVASCRIPT),
];

/// Extensions that do not select their descriptor's prompt.
const EXTENSIONS_WITHOUT_PROMPT: &str =
    "pyw c++ h++ inl ipp tpp cu cuh gemspec ru rakefile gemfile phtml bats";

impl LanguageDescriptor {
    const fn new(extensions: &'static str, lexicon: LexicalRules) -> Self {
        Self { extensions, lexicon, family: None, prompt: None, parser: None }
    }

    pub fn find_by_extension(extension: &str) -> Option<&'static Self> {
        static BY_EXTENSION: LazyLock<HashMap<&str, &LanguageDescriptor>> = LazyLock::new(|| {
            let list_entries = |descriptor: &'static LanguageDescriptor| {
                descriptor.extensions.split(' ').map(move |extension| (extension, descriptor))
            };
            DESCRIPTORS.iter().flat_map(list_entries).collect()
        });
        BY_EXTENSION.get(extension).copied()
    }
}

/// A language that has a grammar. Other files are outlined by indentation and keywords.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Language {
    Python,
    Java,
    Go,
    TypeScript,
    Tsx,
    JavaScript,
    Rust,
    C,
    Cpp,
    CSharp,
    Ruby,
    Php,
}

impl Language {
    pub(crate) const ALL: [Self; 12] = [
        Self::Python,
        Self::Java,
        Self::Go,
        Self::TypeScript,
        Self::Tsx,
        Self::JavaScript,
        Self::Rust,
        Self::C,
        Self::Cpp,
        Self::CSharp,
        Self::Ruby,
        Self::Php,
    ];

    /// Uses only the extension of `path`, so every `.h` is C. Outlines also inspect the text.
    pub fn from_path(path: &str) -> Option<Self> {
        Self::from_extension(&get_language_extension(path))
    }

    pub(crate) fn from_extension(extension: &str) -> Option<Self> {
        Some(LanguageDescriptor::find_by_extension(extension)?.parser.as_ref()?.language)
    }

    pub(crate) fn get_descriptor(self) -> &'static LanguageDescriptor {
        let has_language =
            |it: &&LanguageDescriptor| it.parser.as_ref().is_some_and(|it| it.language == self);
        DESCRIPTORS.iter().find(has_language).expect("every `Language` has a row in `DESCRIPTORS`")
    }

    pub(crate) fn get_parser(self) -> &'static GrammarDescriptor {
        self.get_descriptor().parser.as_ref().expect("`descriptor` returns a row with a parser")
    }

    /// The display name: `Python`, `C++`, `C#`.
    pub fn name(self) -> &'static str {
        self.get_parser().name
    }

    pub(crate) fn load_grammar(self) -> tree_sitter::Language {
        (self.get_parser().grammar)()
    }

    pub(crate) fn is_c_like(self) -> bool {
        matches!(self, Self::C | Self::Cpp)
    }

    pub(crate) fn is_script(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Tsx)
    }
}

/// A key shared by files that can refer to each other. It is the group's commonest extension.
pub fn get_language_family(path: &str) -> String {
    let extension = get_language_extension(path);
    LanguageDescriptor::find_by_extension(&extension)
        .and_then(|it| it.family)
        .map_or(extension, str::to_owned)
}

/// The name of the prompt for the language of `path`, such as `python`.
pub fn find_prompt_name(path: &str) -> Option<&'static str> {
    let extension = get_language_extension(path);
    let prompt = LanguageDescriptor::find_by_extension(&extension)?.prompt;
    prompt.filter(|_| !EXTENSIONS_WITHOUT_PROMPT.split(' ').any(|it| it == extension))
}

/// Every result of [`find_prompt_name`], once each.
pub fn list_prompt_names() -> Vec<&'static str> {
    let mut names = Vec::new();
    for name in DESCRIPTORS.iter().filter_map(|it| it.prompt) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// The extension in lower case, or the whole name for files such as `Makefile`.
pub(crate) fn get_language_extension(path: &str) -> String {
    let name = path::get_file_name(path).to_ascii_lowercase();
    if name.ends_with("file") && !name.contains('.') { name } else { path::get_extension(path) }
}

#[cfg(test)]
mod tests {
    use super::{DESCRIPTORS, Language, LanguageDescriptor};

    #[test]
    fn each_extension_has_one_descriptor() {
        for descriptor in DESCRIPTORS {
            for extension in descriptor.extensions.split(' ') {
                let found =
                    LanguageDescriptor::find_by_extension(extension).map(|it| it.extensions);
                assert_eq!(found, Some(descriptor.extensions), "{extension}");
            }
        }
    }

    #[test]
    fn each_language_has_one_parser() {
        let parsers = DESCRIPTORS.iter().filter_map(|it| it.parser.as_ref());
        assert_eq!(parsers.map(|it| it.language).collect::<Vec<_>>(), Language::ALL);
    }
}
