//! Converts the store's types to the API's. A mismatch between the two does not compile.

use firstpass_api::v1;
use firstpass_store as store;
use serde_json::Value;

pub trait IntoApi {
    type Output;

    fn into_api(self) -> Self::Output;
}

impl<T: IntoApi> IntoApi for Option<T> {
    type Output = Option<T::Output>;

    fn into_api(self) -> Self::Output {
        self.map(T::into_api)
    }
}

impl<T: IntoApi> IntoApi for Vec<T> {
    type Output = Vec<T::Output>;

    fn into_api(self) -> Self::Output {
        self.into_iter().map(T::into_api).collect()
    }
}

macro_rules! convert_scalars {
    ($($type:ty),+) => {$(
        impl IntoApi for $type {
            type Output = Self;

            fn into_api(self) -> Self {
                self
            }
        }
    )+};
}

macro_rules! convert_enums {
    ($($type:ident { $($variant:ident),+ $(,)? })+) => {$(
        impl IntoApi for store::$type {
            type Output = v1::$type;

            fn into_api(self) -> v1::$type {
                match self {
                    $(Self::$variant => v1::$type::$variant,)+
                }
            }
        }
    )+};
}

/// `api_field = store_field` maps a field that the store names differently.
macro_rules! convert_structs {
    (@get $value:ident $field:ident) => { $value.$field };
    (@get $value:ident $field:ident $source:ident) => { $value.$source };
    ($($type:ident { $($field:ident $(= $source:ident)?),+ $(,)? })+) => {$(
        impl IntoApi for store::$type {
            type Output = v1::$type;

            fn into_api(self) -> v1::$type {
                let value = self;
                v1::$type { $($field: convert_structs!(@get value $field $($source)?).into_api()),+ }
            }
        }
    )+};
}

convert_scalars!(bool, f64, i64, u32, u64, String, Value);

convert_enums! {
    Kind { Root, Review, Verify, Comment, FollowUp, Summary, Approve, Notify }
    State { Ready, Running, Waiting, Blocked, Failed, Done, Superseded }
    DeliveryState { Pending, Running, Accepted, Ignored, Failed }
    Outcome { Open, Fixed, Dismissed, Withdrawn, FalseAlarm, MergedOpen, Abandoned, Withheld }
    LessonSource { Fix, ThumbsDown, Dispute, Dismissal, FalseAlarm }
    LessonState { Learned, Edited, Deleted }
    Period { Week, Month, Quarter, Year, All }
    Span { Day, Week, Month, Ever }
}

convert_structs! {
    Card {
        id, key, kind, state, repo, number, head, merge_base, note, failures, restarts, runs,
        worker, unblocked_by, created_at, updated_at, due_at, lease_until, superseded_at,
        archived_at, payload, result,
    }
    AuditEvent { id, at, actor, action, card_id, repo, number, from_state, to_state, note }
    Review { id, at, card_id, repo, number, head, merge_base, verdict, summary, shadow, report }
    Finding {
        id, at, review_id, repo, number, fingerprint, path, line, category, severity, title,
        withheld, outcome, outcome_at, shadow,
    }
    Delivery {
        id, key, forge, host, event, subject, state, note, failures, runs, received_at, body,
    }
    Lesson { id, at, repo, number, fingerprint, state, source, teacher, category, text }
    LessonText { path, title, reason, code }
    Trends {
        period, repo, step, totals, series, outcomes, not_posted, withheld, modules, kinds,
        repositories,
    }
    Bucket { start, figures }
    Figures {
        reviews, incomplete_reviews, shadow_reviews, ci_reviews, findings, severities, categories,
        first_reviews, first_review_median_secs, first_review_p90_secs, calls, input_tokens,
        output_tokens, cost,
    }
    Severities { blocker, warning, suggestion }
    Categories { security, logic, performance, maintainability, style }
    Share { name, findings, share }
    Ranked { name, repo, findings, severities }
}
