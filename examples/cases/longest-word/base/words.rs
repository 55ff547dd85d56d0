/// The number of characters in the longest word; 0 if there is none.
pub fn longest_word(text: &str) -> usize {
    let mut longest = 0;
    for word in text.split_whitespace() {
        longest = longest.max(word.chars().count());
    }
    longest
}
