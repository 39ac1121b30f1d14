//! PodDisruptionBudget.

use crate::support::*;

const BUDGETS: &str = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

#[tokio::test]
async fn a_budget_has_at_most_one_bound() {
    let plane = Plane::start().await;
    let cases = Cases::new(&plane, BUDGETS, "{metadata: {name: till}, spec: {maxUnavailable: 20%}}");
    let table = [
        ("spec: {}", ""),
        ("spec.minAvailable: 1", "spec Invalid"),
        ("spec.maxUnavailable: 101%", "spec.maxUnavailable Invalid"),
        ("spec.maxUnavailable: '3'", "spec.maxUnavailable Invalid"),
        ("spec.unhealthyPodEvictionPolicy: Never", "spec.unhealthyPodEvictionPolicy NotSupported"),
    ];
    cases.create(&table).await;
    cases
        .update(&[("spec.selector: {}", ""), ("metadata.resourceVersion: null", "metadata.resourceVersion Invalid")])
        .await;
    cases.under("status").update_at("status", &[("disruptionsAllowed: -1", "disruptionsAllowed Invalid")]).await;
}
