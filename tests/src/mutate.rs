//! Damages IR text a word or a line at a time, often in ways that leave it valid.

use fastrand::Rng;

const SEPARATORS: [char; 6] = ['\n', ' ', ',', '(', ')', ']'];

const ODD_WORDS: [&str; 12] = ["i0", "i65536", "\"", "é", "%", "!", "void", "%4294967295", "{", "<", "\0", "@"];

#[rustfmt::skip]
const NUMBERS: [&str; 18] = [
    "0", "1", "-1", "2", "3", "63", "64", "127", "-128", "255", "2147483647", "-2147483648", "4294967295", "4294967296",
    "4611686018427387904", "9223372036854775807", "-9223372036854775808", "18446744073709551615",
];

/// Words that can take each other's place.
const FAMILIES: [&[&str]; 7] = [
    &["add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"],
    &["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"],
    &["nsw", "nuw", "nuw nsw", "exact", "disjoint", "inbounds", ""],
    &["zext", "sext", "zext nneg"],
    &["load", "load volatile"],
    &["i1", "i8", "i16", "i32", "i64", "i65", "i128", "i4096"],
    &["float", "double", "ptr", "{}", "<4 x i8>", "<vscale x 2 x i64>", "[0 x i8]", "[1152921504606846975 x i8]"],
];

/// `text` with one change, or with every use of one word changed.
pub fn mutate(text: &str, random: &mut Rng) -> String {
    let separators = if random.u8(..6) == 0 { &SEPARATORS[..1] } else { &SEPARATORS };
    let pieces = text.split_inclusive(separators).map(|piece| piece.split_at(piece.trim_end_matches(separators).len()));
    let pieces: Vec<(&str, &str)> = pieces.collect();
    let words: Vec<usize> = (0..pieces.len()).filter(|&index| !pieces[index].0.is_empty()).collect();
    let Some(&here) = random.choice(&words) else { return ODD_WORDS[random.usize(..ODD_WORDS.len())].into() };
    let word = pieces[here].0;
    let replacement = match random.u8(..24) {
        0 => "",
        1 => ODD_WORDS[random.usize(..ODD_WORDS.len())],
        2 => &word[..word.floor_char_boundary(random.usize(..=word.len()))],
        3 => pieces[words[random.usize(..words.len())]].0,
        4 if random.u8(..8) == 0 => return text[..text.floor_char_boundary(random.usize(..text.len()))].into(),
        _ => like(word, &pieces[here.saturating_sub(200)..pieces.len().min(here + 50)], random),
    };
    // A width can only change everywhere at once.
    let everywhere = random.u8(..if word.starts_with('i') { 2 } else { 16 }) == 0;
    let changed = pieces.iter().enumerate().flat_map(|(index, &(other, separator))| {
        [if index == here || everywhere && other == word { replacement } else { other }, separator]
    });
    changed.collect()
}

/// A word of the same kind, which is the likeliest to get past the grammar.
fn like<'s>(word: &'s str, nearby: &[(&'s str, &str)], random: &mut Rng) -> &'s str {
    if let Some(family) = FAMILIES.iter().find(|family| family.contains(&word)) {
        return family[random.usize(..family.len())];
    }
    let is_number = word.parse::<i128>().is_ok();
    let is_operand = is_number || word.starts_with('%');
    match random.u8(..16) {
        0 if is_operand => ["undef", "poison", "null"][random.usize(..3)],
        1..4 if is_operand => NUMBERS[random.usize(..NUMBERS.len())],
        4..12 if is_number => NUMBERS[random.usize(..NUMBERS.len())],
        _ => {
            let initial = if is_number { Some("%") } else { word.get(..1) };
            let similar: Vec<_> = nearby.iter().filter(|(other, _)| other.get(..1) == initial).collect();
            random.choice(similar).map_or(word, |&(other, _)| other)
        }
    }
}
