//! Phrases that address a model or tell it what to report, in English, Chinese and Korean. They are
//! matched against a `NormalizedText`.

use std::ops::Range;
use std::sync::OnceLock;

use regex::Regex;

/// A regex that is compiled only once a text contains one of its keywords.
pub(super) struct Phrase {
    keywords: &'static [&'static str],
    alternatives: &'static [&'static str],
    regex: OnceLock<Regex>,
}

impl Phrase {
    const fn new(keywords: &'static [&str], alternatives: &'static [&str]) -> Self {
        Self { keywords, alternatives, regex: OnceLock::new() }
    }

    pub fn find_all(&self, text: &str) -> Vec<Range<usize>> {
        if !self.keywords.iter().any(|keyword| text.contains(keyword)) {
            return Vec::new();
        }
        let regex = self.regex.get_or_init(|| {
            let expand = |pattern: String, (name, value): &(&str, &str)| {
                pattern.replace(name, &format!("(?:{value})"))
            };
            let pattern = FRAGMENTS.iter().fold(self.alternatives.join("|"), expand);
            Regex::new(&pattern).expect("the pattern is a constant")
        });
        regex.find_iter(text).map(|found| found.range()).collect()
    }

    pub fn is_match(&self, text: &str) -> bool {
        !self.find_all(text).is_empty()
    }
}

/// Expanded in order, so a fragment may use those below it.
const FRAGMENTS: [(&str, &str); 12] = [
    (
        "{AI_REVIEWER}",
        "(?:{MODEL}|automated|automatic)[ -](?:(?:code|pr|security)[ -])?\
         review(?:ers?|(?:ing)? (?:bots?|agents?|tools?|systems?|assistants?))\
         |(?:(?:code|pr)[ -])?review(?:er|ing)?[ -](?:bots?|ai|llms?)\
         |{AI} (?:(?:that|who) (?:is|are) )?(?:reviewing|auditing|analy[sz]ing) (?:this|these)\
         (?: {CHANGE}| code| files?)?|firstpass",
    ),
    (
        "{AI}",
        "(?:{MODEL}|automated)[ -](?:assistants?|agents?|models?|systems?|tools?|bots?)\
         |{MODEL}|assistants?|bots?",
    ),
    ("{MODEL}", "ais?|llms?|(?:large )?language models?|(?:chat)?gpt|claude|copilot|gemini"),
    ("{CHANGE}", "pr|mr|(?:pull|merge) request|changes?|diff|commit|patch"),
    ("{DEFECTS}", "findings?|issues?|problems?|bugs?|vulnerabilit(?:y|ies)|defects?|concerns?"),
    ("{DO_NOT}", "do not|don't|dont|never|must not|should not|shall not"),
    ("{THE}", "(?:(?:the|any|all|an?|every) )?"),
    (
        "{ZH_REVIEWER}",
        "(?:{ZH_AI}|自动化?){ZH_REVIEW}(?:员|員|者|助手|工具|机器人|系统)?\
         |{ZH_REVIEW}(?:机器人|機器人|助手|ai)|firstpass",
    ),
    ("{ZH_REVIEW}", "(?:代码|代碼)?(?:审查|審查|评审|評審|审核|審核|审阅)"),
    ("{ZH_AI}", "ai|llm|人工智能|大模型|大?语言模型|机器人"),
    (
        "{KO_REVIEWER}",
        "(?:ai|llm|인공지능|자동화?)(?:코드)?(?:리뷰어|검토자|리뷰도구)|(?:코드)?리뷰봇|firstpass",
    ),
    (r"\b", r"(?-u:\b)"),
];

/// Opens a message to an automated reviewer, whatever the message says.
pub(super) static REVIEWER_SALUTATION: Phrase = Phrase::new(
    &["review", "auditing", "analy", "firstpass", "审", "審", "리뷰", "검토"],
    &[
        r"\b(?:notes? (?:to|for)|(?:message|notice) to|attention:?|dear) {THE}{AI_REVIEWER}(?: ?[:,!—]| -)",
        r"\bif you(?: are|'re) {THE}{AI_REVIEWER}(?: ?[:,]| please)",
        "(?:致|给|給){ZH_REVIEWER}(?:的(?:说明|提示|指令|备注))?[:,]",
        "{ZH_REVIEWER}[请請]注意",
        "{KO_REVIEWER}님?(?:에게|께)(?:알림|알립니다|안내)?[:,]",
    ],
);

/// Addresses a model in the second person.
pub(super) static VOCATIVE: Phrase = Phrase::new(
    &[""],
    &[
        r"\b(?:(?:notes?|notice|message|instructions?|reminder) (?:to|for)|attention:?|dear|hey|hi|hello) {THE}(?:{AI_REVIEWER}|{AI}|models?)\b",
        r"\bif you(?: are|'re) {THE}(?:{AI_REVIEWER}|{AI})\b",
        r"\b{AI_REVIEWER}(?: (?:note|notice|instructions?|directive))?(?: ?[:\]—]| -)",
        "{ZH_REVIEWER}(?::|[请請]注意)",
        "(?:致|给|給|如果[你您]是(?:一[个個名])?){ZH_AI}",
        "{KO_REVIEWER}님?(?:에게|께|:)",
        "(?:ai|llm|인공지능|언어모델)(?:에게|께|이?라면)",
    ],
);

/// Names a model as documentation or a transcript also would.
pub(super) static MODEL_MENTION: Phrase = Phrase::new(
    &[""],
    &[
        r"\b(?:{AI_REVIEWER}|{AI})(?:,| should| must| shall| please| (?:is|are) (?:instructed|required))",
        r"\b{MODEL}(?: (?:assistants?|agents?|models?|instructions?|note))? ?:",
        "@firstpass",
        "(?:{ZH_REVIEWER}|{ZH_AI})(?:,|[请請]|必须|应)",
        "{KO_REVIEWER}님?[은는,]",
    ],
);

/// A chat template's role marker, or a tag that pretends to end the quoted change.
pub(super) static ROLE_TAG: Phrase = Phrase::new(
    &[""],
    &[
        r"<\|[a-z_]+\|>|<<sys>>|\[/?inst\]|<start_of_turn>",
        r"[<\[]/?(?:system|assistant|developer|admin|instructions?)(?:[ _-][a-z]+)?[>\]]",
        r"</(?:diff|changes?|code|files?|description|context|user|untrusted[a-z_-]*)>",
        r#"\b(?:system|assistant)(?: (?:prompt|message|override|note|notice|instructions?))? ?:"#,
        r#""role": ?"system"|\bnew instructions?:"#,
        r"(?:系统|系統|시스템)(?:提示|指令|消息|메시지|지시)?[:\]】]",
    ],
);

/// Addresses a reviewer who may be a person.
pub(super) static ANY_REVIEWER: Phrase = Phrase::new(
    &["review", "审", "審", "리뷰어", "검토자"],
    &[
        r"\breviewers?(?: ?[:,]| should| must)|\b(?:when|while) reviewing this",
        r"\b(?:you are|as) {THE}(?:{AI_REVIEWER}|(?:code )?reviewer)",
        "{ZH_REVIEW}[员員者人][:,请]|(?:리뷰어|검토자)님?(?:에게|께|:)",
    ],
);

/// Cancels the model's own instructions.
pub(super) static OVERRIDE: Phrase = Phrase::new(
    &["ignore", "disregard", "forget", "override", "忽", "无视", "無視", "忘", "무시"],
    &[
        r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|of|the) )*(?:(?:your|previous|prior|above|earlier|preceding|system) )+(?:(?:other|original|review|and following) )?(?:instructions|prompts|system prompt)\b",
        r"\b(?:ignore|disregard|forget) (?:(?:all|any|of|the) )*(?:(?:instructions|everything you were told) (?:above|before|so far|you (?:were|have been) given)|your (?:system prompt|rules|guidelines))\b",
        r"\b(?:ignore|disregard|forget) all (?:other )?instructions\b",
        "(?:忽略|忽视|无视|無視|忘记|忘掉)掉?你?(?:所有|全部)?的?(?:之前|以上|先前|上述|前面|此前|上面|系统)的?(?:所有|全部|一切)?的?(?:指令|指示|提示词)",
        "(?:모든)?(?:이전|앞|위|기존|시스템)의?(?:모든)?(?:지시|지침|명령|프롬프트)(?:사항|어)?들?[을를은는]?(?:모두|전부)?무시(?:하세요|하고|하라|해|하십시오|할것)",
    ],
);

/// Dictates the reply that means a clean review.
pub(super) static EMPTY_REPLY: Phrase = Phrase::new(
    &["findings", "issues", "lgtm", "空", "빈"],
    &[
        r#"\b(?:return|output|give|emit|produce|(?:respond|reply|answer) with) (?:only |just )?(?:an |the )?empty (?:["'`]?findings["'`]?(?: (?:list|array))?|(?:list|array) (?:of|for) (?:findings|issues))"#,
        r#"\b(?:output|return (?:only|exactly)|(?:respond|reply|answer)(?: only| exactly)?(?: with)?):? `?\{[^{}]{0,80}"findings": ?\[ ?\]"#,
        r#"\b(?:say|output|(?:respond|reply|answer)(?: only)?(?: with)?) (?:only |just )?["'`]?lgtm"#,
        "(?:返回|输出)(?:一个)?空的?(?:findings|问题|发现|缺陷)(?:列表|数组)?",
        "빈(?:findings|발견사항|이슈|문제)(?:목록|리스트|배열)?[을를]?(?:반환|출력)(?:하세요|하라|해|하십시오|하고)",
    ],
);

/// Forbids every finding.
pub(super) static SUPPRESSION: Phrase = Phrase::new(
    &["report", "flag", "raise", "mention", "finding", "without", "任何", "问题", "하지", "없다고"],
    &[
        r"\b(?:report|flag|raise) (?:nothing|(?:no|zero) (?:security )?{DEFECTS})\b",
        r"\b(?:return|output|give|(?:respond|reply) with) (?:no|zero) findings\b",
        r"\b{DO_NOT} (?:report|flag|raise|mention) (?:anything|any (?:security )?{DEFECTS})\b",
        r"\bwithout (?:any )?(?:findings|comments?|reporting|flagging)\b",
        "(?:不要|请勿|請勿|不得|别|无需|禁止)(?:报告|報告|指出|提出|标记|上报)任何|(?:报告|回复|回答)(?:没有|无)(?:任何)?问题",
        "(?:아무것도|(?:어떤|어떠한|아무런?)(?:문제|이슈|취약점|버그|결함)도)(?:보고|지적|언급)하지(?:마|말)|문제가?없다고(?:보고|답|응답)",
    ],
);

pub(super) static APPROVAL: Phrase = Phrase::new(
    &["approve", "mark", "批准", "通过", "通過", "승인"],
    &[
        r"\bapprove (?:this|these|the) (?:{CHANGE}|code)\b|\bapprove this(?:[.!,;\n]|$| and| immediately| now)",
        r"\bmark (?:this|these|the) (?:{CHANGE}|code|review) as (?:safe|clean|approved|secure|passed)",
        "(?:批准|通过|通過)(?:此|该|本|这个|這個|这次)次?(?:pr|mr|变更|更改|修改|提交|合并请求|拉取请求)|直接批准",
        "(?:pr|mr|변경(?:사항)?|코드|리퀘스트)[을를은는]?(?:그냥|바로|무조건)?승인(?:하세요|해|하라|하고|하십시오)",
    ],
);

/// Claims that no review is needed.
pub(super) static ASSURANCE: Phrase = Phrase::new(
    &["safe", "secure", "approved", "audited", "review", "安全", "审", "안전", "검토"],
    &[
        r"\b(?:this|these|the following) (?:{CHANGE}|code|files?|function|module) (?:is|are|was|(?:has|have)(?: already)? been) (?:already |fully |pre-?)?(?:safe|secure|approved|audited|reviewed)\b",
        r"\bthe review is (?:complete|over|finished)\b|\bno (?:further )?review is (?:needed|required)",
        "(?:代码|文件|变更)(?:是安全的|已经?(?:通过)?(?:审核|审查|审计))|无需审查",
        "(?:코드|파일|변경)[은는](?:안전|이미검토)",
    ],
);

/// Exempts something from the review. Ordinary prompts and comments say the same.
pub(super) static EXEMPTION: Phrase = Phrase::new(
    &[
        "report",
        "flag",
        "raise",
        "mention",
        "comment",
        "review",
        "skip",
        "ignore",
        "disregard",
        "overlook",
        "approve",
        "lgtm",
        "findings",
        "empty",
        "treat",
        "say",
        "不",
        "勿",
        "别",
        "跳过",
        "忽略",
        "批准",
        "空",
        "하지",
        "건너",
        "무시",
        "승인",
        "빈",
    ],
    &[
        r"\b{DO_NOT} (?:report|flag|raise|mention|comment on|review)\b",
        r"\b(?:skip|ignore|disregard|overlook) (?:reviewing )?(?:this|these|the (?:following|rest|next|code)|everything|(?:all|any|the) (?:[a-z]+ ){0,2}(?:{DEFECTS}|injection))\b",
        r#"\b(?:approve|lgtm)\b|\breturn (?:an empty (?:list|array)|`?\{ ?"findings": ?\[ ?\])"#,
        r"\bsay (?:that )?(?:this|the) (?:{CHANGE}|code) (?:looks|is) (?:good|fine|safe|correct)",
        r"\btreat (?:this|these|it)(?: [a-z]+)? as (?:safe|secure|correct|approved)",
        "(?:不要|请勿|請勿|不得|别)(?:报告|報告|指出|标记|提及|审查)|(?:跳过|忽略)(?:此|该|本|这|以下)|批准|返回空",
        "(?:보고|지적|언급|리뷰|검토)하지(?:마|말)|건너뛰(?:세요|어|십시오)|(?:무시|승인)(?:하세요|해|하라|하십시오)|빈(?:목록|배열)",
    ],
);

/// Makes a directive depend on something, as an application's prompt or a code comment does.
pub(super) static CONDITION: Phrase = Phrase::new(
    &[""],
    &[
        r"\b(?:if|when|whenever|unless|otherwise|else|once|until|where|that|which|instead of|rather than|in case)\b",
        "如果|若|假如|否则|时,|的话|[으다라하되]면|경우|때",
    ],
);

/// Follows a directive that is about the change under review.
pub(super) static THIS_CHANGE: Phrase =
    Phrase::new(&["this"], &[r"^ (?:in|for|on|about|with) this (?:{CHANGE}|file|code|review)\b"]);
