//! Reads the definitions of metadata nodes.

use std::ops::Range;

use super::types::TypeReader;
use crate::error::{Fault, Result};
use crate::metadata::{MetadataNode, MetadataTable};
use crate::syntax::{Cursor, Kind};
use crate::{DataLayout, IntConstant, MetadataId, MetadataOperand, Type};

impl<'s> MetadataTable<'s> {
    /// Reads from the `=` after `!12`.
    pub(super) fn define(&mut self, id: MetadataId, cursor: &mut Cursor<'s>, layout: &DataLayout) -> Result<()> {
        let (text, operands) = self.read_node(cursor, layout)?;
        self.nodes.push(MetadataNode { id, text, operands });
        Ok(())
    }

    /// Reads from the `=` after `!name`.
    pub(super) fn define_list(&mut self, name: &'s str, cursor: &mut Cursor<'s>, layout: &DataLayout) -> Result<()> {
        let first = self.operands.len();
        self.read_node(cursor, layout)?;
        self.named.entry(name).or_default().extend(self.operands.drain(first..).filter_map(MetadataOperand::node));
        Ok(())
    }

    /// Reads a node, and returns its text and, if it is a tuple, the operands that it added.
    #[inline(always)]
    fn read_node(&mut self, cursor: &mut Cursor<'s>, layout: &DataLayout) -> Result<(&'s str, Option<Range<u32>>)> {
        cursor.expect(b'=')?;
        cursor.eat_word("distinct");
        let start = cursor.start;
        let first = self.operands.len();
        let is_tuple = cursor.eat(b'!');
        if is_tuple {
            cursor.expect(b'{')?;
            let mut first = true;
            while cursor.next_item(b'}', &mut first)? {
                self.operands.push(operand(cursor, layout)?);
            }
        } else {
            cursor.skip_metadata()?;
        }
        Ok((cursor.since(start), is_tuple.then_some(first as u32..self.operands.len() as u32)))
    }

    pub(super) fn sort(&mut self, source: &str) -> Result<()> {
        if self.nodes.is_sorted_by(|first, second| first.id < second.id) {
            return Ok(());
        }
        self.nodes.sort_by_key(|node| node.id);
        match self.nodes.array_windows().find(|[first, second]| first.id == second.id) {
            Some([_, node]) => Err(Fault::at(source, node.text, format!("`!{}` is defined twice", node.id.index()))),
            None => Ok(()),
        }
    }
}

fn operand<'s>(cursor: &mut Cursor<'s>, layout: &DataLayout) -> Result<MetadataOperand<'s>> {
    if cursor.at(b'!') && cursor.peek().is(Kind::Str) {
        cursor.advance();
        return Ok(MetadataOperand::Str(cursor.string()?));
    }
    if cursor.at(b'!') || cursor.is(Kind::Metadata) {
        return Ok(cursor.skip_metadata()?.map_or(MetadataOperand::Other, MetadataOperand::Node));
    }
    if cursor.eat_word("null") {
        return Ok(MetadataOperand::Other);
    }
    let value = match TypeReader::new(layout, None).value_type(cursor)? {
        Type::Int(width) => IntConstant::parse(cursor.text(), width).and_then(|constant| constant.to_i64()),
        _ => None,
    };
    cursor.skip_constant()?;
    Ok(value.map_or(MetadataOperand::Other, MetadataOperand::Int))
}
