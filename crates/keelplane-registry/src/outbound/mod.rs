//! Calls to other servers: webhooks, extension servers, kubelets and pods.
//!
//! The registry says where a call goes and what it carries. Whoever owns the sockets implements [`Outbound`].

mod destination;
mod services;

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;

pub use destination::{Destination, Identity, Target, Trust};
pub use services::{Address, Route, Routing};

/// A client for other servers. It follows no redirect.
pub trait Outbound: Send + Sync {
    /// Sends one request, and reads its whole answer.
    fn call<'a>(&'a self, destination: &'a Destination, call: Call) -> BoxFuture<'a, Result<Reply, Failure>>;

    /// How it finds a Service.
    fn routing(&self) -> &Routing;
}

/// A plane's [`Outbound`]. The default has none, and fails every call.
#[derive(Clone, Default)]
pub struct Caller(Option<Arc<dyn Outbound>>);

impl Caller {
    pub fn new(client: Arc<dyn Outbound>) -> Self {
        Self(Some(client))
    }

    /// Any status code is a [`Reply`].
    pub async fn call(&self, destination: &Destination, call: Call) -> Result<Reply, Failure> {
        let client = self.0.as_ref().ok_or_else(|| Failure::NoRoute("this server makes no calls".into()))?;
        client.call(destination, call).await
    }

    /// Whether a [`Route`] leads there, so that it needs no endpoints.
    pub fn is_routed(&self, target: &Target) -> bool {
        matches!(target, Target::Service { namespace, name, port } if self.route(namespace, name, *port).is_some())
    }

    /// Where a [`Route`] sends the calls to a Service's port.
    pub(crate) fn route(&self, namespace: &str, name: &str, port: u16) -> Option<&Address> {
        self.0.as_ref()?.routing().routed(namespace, name, port)
    }
}

/// One request, and the bounds on its answer.
pub struct Call {
    pub method: &'static str,
    /// With the query. What a URL cannot hold is escaped on the way out.
    pub path: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// For everything from connecting to the answer's last byte.
    pub timeout: Duration,
    /// The most bytes that the answer's body may have.
    pub limit: usize,
}

impl Call {
    pub fn get(path: impl Into<String>, timeout: Duration, limit: usize) -> Self {
        Self { method: "GET", path: path.into(), headers: Vec::new(), body: Vec::new(), timeout, limit }
    }

    pub fn post_json(path: impl Into<String>, body: Vec<u8>, timeout: Duration, limit: usize) -> Self {
        Self { method: "POST", body, ..Self::get(path, timeout, limit) }
            .header("content-type", "application/json")
            .header("accept", "application/json, */*")
    }

    #[must_use]
    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

/// A whole answer.
pub struct Reply {
    pub code: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    /// The first header of that name, or "".
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(each, _)| each.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    }
}

/// Why there was no answer.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The destination leads to no address, as a Service that does not exist.
    #[error("{0}")]
    NoRoute(String),
    /// Connecting, the TLS handshake or the exchange failed.
    #[error("{0}")]
    Transport(String),
    #[error("context deadline exceeded: the call timed out after {0:?}")]
    TimedOut(Duration),
    #[error("the answer is longer than {0} bytes")]
    TooLarge(usize),
}
