//! Reads the definitions of metadata nodes.

use super::cursor::Cursor;
use super::lexer::Kind;
use super::outline::skip_constant;
use super::types::TypeReader;
use crate::error::{Fault, Result};
use crate::metadata::{MetadataNode, MetadataTable};
use crate::{DataLayout, IntConstant, MetadataOperand, Type};

impl<'s> MetadataTable<'s> {
    /// Reads from the `=` after the name at `name`.
    pub(super) fn define(&mut self, name: Cursor<'s>, cursor: &mut Cursor<'s>, layout: &DataLayout) -> Result<()> {
        cursor.expect(b'=')?;
        cursor.eat_word("distinct");
        let (start, first) = (cursor.start, self.operands.len());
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
        if let Some(id) = name.node_id() {
            let operands = is_tuple.then_some(first as u32..self.operands.len() as u32);
            self.nodes.push(MetadataNode { id, text: cursor.since(start), operands });
        } else {
            let nodes = self.operands.drain(first..).filter_map(MetadataOperand::node);
            self.named.entry(&name.text()[1..]).or_default().extend(nodes);
        }
        Ok(())
    }

    pub(super) fn sort(&mut self, source: &str) -> Result<()> {
        self.nodes.sort_by_key(|node| node.id);
        self.nodes.shrink_to_fit();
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
    skip_constant(cursor, |_, _| ())?;
    Ok(value.map_or(MetadataOperand::Other, MetadataOperand::Int))
}
