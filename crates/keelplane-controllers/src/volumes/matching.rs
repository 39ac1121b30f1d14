//! Which volume suits a claim.

use keelplane_kinds::storage::class_of;
use keelplane_object::{Meta, Value, quantity::Quantity, selector::LabelSelector};
use keelplane_store::Record;

use crate::placement;

/// How far a claim may choose among volumes that are not reserved for it.
#[derive(Clone, Copy)]
pub(super) enum Reach<'a> {
    Anywhere,
    /// Among those that this node can use.
    From(&'a Record),
    /// Not until it is known where its pod runs.
    Nowhere,
}

/// Whether a volume points at this claim. A user's pointer may lack the UID.
pub(super) fn is_reserved_for(volume: &Value, claim: &Value) -> bool {
    let reference = &volume["spec"]["claimRef"];
    reference["name"] == claim.name()
        && reference["namespace"] == claim.namespace()
        && ["", claim.uid()].contains(&reference["uid"].text())
}

/// Why a claim cannot have the volume that it names.
pub(super) fn mismatch(volume: &Value, claim: &Value) -> Option<&'static str> {
    unfitness(volume, claim).or_else(|| (!shares_class(volume, claim)).then_some("storageClassName does not match"))
}

/// Whether a claim that names no volume could be given this one, on a node that can use it.
pub(crate) fn suits(volume: &Value, claim: &Value) -> bool {
    let is_selected = |selector: &Value| {
        selector.is_null() || LabelSelector::from_value(selector).is_ok_and(|it| it.matches(|key| volume.label(key)))
    };
    let is_on_offer = || is_free(volume) && shares_class(volume, claim) && is_selected(&claim["spec"]["selector"]);
    (is_reserved_for(volume, claim) || is_on_offer()) && unfitness(volume, claim).is_none()
}

/// A volume that is reserved for the claim, or else the free one with the fewest access modes and then the least room.
pub(super) fn best<'a>(claim: &Value, volumes: impl Iterator<Item = &'a Value>, reach: Reach) -> Option<&'a Value> {
    let is_in_reach = |volume: &Value| match reach {
        Reach::Anywhere => true,
        Reach::From(node) => placement::meets_selector(&volume["spec"]["nodeAffinity"]["required"], node),
        Reach::Nowhere => false,
    };
    volumes
        .filter(|volume| suits(volume, claim) && (!is_free(volume) || is_in_reach(volume)))
        .min_by_key(|volume| rank(volume))
}

/// Of the volumes that suit a claim, the least is taken.
pub(crate) fn rank(volume: &Value) -> impl Ord + use<> {
    (is_free(volume), volume["spec"]["accessModes"].items().len(), capacity(volume))
}

fn is_free(volume: &Value) -> bool {
    !volume["spec"].has("claimRef") && volume["status"]["phase"] == "Available"
}

/// What rules a volume out, even if it is reserved for the claim.
fn unfitness(volume: &Value, claim: &Value) -> Option<&'static str> {
    let (offer, need) = (&volume["spec"], &claim["spec"]);
    let differs = |field: &str| offer[field].text() != need[field].text();
    if volume.is_terminating() {
        Some("the volume is marked for deletion")
    } else if capacity(volume) < Quantity::read(&need["resources"]["requests"]["storage"]) {
        Some("requested PV is too small")
    } else if differs("volumeAttributesClassName") {
        Some("volumeAttributesClassName does not match")
    } else if differs("volumeMode") {
        Some("incompatible volumeMode")
    } else if !need["accessModes"].items().iter().all(|mode| offer["accessModes"].items().contains(mode)) {
        Some("incompatible accessMode")
    } else {
        None
    }
}

fn shares_class(volume: &Value, claim: &Value) -> bool {
    class_of(volume).unwrap_or_default() == class_of(claim).unwrap_or_default()
}

fn capacity(volume: &Value) -> Quantity {
    Quantity::read(&volume["spec"]["capacity"]["storage"])
}
