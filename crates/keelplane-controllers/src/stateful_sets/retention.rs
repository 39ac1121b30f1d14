//! Who should own a pod's claims. The controller deletes none: it names the owner that the collector deletes them with.
//!
//! | The pod is | and `Delete` is the policy | The owner is |
//! |---|---|---|
//! | surplus | `whenScaled` | the pod |
//! | otherwise | `whenDeleted` | the set |

use keelplane_object::{Meta, Value, value};

use super::member::{Member, wanted_ordinals};
use crate::{family::controller_reference, view::Owner};

/// A set's policy, as it bears on the claims of one member.
pub(super) struct Retention<'a> {
    set: &'a Value,
    member: &'a Member<'a>,
    /// Empty until there is a pod.
    pod_uid: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Set,
    Pod,
}

impl<'a> Retention<'a> {
    pub(super) fn new(set: &'a Value, member: &'a Member<'a>, pod_uid: &'a str) -> Self {
        Self { set, member, pod_uid }
    }

    /// Whether a claim with these owners should be given others. One that an earlier set or pod of the same name owns
    /// is the collector's to deal with.
    pub(super) fn is_due(&self, owners: &[Owner]) -> bool {
        let ours = self.ours(owners).map(|(holder, owner)| (holder, owner.is_controller));
        !self.ours(owners).any(|(holder, owner)| self.is_stale(holder, owner))
            && !ours.eq(self.holder(owners).map(|holder| (holder, true)))
    }

    /// Rewrites the references of a claim that has these owners. Those to anything else stay.
    pub(super) fn apply(&self, claim: &mut Value, owners: &[Owner]) {
        let mut references = claim.metadata()["ownerReferences"].items().to_vec();
        references.retain(|reference| self.ours(owners).all(|(_, owner)| reference["uid"] != owner.uid.as_str()));
        references.extend(self.holder(owners).map(|holder| match holder {
            Holder::Set => controller_reference(self.set),
            Holder::Pod => {
                let metadata = value!({"name": &self.member.name, "uid": self.pod_uid});
                controller_reference(&value!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata}))
            }
        }));
        claim.metadata_mut().set("ownerReferences", (!references.is_empty()).then_some(references));
    }

    /// Whether the claim is about to follow a pod that was scaled away, so that no new pod may have it.
    pub(super) fn is_doomed(&self, owners: &[Owner]) -> bool {
        self.deletes("whenScaled")
            && self.ours(owners).any(|(holder, owner)| holder == Holder::Pod && self.is_stale(holder, owner))
    }

    /// Whether the policy would delete claims, but something else controls this one.
    pub(super) fn is_overruled(&self, owners: &[Owner]) -> bool {
        (self.deletes("whenScaled") || self.deletes("whenDeleted"))
            && owners.iter().any(|owner| owner.is_controller && self.recognise(owner).is_none())
    }

    fn holder(&self, owners: &[Owner]) -> Option<Holder> {
        if self.is_overruled(owners) {
            None
        } else if self.deletes("whenScaled") && !wanted_ordinals(self.set).contains(&self.member.ordinal) {
            Some(Holder::Pod)
        } else {
            self.deletes("whenDeleted").then_some(Holder::Set)
        }
    }

    fn deletes(&self, event: &str) -> bool {
        self.set["spec"]["persistentVolumeClaimRetentionPolicy"][event] == "Delete"
    }

    /// The owners that have the name of the set or of the pod.
    fn ours<'o>(&self, owners: &'o [Owner]) -> impl Iterator<Item = (Holder, &'o Owner)> {
        owners.iter().filter_map(|owner| Some((self.recognise(owner)?, owner)))
    }

    fn recognise(&self, owner: &Owner) -> Option<Holder> {
        match (owner.api_version.as_str(), owner.kind.as_str()) {
            ("apps/v1", "StatefulSet") if owner.name == self.set.name() => Some(Holder::Set),
            ("v1", "Pod") if owner.name == self.member.name => Some(Holder::Pod),
            _ => None,
        }
    }

    fn is_stale(&self, holder: Holder, owner: &Owner) -> bool {
        owner.uid != if holder == Holder::Set { self.set.uid() } else { self.pod_uid }
    }
}
