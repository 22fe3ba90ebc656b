//! What a word says about the value or the number behind it.

/// No word that matters here is longer.
const LONGEST: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Key {
    /// An error, exit or status code follows, or a level.
    Code,
    /// `error`: a code or a message follows.
    Error,
    /// A count of failures.
    Failures,
    /// What has happened.
    Message,
    /// A host, a service or a file.
    Subject,
    /// Whom a request was for.
    Actor,
    /// A path that is a request's, unless it looks like a file's.
    Path,
    /// A request's path or query.
    Url,
    /// What differs from line to line or from start to start by itself.
    Id,
    /// A duration, in so many microseconds if the word gives its unit.
    Duration(Option<u32>),
    /// How much work waits.
    Backlog,
    /// It stands between `code` and its number, as in `exited with 137`.
    Filler,
    Other,
}

impl Key {
    /// Goes by a word's last part, so `exit_code` and `statusCode` name a code and `decode` does not.
    pub(super) fn of(word: &[u8]) -> Self {
        let is_break = |at: usize| {
            matches!(word[at - 1], b'_' | b'-' | b'.')
                || (word[at - 1].is_ascii_lowercase() && word[at].is_ascii_uppercase())
        };
        let start = (1..word.len()).rfind(|&at| is_break(at)).unwrap_or(0);
        let mut small = [0; LONGEST];
        let Some(small) = small.get_mut(..word.len() - start) else { return Self::Other };
        small.copy_from_slice(&word[start..]);
        small.make_ascii_lowercase();
        Self::spelled(small)
    }

    #[rustfmt::skip]
    fn spelled(word: &[u8]) -> Self {
        match word {
            b"status" | b"code" | b"errno" | b"signal" | b"exit" | b"exited" | b"rc" | b"ret"
            | b"retval" | b"exitcode" | b"exitstatus" | b"returncode" | b"retcode" | b"errorcode"
            | b"errcode" | b"statuscode" | b"sqlstate" | b"sqlcode" | b"hresult" | b"level"
            | b"lvl" | b"severity" | b"priority" => Self::Code,
            b"error" | b"err" => Self::Error,
            b"failed" | b"failures" | b"failure" | b"failing" | b"fails" | b"fail" | b"errors"
            | b"errored" | b"dropped" | b"lost" | b"rejected" | b"timeouts" => Self::Failures,
            b"msg" | b"message" | b"event" | b"reason" | b"cause" | b"title" | b"summary"
            | b"description" | b"detail" | b"text" | b"type" | b"kind" | b"state" | b"result"
            | b"outcome" | b"conclusion" | b"alert" | b"alertname" | b"exception" | b"action"
            | b"op" | b"operation" => Self::Message,
            b"host" | b"hostname" | b"server" | b"service" | b"svc" | b"app" | b"upstream"
            | b"backend" | b"node" | b"pod" | b"container" | b"instance" | b"unit" | b"db"
            | b"database" | b"table" | b"queue" | b"topic" | b"job" | b"file" | b"filename"
            | b"disk" | b"device" | b"volume" | b"component" | b"logger" | b"module" => Self::Subject,
            b"user" | b"username" | b"login" | b"customer" | b"account" | b"email" | b"client"
            | b"remote" | b"ip" | b"addr" | b"peer" | b"session" | b"order" | b"id" | b"uid"
            | b"key" | b"agent" | b"referer" | b"referrer" => Self::Actor,
            b"path" => Self::Path,
            b"url" | b"uri" | b"route" | b"endpoint" | b"request" | b"query" => Self::Url,
            b"pid" | b"ppid" | b"tid" | b"thread" | b"line" | b"lineno" | b"time" | b"ts"
            | b"timestamp" | b"date" | b"day" | b"at" | b"uptime" | b"age" => Self::Id,
            b"us" | b"micros" => Self::Duration(Some(1)),
            b"ms" | b"millis" => Self::Duration(Some(1000)),
            b"s" | b"sec" | b"secs" | b"seconds" => Self::Duration(Some(1_000_000)),
            b"duration" | b"dur" | b"latency" | b"elapsed" | b"took" | b"rt" | b"urt" | b"rtt"
            | b"lag" | b"delay" | b"wait" | b"ns" => Self::Duration(None),
            b"backlog" | b"depth" | b"pending" | b"queued" | b"waiting" => Self::Backlog,
            b"with" | b"of" | b"is" | b"was" => Self::Filler,
            _ => Self::Other,
        }
    }

    /// As [`of`](Self::of) for a field, where `response_time` is a duration and `time` is none.
    pub(super) fn of_field(word: &[u8]) -> Self {
        let names_a_duration = || {
            let word = word.to_ascii_lowercase();
            let is_moment = ["start", "end", "date", "event", "up", "log", "local", "unix"];
            word.len() > "time".len() + 1
                && word.ends_with(b"time")
                && !is_moment.iter().any(|opening| word.starts_with(opening.as_bytes()))
        };
        match Self::of(word) {
            Self::Id if word.ends_with(b"ime") && names_a_duration() => Self::Duration(None),
            key => key,
        }
    }
}

/// Whether a word is a part of a date or a time.
#[rustfmt::skip]
pub(super) fn is_of_calendar(word: &[u8]) -> bool {
    matches!(
        word,
        b"Mon" | b"Tue" | b"Wed" | b"Thu" | b"Fri" | b"Sat" | b"Sun" | b"Monday" | b"Tuesday"
        | b"Wednesday" | b"Thursday" | b"Friday" | b"Saturday" | b"Sunday" | b"Jan" | b"Feb"
        | b"Mar" | b"Apr" | b"May" | b"Jun" | b"Jul" | b"Aug" | b"Sep" | b"Sept" | b"Oct" | b"Nov"
        | b"Dec" | b"January" | b"February" | b"March" | b"April" | b"June" | b"July" | b"August"
        | b"September" | b"October" | b"November" | b"December" | b"AM" | b"PM"
    )
}

pub(super) fn is_method(word: &[u8]) -> bool {
    matches!(word, b"GET" | b"HEAD" | b"POST" | b"PUT" | b"PATCH" | b"DELETE" | b"OPTIONS")
}
