//! The priority levels and flow schemas that every cluster starts with.

use keelplane_object::{Meta, Value, check::Field, value};

use super::{CATCH_ALL, EXEMPT};

/// Name, shares, the per cent of them that it lends, queues and hand size.
const QUEUED_LEVELS: [(&str, i64, i64, i64, i64); 6] = [
    ("global-default", 20, 50, 128, 6),
    ("leader-election", 10, 0, 16, 4),
    ("node-high", 40, 25, 64, 6),
    ("system", 30, 33, 64, 6),
    ("workload-high", 40, 50, 128, 6),
    ("workload-low", 100, 90, 128, 6),
];

/// The standard PriorityLevelConfigurations.
pub fn priority_levels() -> Vec<Value> {
    let limited = |name: &str, shares: i64, lent: i64, response: Value| {
        let limits = value!({"nominalConcurrencyShares": shares, "lendablePercent": lent, "limitResponse": response});
        object(name, value!({"type": "Limited", "limited": limits}))
    };
    let mut levels = vec![
        object(EXEMPT, value!({"type": "Exempt", "exempt": {"nominalConcurrencyShares": 0, "lendablePercent": 0}})),
        limited(CATCH_ALL, 5, 0, value!({"type": "Reject"})),
    ];
    levels.extend(QUEUED_LEVELS.map(|(name, shares, lent, queues, hand)| {
        let queuing = value!({"queues": queues, "handSize": hand, "queueLengthLimit": 50});
        limited(name, shares, lent, value!({"type": "Queue", "queuing": queuing}))
    }));
    levels
}

/// The standard FlowSchemas, by precedence.
pub fn flow_schemas() -> Vec<Value> {
    let group = |name: &str| value!({"kind": "Group", "group": {"name": name}});
    let user = |name: &str| value!({"kind": "User", "user": {"name": name}});
    let everyone = || vec![group("system:unauthenticated"), group("system:authenticated")];
    let (manager, scheduler) = (|| user("system:kube-controller-manager"), || user("system:kube-scheduler"));
    let accounts = || value!({"kind": "ServiceAccount", "serviceAccount": {"namespace": "kube-system", "name": "*"}});
    let nodes = || vec![group("system:nodes")];

    let anywhere = |group: &str, resources: Value| {
        value!({
            "verbs": ["*"], "apiGroups": [group], "resources": resources, "namespaces": ["*"], "clusterScope": true,
        })
    };
    let leases = |verbs: Value| {
        value!({
            "verbs": verbs, "apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "namespaces": ["*"],
        })
    };
    let paths = |verb: &str, urls: Value| value!([{"verbs": [verb], "nonResourceURLs": urls}]);
    let all =
        || value!({"resourceRules": [anywhere("*", value!(["*"]))], "nonResourceRules": paths("*", value!(["*"]))});
    let probes = value!({"nonResourceRules": paths("get", value!(["/healthz", "/readyz", "/livez"]))});
    let elections = value!({"resourceRules": [leases(value!(["get", "create", "update"]))]});
    let heartbeats =
        value!({"resourceRules": [anywhere("", value!(["nodes", "nodes/status"])), leases(value!(["*"]))]});

    let (by_user, by_namespace) = (Some("ByUser"), Some("ByNamespace"));
    vec![
        schema(EXEMPT, 1, EXEMPT, None, vec![group("system:masters")], all()),
        schema("probes", 2, EXEMPT, None, everyone(), probes),
        schema(
            "system-leader-election",
            100,
            "leader-election",
            by_user,
            vec![manager(), scheduler(), accounts()],
            elections,
        ),
        schema("system-node-high", 400, "node-high", by_user, nodes(), heartbeats),
        schema("system-nodes", 500, "system", by_user, nodes(), all()),
        schema("kube-controller-manager", 800, "workload-high", by_namespace, vec![manager()], all()),
        schema("kube-scheduler", 800, "workload-high", by_namespace, vec![scheduler()], all()),
        schema("kube-system-service-accounts", 900, "workload-high", by_namespace, vec![accounts()], all()),
        schema("service-accounts", 9000, "workload-low", by_user, vec![group("system:serviceaccounts")], all()),
        schema("global-default", 9900, "global-default", by_user, everyone(), all()),
        schema(CATCH_ALL, 10000, CATCH_ALL, by_user, everyone(), all()),
    ]
}

/// The objects `exempt` and `catch-all` must keep their standard specs, apart from the shares in `spec.exempt`.
pub(super) fn validate_fixed_spec(object: Field, standard: fn() -> Vec<Value>) {
    let (name, spec) = (object.value().name(), object.field("spec"));
    if ![EXEMPT, CATCH_ALL].contains(&name) {
        return;
    }
    let Some(mut fixed) = standard().into_iter().find(|each| each.name() == name) else { return };
    if name == EXEMPT {
        fixed.object_mut("spec").set("exempt", &spec.value()["exempt"]);
    }
    spec.must(*spec.value() == fixed["spec"], format_args!("spec of '{name}' must equal the fixed value"));
}

fn schema(
    name: &str,
    precedence: i64,
    level: &str,
    flows: Option<&str>,
    subjects: Vec<Value>,
    mut rule: Value,
) -> Value {
    rule.set("subjects", Value::Array(subjects));
    let mut spec =
        value!({"matchingPrecedence": precedence, "priorityLevelConfiguration": {"name": level}, "rules": [rule]});
    if let Some(method) = flows {
        spec.set("distinguisherMethod", value!({"type": method}));
    }
    object(name, spec)
}

fn object(name: &str, spec: Value) -> Value {
    value!({"metadata": {"name": name, "annotations": {"apf.kubernetes.io/autoupdate-spec": "true"}}, "spec": spec})
}
