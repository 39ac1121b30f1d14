//! Choosing node ports.

use std::collections::HashMap;

use keelplane_kinds::service;
use keelplane_object::{Status, Value};

use super::{Claim, plan::Plan};
use crate::Result;

/// The band for users' own choices is this share of the range, up to a limit.
const BAND_SHARE: u128 = 32;
const MAX_BAND: u128 = 128;

/// Gives a settled spec the node ports that it lacks, and checks those that it names.
pub(super) fn choose(plan: &mut Plan, spec: &mut Value, is_update: bool) -> Result<()> {
    if !service::has_node_ports(spec) {
        return Ok(());
    }
    let fills_in = service::gets_node_ports(spec);
    // Named ports go first, so that none is picked at random for another. In a new Service, ports with the same
    // number share a node port, whatever their protocols, and only they may.
    let mut shared = HashMap::new();
    for (index, port) in spec["ports"].items().iter().enumerate() {
        let Some(number) = port["nodePort"].as_i64() else { continue };
        let claim = Claim::NodePort(number);
        let is_own = match is_update {
            true => plan.held().contains(&claim) || plan.has_chosen(claim),
            false => shared.get(&port["port"].int()) == Some(&number),
        };
        if !is_own {
            choose_named(plan, number, &format!("spec.ports[{index}].nodePort"))?;
            shared.entry(port["port"].int()).or_insert(number);
        }
    }
    let checks_health = service::has_health_check(spec);
    let health_port = spec["healthCheckNodePort"].as_i64().filter(|_| checks_health);
    if let Some(number) = health_port.filter(|&number| !plan.held().contains(&Claim::NodePort(number))) {
        choose_named(plan, number, "spec.healthCheckNodePort")?;
    }

    for port in spec.array_mut("ports").iter_mut().filter(|port| fills_in && !port.has("nodePort")) {
        let number = match shared.get(&port["port"].int()).filter(|_| !is_update) {
            Some(&number) => number,
            None => choose_any(plan)?,
        };
        shared.insert(port["port"].int(), number);
        port.set("nodePort", number);
    }
    if checks_health && health_port.is_none() {
        spec.set("healthCheckNodePort", choose_any(plan)?);
    }
    Ok(())
}

fn choose_named(plan: &mut Plan, number: i64, path: &str) -> Result<()> {
    let range = plan.api.network().node_ports;
    // As in Kubernetes, a dry run does not check the range.
    if !plan.dry_run && !range.numbers().contains(&number) {
        let why = format_args!("provided port is not in the valid range. The range of valid ports is {range}");
        return Err(plan.refuse(path, number, why));
    }
    if !plan.choose(Claim::NodePort(number)) {
        return Err(plan.refuse(path, number, "provided port is already allocated"));
    }
    Ok(())
}

fn choose_any(plan: &mut Plan) -> Result<i64> {
    let (first, last) = plan.api.network().node_ports.numbers().into_inner();
    let (size, nth) = (u128::from(last.abs_diff(first)) + 1, |place| first + place as i64);
    let place = plan.choose_any(size, (size / BAND_SHARE).min(MAX_BAND), |place| Claim::NodePort(nth(place)));
    place.map(nth).ok_or_else(|| Status::internal("failed to allocate a nodePort: range is full"))
}
