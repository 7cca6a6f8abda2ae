//! Makes wrong directives of right ones, as a programmer might.

use fastrand::Rng;

/// Each text with what may take its place.
const MISTAKES: [(&str, &str); 8] = [
    ("firstprivate(", "private("),
    ("lastprivate(", "private("),
    ("reduction(+:", "reduction(*:"),
    ("reduction(+:", "firstprivate("),
    ("reduction(max:", "reduction(min:"),
    ("reduction(min:", "reduction(+:"),
    ("safelen(", "safelen(1"),
    (" private(", " lastprivate("),
];

/// The directive without one of its clauses, or with one changed. `None` if it has none.
pub fn damaged(directive: &str, random: &mut Rng) -> Option<String> {
    let one_line = directive.replace(" &\n!$omp& ", " ");
    // A variable may be in two clauses only as the first and the last private, and `simd` has neither of these.
    let compiles = |&(old, new): &(&str, &str)| {
        let is_in_two = one_line.contains("firstprivate(") && one_line.contains("lastprivate(");
        let is_for_threads = new.starts_with("first");
        !(is_in_two && old.ends_with("private(") || one_line.contains(" simd") && is_for_threads)
    };
    let changed = MISTAKES.into_iter().filter(|(old, _)| one_line.contains(old)).filter(compiles);
    let changed = changed.map(|(old, new)| one_line.replacen(old, new, 1));
    let dropped = clauses(&one_line).into_iter().map(|clause| one_line.replacen(clause, "", 1));
    let chosen = random.choice(changed.chain(dropped).collect::<Vec<_>>())?;
    Some(if chosen.starts_with('!') { in_short_lines(&chosen) } else { chosen })
}

/// Each with the blank before it.
fn clauses(directive: &str) -> Vec<&str> {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0);
    for (offset, character) in directive.char_indices() {
        match character {
            ' ' if depth == 0 => start = offset,
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        if character == ')' && depth == 0 {
            found.push(&directive[start..=offset]);
        }
    }
    found
}

fn in_short_lines(directive: &str) -> String {
    let words: Vec<_> = directive.split(' ').collect();
    words.chunks(6).map(|line| line.join(" ")).collect::<Vec<_>>().join(" &\n!$omp& ")
}
