//! `firstpass stats`.

use firstpass_testkit::closed_port;
use firstpass_testkit::node::ADMIN_TOKEN;

use crate::fixture::*;

#[test]
fn stats_prints_the_same_metrics_as_the_console() {
    let fixture = Fixture::start();
    let url = fixture.node.get_url();
    let stats = |flags: &[&str]| fixture.run_command(&[&["stats", "--url", &url], flags].concat());
    assert_contains(&stats(&[]).stdout, "Nothing was reviewed in this period");

    let findings = [("pay/card.py", "A race on the total"), ("\u{1b}[2J/b.py", "Wrong price")];
    fixture.send_report(ADMIN_TOKEN, &build_ci_report("git.test/acme/site", &findings));
    let text = stats(&["--period", "7d"]).stdout;
    let normalized = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in ["Findings 2 ······█", "first review 42 s", "acme/site: pay 1", "Cost 0.50", "Race"]
    {
        assert_contains(&normalized, part);
    }
    assert_not_contains(&text, "\u{1b}");
    assert_eq!(stats(&["--json"]).parse_json(), fixture.get_stats());
    assert_eq!(
        stats(&["--format", "csv"]).stdout.lines().count(),
        fixture.get_page("/trends.csv").lines().count()
    );
    assert_contains(&stats(&["--format", "csv"]).stdout, "total,,30d,input_tokens,1200\n");

    let unknown = stats(&["--repo", "acme/none"]);
    assert_eq!(unknown.code, 2);
    assert_contains(&unknown.stderr, "no review of the repository");
    assert_eq!(fixture.run_command(&["stats", "--url", &closed_port::get_url("")]).code, 3);
}
