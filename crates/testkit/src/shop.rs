//! The sample code of the story tests, with the defects that the scripted model detects.

pub struct Defect {
    pub line: &'static str,
    pub severity: &'static str,
    pub category: &'static str,
    pub title: &'static str,
    pub explanation: &'static str,
    pub fix: &'static str,
    pub suggestion: Option<&'static str>,
}

pub const DIVISION: Defect = Defect {
    line: "    return total / len(items)",
    severity: "blocker",
    category: "logic",
    title: "Divides by zero on an empty cart",
    explanation: "`checkout` calls this with no items once the last one is removed, which raises `ZeroDivisionError`.",
    fix: "Return 0 for an empty cart.",
    suggestion: Some("    return total / len(items) if items else 0"),
};

pub const QUERIES: Defect = Defect {
    line: "    return [db.load(key) for key in keys]",
    severity: "warning",
    category: "performance",
    title: "Runs a query for each key",
    explanation: "A page of 500 products makes 500 round trips.",
    fix: "Load them with one `db.load_many(keys)`.",
    suggestion: None,
};

/// The scripted verifier returns `uncertain` for this defect.
pub const UNCERTAIN_REDIRECT: Defect = Defect {
    line: "    return redirect(target)",
    severity: "warning",
    category: "security",
    title: "Perhaps redirects to any site",
    explanation: "Nothing here checks where `target` points.",
    fix: "Accept local paths only.",
    suggestion: None,
};

pub const DEFECTS: [&Defect; 3] = [&DIVISION, &QUERIES, &UNCERTAIN_REDIRECT];

pub const CART: &str = "def count(items):\n    return len(items)\n";
pub const BROKEN_CART: &str = "def count(items):\n    return len(items)\n\n\n\
    def mean_price(items):\n    total = sum(item.price for item in items)\n    return total / len(items)\n";
pub const FIXED_CART: &str = "def count(items):\n    return len(items)\n\n\n\
    def mean_price(items):\n    total = sum(item.price for item in items)\n    return total / max(len(items), 1)\n";
pub const SLOW_STOCK: &str = "def products(db, keys):\n    return [db.load(key) for key in keys]\n";
pub const BATCHED_STOCK: &str = "def products(db, keys):\n    return db.load_many(keys)\n";
pub const LOGIN: &str = "def after_login(target):\n    return redirect(target)\n";
pub const TAX: &str = "def tax(amount):\n    return amount * 2 // 10\n";

/// A blocker and a warning.
pub const TWO_DEFECTS: [(&str, &str); 2] = [("cart.py", BROKEN_CART), ("stock.py", SLOW_STOCK)];

/// Unresolved conflict markers, which a built-in check detects.
pub fn build_merge_conflict() -> String {
    let [ours, middle, theirs] = ["<", "=", ">"].map(|sign| sign.repeat(7));
    format!("{ours} ours\na = 1\n{middle}\na = 2\n{theirs} theirs\n")
}

/// Three variants of `summary`, whose marker is malformed, of another version, or too large.
pub fn corrupt_markers(summary: &str) -> [String; 3] {
    let oversized = format!(":summary {}", "A".repeat(40_000));
    [(":summary ", ":summary !"), (":v1:", ":v9:"), (":summary ", &oversized)]
        .map(|(part, damaged)| summary.replace(part, damaged))
}
