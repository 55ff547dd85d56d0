//! Headless Chromium, with elements located by the text of links, buttons and labels.

use std::fs::{self, File};
use std::process::{Child, Command};

use fantoccini::elements::Element;
use fantoccini::{Client, ClientBuilder, Locator};
use firstpass_testkit::node::{WAIT_TIMEOUT, wait_for_value, wait_until};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

use crate::client::create_http_client;

const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    client: Client,
    /// The WebDriver session URL, for chromedriver-specific commands.
    session: String,
    http: reqwest::Client,
    runtime: Runtime,
    _driver: ChromeDriver,
}

struct ChromeDriver {
    process: Child,
    _directory: TempDir,
}

impl Drop for ChromeDriver {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.runtime.block_on(self.client.clone().close()).ok();
    }
}

impl Browser {
    pub fn start() -> Self {
        let directory = TempDir::new().unwrap();
        let (log, profile) = (directory.path().join("log"), directory.path().join("profile"));
        let mut command = Command::new("chromedriver");
        let process = command.arg("--port=0").stdout(File::create(&log).unwrap()).spawn();
        let driver =
            ChromeDriver { process: process.expect("chromedriver on PATH"), _directory: directory };
        let address = wait_for_value("chromedriver to listen", || {
            let log = fs::read_to_string(&log).unwrap();
            let port = log.split_once("successfully on port ")?.1.split_once('.')?.0;
            Some(format!("http://127.0.0.1:{port}"))
        });
        let mut flags = Vec::from(FLAGS.map(str::to_owned));
        flags.push(format!("--user-data-dir={}", profile.display()));
        // Chromium does not start as root with its sandbox on.
        let is_root = std::os::unix::fs::MetadataExt::uid(&fs::metadata(&log).unwrap()) == 0;
        flags.extend(is_root.then(|| "--no-sandbox".to_owned()));
        let expected = json!({
            "goog:chromeOptions": {"args": flags},
            "goog:loggingPrefs": {"browser": "ALL"},
            "timeouts": {"script": WAIT_TIMEOUT.as_millis() as u64},
        });
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (client, id) = runtime.block_on(async {
            let mut builder = ClientBuilder::new(HttpConnector::new());
            builder.capabilities(expected.as_object().unwrap().clone());
            let client = builder.connect(&address).await.unwrap();
            let id = client.session_id().await.unwrap().unwrap();
            (client, id)
        });
        let session = format!("{address}/session/{id}");
        let browser =
            Self { client, session, http: create_http_client(), runtime, _driver: driver };
        browser.resize_viewport(1280, 800);
        browser
    }

    pub fn navigate_to(&self, url: &str) {
        self.runtime.block_on(self.client.goto(url)).unwrap();
    }

    #[track_caller]
    fn find_element(&self, path: &str) -> Element {
        wait_for_value(path, || self.runtime.block_on(self.client.find(Locator::XPath(path))).ok())
    }

    /// Clicks the first link, button or summary whose text starts with `text`.
    #[track_caller]
    pub fn click_element(&self, text: &str) {
        let kinds = "self::a or self::button or self::summary";
        let element =
            self.find_element(&format!("//*[{kinds}][starts-with(normalize-space(), '{text}')]"));
        self.runtime.block_on(element.click()).unwrap();
    }

    /// Types `keys` into the field `name`. `\u{e007}` is Enter.
    #[track_caller]
    pub fn fill_field(&self, name: &str, keys: &str) {
        let field = self.find_element(&format!("//*[@name='{name}'][not(@type='hidden')]"));
        self.runtime.block_on(field.send_keys(keys)).unwrap();
    }

    #[track_caller]
    pub fn select_option(&self, name: &str, option: &str) {
        let list = self.find_element(&format!("//select[@name='{name}']"));
        self.runtime.block_on(list.select_by_label(option)).unwrap();
    }

    /// Runs `script` as a function body in the page, and waits for its result.
    #[track_caller]
    pub fn run_script(&self, script: &str) -> Value {
        self.runtime.block_on(self.client.execute(script, Vec::new())).unwrap()
    }

    /// The visible text of the first element that matches `selector`.
    pub fn get_text(&self, selector: &str) -> String {
        let script = "return document.querySelector(arguments[0])?.innerText";
        let text = self.runtime.block_on(self.client.execute(script, vec![json!(selector)]));
        text.unwrap_or_default().as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, text: &str) {
        wait_until(&format!("{text:?} in {selector}"), || self.get_text(selector).contains(text));
    }

    pub fn resize_viewport(&self, width: u64, height: u64) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.send_devtools_command("Emulation.setDeviceMetricsOverride", size);
    }

    pub fn set_color_scheme(&self, scheme: &str) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.send_devtools_command("Emulation.setEmulatedMedia", features);
    }

    pub fn take_screenshot(&self) -> Vec<u8> {
        self.runtime.block_on(self.client.screenshot()).unwrap()
    }

    /// The browser errors logged since the last call, including CSP violations.
    pub fn take_logged_errors(&self) -> Vec<String> {
        let entries = self.send_driver_command("se/log", json!({"type": "browser"}));
        let severe = entries.as_array().unwrap().iter().filter(|it| it["level"] == "SEVERE");
        severe.map(|entry| entry["message"].to_string()).collect()
    }

    fn send_devtools_command(&self, name: &str, parameters: Value) {
        self.send_driver_command("goog/cdp/execute", json!({"cmd": name, "params": parameters}));
    }

    fn send_driver_command(&self, name: &str, body: Value) -> Value {
        self.runtime.block_on(async {
            let response =
                self.http.post(format!("{}/{name}", self.session)).json(&body).send().await;
            let response = response.unwrap().error_for_status().unwrap();
            response.json::<Value>().await.unwrap()["value"].take()
        })
    }
}
