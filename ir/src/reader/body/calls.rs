//! Reads calls, and gathers what their sites, callees and LLVM's definitions promise.

use smallvec::SmallVec;

use super::Body;
use super::instructions::Typed;
use crate::error::{Result, quoted};
use crate::reader::attributes::{FunctionAttributes, WrittenAttributes};
use crate::reader::intrinsics::Intrinsic;
use crate::syntax::Kind;
use crate::syntax::words::{is_constant_word, is_opcode, is_type_word};
use crate::{
    AliasTags, Call, CallAttributes, Flags, List, MemoryEffects, ModRef, Op, ParamAttributes, ParamFlags, PromiseFlags,
    Type, ValueId,
};

type ArgumentTypes = SmallVec<[Type; 8]>;

pub(super) fn call_of<'s>(callee: ValueId) -> Box<Call<'s>> {
    Box::new(Call {
        callee,
        callee_name: None,
        args: List::default(),
        bundle_operands: List::default(),
        attributes: CallAttributes::default(),
        flags: Flags::empty(),
        tags: AliasTags::default(),
        successors: List::default(),
    })
}

impl<'s> Body<'_, 's> {
    pub(super) fn call(&mut self, opcode: &str) -> Result<Typed<'s>> {
        let flags = self.flags()?;
        let mut result = WrittenAttributes::default();
        result.read(&mut self.cursor, |word| is_type_word(word) || word == "addrspace")?;
        let address_space = self.types.address_space(&mut self.cursor)?;
        let ty = self.types.shape(&mut self.cursor)?.ty;
        let at_callee = self.cursor;
        let mut call =
            call_of(self.operand(Type::Ptr(address_space.unwrap_or(self.outline.layout.program_address_space)))?);
        call.callee_name =
            at_callee.is(Kind::Global).then(|| self.cursor.since(at_callee.start)[1..].trim_matches('"'));
        call.flags = flags;
        call.attributes.result = result.on(ty);
        let types = self.arguments(&mut call)?;
        self.debug_call(&call);

        let mut site = FunctionAttributes::default();
        site.read(&mut self.cursor, |at, word| at.starts_line() || word == "to" || is_opcode(word))?;
        site.include_groups(&self.outline.groups);
        let bundle_access = self.bundles(&mut call)?;
        if !self.include_callee(&mut call, ty, &types, bundle_access) {
            return Err(at_callee.fault(format!("the types of this call do not fit {}", quoted(at_callee.text()))));
        }
        include_site(&mut call.attributes, &site);
        if call.callee_name.is_some_and(returns_twice) {
            call.attributes.flags |= PromiseFlags::RETURNS_TWICE;
        }

        if opcode != "call" {
            self.cursor.expect_word("to")?;
            let mut successors = vec![self.label()?];
            if opcode == "invoke" {
                self.cursor.expect_word("unwind")?;
                successors.push(self.label()?);
            } else {
                self.labels(&mut successors)?;
            }
            call.successors = List::new(successors);
        }
        Ok((Op::Call(call), ty))
    }

    fn arguments(&mut self, call: &mut Call<'s>) -> Result<ArgumentTypes> {
        let mut types = ArgumentTypes::new();
        let mut params = SmallVec::<[ParamAttributes; 8]>::new();
        let mut values = SmallVec::<[ValueId; 8]>::new();
        self.cursor.expect(b'(')?;
        let mut first = true;
        while self.cursor.next_item(b')', &mut first)? {
            let mut written = WrittenAttributes::default();
            let (value, ty) = if self.cursor.eat_word("...") {
                continue;
            } else if self.cursor.eat_word("metadata") {
                (self.metadata_operand()?, Type::Other)
            } else {
                let ty = self.value_type()?;
                written.read(&mut self.cursor, is_constant_word)?;
                (self.operand(ty)?, ty)
            };
            values.push(value);
            params.push(written.on(ty));
            types.push(ty);
        }
        call.args = List::copied(&values);
        call.attributes.params = params.into_iter().collect();
        Ok(types)
    }

    /// Reads operand bundles, and returns what they may do to any memory.
    fn bundles(&mut self, call: &mut Call<'s>) -> Result<ModRef> {
        let mut access = ModRef::empty();
        if !self.cursor.eat(b'[') {
            return Ok(access);
        }
        let mut operands = Vec::new();
        let mut first = true;
        while self.cursor.next_item(b']', &mut first)? {
            access |= match self.cursor.string()? {
                "ptrauth" | "kcfi" | "convergencectrl" => ModRef::empty(),
                "deopt" | "funclet" => ModRef::READ,
                _ => ModRef::all(),
            };
            self.cursor.expect(b'(')?;
            self.operand_list(b')', &mut operands)?;
        }
        call.bundle_operands = List::new(operands);
        Ok(access)
    }

    /// Adds the callee's promises, less those that bundles break. False if it is an intrinsic that the types do not fit.
    fn include_callee(&self, call: &mut Call<'s>, result: Type, arguments: &[Type], bundle_access: ModRef) -> bool {
        let params = if bundle_access.is_empty() { &[] } else { &call.attributes.params[..] };
        let site_flags: Vec<ParamFlags> = params.iter().map(|param| param.flags).collect();
        let intrinsic = call.intrinsic();
        let attributes = &mut call.attributes;
        if let Op::Global(global) = self.function[call.callee].op
            && let Some(signature) = &self.outline.signatures[global.index()]
        {
            if signature.accepts(result, arguments) {
                attributes.flags = signature.attributes.flags;
                attributes.memory = signature.attributes.memory;
                attributes.result.include(&signature.result_attributes);
                for (param, parameter) in attributes.params.iter_mut().zip(&signature.parameters) {
                    param.include(&parameter.attributes);
                }
            } else {
                attributes.flags = signature.attributes.flags & (PromiseFlags::RETURNS_TWICE | PromiseFlags::STRICT_FP);
            }
        }
        if intrinsic.and_then(Intrinsic::named).is_some_and(|known| !known.apply(result, arguments, attributes)) {
            return false;
        }
        // The bundles of `llvm.assume` only state facts.
        if !bundle_access.is_empty() && intrinsic != Some("assume") {
            attributes.memory = attributes.memory.union(MemoryEffects::uniform(bundle_access));
            let mut broken = ParamFlags::NO_READ;
            broken.set(ParamFlags::NO_WRITE, bundle_access.contains(ModRef::WRITE));
            for (param, at_site) in attributes.params.iter_mut().zip(site_flags) {
                param.flags = (param.flags - broken) | at_site;
            }
        }
        true
    }
}

/// Whether a function of the C library with this name returns twice. Compilers do not always say so in freestanding code.
fn returns_twice(name: &str) -> bool {
    matches!(
        name.trim_start_matches('_'),
        "setjmp" | "setjmp3" | "setjmpex" | "sigsetjmp" | "savectx" | "vfork" | "getcontext" | "swapcontext"
    )
}

fn include_site(attributes: &mut CallAttributes, site: &FunctionAttributes) {
    if site.builtin {
        attributes.flags -= PromiseFlags::NO_BUILTIN;
    }
    attributes.flags |= site.flags;
    attributes.memory = attributes.memory.intersection(site.memory);
    // The call itself reads a `byval` argument, and the callee's attributes speak only of its copy.
    for param in attributes.params.iter_mut().filter(|param| param.flags.contains(ParamFlags::BY_VALUE)) {
        param.flags = (param.flags - ParamFlags::NO_READ) | ParamFlags::NO_WRITE | ParamFlags::NO_CAPTURE;
        attributes.memory.arguments |= ModRef::READ;
    }
}
