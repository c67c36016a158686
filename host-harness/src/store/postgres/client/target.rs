//! What an address says about reaching the server, and about trusting it.

use std::net::IpAddr;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::StoreError;
use crate::store::postgres::Address;
use crate::store::postgres::address::decoded;

const CONNECT_TIMEOUT_DEFAULT: Duration = Duration::from_secs(5);
/// Covers a restart or a failover. Giving up loses nothing, but someone must run the command again.
const RECONNECT_TIMEOUT_DEFAULT: Duration = Duration::from_secs(30);

pub struct Target {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// For all hosts together, logging in included.
    pub connect_timeout: Duration,
    pub reconnect_timeout: Duration,
}

impl Target {
    pub fn of(address: &Address) -> Result<Self, StoreError> {
        let mut rest = address.clone();
        let mut take = |name: &str| {
            rest.parameters.extract_if(.., |(key, _)| decoded(key) == name).last().map(|(_, value)| decoded(&value))
        };
        let (mode, root_file, reconnect_timeout) = (take("sslmode"), take("sslrootcert"), take("reconnect_timeout"));
        let reconnect_timeout = reconnect_timeout
            .map_or(Ok(RECONNECT_TIMEOUT_DEFAULT), |seconds| seconds.parse().map(Duration::from_secs))
            .map_err(|_| invalid("`reconnect_timeout` is not a number of seconds"))?;

        // The parser's own words could quote a piece of a password that was not percent-encoded.
        let mut config: Config =
            rest.to_string().parse().map_err(|_| invalid("its port, or a parameter's name or value, is not valid"))?;
        if let Some(password) = &address.password {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("review-budget");
        }
        let hosts = config.get_hosts().len().max(config.get_hostaddrs().len()) as u32;
        if hosts == 0 {
            return Err(invalid("it names no host"));
        }
        let per_host = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT_DEFAULT);
        let encrypts = encrypts(&config, mode.as_deref(), root_file.is_some())?;
        config.connect_timeout(per_host).ssl_mode(if encrypts { SslMode::Require } else { SslMode::Disable });

        let roots = if encrypts { roots(root_file.as_deref())? } else { RootCertStore::empty() };
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is far quicker to build than aws-lc")]
        let cryptography = rustls::crypto::ring::default_provider();
        let mut tls = ClientConfig::builder_with_provider(cryptography.into())
            .with_safe_default_protocol_versions()
            .map_err(|error| invalid(&error.to_string()))?
            .with_root_certificates(roots)
            .with_no_client_auth();
        tls.alpn_protocols = vec![b"postgresql".to_vec()];
        let connect_timeout = per_host.saturating_mul(hosts);
        Ok(Self { config, tls: MakeRustlsConnect::new(tls), connect_timeout, reconnect_timeout })
    }
}

/// An encrypted connection always has its certificate and host name verified.
fn encrypts(config: &Config, mode: Option<&str>, has_root_file: bool) -> Result<bool, StoreError> {
    let is_local = |host: &Host| match host {
        Host::Unix(_) => true,
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
    };
    let stays_local = config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
    match mode {
        None => Ok(has_root_file || !stays_local),
        Some("require" | "verify-ca" | "verify-full") => Ok(true),
        Some("disable") => Ok(false),
        Some(_) => Err(invalid("`sslmode` must be `verify-full` or `disable`; no mode may fall back to plain text")),
    }
}

fn roots(file: Option<&str>) -> Result<RootCertStore, StoreError> {
    let certificates = match file {
        None | Some("system") => rustls_native_certs::load_native_certs().certs,
        Some(path) => CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .map_err(|error| invalid(&format!("the `sslrootcert` file {path} cannot be read: {error}")))?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    if roots.is_empty() {
        return Err(invalid("there is no certificate to trust; name a PEM file with `sslrootcert`"));
    }
    Ok(roots)
}

fn invalid(why: &str) -> StoreError {
    StoreError::Address(why.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_reached_in_plain_text_unasked() {
        for (url, mode, expected) in [
            ("postgres://localhost/x", None, Some(false)),
            ("postgres://127.0.0.1,[::1]/x", None, Some(false)),
            ("postgres:///x?host=/run/postgresql", None, Some(false)),
            ("postgres://db.invalid/x", None, Some(true)),
            ("postgres://localhost.invalid/x", None, Some(true)),
            ("postgres://localhost,db.invalid/x", None, Some(true)),
            ("postgres://localhost/x?hostaddr=192.0.2.1", None, Some(true)),
            ("postgres://localhost/x", Some("require"), Some(true)),
            ("postgres://db.invalid/x", Some("disable"), Some(false)),
            ("postgres://db.invalid/x", Some("prefer"), None),
        ] {
            assert_eq!(encrypts(&url.parse().unwrap(), mode, false).ok(), expected, "{url} {mode:?}");
        }
    }
}
