//! The set-up that every HTTP client shares.

use std::net::IpAddr;
use std::time::Duration;

use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// Settings for requests to `url`: the system's certificates, and no proxy for this machine.
pub fn config(url: &Uri) -> ConfigBuilder<AgentScope> {
    let config = Agent::config_builder()
        .user_agent(concat!("kibitzer/", env!("CARGO_PKG_VERSION")))
        .tls_config(
            TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .build(),
        );
    if is_local(url.host().unwrap_or_default()) {
        config.proxy(None)
    } else {
        config
    }
}

/// A client for an API that may be sent a key, and so follows no redirect. It keeps no connection
/// either, since one that the server has closed would fail the next call.
pub fn api_client(url: &Uri) -> Agent {
    config(url)
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections(0)
        .timeout_connect(Some(Duration::from_secs(10)))
        .build()
        .into()
}

/// The host and port alone, since the rest of a URL can hold a secret.
pub fn server_name(url: &Uri) -> String {
    let host = url.host().unwrap_or_default();
    url.port()
        .map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

/// Whether the host is this machine.
pub fn is_local(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host
            .rsplit('.')
            .next()
            .is_some_and(|last| last.eq_ignore_ascii_case("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_local() {
        for host in [
            "localhost",
            "LLM.Localhost",
            "127.0.0.1",
            "127.8.0.1",
            "[::1]",
            "[::ffff:127.0.0.1]",
            "0.0.0.0",
        ] {
            assert!(is_local(host), "{host}");
        }
        for host in [
            "localhost.example",
            "127.0.0.1.example",
            "notlocalhost",
            "192.0.2.1",
        ] {
            assert!(!is_local(host), "{host}");
        }
    }
}
