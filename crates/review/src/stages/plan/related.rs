//! Finds the changed files that should be reviewed in the same unit.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use firstpass_types::Side;
use firstpass_types::path::{get_directory, get_stem};

use crate::input::ReviewInput;
use crate::text::list_positioned_lines;
use crate::text::split_words;

/// A name defined in more changed files than this is too ambiguous to link them.
const MAX_DEFINERS: usize = 2;

/// Pairs of file indices, the strongest first: a file and its header or test, a symbol and its user, then neighbours.
pub fn find_related_pairs(input: &ReviewInput, files: &[usize]) -> Vec<(usize, usize)> {
    let path = |index: usize| input.change.files[index].path.as_str();
    let mut pairs = pair_by_key(files, |index| get_base_name(path(index)), 4);
    pairs.extend(pair_definers_with_users(input, files));
    pairs.extend(pair_by_key(files, |index| get_directory(path(index)).to_owned(), 6));
    pairs
}

/// `cart`, for `cart.c`, `cart.h`, `test_cart.py` and `CartTest.java` alike.
fn get_base_name(path: &str) -> String {
    let stem = get_stem(path).to_ascii_lowercase();
    let bare = stem.trim_start_matches("test").trim_end_matches("tests").trim_end_matches("test");
    bare.trim_end_matches("spec").trim_matches(['_', '-']).to_owned()
}

fn pair_by_key(
    files: &[usize],
    key: impl Fn(usize) -> String,
    max_group_size: usize,
) -> Vec<(usize, usize)> {
    let mut groups: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for &file in files {
        groups.entry(key(file)).or_default().push(file);
    }
    let small = groups.values().filter(|group| group.len() <= max_group_size);
    small.flat_map(|group| group.windows(2).map(|pair| (pair[0], pair[1]))).collect()
}

fn pair_definers_with_users(input: &ReviewInput, files: &[usize]) -> Vec<(usize, usize)> {
    let mut definers: HashMap<String, BTreeSet<usize>> = HashMap::new();
    for &index in files {
        let file = &input.change.files[index];
        let Some(document) = input.get_document(Side::New, &file.path) else { continue };
        for (position, _) in list_positioned_lines(file).filter(|(_, line)| line.is_changed()) {
            if let Some(symbol) = document
                .outline()
                .iter_enclosing_symbols(position)
                .next()
                .filter(|symbol| symbol.name.len() > 3)
            {
                definers.entry(symbol.name.clone()).or_default().insert(index);
            }
        }
    }
    let mut shared_names: BTreeMap<(usize, usize), usize> = BTreeMap::new();
    for &user in files {
        let changed = input.change.files[user].lines().filter(|line| line.is_changed());
        let used: BTreeSet<&str> = changed.flat_map(|line| split_words(&line.text)).collect();
        let found = used
            .into_iter()
            .filter_map(|word| definers.get(word))
            .filter(|files| files.len() <= MAX_DEFINERS);
        for &definer in found.flatten().filter(|&&definer| definer != user) {
            *shared_names.entry((definer.min(user), definer.max(user))).or_default() += 1;
        }
    }
    let mut pairs: Vec<_> = shared_names.into_iter().collect();
    pairs.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    pairs.into_iter().map(|(pair, _)| pair).collect()
}
