//! What a Service asks for, worked out from what was sent, what it had and the cluster's IP families.

use std::collections::{HashMap, HashSet};

use keelplane_object::{
    FieldError, Value,
    check::{Field, Report},
    ip::{self, Family},
};

use super::{
    addresses::{self, PREFER_DUAL_STACK, REQUIRE_DUAL_STACK, SINGLE_STACK},
    gets_node_ports, has_cluster_ips, has_health_check, node_ports,
};

/// The two lists that have an item for each family.
const STACKED: [&str; 2] = ["clusterIPs", "ipFamilies"];

/// Keeps what `old` was allocated, and completes `ipFamilyPolicy` and `ipFamilies`. `served` are the families of the
/// cluster, its primary one first.
pub fn settle(service: &mut Value, old: Option<&Value>, served: &[Family]) -> Result<(), Vec<FieldError>> {
    let (spec, old) = (service.object_mut("spec"), old.map(|old| &old["spec"]));
    if let Some(old) = old {
        keep_allocated(spec, old);
    }
    follow_cluster_ip(spec, old.unwrap_or(Value::NULL));
    if !has_cluster_ips(spec) || old.is_some_and(|old| keeps_its_stacks(spec, old)) {
        return Ok(());
    }

    // Such a Service is only DNS records for endpoints that someone else lists, so any family will do.
    let is_manual = spec["clusterIP"] == "None" && spec["selector"].is_empty();
    if !spec.has("ipFamilyPolicy") {
        let inherited = old.and_then(|old| old["ipFamilyPolicy"].as_str());
        spec.set("ipFamilyPolicy", inherited.unwrap_or(if is_manual { REQUIRE_DUAL_STACK } else { SINGLE_STACK }));
    }
    check(spec, old, addresses::validate)?;
    if let Some(old) = old.filter(|_| spec["ipFamilyPolicy"] == SINGLE_STACK) {
        for list in STACKED {
            if spec[list] == old[list] {
                spec.array_mut(list).truncate(1);
            }
        }
    }
    check(spec, old, |spec| validate_stacks(spec, served))?;
    let implied = spec["clusterIPs"].texts().skip(spec["ipFamilies"].items().len()).filter_map(ip::parse);
    let implied: Vec<Value> = implied.map(|address| Family::of(address).name().into()).collect();
    spec.array_mut("ipFamilies").extend(implied);
    check(spec, old, |spec| validate_served(spec.when(!is_manual), served))?;

    let wants_both = spec["ipFamilyPolicy"] != SINGLE_STACK;
    let families = spec.array_mut("ipFamilies");
    if families.is_empty() {
        families.extend(served.first().map(|primary| primary.name().into()));
    }
    if wants_both && (is_manual || served.len() > 1) {
        let missing = Family::BOTH.into_iter().find(|family| !families.iter().any(|each| each == family.name()));
        families.extend(missing.map(|family| family.name().into()));
    }
    Ok(())
}

/// Lets a client send its own manifest again, without what the server has added since.
fn keep_allocated(spec: &mut Value, old: &Value) {
    if has_cluster_ips(old) && has_cluster_ips(spec) {
        for field in ["clusterIP", "clusterIPs"] {
            if spec[field].is_empty() {
                spec.set(field, &old[field]);
            }
        }
    }
    if gets_node_ports(old) && gets_node_ports(spec) {
        let by_name: HashMap<_, _> = old["ports"].items().iter().map(|port| (port["name"].text(), port)).collect();
        let asked_for: HashSet<i64> = node_ports(spec).collect();
        for port in spec.array_mut("ports").iter_mut().filter(|port| port["nodePort"].int() == 0) {
            let held = by_name.get(port["name"].text()).and_then(|old| old["nodePort"].as_i64());
            port.set("nodePort", held.filter(|number| !asked_for.contains(number)));
        }
    }
    if has_health_check(old) && has_health_check(spec) && spec["healthCheckNodePort"].int() == 0 {
        spec.set("healthCheckNodePort", &old["healthCheckNodePort"]);
    }
}

/// A client that knows only `clusterIP` leaves `clusterIPs` out, or as it was.
fn follow_cluster_ip(spec: &mut Value, old: &Value) {
    let is_unchanged = spec["clusterIP"] == old["clusterIP"];
    if is_unchanged && spec["clusterIPs"].is_empty() {
        spec.set("clusterIPs", &old["clusterIPs"]);
    } else if !is_unchanged && spec["clusterIPs"].items() == old["clusterIPs"].items() {
        let only = spec["clusterIP"].as_str().map(|address| vec![Value::from(address)]);
        spec.set("clusterIPs", only);
    }
}

/// A Service that only prefers two families does not gain or lose one because the cluster has.
fn keeps_its_stacks(spec: &Value, old: &Value) -> bool {
    spec["ipFamilyPolicy"] == PREFER_DUAL_STACK
        && ["type", "ipFamilyPolicy"].into_iter().chain(STACKED).all(|field| spec[field] == old[field])
}

/// The policy agrees with the lists, and each address that implies a family is of one that is served.
fn validate_stacks(spec: Field, served: &[Family]) {
    let policy = spec.field("ipFamilyPolicy");
    for name in STACKED {
        let list = spec.field(name);
        let (count, old_count) = (list.value().items().len(), list.old().map_or(0, |old| old.items().len()));
        if policy.text() == SINGLE_STACK {
            policy.must(count < 2, format_args!("must be 'RequireDualStack' or 'PreferDualStack' for two {name}"));
        } else {
            let why = format_args!("must be 'SingleStack' to release the second of {name}");
            policy.must(count == 0 || count >= old_count, why);
        }
    }
    for address in spec.field("clusterIPs").items().skip(spec.value()["ipFamilies"].items().len()) {
        if let Some(family) = ip::parse(address.text()).map(Family::of) {
            address.must(served.contains(&family), format_args!("{} is not configured on this cluster", family.name()));
        }
    }
}

fn validate_served(spec: Field, served: &[Family]) {
    let policy = spec.field("ipFamilyPolicy");
    let why = "this cluster is not configured for dual-stack services";
    policy.must(policy.text() != REQUIRE_DUAL_STACK || served.len() > 1, why);
    for family in spec.field("ipFamilies").items() {
        family.must(served.iter().any(|each| each.name() == family.text()), "not configured on this cluster");
    }
}

fn check(spec: &Value, old: Option<&Value>, rules: impl FnOnce(Field)) -> Result<(), Vec<FieldError>> {
    let report = Report::default();
    rules(report.root(spec, old).called("spec"));
    let (errors, _) = report.finish();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
