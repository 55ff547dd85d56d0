use std::time::{SystemTime, UNIX_EPOCH};

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use firstpass_forge::{WebhookHeaders, parse_event};
use firstpass_types::{ForgeKind, Secret};
use reqwest::header::{HeaderMap, HeaderName};

const BODY: &[u8] = br#"{"zen": 1}"#;

fn parse_headers(kind: ForgeKind, headers: &[(&str, &str)]) -> WebhookHeaders {
    let header = |(name, value): &(&str, &str)| {
        (name.parse::<HeaderName>().unwrap(), value.parse().unwrap())
    };
    WebhookHeaders::from_headers(kind, &headers.iter().map(header).collect::<HeaderMap>())
}

fn compute_hmac(key: &[u8], message: &[u8]) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message).as_ref().to_vec()
}

#[test]
fn each_forge_accepts_only_its_own_signature_header() {
    let hex = hex::encode(compute_hmac(b"right", BODY));
    let prefixed = format!("sha256={hex}");
    for (own, header) in [
        (ForgeKind::GitHub, ("x-hub-signature-256", prefixed.as_str())),
        (ForgeKind::GitLab, ("x-gitlab-token", "right")),
        (ForgeKind::Gitea, ("x-gitea-signature", &hex)),
        (ForgeKind::Gitea, ("x-forgejo-signature", &hex)),
    ] {
        for kind in ForgeKind::ALL {
            let hook = parse_headers(kind, &[header]);
            assert_eq!(hook.is_signed(), kind == own);
            assert_eq!(
                hook.verify_signature(BODY, &Secret::new("right")),
                kind == own,
                "{kind} {header:?}"
            );
            for wrong in ["", "righ", "right2"] {
                assert!(!hook.verify_signature(BODY, &Secret::new(wrong)));
            }
        }
    }
}

#[test]
fn of_a_form_gitea_signs_the_json_and_github_the_body() {
    let (secret, form) = (Secret::new("right"), "payload=%7B%22zen%22%3A+1%7D");
    let hex = hex::encode(compute_hmac(b"right", BODY));
    let gitea = parse_headers(ForgeKind::Gitea, &[("x-gitea-signature", &hex)]);
    assert!(gitea.verify_signature(form.as_bytes(), &secret));
    assert!(!gitea.verify_signature(form.replace('1', "2").as_bytes(), &secret));
    let github =
        parse_headers(ForgeKind::GitHub, &[("x-hub-signature-256", &format!("sha256={hex}"))]);
    assert!(!github.verify_signature(form.as_bytes(), &secret));

    // An appended, unsigned `payload` field is ignored.
    let longer = format!("{form}&payload=%7B%22zen%22%3A+2%7D");
    assert_eq!(parse_event(ForgeKind::Gitea, "ping", longer.as_bytes()).unwrap().json["zen"], 1);
}

#[test]
fn gitlabs_signature_holds_for_one_body_id_and_time() {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let secret = Secret::new(format!("{}_{}", "whsec", BASE64_STANDARD.encode("the key")));
    let is_valid = |id: &str, time: u64, body: &[u8]| {
        let signed = compute_hmac(b"the key", &[format!("one.{time}.").as_bytes(), BODY].concat());
        let (time, both) =
            (time.to_string(), format!("v1,AAAA v1,{}", BASE64_STANDARD.encode(signed)));
        let headers =
            [("webhook-id", id), ("webhook-timestamp", &time), ("webhook-signature", &both)];
        parse_headers(ForgeKind::GitLab, &headers).verify_signature(body, &secret)
    };
    assert!(is_valid("one", now, BODY));
    assert!(
        !is_valid("two", now, BODY)
            && !is_valid("one", now, b"{}")
            && !is_valid("one", now - 3600, BODY)
    );
}

#[test]
fn gitlabs_shared_event_id_is_no_delivery_id() {
    let mut headers = vec![("x-gitlab-event", "Note Hook"), ("x-gitlab-event-uuid", "shared")];
    let old = parse_headers(ForgeKind::GitLab, &headers);
    assert_eq!((old.event.as_deref(), old.delivery), (Some("Note_Hook"), None));
    headers.push(("idempotency-key", "own"));
    assert_eq!(parse_headers(ForgeKind::GitLab, &headers).delivery.as_deref(), Some("own"));
}
