//! The discovery documents, as values.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use keelplane_kinds::{Connect, Endpoint, Form, Kind, Verb, apiregistration};
use keelplane_object::{Text, Value, format_text, value};
use keelplane_registry::Resource;
use ring::digest::{SHA256, digest};

use super::groups::{Content, Group, Version};

/// `/api`.
pub(super) fn core_versions(address: &str) -> Value {
    value!({
        "kind": "APIVersions",
        "versions": ["v1"],
        "serverAddressByClientCIDRs": [{"clientCIDR": "0.0.0.0/0", "serverAddress": address}],
    })
}

/// `/apis`. The group of APIServices leads it, whatever the priorities.
pub(super) fn group_list<'a>(groups: impl Iterator<Item = &'a Group<'a>>) -> Value {
    let (first, others): (Vec<_>, Vec<_>) = groups.partition(|group| group.name == apiregistration::GROUP);
    let groups = first.into_iter().chain(others);
    value!({"apiVersion": "v1", "kind": "APIGroupList", "groups": groups.map(group_entry).collect::<Value>()})
}

/// `/apis/GROUP`.
pub(super) fn group(group: &Group) -> Value {
    let mut document = group_entry(group);
    document.set("apiVersion", "v1");
    document.set("kind", "APIGroup");
    document
}

fn group_entry(group: &Group) -> Value {
    let version = |version: &Version| value!({"groupVersion": group.api_version(version), "version": version.name});
    let versions: Value = group.versions.iter().map(version).collect();
    value!({"name": group.name, "preferredVersion": &versions[0], "versions": versions})
}

/// `/api/v1` and `/apis/GROUP/VERSION`.
pub(super) fn resource_list(group: &Group, version: &Version, resources: &[Arc<Resource>]) -> Value {
    let entries = resources.iter().map(|resource| &resource.kind).flat_map(|kind| {
        let subresources = sorted(&kind.subresources).map(|endpoint| subresource_entry(kind, endpoint));
        [resource_entry(kind)].into_iter().chain(subresources)
    });
    let mut document = value!({
        "kind": "APIResourceList",
        "groupVersion": group.api_version(version),
        "resources": entries.collect::<Value>(),
    });
    document.set("apiVersion", (!group.name.is_empty()).then_some("v1"));
    document
}

fn resource_entry(kind: &Kind) -> Value {
    let mut entry = value!({
        "name": kind.plural(),
        "singularName": &kind.singular,
        "namespaced": kind.is_namespaced,
        "kind": &kind.kind,
        "verbs": verbs(&kind.main),
    });
    add_aliases(&mut entry, kind);
    entry.set("storageVersionHash", kind.main.verbs.contains(Verb::Watch).then(|| storage_hash(kind.stored())));
    entry
}

fn subresource_entry(kind: &Kind, endpoint: &Endpoint) -> Value {
    let response = response_kind(kind, endpoint);
    let mut entry = value!({
        "name": format_text!("{}/{}", kind.plural(), endpoint.name),
        "singularName": "",
        "namespaced": kind.is_namespaced,
        "kind": &response["kind"],
        "verbs": verbs(endpoint),
    });
    if response["group"] != kind.group() {
        entry.set("group", &response["group"]);
        entry.set("version", &response["version"]);
    }
    entry
}

fn response_kind(kind: &Kind, endpoint: &Endpoint) -> Value {
    let shown = endpoint.body_kind().unwrap_or(kind);
    let name = match endpoint.form {
        Form::Connect(connect) if connect != Connect::Log => connect.options_kind(kind).into(),
        _ => shown.kind.clone(),
    };
    value!({"group": shown.group(), "version": shown.version(), "kind": name})
}

/// Changes when the stored version does, which tells a storage migrator to rewrite the objects.
fn storage_hash(stored: &Kind) -> String {
    let hash = digest(&SHA256, format!("{}/{}/{}", stored.group(), stored.version(), stored.kind).as_bytes());
    BASE64_STANDARD.encode(&hash.as_ref()[..8])
}

/// The aggregated form of `/api` or `/apis`: groups, versions and resources in one document.
pub(super) fn aggregated<'a>(groups: impl Iterator<Item = &'a Group<'a>>) -> Value {
    let item = |group: &Group| {
        let mut metadata = Value::object();
        metadata.set("name", Some(group.name).filter(|name| !name.is_empty()));
        let versions: Value = group.versions.iter().filter_map(aggregated_version).collect();
        (!versions.is_empty()).then(|| value!({"metadata": metadata, "versions": versions}))
    };
    value!({
        "apiVersion": "apidiscovery.k8s.io/v2",
        "kind": "APIGroupDiscoveryList",
        "metadata": {},
        "items": groups.filter_map(item).collect::<Value>(),
    })
}

fn aggregated_version(version: &Version) -> Option<Value> {
    let (resources, freshness) = match version.content {
        Content::Local(resources) => {
            (resources.iter().map(|each| aggregated_resource(&each.kind)).collect(), "Current")
        }
        Content::Remote(resources) => (resources.0.clone(), "Current"),
        Content::Stale => (Value::Null, "Stale"),
        Content::Nothing => return None,
    };
    let mut entry = value!({"version": version.name, "freshness": freshness});
    set_unless_empty(&mut entry, "resources", resources);
    Some(entry)
}

fn aggregated_resource(kind: &Kind) -> Value {
    let subresource = |endpoint: &Endpoint| value!({"subresource": endpoint.name, "responseKind": response_kind(kind, endpoint), "verbs": verbs(endpoint)});
    let mut entry = value!({
        "resource": kind.plural(),
        "singularResource": &kind.singular,
        "scope": if kind.is_namespaced { "Namespaced" } else { "Cluster" },
        "responseKind": response_kind(kind, &kind.main),
        "verbs": verbs(&kind.main),
    });
    add_aliases(&mut entry, kind);
    set_unless_empty(&mut entry, "subresources", sorted(&kind.subresources).map(subresource).collect());
    entry
}

fn add_aliases(entry: &mut Value, kind: &Kind) {
    let list = |names: &[Text]| names.iter().collect();
    set_unless_empty(entry, "shortNames", list(&kind.short_names));
    set_unless_empty(entry, "categories", list(&kind.categories));
}

fn set_unless_empty(entry: &mut Value, key: &str, list: Value) {
    entry.set(key, Some(list).filter(|list| !list.is_empty()));
}

fn verbs(endpoint: &Endpoint) -> Value {
    endpoint.verbs.iter().map(Verb::as_str).collect()
}

fn sorted(endpoints: &[Endpoint]) -> impl Iterator<Item = &Endpoint> {
    let mut endpoints: Vec<&Endpoint> = endpoints.iter().collect();
    endpoints.sort_by_key(|endpoint| endpoint.name);
    endpoints.into_iter()
}
