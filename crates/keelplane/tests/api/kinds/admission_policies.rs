//! ValidatingAdmissionPolicy and its binding, as objects.

use crate::support::{Cases, Plane};

const POLICIES: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
const BINDINGS: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings";

const POLICY: &str = "
metadata: {name: replicas}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [UPDATE]}]
  validations: [{expression: 'object.spec.replicas < 9'}]
";

#[tokio::test]
async fn a_policy_is_defaulted_and_its_expressions_are_compiled() {
    let plane = Plane::start().await;
    let spec = Cases::new(&plane, POLICIES, POLICY).under("spec");
    spec.defaults(&[("", "failurePolicy: Fail, matchConstraints.matchPolicy: Equivalent")]).await;
    spec.create(&[
        ("matchConstraints: null", "matchConstraints Required"),
        ("validations: null", "validations Required, auditAnnotations Required"),
        ("paramKind: {apiVersion: a/b/c, kind: '1'}", "paramKind.apiVersion Invalid, paramKind.kind Invalid"),
        ("paramKind: {apiVersion: apps/}", "paramKind.apiVersion Invalid, paramKind.kind Required"),
        ("validations[0].expression: params == null", "validations[0].expression Invalid"),
        ("validations[0].expression: params == null, paramKind: {apiVersion: v1, kind: Pod}", ""),
        ("validations[0].expression: request.dryRun && request.kind == request.requestKind", ""),
        ("validations[0].expression: request.user == 1", "validations[0].expression Invalid"),
        ("validations[0].reason: Unauthorized", "validations[0].reason NotSupported"),
        ("validations[0].message: ' '", "validations[0].message Invalid"),
        (
            "validations[0].messageExpression: 'authorizer.path(\"/\").check(\"get\").reason()'",
            "validations[0].messageExpression Invalid",
        ),
        ("variables: [{name: in, expression: ' '}]", "variables[0].name Invalid, variables[0].expression Required"),
        (
            "variables: [{name: a, expression: 'true'}], matchConditions: [{name: a, expression: variables.a}]",
            "matchConditions[0].expression Invalid",
        ),
        (
            "auditAnnotations: [{key: a, valueExpression: 'null'}, {key: a, valueExpression: '1'}]",
            "auditAnnotations[1].key Duplicate, auditAnnotations[1].valueExpression Invalid",
        ),
        (
            "matchConstraints.resourceRules[0].resourceNames: [a, a]",
            "matchConstraints.resourceRules[0].resourceNames[1] Duplicate",
        ),
    ])
    .await;
}

#[tokio::test]
async fn a_binding_names_a_policy_its_actions_and_one_way_to_find_parameters() {
    let plane = Plane::start().await;
    let binding = "{metadata: {name: a}, spec: {policyName: replicas, validationActions: [Deny, Audit]}}";
    Cases::new(&plane, BINDINGS, binding)
        .under("spec")
        .create(&[
            ("", ""),
            ("policyName: null, validationActions: null", "policyName Required, validationActions Required"),
            ("validationActions: [Warn, Deny, Warn]", "validationActions Invalid, validationActions[2] Duplicate"),
            ("paramRef: {}", "paramRef Required, paramRef.parameterNotFoundAction Required"),
            (
                "paramRef: {name: a, selector: {}, parameterNotFoundAction: Deny}",
                "paramRef.name Forbidden, paramRef.selector Forbidden",
            ),
            ("matchResources: {matchPolicy: Loose}", "matchResources.matchPolicy NotSupported"),
        ])
        .await;
}
