//! How many pods the controllers of some pods want. An error says why that cannot be known.

use std::collections::{HashMap, HashSet};

use keelplane_object::{Reason, Text, json::Verbatim};
use keelplane_registry::{GetOptions, Request};
use keelplane_store::Key;

use crate::{
    client::{Client, DEPLOYMENTS, REPLICA_SETS},
    view::{Outline, Owner, Pod},
};

/// The sum of their scales. The ReplicaSets of a Deployment count once, as that Deployment.
pub(super) async fn of_controllers(client: &Client, pods: &[Pod]) -> Result<i64, String> {
    let (mut seen, mut scales) = (HashSet::new(), HashMap::new());
    for pod in pods {
        if let Some(owner) = pod.outline.controller().filter(|owner| seen.insert(&owner.uid)) {
            let found = of_workload(client, pod.record.namespace(), owner).await?;
            let (uid, replicas) =
                found.ok_or_else(|| format!("found no controllers for pod {:?}", pod.record.name()))?;
            scales.insert(uid, replicas);
        }
    }
    Ok(scales.values().sum::<i64>().min(i32::MAX.into()))
}

/// The UID and scale of the workload that a pod's controller stands for.
async fn of_workload(client: &Client, namespace: &str, owner: &Owner) -> Result<Option<(Text, i64)>, String> {
    if owner.kind == REPLICA_SETS.kind
        && let Some(set) = client.record(REPLICA_SETS, &Key::new(namespace, &owner.name))
        && set.uid() == owner.uid
        && let Some(deployment) = Outline::of(&set).controller()
        && (deployment.api_version == DEPLOYMENTS.api_version && deployment.kind == DEPLOYMENTS.kind)
        && let Some(replicas) = of_owner(client, namespace, deployment).await?
    {
        return Ok(Some((deployment.uid.clone(), replicas)));
    }
    Ok(of_owner(client, namespace, owner).await?.map(|replicas| (owner.uid.clone(), replicas)))
}

/// `None` if the owner is gone.
async fn of_owner(client: &Client, namespace: &str, owner: &Owner) -> Result<Option<i64>, String> {
    let Some(resource) = client.api.catalog().resource_of(&owner.api_version, &owner.kind).cloned() else {
        return Err(format!("no matches for kind {:?} in version {:?}", owner.kind, owner.api_version));
    };
    if resource.kind.endpoint("scale").is_none() {
        return Err(format!("{} does not implement the scale subresource", resource.kind.resource));
    }
    let request = client.request_for(resource, &Key::new(namespace, &owner.name));
    match client.api.get(&Request { subresource: "scale".into(), ..request }, &GetOptions::default()).await {
        Ok(scale) if scale.uid() == owner.uid => {
            let scale = scale.to_value(Verbatim::NONE).map_err(|error| error.to_string())?;
            Ok(Some(scale["spec"]["replicas"].int().max(0)))
        }
        Err(status) if !status.is(Reason::NotFound) => Err(status.message),
        _ => Ok(None),
    }
}
