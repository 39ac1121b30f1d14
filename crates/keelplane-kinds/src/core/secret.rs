//! Secret: keys and confidential values. No error or warning may quote a value, or a parser's words about one.

use base64::{Engine, prelude::BASE64_STANDARD};
use keelplane_object::{Fault, Value, check::Field, json};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};

use super::config_data;
use crate::{Column, Kind, Strategy};

pub(crate) fn kind() -> Kind {
    Kind::namespaced("v1", "Secret", "secrets").strategy(Secret).selectable(&["type"]).columns([
        Column::name(),
        Column::text("Type", "What the Secret is for, which decides the keys it needs.", "type"),
        Column::of("Data", "How many keys it holds.", |secret| secret["data"].entries().len()),
        Column::age(),
    ])
}

struct Secret;

impl Strategy for Secret {
    fn default(&self, secret: &mut Value) {
        secret.set_default("type", "Opaque");
        let plain = secret.take("stringData");
        if !plain.is_empty() {
            let encoded = plain.entries().map(|(key, value)| (key.clone(), BASE64_STANDARD.encode(value.text())));
            secret.object_mut("data").make_map().extend(encoded);
        }
    }

    fn validate(&self, secret: Field) {
        let data = secret.field("data").confidential();
        config_data::validate_keys(data);
        data.max_total_bytes(config_data::decoded_size(data), config_data::MAX_BYTES);
        config_data::validate_immutability(secret, &["data"]);

        match secret.field("type").immutable().text() {
            "kubernetes.io/basic-auth" => validate_basic_auth(data.key("username"), data.key("password")),
            "kubernetes.io/dockercfg" => validate_json_object(data.key(".dockercfg")),
            "kubernetes.io/dockerconfigjson" => validate_json_object(data.key(".dockerconfigjson")),
            "kubernetes.io/service-account-token" => {
                secret.field("metadata").field("annotations").key("kubernetes.io/service-account.name").required();
            }
            "kubernetes.io/ssh-auth" => {
                data.key("ssh-privatekey").required();
            }
            "kubernetes.io/tls" => validate_tls(data),
            _ => {}
        }
    }
}

fn validate_basic_auth(username: Field, password: Field) {
    for part in [username, password] {
        part.when(!username.is_set() && !password.is_set()).fault(Fault::Required, "give a username or a password");
    }
}

fn validate_json_object(entry: Field) {
    let is_object = matches!(json::parse(&decode(entry)), Ok(Value::Object(_) | Value::Null));
    entry.present().must(is_object, "must be a JSON object");
}

fn validate_tls(data: Field) {
    let (certificate, key) = (data.key("tls.crt").present(), data.key("tls.key").present());
    if let Err(why) = check_key_pair(&decode(certificate), &decode(key)) {
        data.warn(why);
    }
}

fn check_key_pair(certificate: &[u8], key: &[u8]) -> Result<(), &'static str> {
    let certificate = CertificateDer::from_pem_slice(certificate).or(Err("tls.crt holds no PEM certificate"))?;
    let key = PrivateKeyDer::from_pem_slice(key).or(Err("tls.key holds no PEM private key"))?;
    let (_, certificate) = x509_parser::parse_x509_certificate(&certificate).or(Err("tls.crt is not X.509"))?;
    // A key that we cannot load, such as one on P-521, may still be the right one.
    let Ok(key) = rustls::crypto::ring::sign::any_supported_type(&key) else { return Ok(()) };
    match key.public_key() {
        Some(public) if *public != *certificate.public_key().raw => Err("tls.key is not the key of tls.crt"),
        _ => Ok(()),
    }
}

/// The schema has checked the encoding.
fn decode(entry: Field) -> Vec<u8> {
    BASE64_STANDARD.decode(entry.text()).unwrap_or_default()
}
