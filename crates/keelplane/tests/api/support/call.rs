//! One request, and what comes back.

use std::pin::Pin;

use bytes::{Bytes, BytesMut};
use http::{HeaderMap, HeaderName, Method, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use keelplane_object::{Value, json};

use super::{Client, eventually};

/// A request being put together. Await it for the whole [`Answer`].
#[must_use]
pub(crate) struct Call<'a> {
    client: &'a Client,
    request: Request<Full<Bytes>>,
    http1: bool,
}

impl<'a> Call<'a> {
    /// What a URL cannot hold, such as the spaces and quotes of a selector, is escaped in `path`.
    pub(super) fn new(client: &'a Client, method: Method, path: &str) -> Self {
        let escape = |byte: u8| match byte {
            b'!' | b'$'..=b';' | b'=' | b'?'..=b'Z' | b'_' | b'a'..=b'z' => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        let url = format!("https://{}{}", client.address, path.bytes().map(escape).collect::<String>());
        let request = Request::builder().method(method).uri(url).body(Full::default()).unwrap();
        let call = Self { client, request, http1: false };
        match &client.token {
            Some(token) => call.user(token),
            None => call,
        }
    }

    /// Sends this user's token.
    pub(crate) fn user(self, name: &str) -> Self {
        self.header("authorization", &format!("Bearer {name}"))
    }

    /// Sets a header, in place of any earlier one of that name.
    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.request.headers_mut().insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        self
    }

    pub(crate) fn body(mut self, content_type: &str, bytes: impl Into<Vec<u8>>) -> Self {
        *self.request.body_mut() = bytes.into().into();
        self.header("content-type", content_type)
    }

    pub(crate) fn json(self, value: &Value) -> Self {
        self.body("application/json", json::to_vec(value))
    }

    /// Uses a new HTTP/1.1 connection, which `hyper::upgrade::on` can take over.
    pub(crate) fn http1(self) -> Self {
        Self { http1: true, ..self }
    }

    /// Sends the request, and leaves the body of the response unread.
    pub(crate) async fn send(self) -> Response<Incoming> {
        if self.http1 {
            eventually(self.client.send_http1(self.request)).await
        } else {
            eventually(self.client.send_http2(self.request)).await
        }
    }

    /// Sends a request that must be answered with a stream of JSON events.
    pub(crate) async fn watch(self) -> Watch {
        let response = self.send().await;
        assert_eq!(response.status(), 200, "{}", Answer::read(response).await.text());
        Watch { body: response.into_body(), unread: BytesMut::new() }
    }
}

impl<'a> IntoFuture for Call<'a> {
    type Output = Answer;
    type IntoFuture = Pin<Box<dyn Future<Output = Answer> + Send + 'a>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { Answer::read(self.send().await).await })
    }
}

/// A whole response.
pub(crate) struct Answer {
    pub(crate) code: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) bytes: Bytes,
}

impl Answer {
    async fn read(response: Response<Incoming>) -> Self {
        let (head, body) = response.into_parts();
        let bytes = eventually(body.collect()).await.unwrap().to_bytes();
        Self { code: head.status.as_u16(), headers: head.headers, bytes }
    }

    /// Asserts the status code, and returns the JSON body.
    #[track_caller]
    pub(crate) fn expect(&self, code: u16) -> Value {
        assert_eq!(self.code, code, "{}", self.text());
        json::parse(&self.bytes).unwrap_or_else(|error| panic!("{error}: {}", self.text()))
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    /// The first header of that name, or "".
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// An open watch. Nothing is read from it between calls.
pub(crate) struct Watch {
    body: Incoming,
    unread: BytesMut,
}

impl Watch {
    /// The next `{"type": ..., "object": ...}`.
    pub(crate) async fn event(&mut self) -> Value {
        self.next().await.expect("the watch has ended")
    }

    /// The next event, or `None` if the server has ended the watch cleanly.
    pub(crate) async fn next(&mut self) -> Option<Value> {
        let mut searched = 0;
        loop {
            if let Some(end) = self.unread[searched..].iter().position(|byte| *byte == b'\n') {
                return Some(json::parse(&self.unread.split_to(searched + end + 1)).unwrap());
            }
            searched = self.unread.len();
            let Some(frame) = eventually(self.body.frame()).await else {
                assert!(self.unread.is_empty(), "the watch ended inside an event");
                return None;
            };
            self.unread.extend_from_slice(&frame.unwrap().into_data().unwrap());
        }
    }
}
