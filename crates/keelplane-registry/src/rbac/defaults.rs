//! The roles and bindings that every cluster has.
//!
//! Each start gives them back whatever they have lost, and keeps what was added. One whose annotation
//! [`AUTOUPDATE`] is `false` is left alone.

use futures_util::future::try_join_all;
use keelplane_kinds::rbac::GROUP;
use keelplane_object::{Meta, Reason, Value, format_text, value};

use super::{Rule, uncovered};
use crate::{Api, DeleteOptions, Request, Result, WriteOptions};

const TABLE: &str = include_str!("defaults.txt");

const AUTOUPDATE: &str = "rbac.authorization.kubernetes.io/autoupdate";

/// Brings all of them about at once, so that they share one fsync.
pub(crate) async fn reconcile(api: &Api) -> Result<()> {
    try_join_all(objects().map(|(plural, object)| ensure(api, plural, object))).await.map(drop)
}

async fn ensure(api: &Api, plural: &str, wanted: Value) -> Result<()> {
    let request = api.own_request(GROUP, "v1", plural)?.for_object(wanted.namespace(), wanted.name());
    loop {
        match converge(api, &request, &wanted).await {
            // Another replica is starting too.
            Err(status) if [Reason::AlreadyExists, Reason::Conflict].into_iter().any(|it| status.is(it)) => {}
            outcome => return outcome,
        }
    }
}

async fn converge(api: &Api, request: &Request, wanted: &Value) -> Result<()> {
    let options = WriteOptions::by(WriteOptions::SERVER);
    let Some(record) = request.resource.objects.get(&request.key()) else {
        return api.create(request, wanted.clone(), &options).await.map(drop);
    };
    let stored = request.resource.open(&record).await?;
    if stored.annotation(AUTOUPDATE) == Some("false") {
        return Ok(());
    }
    if stored["roleRef"] != wanted["roleRef"] {
        return replace_binding(api, request, wanted).await;
    }
    let mut repaired = stored.clone();
    repair(&mut repaired, wanted);
    if repaired != stored {
        api.update(request, repaired, &options).await?;
    }
    Ok(())
}

/// No update can change a `roleRef`. A finalizer keeps the binding as it is, until a later start finds it gone.
async fn replace_binding(api: &Api, request: &Request, wanted: &Value) -> Result<()> {
    api.delete(request, &DeleteOptions::default()).await?;
    crate::bootstrap::create_missing(api, request, [wanted.clone()]).await
}

fn repair(object: &mut Value, wanted: &Value) {
    for field in ["annotations", "labels"] {
        let entries = object.metadata_mut().object_mut(field);
        wanted.metadata()[field].entries().for_each(|(key, value)| entries.set_default(key, value));
    }
    if object["rules"] != wanted["rules"] {
        let (held, rules): (Vec<_>, Vec<_>) = (Rule::all_of(object).collect(), Rule::all_of(wanted).collect());
        add_missing(object, "rules", uncovered(&rules, &Vec::from_iter(&held)));
    }
    add_missing(object, "subjects", wanted["subjects"].items().iter().cloned());
    match wanted.at("aggregationRule.clusterRoleSelectors").items() {
        [] => drop(object.take("aggregationRule")),
        selectors => add_missing(object.object_mut("aggregationRule"), "clusterRoleSelectors", selectors.to_vec()),
    }
}

fn add_missing(object: &mut Value, list: &str, items: impl IntoIterator<Item = Value>) {
    for item in items {
        if !object[list].items().contains(&item) {
            object.array_mut(list).push(item);
        }
    }
}

/// Every object of the table, with the plural name of its resource.
fn objects() -> impl Iterator<Item = (&'static str, Value)> {
    TABLE.split("\nrole ").skip(1).flat_map(|entry| {
        let (role, binding) = read_entry(entry);
        let plurals = match role.namespace() {
            "" => ["clusterroles", "clusterrolebindings"],
            _ => ["roles", "rolebindings"],
        };
        plurals.into_iter().zip([role].into_iter().chain(binding))
    })
}

/// A role, and its binding if it has one. The head of the table explains the lines.
fn read_entry(entry: &str) -> (Value, Option<Value>) {
    let mut lines = entry.lines().map(str::trim);
    let (namespace, name) = split_name(lines.next().unwrap_or_default());
    let (mut role, mut binding) = (blank(namespace, name), None);
    let joining = |role: &str| format_text!("{GROUP}/aggregate-to-{role}");
    for line in lines {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("rule", cells) => role.array_mut("rules").push(rule(&["apiGroups", "resources", "resourceNames"], cells)),
            ("urls", cells) => role.array_mut("rules").push(rule(&["nonResourceURLs"], cells)),
            ("joins", other) => role.metadata_mut().object_mut("labels").set(&joining(other), "true"),
            ("gathers", _) => {
                let labels = Value::Object([(joining(name), "true")].into_iter().collect());
                role.set("aggregationRule", value!({"clusterRoleSelectors": [{"matchLabels": labels}]}));
            }
            ("bound", cells) => binding = Some(binding_of(namespace, name, cells)),
            _ => {}
        }
    }
    (role, binding)
}

/// A rule whose cells are the verbs, and then these fields.
fn rule(fields: &[&str], cells: &str) -> Value {
    let list = |cell: &str| cell.split(' ').map(|word| if word == "core" { "" } else { word }).collect::<Value>();
    Value::Object(["verbs"].iter().chain(fields).copied().zip(cells.split(" | ").map(list)).collect())
}

fn binding_of(namespace: Option<&str>, role: &str, cells: &str) -> Value {
    let (subjects, name) = cells.split_once(" | ").unwrap_or((cells, role));
    let mut binding = blank(namespace, name);
    let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
    binding.set("roleRef", value!({"apiGroup": GROUP, "kind": kind, "name": role}));
    for (kind, name) in subjects.split(' ').filter_map(|subject| subject.split_once(':')) {
        binding.array_mut("subjects").push(match split_name(name) {
            (Some(namespace), name) => value!({"kind": kind, "namespace": namespace, "name": name}),
            (None, name) => value!({"kind": kind, "apiGroup": GROUP, "name": name}),
        });
    }
    binding
}

fn blank(namespace: Option<&str>, name: &str) -> Value {
    let mut metadata = value!({"name": name, "labels": {"kubernetes.io/bootstrapping": "rbac-defaults"}});
    metadata.set("namespace", namespace);
    metadata.object_mut("annotations").set(AUTOUPDATE, "true");
    value!({"metadata": metadata})
}

fn split_name(qualified: &str) -> (Option<&str>, &str) {
    qualified.split_once('/').map_or((None, qualified), |(namespace, name)| (Some(namespace), name))
}
