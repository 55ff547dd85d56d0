//! Compiles a crate's message catalogues into its code.
//!
//! A crate has one catalogue per `Locale` variant, such as `locales/English.toml`. A message is a
//! format string with named placeholders, or a table with the plural forms `one` and `other`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{env, fs};

use proc_macro2::{TokenStream, TokenTree};
use quote::{format_ident, quote};
use toml::de::{DeTable, DeValue};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
/// Messages by dotted key.
type Catalogue = BTreeMap<String, String>;
/// A placeholder's name and the expression that fills it.
type Argument = (TokenTree, TokenStream);

/// `translate!(locale, "section.key", name, count = items.len())` is the message in `locale`.
///
/// The result is a `&'static str` without arguments, and a `String` with them. The argument `count`
/// selects the plural form. Compilation fails if a language lacks the catalogue or the key, or if
/// its placeholders differ from the arguments.
#[proc_macro]
pub fn translate(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expansion = expand_call(input.into()).unwrap_or_else(|error| {
        let message = error.to_string();
        quote!(compile_error!(#message))
    });
    expansion.into()
}

fn expand_call(input: TokenStream) -> Result<TokenStream> {
    let tokens: Vec<TokenTree> = input.into_iter().collect();
    let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == ',');
    let mut parts = tokens.split(is_comma);
    let (Some(locale), Some([TokenTree::Literal(key)])) = (parts.next(), parts.next()) else {
        return Err("expected `translate!(LOCALE, \"KEY\", ARGUMENTS)`".into());
    };
    let key = key.to_string().replace('"', "");
    let arguments: Vec<Argument> = parts
        .filter_map(|part| match part {
            [] => None,
            [name] => Some((name.clone(), quote!(#name))),
            [name, _equals, value @ ..] => Some((name.clone(), quote!(#(#value)*))),
        })
        .collect();

    let mut arms = Vec::new();
    for path in list_catalogues()? {
        let message = load_catalogue(&path)
            .and_then(|catalogue| expand_message(&catalogue, &key, &arguments))
            .map_err(|error| format!("{}: {error}", path.display()))?;
        let variant = format_ident!("{}", path.file_stem().unwrap_or_default().to_string_lossy());
        let path = path.display().to_string();
        arms.push(quote!(::firstpass_types::Locale::#variant => {
            // Makes Cargo recompile the crate when the catalogue changes.
            const _: &[u8] = include_bytes!(#path);
            #message
        }));
    }
    Ok(quote!(match #(#locale)* { #(#arms)* }))
}

fn expand_message(catalogue: &Catalogue, key: &str, arguments: &[Argument]) -> Result<TokenStream> {
    let count = arguments.iter().find(|(name, _)| name.to_string() == "count");
    match (catalogue.get(key), count) {
        (Some(text), _) if arguments.is_empty() && !text.contains(['{', '}']) => Ok(quote!(#text)),
        (Some(text), _) => {
            let arguments = arguments.iter().map(|(name, value)| quote!(#name = #value));
            // `concat!` keeps a placeholder from capturing a local variable.
            Ok(quote!(format!(concat!(#text), #(#arguments),*)))
        }
        (None, Some((_, count))) if catalogue.contains_key(&format!("{key}.other")) => {
            let one = expand_message(catalogue, &format!("{key}.one"), arguments)?;
            let other = expand_message(catalogue, &format!("{key}.other"), arguments)?;
            Ok(quote!(if ToString::to_string(&#count) == "1" { #one } else { #other }))
        }
        (None, _) => Err(format!("the key `{key}` is missing").into()),
    }
}

/// Sorted, so that builds are reproducible.
fn list_catalogues() -> Result<Vec<PathBuf>> {
    let directory = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("locales");
    let entries =
        fs::read_dir(&directory).map_err(|error| format!("{}: {error}", directory.display()))?;
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    Ok(paths)
}

fn load_catalogue(path: &Path) -> Result<Arc<Catalogue>> {
    // Keyed by content, because a language server keeps the macro loaded across edits.
    static CACHE: Mutex<BTreeMap<String, Arc<Catalogue>>> = Mutex::new(BTreeMap::new());
    let source = fs::read_to_string(path)?;
    let mut cache = CACHE.lock().map_err(|error| error.to_string())?;
    if !cache.contains_key(&source) {
        let mut catalogue = Catalogue::new();
        collect_messages(
            DeTable::parse(&source).map_err(|error| error.to_string())?.get_ref(),
            "",
            &mut catalogue,
        )?;
        cache.insert(source.clone(), Arc::new(catalogue));
    }
    Ok(Arc::clone(&cache[&source]))
}

fn collect_messages(table: &DeTable<'_>, prefix: &str, catalogue: &mut Catalogue) -> Result<()> {
    for (name, value) in table.iter() {
        let key = format!("{prefix}{}", name.get_ref());
        match value.get_ref() {
            DeValue::Table(table) => collect_messages(table, &format!("{key}."), catalogue)?,
            DeValue::String(text) => _ = catalogue.insert(key, text.to_string()),
            _ => return Err(format!("`{key}` must be a string or a table").into()),
        }
    }
    Ok(())
}
