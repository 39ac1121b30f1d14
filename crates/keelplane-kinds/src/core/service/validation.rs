//! The faults and warnings of a Service.

use std::collections::HashSet;

use keelplane_object::{
    Fault, FieldError,
    check::{self, Field},
    ip::Cidr,
    names,
};

use super::{
    CLUSTER_IP, EXTERNAL_NAME, LOAD_BALANCER, NODE_PORT, TRAFFIC_POLICIES, addresses, has_cluster_ips,
    has_health_check, has_node_ports, is_external, is_headless, is_load_balancer,
};
use crate::networking::rules::{self, PROTOCOLS};

const MAX_AFFINITY_SECONDS: i64 = 24 * 60 * 60;
const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const TOPOLOGY_HINTS: &str = "service.kubernetes.io/topology-aware-hints";
const TOPOLOGY_MODE: &str = "service.kubernetes.io/topology-mode";
const LOAD_BALANCER_ONLY: &str = "may only be used when `type` is 'LoadBalancer'";

pub(super) fn validate(service: Field) {
    let (annotations, spec) = (service.field("metadata").field("annotations"), service.field("spec"));
    let (mode, hints) = (annotations.key(TOPOLOGY_MODE), annotations.key(TOPOLOGY_HINTS));
    let why = format_args!("must match annotations[{TOPOLOGY_HINTS}] when both are specified");
    mode.optional().must(!hints.is_set() || mode.value() == hints.value(), why);

    spec.field("type").one_of(&[CLUSTER_IP, EXTERNAL_NAME, LOAD_BALANCER, NODE_PORT]);
    if has_cluster_ips(spec.value()) {
        spec.field("ports").when(!is_headless_alone(spec)).required();
        for none in spec.field("clusterIPs").when(is_headless_alone(spec) && has_node_ports(spec.value())).items() {
            none.invalid(format_args!("may not be set to 'None' for {} services", spec.field("type").text()));
        }
        addresses::validate(spec);
    } else {
        external_name(spec);
    }
    ports(spec);
    check::labels(spec.field("selector"));
    spec.field("sessionAffinity").one_of(&["ClientIP", "None"]);
    let affinity = spec.field("sessionAffinityConfig").when(spec.field("sessionAffinity").text() == "ClientIP");
    affinity.field("clientIP").field("timeoutSeconds").in_range(1..=MAX_AFFINITY_SECONDS);
    for address in spec.field("externalIPs").items() {
        if address.ip().is_some() {
            rules::reachable_ip(address);
        }
    }
    source_ranges(spec, annotations.key(SOURCE_RANGES));
    spec.field("allocateLoadBalancerNodePorts").when(!is_load_balancer(spec.value())).absent(LOAD_BALANCER_ONLY);
    load_balancer_class(spec);
    traffic(spec);

    if let Some(old) = spec.old() {
        addresses::validate_change(spec, old);
        let class = spec.field("loadBalancerClass").when(is_load_balancer(old) && is_load_balancer(spec.value()));
        class.must(!class.is_changed(), "may not change once set");
        // Kubernetes checks the class a second time.
        load_balancer_class(spec);
        let port = spec.field("healthCheckNodePort").when(has_health_check(old) && has_health_check(spec.value()));
        port.when_new().forbidden("field is immutable");
    }
}

pub(super) fn validate_status(service: Field) {
    let points = service.field("status").field("loadBalancer").field("ingress");
    if !is_load_balancer(&service.value()["spec"]) {
        points.empty("may only be used when `spec.type` is 'LoadBalancer'");
        return;
    }
    for point in points.items() {
        rules::ingress_point(point);
        if point.value().has("ip") {
            point.field("ipMode").present().one_of(&["Proxy", "VIP"]);
        } else {
            point.field("ipMode").absent("may not be specified when `ip` is not set");
        }
    }
}

pub(super) fn warn(service: Field) {
    let spec = service.field("spec");
    let hints = service.field("metadata").field("annotations").key(TOPOLOGY_HINTS).optional();
    hints.warn_plainly(format_args!("annotation {TOPOLOGY_HINTS} is deprecated, please use {TOPOLOGY_MODE} instead"));
    let (external, balancer) = (spec.field("externalIPs"), spec.field("loadBalancerIP"));
    spec.field("clusterIPs").items().chain(external.items()).chain([balancer]).for_each(Field::warn_of_odd_ip);
    spec.field("loadBalancerSourceRanges").items().for_each(Field::warn_of_odd_cidr);

    if is_headless(spec.value()) {
        let affinity = spec.field("sessionAffinity");
        for ignored in [balancer.optional(), external.optional(), affinity.when(affinity.text() != "None")] {
            ignored.warn_plainly(format_args!("{} is ignored for headless services", ignored.path()));
        }
    }
    if has_cluster_ips(spec.value()) {
        let name = spec.field("externalName").optional();
        name.warn_plainly("spec.externalName is ignored when spec.type is not \"ExternalName\"");
    } else {
        external.optional().warn_plainly("spec.externalIPs is ignored when spec.type is \"ExternalName\"");
    }
}

fn is_headless_alone(spec: Field) -> bool {
    is_headless(spec.value()) && spec.value()["clusterIPs"].items().len() == 1
}

fn external_name(spec: Field) {
    let why = "may not be set for ExternalName services";
    spec.field("clusterIPs").empty(why);
    spec.field("ipFamilies").empty(why);
    spec.field("ipFamilyPolicy").absent(why);
    let name = spec.field("externalName");
    match name.text().strip_suffix('.').unwrap_or(name.text()) {
        "" => name.fault(Fault::Required, ""),
        host => name.key_is(host, names::dns_subdomain),
    };
}

fn ports(spec: Field) {
    let ports = spec.field("ports");
    let (mut names, mut numbers, mut node_ports) = (HashSet::new(), HashSet::new(), HashSet::new());
    for port in ports.items() {
        let (name, protocol, node_port) = (port.field("name"), port.field("protocol"), port.field("nodePort"));
        name.when(ports.value().items().len() > 1).required();
        name.optional().is(names::dns_label).distinct(&mut names);
        port.distinct_by((protocol.text(), port.field("port").port().int()), &mut numbers);
        protocol.one_of(&PROTOCOLS);
        rules::port_number_or_name(port.field("targetPort"));
        port.field("appProtocol").optional().is(names::qualified_name);
        node_port.when(spec.value()["type"] == CLUSTER_IP).absent("may not be used when `type` is 'ClusterIP'");
        node_port.optional().distinct_by((protocol.text(), node_port.int()), &mut node_ports);
    }
}

/// The annotation is the older spelling of the field, and counts only without it.
fn source_ranges(spec: Field, annotation: Field) {
    let check = |at: Field, range: &str| {
        at.when(Cidr::parse(range.trim()).is_none())
            .report(|path| FieldError::invalid(path, range, "must be a valid CIDR value, (e.g. 10.9.8.0/24)"));
    };
    let ranges = spec.field("loadBalancerSourceRanges").called("LoadBalancerSourceRanges");
    let source = if ranges.is_set() { ranges } else { annotation };
    source.when(!is_load_balancer(spec.value())).absent(LOAD_BALANCER_ONLY);
    ranges.items().for_each(|range| check(range, range.text()));
    if !source.text().trim().is_empty() {
        source.text().split(',').for_each(|range| check(source, range));
    }
}

fn load_balancer_class(spec: Field) {
    let class = spec.field("loadBalancerClass").optional();
    if is_load_balancer(spec.value()) {
        class.is(names::qualified_name);
    } else {
        class.forbidden(LOAD_BALANCER_ONLY);
    }
}

fn traffic(spec: Field) {
    let (policy, port) = (spec.field("externalTrafficPolicy"), spec.field("healthCheckNodePort"));
    if is_external(spec.value()) {
        policy.required().one_of(&TRAFFIC_POLICIES);
    } else {
        policy.optional().invalid("may only be set for externally-accessible services");
    }
    if has_health_check(spec.value()) {
        port.required().port();
    } else {
        port.optional().invalid("may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'");
    }
    spec.field("internalTrafficPolicy").optional().one_of(&TRAFFIC_POLICIES);
    spec.field("trafficDistribution").optional().one_of(&["PreferClose", "PreferSameZone", "PreferSameNode"]);
}
