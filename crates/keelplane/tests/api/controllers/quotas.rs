//! Counting what ResourceQuotas cap.

use futures_util::future::join_all;
use keelplane_object::{Value, value};

use crate::support::{
    CONFIGMAPS, MERGE_PATCH, Plane,
    custom::{GADGETS, definition, gadget, version},
    named,
    reconciled::PODS,
};

const QUOTAS: &str = "/api/v1/namespaces/default/resourcequotas";
const QUOTA: &str = "/api/v1/namespaces/default/resourcequotas/cap";

async fn add_quota(plane: &Plane, spec: Value) {
    plane.post(QUOTAS, &value!({"metadata": {"name": "cap"}, "spec": spec})).await.expect(201);
}

async fn until_used(plane: &Plane, used: Value) {
    plane.until(QUOTA, |quota| quota["status"]["used"] == used).await;
}

#[tokio::test]
async fn concurrent_writers_get_just_what_is_left_and_a_deletion_frees_room() {
    let plane = Plane::running("resourcequota").await;
    plane.post(CONFIGMAPS, &named("early")).await.expect(201);
    add_quota(&plane, value!({"hard": {"configmaps": "9", "resourcequotas": "1"}})).await;
    until_used(&plane, value!({"configmaps": "1", "resourcequotas": "1"})).await;

    let generated = value!({"metadata": {"generateName": "late-"}});
    let answers = join_all((0..24).map(|_| async { plane.post(CONFIGMAPS, &generated).await.code })).await;
    assert_eq!(answers.iter().filter(|&&code| code == 201).count(), 8);

    plane.delete(&format!("{CONFIGMAPS}/early")).await.expect(200);
    until_used(&plane, value!({"configmaps": "8", "resourcequotas": "1"})).await;
    plane.patch(QUOTA, MERGE_PATCH, &value!({"spec": {"hard": {"configmaps": null}}})).await.expect(200);
    until_used(&plane, value!({"resourcequotas": "1"})).await;
}

#[tokio::test]
async fn a_pod_gives_its_share_back_when_it_ends_or_leaves_the_scope() {
    let plane = Plane::running("resourcequota").await;
    let mut pods = Vec::new();
    for (name, memory) in [("small", "64Mi"), ("medium", "128Mi"), ("large", "1Gi")] {
        let main = value!({"name": "main", "image": "app", "resources": {"limits": {"memory": memory}}});
        let pod = value!({"metadata": {"name": name}, "spec": {"containers": [main]}});
        pods.push(plane.post(PODS, &pod).await.expect(201));
    }
    add_quota(&plane, value!({"hard": {"limits.memory": "2Gi"}, "scopes": ["NotTerminating"]})).await;
    until_used(&plane, value!({"limits.memory": "1216Mi"})).await;
    plane.report(&pods[0], value!({"phase": "Failed"})).await;
    until_used(&plane, value!({"limits.memory": "1152Mi"})).await;
    let deadline = value!({"spec": {"activeDeadlineSeconds": 60}});
    plane.patch(&format!("{PODS}/medium"), MERGE_PATCH, &deadline).await.expect(200);
    until_used(&plane, value!({"limits.memory": "1Gi"})).await;
}

#[tokio::test]
async fn a_custom_kind_is_counted_once_it_is_served() {
    let plane = Plane::running("resourcequota").await;
    add_quota(&plane, value!({"hard": {"count/gadgets.test.io": "1", "pods": "1"}})).await;
    until_used(&plane, value!({"pods": "0"})).await;
    plane.define(&definition("Gadget", [version("v1", &value!({"type": "object"}))])).await;
    until_used(&plane, value!({"count/gadgets.test.io": "0", "pods": "0"})).await;

    plane.post(GADGETS, &gadget("first", &Value::object())).await.expect(201);
    plane.post(GADGETS, &gadget("second", &Value::object())).await.expect(403);
    plane.delete(&format!("{GADGETS}/first")).await.expect(200);
    until_used(&plane, value!({"count/gadgets.test.io": "0", "pods": "0"})).await;
}
