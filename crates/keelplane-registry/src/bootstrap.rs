//! The objects that every cluster has.

use futures_util::future::try_join_all;
use keelplane_object::{Meta, Reason, Value, value};
use keelplane_store::Key;

use crate::{Api, Request, Result, WriteOptions};

const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// Creates whichever are missing, all at once, so that they share one fsync.
pub(crate) async fn create_missing(api: &Api) -> Result<()> {
    let namespaces = api.own_request("", "v1", "namespaces")?;
    let objects = SYSTEM_NAMESPACES.map(|name| value!({"metadata": {"name": name}}));
    try_join_all(objects.map(|object| ensure(api, &namespaces, object))).await.map(drop)
}

async fn ensure(api: &Api, request: &Request, object: Value) -> Result<()> {
    if request.resource.objects.get(&Key::new(object.namespace(), object.name())).is_some() {
        return Ok(());
    }
    match api.create(request, object, &WriteOptions::by(WriteOptions::SERVER)).await {
        Err(status) if !status.is(Reason::AlreadyExists) => Err(status),
        _ => Ok(()),
    }
}
