//! Where connections lead. Nothing here dials, so the addresses can be of other machines.

use keelplane_kinds::Connect;
use keelplane_object::{Meta, Value, value};
use keelplane_registry::{Api, Config, Kubelets, Query, Request, WriteOptions, outbound::Identity};
use keelplane_store::Store;

async fn start(kubelets: Kubelets) -> Api {
    let api = Api::start(Store::in_memory(Default::default()), Config { kubelets, ..Config::default() }).await.unwrap();
    create(&api, "serviceaccounts", value!({"metadata": {"name": "default"}})).await;
    api
}

fn request(api: &Api, plural: &str, name: &str, subresource: &str) -> Request {
    let namespace = if plural == "nodes" { "" } else { "default" };
    let mut request = api.own_request("", "v1", plural).unwrap().for_object(namespace, name);
    request.subresource = subresource.into();
    request
}

async fn create(api: &Api, plural: &str, object: Value) {
    api.create(&request(api, plural, "", ""), object, &WriteOptions::default()).await.unwrap();
}

async fn update(api: &Api, plural: &str, subresource: &str, object: Value) {
    let request = request(api, plural, object.name(), subresource);
    api.update(&request, object, &WriteOptions::default()).await.unwrap();
}

/// Where a proxy leads and whether the kubelet's credentials go there, or else why it leads nowhere.
async fn proxy(api: &Api, plural: &str, name: &str) -> String {
    match api.connect(&request(api, plural, name, "proxy"), Connect::Proxy, "", &Query::default()).await {
        Ok(connection) => {
            let destination = connection.unwrap().destination;
            let as_kubelet = if destination.identity == Identity::Kubelet { " as a kubelet's client" } else { "" };
            format!("{}{as_kubelet}", destination.target)
        }
        Err(status) => status.message,
    }
}

#[tokio::test]
async fn a_node_is_reached_at_its_preferred_address() {
    let api = start(Kubelets { address_types: vec!["ExternalIP".into(), "InternalIP".into()], port: 7000 }).await;
    let addresses =
        value!([{"type": "InternalIP", "address": "192.0.2.1"}, {"type": "ExternalIP", "address": "192.0.2.2"}]);
    create(&api, "nodes", value!({"metadata": {"name": "one"}, "status": {"addresses": addresses}})).await;
    assert_eq!(proxy(&api, "nodes", "one").await, "https://192.0.2.2:7000 as a kubelet's client");
    assert_eq!(proxy(&api, "nodes", "http:one:7000").await, "https://192.0.2.2:7000 as a kubelet's client");
    assert_eq!(proxy(&api, "nodes", "one:99").await, "http://192.0.2.2:99");
}

#[tokio::test]
async fn a_service_is_proxied_only_to_a_pod_that_has_the_address() {
    let api = start(Kubelets::default()).await;
    let spec = value!({"containers": [{"name": "app", "image": "app", "ports": [{"containerPort": 9000}]}]});
    let mut pod = value!({"metadata": {"name": "till"}, "spec": spec});
    create(&api, "pods", pod.clone()).await;
    pod.set("status", value!({"podIP": "192.0.2.7"}));
    update(&api, "pods", "status", pod).await;
    assert_eq!(proxy(&api, "pods", "till").await, "http://192.0.2.7:9000");
    assert_eq!(proxy(&api, "pods", "https:till:81").await, "https://192.0.2.7:81");

    let service = value!({"metadata": {"name": "shop"}, "spec": {"ports": [{"name": "web", "port": 80}]}});
    create(&api, "services", service).await;
    assert!(proxy(&api, "services", "shop:81").await.contains("no service port 81"));
    for (ip, says) in [("192.0.2.8", "no endpoints available"), ("192.0.2.7", "http://192.0.2.7:8080")] {
        let address = value!({"ip": ip, "targetRef": {"kind": "Pod", "namespace": "default", "name": "till"}});
        let subset = value!({"addresses": [address], "ports": [{"name": "web", "port": 8080}]});
        update(&api, "endpoints", "", value!({"metadata": {"name": "shop"}, "subsets": [subset]})).await;
        assert!(proxy(&api, "services", "shop:80").await.contains(says), "{ip}");
    }
}
