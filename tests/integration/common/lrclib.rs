//! A mock LRCLIB server on the loopback interface.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// A server with no tracks. Every sandbox uses it as its LRCLIB server and its proxy, so no test reaches another host.
pub static EMPTY_SERVER: LazyLock<LrclibMock> = LazyLock::new(|| LrclibMock::start(Vec::new()));

#[derive(Clone, Debug)]
pub struct MockRequest {
    pub path: String,
    pub parameters: BTreeMap<String, String>,
    /// The names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub time: Instant,
}

#[derive(Clone)]
pub enum MockResponse {
    /// The status code, extra header lines that end in CRLF, and the body.
    Http(u16, String, String),
    Disconnect,
    /// Sends nothing until the client disconnects.
    Stall,
}

type RequestHandler = Arc<dyn Fn(&MockRequest) -> MockResponse + Send + Sync>;

pub struct LrclibMock {
    pub url: String,
    requests: Arc<Mutex<Vec<MockRequest>>>,
}

impl LrclibMock {
    /// Serves `records`, which [`build_record`] creates.
    pub fn start(records: Vec<Value>) -> Self {
        Self::start_with_handler(move |request| serve_records(&records, request))
    }

    pub fn start_with_handler(handler: impl Fn(&MockRequest) -> MockResponse + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = Arc::clone(&mock.requests);
        let handler: RequestHandler = Arc::new(move |request| {
            requests.lock().unwrap().push(request.clone());
            handler(request)
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let handler = Arc::clone(&handler);
                thread::spawn(move || serve_connection(stream, &handler));
            }
        });
        mock
    }

    pub fn get_requests(&self) -> Vec<MockRequest> {
        self.requests.lock().unwrap().clone()
    }
}

pub fn build_record(artist: &str, title: &str, duration_seconds: Option<f64>, lyrics: &str) -> Value {
    json!({
        "id": 1, "trackName": title, "artistName": artist, "albumName": null, "duration": duration_seconds,
        "instrumental": false, "plainLyrics": lyrics, "syncedLyrics": null,
    })
}

impl MockResponse {
    pub fn from_json(status: u16, body: &Value) -> Self {
        Self::Http(status, "Content-Type: application/json\r\n".into(), body.to_string())
    }
}

/// Implements `/api/get` and `/api/search` as the real server does.
pub fn serve_records(records: &[Value], request: &MockRequest) -> MockResponse {
    let normalise_name = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let matches_names = |record: &Value, compare: fn(&str, &str) -> bool| {
        [("track_name", "trackName"), ("artist_name", "artistName"), ("album_name", "albumName")].iter().all(
            |(parameter, key)| {
                let actual = normalise_name(record[key].as_str().unwrap_or_default());
                request.parameters.get(*parameter).is_none_or(|expected| compare(&actual, &normalise_name(expected)))
            },
        )
    };
    let make_error = |status: u16, name: &str| {
        MockResponse::from_json(status, &json!({"name": name, "message": name, "statusCode": status}))
    };
    let duration: Option<f64> = request.parameters.get("duration").map(|seconds| seconds.parse().unwrap());
    let matches_duration = |record: &Value| {
        duration
            .is_none_or(|expected| record["duration"].as_f64().is_some_and(|actual| (actual - expected).abs() <= 2.0))
    };
    match request.path.as_str() {
        "/api/get" if duration.is_some_and(|seconds| !(1.0..=3600.0).contains(&seconds)) => {
            make_error(400, "ValidationError")
        }
        "/api/get" => (records.iter())
            .find(|record| matches_names(record, |actual, expected| actual == expected) && matches_duration(record))
            .map_or_else(|| make_error(404, "TrackNotFound"), |record| MockResponse::from_json(200, record)),
        "/api/search" => {
            let matches =
                records.iter().filter(|record| matches_names(record, |actual, expected| actual.contains(expected)));
            MockResponse::from_json(200, &matches.cloned().collect())
        }
        _ => MockResponse::Http(404, String::new(), String::new()),
    }
}

fn serve_connection(mut stream: TcpStream, handler: &RequestHandler) -> io::Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(60)))?;
    let mut reader = BufReader::new(stream.try_clone()?);
    // A TLS handshake, or anything else that is not a GET request, gets an HTTP error.
    if !reader.fill_buf()?.starts_with(b"G") {
        return stream.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
    }
    let mut lines = reader.lines().map_while(Result::ok);
    while let Some(request_line) = lines.next() {
        let target = request_line.split(' ').nth(1).unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let parameters = query.split('&').filter_map(|pair| pair.split_once('='));
        let header_lines = lines.by_ref().take_while(|line| !line.is_empty());
        let request = MockRequest {
            path: path.into(),
            parameters: parameters.map(|(name, value)| (name.into(), decode_parameter(value))).collect(),
            headers: header_lines
                .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into())))
                .collect(),
            time: Instant::now(),
        };
        match handler(&request) {
            MockResponse::Http(status, headers, body) => stream.write_all(
                format!("HTTP/1.1 {status} Mock\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
            )?,
            MockResponse::Disconnect => break,
            MockResponse::Stall => {}
        }
    }
    Ok(())
}

fn decode_parameter(value: &str) -> String {
    let value = value.replace('+', " ");
    let mut parts = value.split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}
