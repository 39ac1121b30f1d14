//! The write behind a command.

use keelplane_object::Value;

use super::update::commit;
use crate::{Api, Request, Result};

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
}
