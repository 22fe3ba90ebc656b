//! The test's end of a conversation in JSON lines.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use serde_json::{Value, json};

use super::{PATIENCE, Process};

pub(crate) struct Peer {
    output: Box<dyn Write>,
    input: Receiver<String>,
    /// Frames that [`find`](Self::find) has passed over.
    skipped: VecDeque<Value>,
    last_id: u64,
    socket: Option<UnixStream>,
}

impl Peer {
    /// `open` may block.
    pub(super) fn new<R: Read>(
        open: impl FnOnce() -> R + Send + 'static,
        output: impl Write + 'static,
    ) -> Self {
        let (lines, input) = channel();
        std::thread::spawn(move || {
            BufReader::new(open())
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| lines.send(line))
        });
        Self { output: Box::new(output), input, skipped: VecDeque::new(), last_id: 0, socket: None }
    }

    pub(crate) fn spawn(command: &mut Command) -> (Self, Process) {
        let mut process = Process::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let (stdin, stdout) = (process.0.stdin.take().unwrap(), process.0.stdout.take().unwrap());
        (Self::new(|| stdout, stdin), process)
    }

    pub(crate) fn connect(socket: &Path) -> Self {
        let stream = UnixStream::connect(socket).unwrap();
        let input = stream.try_clone().unwrap();
        let mut peer = Self::new(|| input, stream.try_clone().unwrap());
        peer.socket = Some(stream);
        assert_eq!(peer.next()["event"], "hello");
        peer
    }

    /// The other side may hang up in the middle.
    pub(crate) fn send(&mut self, frame: impl ToString) {
        let _ = self.output.write_all((frame.to_string() + "\n").as_bytes());
    }

    pub(crate) fn close(&mut self) {
        self.output = Box::new(std::io::sink());
    }

    /// `None` once the other side has hung up.
    pub(crate) fn try_next(&mut self) -> Option<Value> {
        self.skipped.pop_front().or_else(|| self.receive())
    }

    #[track_caller]
    pub(crate) fn next(&mut self) -> Value {
        self.try_next().expect("the other side hung up")
    }

    /// The first frame that is `wanted`. The others stay for [`next`](Self::next).
    #[track_caller]
    pub(crate) fn find(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.skipped.iter().position(&wanted) {
                return self.skipped.remove(index).unwrap();
            }
            let frame = self.receive().expect("the other side hung up");
            self.skipped.push_back(frame);
        }
    }

    fn receive(&mut self) -> Option<Value> {
        match self.input.recv_timeout(PATIENCE) {
            Ok(line) => Some(serde_json::from_str(&line).unwrap()),
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("no frame came after {:?}", self.skipped),
        }
    }

    /// Sends `frame` under a new id, and returns that.
    pub(super) fn send_with_id(&mut self, mut frame: Value) -> u64 {
        self.last_id += 1;
        frame["id"] = self.last_id.into();
        self.send(frame);
        self.last_id
    }

    pub(crate) fn answer(&mut self, id: u64) -> Value {
        self.find(|frame| frame["id"] == id && frame["method"].is_null())
    }

    /// Sends a request of the control protocol.
    pub(crate) fn request(&mut self, mut request: Value) -> u64 {
        request["v"] = json!(1);
        self.send_with_id(request)
    }

    #[track_caller]
    pub(crate) fn ok(&mut self, request: Value) -> Value {
        let id = self.request(request);
        let mut answer = self.answer(id);
        assert!(answer["error"].is_null(), "{answer}");
        answer["ok"].take()
    }

    /// The error, as `code: message`.
    #[track_caller]
    pub(crate) fn error(&mut self, request: Value) -> String {
        let id = self.request(request);
        let error = &self.answer(id)["error"];
        format!("{}: {}", super::text(&error["code"]), super::text(&error["message"]))
    }

    pub(crate) fn event(&mut self, name: &str) -> Value {
        self.find(|frame| frame["event"] == name)
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // The reading thread has a copy, which would keep it open.
        self.socket.iter().for_each(|socket| _ = socket.shutdown(std::net::Shutdown::Both));
    }
}
