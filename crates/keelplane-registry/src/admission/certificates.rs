//! CertificateApproval, CertificateSigning and CertificateSubjectRestriction: who may get what from which signer.

use keelplane_kinds::certificates::asks_for_group;
use keelplane_object::Value;

use super::{Attempt, Plugin};
use crate::{Action, ResourceAction, Result, User};

const GROUP: &str = "certificates.k8s.io";

/// The signer whose certificates the API server accepts from clients.
const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";

/// Deciding on a request takes the right to `approve` for its signer.
pub(super) struct Approval;

impl Plugin for Approval {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.updates(GROUP, "certificatesigningrequests/approval")
    }

    fn validate(&self, attempt: &Attempt, _: &Value) -> Result<()> {
        check_signer(attempt, "approve")
    }
}

/// Changing the status of a request takes the right to `sign` for its signer.
pub(super) struct Signing;

impl Plugin for Signing {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.updates(GROUP, "certificatesigningrequests/status")
    }

    fn validate(&self, attempt: &Attempt, request: &Value) -> Result<()> {
        let is_kept = ["status.certificate", "status.conditions"].iter().all(|it| request.at(it) == attempt.old.at(it));
        if is_kept { Ok(()) } else { check_signer(attempt, "sign") }
    }
}

/// Nobody may ask for a client certificate that RBAC could never restrict.
pub(super) struct SubjectRestriction;

impl Plugin for SubjectRestriction {
    fn concerns(&self, attempt: &Attempt) -> bool {
        attempt.creates(GROUP, "certificatesigningrequests")
    }

    fn validate(&self, attempt: &Attempt, request: &Value) -> Result<()> {
        let (spec, group) = (&request["spec"], User::MASTERS);
        if spec["signerName"] == CLIENT_SIGNER && asks_for_group(spec["request"].text(), group) {
            let why = format_args!("use of {CLIENT_SIGNER} signer with {group} group is not allowed");
            return Err(attempt.forbidden(request, why));
        }
        Ok(())
    }
}

/// The right may name the signer, or all of its domain as `example.com/*`.
fn check_signer(attempt: &Attempt, verb: &str) -> Result<()> {
    let signer = attempt.old.at("spec.signerName").text();
    let whole_domain = format!("{}/*", signer.split('/').next().unwrap_or_default());
    let may = |name: &str| {
        let action = ResourceAction { verb, group: GROUP, resource: "signers", name, ..Default::default() };
        attempt.api.allows(&attempt.request.user, &Action::Resource(action))
    };
    if may(signer) || may(&whole_domain) {
        return Ok(());
    }
    Err(attempt
        .forbidden(attempt.old, format_args!("user not permitted to {verb} requests with signerName {signer:?}")))
}
