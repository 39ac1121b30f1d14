//! Who may do what.

use std::fmt;

use keelplane_object::{GroupResource, Status};

use crate::{Api, Request, Result, User};

/// Paths that anyone may read.
const PUBLIC_PATHS: [&str; 5] = ["/healthz", "/livez", "/readyz", "/version", "/version/"];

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
        let is_public = matches!(action, Action::Path { verb: "get", path } if PUBLIC_PATHS.contains(path));
        if is_public || user.is_in(User::MASTERS) { Ok(()) } else { Err(refusal(user, action)) }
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

fn refusal(user: &User, action: &Action) -> Status {
    let (resource, name) = match action {
        Action::Resource(action) => (GroupResource::new(action.group, action.resource), action.name),
        Action::Path { .. } => Default::default(),
    };
    Status::forbidden(&resource, name, format_args!("User {:?} cannot {action}", user.name))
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
