//! Client certificates: the common name is the user, and the organizations are its groups.

use std::sync::Arc;

use keelplane_object::Text;
use keelplane_registry::User;
use ring::digest::{SHA256, digest};
use rustls::DistinguishedName;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use x509_parser::asn1_rs::{Oid, oid};
use x509_parser::oid_registry::{OID_X509_COMMON_NAME, OID_X509_ORGANIZATION_NAME};
use x509_parser::prelude::{ASN1Time, X509Certificate};

use super::{Verdict, chain};
use crate::pki::Authority;

/// Kubernetes' subject attribute for a user's UID.
const OID_UID: Oid<'static> = oid!(1.3.6.1.4.1.57683.2);
const CREDENTIAL_ID: &str = "authentication.kubernetes.io/credential-id";
const MALFORMED: &str = "holds a malformed certificate";

/// The authorities whose certificates name a user.
pub struct ClientCas(Vec<CertificateDer<'static>>);

impl ClientCas {
    /// Trusts the server's own authority.
    pub fn of(authority: &Authority) -> Self {
        Self(vec![authority.certificate.clone()])
    }

    /// Also trusts every certificate in a PEM file. The error completes a sentence that starts with the file's name.
    pub fn add(&mut self, pem: &str) -> Result<(), &'static str> {
        let pem = pem.trim_start_matches('\u{feff}').as_bytes();
        let added: Vec<_> = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().map_err(|_| MALFORMED)?;
        if parse(&added)?.is_empty() {
            return Err("holds no certificate in PEM form");
        }
        self.0.extend(added);
        Ok(())
    }

    pub(crate) fn subjects(&self) -> Vec<DistinguishedName> {
        parse(&self.0).into_iter().flatten().map(|root| root.subject().as_raw().to_vec().into()).collect()
    }

    /// Judges the certificates of a connection, once for all of its requests.
    pub(crate) fn identify(&self, presented: &[CertificateDer<'_>]) -> Peer {
        self.verify(presented).unwrap_or_else(|reason| {
            tracing::info!(reason, "a client certificate was not accepted");
            Peer::Untrusted
        })
    }

    fn verify(&self, presented: &[CertificateDer<'_>]) -> Result<Peer, &'static str> {
        let presented = parse(presented)?;
        let Some((leaf, intermediates)) = presented.split_first() else { return Ok(Peer::Nameless) };
        let until = chain::verify(leaf, intermediates, &parse(&self.0)?, ASN1Time::now())?;
        Ok(user(leaf)?.map_or(Peer::Nameless, |user| Peer::Trusted { user: Arc::new(user), until }))
    }
}

/// What a connection's certificate proved.
pub(crate) enum Peer {
    /// There is no certificate, or a good one with no common name.
    Nameless,
    Untrusted,
    Trusted {
        user: Arc<User>,
        until: ASN1Time,
    },
}

impl Peer {
    pub(super) fn verdict(&self) -> Verdict {
        match self {
            Self::Nameless => Verdict::Absent,
            // A connection may outlive its certificate.
            Self::Trusted { user, until } if ASN1Time::now() <= *until => Verdict::Accepted(user.clone()),
            Self::Trusted { .. } | Self::Untrusted => Verdict::Rejected,
        }
    }
}

fn parse<'a>(certificates: &'a [CertificateDer<'_>]) -> Result<Vec<X509Certificate<'a>>, &'static str> {
    let parsed = certificates.iter().map(|der| x509_parser::parse_x509_certificate(der));
    parsed.map(|result| result.map(|(_, certificate)| certificate).map_err(|_| MALFORMED)).collect()
}

fn user(certificate: &X509Certificate<'_>) -> Result<Option<User>, &'static str> {
    let attributes = |oid: Oid<'static>| {
        let values = certificate.subject().iter_by_oid(&oid).map(|value| value.as_str().map(Text::from));
        values.collect::<Result<Vec<_>, _>>().map_err(|_| "its subject is not text")
    };
    let Some(name) = attributes(OID_X509_COMMON_NAME)?.pop().filter(|name| !name.is_empty()) else { return Ok(None) };
    let uid = match attributes(OID_UID)?.as_slice() {
        [] => Text::default(),
        [uid] if !uid.is_empty() => uid.clone(),
        _ => return Err("its subject has an empty UID or more than one"),
    };
    let fingerprint: String =
        digest(&SHA256, certificate.as_raw()).as_ref().iter().map(|b| format!("{b:02x}")).collect();
    let extra = [(CREDENTIAL_ID.into(), vec![format!("X509SHA256={fingerprint}").into()])].into();
    Ok(Some(User { extra, ..User::authenticated(&name, &uid, attributes(OID_X509_ORGANIZATION_NAME)?) }))
}
