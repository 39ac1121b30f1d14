//! Binding: a scheduler gives a pod its node.

use keelplane_object::{Meta, Status, Value};

use super::Outcome;
use crate::{Api, Request, Result, WriteOptions};

pub(super) async fn bind(api: &Api, request: &Request, binding: &Value, options: &WriteOptions) -> Result<Outcome> {
    let pod = api.own_request("", "v1", "pods")?.for_object(&request.namespace, binding.name());
    let assign = |pod: &mut Value| {
        pod.object_mut("spec").set("nodeName", binding.at("target.name"));
        Ok(())
    };
    api.amend(&pod, options.dry_run, assign).await?;
    Ok(Outcome::Done(Status::success(201)))
}
