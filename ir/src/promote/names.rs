//! Names for new phis: `%i.phi`, `%i.phi2` and so on, after the variable or else the slot.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Function, Value, ValueId};

pub(super) struct PhiNames {
    /// The names in the text that a new one could repeat.
    taken: FxHashSet<String>,
    counts: FxHashMap<String, u32>,
}

impl PhiNames {
    pub fn new(function: &Function<'_>, text: &str) -> Self {
        let values = if text.contains(".phi") { &function.values[..] } else { &[] };
        let names = values.iter().filter_map(Value::written_name);
        let taken = names.filter(|name| name.contains(".phi")).map(|name| name.replace('"', "")).collect();
        Self { taken, counts: FxHashMap::default() }
    }

    pub fn next(&mut self, function: &Function<'_>, slot: ValueId) -> Box<str> {
        let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$-".contains(&byte));
        let variable = function.source_name(slot);
        let written = function.name_of(slot);
        let stem = variable.as_deref().filter(|name| is_plain(name));
        let stem = stem.unwrap_or_else(|| written[1..].trim_matches('"').trim_end_matches(".addr"));
        let count = self.counts.entry(stem.to_owned()).or_default();
        loop {
            *count += 1;
            let name = if *count == 1 { format!("%{stem}.phi") } else { format!("%{stem}.phi{count}") };
            if !self.taken.contains(&name) {
                return if is_plain(stem) { name } else { format!("%\"{}\"", &name[1..]) }.into();
            }
        }
    }
}
