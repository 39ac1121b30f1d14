//! Tables, which `kubectl get` prints.

use keelplane_kinds::Column;
use keelplane_object::{Meta, Status, Value, json, value};
use keelplane_store::Record;

use super::{
    Renderer, open_array,
    view::{Include, TABLE},
    write_metadata_only,
};

/// The bookmark that ends a streaming list is known by this annotation, so its row keeps its metadata.
const INITIAL_EVENTS_END: &str = "k8s.io/initial-events-end";

impl Renderer {
    /// A Table, but for its rows.
    pub(super) fn table(&self, api_version: &str, metadata: Value, with_columns: bool) -> Value {
        let declared = self.kind().columns.iter().filter(|column| column.is_declared());
        let columns = with_columns.then(|| declared.map(definition).collect::<Value>());
        value!({"apiVersion": api_version, "kind": TABLE, "metadata": metadata, "columnDefinitions": columns})
    }

    /// Appends a Table of one row.
    pub(super) fn write_table(
        &self,
        out: &mut Vec<u8>,
        record: &Record,
        api_version: &str,
        include: Include,
        with_columns: bool,
    ) -> Result<(), Status> {
        let object = self.parse(record)?;
        let mut metadata = Value::object();
        metadata.set("resourceVersion", &object.metadata()["resourceVersion"]);
        let ends_list = object.name().is_empty() && object.annotation(INITIAL_EVENTS_END).is_some();
        let include = if ends_list && include == Include::Nothing { Include::Metadata } else { include };
        open_array(out, &self.table(api_version, metadata, with_columns), "rows");
        self.write_row(out, record, &object, api_version, include);
        out.extend_from_slice(b"]}");
        Ok(())
    }

    /// `object` is `record`, parsed.
    pub(super) fn write_row(
        &self,
        out: &mut Vec<u8>,
        record: &Record,
        object: &Value,
        api_version: &str,
        include: Include,
    ) {
        let now = self.clock.now();
        out.extend_from_slice(br#"{"cells":"#);
        json::write(out, &self.kind().columns.iter().map(|column| column.cell(object, now)).collect());
        if let Some(condition) = (self.kind().row_condition)(object) {
            out.extend_from_slice(br#","conditions":"#);
            json::write(out, &value!([condition]));
        }
        out.extend_from_slice(br#","object":"#);
        match include {
            Include::Nothing => out.extend_from_slice(b"null"),
            Include::Metadata => write_metadata_only(out, record, api_version),
            Include::Object => record.write_json(out, Some(self.type_meta())),
        }
        out.push(b'}');
    }
}

fn definition(column: &Column) -> Value {
    value!({
        "name": &column.name,
        "type": &column.type_name,
        "format": &column.format,
        "description": &column.description,
        "priority": column.priority,
    })
}
