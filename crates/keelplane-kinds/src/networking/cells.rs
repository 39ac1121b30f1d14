//! Lists of addresses and ports as table cells.

use std::{borrow::Borrow, collections::BTreeSet};

use keelplane_object::Value;

/// How many items of a long list a cell shows.
pub(crate) const FEW: usize = 3;

/// The items with commas between them, or `otherwise` if that comes to nothing.
pub(crate) fn joined(items: impl Iterator<Item: Borrow<str>>, otherwise: &str) -> String {
    let text = items.collect::<Vec<_>>().join(",");
    if text.is_empty() { otherwise.to_owned() } else { text }
}

/// Like [`joined`], but only the first of `count` items, and how many more there are.
pub(crate) fn first_few(items: impl Iterator<Item: Borrow<str>>, count: usize, otherwise: &str) -> String {
    let shown = joined(items.take(FEW), otherwise);
    if count > FEW { format!("{shown} + {} more...", count - FEW) } else { shown }
}

/// The address or else the host name of each entry of `status.loadBalancer.ingress`, sorted.
pub(crate) fn ingress_points(object: &Value) -> impl Iterator<Item = &str> {
    let points = object.at("status.loadBalancer.ingress").items().iter();
    points.filter_map(|point| point["ip"].as_str().or(point["hostname"].as_str())).collect::<BTreeSet<_>>().into_iter()
}
