//! The two places where a request may carry a bearer token.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::HeaderMap;
use http::header::{AUTHORIZATION, HeaderValue, SEC_WEBSOCKET_PROTOCOL, UPGRADE};

use super::Verdict;

const PROTOCOL_PREFIX: &[u8] = b"base64url.bearer.authorization.k8s.io.";

/// `Authorization: Bearer TOKEN`. Any other scheme counts as no credential.
pub(super) fn take_from_authorization(headers: &mut HeaderMap, review: impl FnOnce(&[u8]) -> Verdict) -> Verdict {
    let Some(header) = headers.remove(AUTHORIZATION) else { return Verdict::Absent };
    let mut words = header.as_bytes().trim_ascii().split(|byte| *byte == b' ');
    match (words.next(), words.next()) {
        (Some(scheme), Some(token)) if scheme.eq_ignore_ascii_case(b"bearer") && !token.is_empty() => review(token),
        _ => Verdict::Absent,
    }
}

/// A browser cannot set headers on a WebSocket, so it offers its token as a subprotocol, beside a real one.
pub(super) fn take_from_websocket_protocols(headers: &mut HeaderMap, review: impl FnOnce(&[u8]) -> Verdict) -> Verdict {
    if !headers.get(UPGRADE).is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        return Verdict::Absent;
    }
    let (mut tokens, mut protocols) = (Vec::new(), Vec::new());
    let lists = headers.get_all(SEC_WEBSOCKET_PROTOCOL).into_iter();
    for offer in lists.flat_map(|list| list.as_bytes().split(|byte| *byte == b',')).map(<[u8]>::trim_ascii) {
        match offer.strip_prefix(PROTOCOL_PREFIX) {
            Some(encoded) => tokens.push(BASE64_URL_SAFE_NO_PAD.decode(encoded)),
            None => protocols.push(offer),
        }
    }
    let verdict = match tokens.as_slice() {
        [] => return Verdict::Absent,
        [Ok(token)] if !protocols.is_empty() => review(token),
        _ => Verdict::Rejected,
    };
    match HeaderValue::from_bytes(&protocols.join(&b',')) {
        Ok(without_token) => headers.insert(SEC_WEBSOCKET_PROTOCOL, without_token),
        Err(_) => headers.remove(SEC_WEBSOCKET_PROTOCOL),
    };
    verdict
}
