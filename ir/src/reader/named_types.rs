//! The module's `%name = type ...` definitions, which may use each other in any order.

use rustc_hash::FxHashMap;

use super::shape::{Member, Shape};
use super::types::TypeReader;
use crate::error::{Fault, Result, quoted};
use crate::syntax::{Cursor, Name};
use crate::{DataLayout, Type};

#[derive(Default)]
pub(super) struct NamedTypes<'s> {
    pub indices: FxHashMap<Name<'s>, usize>,
    /// `None` until laid out.
    pub shapes: Vec<Option<Shape>>,
    pub members: Vec<Member>,
    /// Each name as written, and where its type starts.
    definitions: Vec<(&'s str, usize)>,
}

impl<'s> NamedTypes<'s> {
    /// Notes the definition of `name`, whose type comes next.
    pub fn define(&mut self, name: &'s str, cursor: &mut Cursor<'s>, layout: &DataLayout) -> Result<()> {
        if self.indices.insert(Name::of_token(name), self.shapes.len()).is_some() {
            return Err(super::redefinition(cursor.source, name));
        }
        self.definitions.push((name, cursor.start));
        if cursor.eat_word("opaque") {
            self.shapes.push(Some(Shape::without_size(Type::Aggregate)));
        } else {
            self.shapes.push(None);
            TypeReader::new(layout, None).shape(cursor)?;
        }
        Ok(())
    }

    /// Lays out every type after those that it holds. Each definition is read at most twice.
    pub fn lay_out(&mut self, source: &'s str, layout: &DataLayout) -> Result<()> {
        let mut waiting = vec![false; self.shapes.len()];
        let mut stack: Vec<usize> = (0..self.shapes.len()).rev().collect();
        while let Some(index) = stack.pop() {
            if self.shapes[index].is_some() {
                continue;
            }
            let (name, start) = self.definitions[index];
            let mut reader = TypeReader::new(layout, Some(self));
            let shape = reader.shape(&mut Cursor::new(source, start))?;
            let TypeReader { members, awaited, .. } = reader;
            if awaited.is_empty() {
                self.members.extend(members);
                self.shapes[index] = Some(shape);
            } else if std::mem::replace(&mut waiting[index], true) {
                return Err(Fault::at(source, name, format!("the type {} contains itself", quoted(name))));
            } else {
                stack.push(index);
                stack.extend(awaited);
            }
        }
        Ok(())
    }
}
