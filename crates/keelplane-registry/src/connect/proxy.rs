//! `/proxy`, whose object is named as `NAME`, `NAME:PORT` or `SCHEME:NAME:PORT`.

use std::net::{IpAddr, ToSocketAddrs};

use keelplane_object::{Meta, Reason, Status, Text, Value, ip};

use super::{kubelet::Kubelet, port_number, read_related};
use crate::{
    Api, Request, Result,
    outbound::{Destination, Identity, Target, Trust},
};

pub(super) async fn locate(api: &Api, request: &Request) -> Result<Destination> {
    let kind = request.kind();
    let invalid = || Status::bad_request(format_args!("invalid {} request {:?}", kind.singular, request.name));
    let (scheme, name, port) = match request.name.split(':').collect::<Vec<_>>()[..] {
        [name] => ("", name, ""),
        [name, port] if !name.is_empty() => ("", name, port),
        [scheme @ ("" | "http" | "https"), name, port] if !name.is_empty() => (scheme, name, port),
        _ => return Err(invalid()),
    };
    let object = api.read(&request.for_object(&request.namespace, name)).await?;
    // As in Kubernetes, nothing says which certificate a pod ought to have, so any will do.
    let at = |host: &str, port| Destination {
        target: Target::address(scheme == "https", host, port),
        trust: Trust::Anyone,
        identity: Identity::Anonymous,
    };
    if kind.plural() == "services" {
        let (host, port) = of_service(api, request, &object, port).await?;
        return Ok(at(&host, port));
    }
    let port = Some(port).filter(|port| !port.is_empty()).map(str::parse).transpose().map_err(|_| invalid())?;
    if kind.plural() == "pods" {
        let address = object["status"]["podIP"].text();
        require_remote(ip::parse(address))?;
        let mut declared = object["spec"]["containers"].items().iter().flat_map(|container| container["ports"].items());
        return Ok(at(address, port.or_else(|| port_number(&declared.next()?["containerPort"]))));
    }
    let kubelet = Kubelet::of(api, &object)?;
    require_remote(resolve(kubelet.host).await?)?;
    Ok(if port.is_none_or(|port| port == kubelet.port) { kubelet.destination() } else { at(kubelet.host, port) })
}

async fn resolve(host: &str) -> Result<Vec<IpAddr>> {
    let name = host.to_owned();
    let found = tokio::task::spawn_blocking(move || (name, 0).to_socket_addrs()).await.map_err(Status::internal)?;
    let found = found.map_err(|cause| Status::bad_request(format_args!("cannot resolve {host:?}: {cause}")))?;
    Ok(found.map(|address| address.ip()).collect())
}

/// Whoever writes a pod's or a node's status must not be able to aim the server at its own machine or link.
fn require_remote(addresses: impl IntoIterator<Item = IpAddr>) -> Result<()> {
    let verdict = addresses.into_iter().map(|address| is_global_unicast(address.to_canonical())).min();
    if verdict == Some(true) { Ok(()) } else { Err(Status::bad_request("address not allowed")) }
}

fn is_global_unicast(address: IpAddr) -> bool {
    let is_local = match address {
        IpAddr::V4(address) => address.is_link_local() || address.is_broadcast(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    !(is_local || address.is_unspecified() || address.is_loopback() || address.is_multicast())
}

/// Where a route leads, or else a ready endpoint that really is the pod that it claims to be.
/// `port` is the name or number of a Service's port.
async fn of_service(api: &Api, request: &Request, service: &Value, port: &str) -> Result<(Text, Option<u16>)> {
    let (namespace, name) = (service.namespace(), service.name());
    let unavailable = |why| Status::new(Reason::ServiceUnavailable, format_args!("{why} for service {name:?}"));
    let mut ports = service["spec"]["ports"].items().iter();
    let declared = match port.parse() {
        Err(_) => ports.find(|each| each["name"].text() == port),
        Ok(number) => {
            let found = ports.find(|each| each["port"].as_i64() == Some(number));
            Some(found.ok_or_else(|| unavailable(format!("no service port {number} found")))?)
        }
    };
    if let Some(routed) = declared.and_then(|port| api.outbound().route(namespace, name, port_number(&port["port"])?)) {
        return Ok((routed.host.clone(), Some(routed.port)));
    }
    let port_name = declared.map_or(port, |declared| declared["name"].text());
    let endpoints = read_related(api, request, "endpoints", namespace, name).await?;
    for subset in endpoints["subsets"].items() {
        let Some(port) = subset["ports"].items().iter().find(|each| each["name"].text() == port_name) else { continue };
        for address in subset["addresses"].items() {
            let [namespace, name] = ["namespace", "name"].map(|field| address["targetRef"][field].text());
            let Ok(pod) = read_related(api, request, "pods", namespace, name).await else { continue };
            if pod["status"]["podIPs"].items().iter().any(|each| each["ip"] == address["ip"]) {
                return Ok((address["ip"].text().into(), port_number(&port["port"])));
            }
        }
    }
    Err(unavailable("no endpoints available".into()))
}
