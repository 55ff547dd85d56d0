//! Splits a response body into JSON values: server-sent events, JSON lines or one document. The
//! format is detected from the body, since servers send wrong content types and ignore `stream`.

use serde_json::{Value, json};

use crate::failure::AttemptError;

pub(crate) const REPLY_LIMIT: usize = 8 << 20;

#[derive(Debug, PartialEq)]
pub(crate) enum StreamFrame {
    Json(Value),
    Done,
}

#[derive(Default)]
pub(crate) struct FrameParser {
    line: Vec<u8>,
    after_carriage_return: bool,
    /// The `data:` lines of an event that has not parsed yet.
    data: String,
    /// Lines that are neither event fields nor JSON by themselves.
    document: String,
    is_event_stream: bool,
    ready: Vec<StreamFrame>,
}

impl FrameParser {
    pub fn push(&mut self, chunk: &[u8]) -> Result<Vec<StreamFrame>, AttemptError> {
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let ends_crlf = self.after_carriage_return && piece == b"\n";
            self.after_carriage_return = piece.ends_with(b"\r");
            if ends_crlf {
                continue;
            }
            self.line.extend_from_slice(piece);
            if self.line.len() + self.data.len() + self.document.len() > REPLY_LIMIT {
                return Err(AttemptError::TooLarge);
            }
            if self.after_carriage_return || piece.ends_with(b"\n") {
                self.end_line()?;
            }
        }
        Ok(std::mem::take(&mut self.ready))
    }

    pub fn finish_frames(mut self) -> Result<Vec<StreamFrame>, AttemptError> {
        self.end_line()?;
        self.end_event()?;
        if !self.document.is_empty() && !self.is_event_stream {
            let document = serde_json::from_str(&self.document).map_err(|_| {
                AttemptError::Broken("it is neither JSON nor an event stream".into())
            })?;
            self.ready.push(StreamFrame::Json(document));
        }
        Ok(self.ready)
    }

    fn end_line(&mut self) -> Result<(), AttemptError> {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}').trim();
        match line.split_once(':') {
            _ if line.is_empty() => return self.end_event(),
            Some(("" | "event" | "id" | "retry", _)) => {}
            Some(("data", data)) => self.add_data(data.trim_start()),
            Some(("error", error)) => {
                let error = serde_json::from_str(error).unwrap_or_else(|_| json!(error));
                self.ready.push(StreamFrame::Json(json!({ "error": error })));
            }
            _ => match self.document.is_empty().then(|| serde_json::from_str(line)) {
                Some(Ok(value)) => self.ready.push(StreamFrame::Json(value)),
                _ => self.document.push_str(line),
            },
        }
        Ok(())
    }

    fn add_data(&mut self, data: &str) {
        self.is_event_stream = true;
        if !self.data.is_empty() {
            self.data.push_str(data);
        } else if data == "[DONE]" {
            self.ready.push(StreamFrame::Done);
        } else if let Ok(value) = serde_json::from_str(data) {
            // Emit immediately, since some servers send no blank line between events.
            self.ready.push(StreamFrame::Json(value));
        } else if data.starts_with('{') {
            self.data.push_str(data);
        }
    }

    fn end_event(&mut self) -> Result<(), AttemptError> {
        if !self.data.is_empty() {
            let value = serde_json::from_str(&std::mem::take(&mut self.data))
                .map_err(|_| AttemptError::Broken("an event in the stream is not JSON".into()))?;
            self.ready.push(StreamFrame::Json(value));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn neither_chunks_nor_line_ends_nor_framing_change_the_values(
            texts in prop::collection::vec(any::<String>(), 1..5),
            newline in prop::sample::select(vec!["\n", "\r\n", "\r"]),
            framing in 0..4,
            chunk in 1..40_usize,
        ) {
            let values: Vec<Value> = texts.iter().map(|text| json!({ "text": text })).collect();
            let frame = |value: &Value| match framing {
                0 => format!(": ping\n\nevent: x\ndata: {value}\n\n"),
                1 => format!("data:{value}\n"),
                2 => format!("data: {}\n\n", format!("{value:#}").replace('\n', "\ndata: ")),
                _ => format!("\n{value}"),
            };
            let body = values.iter().map(frame).collect::<String>().replace('\n', newline);
            let mut frames = FrameParser::default();
            let mut read = Vec::new();
            for piece in format!("\u{feff}{body}").as_bytes().chunks(chunk) {
                read.extend(frames.push(piece).unwrap());
            }
            read.extend(frames.finish_frames().unwrap());
            prop_assert_eq!(read, values.into_iter().map(StreamFrame::Json).collect::<Vec<_>>());
        }
    }
}
