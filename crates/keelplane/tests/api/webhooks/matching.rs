//! Which writes a webhook sees.

use super::*;

#[tokio::test]
async fn rules_selectors_and_conditions_choose_the_writes() {
    let (plane, peer) = (Plane::start().await, serve(|_, _| deny("seen")).await);
    let rule = |fields: &str| format!("rules: [{{apiVersions: ['*'], {fields}}}]");
    let condition = |expression: &str| format!("matchConditions: [{{name: only, expression: \"{expression}\"}}]");
    let sent = value!({"metadata": {"name": "a", "labels": {"tier": "web"}}});
    for (fields, code) in [
        ("rules: []".to_owned(), 201),
        (rule("operations: [UPDATE], apiGroups: [''], resources: ['*']"), 201),
        (rule("operations: ['*'], apiGroups: [apps], resources: ['*']"), 201),
        (rule("operations: ['*'], apiGroups: [''], resources: ['*/status']"), 201),
        (rule("operations: ['*'], apiGroups: [''], resources: ['configmaps/*']"), 400),
        (rule("operations: ['*'], apiGroups: [''], resources: [configmaps], scope: Cluster"), 201),
        (rule("operations: ['*'], apiGroups: [''], resources: [configmaps], scope: Namespaced"), 400),
        ("objectSelector: {matchLabels: {tier: web}}".into(), 400),
        ("objectSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}".into(), 201),
        ("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}".into(), 400),
        ("namespaceSelector: {matchLabels: {tier: web}}".into(), 201),
        (condition("request.dryRun && oldObject == null"), 400),
        (condition("object.metadata.name == 'b'"), 201),
        (condition("object.data.size == 'big'"), 403),
        (format!("failurePolicy: Ignore, {}", condition("object.data.size == 'big'")), 201),
    ] {
        configure(&plane, VALIDATING, "choosy", [hook(&peer, "choosy", "configmaps", &fields)]).await;
        assert_eq!(plane.post(&format!("{CONFIGMAPS}?dryRun=All"), &sent).await.code, code, "{fields}");
    }
}

#[tokio::test]
async fn a_namespace_is_selected_by_its_own_labels_and_other_cluster_wide_objects_always() {
    let (plane, peer) = (Plane::start().await, serve(|_, _| deny("seen")).await);
    let (namespaces, guarded) = ("/api/v1/namespaces", value!({"metadata": {"name": "b", "labels": {"guard": "up"}}}));
    plane.post(namespaces, &guarded).await.expect(201);
    configure(
        &plane,
        VALIDATING,
        "guard",
        [hook(&peer, "guard", "*", "namespaceSelector: {matchLabels: {guard: up}}")],
    )
    .await;
    plane.post(namespaces, &named("a")).await.expect(201);
    plane
        .patch(&format!("{namespaces}/a"), MERGE_PATCH, &from_yaml("metadata: {labels: {guard: up}}"))
        .await
        .expect(400);
    plane.delete(&format!("{namespaces}/b")).await.expect(400);
    plane.post("/api/v1/nodes", &named("a")).await.expect(400);
}
