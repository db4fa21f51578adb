//! What `sslmode` and `sslrootcert` demand of the database's certificate.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::store::StoreError;

#[derive(Clone)]
pub struct Tls {
    pub mode: SslMode,
    /// Without any, the connection is encrypted, and the server is taken at its word.
    pub roots: Option<Roots>,
    pub checks_name: bool,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

#[derive(Clone)]
pub enum Roots {
    System,
    File(PathBuf),
}

impl Tls {
    pub fn connector(&self) -> Result<MakeRustlsConnect, StoreError> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let own = |roots| Arc::new(Verifier { roots, checks_name: self.checks_name, algorithms });
        let verifier: Arc<dyn ServerCertVerifier> = match &self.roots {
            Some(Roots::System) => Arc::new(rustls_platform_verifier::Verifier::new(provider.clone()).map_err(failed)?),
            Some(Roots::File(file)) => own(Some(certificates("sslrootcert", file)?)),
            None => own(None),
        };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(failed)?.dangerous().with_custom_certificate_verifier(verifier);
        let mut config = match self.certificate.as_ref().zip(self.key.as_ref()) {
            Some((certificate, key)) => {
                let key = PrivateKeyDer::from_pem_file(key).map_err(|why| unreadable("sslkey", key, why))?;
                builder.with_client_auth_cert(certificates("sslcert", certificate)?, key).map_err(failed)?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

fn certificates(setting: &str, file: &Path) -> Result<Vec<CertificateDer<'static>>, StoreError> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(unreadable(setting, file, "it holds no certificate in PEM")),
        found => found.map_err(|why| unreadable(setting, file, why)),
    }
}

fn unreadable(setting: &str, file: &Path, why: impl std::fmt::Display) -> StoreError {
    StoreError::Database(format!("cannot read {setting} {}: {why}", file.display()))
}

fn failed(error: rustls::Error) -> StoreError {
    StoreError::Database(format!("cannot set up TLS: {error}"))
}

#[derive(Debug)]
struct Verifier {
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(certificate)?;
        // A self-signed certificate is its own root, which a chain may not be.
        if roots.iter().all(|root| root.as_ref() != certificate.as_ref()) {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(&parsed, &store, intermediates, now, self.algorithms.all)?;
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
