//! A parser for the subset of shell syntax that the manual uses.

use std::mem::take;

/// The simple commands of a script, each as its words. Nothing is expanded.
pub fn parse_commands(script: &str) -> Vec<Vec<String>> {
    script.replace("\\\n", " ").lines().flat_map(parse_line).collect()
}

fn parse_line(line: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let mut quote = None;
    for letter in line.chars() {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (None, '"' | '\'') => quote = Some(letter),
            (None, '#') if word.is_empty() => break,
            (None, ' ') => words.push(take(&mut word)),
            (None, '|' | ';' | '&') => {
                words.push(take(&mut word));
                commands.push(take(&mut words));
            }
            _ => word.push(letter),
        }
    }
    words.push(word);
    commands.push(words);
    commands.iter_mut().for_each(|words| words.retain(|word| !word.is_empty()));
    commands.retain(|words| !words.is_empty());
    commands
}

/// The name and the value of `NAME=value`.
pub fn parse_assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| is_uppercase_name(name))
}

/// Whether `word` is upper case, like a variable or a placeholder.
pub fn is_uppercase_name(word: &str) -> bool {
    word.starts_with(|it: char| it.is_ascii_uppercase())
        && word.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_')
}
