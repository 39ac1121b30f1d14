//! Planes that run controllers: waiting for what they do, and playing the kubelet.

use std::time::Duration;

use keelplane::ControlPlane;
use keelplane_object::{Meta, Value, value};

use super::{Client, MERGE_PATCH, Plane};

pub(crate) const PODS: &str = "/api/v1/namespaces/default/pods";

const PATIENCE: Duration = Duration::from_secs(60);

impl Plane {
    /// A plane that runs these controllers, as `--controllers` names them. Pods need no ServiceAccount.
    pub(crate) async fn running(controllers: &str) -> Self {
        Self::start_with(ControlPlane::builder().controllers(controllers).admission_plugin("ServiceAccount", false))
            .await
    }
}

impl Client {
    /// Reads an object or a list until it is as wanted. What does not exist reads as null.
    pub(crate) async fn until(&self, path: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let started = tokio::time::Instant::now();
        loop {
            let answer = self.get(path).await;
            let found = if answer.code == 404 { Value::Null } else { answer.expect(200) };
            if wanted(&found) {
                return found;
            }
            assert!(started.elapsed() < PATIENCE, "gave up waiting for {path}, which is {found}");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    pub(crate) async fn until_gone(&self, path: &str) {
        self.until(path, Value::is_null).await;
    }

    /// Waits until a list has so many items, and returns them.
    pub(crate) async fn until_count(&self, path: &str, count: usize) -> Vec<Value> {
        self.until(path, |list| list["items"].items().len() == count).await["items"].items().to_vec()
    }

    /// Merges `status` into a pod's, as its kubelet would.
    pub(crate) async fn report(&self, pod: &Value, status: Value) {
        let path = format!("/api/v1/namespaces/{}/pods/{}/status", pod.namespace(), pod.name());
        self.patch(&path, MERGE_PATCH, &value!({"status": status})).await.expect(200);
    }

    /// Reports a pod as running, and ready since long ago.
    pub(crate) async fn make_ready(&self, pod: &Value) {
        let ready = value!({"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"});
        self.report(pod, value!({"phase": "Running", "conditions": [ready]})).await;
    }
}

/// A template for pods with the label `app`, and its selector.
pub(crate) fn workload_spec(app: &str, image: &str) -> Value {
    let pod =
        value!({"metadata": {"labels": {"app": app}}, "spec": {"containers": [{"name": "main", "image": image}]}});
    value!({"selector": {"matchLabels": {"app": app}}, "template": pod})
}
