//! OpenID discovery: what another service needs to check ServiceAccount tokens by itself.

use std::collections::BTreeSet;

use http::header::{CACHE_CONTROL, HeaderValue};
use http::{Response, StatusCode};
use keelplane_object::{Status, Value, json, value};
use keelplane_registry::Api;

use super::{head::Head, status, style};
use crate::body::Body;

pub(super) const PATHS: [&str; 2] = ["/.well-known/openid-configuration", KEYS_PATH];
const KEYS_PATH: &str = "/openid/v1/jwks";

pub(super) fn configuration(api: &Api, head: &Head) -> Result<Response<Body>, Status> {
    serve(api, head, "application/json", |keys| {
        let policy = &api.tokens().policy;
        let here = || format!("https://{}{KEYS_PATH}", api.network().advertised);
        let algorithms: BTreeSet<&str> = keys.iter().map(|key| key["alg"].text()).collect();
        value!({
            "issuer": policy.issuer.as_str(),
            "jwks_uri": policy.jwks_uri.clone().unwrap_or_else(here),
            "response_types_supported": ["id_token"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": Value::from_iter(algorithms),
        })
    })
}

pub(super) fn keys(api: &Api, head: &Head) -> Result<Response<Body>, Status> {
    serve(api, head, "application/jwk-set+json", |keys| value!({"keys": keys}))
}

fn serve(
    api: &Api,
    head: &Head,
    content_type: &'static str,
    document: impl FnOnce(Vec<Value>) -> Value,
) -> Result<Response<Body>, Status> {
    // OpenID knows no other kind of issuer.
    if !api.tokens().policy.issuer.starts_with("https://") {
        return Ok(status::no_such_page());
    }
    head.require_get()?;
    let document = json::to_vec(&document(api.tokens().signatures()?.public_keys()?));
    let mut response = style::typed(StatusCode::OK, content_type, bytes::Bytes::from(document).into());
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("public, max-age=3600"));
    Ok(response)
}
