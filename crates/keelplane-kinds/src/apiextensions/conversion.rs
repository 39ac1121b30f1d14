//! How objects get from one version to another.

use std::collections::HashSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use keelplane_object::{Value, check::Field, names};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use crate::webhook_client;

const REVIEW_VERSIONS: [&str; 2] = ["v1", "v1beta1"];

pub(super) fn default(conversion: &mut Value) {
    if conversion.is_empty() {
        conversion.set("strategy", "None");
    }
    if let Some(client) = conversion.at_mut("webhook.clientConfig") {
        webhook_client::default(client);
    } else if conversion.at("webhook.conversionReviewVersions").is_empty() {
        conversion.take("webhook");
    }
}

pub(super) fn validate(spec: Field, is_established: bool) {
    let conversion = spec.field("conversion");
    let (strategy, webhook) = (conversion.field("strategy"), &conversion.value()["webhook"]);
    let client = conversion.field("webhookClientConfig").holding(&webhook["clientConfig"]);
    let review_versions = conversion.field("conversionReviewVersions").holding(&webhook["conversionReviewVersions"]);
    strategy.required().one_of(&["None", "Webhook"]);
    let preserves = spec.value()["preserveUnknownFields"].is_true();
    strategy.when(preserves).must(strategy.text() == "None", "must be None if spec.preserveUnknownFields is true");
    if strategy.text() != "Webhook" {
        for setting in [client, review_versions] {
            setting.optional().forbidden("should not be set when strategy is not set to Webhook");
        }
        return;
    }

    webhook_client::validate(client.required_because("required when strategy is set to Webhook"));
    validate_review_versions(review_versions.required());
    // Charts install a placeholder that an injector replaces, so a bundle is only kept from getting worse.
    let was_usable = conversion.old().is_some_and(|old| is_usable(old.at("webhook.clientConfig.caBundle")));
    let bundle = client.field("caBundle").when(is_established && was_usable);
    bundle.must(is_usable(bundle.value()), "unable to load root certificates: it holds no certificate in PEM");
}

fn validate_review_versions(versions: Field) {
    let mut seen = HashSet::new();
    for version in versions.items() {
        version.is(names::dns_1035_label).must(seen.insert(version.text()), "duplicate version");
    }
    versions.must(
        REVIEW_VERSIONS.iter().any(|known| seen.contains(known)),
        format_args!("must include at least one of {}", REVIEW_VERSIONS.join(", ")),
    );
}

fn is_usable(ca_bundle: &Value) -> bool {
    let pem = BASE64_STANDARD.decode(ca_bundle.text()).unwrap_or_default();
    let mut certificates = CertificateDer::pem_slice_iter(&pem).map_while(Result::ok);
    pem.is_empty() || certificates.any(|der| x509_parser::parse_x509_certificate(&der).is_ok())
}
