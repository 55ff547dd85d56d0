//! Snapshots of whole pull request pages, with GitHub-specific rendering.

use crate::assert_contains;
use crate::fixture::Fixture;
use crate::shop::*;

#[test]
fn a_review_has_its_text_and_one_click_suggestions() {
    let more = [("login.py", LOGIN), ("README.md", "A shop.\n")];
    let fixture = Fixture::open_pull(&[&TWO_DEFECTS[..], &more].concat());
    fixture.run_bot();
    insta::assert_snapshot!(fixture.render_page());
    assert_eq!(fixture.pull.list_reviews()[0].state, "COMMENTED");
}

#[test]
fn the_bot_speaks_chinese_and_korean() {
    for language in ["zh-CN", "ko"] {
        let settings = format!("review.language = '{language}'\npull_request.commit_status = true");
        let fixture = Fixture::with_settings(&settings, &TWO_DEFECTS);
        fixture.run_bot();
        assert_contains(&fixture.list_model_calls("reviewer")[0].system, &format!("`{language}`"));
        let first = fixture.render_page();
        fixture.pull.post_reply(
            "maintainer",
            fixture.find_thread("stock.py").id(),
            "@firstpass dismiss 3",
        );
        fixture.push_files(&[("cart.py", FIXED_CART)]);
        fixture.pull.post_comment("maintainer", "@firstpass help");
        fixture.run_bot();
        insta::assert_snapshot!(
            language,
            format!("{first}\n\n=========== later\n\n{}", fixture.render_page())
        );
    }
}
