//! What identifies a value, block, global or type, and the escapes in names and strings.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use super::scan;

/// `%3` and `%"3"` differ; `%a` and `%"\61"` do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Name<'s> {
    Number(u32),
    /// Up to 15 bytes, then zeros, then their count: most names compare without a visit to the text.
    Short([u64; 2]),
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
        let (bytes, mut window) = (unescape(text), [0; 16]);
        if bytes.len() >= window.len() {
            return Self::Long(Escaped(text));
        }
        window[..bytes.len()].copy_from_slice(&bytes);
        Self::short(&window, bytes.len())
    }

    /// The name in a token such as `%n` or `@g`.
    pub fn of_token(token: &'s str) -> Self {
        Self::new(&token[1..])
    }

    /// The name that starts at `at`, and its end, if it is a plain number or a short word.
    #[inline(always)]
    pub(super) fn simple_at(bytes: &[u8], at: usize) -> Option<(Self, usize)> {
        let window = scan::window::<16>(bytes, at)?;
        if window[0].is_ascii_digit() {
            let (number, end) = scan::short_number(bytes, at)?;
            return (!scan::in_name(scan::byte_at(bytes, end))).then_some((Self::Number(number), end));
        }
        let length = scan::name_length(window);
        (1..16).contains(&length).then(|| (Self::short(window, length), at + length))
    }

    #[inline(always)]
    fn short(window: &[u8; 16], length: usize) -> Self {
        let packed = u128::from_le_bytes(*window) & !(u128::MAX << (8 * length)) | (length as u128) << 120;
        Self::Short([packed as u64, (packed >> 64) as u64])
    }
}

impl Hash for Name<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match *self {
            Self::Number(number) => state.write_u32(number),
            // The hasher's multiplications carry only upwards, so the last bytes of each half also go in lower down.
            Self::Short([low, high]) => [low ^ low >> 32, high ^ high >> 32].into_iter().for_each(|it| it.hash(state)),
            Self::Long(Escaped(text)) => state.write(&unescape(text)),
        }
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
