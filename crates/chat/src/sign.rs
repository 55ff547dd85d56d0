//! Each service's signature.

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};

fn compute_hmac(key: &str, message: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), message.as_bytes())
}

pub fn sign_dingtalk(secret: &str, millis: u128) -> String {
    BASE64_STANDARD.encode(compute_hmac(secret, &format!("{millis}\n{secret}")))
}

/// Feishu uses `{seconds}\n{secret}` as the HMAC key, with an empty message.
pub fn sign_feishu(secret: &str, seconds: u64) -> String {
    BASE64_STANDARD.encode(compute_hmac(&format!("{seconds}\n{secret}"), ""))
}

/// Signs the timestamp too, so that a receiver can reject a replay.
pub fn sign_webhook(secret: &str, seconds: u64, body: &str) -> String {
    let tag = compute_hmac(secret, &format!("{seconds}.{body}"));
    format!("sha256={}", hex::encode(tag))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_inputs_give_the_documented_signatures() {
        let signed = sign_dingtalk("secret", 1_700_000_000_000);
        assert_eq!(signed, "OuzzJR5+xZ4/EYwqtNt6sMYZQMTa/HEGvc9miJe7XzY=");
        assert_eq!(
            sign_feishu("secret", 1_700_000_000),
            "fiWS2+gh28DOydAv7hzONH/mDn9+b1Y4Y5ivXWXy8vA="
        );
    }
}
