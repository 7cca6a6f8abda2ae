//! The front end for modules of the [`llvm_ir`] crate, and for bitcode of LLVM 19 and older.
//!
//! A [`Module`](crate::Module) borrows from text, so [`to_text`] and [`disassemble`] give text for
//! [`parse`](crate::parse).
//!
//! ```
//! use depan_ir::llvm::{llvm_ir, to_text};
//!
//! let theirs = llvm_ir::Module::from_ir_str("define i32 @first(ptr %a) { %x = load i32, ptr %a \n ret i32 %x }")?;
//! let text = to_text(&theirs)?;
//! assert_eq!(depan_ir::parse(&text)?.functions[0].name, "first");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # What is lost
//!
//! [`disassemble`] loses nothing. `llvm-ir` keeps only part of a module, so the text of [`to_text`] promises less than
//! the original did, and answers may be looser.
//!
//! | `llvm-ir` does not keep | In the text |
//! |---|---|
//! | `disjoint`, `nneg`, flags of `trunc`, GEP flags other than `inbounds`, fast-math flags | Absent |
//! | TBAA, alias scopes, ranges, `mustprogress`, `readonly` arguments, names of source variables | Absent |
//! | The attributes of a declared function | It is `nobuiltin`; `setjmp` and its kin return twice |
//! | Whether the loader may replace a function | Each that other modules can name is `weak`, so no call is known by its body |
//! | Integer constants past 64 bits, and the element type of a constant GEP | Unknown values and offsets |
//! | The targets of `callbr`, `switch` cases past 64 bits, the numbers of unnamed functions | An [`Error`] |
//! | Operand bundles | Absent; a function with a garbage collector is an [`Error`] |
//!
//! `llvm-ir` shows no trace of a bundle, so [`to_text`] requires of its argument that no call gets a pointer only through
//! one, as the `"deopt"` of a just-in-time compiler may. Clang, flang and rustc emit no such call. [`disassemble`] has no
//! such requirement.

mod attributes;
mod instructions;
mod operands;
mod spelling;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use indexmap::IndexSet;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use itertools::Itertools;
pub use llvm_ir;
use llvm_ir::function::FunctionDeclaration;
use llvm_ir::module::{GlobalVariable, Linkage};
use llvm_ir::types::NamedStructDef;
use llvm_ir::{DebugLoc, Function, HasDebugLoc, Module, Name, TypeRef};
use rustc_hash::FxHashMap;
use spelling::{global, identifier, local, string, type_name};

/// Why a module cannot be converted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// LLVM 19 refused the bitcode.
    #[error("LLVM 19 cannot read it: {0}")]
    Unreadable(String),
    /// `llvm-ir` panicked, as it does on constructs that it does not know. The panic hook has run.
    #[error("the llvm-ir crate failed on it: {0}")]
    Panicked(String),
    /// `llvm-ir` loses something that a sound answer needs.
    #[error("the llvm-ir crate does not keep {0}")]
    Incomplete(&'static str),
}

/// The text of bitcode, as LLVM 19 prints it.
///
/// LLVM runs in this process and trusts its input, so it may abort on damaged bitcode.
///
/// # Errors
///
/// If LLVM cannot read it.
pub fn disassemble(bitcode: &[u8]) -> Result<String, Error> {
    let context = Context::create();
    // The reader of any IR returns errors on which that of bitcode alone has LLVM end the process.
    let module = context.create_module_from_ir(MemoryBuffer::create_from_memory_range_copy(bitcode, "bitcode"));
    let module = module.map_err(|error| Error::Unreadable(first_line(&error.to_string_lossy())))?;
    Ok(module.print_to_string().to_string_lossy().into_owned())
}

/// Writes a module as text for [`parse`](crate::parse). The text is meant for analysis, and is no program to run.
///
/// # Errors
///
/// If the module holds something that `llvm-ir` does not keep enough of, or on which it panics.
pub fn to_text(module: &Module) -> Result<String, Error> {
    catch_unwind(AssertUnwindSafe(|| Writer::new(module).module())).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Err(Error::Panicked(first_line(message.unwrap_or_default())))
    })
}

fn first_line(message: &str) -> String {
    message.lines().next().unwrap_or_default().to_owned()
}

struct Writer<'m> {
    module: &'m Module,
    variables: FxHashMap<&'m Name, &'m GlobalVariable>,
    /// The type of what each global in use holds. `llvm-ir` has it only where the global is used.
    used_globals: BTreeMap<&'m Name, &'m TypeRef>,
    /// Instructions for the start of the current function, which stand for constants that cannot be written.
    stand_ins: Vec<String>,
    /// Each is the metadata node of its index.
    locations: IndexSet<&'m DebugLoc>,
}

impl<'m> Writer<'m> {
    fn new(module: &'m Module) -> Self {
        let variables = module.global_vars.iter().map(|variable| (&variable.name, variable)).collect();
        Self { module, variables, used_globals: BTreeMap::new(), stand_ins: Vec::new(), locations: IndexSet::new() }
    }

    fn module(mut self) -> Result<String, Error> {
        let module = self.module;
        let defined = module.functions.iter().map(|function| &function.name);
        if defined.chain(module.func_declarations.iter().map(|function| &function.name)).any(String::is_empty) {
            return Err(Error::Incomplete("the numbers of functions without a name"));
        }
        let mut lines = vec![
            format!("source_filename = {}", string(&module.source_file_name)),
            format!("target datalayout = {}", string(&module.data_layout.layout_str)),
        ];
        lines.extend(module.target_triple.iter().map(|triple| format!("target triple = {}", string(triple))));
        lines.extend(module.types.all_struct_names().sorted().map(|name| match module.types.named_struct_def(name) {
            Some(NamedStructDef::Defined(body)) => format!("%{} = type {}", identifier(name), type_name(body)),
            _ => format!("%{} = type opaque", identifier(name)),
        }));
        for function in &module.functions {
            lines.extend(self.definition(function)?);
        }
        // Initializers are not written, and one may hold the address of a function.
        let addresses =
            module.functions.iter().map(|function| format!("ptr @{}", identifier(&function.name))).join(", ");
        lines.push(format!("@llvm.depan.used = appending global [{} x ptr] [{addresses}]", module.functions.len()));
        lines.extend(module.func_declarations.iter().map(declaration));
        lines.push(format!("declare void {}(...)", operands::UNKNOWN));
        lines.extend(self.used_globals.iter().filter_map(|(name, ty)| Some(variable(self.variables.get(name)?, ty))));
        let aliases = module.global_aliases.iter().map(|alias| &alias.name);
        let aliases = aliases.chain(module.global_ifuncs.iter().map(|ifunc| &ifunc.name));
        lines.extend(aliases.map(|name| format!("{} = alias i8, ptr undef", global(name))));
        lines.extend(self.locations.iter().enumerate().map(|(node, place)| {
            let scope = format!("!DILexicalBlockFile(file: !DIFile(filename: {}))", string(&place.filename));
            format!("!{node} = !DILocation(line: {}, column: {}, scope: {scope})", place.line, place.col.unwrap_or(0))
        }));
        Ok(lines.join("\n"))
    }

    fn definition(&mut self, function: &'m Function) -> Result<Vec<String>, Error> {
        if function.garbage_collector_name.is_some() {
            return Err(Error::Incomplete("the operand bundles that go with a garbage collector"));
        }
        let parameters = function.parameters.iter().map(|parameter| {
            let promises = attributes::of_value(&parameter.attributes);
            format!("{} {promises}{}", type_name(&parameter.ty), local(&parameter.name))
        });
        let mut lines = vec![format!(
            "define {} {}{} @{}({}){}{} {{",
            if is_local(function.linkage) { "internal" } else { "weak" },
            attributes::of_value(&function.return_attributes),
            type_name(&function.return_type),
            identifier(&function.name),
            spelling::parameter_list(parameters, function.is_var_arg),
            attributes::of_function(&function.function_attributes),
            self.location(" ", function),
        )];
        for block in &function.basic_blocks {
            lines.push(format!("{}:", spelling::name(&block.name)));
            for instruction in &block.instrs {
                let result = instruction.try_get_result().map(spelling::assignment).unwrap_or_default();
                lines.push(format!("  {result}{}{}", self.instruction(instruction), self.location(", ", instruction)));
            }
            lines.push(format!("  {}{}", self.terminator(&block.term)?, self.location(", ", &block.term)));
        }
        // After the header and the label of the entry.
        lines.splice(2..2, self.stand_ins.drain(..));
        lines.push("}".into());
        Ok(lines)
    }

    fn location(&mut self, separator: &str, item: &'m impl HasDebugLoc) -> String {
        let node = item.get_debug_loc().as_ref().map(|place| self.locations.insert_full(place).0);
        node.map(|node| format!("{separator}!dbg !{node}")).unwrap_or_default()
    }
}

fn declaration(function: &FunctionDeclaration) -> String {
    let parameters = function
        .parameters
        .iter()
        .map(|parameter| format!("{} {}", type_name(&parameter.ty), attributes::of_value(&parameter.attributes)));
    format!(
        "declare {}{} @{}({}) {}",
        attributes::of_value(&function.return_attributes),
        type_name(&function.return_type),
        identifier(&function.name),
        spelling::parameter_list(parameters, function.is_var_arg),
        attributes::of_declaration(&function.name),
    )
}

fn is_local(linkage: Linkage) -> bool {
    matches!(linkage, Linkage::Private | Linkage::Internal)
}

fn variable(variable: &GlobalVariable, contents: &TypeRef) -> String {
    use Linkage::{External, Internal, LinkOnceODR, Private, WeakODR};
    let is_final = matches!(variable.linkage, Private | Internal | External | LinkOnceODR | WeakODR);
    let (linkage, initializer) = if !is_final || variable.initializer.is_none() {
        ("external", "")
    } else if is_local(variable.linkage) {
        ("internal", "undef")
    } else {
        ("", "undef")
    };
    let kind = if variable.is_constant { "constant" } else { "global" };
    let (name, space) = (global(&variable.name), variable.addr_space);
    format!("{name} = {linkage} addrspace({space}) {kind} {} {initializer}", type_name(contents))
}
