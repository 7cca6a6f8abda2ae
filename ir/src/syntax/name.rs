//! What identifies a value, block, global or type, and the escapes in names and strings.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use super::scan;

/// `%3` and `%"3"` differ; `%a` and `%"\61"` do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name<'s> {
    Number(u32),
    Short(Packed),
    Long(Escaped<'s>),
}

impl<'s> Name<'s> {
    /// The name written without its sigil or colon.
    pub fn new(written: &'s str) -> Self {
        if written.starts_with(|c: char| c.is_ascii_digit())
            && let Ok(number) = written.parse()
        {
            return Self::Number(number);
        }
        let text = between_quotes(written);
        let bytes = unescape(text);
        let mut window = [0; 16];
        if bytes.len() >= window.len() {
            return Self::Long(Escaped(text));
        }
        window[..bytes.len()].copy_from_slice(&bytes);
        Self::Short(Packed::new(&window, bytes.len()))
    }

    /// The name in a token such as `%n` or `@g`.
    pub fn of_token(token: &'s str) -> Self {
        Self::new(&token[1..])
    }

    /// The name that starts at `at`, and its end, if it is a plain number or a short word.
    #[inline(always)]
    pub fn simple_at(bytes: &[u8], at: usize) -> Option<(Self, usize)> {
        let window = scan::window::<16>(bytes, at)?;
        if window[0].is_ascii_digit() {
            let (number, end) = scan::short_number(bytes, at)?;
            return (!scan::in_name(scan::byte_at(bytes, end))).then_some((Self::Number(number), end));
        }
        let length = scan::name_length(window);
        (1..16).contains(&length).then(|| (Self::Short(Packed::new(window, length)), at + length))
    }
}

/// Up to 15 bytes, then zeros, then their count. Most names are such, and compare without a visit to the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Packed(u64, u64);

impl Packed {
    #[inline(always)]
    fn new(window: &[u8; 16], length: usize) -> Self {
        let packed = u128::from_le_bytes(*window) & !(u128::MAX << (8 * length)) | (length as u128) << 120;
        Self(packed as u64, (packed >> 64) as u64)
    }
}

impl Hash for Packed {
    /// The hasher's multiplications carry only upwards, so the last bytes of each half also go in lower down.
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0 ^ self.0 >> 32);
        state.write_u64(self.1 ^ self.1 >> 32);
    }
}

/// Text that is equal to another if their escapes give the same bytes.
#[derive(Clone, Copy, Debug, Eq)]
pub(crate) struct Escaped<'s>(&'s str);

impl PartialEq for Escaped<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || unescape(self.0) == unescape(other.0)
    }
}

impl Hash for Escaped<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&unescape(self.0));
    }
}

#[inline]
fn between_quotes(written: &str) -> &str {
    written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(written)
}

/// A name or string without its quotes and escapes.
pub(crate) fn unquote(written: &str) -> Cow<'_, str> {
    let inner = between_quotes(written);
    match unescape(inner) {
        Cow::Borrowed(_) => Cow::Borrowed(inner),
        Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
    }
}

fn unescape(text: &str) -> Cow<'_, [u8]> {
    let mut rest = text.as_bytes();
    if memchr::memchr(b'\\', rest).is_none() {
        return Cow::Borrowed(rest);
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, length) = match *rest {
            [] => return Cow::Owned(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if let Some((high, low)) = digit(high).zip(digit(low)) => {
                ((high * 16 + low) as u8, 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
