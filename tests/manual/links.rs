//! Relative links resolve to an existing file and heading.

use firstpass_testkit::project;

use crate::assert_no_errors;
use crate::pages::{self, MarkdownPage};

#[test]
fn every_relative_link_resolves() {
    let pages = pages::read_all_pages();
    assert!(pages.iter().any(|page| !page.list_links().is_empty()));
    assert_no_errors(pages.iter().flat_map(find_broken_links));
}

#[test]
fn a_missing_file_or_heading_is_detected() {
    let text =
        "# A `b`, c\n[`1`](#a-b-c) [2](#a) [3](absent.md) [4](../README.md#absent) `[5](code)`";
    assert_eq!(
        find_broken_links(&MarkdownPage::parse("docs/new.md", text)),
        ["#a", "absent.md", "../README.md#absent"].map(|it| format!("docs/new.md: no {it}"))
    );
}

fn find_broken_links(page: &MarkdownPage) -> Vec<String> {
    let directory = page.path.rsplit_once('/').map_or(".", |(directory, _)| directory);
    let resolves = |link: &str| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let path = format!("{directory}/{file}");
        match (file, anchor) {
            ("", _) => has_anchor(page, anchor),
            _ if !project::resolve_project_path(&path).exists() => false,
            (_, "") => true,
            _ => has_anchor(&MarkdownPage::from_file(&path), anchor),
        }
    };
    let broken =
        page.list_links().into_iter().filter(|link| !link.contains("://") && !resolves(link));
    broken.map(|link| format!("{}: no {link}", page.path)).collect()
}

/// Derives anchors from headings as the forges do.
fn has_anchor(page: &MarkdownPage, anchor: &str) -> bool {
    let is_kept = |letter: char| letter.is_alphanumeric() || "-_ ".contains(letter);
    page.headings.iter().any(|heading| {
        heading.to_lowercase().replace(|letter| !is_kept(letter), "").replace(' ', "-") == anchor
    })
}
