//! Logs, exec and proxies, as far as the server takes them.

use keelplane_object::value;

use super::{PODS, given, start};

#[tokio::test]
async fn a_connection_is_checked_and_traced_to_its_far_end() {
    let plane = start().await;
    let status = value!({"addresses": [{"type": "InternalIP", "address": "127.0.0.9"}]});
    plane.post("/api/v1/nodes", &value!({"metadata": {"name": "one"}, "status": status})).await.expect(201);
    given(&plane, "waiting", "containers: [{name: a, image: i}, {name: b, image: i}]", "").await;
    given(&plane, "placed", "nodeName: one", "podIP: 127.0.0.7").await;
    given(&plane, "lost", "nodeName: gone", "").await;

    for (path, code, says) in [
        ("waiting/log?container=b", 204, ""),
        ("waiting/log", 400, "choose one of: [a b]"),
        ("waiting/attach?container=c", 400, "container c is not valid"),
        ("waiting/exec?container=a&command=ls", 400, "does not have a host assigned"),
        ("absent/log", 404, "not found"),
        ("lost/log", 404, "gone"),
        ("placed/log?tailLines=-1", 422, "tailLines"),
        ("placed/log/more", 404, "could not find"),
        ("placed/portforward?ports=80,65536", 400, "ports"),
        ("placed/portforward?ports=80,81", 503, "127.0.0.9 port 10250"),
        ("placed:80/proxy/a/b", 400, "address not allowed"),
        ("ftp:placed:80/proxy", 400, "invalid pod request"),
    ] {
        let path = format!("{PODS}/{path}");
        let answer = plane.get(&path).await;
        assert!(answer.code == code && answer.text().contains(says), "{path}: {} {}", answer.code, answer.text());
        plane.get(&path).user("alice").await.expect(403);
    }
    assert!(plane.get("/api/v1/nodes/https:one:99/proxy/metrics").await.text().contains("127.0.0.9 port 99"));
}

#[tokio::test]
async fn a_service_is_proxied_only_to_a_pod_that_has_the_address() {
    let plane = start().await;
    given(&plane, "till", "", "podIP: 192.0.2.7").await;
    let (services, endpoints) = ("/api/v1/namespaces/default/services", "/api/v1/namespaces/default/endpoints/shop");
    let service = value!({"metadata": {"name": "shop"}, "spec": {"ports": [{"name": "web", "port": 80}]}});
    plane.post(services, &service).await.expect(201);
    let refusal = async |port| plane.get(&format!("{services}/shop:{port}/proxy/")).await.expect(503).take("message");
    assert!(refusal("81").await.text().contains("no service port 81"));

    for (ip, says) in [("192.0.2.8", "no endpoints available"), ("192.0.2.7", "192.0.2.7 port 8080")] {
        let address = value!({"ip": ip, "targetRef": {"kind": "Pod", "namespace": "default", "name": "till"}});
        let subset = value!({"addresses": [address], "ports": [{"name": "web", "port": 8080}]});
        assert!(plane.put(endpoints, &value!({"metadata": {"name": "shop"}, "subsets": [subset]})).await.code < 300);
        assert!(refusal("80").await.text().contains(says), "{ip}");
    }
}
