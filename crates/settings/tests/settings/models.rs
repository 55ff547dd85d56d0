use firstpass_types::Provider;

use crate::{
    TestSources, assert_contains, from_env_file, from_operator_file, from_variables, get_api_key,
    render_problem,
};

const OPENAI: &str = "https://api.openai.com/v1";
const A: &str = "http://a.test/v1";
const B: &str = "http://b.test/v1";
const SERVER_A: &str = "[model]\nname = 'm'\nbase_url = 'http://a.test/v1'\napi_key_env = 'A_KEY'\nheaders = { X-Team = 'red' }\n";

#[test]
fn a_key_and_a_name_mean_the_providers_own_address() {
    for (provider, url) in
        [("", OPENAI), ("openai", OPENAI), ("Anthropic", "https://api.anthropic.com")]
    {
        let model = from_variables(&[
            ("LLM_PROVIDER", provider),
            ("LLM_API_KEY", "k\n"),
            ("LLM_MODEL", "m"),
        ])
        .load_model();
        assert_eq!((model.base_url.as_str(), get_api_key(&model)), (url, Some("k")));
    }
    assert_contains(
        &from_operator_file("[model]\nprovider = 'azure'\nname = 'm'").render_error(),
        "needs `model.base_url`",
    );
}

#[test]
fn a_partial_model_is_an_error_but_an_unused_openai_key_is_not() {
    for half in [
        ("LLM_API_KEY", "k"),
        ("LLM_BASE_URL", A),
        ("LLM_PROVIDER", "ollama"),
        ("OPENAI_BASE_URL", A),
    ] {
        assert_contains(
            &from_variables(&[half]).render_error(),
            &format!("no model is named\n --> variable {}", half.0),
        );
    }
    assert!(
        from_variables(&[("OPENAI_API_KEY", "not even a key")]).load().settings.model.is_none()
    );
    assert_contains(
        &from_operator_file("verifier.name = 'v'").render_error(),
        "no model to review",
    );
}

#[test]
fn a_missing_required_key_is_reported() {
    let missing = |given: TestSources<'_>| {
        given.load().missing_key.as_ref().map(render_problem).unwrap_or_default()
    };
    assert_contains(
        &missing(from_variables(&[("LLM_MODEL", "m")])),
        "no key for https://api.openai.com/v1",
    );
    assert_contains(&missing(from_operator_file(SERVER_A)), "A_KEY is not set");
    assert_eq!(missing(from_variables(&[("LLM_MODEL", "m"), ("LLM_BASE_URL", A)])), "");
}

#[test]
fn openai_variables_serve_when_ours_are_unset() {
    let theirs = [("OPENAI_MODEL", "m"), ("OPENAI_API_KEY", "k"), ("OPENAI_BASE_URL", A)];
    let model = from_variables(&theirs).load_model();
    assert_eq!(
        (model.name.as_str(), model.base_url.as_str(), get_api_key(&model)),
        ("m", A, Some("k"))
    );
    let model = from_variables(&theirs[..2]).load_model();
    assert_eq!((model.base_url.as_str(), get_api_key(&model)), (OPENAI, Some("k")));
    let model = TestSources {
        operator: "[model]\nprovider = 'ollama'\nname = 'q'",
        ..from_variables(&theirs)
    }
    .load_model();
    assert_eq!((model.base_url.as_str(), get_api_key(&model)), ("http://localhost:11434", None));
}

#[test]
fn the_openai_key_goes_to_no_other_address() {
    let key = ("OPENAI_API_KEY", "k");
    for given in [
        from_variables(&[key, ("LLM_MODEL", "m"), ("LLM_BASE_URL", B)]),
        from_variables(&[key, ("OPENAI_BASE_URL", A), ("LLM_MODEL", "m"), ("LLM_BASE_URL", B)]),
        from_variables(&[
            key,
            ("OPENAI_BASE_URL", A),
            ("LLM_MODEL", "m"),
            ("LLM_BASE_URL", OPENAI),
        ]),
        from_variables(&[key, ("LLM_MODEL", "m"), ("LLM_PROVIDER", "anthropic")]),
        TestSources { operator: SERVER_A, ..from_variables(&[key]) },
    ] {
        assert_eq!(get_api_key(&given.load_model()), None);
    }
}

#[test]
fn our_key_does_not_go_to_another_programs_address() {
    let given = from_variables(&[("LLM_API_KEY", "k"), ("LLM_MODEL", "m"), ("OPENAI_BASE_URL", A)]);
    assert_eq!(get_api_key(&given.load_model()), None);
    assert_contains(&given.render_warnings(), "set LLM_BASE_URL");
}

#[test]
fn changing_the_url_drops_key_and_headers() {
    let same = TestSources {
        operator: SERVER_A,
        ..from_variables(&[("A_KEY", "k"), ("LLM_BASE_URL", "HTTP://A.test/v1/")])
    };
    assert_eq!((get_api_key(&same.load_model()), same.load_model().headers.len()), (Some("k"), 1));

    let moved = TestSources { variables: &[("A_KEY", "k"), ("LLM_BASE_URL", B)], ..same };
    assert_eq!((get_api_key(&moved.load_model()), moved.load_model().headers.len()), (None, 0));
    assert_contains(&moved.render_warnings(), "`model.headers` is not used");

    let file = from_env_file("LLM_MODEL=m\nLLM_BASE_URL=http://a.test/v1\nLLM_API_KEY=k");
    assert_eq!(get_api_key(&file.load_model()), Some("k"));
    assert_eq!(
        get_api_key(&TestSources { variables: &[("LLM_BASE_URL", B)], ..file }.load_model()),
        None
    );
}

#[test]
fn a_key_in_a_variable_serves_the_address_in_the_file() {
    let model = TestSources {
        operator: SERVER_A,
        ..from_variables(&[("A_KEY", "old"), ("LLM_API_KEY", "new")])
    }
    .load_model();
    assert_eq!((model.base_url.as_str(), get_api_key(&model)), (A, Some("new")));
}

#[test]
fn another_provider_does_not_take_over_an_address() {
    let file = format!("{SERVER_A}provider = 'openai_compatible'");
    let given = TestSources {
        operator: &file,
        ..from_variables(&[("LLM_PROVIDER", "anthropic"), ("LLM_API_KEY", "k")])
    };
    assert_contains(
        &given.render_error(),
        "the address from config.toml:3 was set for `openai_compatible`",
    );
}

#[test]
fn the_verifier_inherits_all_but_credentials_for_another_address() {
    let verifier = |section: &str| {
        let file = format!("{SERVER_A}tries = 7\n[verifier]\n{section}");
        let given =
            TestSources { operator: &file, ..from_variables(&[("A_KEY", "a"), ("B_KEY", "b")]) };
        let settings = given.load().settings;
        assert_eq!(get_api_key(&settings.model.unwrap()), Some("a"));
        settings.verifier
    };
    assert!(verifier("").is_none());

    let near = verifier("name = 'v'").unwrap();
    assert_eq!((near.name.as_str(), near.base_url.as_str(), near.tries), ("v", A, 7));
    assert_eq!((get_api_key(&near), near.headers.len()), (Some("a"), 1));

    let far = verifier("base_url = 'http://b.test/v1'").unwrap();
    assert_eq!(
        (far.name.as_str(), far.tries, get_api_key(&far), far.headers.len()),
        ("m", 7, None, 0)
    );

    let other = verifier("provider = 'anthropic'\napi_key_env = 'B_KEY'").unwrap();
    assert_eq!(
        (other.provider, other.base_url.as_str()),
        (Provider::Anthropic, "https://api.anthropic.com")
    );
    assert_eq!((get_api_key(&other), other.headers.len()), (Some("b"), 0));
    assert_eq!(get_api_key(&verifier("api_key_env = 'B_KEY'").unwrap()), Some("b"));
}

#[test]
fn the_reply_leaves_room_in_each_models_context() {
    let settings =
        from_operator_file("model.name = 'm'\nverifier.context_tokens = 4096").load().settings;
    assert_eq!(settings.model.unwrap().max_output_tokens, 8192);
    assert_eq!(settings.verifier.unwrap().max_output_tokens, 1024);
    let crowded =
        from_operator_file("[model]\nname = 'm'\ncontext_tokens = 4096\nmax_output_tokens = 4096");
    assert_contains(
        &crowded.render_error(),
        "leaves no room in a context of 4096\n --> config.toml:4",
    );
}

#[test]
fn gitlabs_certificate_file_serves_when_none_is_set() {
    let given = from_variables(&[("LLM_MODEL", "m"), ("CI_SERVER_TLS_CA_FILE", "/ci.pem")]);
    assert_eq!(given.render_row("model.ca_file"), "/ci.pem from variable CI_SERVER_TLS_CA_FILE");
    let own = TestSources { operator: "model.ca_file = '/own.pem'", ..given };
    assert_eq!(own.render_row("model.ca_file"), "/own.pem from config.toml:1");
}

#[test]
fn neither_debug_nor_rows_show_a_secret() {
    let loaded = from_variables(&[
        ("LLM_MODEL", "m"),
        ("LLM_API_KEY", "hush"),
        ("FIRSTPASS_MODEL_HEADERS", "Authorization: Basic hush==, X-Team=hush"),
        ("FIRSTPASS_MODEL_PROXY", "http://user:hush@proxy.test"),
    ])
    .load();
    assert!(!format!("{loaded:?}").contains("hush"));
    assert_eq!(loaded.settings.model.unwrap().headers[0].1.expose_secret(), "Basic hush==");
    let in_query =
        from_variables(&[("LLM_MODEL", "m"), ("LLM_BASE_URL", "http://a.test/v1?key=hush")]);
    assert_eq!(
        in_query.render_row("model.base_url"),
        "http://a.test/v1?… from variable LLM_BASE_URL"
    );
}

#[test]
fn a_headers_value_is_masked_only_if_it_is_a_credential() {
    let headers = "Authorization: Basic hush==, X-Api-Key=quiet, X-Portkey-Provider=anthropic";
    let loaded = from_variables(&[("LLM_MODEL", "m"), ("FIRSTPASS_MODEL_HEADERS", headers)]).load();
    assert_eq!(loaded.settings.list_secrets().collect::<Vec<_>>(), ["hush==", "quiet"]);
}
