//! Authentication: who sent a request.
//!
//! Each kind of credential gives a [`Verdict`], and the first that names a user wins. If none does, a request with a
//! rejected credential is refused, even on a public path, and one with no credential at all is anonymous.
//! No token is logged, put in an error or passed on to the layers below.

mod bearer;
mod certificate;
mod chain;
mod token_file;

use std::sync::Arc;

use http::HeaderMap;
use keelplane_object::{Reason, Status};
use keelplane_registry::User;

pub use certificate::ClientCas;
pub(crate) use certificate::Peer;
pub use token_file::{TokenFile, TokenFileError};

/// The credentials that a server accepts.
pub struct Authenticator {
    pub(crate) client_cas: ClientCas,
    tokens: TokenFile,
    anonymous: Option<Arc<User>>,
}

impl Authenticator {
    /// Accepts certificates from `client_cas`, these `tokens`, and if `anonymous` also requests with neither.
    pub fn new(client_cas: ClientCas, tokens: TokenFile, anonymous: bool) -> Self {
        Self { client_cas, tokens, anonymous: anonymous.then(|| Arc::new(User::anonymous())) }
    }

    /// Names the sender of a request, and takes its tokens out of `headers`.
    pub(crate) fn authenticate(&self, peer: &Peer, headers: &mut HeaderMap) -> Result<Arc<User>, Status> {
        let verdicts = [
            peer.verdict(),
            bearer::take_from_authorization(headers, |token| self.review(token)),
            bearer::take_from_websocket_protocols(headers, |token| self.review(token)),
        ];
        let mut fallback = self.anonymous.as_ref();
        for verdict in verdicts {
            match verdict {
                Verdict::Accepted(user) => return Ok(user),
                Verdict::Rejected => fallback = None,
                Verdict::Absent => {}
            }
        }
        fallback.cloned().ok_or_else(|| Status::new(Reason::Unauthorized, "Unauthorized"))
    }

    fn review(&self, token: &[u8]) -> Verdict {
        self.tokens.user(token).map_or(Verdict::Rejected, Verdict::Accepted)
    }
}

/// What one kind of credential says of a request.
enum Verdict {
    Absent,
    Rejected,
    Accepted(Arc<User>),
}
