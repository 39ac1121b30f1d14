//! Revisions that others made or changed: those with no hash, and copies of the latest.

use keelplane_object::{Meta, value};
use keelplane_registry::Result;

use super::{HASH_LABEL, hash_of};
use crate::{
    client::{Client, PODS, REVISIONS},
    history::Revisions,
    view::Pod,
};

/// Mends one such revision, and says whether there was one. The write brings another reconcile.
pub(super) async fn tidy(client: &Client, revisions: &Revisions, pods: &[Pod]) -> Result<bool> {
    let Revisions { latest, older, .. } = revisions;
    if let Some(copy) = older.iter().find(|revision| revision.has_template_of(latest)) {
        // Its pods are up to date, and must not be replaced for their label.
        for pod in pods {
            if pod.record.label(HASH_LABEL) == Some(hash_of(copy)) {
                let mut patch = value!({"metadata": {"uid": pod.record.uid()}});
                patch.metadata_mut().object_mut("labels").set(HASH_LABEL, hash_of(latest));
                client.patch(PODS, &pod.record.key(), "", patch).await?;
            }
        }
        client.delete(REVISIONS, &copy.record).await?;
        return Ok(true);
    }
    let Some(bare) = older.iter().chain([latest]).find(|it| it.record.label(HASH_LABEL).is_none()) else {
        return Ok(false);
    };
    let mut revision = REVISIONS.parse(&bare.record)?;
    revision.metadata_mut().object_mut("labels").set(HASH_LABEL, hash_of(bare));
    client.update(REVISIONS, revision).await.map(|_| true)
}
