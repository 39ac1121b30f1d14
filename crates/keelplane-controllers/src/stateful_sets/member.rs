//! What an ordinal of a set stands for: a pod's name, labels and volumes, and its claims.

use std::ops::Range;

use keelplane_object::{Meta, Text, Value, format_text, value};

use crate::{client::PODS, family::pod_from, view::Pod};

const NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";
const REVISION_LABEL: &str = "controller-revision-hash";

/// One place in a set, whether or not a pod holds it.
pub(super) struct Member<'a> {
    set: &'a Value,
    pub ordinal: i64,
    /// Its pod's.
    pub name: Text,
}

/// A view of a pod: the names of its volumes, and of their claims.
struct Mounts(Box<[(Text, Text)]>);

impl<'a> Member<'a> {
    pub(super) fn new(set: &'a Value, ordinal: i64) -> Self {
        Self { set, ordinal, name: format_text!("{}-{ordinal}", set.name()) }
    }

    pub(super) fn pod(&self, template: &Value, revision: &str) -> Value {
        let mut pod = pod_from(self.set, template);
        pod.metadata_mut().set("name", &self.name);
        pod.metadata_mut().object_mut("labels").set(REVISION_LABEL, revision);
        pod.object_mut("spec").set("hostname", &self.name);
        pod.object_mut("spec").set("subdomain", self.set["spec"].get("serviceName").filter(|name| !name.is_empty()));
        self.label(&mut pod);
        self.mount_claims(&mut pod);
        pod
    }

    pub(super) fn label(&self, pod: &mut Value) {
        let labels = pod.metadata_mut().object_mut("labels");
        labels.set(NAME_LABEL, &self.name);
        labels.set(INDEX_LABEL, format_text!("{}", self.ordinal));
    }

    pub(super) fn is_labelled(&self, pod: &Pod) -> bool {
        pod.record.label(NAME_LABEL) == Some(self.name.as_str())
    }

    /// The claims' volumes come first, and replace the pod's own of the same names.
    pub(super) fn mount_claims(&self, pod: &mut Value) {
        let is_kept = |volume: &&Value| self.claims().all(|(_, template)| volume["name"] != template.name());
        let mounts = self
            .claims()
            .map(|(claim, template)| value!({"name": template.name(), "persistentVolumeClaim": {"claimName": claim}}));
        let volumes: Vec<_> = mounts.chain(pod["spec"]["volumes"].items().iter().filter(is_kept).cloned()).collect();
        pod.object_mut("spec").set("volumes", (!volumes.is_empty()).then_some(volumes));
    }

    pub(super) fn has_claims_mounted(&self, pod: &Pod) -> bool {
        self.claims().all(|(claim, template)| {
            let mounts = pod.record.view(|| Mounts::read(&PODS.parse(&pod.record).unwrap_or_default()));
            mounts.0.contains(&(template.name().into(), claim))
        })
    }

    /// The names of its claims, with their templates. Of two templates with one name, the later counts.
    pub(super) fn claims(&self) -> impl Iterator<Item = (Text, &'a Value)> {
        let templates = self.set["spec"]["volumeClaimTemplates"].items();
        let is_last = |place: usize, name| templates[place + 1..].iter().all(|later| later.name() != name);
        let distinct = templates.iter().enumerate().filter(move |(place, template)| is_last(*place, template.name()));
        distinct.map(|(_, template)| (format_text!("{}-{}", template.name(), self.name), template))
    }

    pub(super) fn claim(&self, name: &str, template: &Value) -> Value {
        let mut claim = template.clone();
        let metadata = claim.metadata_mut();
        metadata.set("name", name);
        metadata.set("namespace", self.set.namespace());
        for (label, value) in self.set["spec"]["selector"]["matchLabels"].entries() {
            metadata.object_mut("labels").set(label, value);
        }
        claim
    }
}

impl Mounts {
    fn read(pod: &Value) -> Self {
        let names =
            |volume: &Value| (volume["name"].text().into(), volume["persistentVolumeClaim"]["claimName"].text().into());
        Self(pod["spec"]["volumes"].items().iter().map(names).collect())
    }
}

/// The ordinals at which a set should have pods.
pub(super) fn wanted_ordinals(set: &Value) -> Range<i64> {
    let start = set["spec"]["ordinals"]["start"].int();
    start..start + set["spec"]["replicas"].int()
}

/// A pod's place in a set, if it has a name that the set could have given it.
pub(super) fn ordinal_in(set: &Value, pod: &Pod) -> Option<i64> {
    split_ordinal(pod.record.name()).filter(|(stem, _)| *stem == set.name()).map(|(_, ordinal)| ordinal)
}

/// Splits `web-2`. `web-02` has no ordinal, or two pods could share one.
pub(super) fn split_ordinal(name: &str) -> Option<(&str, i64)> {
    let (stem, digits) = name.rsplit_once('-').filter(|(_, digits)| *digits == "0" || !digits.starts_with('0'))?;
    Some((stem, digits.parse().ok()?))
}

/// The name of the revision that a pod was made from.
pub(super) fn revision_of(pod: &Pod) -> &str {
    pod.record.label(REVISION_LABEL).unwrap_or_default()
}
