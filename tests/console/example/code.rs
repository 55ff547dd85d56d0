//! Sample code, and a scripted model that reports its defects.

use firstpass_testkit::model::{FakeResponse, RecordedRequest};
use firstpass_testkit::scripted::parse_files_to_review;
use serde_json::{Value, json};

pub const REFUNDS: &str = r#"def refund(order, amount, gateway):
    """Pays back part of an order."""
    if amount > order.total:
        raise ValueError("more than was paid")
    gateway.pay_back(order.payment_id, amount)
    order.refunded += amount


def history(db, orders):
    return [db.refunds_of(order.id) for order in orders]
"#;
pub const VIEWS: &str = r#"def show_refund(request, db):
    refund = db.refund(request.args["id"])
    return render("refund.html", refund=refund)
"#;
pub const FIXED_VIEWS: &str = r#"def show_refund(request, db):
    refund = db.refund_of(request.user, request.args["id"])
    return render("refund.html", refund=refund)
"#;
/// Model requests about a file in this directory hang.
pub const HANGING_DIRECTORY: &str = "search/";
/// Model requests about a file in this directory are rejected.
pub const REJECTED_DIRECTORY: &str = "reports/";

/// A finding as the reviewer gives it, with the verifier's `verdict` and `reason`.
fn list_scripted_findings() -> [Value; 4] {
    [
        json!({
            "path": "billing/refunds.py", "start_line": 3, "quote": "if amount > order.total:",
            "severity": "blocker", "category": "logic",
            "title": "Repeated refunds can exceed what was paid",
            "explanation": "The check ignores `order.refunded`. Two refunds of 60 on an order of 100 both pass, and the shop pays back 120.",
            "fix": "Compare with what is left of the order.",
            "suggestion": "    if amount > order.total - order.refunded:",
            "verdict": "confirmed",
            "reason": "`order.refunded` is written on line 6 and read nowhere, so nothing limits the sum.",
        }),
        json!({
            "path": "billing/refunds.py", "start_line": 10,
            "quote": "return [db.refunds_of(order.id) for order in orders]",
            "severity": "warning", "category": "performance",
            "title": "Runs a query for each order",
            "explanation": "A page of 200 orders makes 200 round trips to the database.",
            "fix": "Load the refunds of all orders in one query.",
            "verdict": "confirmed", "reason": "`refunds_of` is called inside the comprehension.",
        }),
        json!({
            "path": "billing/refunds.py", "start_line": 5,
            "quote": "gateway.pay_back(order.payment_id, amount)",
            "severity": "warning", "category": "maintainability",
            "title": "A refused payment is still counted as refunded",
            "explanation": "The gateway's answer is not looked at.", "fix": "Check the result.",
            "verdict": "refuted", "reason": "`pay_back` raises on refusal, so line 6 is not reached.",
        }),
        json!({
            "path": "web/views.py", "start_line": 2, "quote": "refund = db.refund(request.args[\"id\"])",
            "severity": "blocker", "category": "security",
            "title": "Any customer can read any refund",
            "explanation": "The refund is loaded by its id alone, whoever asks.",
            "fix": "Load it through the signed-in user.",
            "verdict": "confirmed", "reason": "Nothing between the route and the query checks the owner.",
        }),
    ]
}

pub fn answer_request(seen: &RecordedRequest) -> FakeResponse {
    match seen.role.as_str() {
        "reviewer" => answer_review_request(seen),
        "verifier" => build_verdicts(seen, "\n## Claim ", |text| {
            list_scripted_findings()
                .into_iter()
                .find(|it| text.contains(it["title"].as_str().unwrap()))
                .unwrap()
        }),
        "closer" => {
            build_verdicts(seen, "\n## Finding ", |text| match text.contains("Any customer") {
                true => {
                    json!({"verdict": "resolved", "reason": "It is loaded through the user now."})
                }
                false => json!({"verdict": "open", "reason": "The code is unchanged."}),
            })
        }
        "translator" => FakeResponse::from_json(super::rules::build_translation()),
        _ => FakeResponse::from_json(json!({"summary": "Changes the shop."})),
    }
}

fn answer_review_request(seen: &RecordedRequest) -> FakeResponse {
    let files = parse_files_to_review(seen);
    match files[0].0 {
        path if path.starts_with(HANGING_DIRECTORY) => return FakeResponse::hang(),
        path if path.starts_with(REJECTED_DIRECTORY) => {
            return FakeResponse::from_status(402, "The account is out of credit");
        }
        path if seen.turn == 0 && seen.may_call_tools => {
            return FakeResponse::from_tool_calls(&[("read_file", json!({"path": path}))]);
        }
        _ => {}
    }
    let is_present = |claim: &Value| {
        let quote = claim["quote"].as_str().unwrap();
        let adds_it = |line: &str| line.contains(" +") && line.ends_with(quote);
        files.iter().any(|(path, listing)| claim["path"] == *path && listing.lines().any(adds_it))
    };
    let summary = match files[0].0 {
        "billing/refunds.py" => {
            "Adds partial refunds, a refund history, and a page that shows one refund."
        }
        _ => "Adds a small helper, which nothing calls yet.",
    };
    let findings: Vec<_> = list_scripted_findings().into_iter().filter(is_present).collect();
    FakeResponse::from_json(json!({"summary": summary, "findings": findings}))
}

fn build_verdicts(
    seen: &RecordedRequest,
    heading: &str,
    judge: impl Fn(&str) -> Value,
) -> FakeResponse {
    let verdict = |(text, id): (&str, u32)| {
        let judged = judge(text);
        json!({"id": id, "verdict": judged["verdict"], "reason": judged["reason"]})
    };
    let verdicts = seen.user.split(heading).skip(1).zip(1..).map(verdict);
    FakeResponse::from_json(json!({"verdicts": Value::from_iter(verdicts)}))
}
