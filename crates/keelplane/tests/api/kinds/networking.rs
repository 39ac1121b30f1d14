//! The group `networking.k8s.io`.

use keelplane_object::value;

use super::services::cells;
use crate::support::{Cases, Plane};

const INGRESSES: &str = "/apis/networking.k8s.io/v1/namespaces/default/ingresses";
const CLASSES: &str = "/apis/networking.k8s.io/v1/ingressclasses";
const INGRESS: &str = "
metadata: {name: till}
spec:
  rules:
  - host: '*.test.io'
    http: {paths: [{path: /pay, pathType: Exact, backend: {service: {name: till, port: {number: 8443}}}}]}";

#[tokio::test]
async fn an_ingress_routes_hosts_and_paths() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, INGRESSES, INGRESS);
    let table = [
        ("spec.rules: null", "spec Invalid"),
        ("spec.rules[0].host: 203.0.113.9", "spec.rules[0].host Invalid"),
        ("spec.tls[0].hosts: ['till.*.io']", "spec.tls[0].hosts[0] Invalid"),
        ("spec.defaultBackend.resource.kind: Page", "spec.defaultBackend.resource.name Required"),
    ];
    cases.create(&table).await;
    let routes = [
        ("path: 'pay//..'", "path Invalid, path Invalid, path Invalid"),
        ("path: null, pathType: ImplementationSpecific", ""),
        ("pathType: null, backend: {}", "pathType Required"),
        ("backend.service.port: {}", "backend Required"),
        ("backend.service.port.name: web", "backend Invalid"),
    ];
    cases.under("spec.rules[0].http.paths[0]").create(&routes).await;
    cases.warnings(&[("metadata.annotations: {kubernetes.io/ingress.class: old}", 1)]).await;
}

#[tokio::test]
async fn an_ingress_that_names_no_class_gets_the_default() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, INGRESSES, INGRESS);
    cases.defaults(&[("", "spec.ingressClassName: null")]).await;
    for (name, is_default) in [("door", "true"), ("gate", "false")] {
        let metadata =
            value!({"name": name, "annotations": {"ingressclass.kubernetes.io/is-default-class": is_default}});
        plane.post(CLASSES, &value!({"metadata": metadata, "spec": {"controller": "test.io/door"}})).await.expect(201);
    }
    let table = [
        ("", "spec.ingressClassName: door"),
        ("spec.ingressClassName: gate", "spec.ingressClassName: gate"),
        ("metadata.annotations: {kubernetes.io/ingress.class: old}", "spec.ingressClassName: null"),
    ];
    cases.defaults(&table).await;

    let rules = ["a", "b", "c", "d"].map(|host| value!({"host": host})).to_vec();
    plane.post(INGRESSES, &value!({"metadata": {"name": "till"}, "spec": {"rules": rules}})).await.expect(201);
    assert_eq!(cells(&plane, &format!("{INGRESSES}/till")).await, ["till", "door", "a,b,c + 1 more...", "", "80"]);
}

#[tokio::test]
async fn an_ingress_class_keeps_its_controller() {
    let plane = Plane::start().await;
    let base = "{metadata: {name: door}, spec: {controller: test.io/door, parameters: {kind: Hinge, name: left}}}";
    let cases = Cases::new(&plane, CLASSES, base).under("spec");
    let table = [
        ("controller: door", "controller Invalid"),
        ("parameters.namespace: default", "parameters.namespace Forbidden"),
        ("parameters.scope: Namespace", "parameters.namespace Required"),
    ];
    cases.create(&table).await;
    cases.update(&[("controller: test.io/gate", "controller Invalid"), ("parameters: null", "")]).await;
}

#[tokio::test]
async fn a_network_policy_names_peers_and_ports() {
    let plane = Plane::start().await;
    let base =
        "{metadata: {name: till}, spec: {egress: [{to: [{ipBlock: {cidr: 203.0.113.0/24}}], ports: [{port: 25}]}]}}";
    let cases = Cases::new(&plane, "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies", base).under("spec");
    cases.defaults(&[("", "policyTypes: [Ingress, Egress]"), ("egress: null", "policyTypes: [Ingress]")]).await;
    let table = [
        ("to[0]: {}", "to[0] Required"),
        ("to[0].podSelector: {}", "to[0] Forbidden"),
        ("to[0].ipBlock.except: [203.0.113.0/25, 203.0.113.0/24]", "to[0].ipBlock.except[1] Invalid"),
        ("ports[0].endPort: 24", "ports[0].endPort Invalid"),
        ("ports[0]: {port: smtp, endPort: 26}", "ports[0].endPort Invalid"),
    ];
    cases.under("egress[0]").create(&table).await;
    cases.update(&[("policyTypes: [Both]", "policyTypes[0] NotSupported, policyTypes[0] NotSupported")]).await;
}

#[tokio::test]
async fn addresses_and_ranges_are_canonical_and_immutable() {
    let plane = Plane::start().await;
    let base = "{metadata: {name: 'fd00::9'}, spec: {parentRef: {resource: doors, name: front}}}";
    let addresses = Cases::new(&plane, "/apis/networking.k8s.io/v1/ipaddresses", base);
    let table = [("metadata.name: 'fd00:0::9'", "metadata.name Invalid"), ("spec: {}", "spec.parentRef Required")];
    addresses.create(&table).await;
    addresses.update(&[("spec.parentRef.name: back", "spec.parentRef Invalid")]).await;

    let base = "{metadata: {name: more}, spec: {cidrs: [127.109.0.0/24]}}";
    let ranges = Cases::new(&plane, "/apis/networking.k8s.io/v1/servicecidrs", base).under("spec");
    ranges
        .create(&[("cidrs[0]: 127.109.0.9/24", "cidrs[0] Invalid"), ("cidrs[1]: 127.108.0.0/24", "cidrs Invalid")])
        .await;
    let unready = "status.conditions[0].type: Ready";
    Cases::new(&plane, "/apis/networking.k8s.io/v1/servicecidrs", base).defaults(&[(unready, unready)]).await;
    ranges.update(&[("cidrs[0]: 127.109.0.0/25", "cidrs[0] Invalid"), ("cidrs[1]: 'fd00::/112'", "")]).await;
}
