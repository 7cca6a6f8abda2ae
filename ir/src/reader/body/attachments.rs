//! Reads metadata within a body: attachments and operands.

use super::Body;
use crate::error::Result;
use crate::reader::undefined;
use crate::syntax::Kind;
use crate::{AliasTags, IntConstant, MetadataId, MetadataOperand, Op, Type, Value, ValueId, ValueRange};

impl<'s> Body<'_, 's> {
    /// A node written in place is passed over, which only loses what it promises.
    #[inline(always)]
    pub(super) fn attachments(&mut self, value: &mut Value<'s>) -> Result<()> {
        let mut tags = AliasTags::default();
        let mut is_restricted = false;
        let mut is_never_poison = false;
        while self.cursor.eat(b',') {
            // The common kinds need no lexer.
            let kind = match self.cursor.rest() {
                rest if rest.starts_with(b"!tbaa ") => self.cursor.pass("!tbaa"),
                rest if rest.starts_with(b"!dbg ") => self.cursor.pass("!dbg"),
                _ => self.cursor.expect_kind(Kind::Metadata, "an attachment such as `!dbg`")?,
            };
            let node = self.node()?;
            match (kind, &mut value.op) {
                ("!dbg", _) => value.location = node,
                ("!tbaa", _) => tags.tbaa = node,
                ("!alias.scope", _) => tags.scopes = node,
                ("!noalias", _) => tags.noalias = node,
                ("!llvm.access.group", _) => tags.groups = node,
                ("!invariant.load", Op::Load(access)) => access.invariant = true,
                ("!range", Op::Load(access)) => {
                    access.range = self.range(node, value.ty);
                    access.range_node = node;
                    is_restricted |= node.is_none();
                }
                ("!nonnull" | "!align" | "!nofpclass", _) => is_restricted = true,
                ("!noundef", _) => is_never_poison = true,
                ("!range", Op::Call(call)) if call.attributes.result.range.is_none() => {
                    call.attributes.result.range = self.range(node, value.ty);
                }
                ("!llvm.loop", op) if op.is_terminator() => {
                    let metadata = &self.outline.metadata;
                    let block = self.current_block();
                    block.loop_metadata = node;
                    block.must_progress = metadata.loop_property(node, "llvm.loop.mustprogress").is_some();
                }
                _ => {}
            }
        }
        if is_restricted && let Op::Load(access) = &mut value.op {
            access.may_be_made_poison = !is_never_poison;
        }
        if let Some(attached) = value.op.tags_mut() {
            *attached = tags;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn node(&mut self) -> Result<Option<MetadataId>> {
        let start = self.cursor.start;
        match self.cursor.eat_node_id() {
            Some(id) if self.outline.metadata.defines(id) => Ok(Some(id)),
            Some(_) => Err(undefined(self.outline.source, self.cursor.since(start), "node")),
            None => self.cursor.skip_metadata(),
        }
    }

    /// The intervals of `!range` are disjoint and in order, and only the last may wrap. So all lie between the start
    /// of the first and the end of the last.
    fn range(&self, node: Option<MetadataId>, ty: Type) -> Option<Box<ValueRange>> {
        let Type::Int(width) = ty else { return None };
        let bound = |operand: &MetadataOperand<'_>| match *operand {
            MetadataOperand::Int(value) if IntConstant::wrapping(value, width) == value.into() => Some(value),
            _ => None,
        };
        let bounds: Vec<i64> = self.outline.metadata.tuple(node?)?.iter().map(bound).collect::<Option<_>>()?;
        let (&high, rest) = bounds.split_last()?;
        let (&low, &last_low) = (rest.first()?, rest.last()?);
        let well_formed = bounds.len().is_multiple_of(2) && rest.is_sorted() && (high > last_low || high < low);
        well_formed.then(|| Box::new(ValueRange { low: low.into(), high: high.into() }))
    }

    /// Reads metadata, or a value wrapped as metadata. Returns the node or the local, if it is one.
    pub(super) fn metadata_or_value(&mut self) -> Result<(Option<MetadataId>, Option<&'s str>)> {
        if self.cursor.at(b'!') || self.cursor.is(Kind::Metadata) {
            return Ok((self.node()?, None));
        }
        self.value_type()?;
        if self.cursor.is(Kind::Local) {
            return Ok((None, Some(self.cursor.take())));
        }
        self.cursor.skip_constant()?;
        Ok((None, None))
    }

    /// Reads what follows `metadata` in a list of arguments. A value wrapped there is not used by the call.
    pub(super) fn metadata_operand(&mut self) -> Result<ValueId> {
        let start = self.cursor.start;
        let (node, _) = self.metadata_or_value()?;
        Ok(self.intern(Op::Metadata(node), Type::Other, self.cursor.since(start)))
    }
}
