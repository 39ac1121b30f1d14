//! The description of one resource in one version: all that routing, discovery, OpenAPI and the verbs know of it.

use std::{borrow::Cow, sync::Arc};

use keelplane_object::{
    GroupKind, GroupResource, Text, Value,
    check::{self, Field, NameRule},
    format_text, names, split_api_version,
};
use keelplane_schema::SchemaRef;

use crate::{Column, Connect, Endpoint, Form, ScalePaths, Strategy, Verbs, custom::Custom};

/// One resource in one version. Start from [`Kind::namespaced`] or [`Kind::cluster_wide`].
#[derive(Clone)]
pub struct Kind {
    pub api_version: Text,
    pub kind: Text,
    pub list_kind: Text,
    pub resource: GroupResource,
    pub singular: Text,
    pub short_names: Vec<Text>,
    pub categories: Vec<Text>,
    pub is_namespaced: bool,
    pub schema: SchemaRef,
    pub name_rule: NameRule,
    /// The resource itself, as opposed to its subresources.
    pub main: Endpoint,
    pub subresources: Vec<Endpoint>,
    /// What field selectors may name, besides `metadata.name` and `metadata.namespace`.
    pub selectable: Vec<Selectable>,
    /// A selectable field that many clients each watch one value of.
    pub watched_by: Option<&'static str>,
    pub columns: Vec<Column>,
    /// The condition of an object's row in a Table.
    pub row_condition: fn(&Value) -> Option<Value>,
    pub habits: Habits,
    /// The warning that every request gets.
    pub deprecation: Option<Text>,
    /// The dotted paths whose changes `metadata.generation` counts.
    pub generation: &'static [&'static str],
    /// Set where this is a view of objects that are stored in another version or group.
    pub stored_as: Option<Conversion>,
    /// Set where the kind comes from a CustomResourceDefinition.
    pub custom: Option<Custom>,
}

/// The small ways in which Kubernetes' kinds differ under the same verbs.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// A new object keeps the status that it was sent with, though the sender does not come to own it.
    pub create_keeps_status: bool,
    /// An update of an object that does not exist creates it.
    pub update_creates: bool,
    /// An update must carry a resourceVersion.
    pub update_needs_version: bool,
    /// A deletion answers with the object instead of a Status.
    pub delete_returns_object: bool,
    /// A deletion ignores its propagation policy.
    pub has_no_dependents: bool,
    /// A deletion that names no propagation policy orphans the dependents.
    pub orphans_by_default: bool,
    /// Such a deletion is answered with a warning.
    pub warns_of_orphans: bool,
    /// A new object that comes without labels ends up with its pod template's, those that the server adds included.
    pub labels_follow_template: bool,
    /// A finalizer needs no domain in its name.
    pub takes_any_finalizer: bool,
    /// A new object gets the identity of whoever creates it, in its `spec`.
    pub records_requester: bool,
    /// Objects are removed once they have not been written for the event TTL.
    pub expires: bool,
    /// An older `apiVersion` of the same shape that a body may name.
    pub also_read_from: Option<&'static str>,
}

/// A field that selectors may name.
#[derive(Clone)]
pub struct Selectable {
    pub label: Text,
    pub source: Source,
}

/// Where the value of a [`Selectable`] comes from.
#[derive(Clone)]
pub enum Source {
    /// A dotted path in the object.
    Path(Text),
    /// A dotted path to a boolean, which is `false` if absent.
    Flag(&'static str),
    Computed(fn(&Value) -> Text),
    /// Another selectable field of the stored kind.
    Alias(&'static str),
}

/// The way between a served kind and the kind that its objects are stored as.
#[derive(Clone)]
pub struct Conversion {
    pub stored: Arc<Kind>,
    pub to_stored: fn(&mut Value),
    pub from_stored: fn(&mut Value),
}

impl Kind {
    /// A kind that lives in namespaces, with all verbs and a DNS subdomain for a name.
    pub(crate) fn new(api_version: &str, kind: &str, plural: &str, schema: SchemaRef) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            list_kind: format_text!("{kind}List"),
            resource: GroupResource::new(split_api_version(api_version).0, plural),
            singular: Text::from_str_to_lowercase(kind),
            short_names: Vec::new(),
            categories: Vec::new(),
            is_namespaced: true,
            schema,
            name_rule: names::dns_subdomain,
            main: Endpoint::plain("", Verbs::ALL, Form::Object),
            subresources: Vec::new(),
            selectable: Vec::new(),
            watched_by: None,
            columns: Vec::new(),
            row_condition: |_| None,
            habits: Habits::default(),
            deprecation: None,
            generation: &[],
            stored_as: None,
            custom: None,
        }
    }

    /// A built-in kind that lives in namespaces.
    pub fn namespaced(api_version: &str, kind: &str, plural: &str) -> Self {
        Self::new(api_version, kind, plural, keelplane_schema::builtin::known(api_version, kind))
    }

    /// A built-in kind that lives outside namespaces.
    pub fn cluster_wide(api_version: &str, kind: &str, plural: &str) -> Self {
        Self { is_namespaced: false, ..Self::namespaced(api_version, kind, plural) }
    }

    pub fn short_names(mut self, names: &[&str]) -> Self {
        self.short_names = names.iter().map(Text::new).collect();
        self
    }

    pub fn categories(mut self, names: &[&str]) -> Self {
        self.categories = names.iter().map(Text::new).collect();
        self
    }

    /// Starts `metadata.generation` at 1, and advances it with each update that changes one of these dotted paths.
    pub fn generation(mut self, paths: &'static [&'static str]) -> Self {
        self.generation = paths;
        self
    }

    pub fn deprecated(mut self, warning: &'static str) -> Self {
        self.deprecation = Some(Text::const_new(warning));
        self
    }

    pub fn name_rule(mut self, rule: NameRule) -> Self {
        self.name_rule = rule;
        self
    }

    pub fn verbs(mut self, verbs: Verbs) -> Self {
        self.main.verbs = verbs;
        self
    }

    pub fn strategy(mut self, strategy: impl Strategy + 'static) -> Self {
        self.main.strategy = Arc::new(strategy);
        self
    }

    pub fn habits(mut self, habits: Habits) -> Self {
        self.habits = habits;
        self
    }

    /// Adds `/status`, which is then the only way to write `status`, and no way to write `spec`.
    pub fn status(mut self, strategy: impl Strategy + 'static) -> Self {
        self.main.frozen = &["status"];
        self.subresource(Endpoint {
            name: "status",
            verbs: Verbs::EDIT,
            frozen: &["spec"],
            strategy: Arc::new(strategy),
            form: Form::Object,
        })
    }

    /// Like [`Self::status`], but a write there cannot change the metadata either.
    pub fn status_alone(self, strategy: impl Strategy + 'static) -> Self {
        let mut kind = self.status(strategy);
        if let Some(status) = kind.subresources.last_mut() {
            status.frozen =
                &["spec", "metadata.annotations", "metadata.finalizers", "metadata.labels", "metadata.ownerReferences"];
        }
        kind
    }

    /// Adds `/scale`. A write there is an update of the whole object, so call this once the kind has its strategy
    /// and its `/status`.
    pub fn scale(self, paths: ScalePaths) -> Self {
        let endpoint = Endpoint { name: "scale", verbs: Verbs::EDIT, form: Form::Scale(paths), ..self.main.clone() };
        self.subresource(endpoint)
    }

    /// Makes this a resource that stores nothing: the registry's `commands` carry out what is posted to it.
    pub fn command(mut self) -> Self {
        self.main.form = Form::Command(None);
        self.verbs(Verbs::CREATE)
    }

    /// Adds a subresource that takes commands of the kind `body`, whose strategy defaults and validates them.
    pub fn command_at(self, name: &'static str, body: Kind) -> Self {
        self.subresource(Endpoint::plain(name, Verbs::CREATE, Form::Command(Some(Arc::new(body)))))
    }

    /// Adds the subresources for these connections.
    pub fn connects(self, connections: &[Connect]) -> Self {
        connections.iter().fold(self, |kind, each| kind.subresource(each.endpoint()))
    }

    pub fn subresource(mut self, endpoint: Endpoint) -> Self {
        self.subresources.push(endpoint);
        self
    }

    /// Makes fields selectable by their own dotted paths.
    pub fn selectable(self, paths: &[&str]) -> Self {
        paths.iter().fold(self, |kind, &path| kind.selectable_as(path, Source::Path(path.into())))
    }

    pub fn selectable_as(mut self, label: &str, source: Source) -> Self {
        self.selectable.push(Selectable { label: label.into(), source });
        self
    }

    pub fn columns(mut self, columns: impl IntoIterator<Item = Column>) -> Self {
        self.columns.extend(columns);
        self
    }

    pub fn stored_as(mut self, conversion: Conversion) -> Self {
        self.stored_as = Some(conversion);
        self
    }

    pub fn group(&self) -> &str {
        &self.resource.group
    }

    pub fn version(&self) -> &str {
        split_api_version(&self.api_version).1
    }

    pub fn plural(&self) -> &str {
        &self.resource.name
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(self.group(), &self.kind)
    }

    /// The resource itself for "", or the subresource of that name.
    pub fn endpoint(&self, name: &str) -> Option<&Endpoint> {
        if name.is_empty() { Some(&self.main) } else { self.subresources.iter().find(|each| each.name == name) }
    }

    /// Reports all faults and warnings of an object that is written through `endpoint`.
    pub fn validate(&self, endpoint: &Endpoint, object: Field) {
        let metadata = object.field("metadata");
        check::metadata(metadata, self.name_rule);
        for finalizer in metadata.field("finalizers").when(!self.habits.takes_any_finalizer).items() {
            finalizer.is(check::kubernetes_finalizer);
        }
        endpoint.strategy.validate(object);
    }

    /// The kind that these objects are stored as: usually this one.
    pub fn stored(&self) -> &Kind {
        self.stored_as.as_ref().map_or(self, |conversion| &conversion.stored)
    }
}

impl Selectable {
    /// The text that a selector compares, or `None` for an alias, which has no value of its own.
    pub fn read<'a>(&self, object: &'a Value) -> Option<Cow<'a, str>> {
        Some(match &self.source {
            Source::Alias(_) => return None,
            Source::Flag(path) => if object.at(path).is_true() { "true" } else { "false" }.into(),
            Source::Computed(compute) => compute(object).into_string().into(),
            Source::Path(path) => match object.at(path) {
                scalar @ (Value::Bool(_) | Value::Int(_)) => scalar.to_string().into(),
                other => other.text().into(),
            },
        })
    }
}
