//! Enums whose variants have the same name in JSON, in a query string and on the command line.

macro_rules! string_enums {
    ($($type:ident { $($variant:ident = $name:literal),+ $(,)? })+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $type {
            $(#[serde(rename = $name)] $variant,)+
        }

        impl $type {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text {
                    $($name => Ok(Self::$variant),)+
                    _ => Err(format!("`{text}` is not one of {}", [$($name),+].join(", "))),
                }
            }
        }
    )+};
}

string_enums! {
    Kind {
        Root = "root", Review = "review", Verify = "verify", Comment = "comment",
        FollowUp = "follow_up", Summary = "summary", Approve = "approve", Notify = "notify",
    }
    State {
        Ready = "ready", Running = "running", Waiting = "waiting", Blocked = "blocked",
        Failed = "failed", Done = "done", Superseded = "superseded",
    }
    DeliveryState {
        Pending = "pending", Running = "running", Accepted = "accepted", Ignored = "ignored",
        Failed = "failed",
    }
    Outcome {
        Open = "open", Fixed = "fixed", Dismissed = "dismissed", Withdrawn = "withdrawn",
        FalseAlarm = "false_alarm", MergedOpen = "merged_open", Abandoned = "abandoned",
        Withheld = "withheld",
    }
    LessonSource {
        Fix = "fix", ThumbsDown = "thumbs_down", Dispute = "dispute", Dismissal = "dismissal",
        FalseAlarm = "false_alarm",
    }
    LessonState { Learned = "learned", Edited = "edited", Deleted = "deleted" }
    Period { Week = "7d", Month = "30d", Quarter = "13w", Year = "12m", All = "all" }
    Span { Day = "day", Week = "week", Month = "month", Ever = "ever" }
    PullState { Open = "open", Closed = "closed", Merged = "merged" }
    ReportStatus { Stored = "stored", Duplicate = "duplicate" }
}

impl Period {
    pub fn label(self) -> &'static str {
        match self {
            Self::Week => "7 days",
            Self::Month => "30 days",
            Self::Quarter => "13 weeks",
            Self::Year => "12 months",
            Self::All => "All time",
        }
    }
}
