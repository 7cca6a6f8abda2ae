//! Finds the loops that `--at` names.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use depan_ir::{ControlFlow, Frame, Function, LoopId, Module};
use itertools::Itertools;

use crate::diagnostic::Failure;

/// A line of a source file.
#[derive(Clone)]
pub struct Place {
    pub file: PathBuf,
    line: u32,
}

impl FromStr for Place {
    type Err = &'static str;

    /// A column, as the reports give one, is passed over.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbered =
            |text: &str| text.rsplit_once(':').and_then(|(file, number)| Some((file.to_owned(), number.parse().ok()?)));
        let last =
            numbered(text).filter(|own| !own.0.is_empty()).ok_or("expected a file and a line, as in loop.c:12")?;
        let (file, line) = numbered(&last.0).unwrap_or(last);
        Ok(Self { file: file.into(), line })
    }
}

/// Whether a name that the user gave is the end of a file's path, or leads to that file.
pub fn names_file(given: &Path, file: &Path) -> bool {
    let plain: PathBuf = given.components().filter(|part| *part != Component::CurDir).collect();
    plain.file_name().is_some() && file.ends_with(plain)
        || given.file_name() == file.file_name() && same_file::is_same_file(given, file).unwrap_or(false)
}

impl Place {
    fn is_in_file_of(&self, frame: &Frame<'_>) -> bool {
        names_file(&self.file, &Path::new(&*frame.directory).join(&*frame.location.file))
    }

    fn is_among(&self, frames: &[Frame<'_>]) -> bool {
        frames.iter().any(|frame| frame.location.line == self.line && self.is_in_file_of(frame))
    }
}

/// The places asked for, over all inputs.
pub struct Places<'a> {
    /// Each with whether it was found, and the lines of the loops in its file.
    requests: Vec<(&'a Place, bool, BTreeSet<u32>)>,
    has_seen_lines: bool,
}

impl<'a> Places<'a> {
    pub fn new(places: &'a [Place]) -> Self {
        Self { requests: places.iter().map(|place| (place, false, BTreeSet::new())).collect(), has_seen_lines: false }
    }

    /// Keeps the functions that have a loop at one of the places, and tells for each which of its loops are there or inside
    /// one that is. Without any places it keeps all, and gives nothing.
    pub fn choose<'s>(&mut self, module: &Module<'s>, functions: &mut Vec<&Function<'s>>) -> Vec<Vec<bool>> {
        if self.requests.is_empty() {
            return Vec::new();
        }
        let flows = functions.iter().map(|function| ControlFlow::new(function)).collect_vec();
        let all =
            || flows.iter().enumerate().flat_map(|(position, flow)| flow.loop_ids().map(move |id| (position, id)));
        let frames =
            all().map(|(position, id)| module.frames_of_loop(functions[position], &flows[position], id)).collect_vec();
        self.has_seen_lines |= functions.iter().any(|function| module.location_of_function(function).is_some());
        let mut chosen = flows.iter().map(|flow| vec![false; flow.loop_count()]).collect_vec();
        for (place, is_found, lines) in &mut self.requests {
            lines.extend(
                frames
                    .iter()
                    .filter_map(|own| own.first())
                    .filter(|own| place.is_in_file_of(own))
                    .map(|own| own.location.line),
            );
            let mut found = all().zip(&frames).filter(|own| place.is_among(own.1)).map(|own| own.0).collect_vec();
            // A line in the body of a loop means the innermost around it.
            let has_line = |&(position, id): &(usize, LoopId)| {
                let (function, flow) = (functions[position], &flows[position]);
                let blocks = flow.blocks_of(id).iter().filter(|&&block| flow.loop_of(block) == Some(id));
                let nodes =
                    blocks.flat_map(|&block| &function[block].instructions).map(|&value| function[value].location);
                nodes.dedup().any(|node| place.is_among(&module.frames(node)))
            };
            if found.is_empty() {
                found = all().filter(has_line).collect();
            }
            *is_found |= !found.is_empty();
            for (position, outer) in found {
                let flow = &flows[position];
                flow.loop_ids().for_each(|id| chosen[position][id.index()] |= flow.encloses(outer, id));
            }
        }
        let kept = functions.iter().copied().zip(chosen).filter(|own| own.1.contains(&true));
        (*functions, chosen) = kept.unzip();
        chosen
    }

    /// The error for the first place at which no input so far has a loop.
    pub fn unmatched(&self) -> Option<Failure> {
        let (place, _, lines) = self.requests.iter().find(|request| !request.1)?;
        let nearest = lines.iter().sorted_by_key(|line| line.abs_diff(place.line)).take(5).sorted().join(", ");
        Some(Failure::new(format!("there is no loop at {}:{}", place.file.display(), place.line)).help(match () {
            _ if !lines.is_empty() => format!("the nearest in that file are on lines {nearest}"),
            _ if self.has_seen_lines => "no input has a loop in a file of that name".into(),
            _ => "the input has no line numbers; compile it with -g".into(),
        }))
    }
}
