//! The answers other than 202.

use hyper::header::{ALLOW, CONNECTION, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use hyper::{Response, StatusCode};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PostRefusal {
    Unauthorized,
    NotPost,
    Unreadable,
    TooLarge,
    TooSlow,
    Broken,
    Full,
    CannotSave,
    Busy,
    /// It was heard, and may yet be delivered.
    NotYetSafe,
}

impl PostRefusal {
    pub(super) fn status(self) -> StatusCode {
        match self {
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::NotPost => StatusCode::METHOD_NOT_ALLOWED,
            Self::Unreadable => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Broken => StatusCode::BAD_REQUEST,
            Self::Full | Self::CannotSave | Self::Busy | Self::NotYetSafe => {
                StatusCode::SERVICE_UNAVAILABLE
            }
        }
    }

    /// For the sender, and for the watch's owner.
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::Unauthorized => {
                "send the secret as `Authorization: Bearer` or X-Gitlab-Token, or sign with it as X-Hub-Signature-256"
            }
            Self::NotPost => "only POST is heard",
            Self::Unreadable => {
                "only text, JSON and URL-encoded forms are read, without compression"
            }
            Self::TooLarge => "the body is over 25 MiB",
            Self::TooSlow => "the body took over 10 s",
            Self::Broken => "the body broke off",
            Self::Full => "there is no room until the watch's output has been read",
            Self::CannotSave => "the watch cannot save",
            Self::Busy => "the watch did not get to it in time",
            Self::NotYetSafe => "it was heard, but is neither saved nor delivered yet",
        }
    }

    pub(super) fn response(self) -> Response<String> {
        let mut response = response(self.status(), self.reason());
        let mut set =
            |name, value| _ = response.headers_mut().insert(name, HeaderValue::from_static(value));
        set(CONNECTION, "close");
        match self.status() {
            StatusCode::UNAUTHORIZED => set(WWW_AUTHENTICATE, "Bearer"),
            StatusCode::METHOD_NOT_ALLOWED => set(ALLOW, "POST"),
            StatusCode::SERVICE_UNAVAILABLE => set(RETRY_AFTER, "5"),
            _ => {}
        }
        response
    }
}

pub(super) fn response(status: StatusCode, text: &str) -> Response<String> {
    let mut response = Response::new(format!("{text}\n"));
    *response.status_mut() = status;
    response
}
