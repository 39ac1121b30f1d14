//! The name of a signer: a domain, a slash and a dotted path, such as `example.com/team.clients`.

use keelplane_object::{check::Field, names};

const MAX_DOMAIN_BYTES: usize = 253;
/// Leaves the path room for the namespace and the name of an object.
const MAX_NAME_BYTES: usize = 571;

/// Stands for the requests of an API version that had no signers.
const LEGACY: &str = "kubernetes.io/legacy-unknown";

pub(super) fn validate(name: Field) {
    let name = name.required().must(name.text() != LEGACY, "the legacy signerName is not allowed in this API version");
    let Some((domain, path)) = name.text().split_once('/').filter(|(_, path)| !path.contains('/')) else {
        name.invalid("must be a domain and a path, such as 'example.com/signer-name'");
        return;
    };
    name.max_total_bytes(domain.len(), MAX_DOMAIN_BYTES);
    validate_parts(name, domain, names::dns_label);
    name.must(domain.contains('.'), "must have a domain of at least two segments, separated by dots");
    validate_parts(name, path, names::dns_subdomain);
    name.max_length(MAX_NAME_BYTES);
}

/// Reports the first of the dotted parts that breaks `syntax`.
fn validate_parts(name: Field, dotted: &str, syntax: names::Rule) {
    if let Some(part) = dotted.split('.').find(|part| syntax(part).is_err()) {
        name.key_is(part, syntax);
    }
}
