//! Connections to a container, a pod, a node or a Service: whether one is allowed, and where it leads.

mod kubelet;
mod options;
mod proxy;

use keelplane_kinds::Connect;
use keelplane_object::{Status, Value};

use crate::{
    Api, Query, Request, Result,
    admission::{Attempt, Operation, Options},
    outbound::Destination,
};
pub use kubelet::Kubelets;

/// The far end of a connection.
pub struct Connection {
    pub destination: Destination,
    /// The path and query to ask a kubelet for. Empty for a proxy, which passes on the caller's.
    pub path: String,
}

impl Api {
    /// Admits a connection, and finds its far end. `path` is what follows `/proxy` in the URL. `None` stands for the
    /// log of a pod that has no node yet, which is empty.
    pub async fn connect(
        &self,
        request: &Request,
        connect: Connect,
        path: &str,
        query: &Query<'_>,
    ) -> Result<Option<Connection>> {
        let mut options = options::read(request, connect, path, query)?;
        // To admission, reading a log is a read like any other.
        if connect != Connect::Log {
            let attempt = Attempt::new(self, request, Operation::Connect, Options::None);
            self.admission().mutate(&attempt, &mut options).await?;
            self.admission().validate(&attempt, &options).await?;
        }
        match connect {
            Connect::Proxy => {
                Ok(Some(Connection { destination: proxy::locate(self, request).await?, path: String::new() }))
            }
            _ => kubelet::locate(self, request, connect, &options).await,
        }
    }
}

fn port_number(port: &Value) -> Option<u16> {
    port.int().try_into().ok().filter(|&number| number > 0)
}

/// Reads a core object that lies on the way. As in Kubernetes, a missing one is reported under the requested resource.
async fn read_related(api: &Api, request: &Request, plural: &str, namespace: &str, name: &str) -> Result<Value> {
    let related = api.own_request("", "v1", plural)?.for_object(namespace, name);
    api.read(&related).await.map_err(|status| match status.is(keelplane_object::Reason::NotFound) {
        true => Status::not_found(&request.kind().resource, name),
        false => status,
    })
}
