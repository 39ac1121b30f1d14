//! Server-side apply, and the record of who owns which field.
//!
//! An object's `metadata.managedFields` gives each manager a [`FieldSet`]. Two rules keep those sets true:
//!
//! - Whoever changes a field takes it from all its owners. An update does so silently. An apply that would is refused,
//!   unless it is forced.
//! - An applier owns exactly what it last sent. What it stops sending is removed, unless someone else owns it too.
//!
//! So if `one` applies `{a: 1, b: 1}` and `two` applies `{b: 1}`, they share `b`, and neither can change it without
//! force. If `one` then applies `{}`, `a` goes and `b` stays.
//!
//! The schema says how far ownership divides a value: see `shape`. A set names fields as they are called in the
//! version that its manager wrote in, so a write is compared once for each version that has owners.

mod change;
mod check;
mod client_side;
mod conflict;
mod field_set;
mod merge;
mod owners;
mod prune;
mod scale;
mod shape;
mod step;

use std::collections::BTreeSet;

use keelplane_object::{Meta, Status, Text, Value, time::Time, value};
use keelplane_schema::Schema;

use change::Change;
use conflict::Conflicts;
pub use field_set::FieldSet;
pub use owners::has_readable_owners;
use owners::{Entry, Operation, Owner, Owners};
pub use scale::{owners_after_scaling, owners_of_replicas};
use shape::{Shape, same};

/// Owns what an object held when its first apply found no record of any owner.
const BEFORE_FIRST_APPLY: &str = "before-first-apply";

/// What names an object, or is kept by the server, belongs to no manager.
const UNOWNED: [&str; 10] = [
    "apiVersion",
    "kind",
    "metadata.creationTimestamp",
    "metadata.generation",
    "metadata.managedFields",
    "metadata.name",
    "metadata.namespace",
    "metadata.resourceVersion",
    "metadata.selfLink",
    "metadata.uid",
];

/// The versions in which an object's managers may have written.
pub trait Versions {
    /// `None` if there is no such version any more. Its managers are then forgotten.
    fn schema(&self, api_version: &str) -> Option<&Schema>;

    /// What the objects look like in another version.
    fn convert<const N: usize>(&self, objects: [&Value; N], api_version: &str) -> Result<[Value; N], Status>;
}

/// A kind that looks the same in every version.
impl Versions for Schema {
    fn schema(&self, _: &str) -> Option<&Schema> {
        Some(self)
    }

    fn convert<const N: usize>(&self, objects: [&Value; N], _: &str) -> Result<[Value; N], Status> {
        Ok(objects.map(Value::clone))
    }
}

/// Who writes, and through which endpoint. In its methods, `live` is `None` if the object is new.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub manager: &'a str,
    pub api_version: &'a str,
    pub subresource: &'a str,
    pub schema: &'a Schema,
    /// Dotted paths that this endpoint cannot change, and so can neither own nor take from others.
    pub frozen: &'a [&'a str],
    pub now: Time,
}

impl<'a> Writer<'a> {
    /// The `managedFields` that `sent` should have when it replaces `live`.
    pub fn update(self, live: Option<&Value>, sent: &Value, versions: &impl Versions) -> Result<Value, Status> {
        let blank = live.is_none().then(|| self.blank());
        let old = live.or(blank.as_ref()).unwrap_or(Value::NULL);
        let rewritten = self.subresource.is_empty().then(|| Owners::rewritten(old, sent)).flatten();
        let mut owners = rewritten.unwrap_or_else(|| Owners::of(old));
        // An object that has lost its record of owners stays untracked until it is next applied.
        if live.is_none() || !owners.is_empty() {
            owners.catch_up(versions);
            let change = self.change(self.schema, old, sent);
            self.dispossess(&mut owners, Operation::Update, [old, sent], &change, versions)?;
            owners.grant(self.owner(Operation::Update), change.taken, self.now);
            owners.fold_oldest_updates();
        }
        Ok(owners.into_value())
    }

    /// What `live` becomes when `config` is applied, before defaults and with its new `managedFields`.
    pub fn apply(
        self,
        live: Option<&Value>,
        config: &Value,
        force: bool,
        versions: &impl Versions,
    ) -> Result<Value, Status> {
        let shape = Shape::of(self.schema);
        check::configuration(shape, config)?;
        let blank = live.is_none().then(|| self.blank());
        let old = live.or(blank.as_ref()).unwrap_or(Value::NULL);

        let mut owners = Owners::of(old);
        if live.is_some() && owners.is_empty() {
            let unknown = Owner { manager: BEFORE_FIRST_APPLY, ..self.owner(Operation::Update) };
            owners.grant(unknown, self.change(self.schema, &self.blank(), old).taken, self.now);
        }
        let mut applied = Entry::sealed(self.owner(Operation::Apply), &self.ownable(shape.fields(config)));
        let previous = owners.remove(applied.owner);
        owners.catch_up(versions);

        let mut object = old.clone();
        merge::merge(shape, &mut object, config);
        if let Some(previous) = previous {
            applied.time = previous.time.clone();
            if !previous.claims_the_same_as(&applied) {
                self.release(&mut object, previous, &mut applied, &mut owners, versions)?;
            }
        }
        if !same(old, &object) {
            applied.time = self.now.to_rfc3339();
        }

        if !owners.is_empty() {
            let change = self.change(self.schema, old, &object);
            let mut conflicts = self.dispossess(&mut owners, Operation::Apply, [old, &object], &change, versions)?;
            if !force {
                client_side::excuse(self, old, &mut conflicts);
                conflicts.refuse()?;
            }
        }
        owners.insert(applied);
        client_side::update_annotation(self, &mut object, config);
        object.metadata_mut().set("managedFields", owners.into_value());
        Ok(object)
    }

    /// Takes every field that differs between two objects from its owners. Those that got a new value are conflicts.
    fn dispossess<'o>(
        self,
        owners: &mut Owners<'o>,
        operation: Operation,
        objects: [&Value; 2],
        change: &Change,
        versions: &impl Versions,
    ) -> Result<Conflicts<'o>, Status> {
        let mut conflicts = Conflicts::default();
        if change.is_empty() {
            return Ok(conflicts);
        }
        for version in owners.versions() {
            let foreign = versions
                .schema(version)
                .filter(|_| version != self.api_version)
                .map(|schema| versions.convert(objects, version).map(|[old, new]| self.change(schema, &old, &new)));
            let change = match &foreign {
                Some(Ok(translated)) => translated,
                Some(Err(failure)) if operation == Operation::Apply => return Err(failure.clone()),
                // An update needs no conversion of its own, so it goes ahead as if the versions had the same fields.
                Some(Err(_)) | None => change,
            };
            for entry in owners.in_version(version) {
                conflicts.add(entry.owner, entry.cede(change));
            }
        }
        owners.drop_empty();
        Ok(conflicts)
    }

    /// Removes from `object` what the applier owned, has stopped sending, and shares with nobody.
    fn release(
        self,
        object: &mut Value,
        mut previous: Entry,
        applied: &mut Entry,
        others: &mut Owners,
        versions: &impl Versions,
    ) -> Result<(), Status> {
        let home = previous.owner.api_version;
        let Some(schema) = versions.schema(home) else { return Ok(()) };
        let (shape, given_up) = (Shape::of(schema), previous.fields_under(schema));
        let mut abroad: BTreeSet<&str> = others.versions();
        abroad.insert(self.api_version);
        abroad.remove(home);
        let mut owned_in = |version: &str| {
            let own = (version == self.api_version).then(|| applied.fields().clone());
            let others = others.in_version(version).map(|entry| entry.fields().clone());
            FieldSet::union(others.chain(own).chain([FieldSet::of_path("metadata.name")]))
        };
        let owned_at_home = owned_in(home);
        if abroad.is_empty() {
            prune::prune(shape, object, given_up, &owned_at_home);
            return Ok(());
        }

        // No set can be translated, but an object can. So `rest` travels from version to version as the list of
        // what is to stay, and each adds what its managers own.
        let [mut whole] = versions.convert([object], home)?;
        let mut rest = whole.clone();
        prune::prune(shape, &mut rest, given_up, &owned_at_home);
        for version in abroad {
            let Some(shape) = versions.schema(version).map(Shape::of) else { continue };
            let [mut all, so_far] = versions.convert([object, &rest], version)?;
            let (everything, kept) = (shape.fields(&all), FieldSet::union([shape.fields(&so_far), owned_in(version)]));
            prune::prune(shape, &mut all, &everything, &kept);
            rest = all;
        }
        let [rest] = versions.convert([&rest], home)?;
        prune::prune(shape, &mut whole, given_up, &FieldSet::union([shape.fields(&rest), owned_at_home]));
        [*object] = versions.convert([&whole], self.api_version)?;
        Ok(())
    }

    fn change(self, schema: &Schema, old: &Value, new: &Value) -> Change {
        let Change { taken, removed } = Change::between(Shape::of(schema), Some(old), Some(new));
        Change { taken: self.ownable(taken), removed: self.ownable(removed) }
    }

    fn ownable(self, mut fields: FieldSet) -> FieldSet {
        fields.remove_member("metadata");
        UNOWNED.iter().chain(self.frozen).for_each(|path| fields.remove_tree(path));
        fields
    }

    fn owner(self, operation: Operation) -> Owner<'a> {
        let manager = if self.manager.is_empty() { "unknown" } else { self.manager };
        Owner { operation, manager, api_version: self.api_version, subresource: self.subresource }
    }

    /// What a new object is compared with. Of a built-in kind, that has the fields that are never absent.
    fn blank(self) -> Value {
        let mut blank = value!({"apiVersion": Text::new(self.api_version)});
        // An object with nothing but a type cannot be faulted.
        _ = self.schema.conform(&mut blank);
        blank
    }
}
