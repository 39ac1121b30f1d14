//! The ranges that Services are allocated from, in the syntax of kube-apiserver's flags.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    ops::RangeInclusive,
    str::FromStr,
};

use keelplane_object::ip::{Cidr, Family};

/// A range has room for the `kubernetes` Service and a few more.
const MIN_HOST_BITS: u8 = 3;

/// The addresses and ports of a cluster.
#[derive(Clone, Debug)]
pub struct Network {
    pub service_ranges: ServiceRanges,
    pub node_ports: NodePortRange,
    /// Where the `kubernetes` Service leads.
    pub advertised: SocketAddr,
}

impl Network {
    /// The cluster IP of the `kubernetes` Service.
    pub fn own_address(&self) -> IpAddr {
        self.service_ranges.primary.nth(1)
    }
}

impl Default for Network {
    fn default() -> Self {
        let advertised = (Ipv4Addr::LOCALHOST, 6443).into();
        Self { service_ranges: ServiceRanges::default(), node_ports: NodePortRange::default(), advertised }
    }
}

/// One network, or one of each family: `10.96.0.0/12,fd00::/108`.
#[derive(Clone, Copy, Debug)]
pub struct ServiceRanges {
    primary: Cidr,
    secondary: Option<Cidr>,
}

impl ServiceRanges {
    pub(super) fn iter(self) -> impl Iterator<Item = Cidr> {
        [self.primary].into_iter().chain(self.secondary)
    }

    pub(super) fn families(self) -> Vec<Family> {
        self.iter().map(|range| Family::of(range.address())).collect()
    }
}

/// Loopback, so that a call to a Service does not leave the machine.
impl Default for ServiceRanges {
    fn default() -> Self {
        Self { primary: Cidr::v4(Ipv4Addr::new(127, 100, 0, 0), 16), secondary: None }
    }
}

impl FromStr for ServiceRanges {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |text: &str| match Cidr::parse(text.trim()) {
            Some(range) if range.host_bits() >= MIN_HOST_BITS => Ok(range.network()),
            Some(range) => Err(format!("{range} has fewer than {} addresses", 1 << MIN_HOST_BITS)),
            None => Err(format!("{text:?} is not a network such as 10.96.0.0/12")),
        };
        match text.split(',').map(parse).collect::<Result<Vec<_>, _>>()?[..] {
            [primary] => Ok(Self { primary, secondary: None }),
            [primary, other] if primary.address().is_ipv4() != other.address().is_ipv4() => {
                Ok(Self { primary, secondary: Some(other) })
            }
            _ => Err("there may be one range for IPv4 and one for IPv6".to_owned()),
        }
    }
}

/// Some ports in a row, of which there is at least one.
#[derive(Clone, Copy, Debug)]
pub struct NodePortRange {
    first: u16,
    last: u16,
}

impl NodePortRange {
    pub(super) fn numbers(self) -> RangeInclusive<i64> {
        self.first.into()..=self.last.into()
    }
}

impl Default for NodePortRange {
    fn default() -> Self {
        Self { first: 30000, last: 32767 }
    }
}

impl TryFrom<RangeInclusive<u16>> for NodePortRange {
    type Error = String;

    fn try_from(ports: RangeInclusive<u16>) -> Result<Self, String> {
        let (first, last) = ports.into_inner();
        let range = Self { first, last };
        if (1..=last).contains(&first) { Ok(range) } else { Err(format!("{range} is not a range of ports from 1 up")) }
    }
}

impl fmt::Display for NodePortRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.first, self.last)
    }
}
