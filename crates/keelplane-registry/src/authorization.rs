//! Who may do what.

use std::fmt;

use keelplane_object::{GroupResource, Status};

use crate::{Api, Request, Result, User};

/// What is allowed to those who are not in `system:masters`, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum AuthorizationMode {
    AlwaysDeny,
    #[default]
    Rbac,
    AlwaysAllow,
}

/// Whether an action is allowed.
#[derive(Clone, Debug)]
pub struct Decision {
    pub is_allowed: bool,
    /// The binding that allows it, or what may have kept it from being allowed. Often there is nothing to say.
    pub reason: String,
}

/// What a user asks to do. It need not name anything that exists.
#[derive(Clone, Copy, Debug)]
pub enum Action<'a> {
    Resource(ResourceAction<'a>),
    /// `verb` is the HTTP method in lower case.
    Path {
        verb: &'a str,
        path: &'a str,
    },
}

/// A verb on a resource. Parts that do not apply are empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct ResourceAction<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Api {
    /// Refuses with 403 unless `user` may do `action`.
    pub fn authorize(&self, user: &User, action: &Action) -> Result<()> {
        if self.allows(user, action) { Ok(()) } else { Err(refusal(user, action, &self.decide(user, action).reason)) }
    }

    /// Whether `user` may do `action`. Unlike [`Self::decide`], it words no reason.
    pub fn allows(&self, user: &User, action: &Action) -> bool {
        user.is_in(User::MASTERS)
            || match self.authorization_mode() {
                AuthorizationMode::AlwaysDeny => false,
                AuthorizationMode::Rbac => self.policy().allowing(user, action).is_some(),
                AuthorizationMode::AlwaysAllow => true,
            }
    }

    /// Whether `user` may do `action`, and why.
    pub fn decide(&self, user: &User, action: &Action) -> Decision {
        if user.is_in(User::MASTERS) || self.authorization_mode() != AuthorizationMode::Rbac {
            return Decision { is_allowed: self.allows(user, action), reason: String::new() };
        }
        let policy = self.policy();
        let grant = policy.allowing(user, action);
        let reason = grant.map(|grant| format!("allowed by {grant}"));
        let reason = reason.or_else(|| policy.missing_role(user, action.namespace()));
        Decision { is_allowed: grant.is_some(), reason: reason.map(|why| format!("RBAC: {why}")).unwrap_or_default() }
    }

    /// An update that would create its object needs the right to create as well.
    pub(crate) fn authorize_creation(&self, request: &Request) -> Result<()> {
        let action = ResourceAction {
            verb: "create",
            group: request.kind().group(),
            resource: request.kind().plural(),
            subresource: &request.subresource,
            namespace: &request.namespace,
            name: &request.name,
        };
        self.authorize(&request.user, &Action::Resource(action))
    }
}

fn refusal(user: &User, action: &Action, reason: &str) -> Status {
    let (resource, name) = match action {
        Action::Resource(action) => (GroupResource::new(action.group, action.resource), action.name),
        Action::Path { .. } => Default::default(),
    };
    let colon = if reason.is_empty() { "" } else { ": " };
    Status::forbidden(&resource, name, format_args!("User {:?} cannot {action}{colon}{reason}", user.name))
}

impl<'a> Action<'a> {
    /// The namespace whose bindings count, besides the cluster's.
    pub(crate) fn namespace(&self) -> &'a str {
        match self {
            Self::Resource(action) => action.namespace,
            Self::Path { .. } => "",
        }
    }
}

impl fmt::Display for Action<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Path { verb, path } => write!(f, "{verb} path {path:?}"),
            Self::Resource(ResourceAction { verb, group, resource, subresource, namespace, .. }) => {
                let resource = if subresource.is_empty() { resource } else { &format!("{resource}/{subresource}") };
                write!(f, "{verb} resource {resource:?} in API group {group:?} ")?;
                match namespace {
                    "" => write!(f, "at the cluster scope"),
                    _ => write!(f, "in the namespace {namespace:?}"),
                }
            }
        }
    }
}
