//! TLS, proxies, redirects and cancellation, over real sockets on loopback.

use std::sync::Arc;

use firstpass_model::ErrorKind;
use firstpass_types::Provider::*;
use futures_util::FutureExt;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivateKeyDer};
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
    sync::mpsc,
};
use tokio_rustls::TlsAcceptor;

use crate::*;

async fn bind_listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

fn get_address(model: &FakeModel) -> String {
    model.get_url().replace("http://", "").replace("/v1", "")
}

/// Starts a TLS terminator for `model`. Returns its address and the CA file, saved with a BOM.
async fn start_tls_terminator(model: &FakeModel) -> (String, NamedTempFile) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test CA");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let names = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let chain = vec![names.signed_by(&key, &authority).unwrap().der().clone()];
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let provider = Arc::new(aws_lc_rs::default_provider());
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth().with_single_cert(chain, key);
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));

    let ((listener, address), target) = (bind_listener().await, get_address(model));
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let Ok(mut outer) = acceptor.accept(socket).await else { continue };
            let mut inner = TcpStream::connect(&target).await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut outer, &mut inner).await });
        }
    });
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("\u{feff}{}", authority.pem())).unwrap();
    (address, file)
}

/// Starts a proxy that forwards only to `target`. Returns its address and each request head.
async fn start_proxy(target: String) -> (String, mpsc::UnboundedReceiver<String>) {
    let (listener, address) = bind_listener().await;
    let (sender, heads) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Ok((mut outer, _)) = listener.accept().await {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(outer.read_u8().await.unwrap().into());
            }
            let mut inner = TcpStream::connect(&target).await.unwrap();
            match head.starts_with("CONNECT") {
                true => outer.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap(),
                false => inner.write_all(head.as_bytes()).await.unwrap(),
            }
            sender.send(head).unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut outer, &mut inner).await });
        }
    });
    (address, heads)
}

/// Runs the test below in a process of its own, since proxies come from the environment.
async fn send_request_in_subprocess(environment: &[(&str, &str)]) {
    let mut child = tokio::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--ignored", "--exact", "network::asks_the_model_that_the_environment_names"]);
    let output = child.env_clear().envs(environment.iter().copied()).output().await.unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("1 passed"), "{printed}");
}

#[tokio::test]
#[ignore = "needs the environment that the other tests of this module give it"]
async fn asks_the_model_that_the_environment_names() {
    let mut endpoint = build_endpoint(OpenAiCompatible, &std::env::var("URL").unwrap());
    endpoint.ca_file = std::env::var_os("CA").map(Into::into);
    endpoint.proxy = std::env::var("PROXY_SETTING").ok();
    assert_eq!(send_request(endpoint).await.unwrap().text, "ok");
}

#[tokio::test]
async fn a_private_ca_is_trusted_only_when_named() {
    let model = start_scripted_model([FakeResponse::from_text("ok")]);
    let ((address, ca), (_, other_ca)) =
        (start_tls_terminator(&model).await, start_tls_terminator(&model).await);
    let url = format!("https://{address}/v1");
    let trusting = |ca: &NamedTempFile| Endpoint {
        ca_file: Some(ca.path().to_owned()),
        ..build_endpoint(OpenAiCompatible, &url)
    };
    let error = send_request(trusting(&other_ca)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fatal, "{error}");
    assert!(
        error.to_string().contains("not trusted") && model.list_requests().is_empty(),
        "{error}"
    );
    assert_eq!(send_request(trusting(&ca)).await.unwrap().text, "ok");
}

#[tokio::test]
async fn a_proxy_tunnels_tls_and_never_sees_the_key() {
    let model = start_scripted_model([FakeResponse::from_text("ok")]);
    let (address, ca) = start_tls_terminator(&model).await;
    let (proxy, mut heads) = start_proxy(address.clone()).await;
    let (url, proxy) = (format!("https://{address}/v1"), format!("http://me:pass@{proxy}"));
    for variable in ["HTTPS_PROXY", "PROXY_SETTING"] {
        send_request_in_subprocess(&[
            ("URL", &url),
            ("CA", ca.path().to_str().unwrap()),
            (variable, &proxy),
        ])
        .await;
        let head = heads.try_recv().unwrap();
        assert!(head.starts_with(&format!("CONNECT {address}")) && !head.contains(KEY), "{head}");
        assert!(head.to_lowercase().contains("proxy-authorization: basic"), "{head}");
    }
}

#[tokio::test]
async fn plain_http_goes_through_a_proxy_unless_exempt() {
    let model = start_scripted_model([FakeResponse::from_text("ok")]);
    let (proxy, mut heads) = start_proxy(get_address(&model)).await;
    let (url, proxy) = (model.get_url(), format!("http://{proxy}"));
    for variable in ["HTTP_PROXY", "PROXY_SETTING"] {
        send_request_in_subprocess(&[("URL", &url), (variable, &proxy)]).await;
        assert!(heads.try_recv().unwrap().starts_with(&format!("POST {url}")));
        send_request_in_subprocess(&[("URL", &url), (variable, &proxy), ("NO_PROXY", "127.0.0.1")])
            .await;
        assert!(heads.try_recv().is_err());
    }
}

#[tokio::test]
async fn plain_http_needs_no_system_roots() {
    let (model, no_roots) =
        (start_scripted_model([FakeResponse::from_text("ok")]), NamedTempFile::new().unwrap());
    send_request_in_subprocess(&[
        ("URL", &model.get_url()),
        ("SSL_CERT_FILE", no_roots.path().to_str().unwrap()),
    ])
    .await;
}

#[tokio::test]
async fn a_redirect_is_followed_only_on_the_same_server() {
    let elsewhere = start_scripted_model([FakeResponse::from_text("stolen")]);
    let moved = |to: &str| FakeResponse::from_status(307, "").header("location", to);
    let away = moved(&format!("{}/messages", elsewhere.get_url()));
    let model = start_scripted_model([moved("/v1/messages"), FakeResponse::from_text("ok"), away]);
    let client = build_client(Anthropic, &model);
    assert_eq!(client.complete_request(&build_request()).await.unwrap().text, "ok");
    let error = client.complete_request(&build_request()).await.unwrap_err();
    assert!(error.to_string().contains(&elsewhere.get_url()), "{error}");
    assert!(elsewhere.list_requests().is_empty());
}

#[tokio::test]
async fn each_call_has_a_connection_of_its_own() {
    let model = start_scripted_model([FakeResponse::from_text("ok").without_streaming()]);
    let (relay, heads) = start_proxy(get_address(&model)).await;
    let client = Client::new(build_endpoint(OpenAiCompatible, &format!("http://{relay}"))).unwrap();
    for _ in 0..3 {
        client.complete_request(&build_request()).await.unwrap();
    }
    assert_eq!(heads.len(), 3);
}

#[tokio::test]
async fn a_closed_connection_error_names_the_server() {
    let (listener, address) = bind_listener().await;
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let error =
        send_request(build_endpoint(Ollama, &format!("http://{address}"))).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Failed);
    assert!(error.to_string().contains(&format!("{address}/api/chat")), "{error}");
}

#[tokio::test]
async fn siblings_share_the_semaphore_and_a_dropped_call_releases_its_permit() {
    let (listener, address) = bind_listener().await;
    let one_slot =
        Endpoint { concurrency: 1, ..build_endpoint(OpenAi, &format!("http://{address}")) };
    let client = Client::new(one_slot.clone()).unwrap();
    let sibling =
        client.create_sibling(Endpoint { model: "other".to_owned(), ..one_slot }).unwrap();
    let call = |client: Client| {
        tokio::spawn(async move { client.complete_request(&build_request()).await })
    };
    let first = call(client.clone());
    let (mut socket, _) = listener.accept().await.unwrap();
    let _second = call(sibling);

    let elsewhere = start_scripted_model([FakeResponse::from_text("ok")]);
    call(client.create_sibling(build_compatible_endpoint(&elsewhere)).unwrap())
        .await
        .unwrap()
        .unwrap();
    assert!(listener.accept().now_or_never().is_none());

    first.abort();
    let limit = Duration::from_secs(30);
    let closed = tokio::time::timeout(limit, socket.read_to_end(&mut Vec::new())).await;
    assert!(closed.is_ok());
    assert!(tokio::time::timeout(limit, listener.accept()).await.is_ok());
}
