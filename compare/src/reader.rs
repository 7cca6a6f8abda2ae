//! Reads the output of `opt -passes='print<da>'`, as LLVM 19 and 22 write it.

use depan_ir::lines::{BOM, lines};
use itertools::Itertools;

use crate::claim::Claim;

const HEADER: &str = "'Dependence Analysis' for function '";
const RESULT: &str = "da analyze - ";

/// What LLVM printed for one function.
#[derive(Debug)]
pub struct Section<'t> {
    /// Empty for an unnamed function.
    pub name: &'t str,
    /// The first line of each instruction that it pairs, in order.
    pub instructions: Vec<&'t str>,
    /// One for each instruction with itself and each later one.
    pub verdicts: Vec<Verdict<'t>>,
}

/// What LLVM printed for one pair.
#[derive(Debug)]
pub struct Verdict<'t> {
    /// Its line in the output, from 1.
    pub line: usize,
    pub text: &'t str,
    pub claim: Claim,
    /// The claim holds only if these do.
    pub assumptions: Vec<&'t str>,
}

/// A line number, and what is wrong there.
pub type Fault = (usize, String);

/// The sections of `output`. Lines that belong to none, such as warnings, are skipped.
pub fn read(output: &str) -> Result<Vec<Section<'_>>, Fault> {
    let lines = (1..).zip(lines(output.trim_start_matches(BOM)).map(str::trim_end)).collect_vec();
    let chunks = lines.chunk_by(|_, (_, line)| name_in(line).is_none());
    chunks.filter_map(|lines| Some(section(name_in(lines[0].1)?, lines))).collect()
}

fn name_in(line: &str) -> Option<&str> {
    line.strip_prefix("Printing analysis ").unwrap_or(line).strip_prefix(HEADER)?.strip_suffix("':")
}

fn section<'t>(name: &'t str, lines: &[(usize, &'t str)]) -> Result<Section<'t>, Fault> {
    let mut pairs = Vec::new();
    let mut verdicts = Vec::<Verdict<'t>>::new();
    // An `invoke` takes two lines, so the two halves of a pair need not share one.
    let (mut source, mut destination) = (None, None);
    // The verdicts that a predicate is about: the last, or all of them once a heading is not indented.
    let mut assumed_by_all = false;
    for &(number, line) in &lines[1..] {
        let trimmed = line.trim();
        if let Some(result) = trimmed.strip_prefix(RESULT).filter(|result| !result.starts_with("split level")) {
            let text = result.strip_suffix('!').unwrap_or(result);
            let claim = Claim::parse(text).ok_or((number, format!("`{text}` is not a result that LLVM prints")))?;
            let pair = source.take().zip(destination.take());
            pairs.push(pair.ok_or((number, "expected `Src: ... --> Dst: ...` before this result".to_owned()))?);
            verdicts.push(Verdict { line: number, text, claim, assumptions: Vec::new() });
        } else if trimmed == "Runtime Assumptions:" {
            assumed_by_all = line == trimmed;
        } else if source.is_some() || line.starts_with("Src:") {
            let (left, right) = line.split_once(" --> Dst:").map_or((line, None), |(left, right)| (left, Some(right)));
            source = source.or(left.strip_prefix("Src:").map(str::trim));
            destination = destination.or(right.map(str::trim));
        } else if trimmed.contains(" predicate: ") || trimmed.contains(" Added Flags: ") {
            let first = if assumed_by_all { 0 } else { verdicts.len().saturating_sub(1) };
            for verdict in verdicts[first..].iter_mut() {
                verdict.assumptions.push(trimmed);
            }
        }
    }
    let count = (2 * pairs.len()).isqrt();
    let instructions = pairs[..count].iter().map(|&(_, destination)| destination).collect_vec();
    let expected = (0..count).flat_map(|first| (first..count).map(move |second| (first, second)));
    if source.is_some() || !expected.map(|(first, second)| (instructions[first], instructions[second])).eq(pairs) {
        return Err((lines[0].0, format!("the pairs of function '{name}' are incomplete or out of order")));
    }
    Ok(Section { name, instructions, verdicts })
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = "\
warning: something else
Printing analysis 'Dependence Analysis' for function 'f':
Src:  invoke void @g()
          to label %a unwind label %b --> Dst:  invoke void @g()
          to label %a unwind label %b
  da analyze - confused!
Src:  invoke void @g()
          to label %a unwind label %b --> Dst:  store i8 0, ptr %p, align 1
  da analyze - flow [<>] splitable!
  da analyze - split level = 1, iteration = 49!
Src:  store i8 0, ptr %p, align 1 --> Dst:  store i8 0, ptr %p, align 1
  da analyze - consistent output [0]!
  Runtime Assumptions:
  Compare predicate: %s ne) 0
'Dependence Analysis' for function 'empty':
";

    #[test]
    fn sections_pairs_and_assumptions_are_found() {
        let [first, second] = &read(OUTPUT).unwrap()[..] else { panic!() };
        assert_eq!((first.name, second.name, second.verdicts.len()), ("f", "empty", 0));
        assert_eq!(first.instructions, ["invoke void @g()", "store i8 0, ptr %p, align 1"]);
        let assumptions = first.verdicts.iter().map(|verdict| verdict.assumptions.join("")).collect_vec();
        assert_eq!(assumptions, ["", "", "Compare predicate: %s ne) 0"]);
    }

    #[test]
    fn output_that_is_cut_short_is_refused() {
        let (complete, _) = OUTPUT.split_once("Src:  store").unwrap();
        assert_eq!(read(complete).unwrap_err().0, 2);
        assert_eq!(read(&OUTPUT.replace("confused", "conf")).unwrap_err().0, 6);
    }
}
