//! A kind bound to its stored objects, and the way between the two forms of an object.

use std::sync::Arc;

use keelplane_kinds::Kind;
use keelplane_object::{Reason, Status, Value, time::Time, value};
use keelplane_store::{Collection, Record, Stamp, Store};

use crate::Result;

/// Patches could otherwise grow an object until no request could carry it.
const MAX_OBJECT_BYTES: usize = 3 << 20;

/// One served resource in one version.
pub struct Resource {
    pub kind: Kind,
    pub(crate) objects: Collection,
}

impl Resource {
    pub(crate) fn new(kind: Kind, store: &Store) -> Self {
        let objects = store.collection(&kind.stored().resource.to_string());
        Self { kind, objects }
    }

    /// Decodes a stored record into an object of this kind.
    pub(crate) fn open(&self, record: &Record) -> Result<Value> {
        let mut object = record.to_value(self.kind.stored().schema.verbatim()).map_err(Status::internal)?;
        if let Some(conversion) = &self.kind.stored_as {
            (conversion.from_stored)(&mut object);
            self.kind.schema.conform(&mut object).map_err(Status::internal)?;
        }
        object.set("apiVersion", &self.kind.api_version);
        object.set("kind", &self.kind.kind);
        Ok(object)
    }

    /// Encodes an object of this kind for the store.
    pub(crate) fn seal(&self, object: &mut Value, now: Time) -> Result<Record> {
        let record = match &self.kind.stored_as {
            None => encode(&self.kind, object, now)?,
            Some(conversion) => {
                let mut converted = object.clone();
                (conversion.to_stored)(&mut converted);
                encode(&conversion.stored, &mut converted, now)?
            }
        };
        if record.body().len() > MAX_OBJECT_BYTES {
            let message = format_args!("Request entity too large: an object may hold {MAX_OBJECT_BYTES} bytes");
            return Err(Status::new(Reason::RequestEntityTooLarge, message));
        }
        Ok(record)
    }

    /// An object of this kind that has nothing but the given metadata.
    pub(crate) fn blank(&self, metadata: Value, now: Time) -> Result<Record> {
        encode(&self.kind, &mut value!({"metadata": metadata}), now)
    }

    /// Replaces stored records with what a client of this version is shown. Usually that is the record itself.
    pub(crate) async fn present_all<'a>(&self, records: impl IntoIterator<Item = &'a mut Arc<Record>>) -> Result<()> {
        if self.kind.stored_as.is_none() {
            return Ok(());
        }
        for record in records {
            *record = match record.converted(&stamp(&self.kind)) {
                Some(converted) => converted,
                None => record.remember(&encode(&self.kind, &mut self.open(record)?, record.written())?),
            };
        }
        Ok(())
    }

    pub(crate) async fn present(&self, mut record: Arc<Record>) -> Result<Arc<Record>> {
        self.present_all([&mut record]).await?;
        Ok(record)
    }
}

fn stamp(kind: &Kind) -> Stamp {
    Stamp { version: kind.api_version.clone(), generation: 0 }
}

fn encode(kind: &Kind, object: &mut Value, written: Time) -> Result<Record> {
    // Defaults, admission and strategies edit freely; this brings their work back to the normal form.
    kind.schema.conform(object).map_err(Status::internal)?;
    let fields = kind.selectable.iter().filter_map(|field| Some((&field.label, field.read(object)?)));
    Ok(Record::encode(object, fields.filter(|(_, value)| !value.is_empty()), &stamp(kind), written))
}
