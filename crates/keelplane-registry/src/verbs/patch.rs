//! Patch.

use std::fmt::Display;

use keelplane_object::{Fault, FieldError, GroupKind, Status, Value};
use keelplane_patch::{Patch, PatchType};
use keelplane_schema::Notice;

use super::Written;
use crate::{Api, Request, Result, WriteOptions};

impl Api {
    /// Patches the named object. If another write comes first, the patch is applied again to the result.
    pub async fn patch(
        &self,
        request: &Request,
        format: PatchType,
        body: &[u8],
        options: &WriteOptions,
    ) -> Result<Written> {
        // A missing object is reported before a malformed patch.
        let patch = Patch::parse(format, body).map_err(Status::from);
        loop {
            let original = self.original(request).await?.ok_or_else(|| request.not_found())?;
            let object = patched(request, &original.object, patch.as_ref().map_err(Status::clone)?, options)?;
            if let Some(written) = self.replace(request, &original, object, options).await? {
                return Ok(written);
            }
        }
    }
}

/// The object after the patch, checked and defaulted as if the client had sent it whole.
fn patched(request: &Request, old: &Value, patch: &Patch, options: &WriteOptions) -> Result<Value> {
    let schema = &request.kind().schema;
    let mut object = patch.apply(schema, old)?;
    let unknown = schema.conform(&mut object).map_err(unusable)?;
    let notices = patch.notices().iter().cloned().chain(unknown.iter().map(Notice::to_string));
    request.heed(notices, options.field_validation).map_err(unusable)?;
    request.adopt(&mut object)?;
    request.check_name(&object)?;
    Ok(object)
}

fn unusable(cause: impl Display) -> Status {
    Status::invalid(&GroupKind::default(), "", &[FieldError::new(Fault::Invalid, "patch", cause)])
}
