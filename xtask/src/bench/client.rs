//! JSON over one HTTP/2 connection to a server on loopback.

use std::{net::SocketAddr, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use http::{Method, Request, StatusCode, header};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use keelplane_object::{Value, json};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};
use tokio_rustls::TlsConnector;

const PATIENCE: Duration = Duration::from_secs(120);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Client {
    address: SocketAddr,
    token: String,
    sender: http2::SendRequest<Full<Bytes>>,
}

impl Client {
    /// Trusts the certificates in the PEM file `authority`.
    pub(super) async fn connect(address: SocketAddr, authority: &Path, token: &str) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_file_iter(authority)? {
            roots.add(certificate?)?;
        }
        #[expect(deprecated, reason = "the server uses ring too")]
        let config = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let mut config =
            config.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth();
        config.alpn_protocols = vec![b"h2".into()];
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let tls = TlsConnector::from(Arc::new(config)).connect(address.ip().into(), socket).await?;
        let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(tls)).await?;
        tokio::spawn(connection);
        Ok(Self { address, token: token.into(), sender })
    }

    pub(super) async fn get(&self, path: &str) -> Result<Value> {
        Ok(json::parse(&self.call(Method::GET, path, Bytes::new()).await?)?)
    }

    pub(super) async fn create(&self, path: &str, object: &Value) -> Result<()> {
        self.call(Method::POST, path, json::to_vec(object).into()).await.map(drop)
    }

    /// The body of the answer, which must be a success. A 429 is waited out, as client-go does.
    pub(super) async fn call(&self, method: Method, path: &str, body: Bytes) -> Result<Bytes> {
        let until_answered = async {
            loop {
                match self.exchange(&method, path, body.clone()).await? {
                    (StatusCode::TOO_MANY_REQUESTS, _) => sleep(RETRY_PAUSE).await,
                    (code, answer) if code.is_success() => return Ok(answer),
                    (code, answer) => bail!("{code}: {}", String::from_utf8_lossy(&answer)),
                }
            }
        };
        let outcome = timeout(PATIENCE, until_answered).await.context("no answer").flatten();
        outcome.with_context(|| format!("{method} {path}"))
    }

    async fn exchange(&self, method: &Method, path: &str, body: Bytes) -> Result<(StatusCode, Bytes)> {
        let request = Request::builder()
            .method(method)
            .uri(format!("https://{}{path}", self.address))
            .header(header::AUTHORIZATION, format!("Bearer {}", self.token))
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::new(body))?;
        let response = self.sender.clone().send_request(request).await?;
        Ok((response.status(), response.collect().await?.to_bytes()))
    }
}
