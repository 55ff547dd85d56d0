//! The language of the fixed wording.

/// A language in which the fixed wording exists.
///
/// Each variant has a message catalogue of its name in every `locales` directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Locale {
    #[default]
    English,
    Chinese,
    Korean,
}

impl Locale {
    /// The locale for a language code such as `zh-CN`; English if `code` is unsupported.
    pub fn from_code(code: &str) -> Self {
        match code.split(['-', '_']).next().unwrap_or_default().to_ascii_lowercase().as_str() {
            "zh" => Self::Chinese,
            "ko" => Self::Korean,
            _ => Self::English,
        }
    }
}
