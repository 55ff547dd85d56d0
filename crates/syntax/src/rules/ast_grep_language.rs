//! Implements ast-grep's language traits for our grammars.

use std::borrow::Cow;
use std::collections::BTreeSet;

use ast_grep_core::matcher::PatternBuilder;
use ast_grep_core::tree_sitter::{LanguageExt, StrDoc, TSLanguage};
use ast_grep_core::{Pattern, PatternError};
use serde::{Deserialize, Deserializer};

use super::{MAX_DEPTH, find_changed_nodes};
use crate::language::Language;

pub(super) type AstGrepNode<'r> = ast_grep_core::Node<'r, StrDoc<AstGrepLanguage>>;

/// An identifier character in every grammar. It replaces `$` where identifiers cannot contain one.
const EXPANDO_CHAR: char = 'µ';

#[derive(Clone, Copy)]
pub(super) struct AstGrepLanguage(pub Language);

impl ast_grep_core::Language for AstGrepLanguage {
    fn expando_char(&self) -> char {
        if self.0.is_script() || self.0 == Language::Java { '$' } else { EXPANDO_CHAR }
    }

    fn pre_process_pattern<'q>(&self, pattern: &'q str) -> Cow<'q, str> {
        let mut rewritten = String::new();
        let mut rest = pattern;
        while let Some(start) = rest.find('$') {
            let after = rest[start..].trim_start_matches('$');
            let dollars = rest.len() - start - after.len();
            // PHP's `$name` is code, and `$NAME` a meta-variable.
            let is_meta =
                dollars == 3 || after.starts_with(|c: char| c.is_ascii_uppercase() || c == '_');
            let sigil = if is_meta { self.expando_char() } else { '$' };
            rewritten.push_str(&rest[..start]);
            rewritten.extend(std::iter::repeat_n(sigil, dollars));
            rest = after;
        }
        Cow::Owned(rewritten + rest)
    }

    fn kind_to_id(&self, kind: &str) -> u16 {
        self.get_ts_language().id_for_node_kind(kind, true)
    }

    fn field_to_id(&self, field: &str) -> Option<u16> {
        self.get_ts_language().field_id_for_name(field).map(u16::from)
    }

    fn build_pattern(&self, builder: &PatternBuilder) -> Result<Pattern, PatternError> {
        builder.build(|source| {
            let document = StrDoc::try_new(source, *self)?;
            // ast-grep processes a pattern recursively, so limit its depth.
            match find_changed_nodes(&document.tree, &BTreeSet::new()) {
                Some(_) => Ok(document),
                None => Err(format!("it is over {MAX_DEPTH} levels deep")),
            }
        })
    }
}

impl LanguageExt for AstGrepLanguage {
    fn get_ts_language(&self) -> TSLanguage {
        match self.0 {
            // Patterns have no `<?php`, without which the full grammar would read them as HTML.
            Language::Php => tree_sitter_php::LANGUAGE_PHP_ONLY.into(),
            other => other.load_grammar(),
        }
    }
}

impl<'de> Deserialize<'de> for AstGrepLanguage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let lower_case = name.to_ascii_lowercase();
        let has_name = |it: &Language| {
            it.name().eq_ignore_ascii_case(&name)
                || it.get_parser().alias == Some(lower_case.as_str())
        };
        let language = Language::ALL
            .into_iter()
            .find(has_name)
            .or_else(|| Language::from_extension(&lower_case));
        language.map(Self).ok_or_else(|| {
            let known = Language::ALL.map(Language::name).join(", ");
            serde::de::Error::custom(format!("no grammar for `{name}`; use one of {known}"))
        })
    }
}
