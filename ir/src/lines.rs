//! Lines as the reader counts them: each ends at LF, CR LF or a lone CR.

use std::borrow::Cow;

/// The characters that end a line.
pub const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// The byte order mark, which some editors put before the first line.
pub const BOM: char = '\u{feff}';

/// The lines of `text`, without their ends.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// The text of an instruction, which for `invoke` and `switch` takes several lines, on one.
pub fn one_line(text: &str) -> Cow<'_, str> {
    // A search for one character is much faster than one for a set.
    let is_broken = LINE_ENDS.iter().any(|&end| text.contains(end));
    if is_broken { Cow::Owned(lines(text).map(str::trim).collect::<Vec<_>>().join(" ")) } else { Cow::Borrowed(text) }
}
