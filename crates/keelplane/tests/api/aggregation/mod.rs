//! APIServices, and the extensions behind them.

mod availability;
mod namespaces;
mod objects;
mod proxy;

use keelplane::ControlPlane;
use keelplane_object::{Value, value};

use crate::support::{
    Client, Plane,
    custom::condition,
    peer::{self, Peer, Response, Seen},
};

const API_SERVICES: &str = "/apis/apiregistration.k8s.io/v1/apiservices";
const NAME: &str = "v1.fleet.test";
const OBJECT: &str = "/apis/apiregistration.k8s.io/v1/apiservices/v1.fleet.test";
const ROOT: &str = "/apis/fleet.test/v1";
const SHIPS: &str = "/apis/fleet.test/v1/namespaces/default/ships";
const HOST: &str = "fleet.default.svc";

/// The APIService of `fleet.test/v1`, behind a port of the Service `fleet`.
fn api_service(peer: &Peer, port: u16) -> Value {
    value!({
        "metadata": {"name": NAME},
        "spec": {
            "group": "fleet.test",
            "version": "v1",
            "groupPriorityMinimum": 700,
            "versionPriority": 7,
            "service": {"namespace": "default", "name": "fleet", "port": i64::from(port)},
            "caBundle": peer.ca_bundle(),
        },
    })
}

/// A plane with an available extension, which leaves the requests for ships to `answer`.
async fn extended(answer: impl Fn(Seen) -> Response + Clone + Send + Sync + 'static) -> (Plane, Peer) {
    let peer = Peer::start_as(HOST, move |seen: Seen| {
        let response = if is_for_ships(&seen) { answer(seen) } else { peer::json(200, &value!({"resources": []})) };
        async { response }
    })
    .await;
    let plane = Plane::start_with(ControlPlane::builder().route_service("default/fleet", peer.address())).await;
    plane.post(API_SERVICES, &api_service(&peer, 443)).await.expect(201);
    await_reason(&plane, NAME, "Passed").await;
    (plane, peer)
}

fn is_for_ships(seen: &Seen) -> bool {
    seen.uri.to_string().contains("/ships")
}

/// The APIService of this name, once it is as wanted.
async fn await_object(client: &Client, name: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
    let mut watch = client.watch(&format!("{API_SERVICES}?watch=1&fieldSelector=metadata.name={name}")).await;
    loop {
        let mut event = watch.event().await;
        if event["type"] != "DELETED" && is_wanted(&event["object"]) {
            return event.take("object");
        }
    }
}

/// The condition `Available`, once it has this reason.
async fn await_reason(client: &Client, name: &str, reason: &str) -> Value {
    let object = await_object(client, name, |object| condition(object, "Available")["reason"] == reason).await;
    condition(&object, "Available").clone()
}
