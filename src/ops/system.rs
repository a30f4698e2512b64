//! The parts of `sandbox system` that need more than a script.

use std::net::{IpAddr, SocketAddr};

use super::{sandboxes::attach, scripts::Script};
use crate::{
    Result,
    cli::Context,
    results::{Environment, Listeners},
    values::{CommaList, SandboxRef},
};

const SECRET_WORDS: [&str; 5] = ["TOKEN", "SECRET", "KEY", "PASSWORD", "CREDENTIAL"];
const LISTENING: &str = "0A";

pub async fn environment(ctx: &Context, sandbox: &SandboxRef, filter: Option<CommaList>) -> Result<Environment> {
    let block = Script::posix("cat /proc/$$/environ", &[]).output(&attach(ctx, sandbox).await?).await?;
    let is_wanted = |name: &str| {
        !SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word))
            && filter.as_ref().is_none_or(|names| names.0.iter().any(|wanted| wanted == name))
    };
    let text = String::from_utf8_lossy(&block);
    let pairs = text.split('\0').filter_map(|entry| entry.split_once('=')).filter(|(name, _)| is_wanted(name));
    Ok(Environment { variables: pairs.map(|(name, value)| (name.into(), without_password(value))).collect() })
}

/// Masks the password of a URL such as a database's.
fn without_password(value: &str) -> String {
    match reqwest::Url::parse(value) {
        Ok(mut url) if url.password().is_some() => url.set_password(Some("***")).map_or("***".into(), |()| url.into()),
        _ => value.into(),
    }
}

pub async fn listeners(ctx: &Context, sandbox: &SandboxRef) -> Result<Listeners> {
    let script = "cat /proc/net/tcp && { cat /proc/net/tcp6 2>/dev/null || true; }";
    let tables = Script::posix(script, &[]).output(&attach(ctx, sandbox).await?).await?;
    let mut sockets: Vec<_> = String::from_utf8_lossy(&tables).lines().filter_map(listener).collect();
    sockets.sort_by_key(|socket| (socket.port(), socket.ip()));
    sockets.dedup();
    Ok(Listeners { raw_output: sockets.iter().map(|socket| format!("LISTEN {socket}")).collect() })
}

/// The kernel prints an address as 32-bit words in its own byte order, taken to be little-endian.
fn listener(row: &str) -> Option<SocketAddr> {
    let [_, local, _, LISTENING, ..] = row.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let (address, port) = local.split_once(':')?;
    let word = |digits: &[u8]| Some(u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?.to_le_bytes());
    let bytes = address.as_bytes().chunks(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let ip = <[u8; 4]>::try_from(&bytes[..])
        .map(IpAddr::from)
        .or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some(SocketAddr::new(ip.ok()?, u16::from_str_radix(port, 16).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_listening_sockets_of_both_families() {
        let shown = |row| listener(row).map(|socket| socket.to_string());
        assert_eq!(shown("0: 0100007F:1F40 00000000:0000 0A 0").as_deref(), Some("127.0.0.1:8000"));
        assert_eq!(shown("0: 00000000000000000000000001000000:0050 0:0 0A 0").as_deref(), Some("[::1]:80"));
        assert_eq!(shown("1: 0100007F:1F40 0100007F:9C40 01 0"), None);
    }
}
