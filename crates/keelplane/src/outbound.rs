//! The settings for calls to other servers, and what is made of them at start.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use keelplane_registry::ExtensionTrust;
use keelplane_registry::outbound::{Route, Routing};
use keelplane_server::{Authority, ClientCertificate, Credentials};

use crate::builder::read;
use crate::error::Cause;

/// The common name of the certificate that the plane issues to itself, to show to extension servers.
const FRONT_PROXY_NAME: &str = "front-proxy-client";

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// Pairs of a Service and an address.
    pub(crate) routes: Vec<(String, String)>,
    pub(crate) to_endpoints: bool,
    pub(crate) proxy_client: Option<KeyFiles>,
    pub(crate) kubelet_client: Option<KeyFiles>,
    pub(crate) kubelet_ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct KeyFiles {
    pub(crate) certificate: PathBuf,
    pub(crate) key: PathBuf,
}

/// What the plane is to extension servers.
pub(crate) enum ProxyClient {
    Given(ClientCertificate),
    Own(Box<Authority>),
}

impl Settings {
    /// The `kubernetes` Service leads to `own_address`, unless a route says otherwise.
    pub(crate) fn routing(&self, own_address: SocketAddr) -> Result<Routing, Cause> {
        let own = ("default/kubernetes".to_owned(), own_address.to_string());
        let parse = |(service, address): &(String, String)| {
            Route::parse(service, address).map_err(|problem| Cause::Route(format!("{service}={address}"), problem))
        };
        let routes = [&own].into_iter().chain(&self.routes).map(parse).collect::<Result<_, _>>()?;
        Ok(Routing { routes, to_endpoints: self.to_endpoints })
    }

    pub(crate) fn proxy_client(&self, cert_dir: Option<&Path>) -> Result<ProxyClient, Cause> {
        Ok(match &self.proxy_client {
            Some(files) => ProxyClient::Given(files.read()?),
            None => ProxyClient::Own(Authority::load_front_proxy(cert_dir)?.into()),
        })
    }

    pub(crate) fn kubelet_credentials(&self) -> Result<Credentials, Cause> {
        let mut credentials = Credentials::default();
        credentials.kubelet = self.kubelet_client.as_ref().map(KeyFiles::read).transpose()?;
        if let Some(file) = &self.kubelet_ca_file {
            credentials.trust_kubelets_of(&read(file)?).map_err(|problem| Cause::KubeletCa(file.clone(), problem))?;
        }
        Ok(credentials)
    }
}

impl ProxyClient {
    /// Adds what extension servers need to believe the plane's own certificate. For a given one, the flags say it all.
    pub(crate) fn introduce(&self, trust: &mut ExtensionTrust) {
        let Self::Own(authority) = self else { return };
        let headers = &mut trust.headers;
        // Flags that allow any name must go on doing so.
        if trust.proxy_cas.is_empty() || !headers.allowed_names.is_empty() {
            headers.allowed_names.push(FRONT_PROXY_NAME.into());
        }
        headers.username.push("X-Remote-User".into());
        headers.uid.push("X-Remote-Uid".into());
        headers.group.push("X-Remote-Group".into());
        headers.extra_prefixes.push("X-Remote-Extra-".into());
        trust.proxy_cas = format!("{}\n{}", trust.proxy_cas, authority.pem());
    }

    /// Keeps an authority that is new in `cert_dir`.
    pub(crate) fn into_certificate(self, cert_dir: Option<&Path>) -> Result<ClientCertificate, Cause> {
        match self {
            Self::Given(certificate) => Ok(certificate),
            Self::Own(authority) => {
                cert_dir.map(|folder| authority.keep(folder)).transpose()?;
                Ok(ClientCertificate::issued_by(*authority, FRONT_PROXY_NAME))
            }
        }
    }
}

impl KeyFiles {
    fn read(&self) -> Result<ClientCertificate, Cause> {
        ClientCertificate::from_pem(&read(&self.certificate)?, &read(&self.key)?)
            .map_err(|problem| Cause::KeyPair(self.certificate.clone(), self.key.clone(), problem))
    }
}
