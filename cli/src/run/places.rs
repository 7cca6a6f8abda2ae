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
        let (file, last_number) =
            numbered(text).filter(|(file, _)| !file.is_empty()).ok_or("expected a file and a line, as in loop.c:12")?;
        let (file, line) = numbered(&file).unwrap_or((file, last_number));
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

/// A loop among the functions of one input.
struct Candidate<'c, 's> {
    /// The position of its function.
    position: usize,
    function: &'c Function<'s>,
    flow: &'c ControlFlow,
    id: LoopId,
    frames: Vec<Frame<'s>>,
}

impl<'s> Candidate<'_, 's> {
    /// Whether it is the innermost loop around an instruction at this place.
    fn has_in_body(&self, module: &Module<'s>, place: &Place) -> bool {
        let Self { function, flow, id, .. } = *self;
        let blocks = flow.blocks_of(id).iter().filter(|&&block| flow.loop_of(block) == Some(id));
        let nodes = blocks.flat_map(|&block| &function[block].instructions).map(|&value| function[value].location);
        nodes.dedup().any(|node| place.is_among(&module.frames(node)))
    }
}

struct Request<'a> {
    place: &'a Place,
    is_found: bool,
    /// The lines of the loops in its file.
    loop_lines: BTreeSet<u32>,
}

impl Request<'_> {
    /// The loops that start at the place or, if there are none, those that have it in their bodies.
    fn find<'a, 'c, 's>(&mut self, module: &Module<'s>, loops: &'a [Candidate<'c, 's>]) -> Vec<&'a Candidate<'c, 's>> {
        let place = self.place;
        let starts = loops.iter().filter_map(|candidate| candidate.frames.first());
        self.loop_lines.extend(starts.filter(|start| place.is_in_file_of(start)).map(|start| start.location.line));
        let mut found = loops.iter().filter(|candidate| place.is_among(&candidate.frames)).collect_vec();
        if found.is_empty() {
            found = loops.iter().filter(|candidate| candidate.has_in_body(module, place)).collect();
        }
        self.is_found |= !found.is_empty();
        found
    }
}

/// The places asked for, over all inputs.
pub struct Places<'a> {
    requests: Vec<Request<'a>>,
    has_seen_lines: bool,
}

impl<'a> Places<'a> {
    pub fn new(places: &'a [Place]) -> Self {
        let requests = places.iter().map(|place| Request { place, is_found: false, loop_lines: BTreeSet::new() });
        Self { requests: requests.collect(), has_seen_lines: false }
    }

    /// Keeps the functions that have a loop at one of the places, and tells for each which of its loops are there or inside
    /// one that is. Without any places it keeps all, and gives nothing.
    pub fn choose<'s>(&mut self, module: &Module<'s>, functions: &mut Vec<&Function<'s>>) -> Vec<Vec<bool>> {
        if self.requests.is_empty() {
            return Vec::new();
        }
        self.has_seen_lines |= functions.iter().any(|function| module.location_of_function(function).is_some());
        let flows = functions.iter().map(|function| ControlFlow::new(function)).collect_vec();
        let mut loops = Vec::new();
        for (position, (&function, flow)) in functions.iter().zip(&flows).enumerate() {
            for id in flow.loop_ids() {
                loops.push(Candidate {
                    position,
                    function,
                    flow,
                    id,
                    frames: module.frames_of_loop(function, flow, id),
                });
            }
        }
        let mut chosen = flows.iter().map(|flow| vec![false; flow.loop_count()]).collect_vec();
        for request in &mut self.requests {
            for outer in request.find(module, &loops) {
                for id in outer.flow.loop_ids() {
                    chosen[outer.position][id.index()] |= outer.flow.encloses(outer.id, id);
                }
            }
        }
        let kept = functions.iter().copied().zip(chosen).filter(|(_, is_chosen)| is_chosen.contains(&true));
        (*functions, chosen) = kept.unzip();
        chosen
    }

    pub fn takes_all(&self) -> bool {
        self.requests.is_empty()
    }

    /// The error for the first place at which no input so far has a loop.
    pub fn unmatched(&self) -> Option<Failure> {
        let Request { place, loop_lines, .. } = self.requests.iter().find(|request| !request.is_found)?;
        let help = if !loop_lines.is_empty() {
            let nearest = loop_lines.iter().sorted_by_key(|line| line.abs_diff(place.line)).take(5).sorted().join(", ");
            format!("the nearest in that file are on lines {nearest}")
        } else if self.has_seen_lines {
            "no input has a loop in a file of that name".into()
        } else {
            "the input has no line numbers; compile it with -g".into()
        };
        Some(Failure::new(format!("there is no loop at {}:{}", place.file.display(), place.line)).help(help))
    }
}
