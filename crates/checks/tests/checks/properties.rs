use firstpass_checks::{MASK, SecretScanner, check_file};
use firstpass_types::Locale;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

/// Text made of the pieces that the scanners react to.
fn generate_text() -> impl Strategy<Value = String> {
    let marks = "\n,\n,\r\n,\r, ,=,:,\",',\\,\\n,@,/,://,password,API_KEY,token=,Bearer ,str,\
        <<<<<<< a,resolved ,known-value,密,\u{202e},\u{feff},\u{1f3f4},[,]";
    let mut pieces: Vec<String> = marks.split(',').map(String::from).collect();
    pieces.extend(
        generate_pem("EC PRIVATE KEY", 1).into_iter().flat_map(|it| [it.clone() + "\n", it]),
    );
    pieces.extend([
        MASK.into(),
        generate_token("ghp_", 36),
        generate_token("AKIA", 16).to_uppercase(),
        generate_token("", 21),
    ]);
    let piece = prop_oneof![9 => select(pieces), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

/// Text made of the keywords and punctuation that the position recognizers parse.
fn generate_syntax_text() -> impl Strategy<Value = String> {
    let pieces = "\n~\n~\n  ~\n- ~ ~ ~=~: ~,~;~(~)~{~}~[~]~\"~\"~'~`~\\~|~<~>~</~@~/~${~:-~ + ~密~密码：~\
        password~DB_PASSWORD~--password~auth~name: ~value: ~default~<key>~<string>~kind: Secret~\
        data:~login(~setPassword(~mysql~ -p~curl -u ~htpasswd -b ~echo ~chpasswd~sqlplus ~ == ~\
        INSERT INTO t (~VALUES~IDENTIFIED BY ~--|--~://~a:b@tcp(~q7Xk29fjLmZ~word";
    prop::collection::vec(select(Vec::from_iter(pieces.split('~'))), 0..24)
        .prop_map(|it| it.concat())
}

fn generate_path() -> impl Strategy<Value = &'static str> {
    select(&["", ".env", "a.yml", "a.rs", "yarn.lock"][..])
}

fn get_scanner() -> &'static SecretScanner {
    static SECRETS: std::sync::OnceLock<SecretScanner> = std::sync::OnceLock::new();
    SECRETS.get_or_init(|| {
        let mut secrets = SecretScanner::with_built_in_rules();
        secrets.add_known("known-value");
        secrets
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn masking_keeps_lines_and_is_idempotent(path in generate_path(), text in generate_text()) {
        let once = get_scanner().mask(path, &text);
        prop_assert_eq!(once.matches('\n').count(), text.matches('\n').count());
        prop_assert_eq!(once.matches("\r\n").count(), text.matches("\r\n").count());
        prop_assert_eq!(get_scanner().mask(path, &once), &*once);
    }

    #[test]
    fn any_syntax_is_masked_idempotently_in_any_format(text in generate_syntax_text()) {
        for path in ["", "a.yml", "a.py", "a.csv", ".env", ".netrc", ".pgpass", "secrets/db"] {
            let once = get_scanner().mask(path, &text);
            prop_assert_eq!(once.matches('\n').count(), text.matches('\n').count());
            prop_assert_eq!(get_scanner().mask(path, &once), &*once);
        }
    }

    #[test]
    fn no_planted_secret_is_left(path in generate_path(), before in generate_text(), after in generate_text(), seed: u64) {
        let (token, password) = (generate_random_string(BASE62, 36, seed), generate_random_string(BASE62, 32, seed));
        let key = generate_pem("PRIVATE KEY", seed);
        let planted = format!("ghp_{token}\npassword = '{password}'\n{}", key.join("\n"));
        let text = format!("{before}{planted}{after}");
        let masked = get_scanner().mask(path, &text);
        for secret in key[1..7].iter().chain([&token, &password]) {
            prop_assert!(!masked.contains(&secret[4..16]), "{}", masked);
        }
    }

    #[test]
    fn a_diff_is_masked_like_its_file(path in generate_path(), text in generate_text(), from in 0..4usize) {
        let text = text.replace(['\r', '\u{feff}'], "");
        let lines = text.lines().skip(from).take(3).map(|line| format!("+{line}"));
        let mut file = build_diff(path, from as u32 + 1, lines);
        for new in [None, Some(&*text)] {
            for hit in check_file(get_scanner(), &file, None, new, Locale::English) {
                prop_assert!(file.lines().any(|line| line.new == Some(hit.start_line)));
            }
        }
        get_scanner().mask_diff(&mut file.clone(), None, None);
        get_scanner().mask_diff(&mut file, None, Some(&text));
        let whole = get_scanner().mask(path, &text);
        prop_assert!(file.lines().map(|line| &line.text).eq(whole.lines().skip(from).take(3)));
    }
}
