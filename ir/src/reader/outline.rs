//! The first pass: everything at the top level of a module. Function bodies are only stepped over.

use rustc_hash::FxHashMap;

use super::attributes::{AttributeGroups, FunctionAttributes};
use super::named_types::NamedTypes;
use super::signature::Signature;
use super::types::TypeReader;
use crate::error::{Fault, Result, quoted};
use crate::lines::BOM;
use crate::metadata::MetadataTable;
use crate::module::{self, Linkage};
use crate::syntax::words::{is_item_word, is_type_word};
use crate::syntax::{Cursor, Kind, Name, unquote};
use crate::{DataLayout, Global, GlobalId, GlobalKind, PromiseFlags, Type};

/// Where a function is defined.
pub(super) struct Definition {
    pub global: GlobalId,
    /// From after `define` to the end of the body.
    pub span: std::ops::Range<usize>,
    /// The brace that opens the body.
    pub body: usize,
}

/// A global variable, whose type can be laid out only once all named types are known.
struct PendingVariable {
    id: GlobalId,
    /// Where its type starts in the text.
    start: usize,
    /// Whether no other module can replace its definition.
    is_final: bool,
}

/// What the bodies of functions refer to.
#[derive(Default)]
pub(super) struct Outline<'s> {
    pub source: &'s str,
    pub layout: DataLayout,
    pub types: NamedTypes<'s>,
    pub groups: AttributeGroups,
    pub metadata: MetadataTable<'s>,
    pub globals: Vec<Global<'s>>,
    pub global_ids: FxHashMap<Name<'s>, GlobalId>,
    /// By global.
    pub signatures: Vec<Option<Box<Signature<'s>>>>,
    pub definitions: Vec<Definition>,
    /// The strings of `module asm`.
    pub assembly: Vec<&'s str>,
    has_layout: bool,
    variables: Vec<PendingVariable>,
    /// Globals that an initializer names before they are defined, and those that a signature names.
    awaited: Vec<&'s str>,
}

impl<'s> Outline<'s> {
    pub fn read(source: &'s str) -> Result<Self> {
        let mut outline = Self { source, ..Self::default() };
        let mut cursor = Cursor::new(source, source.len() - source.trim_start_matches(BOM).len());
        while !cursor.rest().is_empty() {
            outline.item(&mut cursor)?;
        }
        outline.resolve()?;
        Ok(outline)
    }

    fn resolve(&mut self) -> Result<()> {
        self.metadata.sort(self.source)?;
        self.types.lay_out(self.source, &self.layout)?;
        for name in &self.awaited {
            let id = self
                .global_ids
                .get(&Name::of_token(name))
                .ok_or_else(|| super::undefined(self.source, name, "global"))?;
            self.globals[id.index()].is_in_data = true;
        }
        for (signature, global) in self.signatures.iter_mut().zip(&self.globals) {
            let Some(signature) = signature else { continue };
            signature.attributes.include_groups(&self.groups);
            // A function of the maths library returns, though unoptimized IR does not say so.
            let takes_float = signature.parameters.first().is_some_and(|first| matches!(first.ty, Type::Float(_)));
            let is_library = global.body.is_none() && !signature.attributes.flags.contains(PromiseFlags::NO_BUILTIN);
            if takes_float && is_library && crate::is_math_function(&global.name) {
                signature.attributes.flags |= PromiseFlags::WILL_RETURN;
            }
        }
        for &PendingVariable { id, start, is_final } in &self.variables {
            let mut cursor = Cursor::new(self.source, start);
            let shape = TypeReader::new(&self.layout, Some(&self.types)).shape(&mut cursor)?;
            self.globals[id.index()].contents = shape.fixed(shape.stride()).map(|bytes| (cursor.since(start), bytes));
            if let GlobalKind::Variable { size, is_unsized, .. } = &mut self.globals[id.index()].kind {
                let declared = shape.fixed(shape.stride());
                *size = if is_final { declared } else { None };
                *is_unsized = !is_final && declared.is_none_or(|bytes| bytes == 0);
            }
        }
        Ok(())
    }

    /// Reads a signature again, now that named types are known.
    pub fn full_signature(&self, definition: &Definition) -> Result<Signature<'s>> {
        let mut types = TypeReader::new(&self.layout, Some(&self.types));
        let mut signature = Signature::read(&mut Cursor::new(self.source, definition.span.start), &mut types, true)?;
        signature.attributes.include_groups(&self.groups);
        Ok(signature)
    }

    fn item(&mut self, cursor: &mut Cursor<'s>) -> Result<()> {
        if let Some(id) = cursor.eat_node_id() {
            return self.metadata.define(id, cursor, &self.layout);
        }
        let at_start = *cursor;
        let token = cursor.token();
        let first = &self.source[token.span()];
        cursor.pass(first);
        match (token.kind, first) {
            (Kind::Metadata, _) => self.metadata.define_list(&first[1..], cursor, &self.layout),
            (Kind::Word, "define" | "declare") => self.function(cursor, first == "define"),
            (Kind::Global, _) => self.global(first, cursor),
            (Kind::Local, _) => {
                cursor.expect(b'=')?;
                cursor.expect_word("type")?;
                self.types.define(first, cursor, &self.layout)
            }
            (Kind::Word, "attributes") => self.attribute_group(cursor),
            (Kind::Word, "target") => self.target(cursor),
            (Kind::Word, "source_filename") => {
                cursor.expect(b'=')?;
                cursor.string().map(drop)
            }
            (Kind::Word, "module") => {
                cursor.expect_word("asm")?;
                cursor.skip_arguments()?;
                self.assembly.push(cursor.string()?);
                while cursor.is(Kind::Str) {
                    self.assembly.push(cursor.string()?);
                }
                Ok(())
            }
            (Kind::Word, "uselistorder" | "uselistorder_bb") => cursor.skip_use_list_order(),
            (Kind::Comdat, _) => {
                cursor.expect(b'=')?;
                cursor.expect_word("comdat")?;
                cursor.expect_kind(Kind::Word, "a kind of comdat").map(drop)
            }
            (Kind::Summary, _) => {
                cursor.expect(b'=')?;
                cursor.expect_kind(Kind::Label, "a kind of summary")?;
                if cursor.at(b'(') { cursor.skip_arguments() } else { cursor.skip_group() }
            }
            _ => Err(at_start.expected("`define`, `declare`, a global, a type, attributes or metadata")),
        }
    }

    fn target(&mut self, cursor: &mut Cursor<'s>) -> Result<()> {
        let is_triple = cursor.eat_word("triple");
        if !is_triple && !cursor.eat_word("datalayout") {
            return Err(cursor.expected("`triple` or `datalayout`"));
        }
        cursor.expect(b'=')?;
        let text = cursor.string()?;
        if is_triple {
            if !self.has_layout {
                self.layout = DataLayout::of_triple(text);
            }
        } else if !text.is_empty() {
            self.has_layout = true;
            self.layout = DataLayout::parse(text).map_err(|part| {
                Fault::at(self.source, part, format!("{} is malformed in a data layout", quoted(part)))
            })?;
        }
        Ok(())
    }

    fn attribute_group(&mut self, cursor: &mut Cursor<'s>) -> Result<()> {
        let number = cursor.eat_group().ok_or_else(|| cursor.expected("a group such as `#0`"))?;
        cursor.expect(b'=')?;
        cursor.expect(b'{')?;
        FunctionAttributes::read(self.groups.entry(number).or_default(), cursor, |_, word| is_item_word(word))?;
        cursor.expect(b'}')
    }

    fn add_global(&mut self, name: &'s str, kind: GlobalKind, linkage: Linkage) -> Result<GlobalId> {
        let id = GlobalId::new(self.globals.len());
        if self.global_ids.insert(Name::of_token(name), id).is_some() {
            return Err(super::redefinition(self.source, name));
        }
        self.globals.push(Global::new(unquote(&name[1..]), kind, linkage));
        self.signatures.push(None);
        Ok(id)
    }

    fn function(&mut self, cursor: &mut Cursor<'s>, has_body: bool) -> Result<()> {
        let start = cursor.start;
        let linkage = Linkage::of_word(cursor.word()).unwrap_or(Linkage::External);
        let definition = module::Definition::of_word(cursor.word());
        let signature = Signature::read(cursor, &mut TypeReader::new(&self.layout, None), has_body)?;
        let global = self.add_global(signature.name, GlobalKind::Function, linkage)?;
        self.awaited.extend(&signature.globals);
        self.globals[global.index()].debug_info = signature.subprogram;
        self.signatures[global.index()] = Some(Box::new(signature));
        if has_body {
            if !cursor.at(b'{') {
                return Err(cursor.expected("`{`"));
            }
            let body = cursor.start;
            cursor.skip_body()?;
            self.globals[global.index()].definition = definition;
            self.globals[global.index()].body = Some(self.definitions.len());
            self.definitions.push(Definition { global, span: start..cursor.taken, body });
        }
        Ok(())
    }

    fn global(&mut self, name: &'s str, cursor: &mut Cursor<'s>) -> Result<()> {
        cursor.expect(b'=')?;
        let mut initialized = true;
        let mut is_final = true;
        let mut is_thread_local = false;
        let linkage = Linkage::of_word(cursor.word()).unwrap_or(Linkage::External);
        let definition = module::Definition::of_word(cursor.word());
        let kind = loop {
            match cursor.word() {
                word @ ("global" | "constant") => {
                    break GlobalKind::Variable { constant: word != "global", size: None, is_unsized: false };
                }
                "alias" | "ifunc" => break GlobalKind::Alias,
                "external" | "extern_weak" => (initialized, is_final) = (false, false),
                "thread_local" => is_thread_local = true,
                "weak" | "linkonce" | "common" | "appending" => is_final = false,
                word if word.is_empty() || is_type_word(word) => {
                    return Err(cursor.expected("`global`, `constant`, `alias` or `ifunc`"));
                }
                _ => {}
            }
            cursor.advance();
            cursor.skip_arguments()?;
        };
        cursor.advance();
        let id = self.add_global(name, kind, linkage)?;
        self.globals[id.index()].is_thread_local = is_thread_local;
        let mut types = TypeReader::new(&self.layout, None);
        self.variables.push(PendingVariable { id, start: cursor.start, is_final });
        types.shape(cursor)?;
        if kind == GlobalKind::Alias {
            cursor.expect(b',')?;
            if cursor.word().is_empty() || is_type_word(cursor.word()) {
                types.shape(cursor)?;
            }
        }
        if initialized || kind == GlobalKind::Alias {
            self.globals[id.index()].definition = definition;
            cursor.visit_constant(|kind, text| {
                if kind == Kind::Global {
                    match self.global_ids.get(&Name::of_token(text)) {
                        Some(named) => self.globals[named.index()].is_in_data = true,
                        None => self.awaited.push(text),
                    }
                }
            })?;
        }
        self.global_properties(id, cursor)
    }

    /// Reads a tail such as `, section "s", align 4, !dbg !0 #1`.
    fn global_properties(&mut self, id: GlobalId, cursor: &mut Cursor<'s>) -> Result<()> {
        while cursor.eat(b',') {
            if cursor.is(Kind::Metadata) {
                let kind = cursor.take();
                if let Some(node) = cursor.skip_metadata()?
                    && kind == "!dbg"
                {
                    let global = &mut self.globals[id.index()];
                    match global.debug_info {
                        None => global.debug_info = Some(node),
                        Some(_) => global.more_debug_info.push(node),
                    }
                }
            } else {
                cursor.expect_kind(Kind::Word, "a property of a global")?;
                cursor.skip_arguments()?;
                if matches!(cursor.kind(), Kind::Str | Kind::Integer) {
                    cursor.advance();
                }
            }
        }
        FunctionAttributes::default().read(cursor, |at, word| at.starts_line() || is_item_word(word))
    }
}
