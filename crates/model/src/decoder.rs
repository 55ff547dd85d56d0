//! Decodes a response body incrementally. The result is independent of chunk boundaries.

use firstpass_types::Provider;

use crate::{
    ModelReply, ModelRequest,
    failure::AttemptError,
    frames::{FrameParser, REPLY_LIMIT, StreamFrame},
    wire::{self, PartialReply},
};

/// A stream wraps each token in some 200 bytes, which do not count as the reply.
const STREAM_LIMIT: usize = 8 * REPLY_LIMIT;

pub(crate) struct Decoder {
    provider: Provider,
    frames: FrameParser,
    received: usize,
}

impl Decoder {
    pub fn new(provider: Provider) -> Self {
        Self { provider, frames: FrameParser::default(), received: 0 }
    }

    pub fn push(&mut self, chunk: &[u8], draft: &mut PartialReply) -> Result<(), AttemptError> {
        // Decode line by line, so that nothing after the final event or first error is parsed.
        for line in chunk.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            if draft.closed {
                break;
            }
            self.received += line.len();
            if self.received > STREAM_LIMIT {
                return Err(AttemptError::TooLarge);
            }
            apply_frames(self.provider, self.frames.push(line)?, draft)?;
        }
        Ok(())
    }

    pub fn finish_decoding(self, draft: &mut PartialReply) -> Result<(), AttemptError> {
        if draft.closed {
            Ok(())
        } else {
            apply_frames(self.provider, self.frames.finish_frames()?, draft)
        }
    }
}

fn apply_frames(
    provider: Provider,
    frames: Vec<StreamFrame>,
    draft: &mut PartialReply,
) -> Result<(), AttemptError> {
    for frame in frames {
        match frame {
            StreamFrame::Json(event) => wire::parse_event(provider, &event, draft)?,
            StreamFrame::Done => draft.closed = true,
        }
    }
    if draft.count_bytes() > REPLY_LIMIT { Err(AttemptError::TooLarge) } else { Ok(()) }
}

/// Decodes a whole body without a socket. This is the fuzzer's entry point.
#[doc(hidden)]
pub fn read_chunks<'a>(
    provider: Provider,
    request: &ModelRequest,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> Result<ModelReply, String> {
    let read = || {
        let (mut decoder, mut draft) = (Decoder::new(provider), PartialReply::default());
        chunks.into_iter().try_for_each(|chunk| decoder.push(chunk, &mut draft))?;
        decoder.finish_decoding(&mut draft)?;
        let usage = draft.compute_usage(request);
        Ok(ModelReply { usage, ..draft.into_reply(request, u32::MAX)? })
    };
    read().map_err(|failure: AttemptError| {
        format!("{}: {}", failure.classify().cause, failure.format_detail())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_the_last_event_is_not_read_however_it_is_cut() {
        let event = r#"data: {"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}"#;
        for after in [event, r#"data: {"error":"closed"}"#, "data: {\"cut", "<html>"] {
            let body = format!("{event}\n\ndata: [DONE]\n\n{after}\n\n");
            for size in 1..=body.len() {
                let chunks = body.as_bytes().chunks(size);
                let reply = read_chunks(Provider::Azure, &ModelRequest::default(), chunks);
                assert_eq!(reply.unwrap().text, "a");
            }
        }
    }
}
