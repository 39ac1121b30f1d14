//! The schemas of Kubernetes' own types, from the table that `tools/schemagen` writes.
//!
//! The table is text inside the binary. The first look-up notes where each type starts, and a type's lines are read
//! when something first needs them. A process that only sees ConfigMaps reads half a dozen types.

mod table;

use std::sync::{LazyLock, OnceLock};

use crate::{Schema, SchemaRef};

static KINDS: LazyLock<Vec<KindName>> =
    LazyLock::new(|| include_str!("kinds.txt").lines().filter_map(KindName::parse).collect());

static DEFINITIONS: LazyLock<Vec<Definition>> =
    LazyLock::new(|| include_str!("types.txt").split_terminator("\n\n").map(Definition::new).collect());

/// The schema of a kind, such as `kind("apps/v1", "Deployment")` or `kind("v1", "Status")`.
pub fn kind(api_version: &str, kind: &str) -> Option<SchemaRef> {
    let at = KINDS.binary_search_by_key(&(api_version, kind), |each| (each.api_version, each.kind)).ok()?;
    named(KINDS[at].type_name)
}

/// Like [`kind`], for a name that is written in the program and not taken from input.
#[expect(clippy::expect_used, reason = "a misspelt name fails the first test that reaches it")]
pub fn known(api_version: &str, name: &str) -> SchemaRef {
    kind(api_version, name).expect("the table has the kind")
}

/// The schema with this OpenAPI name, such as `io.k8s.api.core.v1.PodSpec`.
pub fn named(name: &str) -> Option<SchemaRef> {
    let at = DEFINITIONS.binary_search_by_key(&name, |definition| definition.name).ok()?;
    Some(SchemaRef::builtin(&DEFINITIONS[at]))
}

/// Every kind, sorted. The options kinds and WatchEvent appear under every API version.
pub fn kinds() -> &'static [KindName] {
    &KINDS
}

/// A kind, and the OpenAPI name of its type.
#[derive(Clone, Copy, Debug)]
pub struct KindName {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub type_name: &'static str,
}

impl KindName {
    fn parse(line: &'static str) -> Option<Self> {
        let mut words = line.split(' ');
        Some(Self { api_version: words.next()?, kind: words.next()?, type_name: words.next()? })
    }
}

/// A named type's paragraph of the table.
pub(crate) struct Definition {
    name: &'static str,
    text: &'static str,
    schema: OnceLock<Box<Schema>>,
}

impl Definition {
    fn new(paragraph: &'static str) -> Self {
        let (name, text) = paragraph.split_once(' ').unwrap_or_default();
        Self { name, text, schema: OnceLock::new() }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    #[expect(clippy::expect_used, reason = "the table is part of the program, and a test reads all of it")]
    pub(crate) fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| Box::new(table::read(self.name, self.text).expect("the table is well formed")))
    }
}
