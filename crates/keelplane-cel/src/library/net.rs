//! IP addresses and CIDR ranges.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use super::{Call, Declaration, Price, function, method};
use crate::{
    Error,
    val::{Outcome, Val},
};

pub(super) const FUNCTIONS: &[Declaration] = &[
    function("ip", "string -> ip", |c| parse_ip(c.str(0)?).map(Val::Ip)).priced(Price::Scan),
    function("isIP", "string -> bool", |c| Ok(parse_ip(c.str(0)?).is_ok().into())).priced(Price::Scan),
    function("ip.isCanonical", "string -> bool", |c| Ok((parse_ip(c.str(0)?)?.to_string() == c.str(0)?).into()))
        .priced(Price::ScanTwice),
    method("family", "ip -> int", |c| Ok(Val::Int(if c.ip(0)?.is_ipv4() { 4 } else { 6 }))),
    method("isUnspecified", "ip -> bool", |c| Ok(c.ip(0)?.is_unspecified().into())),
    method("isLoopback", "ip -> bool", |c| Ok(c.ip(0)?.is_loopback().into())),
    method("isLinkLocalUnicast", "ip -> bool", |c| Ok(is_link_local_unicast(c.ip(0)?).into())),
    method("isLinkLocalMulticast", "ip -> bool", |c| Ok(is_link_local_multicast(c.ip(0)?).into())),
    method("isGlobalUnicast", "ip -> bool", |c| Ok(is_global_unicast(c.ip(0)?).into())),
    function("cidr", "string -> cidr", |c| Cidr::parse(c.str(0)?).map(Val::Cidr)).priced(Price::Scan),
    function("isCIDR", "string -> bool", |c| Ok(Cidr::parse(c.str(0)?).is_ok().into())).priced(Price::Scan),
    method("ip", "cidr -> ip", |c| Ok(Val::Ip(c.cidr(0)?.address))),
    method("prefixLength", "cidr -> int", |c| Ok(Val::Int(c.cidr(0)?.bits.into()))),
    method("masked", "cidr -> cidr", |c| Ok(Val::Cidr(c.cidr(0)?.masked()))),
    method("containsIP", "cidr, ip -> bool; cidr, string -> bool", contains_ip).priced(Price::ContainsIp),
    method("containsCIDR", "cidr, cidr -> bool; cidr, string -> bool", contains_cidr).priced(Price::ContainsCidr),
];

/// An address, which keeps its host bits, and the length of a prefix.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cidr {
    address: IpAddr,
    bits: u8,
}

impl Cidr {
    fn parse(text: &str) -> Result<Self, Error> {
        let (address, length) = text.rsplit_once('/').unwrap_or((text, ""));
        let address = parse_ip(address)?;
        let most = if address.is_ipv4() { 32 } else { 128 };
        let bits = length.parse().ok().filter(|bits: &u8| *bits <= most && bits.to_string() == length);
        let malformed = || Error::failed(format_args!("{text:?} must end in a prefix length from /0 to /{most}"));
        Ok(Self { address, bits: bits.ok_or_else(malformed)? })
    }

    pub(crate) fn prefix_bytes(self) -> usize {
        self.bits.div_ceil(8).into()
    }

    fn masked(self) -> Self {
        let mask = !u128::MAX.unbounded_shr(self.bits.into());
        let address = match self.address {
            IpAddr::V4(address) => (address & Ipv4Addr::from_bits((mask >> 96) as u32)).into(),
            IpAddr::V6(address) => (address & Ipv6Addr::from_bits(mask)).into(),
        };
        Self { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        Self { address, ..self }.masked() == self.masked()
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.bits)
    }
}

fn parse_ip(text: &str) -> Result<IpAddr, Error> {
    match text.parse::<IpAddr>() {
        Ok(address) if address == address.to_canonical() => Ok(address),
        Ok(_) => Err(Error::failed(format_args!("IPv4-mapped IPv6 address {text:?} is not allowed"))),
        Err(_) => Err(Error::failed(format_args!("{text:?} is not an IP address"))),
    }
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(address.octets(), [224, 0, 0, _]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

/// Private addresses count.
fn is_global_unicast(address: IpAddr) -> bool {
    let is_special = address.is_unspecified() || address.is_loopback() || address == Ipv4Addr::BROADCAST;
    !(is_special || address.is_multicast() || is_link_local_unicast(address))
}

fn contains_ip<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    Ok(c.cidr(0)?.contains(c.ip(1).or_else(|_| parse_ip(c.str(1)?))?).into())
}

fn contains_cidr<'a>(c: Call<'_, 'a>) -> Outcome<'a> {
    let (outer, inner) = (c.cidr(0)?, c.cidr(1).or_else(|_| Cidr::parse(c.str(1)?))?);
    Ok((outer.bits <= inner.bits && outer.contains(inner.address)).into())
}
