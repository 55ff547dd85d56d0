//! Finds the paths that a package manager's manifest at the base shows to be vendored.

use std::collections::{BTreeSet, HashSet};

use firstpass_change::{Error, FileDiff, Snapshot};
use firstpass_types::path::iter_ancestor_directories;
use serde_json::Value;

use crate::text::get_text;

/// Files, and directories with a trailing `/`.
pub struct VendoredPaths(HashSet<String>);

impl VendoredPaths {
    pub fn from_snapshot(base: &Snapshot, files: &[FileDiff]) -> Result<Self, Error> {
        let base_paths = base.list_paths()?;
        let paths = files.iter().flat_map(|file| [file.path.as_str(), file.base_path()]);
        let mut vendored = HashSet::new();
        for directory in BTreeSet::from_iter(paths.flat_map(iter_ancestor_directories)) {
            let has_file =
                |name: &str| base_paths.binary_search(&format!("{directory}{name}")).is_ok();
            let read_text = |name: &str| {
                let blob = has_file(name).then(|| base.read_path(&format!("{directory}{name}")));
                Ok::<_, Error>(
                    blob.transpose()?.and_then(|blob| get_text(&blob).map(str::to_owned)),
                )
            };
            let components = Vec::from_iter(directory.split_terminator('/'));
            let is_package = match components.as_slice() {
                [] => false,
                [.., "node_modules", _] => has_file("package.json"),
                [.., "node_modules", scope, _] if scope.starts_with('@') => {
                    has_file("package.json")
                }
                [.., "bower_components", _] => has_file(".bower.json"),
                [.., "Pods"] => has_file("Manifest.lock"),
                _ => has_file(".cargo-checksum.json"),
            };
            let mut entries = Vec::from_iter(is_package.then(String::new));
            if components.last() == Some(&"vendor") {
                entries.extend(read_text("modules.txt")?.iter().flat_map(|it| list_go_paths(it)));
            }
            let installed = read_text("composer/installed.json")?;
            entries.extend(installed.iter().flat_map(|json| list_composer_paths(json)));
            vendored.extend(entries.iter().map(|entry| format!("{directory}{entry}")));
        }
        Ok(Self(vendored))
    }

    pub fn contains(&self, path: &str) -> bool {
        iter_ancestor_directories(path).chain([path]).any(|prefix| self.0.contains(prefix))
    }
}

/// `go mod vendor` writes a line `# MODULE VERSION` for each module.
fn list_go_paths(modules: &str) -> Vec<String> {
    let module_paths = modules.lines().filter_map(|line| line.strip_prefix("# ")?.split_once(' '));
    module_paths.map(|(module, _)| format!("{module}/")).collect()
}

/// Composer 2 lists the packages under `packages`, and Composer 1 at the top level.
fn list_composer_paths(installed: &str) -> Vec<String> {
    let Ok(json) = serde_json::from_str::<Value>(installed) else { return Vec::new() };
    let Some(packages) = json.get("packages").unwrap_or(&json).as_array() else {
        return Vec::new();
    };
    let names = packages.iter().filter_map(|package| package["name"].as_str());
    let own_paths = ["composer/", "autoload.php"].map(str::to_owned);
    names.map(|name| format!("{name}/")).chain(own_paths).collect()
}
