//! What a census needs to know of a line. Most lines need not be read for that.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use crate::Outline;
use crate::features::{Features, Gauge, Measure};
use crate::stencil::{Layouts, Stencil};

/// With their outlines these take less than a megabyte.
const MAX_LAYOUTS: usize = 1792;
const MAX_OUTLINES: usize = 448;

/// A line at a glance.
pub(super) struct Glance<'a> {
    line: &'a str,
    reading: &'a Reading,
    /// Where the value of each gauge is.
    value_at: &'a dyn Fn(usize) -> Option<Range<usize>>,
}

struct Reading {
    skeleton: u64,
    outline: Rc<Outline>,
    gauges: Box<[Gauge]>,
}

struct Reader {
    layouts: Layouts<Reading>,
    /// By skeleton, so that the layouts of one kind share theirs.
    outlines: HashMap<u64, Rc<Outline>>,
    features: Features,
}

thread_local! {
    /// One for all watches, since a census lasts only a few seconds.
    static READER: RefCell<Reader> = RefCell::new(Reader {
        layouts: Layouts::new(MAX_LAYOUTS),
        outlines: HashMap::default(),
        features: Features::default(),
    });
}

impl Glance<'_> {
    /// Calls `take` with a glance at `line`.
    pub(super) fn at(line: &str, take: impl FnOnce(Glance)) {
        READER.with_borrow_mut(|reader| {
            Stencil::with(line, |stencil| {
                match stencil.and_then(|stencil| reader.layouts.find(stencil)) {
                    Some((reading, values)) => {
                        take(Glance { line, reading, value_at: &|index| values.get(index) });
                    }
                    None => reader.read(line, stencil, take),
                }
            });
        });
    }

    /// The same for lines that differ only in their numbers and values.
    pub(super) fn skeleton(&self) -> u64 {
        self.reading.skeleton
    }

    pub(super) fn outline(&self) -> Outline {
        Outline::clone(&self.reading.outline)
    }

    pub(super) fn measures(&self) -> impl Iterator<Item = Measure> {
        let gauges = self.reading.gauges.iter().enumerate();
        gauges.filter_map(|(index, gauge)| gauge.measure(self.line.get((self.value_at)(index)?)?))
    }
}

impl Reader {
    fn read(&mut self, line: &str, stencil: Option<&Stencil>, take: impl FnOnce(Glance)) {
        let Self { layouts, outlines, features } = self;
        features.read_line(line);
        if outlines.len() == MAX_OUTLINES {
            outlines.clear();
            *layouts = Layouts::new(MAX_LAYOUTS);
        }
        let skeleton = features.skeleton;
        let outline =
            outlines.entry(skeleton).or_insert_with(|| Rc::new(Outline::without_values(features)));
        let (gauges, values): (Vec<_>, Vec<_>) = features.gauges(line).unzip();
        let reading = Reading { skeleton, outline: outline.clone(), gauges: gauges.into() };
        take(Glance { line, reading: &reading, value_at: &|index| values.get(index).cloned() });
        if let Some(stencil) = stencil {
            let is_free = |at: usize| features.list.get(at).is_some_and(|it| it.class.is_value());
            layouts.remember((stencil, features), is_free, reading, values.into_iter());
        }
    }
}
