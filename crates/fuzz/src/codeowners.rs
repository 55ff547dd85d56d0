//! CODEOWNERS, as each forge reads it.

use firstpass_rules::CodeOwners;
use firstpass_types::ForgeKind;

use crate::derive_index;

const PATHS: [&str; 4] = ["README.md", "src/main.rs", "docs/語/a b.md", "docs/deep/index.md"];
const CATCH_ALL_PATTERNS: [(ForgeKind, &str); 3] = [
    (ForgeKind::GitHub, "*"),
    (ForgeKind::GitLab, "[A section of its own]\n*"),
    (ForgeKind::Gitea, ".*"),
];

pub fn run_target(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let mut has_owners = false;
    for (forge_kind, _) in CATCH_ALL_PATTERNS {
        let file = parse_code_owners(&text, forge_kind);
        for owner in PATHS.iter().flat_map(|path| file.find_owners(path)) {
            assert!(text.contains(&format!("@{owner}")) && !owner.contains(['@', ' ', '`', '<']));
            has_owners = true;
        }
    }

    // Patterns are slow to compile, so each input runs these checks for one forge kind only.
    let (forge_kind, catch_all) = CATCH_ALL_PATTERNS[derive_index(input, CATCH_ALL_PATTERNS.len())];
    let extended = format!("{text}\n{catch_all} @last\n");
    let with_crlf = parse_code_owners(&extended.replace('\n', "\r\n"), forge_kind);
    let extended = parse_code_owners(&extended, forge_kind);
    for path in PATHS {
        assert!(extended.find_owners(path).contains(&"last"), "no line spoils those after it");
        assert_eq!(with_crlf.find_owners(path), extended.find_owners(path));
    }
    has_owners
}

fn parse_code_owners(text: &str, forge_kind: ForgeKind) -> CodeOwners {
    let file = |path: &str| (path == "CODEOWNERS").then(|| text.to_owned());
    CodeOwners::find(Some(forge_kind), file).expect("every forge looks in the root")
}
