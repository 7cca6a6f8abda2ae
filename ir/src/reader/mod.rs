//! Reads text into a [`Module`]: the top level first, then each function body by itself.

mod attributes;
mod body;
mod foreign;
mod intrinsics;
mod metadata;
mod named_types;
mod outline;
mod shape;
mod signature;
mod types;
mod verify;

use rayon::prelude::*;

pub use foreign::describe_foreign;
use outline::{Definition, Outline};

use crate::error::{Fault, Result, quoted};
use crate::module::Linkage;
use crate::syntax::{Cursor, Name, unquote};
use crate::{Function, Global, GlobalId, GlobalKind, Module, Op, ParseError, ValueId, limits};

/// Below this many bytes of function bodies, starting threads costs more than it saves.
const PARALLEL_SIZE: usize = 256 << 10;

/// Reads and checks a module, and promotes its stack slots to SSA values.
///
/// Large modules are read on rayon's current thread pool.
///
/// # Errors
///
/// If the text is not valid IR or is past one of the [`limits`].
pub fn parse(text: &str) -> std::result::Result<Module<'_>, ParseError> {
    read_module(text).map_err(|fault| fault.locate(text))
}

fn read_module(source: &str) -> Result<Module<'_>> {
    if source.len() > limits::TEXT_SIZE {
        return Err(Fault::new(0..0, format!("a module may have at most {} bytes", limits::TEXT_SIZE)));
    }
    let mut outline = Outline::read(source).map_err(|fault| match describe_foreign(source.as_bytes()) {
        Some(description) => Fault::new(0..0, format!("expected LLVM IR text, found {description}")),
        None => fault,
    })?;
    let read = |definition| read_function(&outline, definition);
    let size: usize = outline.definitions.iter().map(|definition| definition.span.len()).sum();
    // All results are kept, so that the error is the first in the text however the threads ran.
    let results: Vec<_> = if size < PARALLEL_SIZE || outline.definitions.len() == 1 {
        outline.definitions.iter().map(read).collect()
    } else {
        outline.definitions.par_iter().map(read).collect()
    };
    let declare = |result: Result<_>| {
        let (mut function, undeclared): (_, Vec<_>) = result?;
        declare_intrinsics(&mut outline, &mut function, &undeclared);
        Ok(function)
    };
    let functions = results.into_iter().map(declare).collect::<Result<_>>()?;
    let Outline { layout, globals, metadata, assembly, .. } = outline;
    let mut module = Module {
        layout,
        globals,
        functions,
        metadata: metadata.into(),
        assembly,
        imported: Default::default(),
        is_linked: false,
        enders: Default::default(),
    };
    module.note_interposition();
    crate::fortran::add_promises(&mut module);
    crate::program::note_aliases_in_assembly(std::slice::from_mut(&mut module));
    crate::program::learn_from_callers(std::slice::from_mut(&mut module), false);
    Ok(module)
}

/// Returns the function, and its values that name intrinsics without a declaration.
fn read_function<'s>(outline: &Outline<'s>, definition: &Definition) -> Result<(Function<'s>, Vec<ValueId>)> {
    // A stray quote is the likely cause of whatever else went wrong.
    let stray_quote = || Cursor::new(outline.source, definition.body).skip_to_match(b'}').err();
    let body::Unchecked { mut function, uses, undeclared_intrinsics } =
        body::read(outline, definition).map_err(|fault| stray_quote().unwrap_or(fault))?;
    let skeleton = function.skeleton();
    verify::verify(outline.source, &mut function, &skeleton, &uses)?;
    crate::promote::promote(&mut function, &outline.source[definition.span.clone()], &skeleton);
    function.add_vscale_if_used();
    function.values.shrink_to_fit();
    Ok((function, undeclared_intrinsics))
}

fn declare_intrinsics<'s>(outline: &mut Outline<'s>, function: &mut Function<'s>, undeclared: &[ValueId]) {
    for id in undeclared {
        let value = &mut function.values[id.index()];
        value.op = Op::Global(*outline.global_ids.entry(Name::of_token(value.text)).or_insert_with(|| {
            outline.globals.push(Global::new(unquote(&value.text[1..]), GlobalKind::Function, Linkage::External));
            GlobalId::new(outline.globals.len() - 1)
        }));
    }
}

fn redefinition(source: &str, name: &str) -> Fault {
    Fault::at(source, name, format!("{} is defined twice", quoted(name)))
}

fn undefined(source: &str, name: &str, what: &str) -> Fault {
    Fault::at(source, name, format!("the {what} {} is never defined", quoted(name)))
}
