//! Pods, and what is done to them besides reading and writing.

mod commands;
mod connections;
mod life;
mod rules;

use keelplane_object::{Meta, Value, value, yaml};

use crate::support::{MERGE_PATCH, Plane, named};

const PODS: &str = "/api/v1/namespaces/default/pods";
const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

/// A plane that takes pods.
async fn start() -> Plane {
    let plane = Plane::start().await;
    plane.post("/api/v1/namespaces/default/serviceaccounts", &named("default")).await.expect(201);
    plane
}

/// The inside of a YAML flow mapping.
fn fields(text: &str) -> Value {
    yaml::parse(format!("{{{text}}}").as_bytes()).unwrap().value
}

/// Stores a pod with one container unless `spec` has its own, gives it `status`, and returns its path.
async fn given(plane: &Plane, name: &str, spec: &str, status: &str) -> String {
    let mut pod = value!({"metadata": {"name": name, "labels": {"team": "red"}}, "spec": fields(spec)});
    pod.object_mut("spec").set_default("containers", value!([{"name": "app", "image": "app:1"}]));
    let path = format!("{PODS}/{}", plane.post(PODS, &pod).await.expect(201).name());
    plane.patch(&format!("{path}/status"), MERGE_PATCH, &value!({"status": fields(status)})).await.expect(200);
    path
}
