//! The behaviour that all custom kinds share.

use std::{collections::HashSet, sync::Arc};

use keelplane_cel::Rules;
use keelplane_object::{
    Meta, Text, Value,
    check::{self, Field},
    format_text,
    time::Time,
};
use keelplane_schema::{SchemaRef, custom};

use crate::{ScalePaths, Strategy};

/// The strategy of the resource itself, in one version.
pub(super) struct Object {
    schema: SchemaRef,
    rules: Rules,
    scale: Option<ScalePaths>,
}

/// The strategy of `/status`.
pub(super) struct Status(pub(super) Arc<Object>);

impl Object {
    pub(super) fn new(schema: SchemaRef, scale: Option<ScalePaths>) -> Self {
        Self { rules: Rules::new(schema.clone()), schema, scale }
    }

    fn apply_rules(&self, object: Field, may_run: bool) {
        if may_run { self.rules.validate(object) } else { self.rules.skip(object) }
    }
}

impl Strategy for Object {
    fn default(&self, object: &mut Value) {
        custom::default(&self.schema, object);
    }

    fn prepare_create(&self, object: &mut Value) {
        object.metadata_mut().set("generation", 1);
    }

    fn prepare_update(&self, object: &mut Value, old: &Value, _now: Time) {
        if !content(object).eq(content(old)) {
            object.metadata_mut().set("generation", old.generation().saturating_add(1));
        }
    }

    fn validate(&self, object: Field) {
        warn_of_plain_finalizers(object.field("metadata").field("finalizers"));
        if let Some(scale) = &self.scale {
            validate_replicas(object, &scale.spec_replicas);
            validate_scale_status(object, scale);
        }
        self.apply_rules(object, custom::validate(&self.schema, object));
    }
}

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Value, old: &Value, _now: Time) {
        let (status, managed_fields) = (object.take("status"), object.metadata_mut().take("managedFields"));
        object.clone_from(old);
        object.set("status", status);
        object.metadata_mut().set("managedFields", managed_fields);
    }

    fn validate(&self, object: Field) {
        let Self(main) = self;
        if let Some(scale) = &main.scale {
            validate_scale_status(object, scale);
        }
        main.apply_rules(object, custom::validate_status(&main.schema, object));
    }
}

/// What the generation counts the changes of.
fn content(object: &Value) -> impl Iterator<Item = (&Text, &Value)> {
    object.entries().filter(|(key, _)| *key != "metadata")
}

fn warn_of_plain_finalizers(finalizers: Field) {
    let finalizers = finalizers.when_new();
    let known: HashSet<&str> = finalizers.old().into_iter().flat_map(Value::texts).collect();
    let is_plain = |name: &&str| !known.contains(name) && check::kubernetes_finalizer(name).is_err();
    for name in finalizers.value().texts().filter(is_plain) {
        finalizers.warn(format_args!(
            "{name:?}: prefer a domain-qualified finalizer name, such as 'example.com/name', which no one else will use"
        ));
    }
}

fn validate_scale_status(object: Field, scale: &ScalePaths) {
    validate_replicas(object, &scale.status_replicas);
    if let Some(path) = &scale.selector {
        at_path(object, path, |selector| selector.as_str().is_none().then_some("should be a string"));
    }
}

fn validate_replicas(object: Field, path: &str) {
    at_path(object, path, |replicas| match replicas.as_i64() {
        None | Some(..0) => Some("should be a non-negative integer"),
        Some(count) => i32::try_from(count).is_err().then_some("should be less than or equal to 2147483647"),
    });
}

/// Judges the value at a dotted path, if there is one. Kubernetes blames the path as the definition spells it.
fn at_path(object: Field, path: &str, flaw: impl Fn(&Value) -> Option<&'static str>) {
    let value = object.value().at(path);
    if let Some(flaw) = flaw(value).filter(|_| !value.is_null()) {
        object.property(&format_text!(".{path}")).holding(value).invalid(flaw);
    }
}
