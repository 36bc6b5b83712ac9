//! The HTTP client: limits, retries with backoff, `Retry-After`, and a circuit breaker for outages.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};
use std::{io, thread};

use serde::de::DeserializeOwned;
use ureq::http::{HeaderMap, StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};

use super::query::RequestParameters;
use super::response::is_track_not_found;
use crate::base::ordered_parallel_map::lock_ignoring_poison;
use crate::base::progress::Progress;
use crate::error::Setting;
use crate::{Error, Result};

pub const MAX_CONNECTION_COUNT: usize = 4;
const USER_AGENT: &str = concat!("lyricknn/", env!("CARGO_PKG_VERSION"));
/// A search returns 20 records, each with its lyrics in three formats.
const MAX_RESPONSE_BYTES: u64 = 4 << 20;
const MAX_ATTEMPT_COUNT: u32 = 3;
const MAX_RATE_LIMITED_ATTEMPT_COUNT: u32 = 6;
/// The delay before the first retry. It doubles for each further one.
const INITIAL_BACKOFF: Duration = Duration::from_millis(500);
/// A longer `Retry-After` stops fetching instead of blocking the run.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);
const MIN_REPORTED_DELAY: Duration = Duration::from_secs(5);
/// The circuit breaker opens once this many consecutive requests have failed after their retries,
const MAX_CONSECUTIVE_FAILURE_COUNT: usize = 10;
/// or once consecutive failed requests, two at least, have taken this long in total.
const MAX_CONSECUTIVE_FAILURE_TIME: Duration = Duration::from_secs(45);

const RETRY_HINT: &str = "try again later";

pub struct LrclibClient {
    agent: ureq::Agent,
    root_url: String,
    /// `root_url` without a user name and password, for messages and cache keys.
    pub display_url: String,
    timeout: Duration,
    state: Mutex<ClientState>,
    /// Held during each request once the server has signalled a rate limit.
    single_connection: Mutex<()>,
}

#[derive(Default)]
struct ClientState {
    request_count: usize,
    /// Set by a rate limit: no thread sends a request before this time.
    resume_time: Option<Instant>,
    consecutive_failure_count: usize,
    consecutive_failure_time: Duration,
    /// Set when the circuit breaker opens. Every later request fails with it, without being sent.
    fatal_failure: Option<RequestFailure>,
}

#[derive(Clone)]
struct RequestFailure {
    problem: String,
    hint: String,
    retry_policy: RetryPolicy,
}

#[derive(Clone, Copy)]
enum RetryPolicy {
    Never,
    Backoff,
    /// Pauses all connections, for the `Retry-After` delay if the response has one.
    RateLimit(Option<Duration>),
}

impl RequestFailure {
    fn new(problem: impl ToString, hint: impl ToString, retry_policy: RetryPolicy) -> Self {
        Self { problem: problem.to_string(), hint: hint.to_string(), retry_policy }
    }

    fn from_unexpected_response(problem: String) -> Self {
        let hint = format!("check that {} is the root of an LRCLIB server", Setting("lrclib_url"));
        Self::new(problem, hint, RetryPolicy::Never)
    }

    fn from_status(status: StatusCode, headers: &HeaderMap) -> Self {
        let get_header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let problem = format!("the server returned HTTP {status}");
        match (status.as_u16(), get_header(header::LOCATION)) {
            (429 | 503, _) => {
                let delay =
                    get_header(header::RETRY_AFTER).and_then(|value| parse_retry_after(value, SystemTime::now()));
                Self::new(problem, RETRY_HINT, RetryPolicy::RateLimit(delay))
            }
            (408 | 500.., _) => Self::new(problem, RETRY_HINT, RetryPolicy::Backoff),
            (300..400, Some(location)) => {
                let target = location.split('?').next().unwrap_or_default();
                Self::from_unexpected_response(format!("{problem}, a redirect to {target:.200} that is not followed"))
            }
            _ => Self::from_unexpected_response(problem),
        }
    }

    fn from_transport_error(error: ureq::Error, timeout: Duration) -> Self {
        let network_hint = format!("check the network, the proxy settings and {}", Setting("lrclib_url"));
        match error {
            ureq::Error::Timeout(_) => {
                let problem = format!("the request exceeded the timeout of {} s", timeout.as_secs_f32());
                Self::new(problem, RETRY_HINT, RetryPolicy::Backoff)
            }
            ureq::Error::BodyExceedsLimit(_) => Self::from_unexpected_response(format!(
                "the response exceeds the limit of {} MiB",
                MAX_RESPONSE_BYTES >> 20
            )),
            // rustls reports handshake and certificate errors as invalid data.
            ureq::Error::Io(cause) if cause.kind() == io::ErrorKind::InvalidData => Self::from_tls_error(cause),
            ureq::Error::Rustls(cause) => Self::from_tls_error(cause),
            ureq::Error::Io(cause) => {
                Self::new(format!("the connection failed ({cause})"), network_hint, RetryPolicy::Backoff)
            }
            _ => Self::new(format!("the request failed ({error})"), network_hint, RetryPolicy::Backoff),
        }
    }

    fn from_tls_error(cause: impl std::fmt::Display) -> Self {
        let hint = "check the URL's scheme, and that this system trusts the server's certificate";
        Self::new(format!("the TLS connection failed ({cause})"), hint, RetryPolicy::Never)
    }
}

impl LrclibClient {
    /// Validates `url`, without connecting.
    pub fn new(url: &str, timeout: Duration) -> Result<Self> {
        let Some((root_url, display_url, is_loopback)) = parse_root_url(url) else {
            let problem = format!("{} is not an http or https URL: `{url}`", Setting("lrclib_url"));
            return Err(Error::unusable_data(problem, "specify the server's root, such as http://localhost:3300"));
        };
        #[expect(deprecated, reason = "`ring` lacks only post-quantum key exchange, and compiles much faster")]
        let tls_config = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = ureq::Agent::config_builder()
            .tls_config(tls_config.build())
            .user_agent(USER_AGENT)
            .accept("application/json")
            .http_status_as_error(false)
            // A redirect could send the track names to a host that the user did not choose.
            .max_redirects(0)
            .max_idle_connections_per_host(MAX_CONNECTION_COUNT)
            .timeout_global(Some(timeout));
        // A proxy's loopback interface is not this machine's.
        let agent = if is_loopback { config.proxy(None) } else { config }.build().new_agent();
        Ok(Self { agent, root_url, display_url, timeout, state: Mutex::default(), single_connection: Mutex::default() })
    }

    pub fn take_request_count(&self) -> usize {
        std::mem::take(&mut self.lock_state().request_count)
    }

    /// Requests `/api/{endpoint}`, with retries. Returns `None` if the server has no such track.
    pub fn get_json<T: DeserializeOwned>(
        &self,
        endpoint: &str,
        parameters: &RequestParameters,
        progress: &dyn Progress,
    ) -> Result<Option<T>> {
        let start_time = Instant::now();
        let result = self.send_with_retries(endpoint, parameters, progress);
        let mut state = self.lock_state();
        let Err(failure) = result else {
            (state.consecutive_failure_count, state.consecutive_failure_time) = (0, Duration::ZERO);
            return Ok(result.ok().flatten());
        };
        state.consecutive_failure_count += 1;
        state.consecutive_failure_time += start_time.elapsed();
        if state.consecutive_failure_count >= MAX_CONSECUTIVE_FAILURE_COUNT
            || state.consecutive_failure_count > 1 && state.consecutive_failure_time >= MAX_CONSECUTIVE_FAILURE_TIME
        {
            state.fatal_failure.get_or_insert_with(|| failure.clone());
        }
        Err(Error::Fetch { url: self.display_url.clone(), problem: failure.problem, remedy: failure.hint })
    }

    fn send_with_retries<T: DeserializeOwned>(
        &self,
        endpoint: &str,
        parameters: &RequestParameters,
        progress: &dyn Progress,
    ) -> Result<Option<T>, RequestFailure> {
        let mut attempt_count = 0;
        loop {
            let connection_guard = self.wait_for_permission()?;
            let mut failure = match self.send_request(endpoint, parameters) {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            let backoff = INITIAL_BACKOFF * 2_u32.pow(attempt_count);
            attempt_count += 1;
            match failure.retry_policy {
                RetryPolicy::Backoff if attempt_count < MAX_ATTEMPT_COUNT => {
                    drop(connection_guard);
                    thread::sleep(backoff);
                }
                RetryPolicy::Never | RetryPolicy::Backoff => return Err(failure),
                RetryPolicy::RateLimit(Some(delay)) if delay > MAX_RETRY_AFTER => {
                    failure.problem += &format!(" with a Retry-After of {} s", delay.as_secs());
                    return Err(self.lock_state().fatal_failure.get_or_insert(failure).clone());
                }
                RetryPolicy::RateLimit(delay) => {
                    self.pause_requests(delay.unwrap_or(backoff), progress);
                    if attempt_count >= MAX_RATE_LIMITED_ATTEMPT_COUNT {
                        return Err(failure);
                    }
                }
            }
        }
    }

    /// Blocks while a rate limit is in effect, and fails if the circuit breaker is open.
    fn wait_for_permission(&self) -> Result<Option<MutexGuard<'_, ()>>, RequestFailure> {
        let is_rate_limited = self.lock_state().resume_time.is_some();
        let guard = is_rate_limited.then(|| lock_ignoring_poison(&self.single_connection));
        loop {
            let mut state = self.lock_state();
            if let Some(failure) = &state.fatal_failure {
                return Err(failure.clone());
            }
            let Some(delay) = state.resume_time.and_then(|time| time.checked_duration_since(Instant::now())) else {
                state.request_count += 1;
                return Ok(guard);
            };
            drop(state);
            thread::sleep(delay);
        }
    }

    fn pause_requests(&self, delay: Duration, progress: &dyn Progress) {
        let (mut state, now) = (self.lock_state(), Instant::now());
        let is_new_pause = state.resume_time.is_none_or(|resume_time| resume_time <= now);
        state.resume_time = state.resume_time.max(Some(now + delay));
        drop(state);
        if is_new_pause && delay >= MIN_REPORTED_DELAY {
            progress.note(&format!(
                "{} is rate-limiting requests; retrying in {} s",
                self.display_url,
                delay.as_secs()
            ));
        }
    }

    fn send_request<T: DeserializeOwned>(
        &self,
        endpoint: &str,
        parameters: &RequestParameters,
    ) -> Result<Option<T>, RequestFailure> {
        let to_failure = |error| RequestFailure::from_transport_error(error, self.timeout);
        let request = self.agent.get(format!("{}/api/{endpoint}", self.root_url));
        let pairs = parameters.iter().map(|(name, value)| (*name, value.as_str()));
        let mut response = request.query_pairs(pairs).call().map_err(to_failure)?;
        let status = response.status();
        if status != StatusCode::OK && status != StatusCode::NOT_FOUND {
            return Err(RequestFailure::from_status(status, response.headers()));
        }
        let body = response.body_mut().with_config().limit(MAX_RESPONSE_BYTES).read_to_vec().map_err(to_failure)?;
        if status == StatusCode::NOT_FOUND {
            return is_track_not_found(&body)
                .then_some(None)
                .ok_or_else(|| RequestFailure::from_status(status, response.headers()));
        }
        serde_json::from_slice(&body).map(Some).map_err(|cause| {
            let problem = format!("the response is not valid LRCLIB JSON ({:.200})", cause.to_string());
            RequestFailure::from_unexpected_response(problem)
        })
    }

    fn lock_state(&self) -> MutexGuard<'_, ClientState> {
        lock_ignoring_poison(&self.state)
    }
}

/// Returns the root URL, the same without credentials, and whether its host is this machine. A trailing `/api` or
/// `/api/get`, which other programs expect in their settings, is removed.
fn parse_root_url(url: &str) -> Option<(String, String, bool)> {
    let uri: Uri = url.trim().parse().ok().filter(|uri: &Uri| uri.query().is_none())?;
    let scheme = uri.scheme_str().filter(|scheme| ["http", "https"].contains(scheme))?;
    let (authority, host) = (uri.authority()?.as_str(), uri.host().filter(|host| !host.is_empty())?);
    let path = uri.path().trim_end_matches('/');
    let path = path.strip_suffix("/api/get").or(path.strip_suffix("/api")).unwrap_or(path);
    let host_and_port = authority.rsplit('@').next()?;
    let is_loopback = host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    Some((format!("{scheme}://{authority}{path}"), format!("{scheme}://{host_and_port}{path}"), is_loopback))
}

/// Parses a number of seconds or an HTTP date.
fn parse_retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    match value.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(now).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn root_url_is_validated_and_normalised() {
        for (url, expected) in [
            ("http://localhost:3300/", Some(("http://localhost:3300", true))),
            ("http://[::1]:3300/api", Some(("http://[::1]:3300", true))),
            ("https://ada:secret@lyrics.example/lrclib/api/get", Some(("https://lyrics.example/lrclib", false))),
            ("lyrics.example", None),
            ("ftp://lyrics.example", None),
            ("https://lyrics.example/?q=1", None),
            ("", None),
        ] {
            let parsed = parse_root_url(url);
            assert_eq!(parsed.as_ref().map(|(_, url, is_loopback)| (url.as_str(), *is_loopback)), expected, "{url}");
        }
    }

    #[test]
    fn retry_after_is_seconds_or_date() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:37 GMT").unwrap();
        for (value, expected_seconds) in [
            ("3", Some(3)),
            ("Sun, 06 Nov 1994 08:50:07 GMT", Some(30)),
            ("Sun, 06 Nov 1994 08:00:00 GMT", None),
            ("-1", None),
            ("NaN", None),
            ("soon", None),
        ] {
            assert_eq!(parse_retry_after(value, now), expected_seconds.map(Duration::from_secs), "{value}");
        }
    }
}
