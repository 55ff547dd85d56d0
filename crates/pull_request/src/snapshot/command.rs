//! Parses bot commands in comments.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Review {
        full: bool,
    },
    Ask,
    /// The arguments: an optional finding id, then the reason.
    Dismiss(String),
    Pause,
    Resume,
    Help,
    /// The line begins with the bot's name, but no command follows.
    Unknown,
    /// The bot is mentioned in the middle of a line.
    Mention,
}

impl Command {
    /// The first command that begins a line. Quotes and code do not count.
    pub fn parse(body: &str, name: &str) -> Option<Self> {
        let name = name.trim_start_matches(['@', '/']);
        if name.is_empty() {
            return None;
        }
        let lines = list_prose_lines(body);
        let addressed = lines.iter().enumerate().filter_map(|(index, line)| {
            let rest = strip_bot_name(line.strip_prefix(['@', '/'])?, name)?;
            Some(Self::from_words(rest, index + 1 < lines.len()))
        });
        addressed.min_by_key(|command| *command == Self::Unknown).or_else(|| {
            lines.iter().any(|line| contains_mention(line, name)).then_some(Self::Mention)
        })
    }

    fn from_words(text: &str, more_follows: bool) -> Self {
        let (mut verb, mut rest) = split_first_word(text);
        if verb == "please" {
            (verb, rest) = split_first_word(rest);
        }
        match verb.as_str() {
            "review" => {
                Self::Review { full: split_first_word(rest).0.trim_start_matches('-') == "full" }
            }
            "ask" if more_follows || !rest.is_empty() => Self::Ask,
            "dismiss" => Self::Dismiss(rest.to_owned()),
            "pause" => Self::Pause,
            "resume" => Self::Resume,
            "help" => Self::Help,
            _ => Self::Unknown,
        }
    }
}

/// Returns the first word in lowercase, and the rest of `text`.
fn split_first_word(text: &str) -> (String, &str) {
    let is_separator = |c: char| c.is_whitespace() || ",.:!，。：！".contains(c);
    let text = text.trim_start_matches(is_separator);
    let (word, rest) = text.split_at(text.find(is_separator).unwrap_or(text.len()));
    (word.to_lowercase(), rest.trim_start_matches(is_separator).trim_end())
}

/// `name` must end at an account name boundary: `@firstpass-team` is another account.
fn strip_bot_name<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(name.len())?;
    let name_continues = rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "-_/".contains(c));
    (start.eq_ignore_ascii_case(name) && !name_continues).then(|| rest.trim_start_matches("[bot]"))
}

fn contains_mention(line: &str, name: &str) -> bool {
    line.split('`').step_by(2).any(|text| {
        text.match_indices('@').any(|(at, _)| {
            !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric())
                && strip_bot_name(&text[at + 1..], name).is_some()
        })
    })
}

/// The lines of `body` outside block quotes, code blocks and HTML comments.
fn list_prose_lines(body: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut closing: Option<&str> = None;
    for line in body.trim_start_matches('\u{feff}').trim_start().lines() {
        let text = line.trim();
        let fence = ['`', '~'].map(|c| &text[..text.len() - text.trim_start_matches(c).len()]);
        let opens = |it: &&str| it.len() >= 3 && !text[it.len()..].contains('`');
        match (closing, fence.into_iter().find(opens)) {
            (Some(end), _) => closing = Some(end).filter(|end| !text.contains(end)),
            (None, Some(fence)) => closing = Some(fence),
            _ if text.starts_with("<!--") => closing = Some("-->").filter(|it| !text.contains(it)),
            _ if text.is_empty() || text.starts_with('>') => {}
            _ if line.starts_with("    ") || line.starts_with('\t') => {}
            _ => lines.push(text),
        }
    }
    lines
}
