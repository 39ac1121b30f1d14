//! Where a call goes, whom it expects there, and as whom it comes.

use std::{fmt, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use keelplane_object::{Text, Value, format_text};

const HTTPS_PORT: u16 = 443;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Destination {
    pub target: Target,
    pub trust: Trust,
    pub identity: Identity,
}

/// A server. It displays as the start of a URL, whose host is the name that its certificate must have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Such as `https://example.com:8443`.
    Origin(Text),
    Service {
        namespace: Text,
        name: Text,
        port: u16,
    },
}

/// Whose certificates are accepted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Trust {
    /// Those of the authorities that this machine trusts.
    System,
    /// Those that this PEM text holds, or that one of them has signed.
    Bundle(Arc<[u8]>),
    Anyone,
    /// Those of the authority that is configured for kubelets, or anyone's if there is none.
    Kubelet,
}

/// The client certificate to present.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    Anonymous,
    FrontProxy,
    Kubelet,
}

impl Destination {
    /// Where a webhook's `clientConfig` leads, and the path there.
    pub fn of_webhook(config: &Value) -> (Self, String) {
        let (url, service) = (config["url"].text(), &config["service"]);
        let (target, path) = if url.is_empty() {
            let port = service["port"].as_i64().and_then(|port| port.try_into().ok()).unwrap_or(HTTPS_PORT);
            let [namespace, name] = ["namespace", "name"].map(|field| service[field].text().into());
            (Target::Service { namespace, name, port }, service["path"].text())
        } else {
            // The two slashes before it are those of `https://`.
            let (origin, path) = url.split_at(url.match_indices('/').nth(2).map_or(url.len(), |(at, _)| at));
            (Target::Origin(origin.into()), path)
        };
        (Self { target, trust: Trust::of(&config["caBundle"]), identity: Identity::Anonymous }, clean(path))
    }
}

impl Target {
    /// `None` is the usual port of the scheme.
    pub fn address(https: bool, host: &str, port: Option<u16>) -> Self {
        let (scheme, usual_port) = if https { ("https", HTTPS_PORT) } else { ("http", 80) };
        let port = port.unwrap_or(usual_port);
        Self::Origin(match host.contains(':') {
            true => format_text!("{scheme}://[{host}]:{port}"),
            false => format_text!("{scheme}://{host}:{port}"),
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Origin(origin) => f.write_str(origin),
            Self::Service { namespace, name, port } => write!(f, "https://{name}.{namespace}.svc:{port}"),
        }
    }
}

impl Trust {
    /// What a `caBundle` field asks for.
    pub fn of(ca_bundle: &Value) -> Self {
        match ca_bundle.text() {
            "" => Self::System,
            encoded => Self::Bundle(BASE64_STANDARD.decode(encoded).unwrap_or_default().into()),
        }
    }
}

/// Drops empty and dot segments, as client-go does. A Go server would answer them with a redirect.
fn clean(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    format!("/{}", segments.join("/"))
}
