//! ComponentStatuses, which are made when they are asked for.
//!
//! Of the parts that Kubernetes probes, only the store can fail apart from this process. It goes by etcd's name.

use std::sync::Arc;

use keelplane_object::value;
use keelplane_store::Record;

use crate::{Api, Request, Result};

impl Api {
    pub(crate) async fn components(&self, request: &Request) -> Result<Vec<Arc<Record>>> {
        let condition = match self.store().catch_up().await {
            Ok(_) => value!({"type": "Healthy", "status": "True", "message": "ok"}),
            Err(cause) => value!({"type": "Healthy", "status": "False", "error": cause.to_string()}),
        };
        let mut store = value!({"apiVersion": "v1", "metadata": {"name": "etcd-0"}, "conditions": [condition]});
        Ok(vec![Arc::new(request.resource.seal(&mut store, self.clock().now()).await?)])
    }
}
