//! Makes two messages of one that a broker will not take, and loses nothing of it.

use super::{FleetMessage, WireEvent, WireKind, WireLine};

const CONTINUES: &str = " [line continues]";
const CONTINUED: &str = "[line continued] ";
/// The halves of a shorter text would be little more than their markers.
const MIN_SPLIT_BYTES: usize = 80;

impl FleetMessage {
    /// Moves about the later half of what it says to a new message. It splits between events if it
    /// can, and else between lines or within one. `None` if it is as small as it gets.
    pub fn split_off(&mut self) -> Option<Self> {
        let mut later = Self::new(None);
        later.heartbeat_ms = self.heartbeat_ms;
        match (&mut self.kinds[..], &mut self.remarks[..]) {
            ([], []) => return None,
            ([kind], []) => later.kinds.push(split_kind(kind)?),
            ([], [remark]) => later.remarks.push(split_text(remark)?),
            (_, []) => later.kinds = later_half(&mut self.kinds),
            ([], _) => later.remarks = later_half(&mut self.remarks),
            _ => later.remarks = std::mem::take(&mut self.remarks),
        }
        Some(later)
    }
}

fn later_half<T>(items: &mut Vec<T>) -> Vec<T> {
    items.split_off(items.len() / 2)
}

/// The events that have no example stay with the first one.
fn split_kind(kind: &mut WireKind) -> Option<WireKind> {
    let heard_in = |examples: &[WireEvent]| examples.iter().map(WireEvent::heard).sum::<u64>();
    let more_heard = kind.heard.saturating_sub(heard_in(&kind.examples));
    let more_times = kind.times.saturating_sub(kind.examples.len() as u64);
    let examples = match &mut kind.examples[..] {
        [] => return None,
        [event] => vec![split_event(event)?],
        _ => later_half(&mut kind.examples),
    };
    kind.heard = more_heard + heard_in(&kind.examples);
    kind.times = more_times + kind.examples.len() as u64;
    Some(WireKind { times: examples.len() as u64, heard: heard_in(&examples), examples })
}

fn split_event(event: &mut WireEvent) -> Option<WireEvent> {
    let lines = match &mut event.lines[..] {
        [] => return None,
        [line] => vec![split_line(line)?],
        _ => later_half(&mut event.lines),
    };
    let mut later = WireEvent { lines, ..*event };
    // A centre drops an event that has no heard line.
    for half in [event, &mut later].into_iter().filter(|half| half.heard() == 0) {
        half.lines[0].context = false;
    }
    Some(later)
}

fn split_line(line: &mut WireLine) -> Option<WireLine> {
    let text = split_text(&mut line.text)?;
    let (cut, skipped) = (line.cut.take(), std::mem::take(&mut line.skipped));
    Some(WireLine { text, cut, skipped, ..WireLine::default() })
}

fn split_text(text: &mut String) -> Option<String> {
    if text.len() < MIN_SPLIT_BYTES {
        return None;
    }
    let later = text.split_off(text.floor_char_boundary(text.len() / 2));
    text.push_str(CONTINUES);
    Some(format!("{CONTINUED}{later}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces(mut message: FleetMessage, limit: usize) -> Vec<FleetMessage> {
        if message.to_bytes().len() <= limit {
            return vec![message];
        }
        let later = message.split_off().expect("it can be split");
        [pieces(message, limit), pieces(later, limit)].concat()
    }

    fn text_of(messages: &[FleetMessage]) -> String {
        let mut text = String::new();
        for message in messages {
            let events = message.kinds.iter().flat_map(|kind| &kind.examples);
            let lines = events.flat_map(|event| &event.lines).map(|line| &line.text);
            lines.chain(&message.remarks).for_each(|line| text.extend([line, "\n"]));
        }
        text.replace(&format!("{CONTINUES}\n{CONTINUED}"), "")
    }

    #[test]
    fn the_pieces_hold_all_the_text_in_order_and_every_count() {
        let line = |text: String, context| WireLine { text, context, ..WireLine::default() };
        let event = |lines| WireEvent { lines, urgent: false, odd: false, fingerprint: 0 };
        let mut trace = vec![line("ERROR no pool".into(), false)];
        trace.extend((0..40).map(|number| line(format!("\tat Pool.java:{number}"), true)));
        let repeats = (0..3).map(|number| event(vec![line(format!("{number:0>70}"), false)]));
        let mut message = FleetMessage::new(None);
        message.kinds = vec![
            WireKind { times: 500, heard: 500, examples: repeats.collect() },
            WireKind { times: 1, heard: 1, examples: vec![event(trace)] },
            WireKind {
                times: 1,
                heard: 1,
                examples: vec![event(vec![line("é\"".repeat(900), false)])],
            },
        ];
        message.remarks = vec!["silent ".repeat(100), "ended".into()];
        message.left_out = 7;

        let pieces = pieces(message.clone(), 256);
        assert_eq!(text_of(&pieces), text_of(&[message]));
        assert_eq!(pieces.iter().map(|piece| piece.left_out).sum::<u64>(), 7);
        let kinds: Vec<_> = pieces.iter().flat_map(|piece| &piece.kinds).collect();
        assert!(kinds.iter().all(|kind| kind.examples.iter().all(|event| event.heard() > 0)));
        let repeats = kinds.iter().filter(|kind| kind.examples[0].lines[0].text.starts_with("000"));
        assert_eq!(repeats.map(|kind| kind.heard).sum::<u64>(), 500);
    }
}
