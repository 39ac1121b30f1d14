//! Event in `events.k8s.io/v1`: the core group's objects, under other field names and stricter rules.
//!
//! Errors name fields as core does, whichever API was asked.

use std::sync::Arc;

use keelplane_object::{Value, check::Field};

use crate::{Conversion, Habits, Kind, Source, Strategy, core};

/// A field's name in core, and its name here.
const RENAMED: [(&str, &str); 7] = [
    ("count", "deprecatedCount"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("involvedObject", "regarding"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("message", "note"),
    ("reportingComponent", "reportingController"),
    ("source", "deprecatedSource"),
];

/// What only old recorders set.
const DEPRECATED: [&str; 4] = ["count", "firstTimestamp", "lastTimestamp", "source"];

pub(crate) fn kind() -> Kind {
    let stored = Arc::new(core::event::kind());
    Kind::namespaced("events.k8s.io/v1", "Event", "events")
        .short_names(&["ev"])
        .strategy(Event)
        .habits(Habits { takes_any_finalizer: false, ..stored.habits })
        .selectable_as("reason", Source::Alias("reason"))
        .selectable_as("regarding.apiVersion", Source::Alias("involvedObject.apiVersion"))
        .selectable_as("regarding.fieldPath", Source::Alias("involvedObject.fieldPath"))
        .selectable_as("regarding.kind", Source::Alias("involvedObject.kind"))
        .selectable_as("regarding.name", Source::Alias("involvedObject.name"))
        .selectable_as("regarding.namespace", Source::Alias("involvedObject.namespace"))
        .selectable_as("regarding.resourceVersion", Source::Alias("involvedObject.resourceVersion"))
        .selectable_as("regarding.uid", Source::Alias("involvedObject.uid"))
        .selectable_as("reportingController", Source::Alias("reportingComponent"))
        .selectable_as("type", Source::Alias("type"))
        .columns(core::event::columns(spell))
        .stored_as(Conversion {
            stored,
            to_stored: |event| RENAMED.into_iter().for_each(|(core, here)| rename(event, here, core)),
            from_stored: |event| RENAMED.into_iter().for_each(|(core, here)| rename(event, core, here)),
        })
}

fn spell(name: &'static str) -> &'static str {
    RENAMED.into_iter().find(|(core, _)| *core == name).map_or(name, |(_, here)| here)
}

fn rename(event: &mut Value, from: &str, to: &str) {
    let value = event.take(from);
    event.set(to, value);
}

struct Event;

impl Strategy for Event {
    fn validate(&self, event: Field) {
        core::event::validate(event, spell);
        // A series that came through core is let be, until it changes.
        let series = event.field("series").optional().when_new();
        series.field("count").at_least(2);
        series.field("lastObservedTime").required();
        if event.is_update() { validate_update(event) } else { validate_create(event) }
    }
}

fn validate_create(event: Field) {
    event.field("eventTime").required();
    let severity = event.field("type");
    severity.must(matches!(severity.text(), "Normal" | "Warning"), "must be 'Normal' or 'Warning'");
    for name in DEPRECATED {
        let field = event.field(spell(name)).called(name);
        field.must(field.value().is_empty(), format_args!("needs to be unset: leave out {}", spell(name)));
    }
}

/// Only the series and the metadata may change.
fn validate_update(event: Field) {
    for name in DEPRECATED.into_iter().chain(["involvedObject", "message"]) {
        event.field(spell(name)).called(name).immutable();
    }
    for name in ["action", "eventTime", "reason", "related", "reportingController", "reportingInstance", "type"] {
        event.field(name).immutable();
    }
}
