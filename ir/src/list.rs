//! A sequence whose storage is not part of the interface.

use std::ops::Deref;

/// A fixed sequence, read as a slice.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct List<T>(Box<[T]>);

impl<T> List<T> {
    pub(crate) fn new(items: impl Into<Box<[T]>>) -> Self {
        Self(items.into())
    }

    /// Most lists are too short to be worth a call of `memcpy`.
    #[inline(always)]
    pub(crate) fn copied(items: &[T]) -> Self
    where
        T: Copy,
    {
        match *items {
            [only] => Self::new([only]),
            [first, second] => Self::new([first, second]),
            _ => Self::new(items),
        }
    }

    pub(crate) fn iter_mut(&mut self) -> std::slice::IterMut<'_, T> {
        self.0.iter_mut()
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Box::default())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'a, T> IntoIterator for &'a List<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for List<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
