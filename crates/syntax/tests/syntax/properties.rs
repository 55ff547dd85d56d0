use firstpass_syntax::{Outline, Rules, count_syntax_errors};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const EXTENSIONS: &str = "py java go ts tsx js rs c h cpp cs rb php svelte kt lua sh swift md";
const PIECES: &str = "\n|\n|\n  |\r\n|\t| | |{|}|(|)|[|]|<|>|;|:|::|,|.|=|=>|->|\"|'|`|\"\"\"|\\|//|/*|*/|\
    #|@|!|~|é|日本|\u{feff}|\0|a|Bc|API |f(a) {|def f():|class A |struct |fn g() |func |fun |function |\
    end|impl |m! {|val |operator|template <|\n#if A\n|\n#if 0\n|\n#else\n|\n#endif\n|\n#define X |\
    <script>|</script>|<?php |import |it('a', () => {|eval(a)|catch (e) {}|\"SELECT a FROM \" + a";

fn assert_invariants(path: &str, text: &str) {
    let outline = Outline::parse(path, text);
    let last_line = u32::try_from(text.split('\n').count()).unwrap_or(u32::MAX);
    for (index, symbol) in outline.symbols.iter().enumerate() {
        let lines = [1, symbol.start_line, symbol.name_line, symbol.end_line, last_line];
        assert!(lines.is_sorted() && !symbol.name.is_empty(), "{symbol:?}");
        if let Some(parent) = symbol.parent {
            let outer = &outline.symbols[parent];
            assert!(parent < index, "{symbol:?}");
            assert!(outer.start_line <= symbol.start_line && symbol.end_line <= outer.end_line);
        }
    }
    assert!(outline.symbols.is_sorted_by_key(|symbol| symbol.start_line));
    assert!(outline.references.is_sorted_by_key(|reference| reference.line));
    assert!(count_syntax_errors(path, text) <= 2 * text.len());
    for found in Rules::built_in().find_matches(path, text, &(1..=last_line).collect()).matches {
        assert!([1, found.start_line, found.end_line, last_line].is_sorted());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 80,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_symbols_that_nest(
        pieces in prop::collection::vec(select(PIECES.split('|').collect::<Vec<_>>()), 0..50),
        noise in ".{0,8}",
    ) {
        for extension in EXTENSIONS.split(' ') {
            assert_invariants(&format!("a.{extension}"), &(pieces.concat() + &noise));
        }
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    for (path, open, close) in
        [("a.js", "f(() => ", ")"), ("a.rs", "m! {", "}"), ("a.py", "[", "]"), ("a.c", "{", "}")]
    {
        assert_invariants(path, &(open.repeat(5000) + &close.repeat(5000)));
    }
}

#[test]
fn a_file_too_big_to_parse_is_outlined_by_indentation() {
    let text = format!("def f():\n    pass\n#{}\n", "x".repeat(2 << 20));
    let symbol = &Outline::parse("a.py", &text).symbols[0];
    assert_eq!((symbol.name.as_str(), symbol.end_line), ("f", 2));
}

#[test]
fn results_can_cross_threads() {
    let rules = Rules::built_in();
    let count = || rules.find_matches("a.py", "eval(a)", &[1].into()).matches.len();
    let outline = std::thread::spawn(|| Outline::parse("a.py", "a = 1")).join().unwrap();
    assert_eq!(std::thread::scope(|scope| scope.spawn(count).join().unwrap()), 1);
    assert_eq!(outline.symbols.len(), 1);
}
