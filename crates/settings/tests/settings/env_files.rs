use crate::{TestSources, assert_contains, from_env_file, get_api_key};

#[test]
fn values_read_as_a_shell_would_read_them() {
    for (line, key) in [
        ("LLM_API_KEY=a=b#c", "a=b#c"),
        ("  export\tLLM_API_KEY = k  # mine", "k"),
        ("LLM_API_KEY=\"k#1\" # mine", "k#1"),
        ("LLM_API_KEY='${k}\\n'", "${k}\\n"),
        (r#"LLM_API_KEY="a\"b\\c\${d}""#, r#"a"b\c${d}"#),
        ("LLM_API_KEY=pa$$word", "pa$$word"),
        ("LLM_API_KEY=old\nLLM_API_KEY=new", "new"),
        ("MINE=k\nLLM_API_KEY=$MINE", "k"),
        ("MINE=k\nLLM_API_KEY=\"${MINE}-${OTHER:-2}\"", "k-2"),
        ("PEM=\"one\nLLM_API_KEY=no\n\"\nother.app-name=x\nPASSED_ON\nLLM_API_KEY=k", "k"),
    ] {
        assert_eq!(
            get_api_key(&from_env_file(&format!("# model\n\nLLM_MODEL=m\n{line}")).load_model()),
            Some(key),
            "{line}"
        );
    }
}

#[test]
fn an_empty_value_is_unset() {
    for line in
        ["LLM_API_KEY=", "LLM_API_KEY=\"\"", "LLM_API_KEY= # later", "LLM_API_KEY=k\nLLM_API_KEY="]
    {
        assert!(from_env_file(line).load().settings.model.is_none(), "{line}");
    }
}

#[test]
fn real_variables_win_unless_they_are_empty() {
    let name = |real| {
        TestSources { variables: &[("LLM_MODEL", real)], ..from_env_file("LLM_MODEL=file") }
            .load_model()
            .name
    };
    assert_eq!((name("real"), name("")), ("real".into(), "file".into()));
}

#[test]
fn malformed_and_ineffective_lines_are_reported() {
    assert_contains(
        &from_env_file("A=1\nB=\"open\nC=3").render_error(),
        "never closed\n --> .env:2",
    );
    assert_contains(&from_env_file("LLM_MODEL: m").render_error(), "NAME=value");
    assert_contains(
        &from_env_file("LLM_API_KEY=${MINE}").render_warnings(),
        "refers to MINE, which is not set",
    );
    assert_contains(
        &from_env_file("https_proxy=http://proxy.test").render_warnings(),
        "FIRSTPASS_MODEL_PROXY",
    );
}

#[test]
fn reference_expansion_is_bounded() {
    assert_contains(
        &from_env_file(&format!("A=x\n{}", "A=${A}${A}\n".repeat(64))).render_error(),
        "limit of 1 MiB",
    );
}
