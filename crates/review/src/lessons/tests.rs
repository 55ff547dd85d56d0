use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::file::{LessonsFileError, MAX_LESSONS, parse_lessons_file};
use super::*;
use crate::fixtures::build_seeded_config;

fn generate_text() -> impl Strategy<Value = String> {
    let awkward =
        ["\"", "'''", "\"\"\"", "\\", "\n", "\r\n", "\t", "\0", "\u{2028}", "#", " ", "값"];
    let piece = prop_oneof![
        select(awkward.to_vec()).prop_map(str::to_owned),
        Just("\n[[lesson]]\n".to_owned()),
        "\\PC{0,120}",
    ];
    vec(piece, 0..16).prop_map(|pieces| pieces.concat())
}

fn generate_lesson() -> impl Strategy<Value = Lesson> {
    let kinds = select(vec![LessonKind::NotAProblem, LessonKind::Fixed]);
    (
        kinds,
        select(Category::ALL.to_vec()),
        [generate_text(), generate_text(), generate_text(), generate_text()],
    )
        .prop_map(|(kind, category, [path, title, reason, code])| {
            let id = String::new();
            Lesson { id, kind, path, category, title, reason, code }.into_normalized(str::to_owned)
        })
}

proptest! {
    #![proptest_config(build_seeded_config(64))]

    #[test]
    fn the_file_gives_back_what_was_written_in_whatever_order(mut lessons in vec(generate_lesson(), 0..5)) {
        lessons.sort_by_key(|it| (it.path.clone(), it.id.clone()));
        lessons.dedup_by_key(|it| it.id.clone());
        let file = serialize_lessons(lessons.iter().rev().cloned().collect());
        prop_assert_eq!(parse_lessons_file(&file), Ok(lessons));
    }

    #[test]
    fn a_lesson_is_bounded_and_stays_as_it_is(lesson in generate_lesson()) {
        let texts = [&lesson.path, &lesson.title, &lesson.reason, &lesson.code];
        let limits = [MAX_PATH_CHARS, MAX_TITLE_CHARS, MAX_REASON_CHARS, MAX_CODE_CHARS];
        prop_assert!(texts.iter().zip(limits).all(|(text, limit)| text.chars().count() <= limit));
        let example = crate::lessons::render_example(&lesson);
        let lines = example.split_terminator(['\n', '\r', '\u{2028}']);
        let is_ours = |line: &&str| line.starts_with("> ") || ["Code:", "Why:"].contains(line);
        prop_assert_eq!(lines.filter(|line| !is_ours(line)).count(), 1);
        prop_assert_eq!(lesson.clone().into_normalized(str::to_owned), lesson);
    }

    #[test]
    fn a_damaged_file_is_read_or_names_one_of_its_lines(
        lessons in vec(generate_lesson(), 1..3),
        at in any::<prop::sample::Index>(),
        damage in generate_text(),
    ) {
        let mut file = serialize_lessons(lessons);
        file.insert_str(file.floor_char_boundary(at.index(file.len())), &damage);
        if let Err(fault) = parse_lessons_file(&file) {
            let lines = 1..=file.split('\n').count();
            let is_placed = matches!(&fault, LessonsFileError::At { line, .. } if lines.contains(line));
            prop_assert!(is_placed, "{:?}", fault);
        }
    }
}

#[test]
fn too_many_lessons_and_endless_nesting_are_refused() {
    let entry = "[[lesson]]\ncategory = 'logic'\ntitle = 'A'\n";
    assert_eq!(
        parse_lessons_file(&entry.repeat(MAX_LESSONS + 1)),
        Err(LessonsFileError::OverLimit)
    );
    let nested = format!("lesson = {}", "[".repeat(100_000));
    assert!(matches!(parse_lessons_file(&nested), Err(LessonsFileError::At { line: 1, .. })));
}

#[test]
fn secrets_are_distinguished_from_similar_text() {
    for (category, text, is_secret) in [
        (Category::Security, "The database password is in the file", true),
        (Category::Maintainability, "Hard-coded API token", true),
        (Category::Logic, "硬编码的密钥", true),
        (Category::Style, "하드 코딩된 토큰", true),
        (Category::Security, "The form lacks a CSRF token", false),
        (Category::Logic, "The password form forgets the user's name", false),
        (Category::Maintainability, "Hard-coded timeout", false),
        (Category::Security, "See [MASKED_SECRET] for why this redirect is safe", false),
    ] {
        assert_eq!(credentials::mentions_secret(category, text), is_secret, "{text}");
    }
    for (line, is_secret) in [
        ("DB_PASSWORD = 'shop'", true),
        ("  \"apiKey\": \"abc\",", true),
        ("let token: String = \"abc\".into();", true),
        ("connect([MASKED_SECRET])", true),
        ("password = form['password']", false),
        ("token = ''", false),
    ] {
        assert_eq!(credentials::has_secret_in_code(line), is_secret, "{line}");
    }
}
