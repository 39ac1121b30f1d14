//! What Services use.

use keelplane_object::{Value, quantity::Quantity, time::Time};

use super::{Rules, Usage};

const LOAD_BALANCERS: &str = "services.loadbalancers";
const NODE_PORTS: &str = "services.nodeports";

pub(super) struct Services;

impl Rules for Services {
    fn tracks(&self, name: &str) -> bool {
        name == LOAD_BALANCERS || name == NODE_PORTS
    }

    fn add_usage(&self, service: &Value, _now: Time, usage: &mut Usage) {
        let spec = &service["spec"];
        let takes_node_port = |port: &&Value| match spec["type"].text() {
            "NodePort" => true,
            "LoadBalancer" => spec["allocateLoadBalancerNodePorts"] != false || port["nodePort"].int() != 0,
            _ => false,
        };
        let node_ports: i64 = spec["ports"].items().iter().filter(takes_node_port).map(|_| 1).sum();
        usage.insert(NODE_PORTS.into(), Quantity::from(node_ports));
        usage.insert(LOAD_BALANCERS.into(), Quantity::from(i64::from(spec["type"] == "LoadBalancer")));
    }

    fn is_charged_for_update(&self, subresource: &str, _service: &Value, _old: &Value) -> bool {
        subresource.is_empty()
    }
}
