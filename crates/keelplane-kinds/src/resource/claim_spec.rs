//! What a claim, or a template of claims, asks for.

use std::collections::{HashMap, HashSet};

use keelplane_object::{Value, check::Field, names};

use super::{
    drop_fields, items_at,
    rules::{self, MAX_ITEMS, up_to},
};

const MAX_ALTERNATIVES: usize = 8;

pub(super) fn default(spec: &mut Value) {
    for_each_demand(spec, |demand| {
        demand.set_default("allocationMode", "ExactCount");
        if demand["allocationMode"] == "ExactCount" {
            demand.set_default("count", 1);
        }
    });
}

pub(super) fn drop_disabled(spec: &mut Value) {
    for_each_demand(spec, |demand| drop_fields(demand, &["capacity", "tolerations"]));
    for constraint in items_at(spec, "devices.constraints") {
        constraint.take("distinctAttribute");
    }
}

/// A demand is so many devices of one class: a request's `exactly`, or one of its `firstAvailable`.
fn for_each_demand(spec: &mut Value, edit: impl Fn(&mut Value)) {
    for request in items_at(spec, "devices.requests") {
        request.get_mut("exactly").into_iter().for_each(&edit);
        items_at(request, "firstAvailable").iter_mut().for_each(&edit);
    }
}

pub(super) fn validate(spec: Field) {
    let (devices, requests) = (spec.field("devices"), Requests::of(spec.value()));
    up_to(MAX_ITEMS, devices.field("requests")).for_each(validate_request);
    rules::distinct_in(devices.field("requests"), "name");
    for constraint in up_to(MAX_ITEMS, devices.field("constraints")) {
        requests.validate_references(constraint.field("requests"));
        let attribute = constraint.field("matchAttribute").present();
        rules::attribute_name(attribute, attribute.text());
        attribute.must(attribute.text().is_empty() || attribute.text().contains('/'), "must include a domain");
    }
    for configuration in up_to(MAX_ITEMS, devices.field("config")) {
        requests.validate_references(configuration.field("requests"));
        rules::configuration(configuration);
    }
}

fn validate_request(request: Field) {
    request.field("name").is(names::dns_label);
    if !rules::exactly_one(request, &["exactly", "firstAvailable"]) {
        return;
    }
    validate_demand(request.field("exactly").optional());
    let alternatives = request.field("firstAvailable");
    rules::distinct_in(alternatives, "name");
    for alternative in up_to(MAX_ALTERNATIVES, alternatives) {
        alternative.field("name").is(names::dns_label);
        validate_demand(alternative);
    }
}

fn validate_demand(demand: Field) {
    demand.field("deviceClassName").required().is(names::dns_subdomain);
    rules::selectors(demand.field("selectors"));
    let mode = demand.field("allocationMode").one_of(&["All", "ExactCount"]).text();
    let count = demand.field("count");
    count.when(mode == "ExactCount").positive();
    count.when(mode == "All").optional().invalid("may not be set when `allocationMode` is 'All'");
}

/// The names of a claim's requests, each with those of its alternatives.
pub(super) struct Requests<'a>(HashMap<&'a str, HashSet<&'a str>>);

impl<'a> Requests<'a> {
    pub(super) fn of(spec: &'a Value) -> Self {
        let name = |named: &'a Value| named["name"].text();
        let entry = |request: &'a Value| (name(request), request["firstAvailable"].items().iter().map(name).collect());
        Self(spec.at("devices.requests").items().iter().map(entry).collect())
    }

    pub(super) fn validate_references(&self, list: Field) {
        let mut seen = HashSet::new();
        up_to(MAX_ITEMS, list).for_each(|reference| self.validate_reference(reference.distinct(&mut seen)));
    }

    /// A reference is `request` or `request/alternative`.
    pub(super) fn validate_reference(&self, reference: Field) {
        const WHY: &str = "must name a request of the claim, or one of its alternatives as 'request/alternative'";
        let parts: Vec<_> = reference.text().splitn(3, '/').collect();
        let exists = match parts[..] {
            [request] => self.0.contains_key(request),
            [request, alternative] => self.0.get(request).is_some_and(|known| known.contains(alternative)),
            _ => false,
        };
        for part in &parts {
            reference.when(parts.len() <= 2).key_is(part, names::dns_label);
        }
        reference.must(exists, WHY);
    }
}
