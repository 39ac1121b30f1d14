//! Small objects, and short ways to write and read them.

use std::sync::Arc;

use futures_util::FutureExt;
use keelplane_object::time::Time;
use keelplane_object::{Value, value};
use keelplane_store::{Collection, Cursor, Expect, Key, Record, Stamp};

/// An object at `namespace/name`, whose one selectable field is `node`.
pub(crate) fn object(key: &str, node: &str) -> Record {
    let key = Key::from(key);
    let mut object = value!({ "node": node });
    object.object_mut("metadata").set("namespace", key.namespace());
    object.object_mut("metadata").set("name", key.name());
    encode(&object, &[("node", node)])
}

pub(crate) fn encode(object: &Value, fields: &[(&str, &str)]) -> Record {
    Record::encode(object, fields.iter().copied(), &Stamp::default(), Time::default())
}

/// Creates or replaces an object.
pub(crate) async fn set(collection: &Collection, key: &str, node: &str) -> Arc<Record> {
    let expect = collection.get(&key.into()).map_or(Expect::Absent, |old| Expect::At(old.revision()));
    collection.put(object(key, node), expect).await.unwrap()
}

pub(crate) async fn remove(collection: &Collection, key: &str) {
    let revision = collection.get(&key.into()).unwrap().revision();
    collection.delete(&key.into(), revision).await.unwrap();
}

/// Records as `key=node`.
pub(crate) fn shown(records: impl IntoIterator<Item = impl AsRef<Record>>) -> Vec<String> {
    let show = |record: &Record| format!("{}={}", record.key(), record.field("node").unwrap());
    records.into_iter().map(|record| show(record.as_ref())).collect()
}

pub(crate) fn listed(collection: &Collection) -> Vec<String> {
    shown(collection.snapshot().records(None, None))
}

/// The changes that a cursor has ready, as `before>after`.
pub(crate) fn drain(cursor: &mut Cursor) -> Vec<String> {
    let batches = std::iter::from_fn(|| tokio::task::unconstrained(cursor.next()).now_or_never());
    let changes = batches.flat_map(Result::unwrap);
    changes.map(|change| format!("{}>{}", shown(change.previous).concat(), shown(change.current).concat())).collect()
}
