//! All that is served, here and by extensions, as groups of versions in the order that clients are to prefer them.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use keelplane_kinds::apiregistration::Priority;
use keelplane_object::{Text, format_text, version_order};
use keelplane_registry::Resource;

use super::extension::Resources;
use crate::rest::mirror::Sources;

/// An API group. The core group's name is "".
pub(super) struct Group<'a> {
    pub name: &'a str,
    pub versions: Vec<Version<'a>>,
}

/// One version of a group.
pub(super) struct Version<'a> {
    pub name: &'a str,
    pub content: Content<'a>,
    priority: Priority,
}

/// What a version has in it.
pub(super) enum Content<'a> {
    Local(&'a [Arc<Resource>]),
    Remote(&'a Resources),
    /// Its extension does not say.
    Stale,
    /// An APIService names it, but nothing serves it.
    Nothing,
}

impl Group<'_> {
    pub(super) fn api_version(&self, version: &Version) -> Text {
        if self.name.is_empty() { version.name.into() } else { format_text!("{}/{}", self.name, version.name) }
    }
}

/// Where groups share a resource's name, kubectl takes the first.
pub(super) fn of(sources: &Sources<Resources>) -> Vec<Group<'_>> {
    let mut by_group = BTreeMap::<_, Vec<_>>::new();
    for ((group, _), version) in versions(sources) {
        by_group.entry(group).or_default().push(version);
    }
    let groups = by_group.into_iter().map(|(name, mut versions)| {
        versions.sort_by_key(|version| (Reverse(version.priority.version), version_order(version.name)));
        Group { name, versions }
    });
    let mut groups: Vec<Group> = groups.collect();
    groups.sort_by_key(|group| Reverse(group.versions.iter().map(|version| version.priority.group).max()));
    groups
}

/// By group and name. An extension hides a local version of the same name.
fn versions(sources: &Sources<Resources>) -> BTreeMap<(&str, &str), Version<'_>> {
    let mut versions = BTreeMap::new();
    for resources in sources.catalog.resources().chunk_by(|a, b| a.kind.api_version == b.kind.api_version) {
        let Some(first) = resources.first() else { continue };
        let (group, name) = (first.kind.group(), first.kind.version());
        let priority = Priority::standard(group, name);
        versions.insert((group, name), Version { name, content: Content::Local(resources), priority });
    }
    for api_service in sources.api_services.all() {
        let (group, name) = (api_service.group.as_str(), api_service.version.as_str());
        let content = match versions.remove(&(group, name)) {
            _ if api_service.destination.is_some() => {
                sources.copy(api_service).map_or(Content::Stale, |resources| Content::Remote(resources))
            }
            Some(local) => local.content,
            // Its definition has gone, and it is about to follow.
            None if api_service.is_automanaged => continue,
            None => Content::Nothing,
        };
        versions.insert((group, name), Version { name, content, priority: api_service.priority });
    }
    versions
}
