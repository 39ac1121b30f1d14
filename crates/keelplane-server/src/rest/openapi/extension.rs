//! What an extension publishes of one API version, cut to what may be merged with our own documents.

use std::collections::BTreeMap;

use keelplane_object::{Map, Value};

use super::{document::Contents, upgrade};
use crate::rest::{
    mirror::{Extension, Published},
    negotiate::JSON,
};

/// As for a definition's schema. The protobuf encoder recurses this deep.
const MAX_DEPTH: usize = 256;

/// An extension need not publish either.
#[derive(PartialEq)]
pub(super) struct Documents {
    pub v2: Option<Contents>,
    /// The whole document, or null.
    pub v3: Value,
}

impl Published for Documents {
    async fn fetch(extension: &Extension) -> Result<Self, String> {
        let root = extension.api_service.path();
        let (v2, index) = tokio::try_join!(get(extension, "/openapi/v2"), get(extension, "/openapi/v3"))?;
        let v2 = v2.map(|document| share(document, &root)).transpose()?.filter(|share| !share.paths.is_empty());
        let v3 = match index {
            None => v2.as_ref().map(upgrade::document),
            Some(index) if index["paths"].has(root.trim_start_matches('/')) => {
                get(extension, &format!("/openapi/v3{root}")).await?
            }
            Some(_) => None,
        };
        Ok(Self { v2, v3: v3.into() })
    }
}

async fn get(extension: &Extension, path: &str) -> Result<Option<Value>, String> {
    let document = extension.get(path, JSON).await?;
    if document.iter().flat_map(nodes).any(|(_, depth)| depth > MAX_DEPTH) {
        return Err(format!("{path} is nested more than {MAX_DEPTH} deep"));
    }
    Ok(document)
}

/// The paths under `root` of a v2 document, and the definitions that they lead to.
///
/// Clients refuse a whole document for one reference that leads nowhere, so no such reference may get into ours.
fn share(mut document: Value, root: &str) -> Result<Contents, String> {
    let mut paths = document.take("paths");
    let is_inside = |path: &str| path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    let inside = std::mem::take(paths.make_map()).into_iter().filter(|(path, _)| is_inside(path));
    let mut paths: Map = inside.collect();
    for (key, member) in paths.values_mut().flat_map(|path| path.make_map().iter_mut()) {
        let parameters = if key == "parameters" { Some(member) } else { member.get_mut("parameters") };
        for parameter in parameters.into_iter().flat_map(Value::items_mut) {
            let shared = parameter["$ref"].text().strip_prefix("#/parameters/");
            if let Some(shared) = shared.and_then(|name| document["parameters"].get(name)) {
                *parameter = shared.clone();
            }
        }
    }

    let paths = Value::from(paths);
    let mut reached = BTreeMap::new();
    let mut pending: Vec<&str> = references(&paths).collect();
    while let Some(reference) = pending.pop() {
        let name = reference.strip_prefix("#/definitions/").unwrap_or(reference);
        let found = document["definitions"].get(name).filter(|_| name != reference);
        let definition = found.ok_or_else(|| format!("/openapi/v2 refers to {reference:?}, which it lacks"))?;
        if reached.insert(name, definition).is_none() {
            pending.extend(references(definition));
        }
    }
    let schemas = Value::Object(reached.into_iter().collect());
    Ok(Contents { paths, schemas })
}

fn references(value: &Value) -> impl Iterator<Item = &str> {
    nodes(value).filter_map(|(node, _)| node["$ref"].as_str())
}

/// A value and all that is inside it, each with its depth.
fn nodes(root: &Value) -> impl Iterator<Item = (&Value, usize)> {
    let mut pending = vec![(root, 0)];
    std::iter::from_fn(move || {
        let (node, depth) = pending.pop()?;
        let children = node.items().iter().chain(node.entries().map(|(_, child)| child));
        pending.extend(children.map(|child| (child, depth + 1)));
        Some((node, depth))
    })
}
