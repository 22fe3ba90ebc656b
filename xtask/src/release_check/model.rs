//! A model on loopback whose script is the scenario itself: each request waits for the scenario to
//! inspect and answer it, so none can go unnoticed.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use super::dialect::{self, Dialect, Reply};
use super::wait::PATIENCE;

/// Several times the 300 ms within which a heard line must be sent.
const QUIET: Duration = Duration::from_millis(1500);

pub(super) struct Model {
    server: Arc<Server>,
    requests: Receiver<Request>,
}

impl Model {
    pub(super) fn start() -> Result<Self> {
        let server = Arc::new(Server::http("127.0.0.1:0").map_err(|error| anyhow!(error))?);
        let (sender, requests) = mpsc::channel();
        let listener = Arc::clone(&server);
        thread::spawn(move || {
            listener
                .incoming_requests()
                .filter_map(Request::read)
                .all(|request| sender.send(request).is_ok())
        });
        Ok(Self { server, requests })
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub(super) fn next(&self) -> Result<Request> {
        self.requests.recv_timeout(PATIENCE).context("no model request came")
    }

    /// The next request, if one has come.
    pub(super) fn try_next(&self) -> Option<Request> {
        self.requests.try_recv().ok()
    }

    /// The next request, which must bring `text`.
    pub(super) fn expect(&self, text: &str) -> Result<Request> {
        let request = self.next().with_context(|| format!("waiting for {text:?}"))?;
        request.has(text)?;
        Ok(request)
    }

    /// Absence has no condition to wait for, so this one check takes a fixed time. Load can only
    /// make it lenient, and a late request then fails the next check.
    pub(super) fn stays_quiet(&self) -> Result<()> {
        match self.requests.recv_timeout(QUIET) {
            Ok(request) => bail!("an unwanted model request came, with:\n{}", request.news),
            Err(_) => Ok(()),
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

pub(super) struct Request {
    pub(super) arrived: Instant,
    /// The prompts and tool results since the model last spoke.
    pub(super) news: String,
    body: Value,
    dialect: Dialect,
    http: tiny_http::Request,
}

impl Request {
    fn read(mut http: tiny_http::Request) -> Option<Self> {
        let arrived = Instant::now();
        let dialect = Dialect::of_url(http.url())?;
        let body = serde_json::from_reader(http.as_reader()).ok()?;
        let request = Self { arrived, news: dialect::news(&body), body, dialect, http };
        if dialect::asks_for_title(&request.body) {
            let _ = request.say(r#"{"title": "Release check"}"#);
            return None;
        }
        Some(request)
    }

    pub(super) fn has(&self, text: &str) -> Result<()> {
        ensure!(self.news.contains(text), "the model was not told {text:?}, but:\n{}", self.news);
        Ok(())
    }

    pub(super) fn has_times(&self, text: &str, times: usize) -> Result<()> {
        let found = self.news.matches(text).count();
        ensure!(
            found == times,
            "the model was told {text:?} {found} time(s), not {times}:\n{}",
            self.news
        );
        Ok(())
    }

    /// Forgets the news before the last `marker`: a prompt that failed stays in some histories.
    pub(super) fn skip_to(&mut self, marker: &str) {
        self.news.drain(..self.news.rfind(marker).unwrap_or(0));
    }

    pub(super) fn system_prompt(&self) -> String {
        dialect::system_prompt(&self.body)
    }

    pub(super) fn say(self, text: &str) -> Result<()> {
        self.reply(&Reply::Text(text))
    }

    pub(super) fn call(self, tool: &str, arguments: Value) -> Result<()> {
        let offered = dialect::tool_names(&self.body);
        ensure!(self.offers(tool), "the model was offered no {tool}, only {offered:?}");
        let id = self.call_id();
        self.reply(&Reply::Call { id, tool, arguments })
    }

    pub(super) fn run_script(self, source: &str) -> Result<()> {
        let id = self.call_id();
        self.reply(&Reply::Script { id, source })
    }

    pub(super) fn lacks_tool(&self, tool: &str) -> Result<()> {
        ensure!(!self.offers(tool), "the model was offered {tool}");
        Ok(())
    }

    fn offers(&self, tool: &str) -> bool {
        dialect::tool_names(&self.body).iter().any(|offered| offered == tool)
    }

    fn call_id(&self) -> String {
        format!("call_{}", dialect::messages(&self.body).len())
    }

    /// Answers as a provider does to an expired key, which no harness retries by itself.
    pub(super) fn refuse(self) -> Result<()> {
        let error = json!({"type": "authentication_error", "message": "the key has expired"});
        self.respond(401, "application/json", json!({"type": "error", "error": error}).to_string())
    }

    fn reply(self, reply: &Reply) -> Result<()> {
        let stream = self.dialect.stream(reply);
        self.respond(200, "text/event-stream", stream)
    }

    fn respond(self, status: u16, content_type: &str, body: String) -> Result<()> {
        let header = Header::from_bytes("Content-Type", content_type).expect("an ASCII header");
        Ok(self
            .http
            .respond(Response::from_data(body).with_status_code(status).with_header(header))?)
    }
}
