//! Binding: a scheduler gives a pod its node.

use keelplane_kinds::pod;
use keelplane_object::{GroupResource, Meta, Status, Value, value};

use super::{Outcome, pod_named_by};
use crate::{Api, Request, Result, WriteOptions};

pub(super) async fn bind(api: &Api, request: &Request, binding: &Value, options: &WriteOptions) -> Result<Outcome> {
    let target = pod_named_by(api, request, binding)?;
    let assign = |pod: &mut Value| {
        for field in ["uid", "resourceVersion"] {
            let (wanted, found) = (&binding.metadata()[field], &pod.metadata()[field]);
            if !wanted.is_empty() && wanted != found {
                return Err(target.conflict(format_args!("Precondition failed: the {field} is {found}, not {wanted}")));
            }
        }
        if let Some(obstacle) = obstacle(pod) {
            let why = format_args!("pod {} {obstacle}", pod.name());
            return Err(Status::conflict(&GroupResource::new("", "pods/binding"), pod.name(), why));
        }
        pod.object_mut("spec").set("nodeName", &binding["target"]["name"]);
        for (key, annotation) in binding.metadata()["annotations"].entries() {
            pod.metadata_mut().object_mut("annotations").set(key, annotation);
        }
        pod::set_condition(pod, value!({"type": "PodScheduled", "status": "True"}), api.clock().now());
        Ok(())
    };
    api.amend(&target, options.dry_run, assign).await?;
    Ok(Outcome::Done(Status::success(201)))
}

fn obstacle(pod: &Value) -> Option<String> {
    let spec = &pod["spec"];
    if pod.is_terminating() {
        Some("is being deleted, cannot be assigned to a host".into())
    } else if !spec["nodeName"].is_empty() {
        Some(format!("is already assigned to node {}", spec["nodeName"]))
    } else {
        (!spec["schedulingGates"].is_empty()).then(|| "has non-empty .spec.schedulingGates".into())
    }
}
