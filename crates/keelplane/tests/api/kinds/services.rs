//! Service, Endpoints and EndpointSlice.

use keelplane_object::{Value, value};

use crate::support::{Cases, MERGE_PATCH, Plane};

const SERVICES: &str = "/api/v1/namespaces/default/services";
const PLAIN: &str = "{metadata: {name: till}, spec: {selector: {app: till}, ports: [{port: 8443}]}}";
const BALANCED: &str = "
metadata: {name: door}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, loadBalancerClass: test.io/door, ports: [{port: 25}]}";

/// The cells of an object's row, but for its age.
pub(super) async fn cells(plane: &Plane, path: &str) -> Vec<String> {
    let table = plane.get(path).header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io").await.expect(200);
    let named = table["columnDefinitions"].items().iter().zip(table["rows"][0]["cells"].texts());
    named.filter(|(column, _)| column["name"] != "Age").map(|(_, cell)| cell.to_owned()).collect()
}

#[tokio::test]
async fn a_service_is_defaulted_by_its_type() {
    let plane = Plane::start().await;
    let table = [
        ("", "type: ClusterIP, ports[0].targetPort: 8443, ipFamilies: [IPv4], externalTrafficPolicy: null"),
        ("sessionAffinity: ClientIP", "sessionAffinityConfig.clientIP.timeoutSeconds: 10800"),
        ("externalIPs: [203.0.113.9]", "externalTrafficPolicy: Cluster"),
        ("type: LoadBalancer", "allocateLoadBalancerNodePorts: true, internalTrafficPolicy: Cluster"),
        ("type: LoadBalancer, allocateLoadBalancerNodePorts: false", "ports[0].nodePort: null"),
        ("type: ExternalName, externalName: test.io.", "clusterIP: null, internalTrafficPolicy: null"),
        ("clusterIP: None", "clusterIPs: [None], ipFamilyPolicy: SingleStack"),
        ("clusterIP: None, selector: null", "ipFamilies: [IPv4, IPv6], ipFamilyPolicy: RequireDualStack"),
        ("ipFamilyPolicy: PreferDualStack", "ipFamilies: [IPv4]"),
    ];
    Cases::new(&plane, SERVICES, PLAIN).under("spec").defaults(&table).await;
}

#[tokio::test]
async fn a_new_service_is_validated() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, SERVICES, PLAIN).under("spec");
    let table = [
        ("ports: null", "ports Required"),
        ("ports: null, clusterIP: None", ""),
        ("ports[1].port: 8443", "ports[0].name Required, ports[1].name Required, ports[1] Duplicate"),
        (
            "ports[0].targetPort: '80', ports[0].protocol: QUIC",
            "ports[0].targetPort Invalid, ports[0].protocol NotSupported",
        ),
        ("ports[0].nodePort: 30050", "ports[0].nodePort Forbidden"),
        ("type: NodePort, clusterIP: None", "clusterIPs[0] Invalid"),
        ("type: ExternalName, clusterIP: 127.100.9.9", "clusterIPs Forbidden, externalName Required"),
        ("clusterIPs: [127.100.9.9]", "clusterIPs Invalid"),
        ("clusterIP: 127.100.255.255", "clusterIPs Invalid"),
        ("clusterIP: 'fd00::9'", "clusterIPs[0] Invalid"),
        ("ipFamilies: [IPv6]", "ipFamilies[0] Invalid"),
        ("ipFamilyPolicy: RequireDualStack", "ipFamilyPolicy Invalid"),
        ("externalIPs: [127.0.0.9]", "externalIPs[0] Invalid"),
        ("loadBalancerSourceRanges: [any]", "LoadBalancerSourceRanges Forbidden, LoadBalancerSourceRanges[0] Invalid"),
        (
            "healthCheckNodePort: 30050, loadBalancerClass: a",
            "healthCheckNodePort Invalid, loadBalancerClass Forbidden",
        ),
        ("trafficDistribution: Nearby", "trafficDistribution NotSupported"),
    ];
    cases.create(&table).await;
    let warned = [
        ("clusterIP: None", 0),
        ("clusterIP: None, sessionAffinity: ClientIP", 1),
        ("externalName: test.io, externalIPs: [203.0.113.009]", 2),
    ];
    cases.warnings(&warned).await;
}

#[tokio::test]
async fn an_update_keeps_what_was_allocated_unless_the_type_has_no_use_for_it() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, SERVICES, BALANCED);
    let table = [
        ("clusterIP: null, clusterIPs: null, healthCheckNodePort: null, ports[0].nodePort: null", ""),
        ("clusterIP: 127.100.0.9", "clusterIPs[0] Invalid"),
        ("healthCheckNodePort: 30050", "healthCheckNodePort Forbidden"),
        ("loadBalancerClass: test.io/gate", "loadBalancerClass Invalid"),
        ("type: ClusterIP", ""),
        ("type: ClusterIP, ports[0].nodePort: 30050", "ports[0].nodePort Forbidden"),
        ("type: ExternalName, externalName: test.io", ""),
    ];
    cases.under("spec").update(&table).await;
    let points = [
        ("ingress[0].ip: 203.0.113.9", ""),
        (
            "ingress[0]: {hostname: 203.0.113.9, ipMode: VIP}",
            "ingress[0].hostname Invalid, ingress[0].ipMode Forbidden",
        ),
    ];
    cases.under("status.loadBalancer").update_at("status", &points).await;
}

#[tokio::test]
async fn a_row_shows_where_a_service_is_reached() {
    let plane = Plane::start().await;
    let spec = value!({"type": "LoadBalancer", "clusterIP": "127.100.0.9", "ports": [{"port": 25, "nodePort": 30050}]});
    plane.post(SERVICES, &value!({"metadata": {"name": "door"}, "spec": spec})).await.expect(201);
    let path = format!("{SERVICES}/door");
    let pending = ["door", "LoadBalancer", "127.100.0.9", "<pending>", "25:30050/TCP", "<none>"];
    assert_eq!(cells(&plane, &path).await, pending);
    let status = value!({"status": {"loadBalancer": {"ingress": [{"hostname": "test.io"}, {"ip": "203.0.113.9"}]}}});
    plane.patch(&format!("{path}/status"), MERGE_PATCH, &status).await.expect(200);
    assert_eq!(cells(&plane, &path).await[3], "203.0.113.9,test.io");
}

#[tokio::test]
async fn endpoints_are_deprecated_and_hold_reachable_addresses() {
    const ENDPOINTS: &str = "/api/v1/namespaces/default/endpoints";
    let plane = Plane::start().await;
    let base = "{metadata: {name: till}, subsets: [{addresses: [{ip: 203.0.113.9}], ports: [{port: 25}]}]}";
    let cases = Cases::new(&plane, ENDPOINTS, base);
    let table = [
        ("subsets[0].addresses: null", "subsets[0] Required"),
        ("subsets[0].notReadyAddresses[0].ip: 'fe80::9'", "subsets[0].notReadyAddresses[0].ip Invalid"),
        (
            "subsets[0].ports[1]: {name: b, port: 0}",
            "subsets[0].ports[0].name Required, subsets[0].ports[1].port Invalid",
        ),
    ];
    cases.create(&table).await;
    cases.warnings(&[("", 1), ("subsets[0].addresses[0].ip: 203.0.113.009", 2)]).await;

    let ports =
        Value::from_iter(["a", "b"].into_iter().zip(1..).map(|(name, port)| value!({"name": name, "port": port})));
    let subset = value!({"addresses": [{"ip": "203.0.113.9"}, {"ip": "2001:db8::9"}], "ports": ports});
    plane.post(ENDPOINTS, &value!({"metadata": {"name": "till"}, "subsets": [subset]})).await.expect(201);
    let shown = "203.0.113.9:1,[2001:db8::9]:1,203.0.113.9:2 + 1 more...";
    assert_eq!(cells(&plane, &format!("{ENDPOINTS}/till")).await, ["till", shown]);
}

#[tokio::test]
async fn a_slice_holds_addresses_of_one_type() {
    let plane = Plane::start().await;
    let base = "{metadata: {name: till}, addressType: IPv6, endpoints: [{addresses: ['2001:db8::9']}], ports: [{}]}";
    let cases = Cases::new(&plane, "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", base);
    let dropped = "endpoints[0].deprecatedTopology: null, ports[0]: {name: '', protocol: TCP}";
    cases.defaults(&[("endpoints[0].deprecatedTopology: {zone: a}", dropped)]).await;
    let table = [
        ("addressType: IPv4", "endpoints[0].addresses Invalid"),
        ("addressType: FQDN, endpoints[0].addresses: [till]", "endpoints[0].addresses[0] Invalid"),
        ("endpoints[0].addresses: ['2001:DB8::9']", "endpoints[0].addresses[0] Invalid"),
        ("endpoints[0].hints.forNodes: [{name: a}, {name: a}]", "endpoints[0].hints.forNodes[1].name Duplicate"),
        ("ports[1].port: 25", "ports[1].name Duplicate"),
    ];
    cases.create(&table).await;
    cases.update(&[("addressType: IPv4", "addressType Invalid")]).await;
}
