//! Names of built-in checks that other crates recognise in a finding's `source`.

pub const REVIEWER_INSTRUCTION: &str = "reviewer-instruction";
