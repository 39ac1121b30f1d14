//! The parameters that a binding gives its policy. They are read from the store, so they are never stale.

use std::sync::Arc;

use keelplane_object::{Reason, Status, Text, Value, selector::LabelSelector};
use keelplane_store::{Key, Record};

use super::set::{Binding, Policy};
use crate::{Api, Resource, Result};

/// A `paramRef`.
pub(super) struct Reference {
    /// If it is empty, the selector decides.
    name: Text,
    selector: LabelSelector,
    /// If it is empty, that of the write.
    namespace: Text,
    needs_one: bool,
}

impl Reference {
    pub(super) fn read(reference: &Value) -> Result<Self> {
        Ok(Self {
            name: reference["name"].text().into(),
            selector: LabelSelector::from_value(&reference["selector"]).map_err(Status::internal)?,
            namespace: reference["namespace"].text().into(),
            needs_one: reference["parameterNotFoundAction"] == "Deny",
        })
    }

    fn find(&self, resource: &Resource, written_in: &str) -> Result<Vec<Arc<Record>>> {
        let namespace = match (resource.kind.is_namespaced, self.namespace.as_str(), written_in) {
            (false, "", _) => "",
            (false, ..) => return Err(unusable("paramRef.namespace must not be provided for a cluster-scoped kind")),
            (true, "", "") => return Err(unusable("paramRef needs a namespace when the object has none")),
            (true, "", namespace) | (true, namespace, _) => namespace,
        };
        if !self.name.is_empty() {
            return Ok(Vec::from_iter(resource.objects.get(&Key::new(namespace, &self.name))));
        }
        let snapshot = resource.objects.snapshot();
        let all = snapshot.range(Some(namespace), None);
        Ok(all.filter(|record| self.selector.matches(|label| record.label(label))).cloned().collect())
    }
}

/// The resource of a policy's `paramKind`, if it has one.
pub(super) struct Params(Option<Arc<Resource>>);

impl Params {
    pub(super) fn of(policy: &Policy, api: &Api) -> Result<Self> {
        let Some(wanted) = policy.spec.get("paramKind") else { return Ok(Self(None)) };
        let (api_version, kind) = (wanted["apiVersion"].text(), wanted["kind"].text());
        let resource = api.catalog().resource_of(api_version, kind).cloned().ok_or_else(|| {
            unusable(&format!("failed to find resource referenced by paramKind: '{api_version}, Kind={kind}'"))
        })?;
        Ok(Self(Some(resource)))
    }

    /// The values of `params` to apply the policy with. Unless there is both a kind and a reference, that is one null.
    pub(super) async fn select(&self, binding: &Binding, written_in: &str) -> Result<Vec<Value>> {
        let (Some(resource), Some(reference)) = (&self.0, &binding.params) else { return Ok(vec![Value::Null]) };
        let records = reference.find(resource, written_in)?;
        if records.is_empty() && reference.needs_one {
            return Err(unusable("no params found for policy binding with `Deny` parameterNotFoundAction"));
        }
        let mut params = Vec::with_capacity(records.len());
        for record in records {
            params.push(resource.open(&record).await?);
        }
        Ok(params)
    }
}

fn unusable(why: &str) -> Status {
    Status::new(Reason::Invalid, why)
}
