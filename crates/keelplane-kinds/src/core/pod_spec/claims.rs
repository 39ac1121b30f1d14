//! A pod's ResourceClaims, and its containers' shares of them.

use std::collections::{HashMap, HashSet};

use keelplane_object::{Fault, check::Field, names};

/// Checks `spec.resourceClaims`, and returns their names.
pub(super) fn validate<'a>(claims: Field<'a>) -> HashSet<&'a str> {
    let mut seen = HashSet::new();
    for claim in claims.items() {
        let name = claim.field("name").required();
        match seen.insert(name.text()) {
            true => name.is(names::dns_label),
            false => name.refuse(Fault::Duplicate),
        };
        let mut count = 0;
        for (_, source) in claim.chosen(&["resourceClaimName", "resourceClaimTemplateName"]) {
            source.is(names::dns_subdomain);
            count += 1;
        }
        claim.must(count == 1, "must specify exactly one of `resourceClaimName` and `resourceClaimTemplateName`");
    }
    seen
}

/// Checks `resources.claims`. Each takes a whole claim or one request of it, and none may overlap.
pub(super) fn validate_uses(uses: Field, claims: &HashSet<&str>) {
    // The requests taken of each claim. "" stands for all of them.
    let mut taken: HashMap<&str, HashSet<&str>> = HashMap::new();
    for each in uses.items() {
        let (name, request) = (each.holding(&each.value()["name"]).required(), each.field("request"));
        if name.text().is_empty() {
            continue;
        }
        let requests = taken.entry(name.text()).or_default();
        if requests.contains("") {
            name.refuse(Fault::Duplicate);
        } else {
            request.optional().is(names::dns_label);
            let is_new = requests.insert(request.text());
            name.when(!is_new || (!request.is_set() && requests.len() > 1)).refuse(Fault::Duplicate);
        }
        if !claims.contains(name.text()) {
            name.refuse(Fault::NotFound);
        }
    }
}
