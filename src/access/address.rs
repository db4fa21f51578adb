//! A client's real address, behind however many trusted proxies.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Once,
};

use ipnet::{IpNet, Ipv4Net};

/// Whom a limit counts against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Client {
    V4(Ipv4Addr),
    /// A /64, since that is what one subscriber is given.
    V6([u8; 8]),
    /// The start of the hash of its token.
    Key([u8; 8]),
    /// It has no limits, and what it holds open must not count against its address.
    Admin,
}

impl From<IpAddr> for Client {
    fn from(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => Self::V4(address),
            IpAddr::V6(address) => Self::V6(((address.to_bits() >> 64) as u64).to_be_bytes()),
        }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::V4(address) => address.fmt(f),
            Self::V6(prefix) => write!(f, "{}/64", Ipv6Addr::from_bits(u128::from(u64::from_be_bytes(prefix)) << 64)),
            Self::Key(id) => write!(f, "key:{:016x}", u64::from_be_bytes(id)),
            Self::Admin => f.write_str("admin"),
        }
    }
}

/// Reads `10.0.0.0/8`, or a single address.
pub fn parse_range(text: &str) -> Result<IpNet, String> {
    let text = text.trim();
    let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let range = range.map_err(|_| format!("{text:?} is not an address or a range such as 192.168.0.0/16"))?;
    // Addresses are compared in their IPv4 form, so a mapped range must be too.
    Ok(match (range.addr().to_canonical(), range.prefix_len().checked_sub(96)) {
        (IpAddr::V4(address), Some(len)) => Ipv4Net::new(address, len).map_or(range, IpNet::from),
        _ => range,
    })
}

pub struct Proxies {
    trusted: Vec<IpNet>,
    warning: Once,
}

impl Proxies {
    pub fn new(trusted: Vec<IpNet>) -> Self {
        Self { trusted, warning: Once::new() }
    }

    /// Reads `X-Forwarded-For` from the right, for as long as the hop that wrote it is trusted.
    pub fn real_address<'a>(&self, peer: IpAddr, forwarded: impl DoubleEndedIterator<Item = &'a [u8]>) -> IpAddr {
        let mut address = peer.to_canonical();
        for (depth, hop) in forwarded.rev().flat_map(|header| header.rsplit(|byte| *byte == b',')).enumerate() {
            if !self.trusted.iter().any(|range| range.contains(&address)) {
                if depth == 0 {
                    self.warning.call_once(|| {
                        tracing::warn!(peer = %address, "ignoring X-Forwarded-For; if this is your proxy, set --trusted-proxy");
                    });
                }
                break;
            }
            match parse_hop(hop) {
                Some(earlier) => address = earlier.to_canonical(),
                None => break,
            }
        }
        address
    }
}

/// Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.trim_matches(['[', ']']).parse().or_else(|_| hop.parse().map(|socket: SocketAddr| socket.ip())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_trusted_hops_are_believed() {
        let proxies = Proxies::new(["::ffff:10.0.0.0/104", "::1"].map(|range| parse_range(range).unwrap()).into());
        for (peer, headers, client) in [
            ("192.0.2.1", &["198.51.100.1"][..], "192.0.2.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("::ffff:10.0.0.1", &["203.0.113.9, 198.51.100.1, 10.0.0.2"], "198.51.100.1"),
            ("::1", &["203.0.113.9", "198.51.100.1:4711", "10.0.0.2"], "198.51.100.1"),
            ("10.0.0.1", &["203.0.113.9, unknown"], "10.0.0.1"),
            ("10.0.0.1", &["::ffff:198.51.100.1"], "198.51.100.1"),
            ("10.0.0.1", &["[2001:db8:1:2:3::4]:80"], "2001:db8:1:2::/64"),
        ] {
            let address = proxies.real_address(peer.parse().unwrap(), headers.iter().map(|header| header.as_bytes()));
            assert_eq!(Client::from(address).to_string(), client, "{peer} {headers:?}");
        }
    }
}
