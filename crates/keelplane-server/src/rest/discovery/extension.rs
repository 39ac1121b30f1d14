//! The resources of an extension, from whichever form of discovery it has.

use std::collections::HashMap;

use keelplane_object::{Meta, Text, Value, value};
use keelplane_schema::builtin;

use crate::rest::{
    mirror::{Extension, Published},
    negotiate,
};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

/// One version's `resources`, in the aggregated form.
#[derive(PartialEq)]
pub(super) struct Resources(pub Value);

impl Published for Resources {
    async fn fetch(extension: &Extension) -> Result<Self, String> {
        let api_service = &extension.api_service;
        let root = if api_service.group.is_empty() { "/api" } else { "/apis" };
        let all = extension.get(root, AGGREGATED).await?.filter(|all| all["kind"] == "APIGroupDiscoveryList");
        let Some(all) = all else {
            let path = api_service.path();
            let list = extension.get(&path, negotiate::JSON).await?.ok_or_else(|| format!("{path} is not served"))?;
            return from_legacy(conform(list, "v1", "APIResourceList")?["resources"].items()).map(Self);
        };
        let all = conform(all, "apidiscovery.k8s.io/v2", "APIGroupDiscoveryList")?;
        let groups = all["items"].items().iter().filter(|group| group.name() == api_service.group);
        let mut versions = groups.flat_map(|group| group["versions"].items());
        let version = versions.find(|each| each["version"].text() == api_service.version);
        version.map(|version| Self(version["resources"].clone())).ok_or_else(|| format!("{root} does not list it"))
    }
}

/// One value of the wrong type would make clients refuse the whole merged document.
fn conform(mut document: Value, api_version: &str, kind: &str) -> Result<Value, String> {
    builtin::known(api_version, kind).conform(&mut document).map_err(|cause| format!("not an {kind}: {cause}"))?;
    Ok(document)
}

/// The legacy form lists a subresource as `PLURAL/NAME`, beside its resource or even without it.
fn from_legacy(entries: &[Value]) -> Result<Value, String> {
    let own = entries.iter().filter(|entry| !entry["name"].text().contains('/'));
    let mut resources: Vec<Value> = own.map(resource).collect();
    let mut places: HashMap<Text, usize> =
        resources.iter().enumerate().map(|(at, resource)| (resource["resource"].text().into(), at)).collect();
    for entry in entries {
        let Some((plural, name)) = entry["name"].text().split_once('/') else { continue };
        let at = *places.entry(plural.into()).or_insert_with(|| {
            resources.push(resource(&value!({"name": plural, "namespaced": &entry["namespaced"]})));
            resources.len() - 1
        });
        let parent = resources.get_mut(at).filter(|parent| parent["scope"] == scope(entry));
        let parent = parent.ok_or_else(|| format!("{plural}/{name} has another scope than {plural}"))?;
        let subresource = value!({"subresource": name, "responseKind": response_kind(entry), "verbs": &entry["verbs"]});
        parent.array_mut("subresources").push(subresource);
    }
    Ok(resources.into())
}

fn resource(entry: &Value) -> Value {
    let mut resource = value!({
        "resource": &entry["name"],
        "singularResource": entry["singularName"].text(),
        "scope": scope(entry),
        "responseKind": response_kind(entry),
        "verbs": &entry["verbs"],
    });
    resource.set("shortNames", &entry["shortNames"]);
    resource.set("categories", &entry["categories"]);
    resource
}

fn scope(entry: &Value) -> &'static str {
    if entry["namespaced"].is_true() { "Namespaced" } else { "Cluster" }
}

fn response_kind(entry: &Value) -> Value {
    value!({"group": entry["group"].text(), "version": entry["version"].text(), "kind": entry["kind"].text()})
}
