//! The group `authentication.k8s.io`: requests for tokens and questions about identity, which the registry answers.

use keelplane_object::{Value, check::Field};

use crate::{Kind, Strategy};

const API_VERSION: &str = "authentication.k8s.io/v1";

pub(crate) fn kinds() -> Vec<Kind> {
    vec![
        Kind::cluster_wide(API_VERSION, "SelfSubjectReview", "selfsubjectreviews").command(),
        Kind::cluster_wide(API_VERSION, "TokenReview", "tokenreviews").command(),
    ]
}

/// What is posted to `serviceaccounts/token`.
pub(crate) fn token_request() -> Kind {
    Kind::namespaced(API_VERSION, "TokenRequest", "tokenrequests").strategy(TokenRequest)
}

struct TokenRequest;

impl Strategy for TokenRequest {
    fn default(&self, request: &mut Value) {
        request.object_mut("spec").set_default("expirationSeconds", 3600);
    }

    fn validate(&self, request: Field) {
        request.field("spec").field("expirationSeconds").in_range(600..=1 << 32);
    }
}
