//! The kinds that a CustomResourceDefinition defines.

mod columns;
mod strategy;

use std::sync::Arc;

use keelplane_object::{Text, Value, format_text, version_order};

use crate::{Conversion, Habits, Kind, ScalePaths, Source};
use strategy::{Object, Status};

/// Fetches a whole definition, schemas included.
pub type Loader = Arc<dyn Fn() -> Value + Send + Sync>;

/// What only a custom kind has.
#[derive(Clone)]
pub struct Custom {
    /// A version that is not served may still be the one that objects are stored in.
    pub is_served: bool,
    load: Loader,
    /// Of this version, in the definition's list.
    position: usize,
}

impl Custom {
    /// This version's `openAPIV3Schema`, as it was written. Each call reads it anew.
    pub fn open_api_schema(&self) -> Value {
        let mut definition = (self.load)();
        let version = definition.at_mut("spec.versions").and_then(|all| all.items_mut().get_mut(self.position));
        version.map(|version| version.take("schema").take("openAPIV3Schema")).unwrap_or_default()
    }
}

/// A kind for each version of a definition whose names have been accepted. `definition` may lack its schemas, which
/// are most of its size: each is fetched through `load` when its version is first used.
pub fn kinds(definition: &Value, load: &Loader) -> Vec<Kind> {
    let versions = definition["spec"]["versions"].items();
    let mut kinds: Vec<Kind> = (0..versions.len()).map(|position| kind(definition, position, load)).collect();
    let stored = kinds.iter().zip(versions).find(|(_, version)| version["storage"].is_true());
    if let Some(stored) = stored.map(|(kind, _)| Arc::new(kind.clone())) {
        for kind in kinds.iter_mut().filter(|kind| kind.api_version != stored.api_version) {
            kind.stored_as = Some(Conversion { stored: stored.clone(), to_stored: |_| {}, from_stored: |_| {} });
        }
    }
    kinds
}

fn kind(definition: &Value, position: usize, load: &Loader) -> Kind {
    let (spec, names) = (&definition["spec"], &definition["status"]["acceptedNames"]);
    let version = &spec["versions"][position];
    let custom = Custom { is_served: version["served"].is_true(), load: load.clone(), position };
    let source = custom.clone();
    let schema = keelplane_schema::custom::compile_on_first_use(move || source.open_api_schema());
    let scale = version["subresources"].get("scale").map(scale_paths);
    let object = Arc::new(Object::new(schema.clone(), scale.clone()));

    let api_version = format_text!("{}/{}", spec["group"].text(), version["name"].text());
    let mut kind = Kind {
        list_kind: names["listKind"].text().into(),
        singular: names["singular"].text().into(),
        short_names: names["shortNames"].texts().map(Text::new).collect(),
        categories: names["categories"].texts().map(Text::new).collect(),
        is_namespaced: spec["scope"] == "Namespaced",
        columns: columns::of(version),
        habits: Habits { update_needs_version: true, takes_any_finalizer: true, ..Habits::default() },
        deprecation: version["deprecated"].is_true().then(|| deprecation(spec, version)),
        custom: Some(custom),
        ..Kind::new(&api_version, names["kind"].text(), spec["names"]["plural"].text(), schema)
    };
    kind.main.strategy = object.clone();
    for field in version["selectableFields"].items() {
        let path = dotted(&field["jsonPath"]);
        kind = kind.selectable_as(&path, Source::Path(path.clone()));
    }
    if version["subresources"].has("status") {
        kind = kind.status(Status(object));
    }
    scale.into_iter().fold(kind, Kind::scale)
}

fn scale_paths(scale: &Value) -> ScalePaths {
    ScalePaths {
        spec_replicas: dotted(&scale["specReplicasPath"]),
        status_replicas: dotted(&scale["statusReplicasPath"]),
        selector: Some(dotted(&scale["labelSelectorPath"])).filter(|path| !path.is_empty()),
    }
}

fn dotted(json_path: &Value) -> Text {
    json_path.text().trim_start_matches('.').into()
}

/// The definition's own warning, or else one that points to the best version that outranks this one.
fn deprecation(spec: &Value, version: &Value) -> Text {
    if let Some(warning) = version["deprecationWarning"].as_str() {
        return warning.into();
    }
    let (group, name, kind) = (spec["group"].text(), version["name"].text(), spec["names"]["kind"].text());
    let current =
        spec["versions"].items().iter().filter(|each| each["served"].is_true() && !each["deprecated"].is_true());
    match current.map(|each| each["name"].text()).min_by_key(|each| version_order(each)) {
        Some(best) if version_order(best) < version_order(name) => {
            format_text!("{group}/{name} {kind} is deprecated; use {group}/{best} {kind}")
        }
        _ => format_text!("{group}/{name} {kind} is deprecated"),
    }
}
