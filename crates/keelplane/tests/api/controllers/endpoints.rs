//! Endpoints, EndpointSlices and mirroring.

use keelplane_object::{Meta, Value, value};

use crate::support::{MERGE_PATCH, Plane, reconciled::PODS};

const SERVICES: &str = "/api/v1/namespaces/default/services";
const ENDPOINTS: &str = "/api/v1/namespaces/default/endpoints";
const SLICES: &str =
    "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?labelSelector=kubernetes.io/service-name=shop";

/// A plane with a headless Service `shop`, so that there is no cluster IP.
async fn with_service(mut spec: Value) -> Plane {
    let plane = Plane::running("endpoint,endpointslice,endpointslicemirroring").await;
    spec.set("clusterIP", "None");
    let service = value!({"metadata": {"name": "shop", "labels": {"tier": "front"}}, "spec": spec});
    plane.post(SERVICES, &service).await.expect(201);
    plane
}

async fn add_node(plane: &Plane) {
    let node = value!({"metadata": {"name": "rack", "labels": {"topology.kubernetes.io/zone": "north"}}});
    plane.post("/api/v1/nodes", &node).await.expect(201);
}

/// A ready pod of `shop`, with a port named `web`.
async fn add_pod(plane: &Plane, name: &str, address: &str, port: i64) -> Value {
    let container = value!({"name": "main", "image": "shop", "ports": [{"name": "web", "containerPort": port}]});
    let spec = value!({"nodeName": "rack", "hostname": name, "subdomain": "shop", "containers": [container]});
    let pod = value!({"metadata": {"name": name, "labels": {"app": "shop"}}, "spec": spec});
    let pod = plane.post(PODS, &pod).await.expect(201);
    plane.report(&pod, value!({"podIP": address, "podIPs": [{"ip": address}]})).await;
    plane.make_ready(&pod).await;
    pod
}

/// Waits until the slices hold just these lines of `ADDRESS:PORTS CONDITIONS`, and returns them.
async fn until_sliced(plane: &Plane, wanted: &[&str]) -> Vec<Value> {
    let is_wanted = |list: &Value| {
        let mut lines = Vec::new();
        for slice in list["items"].items() {
            let ports: Vec<_> = slice["ports"].items().iter().map(|port| port["port"].to_string()).collect();
            for endpoint in slice["endpoints"].items() {
                let held = endpoint["conditions"].entries().filter(|(_, holds)| holds.is_true());
                let held: String = held.map(|(name, _)| format!(" {name}")).collect();
                lines.push(format!("{}:{}{held}", endpoint["addresses"][0].text(), ports.join(",")));
            }
        }
        lines.sort();
        lines == wanted
    };
    plane.until(SLICES, is_wanted).await["items"].items().to_vec()
}

#[tokio::test]
async fn an_endpoint_follows_its_pod_and_its_node() {
    let spec = value!({"selector": {"app": "shop"}, "ports": [{"port": 80}], "trafficDistribution": "PreferSameNode"});
    let plane = with_service(spec).await;
    let (path, placeholder) = (format!("{ENDPOINTS}/shop"), plane.until_count(SLICES, 1).await.remove(0));
    let pod = add_pod(&plane, "a", "198.51.100.1", 81).await;
    let endpoints = plane.until(&path, |it| it["subsets"][0].has("addresses")).await;
    assert_eq!(endpoints["subsets"][0]["addresses"][0]["hostname"], "a");
    assert_eq!((endpoints.label("tier"), endpoints.label("service.kubernetes.io/headless")), (Some("front"), Some("")));
    until_sliced(&plane, &[]).await;

    add_node(&plane).await;
    let slice = until_sliced(&plane, &["198.51.100.1:80 ready serving"]).await.remove(0);
    assert_eq!(slice.uid(), placeholder.uid());
    assert_eq!(
        slice["endpoints"][0]["hints"],
        value!({"forZones": [{"name": "north"}], "forNodes": [{"name": "rack"}]})
    );

    plane.delete(&format!("{PODS}/a")).await.expect(200);
    let slices = until_sliced(&plane, &["198.51.100.1:80 serving terminating"]).await;
    assert!(!slices[0]["endpoints"][0].has("hints"));
    plane.until(&path, |it| !it.has("subsets")).await;
    plane.report(&pod, value!({"phase": "Succeeded"})).await;
    assert_eq!(until_sliced(&plane, &[]).await.len(), 1);
}

#[tokio::test]
async fn pods_are_grouped_by_what_their_ports_resolve_to() {
    let ports = value!([{"name": "web", "port": 80, "targetPort": "web"}, {"name": "admin", "port": 90}]);
    let plane = with_service(value!({"selector": {"app": "shop"}, "ports": ports})).await;
    add_node(&plane).await;
    add_pod(&plane, "a", "198.51.100.1", 81).await;
    add_pod(&plane, "b", "198.51.100.2", 82).await;
    let both = ["198.51.100.1:81,90 ready serving", "198.51.100.2:82,90 ready serving"];
    let slices = until_sliced(&plane, &both).await;
    let summary = |subset: &Value| (subset["ports"][0]["port"].int(), subset["addresses"].items().len());
    let is_grouped = |it: &Value| it["subsets"].items().iter().map(summary).eq([(81, 1), (90, 2), (82, 1)]);
    plane.until(&format!("{ENDPOINTS}/shop"), is_grouped).await;

    let slice = format!("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/{}", slices[0].name());
    plane.delete(&slice).await.expect(200);
    until_sliced(&plane, &both).await;
    let relabel = value!({"metadata": {"labels": {"app": "other"}}});
    plane.patch(&format!("{PODS}/a"), MERGE_PATCH, &relabel).await.expect(200);
    until_sliced(&plane, &both[1..]).await;
    plane.until_count(SLICES, 1).await;
}

#[tokio::test]
async fn endpoints_are_mirrored_by_family_until_they_opt_out() {
    let plane = with_service(value!({})).await;
    let subset = value!({
        "addresses": [{"ip": "198.51.100.1"}],
        "notReadyAddresses": [{"ip": "2001:db8::1"}],
        "ports": [{"port": 70}],
    });
    let metadata = value!({"name": "shop", "annotations": {"note": "kept"}});
    plane.post(ENDPOINTS, &value!({"metadata": metadata, "subsets": [subset]})).await.expect(201);
    let slices = until_sliced(&plane, &["198.51.100.1:70 ready", "2001:db8::1:70"]).await;
    assert_ne!(slices[0]["addressType"], slices[1]["addressType"]);
    assert_eq!(slices[0].annotation("note"), Some("kept"));
    assert_eq!(slices[0].controller().unwrap()["kind"], "Endpoints");

    let skip = value!({"metadata": {"labels": {"endpointslice.kubernetes.io/skip-mirror": "true"}}});
    plane.patch(&format!("{ENDPOINTS}/shop"), MERGE_PATCH, &skip).await.expect(200);
    plane.until_count(SLICES, 0).await;
}
