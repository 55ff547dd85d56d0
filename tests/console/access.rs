//! Authentication and authorization.

use firstpass_testkit::node::{ADMIN_TOKEN, Cluster, ServerProcess};
use firstpass_testkit::shop::{TAX, TWO_DEFECTS};

use crate::client::ConsoleClient;
use crate::fixture::{DEFAULT_SETTINGS, Fixture, Services, list_routes};
use crate::{assert_contains, assert_not_contains};

const WRONG_TOKEN: &str = "a-token-that-is-long-and-that-nobody-was-given";

fn is_api_path(path: &str) -> bool {
    path.starts_with("/api/") || path == "/metrics"
}

fn list_mutating_routes() -> Vec<(String, String)> {
    let mut routes = list_routes("");
    routes.retain(|(method, path)| method != "GET" && path != "/sign-in");
    assert!(routes.len() > 8);
    routes
}

/// Every mutation is audited, so an unchanged log implies unchanged state.
fn read_audit_log(fixture: &Fixture) -> String {
    fixture.node.get("/api/v1/audit").body
}

#[test]
fn every_route_but_sign_in_and_health_needs_an_operator() {
    let fixture = Fixture::start();
    let pull = fixture.get_pull_page_path(&fixture.open_reviewed_pull("Add prices", &TWO_DEFECTS));
    let with_cookie = fixture.create_anonymous_client().with_header("accept", "*/*");
    with_cookie.cookies.borrow_mut().insert("firstpass_session".into(), "0".repeat(64));
    let programs = [
        fixture.create_anonymous_client().with_header("accept", "*/*"),
        fixture
            .create_anonymous_client()
            .with_header("authorization", &format!("Bearer {WRONG_TOKEN}")),
        with_cookie,
    ];
    let (browser, before, mut open) =
        (fixture.create_anonymous_client(), read_audit_log(&fixture), Vec::new());
    for (method, path) in list_routes(&pull) {
        if path.starts_with("/sign-in") {
            open.push(format!("{method} {path}"));
            continue;
        }
        for program in &programs {
            assert_eq!(program.send_request(&method, &path, &[]).status, 401, "{method} {path}");
        }
        let page = browser.send_request(&method, &path, &[]);
        let redirects_to_sign_in =
            page.status == 303 && page.get_header("location").starts_with("/sign-in");
        assert!(page.status == 401 || redirects_to_sign_in, "{method} {path}: {page:?}");
    }
    let sign_in = ["GET /sign-in", "POST /sign-in"];
    assert_eq!(open, [sign_in, ["GET /sign-in/console.css", "GET /sign-in/icon.svg"]].concat());
    assert_eq!(read_audit_log(&fixture), before);

    let page = browser.get_page("/sign-in");
    for link in [page.find_values_after(r#"href="/"#), page.find_values_after(r#"src="/"#)].concat()
    {
        browser.get_page(&format!("/{link}"));
    }
    assert_eq!(["/healthz", "/readyz"].map(|path| browser.get(path).status), [200, 200]);
    fixture
        .create_anonymous_client()
        .with_header("authorization", &format!("Bearer {ADMIN_TOKEN}"))
        .get_page(&pull);
}

#[test]
fn a_viewer_reads_everything_and_changes_nothing() {
    let fixture = Fixture::start();
    let pull = fixture.get_pull_page_path(&fixture.open_reviewed_pull("Add prices", &TWO_DEFECTS));
    fixture.open_reviewed_pull("Add the tax", &[("tax.py", TAX)]);
    let gate = format!("/approvals/{}", fixture.wait_for_card("approve", "blocked")["id"]);
    fixture.lock_script().fails_on = Some("reviewer");
    fixture.open_reviewed_pull("Add more tax", &[("more_tax.py", TAX)]);
    let token = fixture.run_operator_command(&["add", "lead", "--viewer"]);
    let viewer = fixture.create_anonymous_client().sign_in(&token);
    let program =
        fixture.create_anonymous_client().with_header("authorization", &format!("Bearer {token}"));
    let (form_token, before) = (viewer.get_form_token(), read_audit_log(&fixture));
    for (method, path) in list_mutating_routes().into_iter().filter(|(_, path)| path != "/sign-out")
    {
        let refused = program.send_request(&method, &path, &[]);
        assert_eq!(refused.status, 403, "{path}");
        assert_contains(&refused.get_visible_text(), "can change nothing");
        let status = viewer.send_request(&method, &path, &[("csrf", &form_token)]).status;
        assert_eq!(status, if is_api_path(&path) { 401 } else { 403 }, "{path}");
    }
    let pages = list_routes(&pull).into_iter().filter(|it| it.0 == "GET" && !is_api_path(&it.1));
    for path in pages.map(|it| it.1).chain([gate]).filter(|it| it != "/sign-in") {
        let page = viewer.get(&path);
        // Some pages need a parameter, or a record that does not exist.
        assert!([200, 400, 404].contains(&page.status), "{path}: {page:?}");
        let forms = page.find_values_after(r#"method="post" action=""#);
        assert!(forms.iter().all(|action| action == "/sign-out"), "{path}: {forms:?}");
    }
    assert_eq!(read_audit_log(&fixture), before);
}

#[test]
fn a_change_needs_its_own_sessions_form_token_and_the_consoles_own_page() {
    let fixture = Fixture::start();
    let (admin, other_token) =
        (fixture.sign_in_as_admin(), fixture.sign_in_as_admin().get_form_token());
    let elsewhere = [
        fixture.sign_in_as_admin().with_header("sec-fetch-site", "same-site"),
        fixture.sign_in_as_admin().with_header("origin", "http://elsewhere.test"),
    ];
    let before = read_audit_log(&fixture);
    for (method, path) in list_mutating_routes().into_iter().filter(|(_, path)| !is_api_path(path))
    {
        for form in [&[][..], &[("csrf", "")], &[("csrf", other_token.as_str())]] {
            assert_eq!(admin.send_request(&method, &path, form).status, 403, "{path} {form:?}");
        }
        for client in &elsewhere {
            let status =
                client.send_request(&method, &path, &[("csrf", &client.get_form_token())]).status;
            assert_eq!(status, 403, "{path}");
        }
    }
    let forged = fixture.create_anonymous_client().with_header("sec-fetch-site", "cross-site");
    assert_eq!(forged.send_request("POST", "/sign-in", &[("token", ADMIN_TOKEN)]).status, 403);
    assert_eq!(read_audit_log(&fixture), before);
}

#[test]
fn sign_in_redirects_within_the_console_and_sets_a_protected_cookie() {
    let fixture = Fixture::start();
    let asked = fixture.create_anonymous_client().get("/audit?q=a%20b&actor=admin");
    let next = fixture
        .create_anonymous_client()
        .get_page(asked.get_header("location"))
        .find_values_after(r#"name="next" value=""#);
    for (next, redirects_to) in [
        (next[0].as_str(), "/audit?q=a%20b&actor=admin"),
        ("//elsewhere.test", "/"),
        ("/\\elsewhere.test", "/"),
        ("/\t/elsewhere.test", "/"),
        ("https://elsewhere.test", "/"),
    ] {
        let form = [("token", ADMIN_TOKEN), ("next", next)];
        let answer = fixture.create_anonymous_client().send_request("POST", "/sign-in", &form);
        assert_eq!(answer.get_header("location"), redirects_to);
        assert!(
            answer.get_header("set-cookie").ends_with("; HttpOnly; SameSite=Lax"),
            "{answer:?}"
        );
    }
    let proxied = fixture.create_anonymous_client().with_header("x-forwarded-proto", "https");
    let answer = proxied.send_request("POST", "/sign-in", &[("token", ADMIN_TOKEN)]);
    assert!(answer.get_header("set-cookie").ends_with("; Secure"));

    for page in [
        fixture.create_anonymous_client().get("/sign-in"),
        proxied.get("/"),
        proxied.get("/nowhere"),
    ] {
        let policy = page.get_header("content-security-policy");
        assert_contains(policy, "default-src 'none'; script-src 'self'; style-src 'self';");
        assert_contains(policy, "frame-ancestors 'none'");
        assert_eq!(page.get_header("cache-control"), "no-store");
    }
    assert_not_contains(&fixture.node.read_log(), ADMIN_TOKEN);
}

#[test]
fn a_session_survives_a_restart_and_ends_with_signing_out_or_with_its_token() {
    let fixture = Fixture::start();
    let on_call = fixture
        .create_anonymous_client()
        .sign_in(&fixture.run_operator_command(&["add", "on-call"]));
    let (mut admin, leaving) = (fixture.sign_in_as_admin(), fixture.sign_in_as_admin());
    let cookies = leaving.cookies.borrow().clone();
    assert_contains(
        &leaving.submit_form("/sign-out", &[]).get_visible_text(),
        "You are signed out.",
    );
    leaving.cookies.replace(cookies);
    assert_eq!(leaving.get("/").status, 303);

    on_call.get_page("/");
    fixture.run_operator_command(&["revoke", "on-call"]);
    assert_eq!(on_call.get("/").status, 303);

    let fixture = fixture.stop_server().start_server(DEFAULT_SETTINGS);
    admin.origin = fixture.node.get_url();
    admin.get_page("/");
    let fixture = fixture
        .stop_server()
        .with_env("FIRSTPASS_ADMIN_TOKEN", "another-admin-token")
        .start_server(DEFAULT_SETTINGS);
    admin.origin = fixture.node.get_url();
    assert_eq!(admin.get("/").status, 303);
}

#[test]
fn wrong_tokens_throttle_sign_in_without_locking_out_a_valid_one() {
    let fixture = Fixture::start();
    let (token, guesser) =
        (fixture.run_operator_command(&["add", "on-call"]), fixture.create_anonymous_client());
    let guess = || guesser.send_request("POST", "/sign-in", &[("token", WRONG_TOKEN)]);
    let first = guess();
    assert_eq!(first.status, 401);
    assert_not_contains(&first.html, WRONG_TOKEN);
    let slowed = (0..200).map(|_| guess()).find(|page| page.status == 429).unwrap();
    assert_eq!(slowed.get_header("retry-after"), "6");
    for right in [token.as_str(), ADMIN_TOKEN] {
        fixture.create_anonymous_client().sign_in(right).get_page("/");
    }
}

#[test]
fn under_a_sub_path_it_works_whether_or_not_the_proxy_strips_it() {
    let settings = format!("{DEFAULT_SETTINGS}\npublic_url = 'https://tools.test/code/review/'");
    let fixture = Services::new().start_server(&settings);
    let pull = fixture.get_pull_page_path(&fixture.open_reviewed_pull("Add prices", &TWO_DEFECTS));
    for prefix in ["", "/code/review"] {
        let mut client =
            fixture.create_anonymous_client().with_header("origin", "https://tools.test");
        client.origin += prefix;
        assert_eq!(client.get("/audit").get_header("location"), "/code/review/sign-in?next=/audit");
        let answer =
            client.send_request("POST", "/sign-in", &[("token", ADMIN_TOKEN), ("next", "/audit")]);
        assert_eq!(answer.get_header("location"), "/code/review/audit");
        assert_contains(answer.get_header("set-cookie"), "; Path=/code/review; ");
        assert_contains(answer.get_header("set-cookie"), "; Secure");
        client.get_page("");
        client.get_page("/healthz");
        let pages =
            list_routes(&pull).into_iter().filter(|it| it.0 == "GET" && !is_api_path(&it.1));
        for path in pages.map(|it| it.1).chain([format!("{pull}?tab=exchanges")]) {
            let page = client.get(&path);
            for link in ["href", "src", "action"]
                .map(|it| page.find_values_after(&format!(r#" {it}="/"#)))
                .concat()
            {
                assert!(link.starts_with("code/review/"), "{path} links to /{link}");
            }
        }
    }
    assert_eq!(fixture.create_anonymous_client().get("/code/reviewer").status, 404);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_session_is_valid_and_revoked_on_every_node() {
    let cluster = Cluster::start();
    let fixture =
        Services::new().with_env("DATABASE_URL", &cluster.url).start_server(DEFAULT_SETTINGS);
    let other = ServerProcess::start(&fixture.services.user);
    let here = fixture
        .create_anonymous_client()
        .sign_in(&fixture.run_operator_command(&["add", "on-call"]));
    let there = ConsoleClient::new(&other);
    there.cookies.replace(here.cookies.borrow().clone());
    assert_eq!(there.get_form_token(), here.get_form_token());

    let pull = fixture.get_pull_page_path(&fixture.open_reviewed_pull("Add prices", &TWO_DEFECTS));
    assert_contains(
        &there.submit_form("/findings/1/false-alarm", &[]).get_visible_text(),
        "false alarm by on-call",
    );
    assert_contains(
        &there.get_page("/audit?q=ZERO+on-call&from=2020-01-01").get_visible_text(),
        "Divides by zero",
    );
    for path in ["/", "/reviews", &format!("{pull}?tab=timeline")] {
        assert_contains(&there.get_page(path).get_visible_text(), "Add prices");
    }
    crate::pages::wait_for_exchange(&there, &pull, "Verifier");

    fixture.run_operator_command(&["revoke", "on-call"]);
    assert_eq!([here, there].map(|client| client.get("/").status), [303, 303]);
}
