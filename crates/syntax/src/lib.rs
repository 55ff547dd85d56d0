//! Source code analysis: languages, symbols, references and structural patterns.
//!
//! Everything here is a function of a path and a text. Nothing reads a file.

mod cpu_budget;
mod errors;
mod language;
mod mask;
mod outline;
mod preprocessor;
mod rules;
mod source;

pub use errors::count_syntax_errors;
pub use language::{Language, find_prompt_name, get_language_family, list_prompt_names};
pub use outline::{Import, Outline, Reference, ReferenceKind, Symbol, SymbolKind};
pub use rules::{CustomRule, MatchResults, RuleError, RuleMatch, Rules};
