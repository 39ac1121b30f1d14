//! The templates that a StatefulSet or a DaemonSet has had, as ControllerRevisions.
//!
//! There is one revision for each distinct template, named after its hash, and the present template's has the highest
//! number. So going back to an old template makes no revision: it moves that one to the end.
//!
//! ```text
//! templates A, B, C      1:A 2:B 3:C
//! then B again           1:A     3:C 4:B
//! ```
//!
//! A revision is recognised by its data, never by its hash, which two templates may share.

use std::sync::Arc;

use keelplane_object::{Meta, RawJson, Status, Value, format_text, json, value};
use keelplane_registry::Result;
use keelplane_store::{Key, Record};

use crate::{
    client::{Client, REVISIONS},
    family::controller_reference,
    hash::hash,
    view::Outline,
};

/// How much of its owner's name a revision's name holds.
const MAX_STEM_BYTES: usize = 223;

/// A stored ControllerRevision.
#[derive(Clone)]
pub(crate) struct Revision {
    pub record: Arc<Record>,
    contents: Arc<Contents>,
}

struct Contents {
    number: i64,
    data: Value,
}

impl Revision {
    fn of(record: Arc<Record>) -> Self {
        let contents = record.view(|| {
            let mut revision = REVISIONS.parse(&record).unwrap_or_default();
            Contents { number: revision["revision"].int(), data: revision.take("data") }
        });
        Self { record, contents }
    }

    pub(crate) fn name(&self) -> &str {
        self.record.name()
    }

    /// The pod template that it holds.
    pub(crate) fn template(&self) -> Result<Value> {
        let mut data = json::parse(&json::to_vec(&self.contents.data)).map_err(Status::internal)?;
        let mut template = data.take("spec").take("template");
        template.take("$patch");
        Ok(template)
    }

    pub(crate) fn has_template_of(&self, other: &Self) -> bool {
        self.contents.data == other.contents.data
    }

    /// A StatefulSet and a DaemonSet may have the same name and template, but not the same revision.
    fn may_serve(&self, owner: &Value) -> bool {
        Outline::of(&self.record).controller().is_none_or(|controller| controller.kind == owner["kind"].text())
    }
}

/// Which older revisions count against `revisionHistoryLimit`.
#[derive(Clone, Copy)]
pub(crate) enum Counted {
    All,
    Unused,
}

/// One owner's history.
pub(crate) struct Revisions {
    /// That of its present template.
    pub latest: Revision,
    /// The oldest first.
    pub older: Vec<Revision>,
    /// For its `status.collisionCount`.
    pub collisions: i64,
}

impl Revisions {
    /// Claims `owner`'s revisions, and sees that its template is the latest. A new one has its hash under `hash_label`.
    pub(crate) async fn record(client: &Client, owner: &Value, hash_label: &str) -> Result<Self> {
        let mut older: Vec<_> = client.claim(REVISIONS, owner).await?.into_iter().map(Revision::of).collect();
        older.sort_by_cached_key(|it| (it.contents.number, Outline::of(&it.record).created, it.record.key()));
        let (data, mut collisions) = (data_of(owner), owner["status"]["collisionCount"].int());
        let last = older.last().map_or(0, |last| last.contents.number);
        let next = last.saturating_add(1);
        let latest = match older.iter().rposition(|it| it.contents.data == data) {
            Some(place) if place + 1 == older.len() => older.remove(place),
            Some(place) => renumber(client, &older.remove(place), next).await?,
            None => loop {
                let revision = draft(owner, hash_label, &data, next, collisions);
                match client.record(REVISIONS, &Key::new(owner.namespace(), revision.name())).map(Revision::of) {
                    None => break Revision::of(client.create(REVISIONS, revision).await?),
                    // Such as that of an earlier owner of this name, which the collector has yet to reach.
                    Some(namesake) if namesake.contents.data == data && namesake.may_serve(owner) => break namesake,
                    Some(_) => collisions += 1,
                }
            },
        };
        Ok(Self { latest, older, collisions })
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Revision> {
        self.older.iter().chain([&self.latest]).find(|revision| revision.name() == name)
    }

    /// Deletes the oldest revisions that are over `owner`'s limit, but none that is in use.
    pub(crate) async fn truncate(
        &self,
        client: &Client,
        owner: &Value,
        counted: Counted,
        is_in_use: impl Fn(&Revision) -> bool,
    ) -> Result<()> {
        let limit = usize::try_from(owner["spec"]["revisionHistoryLimit"].int()).unwrap_or(usize::MAX);
        if self.older.len() <= limit {
            return Ok(());
        }
        let unused: Vec<_> = self.older.iter().filter(|revision| !is_in_use(revision)).collect();
        let count = match counted {
            Counted::All => self.older.len(),
            Counted::Unused => unused.len(),
        };
        for revision in unused.into_iter().take(count.saturating_sub(limit)) {
            client.delete(REVISIONS, &revision.record).await?;
        }
        Ok(())
    }
}

/// The patch that restores `owner`'s template. `kubectl rollout undo` compares it with its own byte for byte, so it is
/// spelled as Go does: sorted, compact, and with what is special in HTML escaped.
fn data_of(owner: &Value) -> Value {
    let mut template = owner["spec"]["template"].clone();
    template.set("$patch", "replace");
    let escape = |json: String, special: char| json.replace(special, &format!("\\u{:04x}", u32::from(special)));
    let json = value!({"spec": {"template": template}}).to_string();
    let json = ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(json, escape);
    RawJson::new(json.as_bytes()).map_or(Value::Null, Value::Raw)
}

fn draft(owner: &Value, hash_label: &str, data: &Value, number: i64, collisions: i64) -> Value {
    let hash = hash(&json::to_vec(data), collisions);
    let stem = &owner.name()[..owner.name().floor_char_boundary(MAX_STEM_BYTES)];
    let mut revision = value!({"data": data, "revision": number});
    let metadata = revision.metadata_mut();
    metadata.set("name", format_text!("{}-{hash}", stem.trim_end_matches('.')));
    metadata.set("namespace", owner.namespace());
    metadata.set("annotations", &owner.metadata()["annotations"]);
    metadata.set("labels", &owner["spec"]["template"].metadata()["labels"]);
    metadata.object_mut("labels").set(hash_label, hash);
    metadata.set("ownerReferences", vec![controller_reference(owner)]);
    revision
}

async fn renumber(client: &Client, revision: &Revision, number: i64) -> Result<Revision> {
    let mut object = REVISIONS.parse(&revision.record)?;
    object.set("revision", number);
    client.update(REVISIONS, object).await.map(Revision::of)
}
