//! Event, as it is stored and as core `v1` serves it.
//!
//! `events.k8s.io` serves the same objects with some fields renamed. The rules and columns that both share are
//! written here with core's names, and take the [`Spelling`] of the API that was asked.

use keelplane_object::{Meta, Text, Value, check::Field, format_text, names};

use crate::{Column, Habits, Kind, Source, Strategy};

/// Gives a top-level field's name in one API, from its name in core.
pub(crate) type Spelling = fn(&'static str) -> &'static str;

const MAX_WORD_BYTES: usize = 128;
const MAX_MESSAGE_BYTES: usize = 1024;

pub(crate) fn kind() -> Kind {
    Kind::namespaced("v1", "Event", "events")
        .short_names(&["ev"])
        // Recorders name an Event after its subject, whose own name may be anything.
        .name_rule(|_| Ok(()))
        .strategy(Event)
        .habits(Habits {
            update_creates: true,
            has_no_dependents: true,
            takes_any_finalizer: true,
            expires: true,
            ..Habits::default()
        })
        .selectable(&[
            "involvedObject.apiVersion",
            "involvedObject.fieldPath",
            "involvedObject.kind",
            "involvedObject.name",
            "involvedObject.namespace",
            "involvedObject.resourceVersion",
            "involvedObject.uid",
            "reason",
            "reportingComponent",
            "type",
        ])
        .selectable_as("source", Source::Computed(|event| component(event, |name| name).into()))
        .columns(columns(|name| name))
}

struct Event;

impl Strategy for Event {
    fn validate(&self, event: Field) {
        validate(event, |name| name);
    }
}

/// The rules of both APIs. An Event with no `eventTime` comes from an old recorder, and is asked for little.
pub(crate) fn validate(event: Field, spell: Spelling) {
    let field = |name| event.field(spell(name)).called(name);
    let is_timed = field("eventTime").is_set();

    let subject = field("involvedObject").field("namespace");
    let is_in_place = match (subject.text(), event.value().namespace()) {
        // Events about cluster-wide objects live in a system namespace.
        ("", ours) => ours == "default" || (is_timed && ours == "kube-system"),
        (theirs, ours) => is_timed || theirs == ours,
    };
    subject.must(is_in_place, "does not match event.namespace");

    if is_timed {
        // Kubernetes calls an empty reporter both missing and invalid, and under its name in the request.
        event.field(spell("reportingComponent")).is(names::qualified_name).required();
        for name in ["reportingInstance", "action", "reason"] {
            limit_length(field(name).required(), MAX_WORD_BYTES);
        }
        limit_length(field("message"), MAX_MESSAGE_BYTES);
    }
}

fn limit_length(field: Field, most: usize) {
    field.must(field.text().len() <= most, format_args!("can have at most {most} characters"));
}

pub(crate) fn columns(spell: Spelling) -> [Column; 10] {
    let subject = move |event: &Value| {
        let subject = &event[spell("involvedObject")];
        join(&subject["kind"].text().to_lowercase(), "/", subject["name"].text())
    };
    let source = move |event: &Value| {
        let instance = either(&event[spell("source")]["host"], &event["reportingInstance"]);
        join(component(event, spell), ", ", instance.text())
    };
    let count = move |event: &Value| match &event["series"] {
        Value::Null => event[spell("count")].as_i64().unwrap_or(1),
        series => series["count"].int(),
    };
    [
        Column::since("Last Seen", "How long ago it last happened.", move |event| last_seen(event, spell)),
        Column::text("Type", "Normal, or Warning.", "type"),
        Column::text("Reason", "Why it happened, in a word.", "reason"),
        Column::of("Object", "What it happened to.", subject),
        Column::of("Subobject", "The part of the object that it happened to.", move |event| {
            Text::new(event[spell("involvedObject")]["fieldPath"].text())
        })
        .wide(),
        Column::of("Source", "Who reported it.", source).wide(),
        Column::of("Message", "What happened.", move |event| Text::new(event[spell("message")].text().trim())),
        Column::since("First Seen", "How long ago it first happened.", move |event| first_seen(event, spell)).wide(),
        Column::of("Count", "How often it has happened.", count).wide(),
        Column::name().wide(),
    ]
}

fn component(event: &Value, spell: Spelling) -> &str {
    either(&event[spell("source")]["component"], &event[spell("reportingComponent")]).text()
}

fn first_seen(event: &Value, spell: Spelling) -> &Value {
    either(&event[spell("firstTimestamp")], &event["eventTime"])
}

fn last_seen(event: &Value, spell: Spelling) -> &Value {
    match &event["series"] {
        Value::Null => either(&event[spell("lastTimestamp")], first_seen(event, spell)),
        series => &series["lastObservedTime"],
    }
}

fn either<'a>(preferred: &'a Value, fallback: &'a Value) -> &'a Value {
    if preferred.is_empty() { fallback } else { preferred }
}

fn join(first: &str, separator: &str, second: &str) -> Text {
    if second.is_empty() { first.into() } else { format_text!("{first}{separator}{second}") }
}
