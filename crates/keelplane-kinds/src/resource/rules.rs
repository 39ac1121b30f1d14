//! The rules of the names and small types that several of this group's kinds hold.

use std::collections::HashSet;

use keelplane_object::{Fault, Value, check::Field, names};

pub(super) use crate::core::volume::source::csi_driver_name as driver;

/// Of requests, selectors, constraints, configurations and allocated devices, in any one list.
pub(super) const MAX_ITEMS: usize = 32;

const MAX_POOL_BYTES: usize = 253;
const MAX_IDENTIFIER_BYTES: usize = 32;
const MAX_EXPRESSION_BYTES: usize = 10 * 1024;
const MAX_EXPRESSION_COST: u64 = 1_000_000;
const MAX_DATA_BYTES: usize = 10 * 1024;

/// No two items of a list have the same text in their field `key`.
pub(super) fn distinct_in(list: Field, key: &'static str) {
    let mut seen = HashSet::new();
    for item in list.items() {
        item.field(key).distinct(&mut seen);
    }
}

/// Exactly one of a union's `members` is there.
pub(super) fn exactly_one(union: Field, members: &[&'static str]) -> bool {
    let count = union.chosen(members).count();
    expect_one(union, count, members)
}

/// Like [`exactly_one`], where the caller has counted the members that are there.
pub(super) fn expect_one(union: Field, count: usize, members: &[&str]) -> bool {
    match count {
        0 => union.fault(Fault::Required, format_args!("exactly one of {} is required", members.join(", "))),
        1 => union,
        _ => union.invalid(format_args!("only one of {} may be set", members.join(", "))),
    };
    count == 1
}

/// Subdomains, joined by slashes.
pub(super) fn pool(name: Field) {
    let name = name.required().max_length(MAX_POOL_BYTES);
    for part in name.text().split('/') {
        name.key_is(part, names::dns_subdomain);
    }
}

/// The name of an attribute or a capacity: a C identifier, with an optional domain before it.
pub(super) fn attribute_name(at: Field, name: &str) {
    let identifier = match name.split_once('/') {
        None => name,
        // Kubernetes 1.34 lets any name with two slashes through.
        Some((_, rest)) if rest.contains('/') => return,
        Some((domain, identifier)) => {
            driver(at.holding(&domain.into()).required());
            identifier
        }
    };
    at.holding(&identifier.into()).required().max_length(MAX_IDENTIFIER_BYTES).is(names::c_identifier);
}

pub(super) fn selectors(list: Field) {
    for selector in list.max_items(MAX_ITEMS).items() {
        let expression = selector.field("cel").required().field("expression");
        if expression.max_length(MAX_EXPRESSION_BYTES).text().len() > MAX_EXPRESSION_BYTES {
            continue;
        }
        match keelplane_cel::device_selector_cost(expression.text()) {
            Ok(cost) => expression.when(cost > MAX_EXPRESSION_COST).forbidden("too complex, exceeds cost limit"),
            Err(why) => expression.invalid(why),
        };
    }
}

/// Settings that only a driver understands.
pub(super) fn configuration(configuration: Field) {
    let opaque = configuration.field("opaque").required();
    driver(opaque.field("driver"));
    driver_data(opaque.field("parameters").present());
}

/// A JSON object of any content.
pub(super) fn driver_data(data: Field) {
    let Value::Raw(json) = data.value() else { return };
    let (json, is_short) = (json.as_str(), json.as_str().len() <= MAX_DATA_BYTES);
    data.max_total_bytes(json.len(), MAX_DATA_BYTES)
        .when(is_short)
        .must(json.starts_with('{'), "must be a JSON object");
}
