//! Choosing cluster IPs from the ServiceCIDRs.

use std::net::IpAddr;

use keelplane_kinds::service;
use keelplane_object::{
    Meta, Status, Value,
    ip::{self, Cidr, Family},
};

use super::{Claim, plan::Plan};
use crate::{Api, Result, resource::parse_stored};

/// The band for users' own choices is this share of a range, up to a limit.
const BAND_SHARE: u128 = 16;
const MAX_BAND: u128 = 256;

/// Gives a settled spec an address for each of its families. `old` is the spec that it replaces, or null.
pub(super) fn choose(plan: &mut Plan, spec: &mut Value, old: &Value) -> Result<()> {
    if !service::has_cluster_ips(spec) || service::is_headless(spec) || service::is_headless(old) {
        return Ok(());
    }
    // Validation refuses any change to the addresses that the Service has.
    let kept = old["clusterIPs"].items().len();
    let families: Vec<Family> = spec["ipFamilies"].texts().filter_map(Family::named).collect();
    for (index, &family) in families.iter().enumerate().skip(kept) {
        let ranges = open_ranges(plan.api, family)?;
        if let Some(address) = ip::parse(spec["clusterIPs"][index].text()) {
            let refuse = |plan: &Plan, why| {
                plan.refuse(
                    "spec.clusterIPs",
                    &spec["clusterIPs"],
                    format_args!("failed to allocate IP {address}: {why}"),
                )
            };
            if !ranges.iter().any(|&range| is_usable(range, address)) {
                return Err(refuse(plan, "no ServiceCIDR offers it"));
            }
            // As in Kubernetes, a dry run does not notice that an address is taken.
            if !plan.dry_run && !plan.choose(Claim::Address(address)) {
                return Err(refuse(plan, "provided IP is already allocated"));
            }
        } else {
            let address = ranges.iter().find_map(|&range| choose_any(plan, range));
            let address = address.ok_or_else(|| Status::internal("failed to allocate a serviceIP: range is full"))?;
            spec.array_mut("clusterIPs").push(address.to_string().into());
        }
    }
    spec.set("clusterIP", spec["clusterIPs"][0].clone());
    Ok(())
}

fn choose_any(plan: &mut Plan, range: Cidr) -> Option<IpAddr> {
    let (size, nth) = (usable(range), |place| range.nth(place + 1));
    plan.choose_any(size, size.div_ceil(BAND_SHARE).min(MAX_BAND), |place| Claim::Address(nth(place))).map(nth)
}

/// How many addresses a range offers: not its first, nor IPv4's broadcast address.
fn usable(range: Cidr) -> u128 {
    range.host_mask().saturating_sub(range.address().is_ipv4().into())
}

fn is_usable(range: Cidr, address: IpAddr) -> bool {
    range.offset_of(address).is_some_and(|offset| (1..=usable(range)).contains(&offset))
}

/// A ServiceCIDR is open until it is deleted or called unready, so that none waits for a controller.
fn open_ranges(api: &Api, family: Family) -> Result<Vec<Cidr>> {
    let is_unready = |condition: &Value| condition["type"] == "Ready" && condition["status"] != "True";
    let mut ranges = Vec::new();
    for record in api.store().collection("servicecidrs.networking.k8s.io").snapshot().range(None, None) {
        let object = parse_stored(record)?;
        if !object.is_terminating() && !object.at("status.conditions").items().iter().any(is_unready) {
            let all = object.at("spec.cidrs").texts().filter_map(Cidr::parse);
            ranges.extend(all.filter(|range| Family::of(range.address()) == family));
        }
    }
    Ok(ranges)
}
