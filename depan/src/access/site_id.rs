//! The id of a site, which is not that of its access: a call may have several sites, and a promoted access has none.

/// A site of one function, by its position in [`Sites::all`](super::Sites::all).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SiteId(u32);

impl From<usize> for SiteId {
    fn from(index: usize) -> Self {
        Self(u32::try_from(index).expect("a function has fewer than 2^32 sites"))
    }
}

impl From<SiteId> for usize {
    fn from(id: SiteId) -> usize {
        id.0 as usize
    }
}
