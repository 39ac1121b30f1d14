//! Which stored objects a list or a watch is about.

use std::sync::Arc;

use keelplane_kinds::{Kind, Source};
use keelplane_object::{
    Status, Text,
    selector::{FieldSelector, LabelSelector, ShardSelector},
};
use keelplane_store::{Key, Record, Scope, Snapshot};

use crate::{ListOptions, Request, Result};

const NAME: &str = "metadata.name";
const NAMESPACE: &str = "metadata.namespace";

/// A request's namespace and selectors. It reads only what records hold in their headers.
pub(crate) struct Selection {
    /// The only namespace that can hold a match. It is "" for a cluster-wide kind.
    namespace: Option<Text>,
    name: Option<Text>,
    labels: LabelSelector,
    fields: FieldSelector,
    shards: ShardSelector,
}

impl Selection {
    pub(crate) fn new(request: &Request, options: &ListOptions) -> Result<Self> {
        let mut fields = options.fields.clone();
        for term in fields.terms_mut() {
            term.field = stored_label(request.kind(), &term.field)?;
        }
        let pinned = |in_path: &Text, label: &str| match in_path.as_str() {
            "" => fields.exact(label).map(Text::new),
            _ => Some(in_path.clone()),
        };
        Ok(Self {
            namespace: if request.kind().is_namespaced {
                pinned(&request.namespace, NAMESPACE)
            } else {
                Some("".into())
            },
            name: pinned(&request.name, NAME),
            labels: options.labels.clone(),
            shards: options.shards.clone(),
            fields,
        })
    }

    pub(crate) fn matches(&self, record: &Record) -> bool {
        let field = |label: &str| match label {
            "metadata.uid" => Some(record.uid()),
            _ => record.field(label),
        };
        self.name.as_ref().is_none_or(|name| name == record.name())
            && self.labels.matches(|key| record.label(key))
            && self.fields.matches(field)
            && self.shards.matches(field)
    }

    /// Whether nothing but the namespace narrows the selection.
    pub(crate) fn takes_all(&self) -> bool {
        self.name.is_none() && self.labels.is_empty() && self.fields.is_empty() && self.shards.is_empty()
    }

    /// The matches in key order, from the first after a key.
    pub(crate) fn scan<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        after: Option<&Key>,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        let (one, range) = match self.scope() {
            Scope::Name(key) => (snapshot.get(&key).filter(|_| after < Some(&key)), None),
            _ => (None, Some(snapshot.range(self.namespace.as_deref(), after))),
        };
        one.into_iter().chain(range.into_iter().flatten()).filter(|record| self.matches(record))
    }

    /// The narrowest of the store's scopes that holds every match.
    pub(crate) fn scope(&self) -> Scope {
        match (&self.namespace, &self.name) {
            (Some(namespace), Some(name)) => Scope::Name(Key::new(namespace, name)),
            (Some(namespace), None) if !namespace.is_empty() => Scope::Namespace(namespace.clone()),
            _ => Scope::All,
        }
    }
}

/// The name under which records hold the field that a client calls `label`.
fn stored_label(kind: &Kind, label: &str) -> Result<Text> {
    match kind.selectable.iter().find(|each| each.label == label).map(|each| &each.source) {
        Some(Source::Alias(stored)) => Ok(Text::const_new(stored)),
        Some(_) => Ok(label.into()),
        None if label == NAME || label == NAMESPACE => Ok(label.into()),
        None => {
            let known: Vec<&str> =
                kind.selectable.iter().map(|each| each.label.as_str()).chain([NAME, NAMESPACE]).collect();
            let message = format_args!("field label not supported: {label}; {} has {}", kind.kind, known.join(", "));
            Err(Status::bad_request(message))
        }
    }
}
