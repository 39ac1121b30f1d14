//! `metadata.managedFields`, while a write edits it.
//!
//! Most writes touch few of an object's owners, so a field set stays sealed in its stored text until it is needed.
//! That text was written by [`FieldSet::encode`], since what a client sends in its place is always opened.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    mem,
};

use keelplane_object::{Meta, RawJson, Text, Value, format_text, time::Time, value};
use keelplane_schema::Schema;

use super::{FieldSet, Versions, change::Change, shape::Shape, step::Step};

/// Beyond this many, the oldest updaters are folded into one. Appliers never are.
const MAX_UPDATERS: usize = 10;
const ANCIENT_CHANGES: &str = "ancient-changes";
/// After this many searches of a sealed set's text, it is cheaper to open it.
const MAX_SEARCHES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operation {
    Apply,
    Update,
}

/// A manager, in one of its roles.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Owner<'a> {
    pub manager: &'a str,
    pub operation: Operation,
    pub api_version: &'a str,
    pub subresource: &'a str,
}

/// An owner and its fields.
pub(super) struct Entry<'a> {
    pub owner: Owner<'a>,
    /// When it last changed the object. Empty if it never has.
    pub time: Text,
    /// While this is set, `fields` is still to be read from it.
    sealed: Option<Cow<'a, RawJson>>,
    fields: FieldSet,
}

/// Each owner is here once.
#[derive(Default)]
pub(super) struct Owners<'a>(Vec<Entry<'a>>);

impl Owner<'_> {
    /// An updater has an entry for each version, but an applier takes its one entry from version to version.
    pub(super) fn identity(self) -> Self {
        Self { api_version: if self.operation == Operation::Apply { "" } else { self.api_version }, ..self }
    }
}

impl<'a> Entry<'a> {
    pub(super) fn new(owner: Owner<'a>, fields: FieldSet) -> Self {
        Self { owner, time: Text::default(), sealed: None, fields }
    }

    pub(super) fn sealed(owner: Owner<'a>, fields: &FieldSet) -> Self {
        Self {
            sealed: (!fields.is_empty()).then(|| Cow::Owned(fields.encode())),
            ..Self::new(owner, FieldSet::default())
        }
    }

    fn read(entry: &'a Value) -> Option<Self> {
        let operation = match entry["operation"].text() {
            "Apply" => Operation::Apply,
            "Update" => Operation::Update,
            _ => return None,
        };
        let [manager, api_version, subresource] = ["manager", "apiVersion", "subresource"].map(|key| entry[key].text());
        let sealed = match &entry["fieldsV1"] {
            Value::Null => None,
            Value::Raw(raw) => Some(Cow::Borrowed(raw)),
            tree => Some(Cow::Owned(RawJson::of(tree))),
        };
        let owner = Owner { manager, operation, api_version, subresource };
        let is_sound = !api_version.is_empty() && entry["fieldsType"] == "FieldsV1";
        is_sound.then(|| Self { owner, time: entry["time"].text().into(), sealed, fields: FieldSet::default() })
    }

    /// `None` if the sealed text was no field set. The entry then owns nothing.
    fn open(&mut self) -> Option<()> {
        if let Some(text) = self.sealed.take() {
            self.fields = FieldSet::parse(text.as_str().as_bytes())?;
        }
        Some(())
    }

    pub(super) fn fields(&mut self) -> &mut FieldSet {
        self.open();
        &mut self.fields
    }

    /// The fields, as they stand under a schema that may have changed since they were recorded.
    pub(super) fn fields_under(&mut self, schema: &Schema) -> &FieldSet {
        let fields = self.fields();
        if !fields.is_empty() {
            Shape::of(schema).collapse(fields);
            fields.is_member = false;
        }
        fields
    }

    pub(super) fn claims_the_same_as(&self, other: &Self) -> bool {
        self.sealed.is_some() && self.sealed == other.sealed && self.owner == other.owner
    }

    /// Gives up whatever has changed, and returns what of it has a new value.
    pub(super) fn cede(&mut self, change: &Change) -> FieldSet {
        let is_untouched = |text: &Cow<RawJson>| {
            let mut searches = MAX_SEARCHES;
            ![&change.taken, &change.removed].into_iter().any(|set| may_overlap(text.as_str(), set, &mut searches))
        };
        if self.sealed.as_ref().is_some_and(is_untouched) {
            return FieldSet::default();
        }
        let lost = self.fields().extract(&change.taken);
        self.fields.extract(&change.removed);
        lost
    }

    fn is_empty(&self) -> bool {
        self.sealed.is_none() && self.fields.is_empty()
    }

    fn into_value(self) -> Value {
        let Owner { manager, operation, api_version, subresource } = self.owner;
        let mut entry = value!({
            "apiVersion": api_version,
            "fieldsType": "FieldsV1",
            "fieldsV1": self.sealed.map_or_else(|| self.fields.encode(), Cow::into_owned),
            "manager": manager,
            "operation": if operation == Operation::Apply { "Apply" } else { "Update" },
            "subresource": subresource,
            "time": self.time,
        });
        entry.make_map().retain(|_, value| !value.is_empty());
        entry
    }
}

/// Whether every entry of the object's `managedFields` names an owner and a set of fields.
pub fn has_readable_owners(object: &Value) -> bool {
    let is_readable = |entry| Entry::read(entry).and_then(|mut entry| entry.open()).is_some();
    object.metadata()["managedFields"].items().iter().all(is_readable)
}

/// Whether the set that `text` spells could share a member with `set`. It cannot unless it names every field on the
/// way to that member.
fn may_overlap(text: &str, set: &FieldSet, searches: &mut usize) -> bool {
    set.children().iter().any(|(step, below)| {
        let Some(left) = searches.checked_sub(1) else { return true };
        *searches = left;
        let is_absent = match step {
            Step::Field(name) if !name.contains(|each| matches!(each, ..' ' | '"' | '\\')) => {
                !text.contains(format_text!("f:{name}\"").as_str())
            }
            _ => false,
        };
        !is_absent && (below.is_member || may_overlap(text, below, searches))
    })
}

impl<'a> Owners<'a> {
    pub(super) fn of(object: &'a Value) -> Self {
        Self(object.metadata()["managedFields"].items().iter().filter_map(Entry::read).collect())
    }

    /// The owners that a client means to put in place of the stored ones. One empty entry means none at all.
    /// A list that is absent or malformed means nothing, so that a client which knows nothing of them loses none.
    pub(super) fn rewritten(live: &Value, sent: &'a Value) -> Option<Self> {
        let entries = sent.metadata()["managedFields"].items();
        match entries {
            [] => None,
            [only] if only.is_empty() => Some(Self::default()),
            _ if entries == live.metadata()["managedFields"].items() => None,
            _ => {
                let mut latest = BTreeMap::new();
                for entry in entries {
                    let mut entry = Entry::read(entry)?;
                    entry.open()?;
                    latest.insert(entry.owner.identity(), entry);
                }
                Some(Self(latest.into_values().collect()))
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn entries(&mut self) -> impl Iterator<Item = &mut Entry<'a>> {
        self.0.iter_mut()
    }

    pub(super) fn versions(&self) -> BTreeSet<&'a str> {
        self.0.iter().map(|entry| entry.owner.api_version).collect()
    }

    pub(super) fn in_version(&mut self, api_version: &str) -> impl Iterator<Item = &mut Entry<'a>> {
        self.entries().filter(move |entry| entry.owner.api_version == api_version)
    }

    pub(super) fn remove(&mut self, owner: Owner) -> Option<Entry<'a>> {
        let found = self.0.iter().position(|entry| entry.owner.identity() == owner.identity());
        found.map(|at| self.0.swap_remove(at))
    }

    /// The owner must not be here already.
    pub(super) fn insert(&mut self, entry: Entry<'a>) {
        self.0.push(entry);
    }

    /// Adds fields to those that `owner` has.
    pub(super) fn grant(&mut self, owner: Owner<'a>, mut fields: FieldSet, now: Time) {
        if fields.is_empty() {
            return;
        }
        if let Some(mut earlier) = self.remove(owner) {
            fields = FieldSet::union([mem::take(earlier.fields()), fields]);
        }
        self.insert(Entry { time: now.to_rfc3339(), ..Entry::new(owner, fields) });
    }

    /// Follows what has happened to the definition of a custom kind: versions removed, and values made atomic.
    pub(super) fn catch_up(&mut self, versions: &impl Versions) {
        self.0.retain_mut(|entry| {
            let Some(schema) = versions.schema(entry.owner.api_version) else { return false };
            schema.keywords.is_none() || !entry.fields_under(schema).is_empty()
        });
    }

    pub(super) fn drop_empty(&mut self) {
        self.0.retain(|entry| !entry.is_empty());
    }

    /// Keeps the record of a much-edited object short. Only entries of one version can be folded together.
    pub(super) fn fold_oldest_updates(&mut self) {
        let is_update = |entry: &Entry| entry.owner.operation == Operation::Update;
        let mut excess = self.0.iter().filter(|entry| is_update(entry)).count().saturating_sub(MAX_UPDATERS);
        if excess == 0 {
            return;
        }
        let mut updates: Vec<_> = self.0.extract_if(.., |entry| is_update(entry)).collect();
        updates.sort_by_key(|entry| (entry.owner.manager != ANCIENT_CHANGES, entry.time.clone(), entry.owner));
        let mut oldest: BTreeMap<&str, Vec<Entry>> = BTreeMap::new();
        for entry in updates {
            match oldest.entry(entry.owner.api_version).or_default() {
                group if group.is_empty() => group.push(entry),
                group if excess > 0 => {
                    group.push(entry);
                    excess -= 1;
                }
                _ => self.0.push(entry),
            }
        }
        for mut group in oldest.into_values() {
            let Some(mut last) = group.pop() else { continue };
            if !group.is_empty() {
                let sets = group.iter_mut().chain([&mut last]).map(|entry| mem::take(entry.fields()));
                last.fields = FieldSet::union(sets);
                last.owner = Owner { manager: ANCIENT_CHANGES, subresource: "", ..last.owner };
            }
            self.0.push(last);
        }
    }

    /// Null if nobody owns anything.
    pub(super) fn into_value(mut self) -> Value {
        self.drop_empty();
        self.0.sort_by(|a, b| (a.owner.operation, &a.time, a.owner).cmp(&(b.owner.operation, &b.time, b.owner)));
        if self.is_empty() { Value::Null } else { self.0.into_iter().map(Entry::into_value).collect() }
    }
}
