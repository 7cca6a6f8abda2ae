//! Accesses whose bytes can be told apart by their offsets alone.
//!
//! # Why different offsets are different bytes
//!
//! Two offsets from one base name the same byte if they differ by a multiple of 2^width. For the accesses that get a proof
//! here, that multiple can only be zero. Each of them is of one of two kinds:
//!
//! - Its address is [exact](Address::is_exact). The base is then in the accessed object, so each byte is less than half
//!   the address space from it.
//! - The facts at the access keep each byte within a quarter of the address space of the base.
//!
//! So two such offsets are less than 2^width apart, whichever kinds they are of.
//!
//! ```llvm
//! %p = getelementptr inbounds i32, ptr %a, i64 %i   ; exact
//! %q = getelementptr i32, ptr %a, i32 %j            ; near: 4 * 2^31 is far less than 2^62
//! %r = getelementptr i32, ptr %a, i64 %k            ; no proof: `%k` and `%k + 2^62` are one address
//! ```

use super::Address;
use crate::expr::ExprId;
use crate::facts::Context;
use crate::integer::Poly;
use crate::prover::Prover;

/// The proof that an access stays near its base. Two such accesses through one base share a byte only if the ranges of
/// their offsets overlap as integers.
///
/// A client asks [`Scev::prove_near_base`](crate::Scev::prove_near_base) for it, and reads the offsets from the proof:
///
/// ```
/// # use depan_scev::symbolic::NearBase;
/// # use depan_scev::Poly;
/// fn bytes(proof: NearBase<'_>) -> [Poly; 2] {
///     [proof.offset().clone(), proof.end()]
/// }
/// ```
///
/// It cannot pass the proof off as one about another access:
///
/// ```compile_fail,E0451
/// # use depan_scev::symbolic::NearBase;
/// # use depan_scev::Address;
/// fn moved<'a>(proof: NearBase<'a>, address: &'a Address) -> NearBase<'a> {
///     NearBase { address, ..proof }
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct NearBase<'a> {
    address: &'a Address,
    size: &'a Poly,
}

impl<'a> NearBase<'a> {
    pub(crate) fn prove(prover: &Prover<'_>, address: &'a Address, size: &'a Poly) -> Option<Self> {
        // The proof names no conditions, so it must not rest on any.
        if address.assumed.is_some() {
            return None;
        }
        let is_within_reach =
            || address.near_margins(size).iter().all(|margin| prover.implies(address.context(), margin));
        (address.is_exact() || is_within_reach()).then_some(Self { address, size })
    }

    /// The pointer that the offsets count from.
    pub fn base(self) -> ExprId {
        self.address.base()
    }

    /// The offset of the first byte.
    pub fn offset(self) -> &'a Poly {
        self.address.offset()
    }

    /// How many bytes from there the proof covers.
    pub fn size(self) -> &'a Poly {
        self.size
    }

    /// The offset of the byte past the last.
    pub fn end(self) -> Poly {
        self.offset() + self.size
    }

    /// Everything that holds when the access is executed.
    pub fn context(self) -> &'a Context {
        self.address.context()
    }
}
