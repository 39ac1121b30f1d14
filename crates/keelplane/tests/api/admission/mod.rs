//! The admission plugins that judge pods, and the settings that choose plugins.

mod limit_ranges;
mod pod_defaults;
mod pod_security;
mod policies;
mod quotas;
mod settings;

use keelplane_object::{Value, value, yaml};

use crate::support::{Answer, Client, Plane, named};

const CORE: &str = "/api/v1/namespaces/default";
const PODS: &str = "/api/v1/namespaces/default/pods";

/// A plane in which pods can be created.
async fn start() -> Plane {
    let plane = Plane::start().await;
    create(&plane, "serviceaccounts", &named("default")).await.expect(201);
    plane
}

fn parse(fields: &str) -> Value {
    yaml::parse(format!("{{{fields}}}").as_bytes()).unwrap().value
}

/// A pod with these fields in its spec and in its one container.
fn pod(spec: &str, container: &str) -> Value {
    let (mut spec, mut container) = (parse(spec), parse(container));
    container.set("name", "app");
    container.set("image", "app:1");
    spec.set("containers", vec![container]);
    value!({"metadata": {"name": "web"}, "spec": spec})
}

fn claim(size: &str, spec: &str) -> Value {
    let spec = format!("accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size}}}}}, {spec}");
    value!({"metadata": {"name": "data"}, "spec": parse(&spec)})
}

async fn create(client: &Client, plural: &str, object: &Value) -> Answer {
    client.post(&format!("{CORE}/{plural}"), object).await
}

async fn try_out(client: &Client, plural: &str, object: &Value) -> Answer {
    client.post(&format!("{CORE}/{plural}?dryRun=All"), object).await
}

/// Asserts that a write was refused with these words, or accepted if there are none.
#[track_caller]
fn assert_verdict(answer: &Answer, refusal: &str) {
    if refusal.is_empty() {
        assert!(answer.code < 300, "{}", answer.text());
    } else {
        assert!(answer.code == 403, "expected {refusal}: {}", answer.text());
        let status = answer.expect(403);
        assert!(status["message"].text().contains(refusal), "expected {refusal}: {status}");
    }
}

fn warnings(answer: &Answer) -> Vec<&str> {
    answer.headers.get_all("warning").iter().map(|warning| warning.to_str().unwrap()).collect()
}
