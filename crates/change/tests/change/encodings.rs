//! Valid and spurious byte order marks, and unsupported encodings.

use firstpass_change::{Blob, Target, open_diff};

use crate::{
    create_repo_with_files, create_text_blob, encode_utf16, open_target, summarize_change,
};

#[test]
fn a_false_bom_does_not_hide_a_new_script() {
    for (script, expected) in [
        (&b"\xff\xfe\nrm -rf x\n"[..], "\u{fffd}\u{fffd}\nrm -rf x\n"),
        (b"\xfe\xff\nrm -rf x # \xe9\n", "\u{fffd}\u{fffd}\nrm -rf x # \u{fffd}\n"),
        (b"\xff\xfe;rm -rf x;", "\u{fffd}\u{fffd};rm -rf x;"),
    ] {
        let repo = create_repo_with_files(&[]);
        repo.write_file("run.sh", script);
        let source = open_target(&repo, Target::Branch);
        assert_eq!(source.new.read_path("run.sh").unwrap(), create_text_blob(expected));
        assert!(source.change.files[0].lines().map(|line| &line.text).eq(expected.lines()));
    }
}

#[test]
fn only_utf16_with_a_bom_is_decoded() {
    let repo = create_repo_with_files(&[]);
    repo.write_file("bom", encode_utf16("\u{feff}中文", u16::to_le_bytes));
    repo.write_file("no-bom", encode_utf16("one\ntwo\n", u16::to_le_bytes));
    repo.write_file("utf-32", b"\xff\xfe\0\0a\0\0\0\n\0\0\0");
    let source = open_target(&repo, Target::Branch);
    assert_eq!(
        summarize_change(&source.change),
        ["Added bom +1 -0", "Added no-bom Binary", "Added utf-32 Binary"]
    );
    assert_eq!(source.new.read_path("bom").unwrap(), create_text_blob("中文"));
    assert_eq!(source.new.read_path("no-bom").unwrap(), Blob::Binary);
}

#[test]
fn a_diff_in_an_unsupported_encoding_is_refused_with_the_cause() {
    let diff = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+two\n";
    let utf32 =
        format!("\u{feff}{diff}").chars().flat_map(|it| u32::from(it).to_le_bytes()).collect();
    for bytes in [encode_utf16(diff, u16::to_le_bytes), encode_utf16(diff, u16::to_be_bytes), utf32]
    {
        let error = open_diff(&bytes).unwrap_err();
        assert!(error.to_string().contains("UTF-16 without a byte order mark"), "{error}");
        assert!(error.hint().unwrap().contains("save it as UTF-8"));
    }
}
