use keelplane_object::value;

use crate::support::{Cases, Plane};

const ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/roles";
const BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings";
const CLUSTER_ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
const CLUSTER_BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";

const ROLE: &str = "{metadata: {name: 'Team:reader'}, rules: [{verbs: [get], apiGroups: [''], resources: [pods]}]}";
const BINDING: &str = "
metadata: {name: readers}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: crawler, namespace: search}, {kind: User, name: ida}, {kind: User, name: joe}]";

#[tokio::test]
async fn a_rule_is_for_resources_or_for_urls() {
    let plane = Plane::start().await;
    let urls = "rules[0]: {verbs: [get], nonResourceURLs: [/logs]}";
    Cases::new(&plane, ROLES, ROLE)
        .create(&[
            ("rules: null", ""),
            ("rules[0]: {}", "rules[0].verbs Required, rules[0].apiGroups Required, rules[0].resources Required"),
            (urls, "rules[0].nonResourceURLs Invalid"),
            ("metadata.name: a%b", "metadata.name Invalid"),
        ])
        .await;
    Cases::new(&plane, CLUSTER_ROLES, ROLE)
        .create(&[
            (urls, ""),
            ("rules[0].nonResourceURLs: [/logs]", "rules[0].nonResourceURLs Invalid"),
            ("aggregationRule: {}", "aggregationRule.clusterRoleSelectors Required"),
            (
                "aggregationRule.clusterRoleSelectors[0].matchExpressions: [{key: a, operator: In}]",
                "aggregationRule.clusterRoleSelectors[0] Invalid, \
                 aggregationRule.clusterRoleSelectors[0].matchExpressions[0].values Required",
            ),
        ])
        .await;
}

#[tokio::test]
async fn a_binding_names_a_role_and_subjects_that_fit_its_scope() {
    let plane = Plane::start().await;
    let (local, global) = (Cases::new(&plane, BINDINGS, BINDING), Cases::new(&plane, CLUSTER_BINDINGS, BINDING));
    let group = "rbac.authorization.k8s.io";
    local.defaults(&[("", &format!("roleRef.apiGroup: {group}, subjects[0].apiGroup: null"))]).await;
    local.defaults(&[("subjects[1].kind: Group", &format!("subjects[1].apiGroup: {group}"))]).await;
    local
        .create(&[
            ("roleRef.kind: Role, subjects[0].namespace: null", ""),
            (
                "roleRef: {apiGroup: apps}",
                "roleRef.apiGroup NotSupported, roleRef.kind NotSupported, roleRef.name Required",
            ),
            (
                "subjects[0].name: Crawler, subjects[0].apiGroup: v1",
                "subjects[0].name Invalid, subjects[0].apiGroup NotSupported",
            ),
            ("subjects[1]: {}", "subjects[1].name Required, subjects[1].kind NotSupported"),
        ])
        .await;
    global
        .create(&[(
            "roleRef.kind: Role, subjects[0].namespace: null",
            "roleRef.kind NotSupported, subjects[0].namespace Required",
        )])
        .await;
    local.update(&[("subjects: null", ""), ("roleRef.name: edit", "roleRef Invalid")]).await;

    let table = plane.get(BINDINGS).header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io").await.expect(200);
    let cells = table["rows"][0]["cells"].items();
    assert_eq!(cells[1], "ClusterRole/view");
    assert_eq!(&cells[3..], value!(["ida, joe", "", "search/crawler"]).items());
}
