//! The meaning of single tokens: names, strings and integers.

use std::borrow::Cow;

use rug::Integer;

use crate::IntConstant;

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

/// An integer literal, wrapped to `width` bits.
pub(crate) fn integer(literal: &str, width: u32) -> Option<IntConstant> {
    if let Ok(value) = literal.parse() {
        return Some(IntConstant::Small(wrap(value, width)));
    }
    let value = match literal.split_at_checked(3) {
        _ if literal == "true" && width == 1 => return Some(IntConstant::Small(-1)),
        _ if literal == "false" && width == 1 => return Some(IntConstant::Small(0)),
        Some(("u0x", digits)) => Integer::from_str_radix(digits, 16).ok()?,
        // The sign bit of `s0x` is the highest bit that is set.
        Some(("s0x", digits)) => {
            let magnitude = Integer::from_str_radix(digits, 16).ok()?;
            let bits = u32::try_from(magnitude.significant_digits::<bool>()).ok()?;
            magnitude.keep_signed_bits(bits)
        }
        _ => Integer::from_str_radix(literal, 10).ok()?,
    };
    let value = value.keep_signed_bits(width);
    Some(value.to_i64().map_or_else(|| IntConstant::Big(Box::new(value)), IntConstant::Small))
}

/// The low `width` bits of `value`, sign-extended.
pub(crate) fn wrap(value: i64, width: u32) -> i64 {
    let unused = 64_u32.saturating_sub(width);
    value << unused >> unused
}
