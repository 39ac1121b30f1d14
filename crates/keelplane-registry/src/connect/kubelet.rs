//! Connections that a kubelet serves: logs, exec, attach and port forwarding.

use keelplane_kinds::Connect;
use keelplane_object::{Meta, Status, Value};

use super::{Destination, read_related};
use crate::{Api, Request, Result};

const KUBELET_PORT: i64 = 10250;
/// The types of a node's addresses, best first.
const ADDRESS_TYPES: [&str; 5] = ["Hostname", "InternalDNS", "InternalIP", "ExternalDNS", "ExternalIP"];

pub(super) async fn locate(
    api: &Api,
    request: &Request,
    connect: Connect,
    options: &Value,
) -> Result<Option<Destination>> {
    let pod = api.read(request).await?;
    if connect != Connect::PortForward {
        check_container(&pod, options["container"].text())?;
    }
    match pod["spec"]["nodeName"].text() {
        "" if connect == Connect::Log => Ok(None),
        "" => Err(Status::bad_request(format_args!("pod {} does not have a host assigned", pod.name()))),
        node => of_node(&read_related(api, request, "nodes", "", node).await?).map(Some),
    }
}

pub(super) fn of_node(node: &Value) -> Result<Destination> {
    let addresses = node["status"]["addresses"].items();
    let best = ADDRESS_TYPES.iter().find_map(|wanted| addresses.iter().find(|each| each["type"] == *wanted));
    let best = best.ok_or_else(|| Status::internal(format_args!("node {} reports no address", node.name())))?;
    let port = node.at("status.daemonEndpoints.kubeletEndpoint.Port").int();
    Ok(Destination::new(best["address"].text(), Some(if port > 0 { port } else { KUBELET_PORT })))
}

fn check_container(pod: &Value, wanted: &str) -> Result<()> {
    let (spec, pod) = (&pod["spec"], pod.name());
    let containers =
        ["initContainers", "containers", "ephemeralContainers"].into_iter().flat_map(|list| spec[list].items());
    let names: Vec<&str> = containers.map(|container| container["name"].text()).collect();
    if names.contains(&wanted) || (wanted.is_empty() && spec["containers"].items().len() == 1) {
        return Ok(());
    }
    Err(Status::bad_request(match wanted {
        "" => format!("a container name must be specified for pod {pod}, choose one of: [{}]", names.join(" ")),
        _ => format!("container {wanted} is not valid for pod {pod}"),
    }))
}
