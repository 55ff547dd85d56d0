//! The filter of the trends, for the API and the console.

use firstpass_store::{Error, Period, TrendFilter};

/// `repo` is one of `known`, in any case, with or without its host.
pub fn build_trend_filter(
    known: &[String],
    repo: Option<&str>,
    period: Option<Period>,
) -> Result<TrendFilter, Error> {
    let period = period.unwrap_or(Period::Month);
    let Some(requested) = repo.map(str::to_ascii_lowercase) else {
        return Ok(TrendFilter { repo: None, period });
    };
    let lacks_only_host = |name: &&String| name.split_once('/').is_some_and(|it| it.1 == requested);
    let repo = match known.iter().filter(lacks_only_host).collect::<Vec<_>>()[..] {
        _ if known.contains(&requested) => requested,
        [only] => only.clone(),
        [] => return Err(Error::NotFound(format!("review of the repository {requested:?}"))),
        [one, other, ..] => {
            return Err(Error::Invalid(format!("name the host too: {one} or {other}")));
        }
    };
    Ok(TrendFilter { repo: Some(repo), period })
}
