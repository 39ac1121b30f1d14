//! The addresses of simulated nodes and their pods.
//!
//! They are in a range that is reserved, so that no network has it, but that EndpointSlices accept. Nothing listens
//! there, and the server never dials it.

use std::net::Ipv4Addr;

const FIRST_OCTET: u8 = 250;

/// Why a connection is refused.
pub const REFUSAL: &str = "it is simulated, and runs no containers";

/// An address in the /24 of a simulated node.
pub fn address(node: u16, host: u8) -> Ipv4Addr {
    let [high, low] = node.to_be_bytes();
    Ipv4Addr::new(FIRST_OCTET, high, low, host)
}

/// Whether a host is the address of a simulated node or pod.
pub fn has(host: &str) -> bool {
    keelplane_object::ip::parse(host)
        .is_some_and(|ip| matches!(ip, std::net::IpAddr::V4(ip) if ip.octets()[0] == FIRST_OCTET))
}
