use std::borrow::Cow;

use firstpass_checks::{MASK, SecretScanner};

use crate::support::*;

#[test]
fn only_the_secret_is_replaced() {
    let secret = generate_token("", 32);
    for (path, line) in [
        ("a.py", "API_KEY = 'VALUE'  # live"),
        ("a.py", "connect(user='ann', password=b\"VALUE\")"),
        ("a.py", "config['client_secret'] = \"VALUE\""),
        ("a.rs", "const ACCESS_TOKEN: &'static str = \"VALUE\";"),
        ("a.ts", "const apiKey: string = `VALUE`;"),
        ("a.go", "authToken := \"VALUE\""),
        ("a.rb", "{ :secret_key_base => 'VALUE' }"),
        ("a.js", "if (password === \"VALUE\") {"),
        ("a.json", r#""body": "{\"token\": \"VALUE\"}""#),
        ("a.yml", "  db_password: VALUE # 生产"),
        ("a.sh", "export STRIPE_KEY=VALUE; run"),
        ("Dockerfile", "ENV NPM_TOKEN=VALUE"),
        ("deploy/.env.local", "ANYTHING=VALUE"),
        (".npmrc", "//packages.corp.net/:_authToken=VALUE"),
        ("", "It calls https://api.corp.net/v1?a=1&access_token=VALUE&b=2 twice."),
        ("", "postgres://app:VALUE@db.corp.net:5432/shop"),
        ("", "redis://:p@VALUE@cache/0"),
        ("", "curl -H 'Authorization: Bearer VALUE' localhost"),
    ] {
        let expected = line.replace("p@VALUE", MASK).replace("VALUE", MASK);
        assert_eq!(get_scanner().mask(path, &line.replace("VALUE", &secret)), expected);
    }
}

#[test]
fn ordinary_code_is_left_alone() {
    let hash = generate_random_string(HEX, 64, 3);
    let lines = [
        "password = request.form['password']",
        "token = base64Url2TokenString",
        "self.token=lexer.next_token()",
        "const API_KEY = \"OPENAI_API_KEY\";",
        "secret: \"projects/shop/secrets/database-v2\",",
        "password = \"Please enter your password\"",
        "\"password\": \"パスワード\",",
        "password: 'current-password',",
        "key: 'chat:user:731904628815207346', 'second-pass': 'vendor/model-5'",
        "token = 'AbstractSingletonProxyFactoryBean'",
        "api_key = \"${API_KEY}\"",
        "api_key = \"<your-api-key>\"",
        "url = f\"postgres://{user}:{password}@{host}/db\"",
        "url = \"https://$USER:$TOKEN@git.corp.net\"",
        "see https://corp.net:8443?mail=ann@corp.net",
        "PASSWORD = r'^[A-Za-z0-9@#]{8,}$'",
        "log('password=' + password + ', x')",
        "use secret::Key32BytesAes256Gcm;",
        "if line == \"-----BEGIN RSA PRIVATE KEY-----\":\n    return\n",
        &format!("checksum = \"{hash}\"\npublic_key = \"{hash}\""),
        &generate_pem("CERTIFICATE", 1).join("\n"),
    ];
    for line in lines {
        assert!(matches!(get_scanner().mask("src/a.py", line), Cow::Borrowed(_)), "{line}");
    }
    let workflow = "token: ${{ secrets.TOKEN }}\nid-token: write\nsecrets: inherit\npassword: *db";
    assert_eq!(get_scanner().mask("ci.yml", workflow), workflow);
}

#[test]
fn an_env_file_hides_even_weak_values_and_keeps_its_line_endings() {
    let text = "DB_PASSWORD=swordfish\r\nPORT=8080\r\nAPI_KEY=\r\nMAIL_PASS=\"two words\"";
    let expected = format!("DB_PASSWORD={MASK}\r\nPORT=8080\r\nAPI_KEY=\r\nMAIL_PASS=\"{MASK}\"");
    assert_eq!(get_scanner().mask(".env", text), expected);
    assert_eq!(get_scanner().mask("env.py", "DB_PASSWORD=swordfish"), "DB_PASSWORD=swordfish");
}

#[test]
fn a_private_key_is_masked_however_it_is_written() {
    let key = generate_pem("RSA PRIVATE KEY", 1);
    let each = |form: &str| key.iter().map(|it| form.replace("LINE", it)).collect::<String>();
    let encrypted = [&key[..1], &["Proc-Type: 4,ENCRYPTED".into(), String::new()], &key[1..]];
    for text in [
        each("LINE\n"),
        each("    LINE\r\n"),
        each("  \"LINE\\n\" +\n"),
        each("pem.append(\"LINE\\n\");\n"),
        each("# LINE\n"),
        format!("{{\"private_key\": \"{}\"}}", each("LINE\\n")),
        format!("KEY='{}'", each("LINE ")),
        encrypted.concat().join("\n"),
        key[3..].join("\n"),
        key[..7].join("\n"),
    ] {
        let masked = get_scanner().mask("", &text);
        assert!(key[1..7].iter().all(|line| !masked.contains(&line[..12])), "{masked}");
        assert_eq!(masked.lines().count(), text.lines().count());
        assert_eq!(masked.matches("PRIVATE KEY").count(), text.matches("PRIVATE KEY").count());
    }
}

#[test]
fn a_hunk_inside_a_key_is_masked_with_or_without_the_whole_texts() {
    let (old, mut new) = (generate_pem("PRIVATE KEY", 1), generate_pem("PRIVATE KEY", 1));
    new[3] = generate_random_string(BASE64, 64, 99);
    let lines = [(' ', &old[2]), ('-', &old[3]), ('+', &new[3]), (' ', &old[4])];
    let file = build_diff("key.pem", 3, lines.map(|(sign, line)| format!("{sign}{line}")));
    let (old, new) = (old.join("\r\n"), new.join("\n"));
    for texts in [(Some(&*old), Some(&*new)), (None, None), (Some("stale"), Some("stale"))] {
        let mut masked = file.clone();
        get_scanner().mask_diff(&mut masked, texts.0, texts.1);
        assert!(masked.lines().all(|line| line.text == MASK), "{masked:?}");
    }

    let certificate = |text: &str| text.replace("PRIVATE KEY", "CERTIFICATE");
    let mut masked = file.clone();
    get_scanner().mask_diff(&mut masked, Some(&certificate(&old)), Some(&certificate(&new)));
    assert_eq!(masked, file);
}

#[test]
fn a_short_known_value_is_masked_as_a_whole_word() {
    let mut secrets = SecretScanner::with_built_in_rules();
    ["k3y9", "ollama"].iter().for_each(|value| secrets.add_known(value));
    assert_eq!(secrets.mask("", "(k3y9) ak3y9z ollama"), format!("({MASK}) ak3y9z ollama"));
}

#[test]
fn a_hunk_inside_a_kubernetes_secret_is_masked_without_its_kind_line() {
    let mut file = build_diff("db.yaml", 20, ["   mode: cluster", "+  smtp: c3dvcmRmaXNo"]);
    get_scanner().mask_diff(&mut file, None, None);
    let lines = Vec::from_iter(file.lines().map(|line| line.text.clone()));
    assert_eq!(lines, ["  mode: cluster".to_owned(), format!("  smtp: {MASK}")]);
}

#[test]
fn a_secret_from_one_file_is_masked_in_any_other_text() {
    let secret = generate_token("", 24);
    let file =
        build_diff(".env", 1, [format!("-API_KEY={secret}"), "+DB_PASSWORD=postgres".into()]);
    assert_eq!(get_scanner().collect_secret_values(&file), std::slice::from_ref(&secret));

    let mut secrets = SecretScanner::with_built_in_rules();
    let text = format!("call({secret}) a short MASKED_SECRET {MASK}");
    assert_eq!(secrets.mask("", &text), text);
    ["", "short", &secret, "MASKED_SECRET"].iter().for_each(|value| secrets.add_known(value));
    assert_eq!(secrets.mask("", &text), format!("call({MASK}) a short {MASK} {MASK}"));
}

/// Rating the outer string for each comparison in it would take quadratic time.
#[test]
fn a_comparison_inside_a_string_masks_only_its_operand() {
    let format_line = |value: &str| format!("onclick = \"if ('{value}' == password) submit()\"");
    let line = format_line(&generate_random_string(BASE62, 14, 1));
    assert_eq!(get_scanner().mask("form.js", &line), format_line(MASK));
}
