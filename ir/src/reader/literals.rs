//! The meaning of single tokens: names and strings.

use std::borrow::Cow;

/// What identifies a value, block, global or type. `%3` and `%"3"` differ; `%a` and `%"\61"` do not.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name<'s> {
    Number(u32),
    Text(Cow<'s, [u8]>),
}

impl<'s> Name<'s> {
    /// The name written without its sigil or colon.
    #[inline(always)]
    pub fn new(written: &'s str) -> Self {
        match written.as_bytes().first() {
            Some(b'0'..=b'9') if let Ok(number) = written.parse() => Self::Number(number),
            Some(b'"') => Self::Text(unescape_bytes(written.trim_matches('"'))),
            _ => Self::Text(Cow::Borrowed(written.as_bytes())),
        }
    }

    /// The name in a token such as `%n` or `@g`.
    #[inline(always)]
    pub fn of_token(token: &'s str) -> Self {
        Self::new(&token[1..])
    }
}

/// A name or string without its quotes and escapes.
pub(crate) fn unquote(written: &str) -> Cow<'_, str> {
    let inner = written.trim_matches('"');
    match unescape_bytes(inner) {
        Cow::Borrowed(_) => Cow::Borrowed(inner),
        Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
    }
}

fn unescape_bytes(text: &str) -> Cow<'_, [u8]> {
    let mut rest = text.as_bytes();
    if !rest.contains(&b'\\') {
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
