//! `/proxy`, whose object is named as `NAME`, `NAME:PORT` or `SCHEME:NAME:PORT`.

use std::net::IpAddr;

use keelplane_object::{Meta, Reason, Status, Value, ip};

use super::{Destination, kubelet, read_related};
use crate::{Api, Request, Result};

pub(super) async fn locate(api: &Api, request: &Request) -> Result<Destination> {
    let kind = request.kind();
    let invalid = || Status::bad_request(format_args!("invalid {} request {:?}", kind.singular, request.name));
    let (name, port) = match request.name.split(':').collect::<Vec<_>>()[..] {
        [name] => (name, ""),
        [name, port] | ["" | "http" | "https", name, port] if !name.is_empty() => (name, port),
        _ => return Err(invalid()),
    };
    let object = api.read(&request.for_object(&request.namespace, name)).await?;
    if kind.plural() == "services" {
        return of_service(api, request, &object, port).await;
    }
    let destination = if kind.plural() == "pods" { of_pod(&object)? } else { kubelet::of_node(&object)? };
    match port {
        "" => Ok(destination),
        _ => Ok(Destination { port: Some(port.parse().map_err(|_| invalid())?), ..destination }),
    }
}

fn of_pod(pod: &Value) -> Result<Destination> {
    let address = pod["status"]["podIP"].text();
    if !ip::parse(address).is_some_and(is_global_unicast) {
        return Err(Status::bad_request("address not allowed"));
    }
    let mut ports = pod["spec"]["containers"].items().iter().flat_map(|container| container["ports"].items());
    Ok(Destination::new(address, ports.next().map(|port| port["containerPort"].int())))
}

/// Whoever writes a pod's status must not be able to aim the server at its own machine or link.
fn is_global_unicast(address: IpAddr) -> bool {
    let is_local = match address {
        IpAddr::V4(address) => address.is_link_local() || address.is_broadcast(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    !(is_local || address.is_unspecified() || address.is_loopback() || address.is_multicast())
}

/// A ready endpoint that really is the pod that it claims to be. `port` is the name or number of a Service's port.
async fn of_service(api: &Api, request: &Request, service: &Value, port: &str) -> Result<Destination> {
    let (namespace, name) = (service.namespace(), service.name());
    let unavailable = |why| Status::new(Reason::ServiceUnavailable, format_args!("{why} for service {name:?}"));
    let port_name = match port.parse() {
        Err(_) => port,
        Ok(number) => {
            let found = service["spec"]["ports"].items().iter().find(|each| each["port"].as_i64() == Some(number));
            found.ok_or_else(|| unavailable(format!("no service port {number} found")))?["name"].text()
        }
    };
    let endpoints = read_related(api, request, "endpoints", namespace, name).await?;
    for subset in endpoints["subsets"].items() {
        let Some(port) = subset["ports"].items().iter().find(|each| each["name"].text() == port_name) else { continue };
        for address in subset["addresses"].items() {
            let [namespace, name] = ["namespace", "name"].map(|field| address["targetRef"][field].text());
            let Ok(pod) = read_related(api, request, "pods", namespace, name).await else { continue };
            if pod["status"]["podIPs"].items().iter().any(|each| each["ip"] == address["ip"]) {
                return Ok(Destination::new(address["ip"].text(), port["port"].as_i64()));
            }
        }
    }
    Err(unavailable("no endpoints available".into()))
}
