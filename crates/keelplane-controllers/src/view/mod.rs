//! The few facts that controllers need of many objects, parsed once for each revision and shared by all of them.
//!
//! A view lives on its record, and goes when the record does. Sources and loops over pods read views. Only the one
//! object that a reconcile is about is parsed whole.

mod outline;
mod pod;

pub(crate) use outline::{Outline, Owner};
pub(crate) use pod::{Phase, Pod, PodIndex};

use keelplane_object::{Value, time::Time};

/// The time that a field holds, if any.
pub(crate) fn time(field: &Value) -> Option<Time> {
    Time::parse(field.as_str()?).ok()
}
