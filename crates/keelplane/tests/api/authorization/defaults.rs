use keelplane::ControlPlane;
use keelplane_object::{Meta, Value, value};

use super::{binding, review, rule};
use crate::support::{MERGE_PATCH, Plane, rbac};

#[tokio::test]
async fn a_new_plane_has_the_roles_and_bindings_of_kubernetes() {
    let plane = Plane::start().await;
    let all = async |plural| plane.get(&format!("/apis/rbac.authorization.k8s.io/v1/{plural}")).await.expect(200);
    for (plural, objects, rules) in
        [("clusterroles", 68, 300), ("clusterrolebindings", 49, 0), ("roles", 7, 16), ("rolebindings", 7, 0)]
    {
        let list = all(plural).await;
        let found: usize = list["items"].items().iter().map(|each| each["rules"].items().len()).sum();
        assert_eq!((list["items"].items().len(), found), (objects, rules), "{plural}");
    }
    let edit = all("clusterroles/edit").await;
    assert_eq!(edit.label("rbac.authorization.k8s.io/aggregate-to-admin"), Some("true"));
    let selector = value!({"matchLabels": {"rbac.authorization.k8s.io/aggregate-to-edit": "true"}});
    assert_eq!(edit.at("aggregationRule.clusterRoleSelectors").items(), [selector]);

    let cleaner = "system:serviceaccount:kube-system:token-cleaner";
    assert_eq!(review(&plane, cleaner, "kube-system", "delete secrets").await["allowed"], true);
    plane.get("/apis").user("alice").await.expect(200);
    plane.anonymous().get("/apis").await.expect(403);
}

#[tokio::test]
async fn a_start_restores_what_was_lost_and_keeps_what_was_added() {
    let folder = tempfile::tempdir().unwrap();
    let start = || Plane::start_with(ControlPlane::builder().data_dir(folder.path()));
    let path = |plural, name| format!("{}/{name}", rbac("", plural));
    let plane = start().await;
    let edit =
        async |plural, name, patch: Value| plane.patch(&path(plural, name), MERGE_PATCH, &patch).await.expect(200);
    let untouched = plane.get(&path("roles", "system:node")).await.expect(200);
    edit("roles", "system:kube-dns", value!({"rules": [rule("list", "endpoints services kites", "")]})).await;
    edit("rolebindings", "system:discovery", value!({"subjects": [{"kind": "User", "name": "ida"}]})).await;
    let protected = value!({"annotations": {"rbac.authorization.kubernetes.io/autoupdate": "false"}});
    edit("roles", "system:heapster", value!({"metadata": protected, "rules": null})).await;
    plane.delete(&path("roles", "view")).await.expect(200);
    plane.delete(&path("rolebindings", "system:monitoring")).await.expect(200);
    let other = binding("system:monitoring", "ClusterRole", "view", value!({"kind": "User", "name": "ida"}));
    plane.post(&rbac("", "rolebindings"), &other).await.expect(201);
    plane.control.shutdown().await;

    let plane = start().await;
    let get = async |plural, name| plane.get(&path(plural, name)).await.expect(200);
    assert_eq!(get("roles", "system:node").await, untouched);
    let watching = |resource: &str| value!({"verbs": ["watch"], "apiGroups": [""], "resources": [resource]});
    assert_eq!(
        get("roles", "system:kube-dns").await["rules"].items()[1..],
        [watching("endpoints"), watching("services")]
    );
    let discovery = get("rolebindings", "system:discovery").await;
    let subjects: Vec<_> = discovery["subjects"].items().iter().map(|subject| subject["name"].text()).collect();
    assert_eq!(subjects, ["ida", "system:authenticated"]);
    assert!(get("roles", "system:heapster").await["rules"].is_empty());
    assert!(get("roles", "view").await.has("aggregationRule"));
    assert_eq!(get("rolebindings", "system:monitoring").await["roleRef"]["name"], "system:monitoring");
}
