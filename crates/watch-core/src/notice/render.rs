//! A notice's text.

use super::Notice;
use super::select::{Rendered, select};
use crate::fold::{self, HeardAs};
use crate::text::display::{REMARK_BYTES, clip, one_line, remark_line};

/// Says whose notice it is, and where its owner finds what it leaves out.
#[derive(Debug, Clone)]
pub struct Heading {
    label: String,
    job: String,
    advice: String,
}

impl Heading {
    /// The label is made safe: it cannot end the header or start another line.
    pub fn new(label: &str, job: &str) -> Self {
        let plain =
            |text| one_line(text, 200).replace('[', "(").replace(']', ")").replace('·', "-");
        Self { label: plain(label), job: plain(job), advice: String::new() }
    }

    /// Ends the truncation marker with `advice`, such as `read more with job_output`.
    pub fn with_advice(self, advice: &str) -> Self {
        Self { advice: one_line(advice, 400), ..self }
    }

    pub(super) fn header(&self, count: u64, cap: usize) -> String {
        let (label, job) = (clip(&self.label, cap / 6, "…"), clip(&self.job, cap / 6, "…"));
        format!("[watch {label} · {job}] {count} line{}:", if count == 1 { "" } else { "s" })
    }

    fn marker(&self, folded: u64, left_out: u64, advised: bool) -> String {
        let what = match (folded, left_out) {
            (0, 0) => "some lines cut".to_owned(),
            _ => format!("{folded} folded, {left_out} left out"),
        };
        let advice = if advised && !self.advice.is_empty() {
            format!("; {}", self.advice)
        } else {
            String::new()
        };
        format!("\n[notice truncated: {what}{advice}]")
    }
}

impl Notice {
    /// Its text, within its own cap and within `room` bytes, which should be at least 256.
    pub fn render(&self, heading: &Heading, room: usize) -> Rendered {
        let (cap, count) = (room.min(self.cap.unwrap_or(usize::MAX)), self.count());
        let fits = self.whole_bytes(heading).is_some_and(|whole| whole <= cap);
        let mut text = heading.header(count, if fits { usize::MAX } else { cap });
        if self.is_unfolded() && !self.repeats_a_failure() && text.len() + self.bytes() <= cap {
            let mut shown = 0;
            for (origin, kind) in self.headed_kinds() {
                text.extend(["\n", &origin, &kind.first.text]);
                shown += u64::from(kind.first.heard);
            }
            text.push_str(&self.remark_lines(usize::MAX));
            // A reminder stands for more lines than it shows.
            return Rendered { text, shown, folded: count - shown, ..Rendered::default() };
        }
        let longest_marker = |advised| heading.marker(count.max(1), count, advised).len();
        let advised = text.len() + longest_marker(true) <= cap * 2 / 3;
        let room = cap.saturating_sub(text.len() + longest_marker(advised));
        let remarks = self.remark_lines(if count == 0 { room } else { room / 2 });
        let (mut kinds, unplaced) = fold::refold(self.kinds.clone(), cap);
        for kind in kinds.iter_mut().filter(|kind| kind.first.heard_as == HeardAs::Failure) {
            kind.others.retain(|entry| entry.odd);
        }
        let mut rendered = select(&kinds, room - remarks.len());
        rendered.left_out += self.left_out + unplaced;
        let marker = heading.marker(rendered.folded, rendered.left_out, advised);
        Rendered {
            text: [text, rendered.text, remarks, marker].concat(),
            truncated: true,
            ..rendered
        }
    }

    /// The length of its text with every line verbatim. `None` if lines have been folded.
    pub fn whole_bytes(&self, heading: &Heading) -> Option<usize> {
        self.is_unfolded().then(|| heading.header(self.count(), usize::MAX).len() + self.bytes())
    }

    fn is_unfolded(&self) -> bool {
        self.left_out == 0 && self.kinds.iter().all(|kind| kind.times == 1)
    }

    /// Nobody asked for a log's failures line by line, so one example of each will do.
    fn repeats_a_failure(&self) -> bool {
        let failures = self.kinds.iter().filter(|kind| kind.first.heard_as == HeardAs::Failure);
        fold::has_repeats(failures.map(|kind| &kind.first))
    }

    /// The newest remarks that fit in `room`, shortened if need be.
    fn remark_lines(&self, room: usize) -> String {
        let fitting = self.remarks.len().min((room / 80).max(usize::from(room > 2 * REMARK_BYTES)));
        let newest = &self.remarks[self.remarks.len() - fitting..];
        newest
            .iter()
            .map(|remark| {
                format!("\n{}", remark_line(&clip(remark, room / fitting - REMARK_BYTES, "…")))
            })
            .collect()
    }
}
