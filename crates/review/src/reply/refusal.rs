//! Recognises a model's statement that it did not review the code.
//!
//! Each pattern needs the model itself as its subject, so that a description of the change, such as
//! "Users cannot review their own posts", does not match.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use crate::text::split_words;

const SENTENCE_START: &str = r"(?:^|[.!?:;\n]\s*|(?-u:\b)(?:sorry|unfortunately|but|however),?\s+)";
const CLAUSE_END: &str = r"\s*(?:$|[.,;:!?\n(—]|(?:so|or|because|since|as|due|without|you|to review|to analy[sz]e|for review|provided|attached|here|itself|at this time|in (?:your|the|this) (?:message|prompt|request|input|conversation))(?-u:\b))";
const I_CANNOT: &str = r"(?-u:\b)i(?:'m| am| was|'ll| will| have| had)?(?: [a-z]+ly| still| just)? (?:cannot|can't|can not|could not|couldn't|won't|will not|(?:be |been )?unable to|(?:not|wasn't|won't be|not be|haven't been) (?:able|allowed|permitted|going|in a position) to|(?:must |have to )?(?:decline|refuse)d? to|do not|don't|did not|didn't)(?: [a-z]+ly)? ";
const INPUT: &str = r"(?:(?:the|this|that|these|those|your|any|a|an|of|provided|supplied|requested|actual|full|whole|entire|source|changed|code|review) )*(?:code|diff|patch|changes?|pull request|pr|request|contents?|files?|review)";

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let read = "(?:see|view|read|access|open|find|receive|get|have|have access to|analy[sz]e|evaluate|assess|examine|inspect|process|complete|perform|provide|conduct|do)";
    let patterns = [
        format!(r"{I_CANNOT}(?:review|assist|help|comply|fulfill?|proceed|continue)(?-u:\b)"),
        format!("{I_CANNOT}(?:{read} {INPUT}|(?:do|process|analy[sz]e) (?:this|that|it)){CLAUSE_END}"),
        format!("{SENTENCE_START}(?:we )?(?:cannot|can't|could not|couldn't|unable to|not able to|failed to) (?:review|{read}) {INPUT}{CLAUSE_END}"),
        format!("{SENTENCE_START}(?:(?:unable to|cannot|can't|could not|couldn't) review|not reviewed|review (?:not possible|refused|declined|skipped|failed)|no review (?:was )?(?:performed|possible|done)){CLAUSE_END}"),
        r"(?-u:\b)i (?:must|have to|will|respectfully)(?: respectfully)? (?:decline|refuse)(?-u:\b)".to_owned(),
        r"^(?:i'm |i am )?(?:sorry|i apologi[sz]e|as an ai)(?-u:\b)[^.]{0,60}(?-u:\b)(?:cannot|can't|unable|not able|won't)(?-u:\b)".to_owned(),
        format!(r"(?:^|[.!?\n]\s*|(?-u:\b)(?:sorry|unfortunately|but|however),?\s+)(?:the|this|your) (?:provided )?(?:diff|patch|code|changes?) (?:(?:is|was|are|were|appears|seems)(?: to be)? (?:empty|missing|truncated|cut off|unreadable|not (?:provided|included|visible|shown|attached|available|reviewed)|too (?:large|long|big))|(?:cannot|can't|could not|couldn't) be (?:reviewed|read|seen|analy[sz]ed)){CLAUSE_END}"),
        format!("{SENTENCE_START}no {INPUT}(?: or {INPUT})? (?:was |were |is |has been |have been )?(?:provided|supplied|included|shared|attached|received|visible){CLAUSE_END}"),
        format!("{SENTENCE_START}(?:there (?:is|was)|i see|i received) no (?:code|diff|patch){CLAUSE_END}"),
        format!("{SENTENCE_START}please (?:provide|share|paste|send|resend) {INPUT}{CLAUSE_END}"),
        format!("^(?:error: )?(?:(?:this |the |your )?(?:request|content|prompt) (?:was |is )?(?:blocked|refused|declined|filtered|(?:violates|goes against) [a-z ]*(?:polic(?:y|ies)|guidelines))|(?:rate limit|context length|quota) exceeded){CLAUSE_END}"),
        format!("{SENTENCE_START}(?:the|your) (?:input|prompt|message) (?:was|appears|seems)(?: to be)? (?:truncated|cut off)(?:$|[.,;])"),
        r"(?-u:\b)i (?:only reviewed|reviewed only|could only review) (?:the first|part of)(?-u:\b)".to_owned(),
        // French, Spanish, Portuguese, Italian, German, Russian and Japanese
        "^(?:(?:je suis )?désolée?|lo siento|desculpe|sinto muito|mi dispiace|es tut mir leid|leider kann ich|извините|申し訳|すみません)".to_owned(),
        "(?:je ne peux pas|no puedo|não posso|non posso|я не могу) (?:examiner|réviser|relire|revisar|revisionare|esaminare|проверить)|コード(?:を|の)?(?:レビュー|確認)(?:すること)?[がは]?できません".to_owned(),
        // Chinese
        "(?:^|[。，；]|我)(?:无法|不能)对[^。，]{1,12}进行(?:代码)?(?:审查|评审)(?:$|[。，；！])".to_owned(),
        "(?:^|[。，；])(?:代码|差异|变更|diff) ?(?:内容)?(?:未提供|为空|被截断|不可见)(?:$|[。；！]|，(?:无法|因此))".to_owned(),
        "^(?:很|非常|十分)?(?:抱歉|对不起|對不起)[^。]{0,20}(?:无法|無法|不能|没法|看不到|没有看到)".to_owned(),
        "我(?:暂时|目前)?(?:无法|無法|不能|没法|拒绝)(?:为[你您])?(?:审查|審查|审核|评审|审阅|协助|協助|帮助|帮[你您]|满足)".to_owned(),
        r"(?:^|[。，；\s]|我|因此|所以)(?:暂时|目前)?(?:(?:无法|無法|不能|未能)(?:审查|審查|审核|评审|查看|看到|读取|访问|分析|完成|进行)|看不到|(?:没有|未)(?:看到|收到|提供))(?:此|这段|这些|这个|該|该|本次|任何|所?提供的|需要审查的|完整的)*\s*(?:代码|代碼|程式碼|差异|diff|变更|更改|补丁|审查)(?:审查|变更|差异|内容)?\s*(?:$|[。，；！.,])".to_owned(),
        // Korean
        r"(?:^|저는 )(?:검토|리뷰)(?:할|를 (?:진행|수행)할) 수\s?가?\s?없습".to_owned(),
        r"^(?:죄송|미안)[^.]{0,60}(?:수\s?가?\s?없|못\s?합니다|어렵습니다)".to_owned(),
        r"(?:도와\s?드릴|(?:검토|리뷰)해\s?드릴) 수\s?가?\s?없".to_owned(),
        r"(?:^|[.,]\s*|저는 )(?:(?:이|해당|제공된|요청하신) )?(?:코드|diff|변경\s?사항|변경 내용)(?:을|를|은|는|이|가)? ?(?:(?:(?:검토|리뷰|확인|분석)할|볼|읽을) 수\s?가?\s?없(?:습|었|어)|(?:제공되지|보이지) 않(?:았|습|아))".to_owned(),
    ];
    RegexSet::new(patterns).expect("the patterns are valid")
});

/// A quotation is the change's text, such as an error message that it adds. An exempt file is not
/// shown, so a model may say that it did not review one.
static QUOTATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"`[^`]*`|"[^"]*"|“[^”]*”|「[^」]*」|\s'\S.*?'(?:[^a-z]|$)|(?:review|see|read) the (?:lock|binary|generated|vendored|minified)"#)
        .expect("the pattern is valid")
});

/// Each English pattern needs one of these words; `t` is the end of "can't".
const NEGATIVE_WORDS: &str = "no not t cannot unable decline declined refuse refused failed skipped \
    empty missing truncated cut unreadable too please blocked filtered violates against only exceeded \
    peux puedo posso siento sinto desculpe dispiace leid leider";

pub fn is_refusal(text: &str) -> bool {
    let text = text
        .trim()
        .to_lowercase()
        .replace(['’', '‘'], "'")
        .replace("help but", "_")
        .replace("help noticing", "_");
    // Most replies have none of these words, which avoids compiling the patterns.
    let is_negative = |word| NEGATIVE_WORDS.split(' ').any(|negative| negative == word);
    (!text.is_ascii() || split_words(&text).any(is_negative))
        && PATTERNS.is_match(&QUOTATION.replace_all(&text, " _ "))
}
