//! The text of an XML element whose tag or attribute is a secret name.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::secrets::line::{ScannedLine, compile_pattern, get_last_identifier, measure_indent};
use crate::secrets::name::SecretName;
use crate::secrets::source::{Evidence, SourceScan};

/// The rest of an opening tag.
static TAG_END: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r#"^["']?(?:\s+[\w:.-]+=(?:"[^"]*"|'[^']*'))*\s*>\s*(?:<!\[CDATA\[)?"#)
});

pub(super) fn find_secrets(source: &mut SourceScan, line: &ScannedLine, name: &SecretName) {
    let before = line.get_window_before(name.range.start);
    let without_namespace = before
        .strip_suffix(':')
        .map_or(before, |it| &it[..it.len() - get_last_identifier(it).len()]);
    let evidence = if without_namespace.ends_with('<') || before.ends_with(" key=\"") {
        Evidence::Direct
    } else if before.ends_with("name=\"") || before.ends_with("name='") {
        Evidence::Indirect
    } else {
        return;
    };
    let Some(start) = line.skip_pattern(&TAG_END, name.range.end) else { return };
    let rest = line.get_element_window(start);
    if rest.is_empty() {
        if let [text, closing] = &source.parse_lines_after(line, 2)[..]
            && closing.text.trim_start().starts_with("</")
            && !text.text.contains('<')
        {
            source.add_named(name, &text.read_to_end(measure_indent(text.text)), evidence);
        }
    } else if let Some(length) = rest.find('<').filter(|length| rest[*length..].starts_with("</")) {
        let text = rest[..length].trim_end().trim_end_matches("]]>");
        source.add_named(name, &line.slice_literal(start..start + text.len()), evidence);
    }
}
