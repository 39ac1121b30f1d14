use std::sync::Arc;

use keelplane_object::value;
use keelplane_store::{Stamp, Store};

use super::*;
use crate::{
    client::{Identity, SERVICE_ACCOUNTS},
    view::Indexes,
};

#[tokio::test]
async fn pods_go_once_their_node_has_been_missing_for_the_whole_quarantine() {
    let api = Api::start(Store::in_memory(Default::default()), Default::default()).await.unwrap();
    let indexes = Arc::new(Indexes::new(api.store()));
    let client = Client::new(&api, &indexes, Identity::of_account("pod-garbage-collector"));
    client.create(SERVICE_ACCOUNTS, value!({"metadata": {"namespace": "default", "name": "default"}})).await.unwrap();
    let pod = value!({
        "metadata": {"namespace": "default", "name": "web", "finalizers": ["test.io/hold"]},
        "spec": {"nodeName": "lost", "containers": [{"name": "main", "image": "web"}]},
    });
    let key = client.create(PODS, pod).await.unwrap().key();
    let collector = PodCollector::new(client.clone());
    let pod_after = async |seconds| {
        api.clock().advance(Duration::from_secs(seconds));
        collector.sweep_node(&"lost".into()).await.unwrap();
        client.get(PODS, &key).unwrap().unwrap()
    };

    assert!(!pod_after(0).await.is_terminating());
    let node = client.create(NODES, value!({"metadata": {"name": "lost"}})).await.unwrap();
    assert!(!pod_after(100).await.is_terminating());
    client.delete(NODES, &node).await.unwrap();
    assert!(!pod_after(100).await.is_terminating());
    assert!(!pod_after(20).await.is_terminating());
    let pod = pod_after(20).await;
    assert_eq!(pod["metadata"]["deletionGracePeriodSeconds"].as_i64(), Some(0));
    assert_eq!(pod["status"]["phase"], "Failed");
    assert_eq!(condition::find(&pod["status"], "DisruptionTarget")["reason"], "DeletionByPodGC");
}

#[test]
fn the_surplus_is_the_evicted_and_then_the_oldest() {
    let finished = [("new", 2023, ""), ("old", 2021, ""), ("evicted", 2024, "Evicted")].map(|(name, year, reason)| {
        let metadata = value!({"name": name, "creationTimestamp": format!("{year}-01-01T00:00:00Z")});
        let pod = value!({"metadata": metadata, "status": {"phase": "Failed", "reason": reason}});
        Pod::of(&Arc::new(Record::encode(&pod, [("status.phase", "Failed")], &Stamp::default(), Time::ZERO)))
    });
    let names = |limit| Vec::from_iter(surplus(finished.to_vec(), limit).iter().map(|it| it.record.name().to_owned()));
    assert_eq!(names(1), ["evicted", "old"]);
    assert!(names(3).is_empty());
}
