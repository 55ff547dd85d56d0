//! Detects text that may concern a secret, so that lessons never apply to it. A false positive only
//! drops a lesson.

use std::sync::LazyLock;

use firstpass_checks::MASK;
use firstpass_types::Category;
use regex::Regex;

use firstpass_report::Finding;

const SECRET_WORDS: &str = "password passwd passphrase secret credential apikey privatekey accesskey \
    signingkey encryptionkey 密码 密钥 私钥 凭据 凭证 口令 비밀 암호 자격증명";
/// These count only together with one of `EXPOSURE_WORDS`.
const AMBIGUOUS_KEY_WORDS: &str = "token key pwd 令牌 토큰 키";
const EXPOSURE_WORDS: &str = "hardcod committed checkedin embedded plaintext cleartext insource inthesource \
    leak 硬编码 写死 明文 泄露 하드코딩 평문 유출";

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let names = "passw|pwd|secret|credential|token|(?:api|private|access)[_.-]?key";
    let pattern =
        format!(r#"(?i-u)(?:{names})\w*["'\]]*\s*(?::\s*\w+\s*)?[:=]+>?\s*[a-z]?["'`]\w"#);
    Regex::new(&pattern).expect("the pattern is valid")
});

pub fn mentions_secret(category: Category, text: &str) -> bool {
    let text = text.replace(MASK, "").to_lowercase().replace([' ', '-', '_'], "");
    let has = |words: &str| words.split(' ').any(|word| text.contains(word));
    has(SECRET_WORDS) && category == Category::Security
        || has(EXPOSURE_WORDS) && (has(SECRET_WORDS) || has(AMBIGUOUS_KEY_WORDS))
}

pub fn has_secret_in_code(line: &str) -> bool {
    line.contains(MASK) || ASSIGNMENT.is_match(line)
}

pub fn is_secret_finding(finding: &Finding) -> bool {
    mentions_secret(finding.category, &format!("{} {}", finding.title, finding.explanation))
        || finding.list_flagged_lines().into_iter().any(has_secret_in_code)
}
