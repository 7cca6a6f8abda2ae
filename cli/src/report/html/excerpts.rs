//! The lines of source files that a page shows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use depan_ir::lines::{BOM, lines};

use crate::compilers::Language;

/// The most lines of one loop, the most characters of one line, and the largest file that is read.
const MAX_LINES: u32 = 300;
const MAX_WIDTH: usize = 400;
const MAX_BYTES: u64 = 64 << 20;

/// Debug information may name any file, and a page may be passed on. So only what is named like source code is read.
const INCLUDED: [&str; 10] = ["h", "hh", "hpp", "hxx", "h++", "inc", "inl", "ipp", "tcc", "def"];

#[derive(Default)]
pub(super) struct Excerpts {
    /// By path, the numbers of lines.
    wanted: BTreeMap<String, BTreeSet<u32>>,
}

impl Excerpts {
    /// Asks for the lines of a loop and the next, which often closes it. Gives the file's path, and the last line asked for.
    pub fn want(&mut self, directory: &str, file: &str, first: u32, last: u32) -> (String, u32) {
        let (path, last) = (
            Path::new(directory).join(file).display().to_string(),
            last.min(first.saturating_add(MAX_LINES)).saturating_add(1),
        );
        self.wanted.entry(path.clone()).or_default().extend(first..=last);
        (path, last)
    }

    /// By path and number, the lines that are there.
    pub fn read(&self) -> BTreeMap<&str, BTreeMap<u32, String>> {
        let excerpt = |path: &Path, numbers: &BTreeSet<u32>| {
            let is_source =
                Language::of_file(path).is_some() || INCLUDED.contains(&&*path.extension()?.to_str()?.to_lowercase());
            let metadata = path.metadata().ok()?;
            if !is_source || !metadata.is_file() || metadata.len() > MAX_BYTES {
                return None;
            }
            let text = String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned();
            let wanted = (1..).zip(lines(text.trim_start_matches(BOM))).filter(|(number, _)| numbers.contains(number));
            Some(wanted.map(|(number, line)| (number, line.chars().take(MAX_WIDTH).collect())).collect())
        };
        self.wanted.iter().filter_map(|(path, numbers)| Some((&**path, excerpt(path.as_ref(), numbers)?))).collect()
    }
}
