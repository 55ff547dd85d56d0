//! Reporting periods and the calendar spans that they consist of, all in UTC.

use jiff::civil::{Date, date};
use jiff::{SignedDuration, ToSpan};

use crate::Millis;
use crate::names::named;

pub(crate) const DAY: Millis = 24 * 60 * 60 * 1000;
const EPOCH: Date = date(1970, 1, 1);

/// Days since 1970.
pub(crate) type Day = i64;

named! {
    /// It ends today, so its last day, week or month is not over yet.
    Period {
        Week = "7d",
        Month = "30d",
        Quarter = "13w",
        Year = "12m",
        All = "all",
    }
}

named! {
    Span {
        Day = "day",
        /// From Monday.
        Week = "week",
        Month = "month",
        Ever = "ever",
    }
}

impl Period {
    /// The span of one bucket in its charts.
    pub(crate) fn get_bucket_span(self) -> Span {
        match self {
            Self::Week | Self::Month => Span::Day,
            Self::Quarter => Span::Week,
            Self::Year | Self::All => Span::Month,
        }
    }

    /// The longest span that the period is a whole multiple of.
    pub(crate) fn get_widest_span(self) -> Span {
        if self == Self::All { Span::Ever } else { self.get_bucket_span() }
    }

    pub(crate) fn get_first_day(self, today: Day) -> Day {
        match self {
            Self::Week => today - 6,
            Self::Month => today - 29,
            Self::Quarter => Span::Week.get_start_day(today) - 12 * 7,
            Self::Year => {
                date_to_day(day_to_date(today).first_of_month().saturating_sub(11.months()))
            }
            Self::All => 0,
        }
    }
}

impl Span {
    /// The first day of the span that holds this day.
    pub(crate) fn get_start_day(self, day: Day) -> Day {
        match self {
            Self::Day => day,
            // 1970 began on a Thursday.
            Self::Week => day - (day + 3).rem_euclid(7),
            Self::Month => day + 1 - i64::from(day_to_date(day).day()),
            Self::Ever => 0,
        }
    }

    /// No period reads a span that starts earlier. The margin allows for clock skew.
    pub(crate) fn get_retention_start(self, today: Day) -> Day {
        match self {
            Self::Day => Period::Month.get_first_day(today) - 7,
            Self::Week => Period::Quarter.get_first_day(today) - 7,
            Self::Month | Self::Ever => Day::MIN,
        }
    }
}

pub(crate) fn millis_to_day(at: Millis) -> Day {
    at.div_euclid(DAY)
}

pub(crate) fn day_to_date(day: Day) -> Date {
    EPOCH.saturating_add(SignedDuration::from_secs(day.saturating_mul(DAY / 1000)))
}

fn date_to_day(date: Date) -> Day {
    date.duration_since(EPOCH).as_hours() / 24
}
