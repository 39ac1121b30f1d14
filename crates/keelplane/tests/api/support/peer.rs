//! A TLS server on loopback that stands in for a webhook, an extension server or a kubelet.
//!
//! ```ignore
//! let peer = Peer::start(|seen: Seen| async move { peer::json(200, &seen.json()) }).await;
//! let config = peer.client_config("/echo");
//! assert_eq!(peer.seen()[0].header("content-type"), "application/json");
//! ```

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderMap, Method, Request, Uri, Version};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Frame, Incoming};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioExecutor, TokioIo};
use keelplane_object::{Value, value};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

pub(crate) type Response = http::Response<UnsyncBoxBody<Bytes, Infallible>>;

/// A request that has arrived whole.
#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) method: Method,
    pub(crate) uri: Uri,
    pub(crate) version: Version,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    /// The common name of the client's certificate, whoever signed it.
    pub(crate) client: Option<String>,
    pub(crate) certificate: Option<CertificateDer<'static>>,
    pub(crate) upgrade: OnUpgrade,
}

impl Seen {
    pub(crate) fn json(&self) -> Value {
        keelplane_object::json::parse(&self.body).unwrap()
    }

    /// The first header of that name, or "".
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// A serving certificate, and the PEM bundle that vouches for it.
pub(crate) struct Serving {
    pub(crate) certificate: CertificateDer<'static>,
    pub(crate) key: KeyPair,
    pub(crate) ca_pem: String,
}

impl Serving {
    /// Signed by a new authority.
    pub(crate) fn issued(params: &CertificateParams) -> Self {
        let mut ca = CertificateParams::default();
        ca.distinguished_name.push(DnType::CommonName, format!("peer-ca-{}", fastrand::u64(..)));
        ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        Self { certificate: params.signed_by(&key, &ca).unwrap().into(), key, ca_pem: ca.pem() }
    }
}

/// A running server that speaks HTTP/2 and 1.1. Dropping it closes its port and its connections.
pub(crate) struct Peer {
    address: SocketAddr,
    ca_pem: String,
    shared: Arc<Shared>,
    _accepting: JoinSet<()>,
}

struct Shared {
    handler: Box<dyn Fn(Seen) -> BoxFuture<'static, Response> + Send + Sync>,
    tls: TlsAcceptor,
    log: Mutex<Vec<Seen>>,
    connections: AtomicUsize,
}

impl Peer {
    /// With a certificate for 127.0.0.1 and localhost.
    pub(crate) async fn start<F: Future<Output = Response> + Send + 'static>(
        handler: impl Fn(Seen) -> F + Send + Sync + 'static,
    ) -> Self {
        Self::start_as("peer.test", handler).await
    }

    /// With a certificate for `name` too, such as `hooks.default.svc`.
    pub(crate) async fn start_as<F: Future<Output = Response> + Send + 'static>(
        name: &str,
        handler: impl Fn(Seen) -> F + Send + Sync + 'static,
    ) -> Self {
        let params = CertificateParams::new([name, "localhost", "127.0.0.1"].map(String::from)).unwrap();
        Self::start_with(Serving::issued(&params), handler).await
    }

    pub(crate) async fn start_with<F: Future<Output = Response> + Send + 'static>(
        serving: Serving,
        handler: impl Fn(Seen) -> F + Send + Sync + 'static,
    ) -> Self {
        #[expect(deprecated, reason = "the server uses ring too")]
        let provider = rustls::crypto::ring::default_provider();
        let clients = Arc::new(AnyClient(provider.signature_verification_algorithms));
        let config = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
        let config = config.unwrap().with_client_cert_verifier(clients);
        let mut config = config.with_single_cert(vec![serving.certificate], serving.key.into()).unwrap();
        config.alpn_protocols = vec!["h2".into(), "http/1.1".into()];
        let shared = Arc::new(Shared {
            handler: Box::new(move |seen| Box::pin(handler(seen))),
            tls: Arc::new(config).into(),
            log: Mutex::default(),
            connections: AtomicUsize::default(),
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, mut accepting) = (listener.local_addr().unwrap(), JoinSet::new());
        accepting.spawn(accept(listener, shared.clone()));
        Self { address, ca_pem: serving.ca_pem, shared, _accepting: accepting }
    }

    /// Such as `127.0.0.1:40123`.
    pub(crate) fn address(&self) -> String {
        self.address.to_string()
    }

    pub(crate) fn port(&self) -> u16 {
        self.address.port()
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("https://{}{path}", self.address)
    }

    pub(crate) fn ca_pem(&self) -> &str {
        &self.ca_pem
    }

    /// The value of a `caBundle` field.
    pub(crate) fn ca_bundle(&self) -> String {
        BASE64_STANDARD.encode(&self.ca_pem)
    }

    /// A webhook's `clientConfig` that leads here.
    pub(crate) fn client_config(&self, path: &str) -> Value {
        value!({"url": self.url(path), "caBundle": self.ca_bundle()})
    }

    /// Every request so far, oldest first.
    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.shared.log.lock().unwrap().clone()
    }

    /// How many connections it has accepted.
    pub(crate) fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::Relaxed)
    }
}

pub(crate) fn json(code: u16, value: &Value) -> Response {
    whole(code, "application/json", keelplane_object::json::to_vec(value))
}

pub(crate) fn text(code: u16, text: &str) -> Response {
    whole(code, "text/plain", text.into())
}

fn whole(code: u16, content_type: &str, body: Vec<u8>) -> Response {
    let head = http::Response::builder().status(code).header("content-type", content_type);
    head.body(Full::from(body).boxed_unsync()).unwrap()
}

/// An answer that carries what is sent, and ends when the sender is dropped.
pub(crate) fn stream() -> (UnboundedSender<String>, Response) {
    let (sender, mut chunks) = unbounded_channel::<String>();
    let frames =
        futures_util::stream::poll_fn(move |cx| chunks.poll_recv(cx).map(|it| Some(Ok(Frame::data(it?.into())))));
    (sender, Response::new(StreamBody::new(frames).boxed_unsync()))
}

/// Switches to the protocol that was asked for, and then sends back every byte.
pub(crate) fn echo_upgrade(seen: &Seen) -> Response {
    let upgrade = seen.upgrade.clone();
    tokio::spawn(async move {
        let (mut from, mut to) = tokio::io::split(TokioIo::new(upgrade.await.unwrap()));
        tokio::io::copy(&mut from, &mut to).await?;
        to.shutdown().await
    });
    let head = http::Response::builder().status(101).header("connection", "Upgrade");
    head.header("upgrade", seen.header("upgrade")).body(Full::default().boxed_unsync()).unwrap()
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    while let Ok((socket, _)) = listener.accept().await {
        shared.connections.fetch_add(1, Ordering::Relaxed);
        connections.spawn(converse(socket, shared.clone()));
    }
}

async fn converse(socket: TcpStream, shared: Arc<Shared>) {
    socket.set_nodelay(true).unwrap();
    let Ok(stream) = shared.tls.accept(socket).await else { return };
    let certificate = stream.get_ref().1.peer_certificates().map(|chain| chain[0].clone());
    let service = hyper::service::service_fn(move |request| answer(request, certificate.clone(), shared.clone()));
    let http = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
    // Hanging up is the client's right.
    let _ = http.serve_connection_with_upgrades(TokioIo::new(stream), service).await;
}

async fn answer(
    mut request: Request<Incoming>,
    certificate: Option<CertificateDer<'static>>,
    shared: Arc<Shared>,
) -> hyper::Result<Response> {
    let upgrade = hyper::upgrade::on(&mut request);
    let (http::request::Parts { method, uri, version, headers, .. }, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let client = certificate.as_ref().map(|der| {
        let (_, parsed) = x509_parser::parse_x509_certificate(der).unwrap();
        parsed.subject().iter_common_name().next().unwrap().as_str().unwrap().to_owned()
    });
    let seen = Seen { method, uri, version, headers, body, client, certificate, upgrade };
    shared.log.lock().unwrap().push(seen.clone());
    Ok((shared.handler)(seen).await)
}

/// Asks for a certificate, and checks only that the client holds its key.
#[derive(Debug)]
struct AnyClient(WebPkiSupportedAlgorithms);

impl ClientCertVerifier for AnyClient {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
