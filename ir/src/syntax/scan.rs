//! Finds where runs of bytes end: names, numbers, blanks, strings, comments and brackets.
//!
//! The length of a run is hard for a processor to predict, so runs are measured many bytes at a time.

use wide::u8x16;

/// What a byte can be. Those from `Letter` on can be in a name.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Class {
    /// White space, or what may start a comment.
    Blank,
    Other,
    Mark,
    /// The mark that makes a label of the name before it.
    Colon,
    Letter,
    Digit,
    OtherInName,
}

static CLASSES: [Class; 256] = {
    let mut table = [Class::Other; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = match byte as u8 {
            b' ' | b'\t' | b'\n' | b'\r' | b';' | b'/' => Class::Blank,
            b',' | b'=' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*' | b'|' => Class::Mark,
            b':' => Class::Colon,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' => Class::Letter,
            b'0'..=b'9' => Class::Digit,
            b'-' | b'$' => Class::OtherInName,
            _ => Class::Other,
        };
        byte += 1;
    }
    table
};

#[inline(always)]
pub(crate) fn class(byte: u8) -> Class {
    CLASSES[usize::from(byte)]
}

#[inline(always)]
pub(crate) fn in_name(byte: u8) -> bool {
    class(byte) >= Class::Letter
}

/// Whether a word or number before `byte` is a whole token, and no label.
#[inline(always)]
pub(crate) fn ends_word(byte: u8) -> bool {
    class(byte) < Class::Colon
}

pub(crate) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// The byte at `at`, or zero past the end.
#[inline(always)]
pub(crate) fn byte_at(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(0)
}

/// The bytes from `at`, unless the text ends within them.
#[inline(always)]
pub(crate) fn window<const N: usize>(bytes: &[u8], at: usize) -> Option<&[u8; N]> {
    // No text is longer than 32 bits can count, and saying so leaves a single bound to check.
    let at = at as u32 as usize;
    bytes.get(at..at.checked_add(N)?)?.first_chunk()
}

#[inline]
pub(crate) fn run_end(bytes: &[u8], at: usize, accepts: impl Fn(u8) -> bool) -> usize {
    at + bytes[at..].iter().take_while(|&&byte| accepts(byte)).count()
}

#[inline(always)]
fn equals(lanes: u8x16, byte: u8) -> u8x16 {
    lanes.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn between(lanes: u8x16, low: u8, high: u8) -> u8x16 {
    equals((lanes - u8x16::splat(low)).saturating_sub(u8x16::splat(high - low)), 0)
}

/// How many of the leading bytes are [`in_name`].
#[inline(always)]
pub(crate) fn name_length(window: &[u8; 16]) -> usize {
    let lanes = u8x16::from_array(*window);
    let alphanumeric = between(lanes | u8x16::splat(0x20), b'a', b'z') | between(lanes, b'0', b'9');
    let signs = between(lanes, b'-', b'.') | equals(lanes, b'_') | equals(lanes, b'$');
    (alphanumeric | signs).to_bitmask().trailing_ones() as usize
}

/// The end of the run of lanes that `length` counts, where `accepts` says the same of single bytes.
#[inline(always)]
fn wide_run_end(
    bytes: &[u8],
    mut at: usize,
    length: impl Fn(&[u8; 16]) -> usize,
    accepts: impl Fn(u8) -> bool,
) -> usize {
    while let Some(window) = window(bytes, at) {
        match length(window) {
            length @ ..16 => return at + length,
            _ => at += 16,
        }
    }
    last_run_end(bytes, at, accepts)
}

#[cold]
#[inline(never)]
fn last_run_end(bytes: &[u8], at: usize, accepts: impl Fn(u8) -> bool) -> usize {
    run_end(bytes, at, accepts)
}

#[inline(always)]
pub(crate) fn name_end(bytes: &[u8], at: usize) -> usize {
    wide_run_end(bytes, at, name_length, in_name)
}

/// The position of the first of `targets` from `at`, or the end. Over a short way this beats a call of `memchr`.
#[inline(always)]
fn find_any<const N: usize>(bytes: &[u8], at: usize, targets: [u8; N]) -> usize {
    let others = |window: &[u8; 16]| {
        let lanes = u8x16::from_array(*window);
        let found = targets.iter().fold(u8x16::splat(0), |found, &target| found | equals(lanes, target));
        found.to_bitmask().trailing_zeros() as usize
    };
    wide_run_end(bytes, at, others, |byte| !targets.contains(&byte))
}

/// The value and the end of one to seven decimal digits at `at`. `None` also within eight bytes of the end.
#[inline(always)]
pub(crate) fn short_number(bytes: &[u8], at: usize) -> Option<(u32, usize)> {
    const EACH: u64 = u64::MAX / 0xff;
    let digits = u64::from_le_bytes(*window(bytes, at)?) ^ (EACH * b'0' as u64);
    // The top bit of each byte above nine. A carry only spoils the bytes after such a one.
    let others = (digits.wrapping_add(EACH * (0x80 - 10)) | digits) & (EACH * 0x80);
    let length = others.trailing_zeros() / 8;
    if !(1..8).contains(&length) {
        return None;
    }
    // With zeros in front, neighbours merge into groups of two, four and eight digits.
    let merge = |groups: u64, scale: u64, bits: u32| groups.wrapping_mul(1 + (scale << bits)) >> bits;
    let twos = merge(digits << (64 - 8 * length), 10, 8) & 0x00ff_00ff_00ff_00ff;
    let fours = merge(twos, 100, 16) & 0x0000_ffff_0000_ffff;
    Some((merge(fours, 10_000, 32) as u32, at + length as usize))
}

/// The first position from `at` that is neither white space nor in a comment.
#[inline(always)]
pub(crate) fn blanks_end(bytes: &[u8], mut at: usize) -> usize {
    let spaces = |window: &[u8; 16]| {
        let lanes = u8x16::from_array(*window);
        (equals(lanes, b' ') | equals(lanes, b'\n')).to_bitmask().trailing_ones() as usize
    };
    loop {
        at = wide_run_end(bytes, at, spaces, |byte| byte == b' ' || byte == b'\n');
        match byte_at(bytes, at) {
            byte if class(byte) != Class::Blank => return at,
            b'\t' | b'\r' => at += 1,
            _ if let Some(end) = comment_end(bytes, at) => at = end,
            _ => return at,
        }
    }
}

/// A string ends on the line that it starts on, so that a missing quote is reported where it is missing.
pub(crate) fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let last = find_any(bytes, start + 1, *b"\"\n\r");
    (byte_at(bytes, last) == b'"').then_some(last + 1)
}

fn comment_end(bytes: &[u8], start: usize) -> Option<usize> {
    match &bytes[start..] {
        [b';', ..] => Some(find_any(bytes, start, *b"\n\r")),
        [b'/', b'*', rest @ ..] => Some(start + 4 + memchr::memmem::find(rest, b"*/")?),
        _ => None,
    }
}

/// Which lines [`bracket_end`] checks for strings that are not closed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lines {
    All,
    /// Only those that bear on the result, for text that is read in full later.
    WithBrackets,
}

/// The end of the bracket `close` that matches the one at `start`, found without splitting what is between into
/// tokens. On failure, the start of the bracket, string or comment that is left open.
pub(crate) fn bracket_end(bytes: &[u8], start: usize, close: u8, lines: Lines) -> Result<usize, usize> {
    let open = bytes[start];
    let mut at = start + 1;
    let mut depth = 1_usize;
    let mut next_bracket = start;
    while depth > 0 {
        if lines == Lines::WithBrackets && at > next_bracket {
            next_bracket = at + memchr::memchr3(open, close, b'/', &bytes[at..]).ok_or(start)?;
            // With no `/*` before it, only its own line can hide it.
            at += memchr::memrchr2(b'\n', b'\r', &bytes[at..next_bracket]).unwrap_or(0);
        }
        let stop = find_any(bytes, at, [open, close, b'"', b';', b'/']);
        at = match *bytes.get(stop).ok_or(start)? {
            b'"' => string_end(bytes, stop).ok_or(stop)?,
            b';' | b'/' => comment_end(bytes, stop).ok_or(stop)?,
            bracket => {
                depth = if bracket == close { depth - 1 } else { depth + 1 };
                stop + 1
            }
        };
    }
    Ok(at)
}

/// The end of `label`, which ends in its colon, in the parentheses that open at `start` but in none inside them.
pub(crate) fn label_end(bytes: &[u8], start: usize, label: &[u8]) -> Option<usize> {
    let is_label = |text: &[u8]| text.strip_suffix(label).and_then(<[u8]>::last).is_some_and(|&byte| !in_name(byte));
    let mut at = start + 1;
    loop {
        let stop = find_any(bytes, at, *b":()\";/");
        at = match *bytes.get(stop)? {
            b':' if is_label(&bytes[..=stop]) => return Some(stop + 1),
            b':' => stop + 1,
            b'(' => bracket_end(bytes, stop, b')', Lines::All).ok()?,
            b')' => return None,
            b'"' => string_end(bytes, stop)?,
            _ => comment_end(bytes, stop)?,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_found_only_as_a_whole_field_of_its_own_node() {
        let after_label = |text: &'static str| label_end(text.as_bytes(), 0, b"line:").map(|end| &text[end..]);
        for text in [
            "(line: 7)",
            "(scopeline: 1,line: 7)",
            "(name: \"a) line: 1\", line: 7)",
            "(scope: !DILexicalBlock(line: 1), line: 7)",
            "(list: !{!DILabel(line: 1)}, line: 7)",
            "(/* line: 1) */ file: !1, ; line: 2\n line: 7)",
        ] {
            assert_eq!(after_label(text), Some(" 7)"), "{text}");
        }
        for text in ["()", "(file: !1), line: 7)", "(name: \"line: 7)", "(file: !1"] {
            assert_eq!(after_label(text), None, "{text}");
        }
    }

    #[test]
    fn wide_runs_end_where_plain_ones_do() {
        for (length, byte) in (0..40).flat_map(|length| (0..=u8::MAX).map(move |byte| (length, byte))) {
            for after in ["", "x                "] {
                let text = [&b"a".repeat(length), &[byte][..], after.as_bytes()].concat();
                assert_eq!(name_end(&text, 0), run_end(&text, 0, in_name), "{text:?}");
            }
        }
    }

    #[test]
    fn short_numbers_have_their_decimal_value() {
        for digits in ["", "0", "9", "10", "007", "4096", "90210", "123456", "9999999", "12345678"] {
            for byte in (0..=u8::MAX).filter(|byte| !byte.is_ascii_digit()) {
                let text = [digits.as_bytes(), &[byte], b"99999999"].concat();
                let expected = digits.parse().ok().filter(|_| digits.len() < 8).map(|value| (value, digits.len()));
                assert_eq!(short_number(&text, 0), expected, "{text:?}");
            }
        }
    }
}
