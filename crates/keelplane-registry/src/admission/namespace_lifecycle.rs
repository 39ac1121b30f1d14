//! NamespaceLifecycle: objects go only into namespaces that exist and are not being deleted.

use keelplane_object::{GroupResource, Status, Value};
use keelplane_store::{Collection, Key, Store};

use super::{Attempt, Operation, Plugin};
use crate::Result;

const UNDELETABLE: [&str; 3] = ["default", "kube-system", "kube-public"];

pub(super) struct NamespaceLifecycle {
    namespaces: Collection,
}

impl NamespaceLifecycle {
    pub(super) fn new(store: &Store) -> Self {
        Self { namespaces: store.collection("namespaces") }
    }
}

impl Plugin for NamespaceLifecycle {
    fn mutate(&self, attempt: &Attempt, _: &mut Value) -> Result<()> {
        let (resource, name) = (&attempt.request.kind().resource, attempt.request.namespace.as_str());
        let namespaces = GroupResource::new("", "namespaces");
        if attempt.operation == Operation::Delete && *resource == namespaces && UNDELETABLE.contains(&attempt.name) {
            return Err(Status::forbidden(resource, attempt.name, "this namespace may not be deleted"));
        }
        if attempt.operation == Operation::Delete || name.is_empty() {
            return Ok(());
        }
        let namespace = self.namespaces.get(&Key::new("", name)).ok_or_else(|| Status::not_found(&namespaces, name))?;
        if attempt.operation == Operation::Create && namespace.field("status.phase") == Some("Terminating") {
            let why = format_args!("unable to create new content in namespace {name} because it is being terminated");
            let cause = format_args!("namespace {name} is being terminated");
            let refusal = Status::forbidden(resource, attempt.name, why);
            return Err(refusal.with_cause("NamespaceTerminating", "metadata.namespace", cause));
        }
        Ok(())
    }
}
