//! Settings files that use every key.

use std::fs;

use firstpass_testkit::github::{KeyFormat, encode_app_key};
use firstpass_testkit::model::{FakeModel, FakeResponse};
use firstpass_testkit::repo::Repo;
use serde_json::Value;

use crate::{VersionFixtures, create_user};

/// Placeholder for the models' URL and for the proxy that handles all other requests.
const ADDRESS: &str = "http://service.test";

/// The variables that `toml` refers to: its quoted upper-case words.
fn list_variable_names(toml: &str) -> impl Iterator<Item = &str> {
    let is_capital = |letter: char| letter.is_ascii_uppercase() || letter == '_';
    toml.split('"').filter(move |word| word.contains('_') && word.chars().all(is_capital))
}

#[test]
fn both_files_load_without_a_warning_and_all_their_rules_count() {
    for version in VersionFixtures::list_all() {
        let service =
            FakeModel::start(|_| FakeResponse::from_status(500, "Nothing is to be asked"));
        let operator = version.read_text("operator.toml").replace(ADDRESS, &service.get_url());
        let mut user = create_user().config(&operator);
        for name in list_variable_names(&operator) {
            user = match name {
                "OFFICE_APP_KEY" => user.env(name, encode_app_key(KeyFormat::Pkcs8)),
                _ if name.ends_with("_URL") => user.env(name, service.get_url()),
                _ => user.env(name, format!("the-value-of-{name}")),
            };
        }
        for (name, text) in
            [("app.pem", encode_app_key(KeyFormat::Pkcs8)), ("secrets.toml", "".into())]
        {
            fs::write(user.get_config_path().with_file_name(name), text).unwrap();
        }
        let (repo, repository) = (Repo::new(), version.read_text("repository.toml"));
        repo.write_file(".firstpass.toml", &repository);

        let outcome = user.run_command(repo.path(), &["rules", "list", "--format", "json"]);
        assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""), "{version:?}");
        let listed: Value = outcome.parse_json();
        for rule in [operator, repository].iter().flat_map(|it| it.split("[[rule]]\n").skip(1)) {
            let name = rule.split('"').nth(1).unwrap();
            assert!(listed.to_string().contains(&format!("\"{name}\"")), "{name} is not listed");
        }
        assert_eq!(service.list_requests().len(), 0);
    }
}
