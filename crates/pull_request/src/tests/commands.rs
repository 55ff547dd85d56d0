use proptest::prelude::*;

use super::build_seeded_config;
use crate::snapshot::command::Command::{self, *};

fn parse_command(body: &str) -> Option<Command> {
    Command::parse(body, "firstpass")
}

#[test]
fn commands_are_read_as_people_write_them() {
    let review = |full| Some(Review { full });
    for (body, expected) in [
        ("@firstpass review", review(false)),
        ("Thanks!\r\n\r\n  @FirstPass, please review.", review(false)),
        ("\u{feff}/firstpass\u{a0}review --full", review(true)),
        ("@firstpass[bot] review full！", review(true)),
        ("@firstpass review fully", review(false)),
        ("@firstpass ask：为什么？", Some(Ask)),
        ("@firstpass ask", Some(Unknown)),
        ("@firstpass dismiss: a1b2c3d Not ours ", Some(Dismiss("a1b2c3d Not ours".into()))),
        ("@firstpass hello\n@firstpass pause", Some(Pause)),
        ("```\n@firstpass pause\n```\n@firstpass resume", Some(Resume)),
        ("@firstpass reviewer", Some(Unknown)),
        ("请看一下@firstpass", Some(Mention)),
        ("@firstpass-team review", None),
        ("@firstpass/maintainers review", None),
        ("Write to me@firstpass.example", None),
        ("Try `@firstpass review`", None),
        ("Like this:\n\n    @firstpass review", None),
        ("<!--\n@firstpass review\n-->", None),
        ("````\n```\n@firstpass review\n````", None),
    ] {
        assert_eq!(parse_command(body), expected, "{body:?}");
    }
    assert_eq!(Command::parse("@ review", ""), None);
}

fn generate_comment_body() -> impl Strategy<Value = String> {
    let words = [
        "@firstpass",
        "/firstpass",
        " ",
        "\n",
        "`",
        "review",
        "dismiss",
        "é",
        "한",
        "İ",
        ":",
        "[bot]",
    ];
    prop::collection::vec(prop::sample::select(words.to_vec()), 0..20).prop_map(|it| it.concat())
}

proptest! {
    #![proptest_config(build_seeded_config(512))]

    #[test]
    fn a_command_requires_the_bot_name(body in prop_oneof![generate_comment_body(), ".*"], name in "[a-z한İ@]{0,9}") {
        let is_named = body.to_ascii_lowercase().contains(name.trim_start_matches('@'));
        prop_assert!(Command::parse(&body, &name).is_none() || is_named);
    }

    #[test]
    fn what_is_quoted_or_fenced_is_no_command_and_hides_none(body in generate_comment_body()) {
        let quoted: String = body.lines().flat_map(|line| ["> ", line, "\n"]).collect();
        for inert in [quoted, format!("~~~\n{body}\n~~~\n")] {
            prop_assert_eq!(parse_command(&inert), None);
            prop_assert_eq!(parse_command(&format!("{inert}\n@firstpass help")), Some(Help));
        }
    }
}
