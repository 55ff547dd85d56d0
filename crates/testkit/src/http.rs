//! A blocking HTTP client for a server under test on loopback.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub body: String,
}

impl Request {
    pub fn new(method: &str, path: &str) -> Self {
        Self { method: method.into(), path: path.into(), headers: Vec::new(), body: Vec::new() }
    }

    /// Replaces a header of the same name.
    #[must_use]
    pub fn header(self, name: &str, value: impl ToString) -> Self {
        let mut request = self.without_header(name);
        request.headers.push((name.to_owned(), value.to_string()));
        request
    }

    #[must_use]
    pub fn without_header(mut self, name: &str) -> Self {
        self.headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self
    }

    /// Unless a header says otherwise, the length is the body's.
    pub fn send_to_address(&self, address: SocketAddr) -> io::Result<Response> {
        assert!(address.ip().is_loopback());
        let Self { method, path, headers, body } = self;
        let mut head =
            format!("{method} {path} HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n");
        headers.iter().for_each(|(name, value)| head += &format!("{name}: {value}\r\n"));
        if !headers.iter().any(|(name, _)| name == "content-length" || name == "transfer-encoding")
        {
            head += &format!("content-length: {}\r\n", body.len());
        }
        let mut stream = TcpStream::connect(address)?;
        stream.set_read_timeout(Some(Duration::from_secs(60)))?;
        // A server may respond and close the connection before it has read the whole request.
        let sent = stream.write_all(&[head.as_bytes(), b"\r\n", body].concat());
        let mut answer = Vec::new();
        let read = stream.read_to_end(&mut answer);
        let answer = String::from_utf8_lossy(&answer);
        let response = answer.split_once("\r\n\r\n").and_then(|(head, body)| {
            Some(Response { status: head.split(' ').nth(1)?.parse().ok()?, body: body.to_owned() })
        });
        response.ok_or_else(|| sent.err().or(read.err()).unwrap_or(io::Error::other("no answer")))
    }
}

impl Response {
    #[track_caller]
    pub fn parse_json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("this is not JSON: {self:?}"))
    }
}
