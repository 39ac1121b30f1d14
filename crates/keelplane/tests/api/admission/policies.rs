//! ValidatingAdmissionPolicy: what it decides, with which parameters, and what its status says.

use keelplane::ControlPlane;
use keelplane_object::{Value, value};

use super::{create, parse, try_out, warnings};
use crate::support::{Answer, Client, Plane, custom, eventually, named};

const POLICIES: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
const BINDINGS: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings";
const MERGE: &str = "application/merge-patch+json";

/// A policy that is about all writes of Secrets, unless `spec` has constraints.
fn policy(name: &str, spec: &str) -> Value {
    let mut spec = parse(spec);
    spec.set_default("matchConstraints", about("''", "v1", "secrets"));
    value!({"metadata": {"name": name}, "spec": spec})
}

fn about(group: &str, version: &str, resource: &str) -> Value {
    let rule = format!("apiGroups: [{group}], apiVersions: [{version}], resources: [{resource}], operations: ['*']");
    value!({"resourceRules": [(parse(&rule))]})
}

fn denying_everything() -> Value {
    let mut policy = policy("p", "validations: [{expression: 'false'}]");
    policy.object_mut("spec").set("matchConstraints", about("'*'", "'*'", "'*/*'"));
    policy
}

/// A binding of the policy of the same name, which denies unless `spec` has actions.
fn binding(name: &str, spec: &str) -> Value {
    let mut spec = parse(spec);
    spec.set_default("policyName", name);
    spec.set_default("validationActions", value!(["Deny"]));
    value!({"metadata": {"name": name}, "spec": spec})
}

async fn enforce(client: &Client, policy: &Value, bound: &str) {
    client.post(POLICIES, policy).await.expect(201);
    client.post(BINDINGS, &binding(policy["metadata"]["name"].text(), bound)).await.expect(201);
}

#[track_caller]
fn assert_denied(answer: &Answer, code: u16, why: &str) {
    let status = answer.expect(code);
    assert!(status["message"].text().contains(why), "expected {why}: {status}");
}

/// Each row is a policy, its binding, and the code and some words of the answer to a new Secret.
#[tokio::test]
async fn a_policy_decides_as_soon_as_it_is_bound() {
    let (broken, warn) = ("{expression: 'object.none == 1'}", "validationActions: [Warn]");
    let config_map = "validations: [{expression: 'false'}], paramKind: {apiVersion: v1, kind: ConfigMap}";
    let absent = |action| format!("paramRef: {{name: absent, parameterNotFoundAction: {action}}}");
    let asks = r#"authorizer.requestResource.check("create").allowed()"#;
    let table: [(&str, &str, u16, &str); _] = [
        (
            "validations: [{expression: '1 > 2'}]",
            "",
            422,
            "'p' with binding 'p' denied request: failed expression: 1 > 2",
        ),
        ("validations: [{expression: 'false', reason: Forbidden, message: nope}]", "", 403, "request: nope"),
        ("validations: [{expression: 'false', messageExpression: 'request.name + \"!\"'}]", "", 422, "request: key!"),
        (r#"validations: [{expression: 'false', message: flat, messageExpression: '"a\nb"'}]"#, "", 422, ": flat"),
        ("validations: [{expression: 'false'}]", "validationActions: [Audit]", 201, ""),
        ("validations: [{expression: 'false'}]", "matchResources: {objectSelector: {matchLabels: {a: b}}}", 201, ""),
        ("validations: [{expression: 'namespaceObject.status.phase == \"Active\" && oldObject == null'}]", "", 201, ""),
        (&format!("validations: [{broken}]"), "", 422, "resulted in error: no such key: none"),
        (&format!("validations: [{broken}], failurePolicy: Ignore"), "", 201, ""),
        (&format!("validations: [{broken}, {{expression: 'false'}}], failurePolicy: Ignore"), "", 422, ": false"),
        (
            "variables: [{name: a, expression: object.none}, {name: b, expression: '2'}, \
             {name: c, expression: 'variables.b * 2'}], \
             validations: [{expression: 'has(variables.a) && variables.?c.orValue(0) == 4'}]",
            "",
            201,
            "",
        ),
        (
            "variables: [{name: a, expression: object.none}], validations: [{expression: 'variables.a == 1'}]",
            "",
            422,
            "fails to evaluate: no such key: none",
        ),
        (
            "matchConditions: [{name: a, expression: 'object.none == 1'}, {name: b, expression: 'false'}], \
             validations: [{expression: 'false'}]",
            "",
            201,
            "",
        ),
        (
            "matchConditions: [{name: a, expression: 'object.none == 1'}], validations: [{expression: 'true'}]",
            "",
            422,
            "none",
        ),
        (&format!("validations: [{{expression: '{asks}'}}]"), "", 201, ""),
        (
            r#"validations: [{expression: 'authorizer.serviceAccount("a", "b").path("/logs").check("get").allowed()'}]"#,
            "",
            422,
            "failed expression",
        ),
        (&format!("auditAnnotations: [{{key: a, valueExpression: 'string({asks})'}}]"), warn, 422, "not available"),
        (config_map, &absent("Allow"), 201, ""),
        (config_map, &format!("{}, {warn}", absent("Deny")), 422, "failed to configure binding: no params found"),
        (&format!("{config_map}, failurePolicy: Ignore"), &absent("Deny"), 201, ""),
        (&config_map.replace("ConfigMap", "Nothing"), "", 422, "'p' denied request: failed to configure policy"),
        (
            &config_map.replace("ConfigMap", "Node"),
            "paramRef: {name: a, namespace: b, parameterNotFoundAction: Allow}",
            422,
            "must not be provided",
        ),
    ];
    let plane = Plane::start().await;
    for (spec, bound, code, words) in table {
        enforce(&plane, &policy("p", spec), bound).await;
        let answer = try_out(&plane, "secrets", &named("key")).await;
        assert!(answer.code == code && answer.text().contains(words), "{spec}, {bound}: {}", answer.text());
        plane.delete(&format!("{BINDINGS}/p")).await.expect(200);
        try_out(&plane, "secrets", &named("key")).await.expect(201);
        plane.delete(&format!("{POLICIES}/p")).await.expect(200);
    }
}

#[tokio::test]
async fn every_parameter_is_tried_and_warnings_outlast_a_denial() {
    let plane = Plane::start().await;
    let spec = "paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: \
                'object.metadata.name != params.data.name', messageExpression: '\"see \" + params.metadata.name'}]";
    let select =
        |tier| format!("paramRef: {{selector: {{matchLabels: {{tier: {tier}}}}}, parameterNotFoundAction: Allow}}");
    enforce(&plane, &policy("names", spec), &select("hard")).await;
    let soft = binding("soft", &format!("policyName: names, validationActions: [Warn], {}", select("soft")));
    plane.post(BINDINGS, &soft).await.expect(201);
    for (name, tier, taken) in [("a", "hard", "root"), ("b", "hard", "admin"), ("c", "soft", "admin")] {
        let param = value!({"metadata": {"name": name, "labels": {"tier": tier}}, "data": {"name": taken}});
        create(&plane, "configmaps", &param).await.expect(201);
    }

    let answer = try_out(&plane, "secrets", &named("admin")).await;
    assert_denied(&answer, 422, "see b");
    assert!(matches!(warnings(&answer)[..], [only] if only.contains("with binding 'soft': see c")));
    plane.post("/api/v1/namespaces/kube-public/secrets", &named("admin")).await.expect(201);
    plane.delete("/api/v1/namespaces/default/configmaps/b").await.expect(200);
    try_out(&plane, "secrets", &named("admin")).await.expect(201);
}

#[tokio::test]
async fn a_policy_sees_the_version_that_it_names() {
    let plane = Plane::start().await;
    let mut policy = policy("p", "validations: [{expression: 'object.spec.targetCPUUtilizationPercentage < 50'}]");
    policy.object_mut("spec").set("matchConstraints", about("autoscaling", "v1", "horizontalpodautoscalers"));
    enforce(&plane, &policy, "").await;
    let scaler = parse(
        "metadata: {name: a}, spec: {maxReplicas: 2, scaleTargetRef: {kind: Deployment, name: a, apiVersion: apps/v1}}",
    );
    let answer = plane.post("/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers", &scaler).await;
    assert_denied(&answer, 422, "failed expression");
}

#[tokio::test]
async fn a_policy_that_denies_everything_can_be_repaired() {
    let plane = Plane::start().await;
    enforce(&plane, &denying_everything(), "").await;
    try_out(&plane, "configmaps", &named("a")).await.expect(422);
    plane.post("/apis/authentication.k8s.io/v1/selfsubjectreviews", &value!({})).await.expect(201);

    let repair = value!({"spec": {"validations": [{"expression": "true"}]}});
    plane.patch(&format!("{POLICIES}/p"), MERGE, &repair).await.expect(200);
    try_out(&plane, "configmaps", &named("a")).await.expect(201);
}

#[tokio::test]
async fn the_plugin_can_be_disabled() {
    let plane = Plane::start_with(ControlPlane::builder().admission_plugin("ValidatingAdmissionPolicy", false)).await;
    enforce(&plane, &policy("p", "validations: [{expression: 'false'}]"), "").await;
    try_out(&plane, "secrets", &named("a")).await.expect(201);
}

#[tokio::test]
async fn variables_nest_only_as_deep_as_the_stack_allows() {
    let plane = Plane::start().await;
    let chain = |length: usize| {
        let links = (1..length).map(|at| format!("{{name: v{at}, expression: variables.v{}}}", at - 1));
        let (links, last) = (links.collect::<Vec<_>>().join(", "), length - 1);
        let spec = format!("variables: [{{name: v0, expression: 'false'}}, {links}]");
        policy("p", &format!("{spec}, validations: [{{expression: variables.v{last}}}]"))
    };
    assert_denied(&plane.post(POLICIES, &chain(130)).await, 422, "nests more than 250 deep");
    enforce(&plane, &chain(124), "").await;
    assert_denied(&try_out(&plane, "secrets", &named("a")).await, 422, "failed expression");
}

#[tokio::test]
async fn only_a_reader_of_parameters_may_name_them() {
    let plane = Plane::start().await;
    let rule = |fields| [parse(fields)];
    plane.grant("", "author", rule("apiGroups: [admissionregistration.k8s.io], resources: ['*'], verbs: ['*']")).await;
    let policy = policy("p", "paramKind: {apiVersion: v1, kind: Secret}, validations: [{expression: 'true'}]");
    let binding = binding("p", "paramRef: {name: key, namespace: default, parameterNotFoundAction: Deny}");

    assert_denied(&plane.post(POLICIES, &policy).user("alice").await, 422, "spec.paramKind: Forbidden");
    plane.post(POLICIES, &policy).await.expect(201);
    let unrelated = value!({"spec": {"failurePolicy": "Ignore"}});
    plane.patch(&format!("{POLICIES}/p"), MERGE, &unrelated).user("alice").await.expect(200);
    assert_denied(&plane.post(BINDINGS, &binding).user("alice").await, 422, "spec.paramRef: Forbidden");
    plane.grant("default", "reader", rule("apiGroups: [''], resources: [secrets], verbs: [get]")).await;
    plane.post(BINDINGS, &binding).user("alice").await.expect(201);
}

#[tokio::test]
async fn the_status_warns_of_fields_that_a_kind_lacks() {
    let plane = Plane::start().await;
    let mut watch = plane.watch(&format!("{POLICIES}?watch=true")).await;
    let mut status_at = async |generation: i64| loop {
        let mut policy = eventually(watch.event()).await.take("object");
        if policy.at("status.observedGeneration").int() == generation {
            return policy.take("status");
        }
    };
    let spec = "validations: [{expression: 'object.type != \"\"'}, {expression: 'object.spec.replicas > 1'}]";
    plane.post(POLICIES, &policy("p", spec)).await.expect(201);
    let warning = "/v1, Kind=Secret: ERROR: <input>:1:7: undefined field 'spec'\n";
    let expected = value!([{"fieldRef": "spec.validations[1].expression", "warning": warning}]);
    assert_eq!(status_at(1).await.at("typeChecking.expressionWarnings"), &expected);

    let repair = value!({"spec": {"validations": [{"expression": "has(object.data)"}]}});
    plane.patch(&format!("{POLICIES}/p"), MERGE, &repair).await.expect(200);
    assert!(status_at(2).await.at("typeChecking.expressionWarnings").is_null());
}

#[tokio::test]
async fn a_custom_kind_is_checked_with_all_its_metadata() {
    let plane = Plane::start().await;
    let schema = parse("type: object, properties: {size: {type: integer}}");
    plane.define(&custom::definition("Gadget", [custom::version("v1", &schema)])).await;
    let spec = "paramKind: {apiVersion: test.io/v1, kind: Gadget}, validations: [\
                {expression: 'object.metadata.labels.a == params.metadata.namespace'}, \
                {expression: 'object.spec.size > 1', messageExpression: 'string(params.spec.colour)'}]";
    let mut policy = policy("p", spec);
    policy.object_mut("spec").set("matchConstraints", about("test.io", "v1", "gadgets"));
    let mut watch = plane.watch(&format!("{POLICIES}?watch=true")).await;
    plane.post(POLICIES, &policy).await.expect(201);

    assert_eq!(watch.event().await["type"], "ADDED");
    let checked = watch.event().await;
    let warnings = checked.at("object.status.typeChecking.expressionWarnings").items();
    assert!(matches!(warnings, [only] if only["fieldRef"] == "spec.validations[1].messageExpression"), "{checked}");
}

#[tokio::test]
async fn a_policy_that_denies_everything_does_not_stop_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let builder = ControlPlane::builder().data_dir(folder.path());
    let first = Plane::start_with(builder.clone()).await;
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:basic-user";
    first.delete(role).await.expect(200);
    enforce(&first, &denying_everything(), "").await;
    first.control.shutdown().await;

    let second = Plane::start_with(builder).await;
    second.get(role).await.expect(200);
    try_out(&second, "secrets", &named("a")).await.expect(422);
}
