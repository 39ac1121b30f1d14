//! Watch events.

use keelplane_object::{Status, json};
use keelplane_registry::WatchEvent;
use keelplane_schema::{
    Format,
    protobuf::{self, Envelope},
};

use super::{Renderer, encode};
use crate::rest::{negotiate, style};

const JSON_STREAM: &str = "application/json;stream=watch";
const PROTOBUF_STREAM: &str = "application/vnd.kubernetes.protobuf;stream=watch";

/// How a client finds where an event ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::rest) enum Framing {
    /// One stream of bytes: JSON has a line for each event, and protobuf puts its length first.
    Stream,
    /// The transport keeps messages apart.
    Messages,
}

/// Writes the events of one watch.
pub(in crate::rest) struct EventWriter {
    renderer: Renderer,
    framing: Framing,
    /// Only the first Table of a watch defines the columns.
    has_written: bool,
}

impl EventWriter {
    pub(in crate::rest) fn new(renderer: Renderer, framing: Framing) -> Result<Self, Status> {
        if renderer.style.format == Format::Yaml {
            return Err(negotiate::not_acceptable(&[JSON_STREAM, PROTOBUF_STREAM]));
        }
        Ok(Self { renderer, framing, has_written: false })
    }

    pub(in crate::rest) fn is_text(&self) -> bool {
        self.renderer.style.format == Format::Json
    }

    pub(in crate::rest) fn media_type(&self) -> &'static str {
        if self.is_text() { negotiate::JSON } else { PROTOBUF_STREAM }
    }

    /// Appends an event. If that fails, it leaves `out` as it was.
    pub(in crate::rest) fn write(&mut self, out: &mut Vec<u8>, event: &WatchEvent) -> Result<(), Status> {
        let ((event_type, record), renderer) = (event.parts(), &self.renderer);
        if self.is_text() {
            let start = out.len();
            open_line(out, event_type);
            renderer.write_json(out, record, !self.has_written).inspect_err(|_| out.truncate(start))?;
            out.extend_from_slice(b"}\n");
        } else {
            self.write_protobuf(out, event_type, &renderer.envelope(&renderer.message(record)?));
        }
        self.has_written = true;
        Ok(())
    }

    /// Appends the event that says why the watch ends.
    pub(in crate::rest) fn write_error(&self, out: &mut Vec<u8>, status: &Status) {
        if self.is_text() {
            open_line(out, "ERROR");
            json::write(out, &status.to_value());
            out.extend_from_slice(b"}\n");
        } else if let Ok(schema) = style::schema("v1", "Status") {
            let message = &encode(&schema, &status.to_value());
            self.write_protobuf(out, "ERROR", &Envelope { api_version: "v1", kind: "Status", message });
        }
    }

    fn write_protobuf(&self, out: &mut Vec<u8>, event_type: &str, object: &Envelope) {
        match self.framing {
            Framing::Stream => protobuf::write_watch_frame(event_type, object, out),
            Framing::Messages => protobuf::write_watch_event(event_type, object, out),
        }
    }
}

fn open_line(out: &mut Vec<u8>, event_type: &str) {
    out.extend_from_slice(br#"{"type":""#);
    out.extend_from_slice(event_type.as_bytes());
    out.extend_from_slice(br#"","object":"#);
}
