//! What keeps a namespace from going, and the conditions that say so.

use std::collections::BTreeMap;

use keelplane_object::{GroupResource, Text, Value, time::Time};

use crate::condition::Condition;

#[derive(Default)]
pub(super) struct Remains {
    /// How many objects are left of each resource.
    objects: BTreeMap<GroupResource, usize>,
    /// How many objects have each finalizer.
    finalizers: BTreeMap<Text, usize>,
    /// Why deletions failed.
    pub failures: Vec<String>,
    /// The extensions that did not say what they serve, and why.
    pub undiscovered: Vec<String>,
    /// Pods are left, so nothing else has been touched. As in Kubernetes, the conditions do not tell of them.
    pub awaits_pods: bool,
    /// Whether any of this is an extension's.
    pub awaits_extension: bool,
}

impl Remains {
    /// Takes note of one object.
    pub(super) fn count<'a>(&mut self, resource: &GroupResource, finalizers: impl Iterator<Item = &'a str>) {
        *self.objects.entry(resource.clone()).or_default() += 1;
        finalizers.for_each(|finalizer| *self.finalizers.entry(finalizer.into()).or_default() += 1);
    }

    pub(super) fn is_nothing(&self) -> bool {
        !self.awaits_pods && self.objects.is_empty() && self.failures.is_empty() && self.undiscovered.is_empty()
    }

    /// Sets the five conditions in a namespace's status.
    pub(super) fn report(&self, status: &mut Value, now: Time) {
        let mut set = |name, all_well: (&str, &str), (reason, preface): (&str, &str), mut problems: Vec<String>| {
            problems.sort();
            let message = format!("{preface}: {}", problems.join(", "));
            let (reason, message) = if problems.is_empty() { all_well } else { (reason, message.as_str()) };
            Condition { name, holds: !problems.is_empty(), reason, message }.set(status, now);
        };
        let objects = self.objects.iter().map(|(it, n)| format!("{}.{} has {n} resource instances", it.name, it.group));
        let finalizers = self.finalizers.iter().map(|(it, n)| format!("{it} in {n} resource instances"));
        set(
            "NamespaceDeletionDiscoveryFailure",
            ("ResourcesDiscovered", "All resources successfully discovered"),
            ("DiscoveryFailed", &format!("Discovery failed for some groups, {} failing", self.undiscovered.len())),
            self.undiscovered.clone(),
        );
        // Groups and versions are never parsed here, so this one is always false.
        set(
            "NamespaceDeletionGroupVersionParsingFailure",
            ("ParsedGroupVersions", "All legacy kube types successfully parsed"),
            Default::default(),
            Vec::new(),
        );
        set(
            "NamespaceDeletionContentFailure",
            ("ContentDeleted", "All content successfully deleted, may be waiting on finalization"),
            (
                "ContentDeletionFailed",
                &format!("Failed to delete all resource types, {} remaining", self.failures.len()),
            ),
            self.failures.clone(),
        );
        set(
            "NamespaceContentRemaining",
            ("ContentRemoved", "All content successfully removed"),
            ("SomeResourcesRemain", "Some resources are remaining"),
            objects.collect(),
        );
        set(
            "NamespaceFinalizersRemaining",
            ("ContentHasNoFinalizers", "All content-preserving finalizers finished"),
            ("SomeFinalizersRemain", "Some content in the namespace has finalizers remaining"),
            finalizers.collect(),
        );
    }
}
