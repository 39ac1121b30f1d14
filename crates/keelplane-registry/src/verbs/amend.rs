//! The writes behind commands.

use keelplane_object::{Meta, Value};

use super::update::commit;
use crate::{Api, DeleteOptions, Request, Result};

impl Api {
    /// Edits the newest state of the named object, and stores it with no admission, validation or record of ownership.
    /// `edit` runs again if another write comes first.
    pub(crate) async fn amend(
        &self,
        request: &Request,
        dry_run: bool,
        edit: impl Fn(&mut Value) -> Result<()>,
    ) -> Result<()> {
        loop {
            let mut original = self.original(request).await?.ok_or_else(|| request.not_found())?;
            edit(&mut original.object)?;
            let record = request.resource.seal(&mut original.object, self.clock().now()).await?;
            if commit(request, &original, record, dry_run).await?.is_some() {
                return Ok(());
            }
        }
    }

    /// Deletes the named object with no admission, and with `edited` as its last state. `false` means that another
    /// write has replaced the version that was edited.
    pub(crate) async fn delete_as(&self, request: &Request, edited: Value, options: &DeleteOptions) -> Result<bool> {
        let current = self.original(request).await?;
        let Some(mut original) = current.filter(|it| it.object.resource_version() == edited.resource_version()) else {
            return Ok(false);
        };
        original.object = edited;
        Ok(self.mark_or_remove(request, &original, options, None).await?.is_some())
    }
}
