//! Deleting what extension servers keep in a namespace. One that cannot be asked holds the namespace up.

use std::time::Duration;

use keelplane_object::{GroupResource, Meta, Value, json};
use keelplane_registry::{
    Api, User,
    aggregation::{ApiService, GROUP_HEADER, USER_HEADER},
    outbound::{Call, Destination},
};

use super::{ACCOUNT, Remains};
use crate::client::Identity;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 32 << 20;

struct Extension<'a> {
    api: &'a Api,
    service: &'a ApiService,
    destination: &'a Destination,
    user: User,
}

pub(super) async fn empty(api: &Api, namespace: &str, remains: &mut Remains) {
    let services = api.api_services();
    for service in services.all() {
        let Some(destination) = &service.destination else { continue };
        let extension = Extension { api, service, destination, user: Identity::of_account(ACCOUNT).user };
        let discovery = match extension.discover().await {
            Ok(discovery) => discovery,
            Err(cause) => {
                remains.undiscovered.push(format!("{}/{}: {cause}", service.group, service.version));
                remains.awaits_extension = true;
                continue;
            }
        };
        for listed in discovery["resources"].items().iter().filter(|listed| holds_contents(listed)) {
            let resource = GroupResource::new(&service.group, listed["name"].text());
            match extension.delete_all(listed, namespace).await {
                Ok(left) => left["items"].items().iter().for_each(|object| {
                    remains.count(&resource, object.finalizers());
                    remains.awaits_extension = true;
                }),
                Err(cause) => remains.failures.push(format!("{resource}: {cause}")),
            }
        }
    }
}

fn holds_contents(listed: &Value) -> bool {
    let is_subresource = listed["name"].text().contains('/');
    listed["namespaced"].is_true() && !is_subresource && allows(listed, "list") && allows(listed, "delete")
}

fn allows(listed: &Value, verb: &str) -> bool {
    listed["verbs"].texts().any(|each| each == verb)
}

impl Extension<'_> {
    async fn discover(&self) -> Result<Value, String> {
        if !self.service.is_available {
            return Err("its APIService is not available".into());
        }
        self.call("GET", self.service.path()).await
    }

    /// Returns the list of what is left.
    async fn delete_all(&self, listed: &Value, namespace: &str) -> Result<Value, String> {
        let collection = format!("{}/namespaces/{namespace}/{}", self.service.path(), listed["name"].text());
        let targets = if allows(listed, "deletecollection") {
            vec![collection.clone()]
        } else {
            let list = self.call("GET", collection.clone()).await?;
            list["items"].items().iter().map(|object| format!("{collection}/{}", object.name())).collect()
        };
        for target in targets {
            self.call("DELETE", format!("{target}?propagationPolicy=Background")).await?;
        }
        self.call("GET", collection).await
    }

    /// What is not found reads as null.
    async fn call(&self, method: &'static str, path: String) -> Result<Value, String> {
        let call = Call { method, ..Call::get(path, TIMEOUT, MAX_ANSWER_BYTES) };
        let call = call.header("accept", "application/json").header(USER_HEADER, self.user.name.as_str());
        let call = self.user.groups.iter().fold(call, |call, group| call.header(GROUP_HEADER, group.as_str()));
        let reply = self.api.outbound().call(self.destination, call).await.map_err(|failure| failure.to_string())?;
        match reply.code {
            204 | 404 => Ok(Value::Null),
            200..300 => json::parse(&reply.body).map_err(|cause| format!("its answer is not JSON: {cause}")),
            code => Err(format!("it answered a {method} with status {code}")),
        }
    }
}
