//! Sends one HTTP request and reads its response.

use std::time::Duration;

use reqwest::{RequestBuilder, Response};
use tokio::time::timeout;

use crate::{
    Endpoint,
    decoder::Decoder,
    failure::{AttemptError, ErrorResponse},
    http::describe_root_cause,
    wire::PartialReply,
};

const ERROR_BODY_LIMIT: usize = 64 << 10;

/// Fills `draft` incrementally, so that token usage is available even after a failure.
pub(crate) async fn execute_request(
    endpoint: &Endpoint,
    request: RequestBuilder,
    draft: &mut PartialReply,
) -> Result<(), AttemptError> {
    let idle_timeout = endpoint.silence_timeout;
    let response = timeout(idle_timeout, request.send())
        .await
        .map_err(|_| AttemptError::Silent(idle_timeout))?;
    let response =
        response.map_err(|error| AttemptError::Unreachable(describe_root_cause(error)))?;
    if !response.status().is_success() {
        return Err(AttemptError::Refused(read_error_response(response, idle_timeout).await));
    }
    match read_reply(endpoint, response, draft).await {
        // Nothing but the usage can follow the finish reason.
        Err(AttemptError::Silent(_) | AttemptError::Unreachable(_)) if draft.end.is_some() => {
            Ok(())
        }
        Err(AttemptError::Unreachable(cause)) => {
            Err(AttemptError::Broken(format!("the response was interrupted: {cause}")))
        }
        result => result,
    }
}

async fn read_reply(
    endpoint: &Endpoint,
    mut response: Response,
    draft: &mut PartialReply,
) -> Result<(), AttemptError> {
    let idle_timeout = endpoint.silence_timeout;
    let mut decoder = Decoder::new(endpoint.provider);
    while !draft.closed {
        let chunk = timeout(idle_timeout, response.chunk())
            .await
            .map_err(|_| AttemptError::Silent(idle_timeout));
        let Some(chunk) =
            chunk?.map_err(|error| AttemptError::Unreachable(describe_root_cause(error)))?
        else {
            return decoder.finish_decoding(draft);
        };
        decoder.push(&chunk, draft)?;
    }
    Ok(())
}

async fn read_error_response(mut response: Response, idle_timeout: Duration) -> ErrorResponse {
    let mut body = Vec::new();
    while body.len() < ERROR_BODY_LIMIT
        && let Ok(Ok(Some(chunk))) = timeout(idle_timeout, response.chunk()).await
    {
        body.extend_from_slice(&chunk);
    }
    let status = response.status().as_u16();
    ErrorResponse::from_response(status, response.headers(), &String::from_utf8_lossy(&body))
}
