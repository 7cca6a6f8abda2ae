//! One result of `print<da>`, such as `consistent anti [-4 <=|<]`, and the distances that it rules out.

use itertools::Itertools;

use crate::region::{Region, Span};

/// What LLVM says of a pair.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    /// `none`
    Independent,
    /// `confused`
    Unknown,
    /// For each common loop, the distances that it rules out.
    Levels(Vec<Vec<Span>>),
}

impl Claim {
    /// Reads the text between `da analyze - ` and `!`.
    pub fn parse(text: &str) -> Option<Self> {
        let flipped = text.strip_prefix("normalized - ");
        let text = flipped.unwrap_or(text);
        match text {
            "none" => return Some(Self::Independent),
            "confused" => return Some(Self::Unknown),
            _ => {}
        }
        let (kind, vector) = text.trim_start_matches("consistent ").split_once(" [")?;
        let orient = |span: Span| if flipped.is_some() { span.negated() } else { span };
        let level = |entry| Some(ruled_out(entry)?.into_iter().map(orient).collect());
        let levels = entries(vector)?.into_iter().map(level).collect::<Option<_>>()?;
        matches!(kind, "flow" | "anti" | "output" | "input").then_some(Self::Levels(levels))
    }

    /// The distances that it rules out for a pair with `depth` common loops; `None` if it speaks of another depth.
    pub fn excluded(&self, depth: usize, is_self_pair: bool) -> Option<Vec<Region>> {
        let whole_space = Region::uniform(Span::ALL, depth);
        let levels = match self {
            Self::Independent => return Some(vec![whole_space]),
            Self::Unknown => return Some(Vec::new()),
            Self::Levels(levels) => (levels.len() == depth).then_some(levels)?,
        };
        let slabs = levels.iter().enumerate().flat_map(|(level, spans)| spans.iter().map(move |&span| (level, span)));
        let slabs = slabs.map(|(level, span)| whole_space.with(level, span)).collect_vec();
        if !is_self_pair {
            return Some(slabs);
        }
        // Either instance can be called the first, so a distance is ruled out only if its negation is too.
        Some(slabs.iter().cartesian_product(&slabs).filter_map(|(a, b)| a.intersection(&b.negated())).collect())
    }
}

/// The entries up to the `]` that closes a vector. What follows is `splitable`, or the answer as if loops were fused.
fn entries(vector: &str) -> Option<Vec<&str>> {
    let mut entries = Vec::new();
    let mut start = 0;
    let mut nesting = 0usize;
    let mut quoted = false;
    for (index, byte) in vector.bytes().enumerate() {
        match byte {
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b' ' | b'|' | b']' if nesting == 0 => {
                if start < index {
                    entries.push(&vector[start..index]);
                }
                if byte != b' ' {
                    return Some(entries);
                }
                start = index + 1;
            }
            b'(' | b'{' => nesting += 1,
            b')' | b'}' => nesting = nesting.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

fn ruled_out(entry: &str) -> Option<Vec<Span>> {
    // A `p` says that peeling an iteration would help, which changes nothing about the loop as it is.
    let entry = entry.trim_matches('p');
    if let Ok(distance) = entry.parse::<i128>() {
        return Some(Span::only(distance.max(Span::ALL.min)).complement().collect());
    }
    if !entry.is_empty() && entry.chars().all(|sign| "<=>".contains(sign)) {
        let signs = [('<', Span::POSITIVE), ('=', Span::ZERO), ('>', Span::NEGATIVE)];
        return Some(signs.into_iter().filter(|&(sign, _)| !entry.contains(sign)).map(|(_, span)| span).collect());
    }
    // A distance that is an expression may have any value.
    let is_expression = entry.contains(['(', '{', '%', '@']) || entry == "vscale";
    let is_huge = !entry.is_empty() && entry.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    (is_expression || is_huge || matches!(entry, "*" | "S")).then(Vec::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each level, the distances from -5 to 5 that the text allows.
    fn allowed(text: &str) -> Vec<Vec<i128>> {
        let Some(Claim::Levels(levels)) = Claim::parse(text) else { panic!("{text}") };
        let is_in = |spans: &[Span], distance| spans.iter().any(|span| (span.min..=span.max).contains(&distance));
        levels.iter().map(|spans| (-5..=5).filter(|&distance| !is_in(spans, distance)).collect()).collect()
    }

    #[test]
    fn every_form_of_entry_is_read() {
        let any = || (-5..=5).collect_vec();
        assert_eq!(allowed("consistent anti [-4]"), [[-4]]);
        assert_eq!(allowed("normalized - consistent flow [4]"), [[-4]]);
        assert_eq!(allowed("anti [0 S *|<]"), [vec![0], any(), any()]);
        assert_eq!(allowed("flow [p<= =>p|<]"), [(0..=5).collect_vec(), (-5..=0).collect_vec()]);
        assert_eq!(allowed("flow [<>] splitable"), [[-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]]);
        assert_eq!(allowed("anti [(-1 * %k)<nsw> %\"a ]\" {1,+,2}<%l> 1|<]"), [any(), any(), any(), vec![1]]);
        assert_eq!(allowed("flow [2|<] / assuming 1 loop level(s) fused:  [2 -1|<]"), [[2]]);
        assert_eq!(Claim::parse("flow [|<]"), Some(Claim::Levels(Vec::new())));
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "flow", "flow [1", "sideways [1]", "flow [what]", "flow [)]", "flow [p]"] {
            assert_eq!(Claim::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_self_pair_is_symmetric() {
        let excluded = |is_self_pair| Claim::parse("output [3]").unwrap().excluded(1, is_self_pair).unwrap();
        let minus_three = Region(vec![Span::only(-3)]);
        assert!(minus_three.is_covered_by(&excluded(false)));
        assert!(!minus_three.is_covered_by(&excluded(true)));
        assert!(Region(vec![Span { min: -2, max: 2 }]).is_covered_by(&excluded(true)));
    }
}
