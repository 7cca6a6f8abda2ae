//! Accesses as the report lists them.

use depan_ir::{ModRef, Op, ValueId};
use depan_scev::{Poly, Scev, Sign};
use rustc_hash::FxHashMap;

use super::footprint::Footprint;
use super::sites::Sites;
use crate::report::{Access, AccessId, Subscript};

/// Describes the accesses of one function.
pub(crate) struct Describer<'s> {
    sites: &'s Sites,
    with_subscripts: bool,
    /// By the width of an address, the text of each size and index so far. Most are shared by several accesses.
    texts: FxHashMap<u32, FxHashMap<Poly, Option<String>>>,
}

impl<'s> Describer<'s> {
    pub fn new(sites: &'s Sites, with_subscripts: bool) -> Self {
        Self { sites, with_subscripts, texts: FxHashMap::default() }
    }

    pub fn access(&mut self, scev: &mut Scev<'_>, access: AccessId, instruction: ValueId) -> Access {
        let (function, flow) = (scev.function(), scev.flow());
        let value = &function[instruction];
        let effect = self.sites.of(access).iter().fold(ModRef::empty(), |effect, site| effect | site.location.effect);
        let footprint = self.sites.main_footprint(access);
        let info =
            value.op.access().or_else(|| value.promoted.then(|| function.promoted_access(instruction)).flatten());
        let is_plain = |opcode: &str| !matches!(value.op, Op::Call(_)) && effect.is_empty() && value.opcode() == opcode;
        let subscripts =
            footprint.filter(|_| self.with_subscripts).and_then(|footprint| self.subscripts(scev, footprint));
        Access {
            instruction,
            in_loop: value.block.and_then(|block| flow.loop_of(block)),
            reads: effect.contains(ModRef::READ) || is_plain("load"),
            writes: effect.contains(ModRef::WRITE) || is_plain("store"),
            promoted: value.promoted,
            base: footprint.map(|footprint| scev.text_of(footprint.address.base())),
            size: info.map_or_else(|| footprint?.constant_size(), |info| info.size),
            subscripts: subscripts.unwrap_or_default(),
        }
    }

    fn subscripts(&mut self, scev: &mut Scev<'_>, footprint: &Footprint) -> Option<Vec<Subscript>> {
        let (shape, address) = (footprint.subscripts.validated(), &footprint.address);
        let mut subscripts = Vec::with_capacity(shape.indices().len());
        for (position, index) in shape.indices().iter().enumerate() {
            // The outermost dimension has no size.
            let dimension = match position.checked_sub(1) {
                Some(inner) => Some(self.text(scev, &shape.dimensions()[inner], address.width())?),
                None => None,
            };
            let expr = self.text(scev, index, address.width())?;
            let [nuw, nsw] = Sign::BOTH.map(|sign| scev.index_fits(address, index, sign));
            subscripts.push(Subscript { dimension, expr, nuw, nsw });
        }
        Some(subscripts)
    }

    fn text(&mut self, scev: &mut Scev<'_>, poly: &Poly, width: u32) -> Option<String> {
        let texts = self.texts.entry(width).or_default();
        if let Some(known) = texts.get(poly) {
            return known.clone();
        }
        let text = match poly.as_constant() {
            Some(constant) => Some(constant.to_string()),
            None => scev.lower(poly, width).map(|expr| scev.text_of(expr)),
        };
        texts.insert(poly.clone(), text.clone());
        text
    }
}
