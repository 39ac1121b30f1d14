//! The catalog as groups of versions, in the order that clients are to prefer them.

use std::sync::Arc;

use keelplane_kinds::Kind;
use keelplane_object::version_order;
use keelplane_registry::{Catalog, Resource};

/// Where groups share a resource's name, kubectl takes the first. Other groups follow these, by name.
const PRECEDENCE: [&str; 21] = [
    "",
    "apiregistration.k8s.io",
    "apps",
    "events.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "networking.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "storage.k8s.io",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "scheduling.k8s.io",
    "coordination.k8s.io",
    "node.k8s.io",
    "discovery.k8s.io",
    "resource.k8s.io",
    "flowcontrol.apiserver.k8s.io",
];

/// An API group. The core group's name is "".
pub(super) struct Group<'a> {
    pub name: &'a str,
    pub versions: Vec<Version<'a>>,
}

/// One version of a group.
pub(super) struct Version<'a> {
    pub name: &'a str,
    pub api_version: &'a str,
    resources: &'a [Arc<Resource>],
}

impl Version<'_> {
    pub(super) fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.resources.iter().map(|resource| &resource.kind)
    }
}

pub(super) fn of(catalog: &Catalog) -> Vec<Group<'_>> {
    let by_group = catalog.resources().chunk_by(|a, b| a.kind.group() == b.kind.group());
    let mut groups: Vec<Group> = by_group.filter_map(group).collect();
    groups.sort_by_key(|group| PRECEDENCE.iter().position(|name| *name == group.name).unwrap_or(usize::MAX));
    groups
}

fn group(resources: &[Arc<Resource>]) -> Option<Group<'_>> {
    let version = |resources| {
        let kind = &<[Arc<Resource>]>::first(resources)?.kind;
        Some(Version { name: kind.version(), api_version: &kind.api_version, resources })
    };
    let by_version = resources.chunk_by(|a, b| a.kind.version() == b.kind.version());
    let mut versions: Vec<Version> = by_version.filter_map(version).collect();
    versions.sort_by_key(|version| version_order(version.name));
    Some(Group { name: resources.first()?.kind.group(), versions })
}
