//! The PEM texts in a signing request, which arrive in base64.

use base64::{Engine, prelude::BASE64_STANDARD};
use x509_parser::prelude::{AttributeTypeAndValue, FromDer, Pem, X509CertificationRequest};

/// Whether the subject of a `spec.request` has this organization, which a client certificate turns into a group.
pub fn asks_for_group(request: &str, group: &str) -> bool {
    // A name in a string type that is not text could be read as anything.
    let is_group = |name: &AttributeTypeAndValue| name.as_str().ok().is_none_or(|it| it == group);
    with_request(request, |request| request.certification_request_info.subject.iter_organization().any(is_group))
        .unwrap_or(false)
}

/// A `spec.request` is PKCS #10, signed with the key that it holds.
pub(super) fn check_request(request: &str) -> Result<(), &'static str> {
    with_request(request, |request| request.verify_signature())?.or(Err(
        "the request is not signed with its own key, or that is not RSA of 2048 bits or more, P-256, P-384 or Ed25519",
    ))
}

/// A `status.certificate` holds certificates and no other blocks.
pub(super) fn check_certificates(certificates: &str) -> Result<(), &'static str> {
    let text = decode(certificates);
    let blocks: Vec<Pem> = Pem::iter_from_buffer(&text).collect::<Result<_, _>>().or(Err("must be valid PEM"))?;
    if blocks.is_empty() || blocks.iter().any(|block| block.label != "CERTIFICATE") {
        return Err("must contain at least one CERTIFICATE PEM block, and no others");
    }
    blocks.iter().try_for_each(|block| block.parse_x509().map(drop).or(Err("holds a certificate that is not X.509")))
}

fn with_request<T>(request: &str, read: impl FnOnce(&X509CertificationRequest) -> T) -> Result<T, &'static str> {
    let text = decode(request);
    let block = Pem::iter_from_buffer(&text).next().and_then(Result::ok);
    let block = block.filter(|block| block.label == "CERTIFICATE REQUEST");
    let block = block.ok_or("PEM block type must be CERTIFICATE REQUEST")?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents).or(Err("is not a PKCS #10 request"))?;
    Ok(read(&request))
}

/// The schema has checked the encoding.
fn decode(field: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(field).unwrap_or_default()
}
