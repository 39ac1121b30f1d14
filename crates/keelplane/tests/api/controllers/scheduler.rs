//! Where the scheduler puts pods, and what it says of those that fit nowhere.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use keelplane_object::{Meta, Value, value};

use crate::support::{
    MERGE_PATCH, Plane, from_yaml, managers,
    peer::{self, Peer},
    reconciled::PODS,
};

const CLAIMS: &str = "/api/v1/namespaces/default/persistentvolumeclaims";
const NODES: &str = "/api/v1/nodes";

/// Nodes, pods and their specs are written in YAML's flow style, without the outer braces.
struct Cluster(Plane);

fn map(entries: &str) -> Value {
    from_yaml(&format!("{{{entries}}}"))
}

fn requesting(amounts: &str) -> String {
    format!("containers: [{{name: main, image: app, resources: {{limits: {{{amounts}}}}}}}]")
}

fn rule(kind: &str, app: &str, topology: &str, more: &str) -> String {
    let term = format!("{{labelSelector: {{matchLabels: {{app: {app}}}}}, topologyKey: {topology}, {more}}}");
    format!("affinity: {{{kind}: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}")
}

impl Cluster {
    /// Each node is a name and its labels.
    async fn of(nodes: &[(&str, &str)]) -> Self {
        let builder = keelplane::ControlPlane::builder().controllers("scheduler");
        let builder =
            builder.admission_plugin("ServiceAccount", false).admission_plugin("TaintNodesByCondition", false);
        let cluster = Self(Plane::start_with(builder).await);
        for (name, labels) in nodes {
            cluster.add_node(name, labels).await;
        }
        cluster
    }

    async fn add_node(&self, name: &str, labels: &str) {
        let mut labels = map(labels);
        labels.set("host", name);
        let status = map("allocatable: {cpu: '2', memory: 4Gi, pods: '20'}");
        self.create(NODES, value!({"metadata": {"name": name, "labels": labels}, "status": status})).await;
    }

    async fn create(&self, path: &str, object: Value) {
        self.0.post(path, &object).await.expect(201);
    }

    async fn edit(&self, path: &str, patch: &str) {
        self.0.patch(path, MERGE_PATCH, &map(patch)).await.expect(200);
    }

    /// Its `app` label is its name up to the first hyphen.
    async fn add(&self, name: &str, spec: &str) {
        let mut spec = map(spec);
        spec.set_default("containers", value!([{"name": "main", "image": "app"}]));
        let labels = value!({"app": name.split('-').next()});
        self.create(PODS, value!({"metadata": {"name": name, "labels": labels}, "spec": spec})).await;
    }

    async fn remove(&self, name: &str) {
        self.0.delete(&format!("{PODS}/{name}?gracePeriodSeconds=0")).await.expect(200);
    }

    /// Adds a pod, and gives its node or why it has none.
    async fn place(&self, name: &str, spec: &str) -> String {
        self.add(name, spec).await;
        let pod = self.0.until(&format!("{PODS}/{name}"), |pod| !pod["status"]["conditions"].is_empty()).await;
        let message = pod["status"]["conditions"][0]["message"].text();
        let reasons = message.split_once("available: ").map_or(message, |(_, reasons)| reasons);
        pod["spec"]["nodeName"].as_str().unwrap_or(reasons).into()
    }

    async fn node_of(&self, name: &str) -> String {
        let pod = self.0.until(&format!("{PODS}/{name}"), |pod| pod["spec"].has("nodeName")).await;
        pod["spec"]["nodeName"].text().into()
    }
}

#[tokio::test]
async fn a_pod_says_why_it_waits_and_goes_when_a_node_allows_it() {
    let cluster = Cluster::of(&[]).await;
    assert_eq!(cluster.place("early", "").await, "no nodes available to schedule pods");
    for (name, labels) in [("a", "rank: '3'"), ("b", "rank: '9'"), ("c", "rank: '9'")] {
        cluster.add_node(name, labels).await;
    }
    cluster.node_of("early").await;
    cluster.edit(&format!("{NODES}/b"), "spec: {unschedulable: true}").await;
    cluster.edit(&format!("{NODES}/c"), "spec: {taints: [{key: mine, effect: NoExecute}]}").await;
    let terms = "nodeSelectorTerms: [{matchExpressions: [{key: rank, operator: Gt, values: ['5']}]}]";
    let high = format!("affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{{terms}}}}}}}");
    assert_eq!(
        cluster.place("picky", &high).await,
        "1 node(s) didn't match Pod's node affinity/selector, 1 node(s) had untolerated taint(s), \
         1 node(s) were unschedulable."
    );
    assert!(managers(&cluster.0.get(&format!("{PODS}/picky")).await.expect(200)).contains(&"kube-scheduler"));
    assert_eq!(cluster.place("tolerant", &format!("{high}, tolerations: [{{key: mine}}]")).await, "c");
    cluster.edit(&format!("{NODES}/b"), "spec: {unschedulable: false}").await;
    assert_eq!(cluster.node_of("picky").await, "b");
    let events = "/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=picky,reason=Scheduled";
    assert_eq!(cluster.0.until_count(events, 1).await[0]["message"], "Successfully assigned default/picky to b");
}

#[tokio::test]
async fn room_goes_to_the_highest_priority_and_is_never_given_twice() {
    let cluster = Cluster::of(&[("a", "")]).await;
    cluster.create("/apis/scheduling.k8s.io/v1/priorityclasses", map("metadata: {name: urgent}, value: 7")).await;
    let large = requesting("cpu: 1200m");
    assert_eq!(cluster.place("first", &large).await, "a");
    assert_eq!(cluster.place("low", &large).await, "1 Insufficient cpu.");
    assert_eq!(cluster.place("urgent", &format!("{large}, priorityClassName: urgent")).await, "1 Insufficient cpu.");
    let odd = requesting("example.com/dongle: 1, memory: 5Gi");
    assert_eq!(cluster.place("odd", &odd).await, "1 Insufficient example.com/dongle, 1 Insufficient memory.");
    cluster.remove("first").await;
    cluster.node_of("urgent").await;
    cluster.0.until_count(&format!("{PODS}?fieldSelector=spec.nodeName=a"), 1).await;
    cluster.edit(&format!("{PODS}/urgent/status"), "status: {phase: Succeeded}").await;
    cluster.node_of("low").await;
}

#[tokio::test]
async fn pods_spread_and_fill_nodes_exactly() {
    let cluster = Cluster::of(&[("a", ""), ("b", "")]).await;
    for index in 0..40 {
        cluster.add(&format!("web-{index}"), "").await;
        if index == 9 {
            cluster.0.until_count(&format!("{PODS}?fieldSelector=spec.nodeName=a"), 5).await;
            cluster.0.until_count(&format!("{PODS}?fieldSelector=spec.nodeName=b"), 5).await;
        }
    }
    assert_eq!(cluster.place("spare", "").await, "2 Too many pods.");
    for index in 0..25 {
        cluster.add(&format!("late-{index}"), "").await;
    }
    cluster.add_node("c", "").await;
    assert_eq!(cluster.place("last", "").await, "3 Too many pods.");
    cluster.0.until_count(&format!("{PODS}?fieldSelector=spec.nodeName=c"), 20).await;
}

#[tokio::test]
async fn host_ports_clash_by_number_protocol_and_address() {
    let cluster = Cluster::of(&[("a", "")]).await;
    let clash = "1 node(s) didn't have free ports for the requested pod ports.";
    let cases = [
        ("one", "hostIP: 127.0.0.1", "a"),
        ("two", "hostIP: 127.0.0.2", "a"),
        ("udp", "protocol: UDP", "a"),
        ("all", "", clash),
    ];
    for (name, more, place) in cases {
        let spec = format!("containers: [{{name: c, image: i, ports: [{{containerPort: 1, hostPort: 53, {more}}}]}}]");
        assert_eq!(cluster.place(name, &spec).await, place, "{name}");
    }
    cluster.remove("one").await;
    cluster.remove("two").await;
    cluster.node_of("all").await;
}

#[tokio::test]
async fn pods_seek_and_avoid_each_other_by_domain() {
    let cluster = Cluster::of(&[("a", "zone: x"), ("b", "zone: x"), ("c", "zone: z")]).await;
    let near_db = rule("podAffinity", "db", "zone", "");
    assert_eq!(cluster.place("cache", &near_db).await, "3 node(s) didn't match pod affinity rules.");
    assert_eq!(cluster.place("db-0", &format!("{near_db}, nodeSelector: {{zone: z}}")).await, "c");
    assert_eq!(cluster.node_of("cache").await, "c");

    cluster.add("hermit", &format!("nodeName: a, {}", rule("podAntiAffinity", "web", "zone", ""))).await;
    let apart = rule("podAntiAffinity", "web", "host", "");
    assert_eq!(cluster.place("web-0", &apart).await, "c");
    assert_eq!(
        cluster.place("web-1", &apart).await,
        "1 node(s) didn't match pod anti-affinity rules, 2 node(s) didn't satisfy existing pods anti-affinity rules."
    );
    cluster.remove("hermit").await;
    assert_ne!(cluster.node_of("web-1").await, "c");

    let abroad = rule("podAffinity", "db", "host", "namespaceSelector: {matchLabels: {shared: 'yes'}}");
    assert_eq!(cluster.place("guest", &abroad).await, "3 node(s) didn't match pod affinity rules.");
    cluster.edit("/api/v1/namespaces/default", "metadata: {labels: {shared: 'yes'}}").await;
    assert_eq!(cluster.node_of("guest").await, "c");
}

#[tokio::test]
async fn spread_counts_domains_that_the_pod_cannot_enter() {
    let cluster = Cluster::of(&[("a", "zone: x"), ("b", "zone: z"), ("c", "")]).await;
    cluster.edit(&format!("{NODES}/b"), "spec: {taints: [{key: mine, effect: NoSchedule}]}").await;
    let spread = |more: &str| {
        let rule = "maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule";
        format!("topologySpreadConstraints: [{{{rule}, labelSelector: {{matchLabels: {{app: web}}}}, {more}}}]")
    };
    let refusal = "1 node(s) didn't match pod topology spread constraints, \
        1 node(s) didn't match pod topology spread constraints (missing required label), \
        1 node(s) had untolerated taint(s).";
    assert_eq!(cluster.place("web-0", &spread("")).await, "a");
    assert_eq!(cluster.place("web-1", &spread("")).await, refusal);
    assert_eq!(cluster.place("web-2", &spread("nodeTaintsPolicy: Honor, minDomains: 2")).await, refusal);
    cluster.remove("web-2").await;
    cluster.add("web-3", "nodeName: b").await;
    assert_eq!(cluster.node_of("web-1").await, "a");
    assert_eq!(cluster.place("web-4", &spread("nodeTaintsPolicy: Honor")).await, "a");
}

#[tokio::test]
async fn preferences_outweigh_emptiness() {
    let cluster = Cluster::of(&[("a", ""), ("b", ""), ("c", "")]).await;
    cluster.edit(&format!("{NODES}/a"), "spec: {taints: [{key: slow, effect: PreferNoSchedule}]}").await;
    cluster.add("db", &format!("nodeName: c, {}", requesting("cpu: 1"))).await;
    let prefer = |kind: &str, term: &str| {
        format!("affinity: {{{kind}: {{preferredDuringSchedulingIgnoredDuringExecution: [{{weight: 1, {term}}}]}}}}")
    };
    let node = "preference: {matchExpressions: [{key: host, operator: In, values: [c]}]}";
    let peer = "podAffinityTerm: {labelSelector: {matchLabels: {app: db}}, topologyKey: host}";
    assert_eq!(cluster.place("plain", "").await, "b");
    assert_eq!(cluster.place("fond", &prefer("nodeAffinity", node)).await, "c");
    assert_eq!(cluster.place("close", &prefer("podAffinity", peer)).await, "c");
}

#[tokio::test]
async fn claims_decide_where_and_when_a_pod_runs() {
    let cluster = Cluster::of(&[("a", ""), ("b", "")]).await;
    let uses = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";
    assert_eq!(cluster.place("one", uses).await, "persistentvolumeclaim \"data\" not found.");
    let spec = "accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}";
    cluster.create(CLAIMS, map(&format!("metadata: {{name: data}}, spec: {{{spec}}}"))).await;
    assert_eq!(cluster.place("two", uses).await, "pod has unbound immediate PersistentVolumeClaims.");
    cluster.remove("two").await;
    let volume = "metadata: {name: disk}, spec: {accessModes: [ReadWriteOncePod], capacity: {storage: 1Gi}, \
        local: {path: /disk}, \
        nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [b]}]}]}}}";
    cluster.create("/api/v1/persistentvolumes", map(volume)).await;
    let bound = "metadata: {annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: disk}";
    cluster.edit(&format!("{CLAIMS}/data"), bound).await;
    assert_eq!(cluster.node_of("one").await, "b");
    assert!(cluster.place("three", uses).await.contains("ReadWriteOncePod access mode already in-use"));
}

#[tokio::test]
async fn a_free_volume_draws_one_pod_only() {
    let cluster = Cluster::of(&[("a", ""), ("b", "")]).await;
    let class = "metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, \
        volumeBindingMode: WaitForFirstConsumer";
    cluster.create("/apis/storage.k8s.io/v1/storageclasses", map(class)).await;
    let volume = "metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, \
        storageClassName: local, local: {path: /disk}, \
        nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [b]}]}]}}}";
    cluster.create("/api/v1/persistentvolumes", map(volume)).await;
    cluster.edit("/api/v1/persistentvolumes/disk/status", "status: {phase: Available}").await;
    for (name, place) in [("one", "b"), ("two", "2 node(s) didn't find available persistent volumes to bind.")] {
        let spec = "accessModes: [ReadWriteOnce], storageClassName: local, resources: {requests: {storage: 1Gi}}";
        cluster.create(CLAIMS, map(&format!("metadata: {{name: {name}}}, spec: {{{spec}}}"))).await;
        let uses = format!("volumes: [{{name: data, persistentVolumeClaim: {{claimName: {name}}}}}]");
        assert_eq!(cluster.place(name, &uses).await, place);
    }
    cluster.remove("one").await;
    assert_eq!(cluster.node_of("two").await, "b");
}

#[tokio::test]
async fn gated_pods_and_those_of_other_schedulers_are_left_alone() {
    let cluster = Cluster::of(&[("a", "")]).await;
    cluster.add("gated", "schedulingGates: [{name: wait}]").await;
    cluster.add("foreign", "schedulerName: other").await;
    assert_eq!(cluster.place("plain", "").await, "a");
    cluster.edit(&format!("{PODS}/gated"), "spec: {schedulingGates: null}").await;
    cluster.node_of("gated").await;
    assert!(!cluster.0.get(&format!("{PODS}/foreign")).await.expect(200)["status"].has("conditions"));
}

#[tokio::test]
async fn a_refused_binding_gives_its_room_back_and_is_tried_again() {
    let cluster = Cluster::of(&[("a", "")]).await;
    let is_open = Arc::new(AtomicBool::new(false));
    let gate = is_open.clone();
    let webhook = Peer::start(move |seen| {
        let mut review = seen.json();
        let request = review.take("request");
        let allowed = request["name"] != "barred" || gate.load(Ordering::SeqCst);
        review.set("response", value!({"uid": &request["uid"], "allowed": allowed}));
        async move { peer::json(200, &review) }
    })
    .await;
    let mut hook = map("name: gate.example.com, sideEffects: None, admissionReviewVersions: [v1], \
        rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]");
    hook.set("clientConfig", webhook.client_config("/"));
    let configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    cluster.create(configurations, value!({"metadata": {"name": "gate"}, "webhooks": [hook]})).await;

    assert!(cluster.place("barred", &requesting("cpu: 2")).await.starts_with("binding rejected: "));
    cluster.add("welcome", &requesting("cpu: 2")).await;
    cluster.node_of("welcome").await;
    is_open.store(true, Ordering::SeqCst);
    cluster.remove("welcome").await;
    cluster.node_of("barred").await;
    let sender = webhook.seen()[0].json();
    assert_eq!(sender["request"]["userInfo"]["username"], "system:kube-scheduler");
    assert_eq!(sender["request"]["object"].name(), "barred");
}
