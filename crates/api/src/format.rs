//! Formats the numbers and names of API responses for the console and the terminal.

use std::fmt::Display;

/// A number behind any depth of references, as templates pass it.
pub trait Number {
    fn as_f64(&self) -> f64;
}

macro_rules! numbers {
    ($($type:ty),+) => {$(
        impl Number for $type {
            fn as_f64(&self) -> f64 {
                *self as f64
            }
        }
    )+};
}

numbers!(i32, i64, u32, u64, usize, f64);

impl<T: Number> Number for &T {
    fn as_f64(&self) -> f64 {
        T::as_f64(self)
    }
}

/// `12,345`
pub fn count(number: impl Number) -> String {
    let mut text = format!("{:.0}", number.as_f64());
    let digits = text.trim_start_matches('-').len();
    let end = text.len();
    for group in 1..digits.div_ceil(3) {
        text.insert(end - group * 3, ',');
    }
    text
}

/// `1 file`, `2,000 files`
pub fn counted(number: impl Number, noun: &str) -> String {
    let ending = if number.as_f64() == 1.0 { "" } else { "s" };
    format!("{} {noun}{ending}", count(number))
}

/// `950`, `12.3k`, `4.5M`
pub fn compact(number: impl Number) -> String {
    match number.as_f64() {
        number @ 999_950_000.0.. => format!("{:.1}B", number / 1e9),
        number @ 999_950.0.. => format!("{:.1}M", number / 1e6),
        number @ 10_000.0.. => format!("{:.1}k", number / 1e3),
        number => count(number),
    }
}

/// `1,204.50` or `0.0042`, in the currency that the prices were set in.
pub fn money(amount: impl Number) -> String {
    let amount = amount.as_f64();
    if amount > 0.0 && amount < 0.1 {
        return format!("{amount:.4}");
    }
    let cents = (amount * 100.0).round();
    format!("{}.{:02.0}", count((cents / 100.0).trunc()), cents % 100.0)
}

/// `merged_open` as `merged open`.
pub fn words(name: impl Display) -> String {
    name.to_string().replace('_', " ")
}

/// As in `45 s`, `2.5 min` or `3 h`.
pub fn wait(seconds: u64) -> String {
    let text = match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{:.1} min", seconds as f64 / 60.0),
        _ => format!("{:.1} h", seconds as f64 / 3600.0),
    };
    text.replace(".0 ", " ")
}

pub fn percent(share: f64) -> String {
    match share * 100.0 {
        small if small > 0.0 && small < 1.0 => "<1%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

/// The name of an outcome, or of a reason for withholding, in words.
pub fn in_words(name: &str) -> String {
    match name {
        "merged_open" => "merged while open".to_owned(),
        "open" => "still open".to_owned(),
        "abandoned" => "closed unmerged".to_owned(),
        _ => words(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well_at_their_edges() {
        assert_eq!([0, 999, 1000, -1_234_567].map(count), ["0", "999", "1,000", "-1,234,567"]);
        assert_eq!([9_999, 12_340, 999_999].map(compact), ["9,999", "12.3k", "1.0M"]);
        assert_eq!([0.0, 0.0042, 0.999, 1204.5].map(money), ["0.00", "0.0042", "1.00", "1,204.50"]);
    }
}
