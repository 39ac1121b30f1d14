use keelplane_object::value;

use crate::support::*;

const NAMESPACES: &str = "/api/v1/namespaces";

#[tokio::test]
async fn the_system_namespaces_exist_and_stay() {
    let plane = Plane::start().await;
    let all = plane.get(NAMESPACES).await.expect(200);
    assert_eq!(names(&all), ["default", "kube-node-lease", "kube-public", "kube-system"]);
    plane.delete(&format!("{NAMESPACES}/default")).await.expect(403);
}

#[tokio::test]
async fn a_namespace_takes_objects_only_while_it_is_active() {
    let plane = Plane::start().await;
    let (namespace, contents) = (format!("{NAMESPACES}/demo"), format!("{NAMESPACES}/demo/configmaps"));
    plane.post(&contents, &named("a")).await.expect(404);
    plane.post(NAMESPACES, &named("demo")).await.expect(201);
    plane.post(&contents, &named("a")).await.expect(201);

    let mut terminating = plane.delete(&namespace).await.expect(200);
    assert_eq!(terminating["status"]["phase"], "Terminating");
    let refusal = plane.post(&contents, &named("b")).await.expect(403);
    assert_eq!(refusal["details"]["causes"][0]["reason"], "NamespaceTerminating");

    terminating.set("spec", value!({}));
    plane.put(&format!("{namespace}/finalize"), &terminating).await.expect(200);
    plane.get(&namespace).await.expect(404);
}
