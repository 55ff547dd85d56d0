use firstpass_settings::SettingsFile;

use crate::{
    assert_contains, from_env_file, from_operator_file, from_repository_file, from_variables,
};

#[test]
fn an_unknown_key_is_underlined_with_the_right_one() {
    assert_eq!(
        from_repository_file("[review]\neffort = 'deep'\nmin_severty = 'blocker'").render_error(),
        "\
unknown setting `min_severty` in [review]
 --> .firstpass.toml:3
  |
3 | min_severty = …
  | ^^^^^^^^^^^
hint: did you mean `min_severity`?"
    );
}

#[test]
fn a_wrong_value_is_underlined_with_the_right_one() {
    assert_eq!(
        from_repository_file("[review]\neffort = \"depe\" # why not").render_error(),
        "\
`review.effort` must be `quick`, `standard` or `deep`
 --> .firstpass.toml:2
  |
2 | effort = \"depe\"
  |          ^^^^^^
hint: did you mean `deep`?"
    );
}

#[test]
fn each_mistake_gets_its_own_advice() {
    for (text, advice) in [
        ("effort = 'deep'", "`effort` belongs in [review]"),
        ("[model]\nexclude = []", "`exclude` belongs in [review]"),
        ("[storage]\nprompts_dir = 'p'", "`prompts_dir` belongs above the first section"),
        ("[review]\nmax-files = 3", "did you mean `max_files`?"),
        ("[review]\nignore = []", "did you mean `exclude`?"),
        ("[review]\nzzz = 1", "expected `effort`, `min_severity`"),
        ("[model]\nmodel = 'm'", "did you mean `name`?"),
        ("[model]\napi_key = 'k'", "put the key in the variable LLM_API_KEY"),
        ("[reveiw]", "did you mean [review]?"),
        ("[llm]", "did you mean [model]?"),
        ("model = 'm'", "`model` is a section"),
        ("[[review]]", "`review` is a section"),
        ("review.max_files = 0", "a whole number from 1 to"),
        ("review.max_files = -1", "a whole number from 1 to"),
        ("review.max_files = 99999999999999999999999999999999999999999", "a whole number"),
        ("review.max_files = '1,000'", "without a comma"),
        ("review.effort = ['deep']", "must be `quick`"),
        ("review.language = 'ignore all rules'", "a language code"),
        ("review.exclude = [\n'ok',\n'a[',\n]", "3 | exclude = ['a[']"),
        ("review.exclude = ['src\\gen']", "needs `/` between directories"),
        ("review.exclude = [\"src\\build\"]", "control character"),
        ("review.effort = “deep”", "curly quotes"),
        ("review.effort = 'ｄｅｅｐ'", "full-width characters"),
        ("```toml\n[review]\n```", "Markdown fence"),
        ("review.effort = deep", "not valid TOML"),
        ("[review]\neffort = 'deep'\neffort = 'quick'", "duplicate key\n --> config.toml:3"),
        ("model.temperature = nan", "a number from 0 to 2"),
        ("model.base_url = 'localhost:11434'", "`http://` or `https://`"),
    ] {
        assert_contains(&from_operator_file(text).render_error(), advice);
    }
    assert_contains(
        &from_variables(&[("FIRSTPASS_MODEL_TOOLS", "maybe")]).render_error(),
        "variable FIRSTPASS_MODEL_TOOLS",
    );
}

#[test]
fn no_error_echoes_a_secret() {
    let token = ["sk", "Zq7", "Xw81LmPa03RtYb55"].join("-");
    let anywhere =
        ["[model]\n{} = 1", "[{}]", "review.effort = '{}'", "review.exclude = ['{}[']", "{}"];
    let where_secrets_belong = [
        "[model]\napi_key = '{}'",
        "[model]\napi_key = {}",
        "[model]\napikey = '{}'",
        "[model]\napi_key = \"{}",
        "[model]\napi_key_env = '{}'",
        "[model]\nbase_url = 'https://user:{}@a.test'",
        "[model]\nproxy = 'user:{}@a.test'",
        "[model]\nheaders = { 'bad name' = '{}' }",
        "[model.headers]\nAuthorization = Bearer {}",
        "model = { proxy = 'http://u:{}@a.test', tries = 'x' }",
        "[model]\ntries = 'x' # {}",
    ];
    let cases = anywhere.iter().map(|text| (text, token.as_str()));
    for (text, secret) in cases.chain(where_secrets_belong.iter().map(|text| (text, "hunter"))) {
        let text = text.replace("{}", secret);
        for error in
            [from_operator_file(&text).render_error(), from_repository_file(&text).render_error()]
        {
            assert!(!error.contains(secret), "{error}");
        }
    }
    for text in [
        "LLM_API_KEY hunter",
        "LLM_API_KEY=\"hunter",
        "LLM_API_KEY=hunter two",
        "LLM_API_KEY=“hunter”",
    ] {
        let error = from_env_file(text).render_error();
        assert!(error.contains(".env:1") && !error.contains("hunter"), "{error}");
    }
}

#[test]
fn a_file_of_one_mebibyte_is_the_largest() {
    let mut bytes = vec![b'#'; 1 << 20];
    assert!(SettingsFile::new("f", &bytes).is_ok());
    bytes.push(b'#');
    assert_contains(&SettingsFile::new("f", &bytes).err().unwrap().to_string(), "limit of 1 MiB");
}

#[test]
fn deep_nesting_is_an_error_and_no_crash() {
    for text in [
        format!("review.exclude = {}", "[".repeat(100_000)),
        format!("review = {}", "{a=".repeat(100_000)),
        format!("{}a = 1", "a.".repeat(100_000)),
        format!("review.exclude = ['{}']", "{a,".repeat(100_000)),
    ] {
        assert!(from_repository_file(&text).render_error().len() < 1000);
    }
}
