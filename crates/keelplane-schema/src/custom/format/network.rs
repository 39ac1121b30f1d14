//! Addresses and names of hosts and mailboxes.

use std::net::Ipv6Addr;

use super::{is_hex, spells};

/// An IPv6 address that ends in dotted form counts too.
pub(super) fn is_ipv4(text: &str) -> bool {
    text.contains('.') && address_bits(text).is_some()
}

pub(super) fn is_cidr(text: &str) -> bool {
    let Some((address, prefix)) = text.split_once('/') else { return false };
    address_bits(address).zip(decimal(prefix)).is_some_and(|(bits, prefix)| prefix <= bits)
}

/// The size of an IP address, if `text` is one. Leading zeros are allowed in the dotted form.
fn address_bits(text: &str) -> Option<u8> {
    let is_dotted = |text: &str| text.split('.').count() == 4 && text.split('.').all(|part| decimal(part).is_some());
    match text.rsplit_once(':') {
        None => is_dotted(text).then_some(32),
        Some((head, tail)) if is_dotted(tail) => format!("{head}:0:0").parse::<Ipv6Addr>().ok().map(|_| 128),
        Some(_) => text.parse::<Ipv6Addr>().ok().map(|_| 128),
    }
}

fn decimal(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// 6, 8 or 20 bytes.
pub(super) fn is_mac(text: &str) -> bool {
    [(':', 1), ('-', 1), ('.', 2)].into_iter().any(|(separator, bytes)| {
        text.split(separator).all(|group| is_hex(group, 2 * bytes))
            && [6, 8, 20].contains(&(text.split(separator).count() * bytes))
    })
}

/// Letters and symbols of any script are allowed. A name of one label may have a dash only in second place.
pub(super) fn is_hostname(text: &str) -> bool {
    const SIGN: &str = r"[0-9\pL\pS]";
    text.len() <= 255
        && text.split('.').all(|label| label.len() <= 63)
        && spells!(text, format!(r"{SIGN}-?{SIGN}*|({SIGN}+(-+{SIGN}+)*\.)+\pL{{2,}}"))
}

/// An address of RFC 5322, alone or with a display name.
pub(super) fn is_email(text: &str) -> bool {
    const ATOM: &str = r#"[^\x00-\x20\x7F()<>\[\]:;@\\,".]+"#;
    const QUOTED: &str = r#""([^\x00-\x08\x0A-\x1F\x7F"\\]|\\.)+""#;
    const COMMENT: &str = r"(\([^()]*\)[ \t]*)*";
    spells!(text.trim_matches([' ', '\t']), {
        let dotted = format!(r"{ATOM}(\.{ATOM})*");
        let address = format!(r"({dotted}|{QUOTED})@({dotted}|\[[0-9A-Fa-f.:]+\])");
        format!(r#"({address}|({ATOM}|{QUOTED}|""|[. \t])*{COMMENT}<{address}>)[ \t]*{COMMENT}"#)
    })
}
