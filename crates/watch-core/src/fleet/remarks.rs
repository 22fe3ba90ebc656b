//! Joins the remarks of many hosts, since a notice has room for only a few.

use crate::origins::{Origin, Origins};

/// With the one that counts the rest, and one of the centre's own, they fill a notice's share.
const MAX_GROUPS: usize = 6;

/// The remarks of one batch. Those that differ only in their digits are said once.
#[derive(Debug, Clone, Default)]
pub(crate) struct HostRemarks {
    /// The newest text of each group, and who made it.
    groups: Vec<(String, Origins)>,
    further: u64,
    further_from: Origins,
}

impl HostRemarks {
    pub(crate) fn add(&mut self, origin: &Origin, remark: String) {
        let alike = self.groups.iter().position(|(text, _)| wording(text).eq(wording(&remark)));
        let index = alike.unwrap_or(self.groups.len());
        if index == MAX_GROUPS {
            self.further += 1;
            return self.further_from.insert(origin);
        }
        if alike.is_none() {
            self.groups.push(Default::default());
        }
        self.groups[index].0 = remark;
        self.groups[index].1.insert(origin);
    }

    pub(crate) fn finish(self) -> Vec<String> {
        let mut remarks = Vec::new();
        for (text, origins) in self.groups {
            remarks.push(format!("{}: {text}", origins.phrase()));
        }
        if self.further > 0 {
            let (origins, count) = (self.further_from.phrase(), self.further);
            remarks.push(format!("{origins}: {count} more remark(s), which are in the backlog"));
        }
        remarks
    }
}

fn wording(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().filter(|byte| !byte.is_ascii_digit())
}
