//! The upkeep of APIServices.

mod availability;
mod registration;

use keelplane_kinds::apiregistration::GROUP;
use keelplane_object::{Status, Value, json::Verbatim};
use keelplane_registry::{Api, Request, Result};
use keelplane_store::Record;

pub(crate) use availability::Availability;
pub(crate) use registration::Registration;

fn request(api: &Api, name: &str) -> Result<Request> {
    Ok(api.own_request(GROUP, "v1", "apiservices")?.for_object("", name))
}

fn read(record: &Record) -> Result<Value> {
    record.to_value(Verbatim::NONE).map_err(Status::internal)
}
