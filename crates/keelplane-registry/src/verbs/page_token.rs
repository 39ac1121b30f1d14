//! Continue tokens.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use keelplane_object::Status;
use keelplane_store::{Key, Revision};

use crate::Result;

/// Where the next page starts. It pins nothing, so it works after any pause that the history covers.
pub(super) struct PageToken {
    /// Zero goes on in the newest state, for a client that prefers an inconsistent list to starting again.
    pub revision: Revision,
    pub after: Key,
}

impl PageToken {
    pub(super) fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(format!("v1/{}/{}/{}", self.revision, self.after.namespace(), self.after.name()))
    }

    pub(super) fn decode(token: &str) -> Result<Self> {
        let read = || {
            let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
            let (revision, key) = text.strip_prefix("v1/")?.split_once('/')?;
            let (namespace, name) = key.split_once('/')?;
            Some(Self { revision: revision.parse().ok()?, after: Key::new(namespace, name) })
        };
        read().ok_or_else(|| Status::bad_request("invalid continue token: it is not one that this server gave out"))
    }
}
