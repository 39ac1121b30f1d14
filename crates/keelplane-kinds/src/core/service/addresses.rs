//! The rules of `clusterIP`, `clusterIPs`, `ipFamilies` and `ipFamilyPolicy`.

use std::collections::HashSet;

use keelplane_object::{
    Value,
    check::Field,
    ip::{self, Family},
};

use super::{has_cluster_ips, is_headless};

pub(super) const PREFER_DUAL_STACK: &str = "PreferDualStack";
pub(super) const REQUIRE_DUAL_STACK: &str = "RequireDualStack";
pub(super) const SINGLE_STACK: &str = "SingleStack";

/// Checks that the four fields agree.
pub(super) fn validate(spec: Field) {
    let (primary, addresses, families) = (spec.field("clusterIP"), spec.field("clusterIPs"), spec.field("ipFamilies"));
    if primary.is_set() {
        addresses.required().must(addresses.value()[0] == primary.text(), "first value must match `clusterIP`");
    } else {
        addresses.must(addresses.value().is_empty(), "must be empty when `clusterIP` is not specified");
    }
    let mut seen = HashSet::new();
    for family in families.items() {
        family.one_of(&Family::BOTH.map(Family::name)).distinct(&mut seen);
    }
    spec.field("ipFamilyPolicy").optional().one_of(&[PREFER_DUAL_STACK, REQUIRE_DUAL_STACK, SINGLE_STACK]);

    let (count, is_headless) = (addresses.value().items().len(), is_headless(spec.value()));
    addresses.must(!is_headless || count == 1, "'None' must be the first and only value");
    let parsed: Vec<_> = addresses.items().skip(is_headless.into()).filter_map(Field::ip).map(Family::of).collect();
    addresses.must(count <= 2, "may only hold up to 2 values");
    if parsed.len() < count {
        return;
    }
    let has_both = Family::BOTH.iter().all(|family| parsed.contains(family));
    addresses.must(count < 2 || has_both, "may specify no more than one IP for each IP family");
    for (address, family) in addresses.items().zip(families.value().texts().map(Family::named)) {
        if let Some(family) = family {
            let why = format_args!("expected an {} value, as `ipFamilies` says", family.name());
            address.must(ip::parse(address.text()).map(Family::of) == Some(family), why);
        }
    }
}

/// An update may add or remove the second family, and change nothing else.
pub(super) fn validate_change(spec: Field, old: &Value) {
    if !has_cluster_ips(old) || !has_cluster_ips(spec.value()) {
        return;
    }
    let why = "may not change once set";
    let (addresses, families) = (spec.field("clusterIPs"), spec.field("ipFamilies"));
    for (address, before) in addresses.items().zip(old["clusterIPs"].items()) {
        address.must(address.value() == before, why);
    }
    if let Some(first) = families.items().next().filter(|_| !is_headless(old) && !is_headless(spec.value())) {
        for (family, before) in families.value().items().iter().zip(old["ipFamilies"].items()) {
            first.must(family == before, why);
        }
    }
}
