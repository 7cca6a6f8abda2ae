//! The variables and loop statements of the source program, as far as types and debug information tell of them.

use std::borrow::Cow;

use crate::debug::{LINK_LIMIT, field, number_field, string_field};
use crate::{BlockId, Function, GlobalId, Module, Op, ValueId};

/// The family of the source's language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// C or C++.
    C,
    /// Fortran.
    Fortran,
}

/// What a variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SourceType {
    /// A number or a truth value.
    Scalar,
    /// A pointer.
    Pointer,
    /// An array.
    Array,
    /// Any other.
    Other,
}

/// How a number of the source is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Number {
    /// Its size.
    pub bytes: u64,
    /// Whether it is a floating-point number.
    pub is_float: bool,
    /// Whether it has no negative values.
    pub is_unsigned: bool,
    /// Whether it is a `bool` or a `logical`.
    pub is_truth_value: bool,
}

/// A variable of the source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceVariable<'s> {
    /// Its name.
    pub name: Cow<'s, str>,
    /// What it is.
    pub ty: SourceType,
    /// The number that it is, points to or is an array of.
    pub number: Option<Number>,
    /// Its size, if that is a constant and it is reached through no descriptor.
    pub bytes: Option<u64>,
    /// The line of its declaration.
    pub line: u32,
    /// Whether it is declared in a function, as a `static` one may be too.
    pub is_in_function: bool,
    /// Whether it is in a module or a common block of Fortran.
    pub is_shared_by_procedures: bool,
    /// The text of its debug node.
    pub(crate) node: &'s str,
}

impl SourceVariable<'_> {
    /// Whether both come from one declaration.
    pub fn is_same_as(&self, other: &SourceVariable<'_>) -> bool {
        std::ptr::eq(self.node, other.node)
    }
}

/// Whether the source has no name for a variable. C++ calls those of a range `for` `__begin1` and so on.
pub(crate) fn is_hidden(variable: &str) -> bool {
    word(variable, "flags:").contains("Artificial") && word(variable, "name:") != "\"this\""
}

/// A loop of a function that was compiled with debug information and no optimization.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceLoop<'m, 's> {
    /// The language.
    pub language: Language,
    /// The line on which it starts.
    pub line: u32,
    /// The column at which it starts.
    pub column: u32,
    module: &'m Module<'s>,
    function: &'m Function<'s>,
    /// The scope of a `for` statement, in which its counter may be declared.
    head: Option<&'s str>,
    /// The scopes around the statement, innermost first.
    scopes: Vec<&'s str>,
}

pub(crate) fn word<'s>(node: &'s str, label: &str) -> &'s str {
    field(node, label).map_or("", |value| value.text())
}

/// The bytes of a row, a plane and so on of `[2 x [16 x [16 x double]]]`, which has `bytes` in all.
fn strides_of_type(mut text: &str, mut bytes: u64) -> Vec<u64> {
    let mut strides = Vec::new();
    while let Some((count, element)) = text.strip_prefix('[').and_then(|rest| rest.split_once(" x "))
        && element.starts_with('[')
        && let Some(stride) = count.parse().ok().and_then(|count| bytes.checked_div(count))
    {
        text = element;
        bytes = stride;
        strides.insert(0, stride);
    }
    strides
}

impl<'s> Module<'s> {
    /// The bytes of a row, a plane and so on, if a global, an `alloca` or an argument is declared as an array of arrays or
    /// a pointer to one. The program need not keep to them.
    pub fn declared_strides(&self, function: &Function<'s>, base: ValueId) -> Vec<u64> {
        let written = match &function[base].op {
            Op::Global(global) => self[*global].contents,
            Op::Alloca(alloca) => function[base].text.split_once("alloca ").map(|(_, ty)| ty).zip(alloca.element_size),
            _ => None,
        };
        let from_debug = || self.strides_of_variable(self.variable_node(function, base)?, self.language(function)?);
        let strides = written.map(|(text, bytes)| strides_of_type(text, bytes));
        strides.filter(|strides| !strides.is_empty()).or_else(from_debug).unwrap_or_default()
    }

    fn strides_of_variable(&self, variable: &'s str, language: Language) -> Option<Vec<u64>> {
        let mut ty = self.plain_type(variable, "type:")?;
        let is_pointer = word(ty, "tag:") == "DW_TAG_pointer_type";
        if is_pointer {
            ty = self.plain_type(ty, "baseType:")?;
        }
        let mut counts = self.subranges(ty)?.into_iter().map(|range| number_field(range, "count:")).collect::<Vec<_>>();
        if language == Language::C {
            counts.reverse();
        }
        counts.truncate(counts.len() - usize::from(!is_pointer));
        let element = u64::from(number_field(self.plain_type(ty, "baseType:")?, "size:")? / 8);
        let stride = |bytes: &mut u64, count: Option<u32>| {
            *bytes = bytes.checked_mul(count?.into())?;
            Some(*bytes)
        };
        Some(counts.into_iter().scan(element, stride).collect())
    }

    /// The dimensions of an array type; at least one.
    pub(crate) fn subranges(&self, ty: &'s str) -> Option<Vec<&'s str>> {
        if word(ty, "tag:") != "DW_TAG_array_type" {
            return None;
        }
        let ranges = self.metadata(field(ty, "elements:")?.node_id()?).filter(|ranges| !ranges.is_empty())?;
        ranges.iter().map(|range| Some(self.metadata.node(range.node()?)?.text)).collect()
    }

    /// The type in a field of a node, without its qualifiers and other names.
    pub(crate) fn plain_type(&self, node: &'s str, label: &str) -> Option<&'s str> {
        let is_alias = |ty: &str| {
            matches!(
                word(ty, "tag:"),
                "DW_TAG_typedef"
                    | "DW_TAG_const_type"
                    | "DW_TAG_restrict_type"
                    | "DW_TAG_volatile_type"
                    | "DW_TAG_atomic_type"
            )
        };
        let types =
            std::iter::successors(self.metadata.follow(node, label), |ty| self.metadata.follow(ty, "baseType:"));
        types.take(LINK_LIMIT).find(|ty| !is_alias(ty))
    }

    fn variable_node(&self, function: &Function<'s>, value: ValueId) -> Option<&'s str> {
        let Op::Global(global) = function[value].op else { return function.variable(value) };
        self.metadata.follow(self.metadata.node(self[global].debug_info?)?.text, "var:")
    }

    /// The family of the language that a function was written in, if its debug information says so.
    pub fn language(&self, function: &Function<'_>) -> Option<Language> {
        let unit = self.metadata.follow(self.metadata.node(self[function.global].debug_info?)?.text, "unit:")?;
        match word(unit, "language:").strip_prefix("DW_LANG_")? {
            name if name.starts_with("Fortran") => Some(Language::Fortran),
            name if name.starts_with("C_plus_plus") || name.trim_end_matches(char::is_numeric) == "C" => {
                Some(Language::C)
            }
            _ => None,
        }
    }

    /// The variable that a global, a stack slot or a Fortran argument is the address of, or that a value was put in.
    pub fn source_variable(&self, function: &Function<'s>, value: ValueId) -> Option<SourceVariable<'s>> {
        self.variable_of_node(self.variable_node(function, value)?)
    }

    pub(crate) fn variable_of_node(&self, node: &'s str) -> Option<SourceVariable<'s>> {
        if is_hidden(node) {
            return None;
        }
        let declared = self.plain_type(node, "type:")?;
        let ty = match self.subranges(declared) {
            Some(_) => SourceType::Array,
            None if word(declared, "tag:") == "DW_TAG_pointer_type" => SourceType::Pointer,
            None if declared.starts_with("!DIBasicType") => SourceType::Scalar,
            None => SourceType::Other,
        };
        let element = if ty == SourceType::Scalar { Some(declared) } else { self.plain_type(declared, "baseType:") };
        let number = element.filter(|element| element.starts_with("!DIBasicType")).and_then(|element| {
            let encoding = word(element, "encoding:");
            let bits = number_field(element, "size:")?;
            let is_truth_value = encoding == "DW_ATE_boolean";
            let is_unsigned = encoding.contains("unsigned") || is_truth_value;
            Some(Number {
                bytes: u64::from(bits / 8),
                is_float: encoding == "DW_ATE_float",
                is_unsigned,
                is_truth_value,
            })
        });
        let scope = self.metadata.follow(node, "scope:").unwrap_or_default();
        Some(SourceVariable {
            name: string_field(node, "name:")?,
            ty,
            number,
            bytes: self.size_of_type(declared),
            line: number_field(node, "line:").unwrap_or(0),
            is_in_function: scope.contains("DISubprogram(") || scope.contains("DILexicalBlock"),
            is_shared_by_procedures: scope.contains("DIModule(") || scope.contains("DICommonBlock("),
            node,
        })
    }

    /// The bytes of a type, if they are a constant and it is reached through no descriptor.
    fn size_of_type(&self, ty: &'s str) -> Option<u64> {
        let stated = |ty: &str| word(ty, "size:").parse::<u64>().ok().map(|bits| bits / 8);
        let Some(ranges) = self.subranges(ty) else { return stated(ty) };
        if field(ty, "dataLocation:").is_some() {
            return None;
        }
        // Flang states the extents of an array, and not its size.
        let from_extents = || {
            let element = stated(self.plain_type(ty, "baseType:")?)?;
            ranges.iter().try_fold(element, |bytes, range| bytes.checked_mul(word(range, "count:").parse().ok()?))
        };
        stated(ty).or_else(from_extents)
    }

    /// The names of the variables that a function's debug information lists, each as often as it is declared.
    pub fn variable_names(&self, function: &Function<'s>) -> Vec<Cow<'s, str>> {
        let mut nodes: Vec<&str> = function.variables.iter().map(|&(_, node)| node).collect();
        nodes.sort_by_key(|node| node.as_ptr());
        nodes.dedup_by_key(|node| node.as_ptr());
        nodes.into_iter().filter_map(|node| string_field(node, "name:")).collect()
    }

    /// Whether the debug information of a function says that it was optimized.
    pub fn is_optimized(&self, function: &Function<'_>) -> bool {
        let subprogram = self[function.global].debug_info.and_then(|node| self.metadata_text(node));
        subprogram.is_some_and(|text| text.contains("DISPFlagOptimized"))
    }

    /// The body that this module, or one that it was linked with, has for a function. The linker may replace it.
    pub fn body_of(&self, global: GlobalId) -> Option<&Function<'s>> {
        let defined = self[global].body.and_then(|position| self.functions.get(position));
        defined.or_else(|| self.imported.get(&global))
    }

    /// The statement of a loop that the branch at the end of `test` leaves. `None` if its function was optimized or has
    /// no debug information, or if the loop was inlined there.
    pub fn source_loop<'m>(&'m self, function: &'m Function<'s>, test: BlockId) -> Option<SourceLoop<'m, 's>> {
        let place = function[function.terminator(test)].location?;
        if self.is_optimized(function) || self.inlined_at(place).is_some() {
            return None;
        }
        let place = self.metadata.node(place)?.text;
        let (line, column) = (number_field(place, "line:")?, number_field(place, "column:")?);
        let language = self.language(function)?;
        let scopes =
            std::iter::successors(self.metadata.follow(place, "scope:"), |scope| self.metadata.follow(scope, "scope:"));
        let mut scopes: Vec<_> = scopes.take(LINK_LIMIT).collect();
        let is_of_statement = |scope: &&&str| {
            language == Language::C
                && scope.contains("DILexicalBlock(")
                && (number_field(scope, "line:"), number_field(scope, "column:")) == (Some(line), Some(column))
        };
        let of_statement = scopes.iter().take_while(is_of_statement).count();
        let head = scopes.drain(..of_statement).next_back();
        Some(SourceLoop { language, line, column, module: self, function, head, scopes })
    }
}

impl<'s> SourceLoop<'_, 's> {
    /// Whether an instruction before the loop belongs to its statement, or to a call there that was inlined. In C that is
    /// the first clause of the `for`; in Fortran it is the start, the bound and the step.
    pub fn is_in_header(&self, instruction: ValueId) -> bool {
        let metadata = &self.module.metadata;
        let outermost = self.module.calls_around(self.function[instruction].location).last();
        let Some(place) = outermost.and_then(|place| self.module.metadata_text(place)) else { return false };
        match self.language {
            Language::C => {
                metadata.follow(place, "scope:").zip(self.head).is_some_and(|(scope, head)| std::ptr::eq(scope, head))
            }
            Language::Fortran => {
                (number_field(place, "line:"), number_field(place, "column:")) == (Some(self.line), Some(self.column))
            }
        }
    }

    /// Whether a variable is declared in the statement, or in a function that was inlined there.
    pub fn declares(&self, variable: &SourceVariable<'s>) -> bool {
        variable.node.contains("DILocalVariable(") && self.depth(variable.node).is_none()
    }

    /// Whether the variable's name stands for it just before the statement.
    pub fn sees(&self, variable: &SourceVariable<'s>) -> bool {
        // A name in a namespace, a class, a module or a common block may be written in some other way, or mean another.
        let metadata = &self.module.metadata;
        let is_in_this_file = || metadata.follow(variable.node, "file:") == metadata.follow(self.scopes[0], "file:");
        let is_at_file_scope =
            metadata.follow(variable.node, "scope:").is_some_and(|scope| scope.contains("DICompileUnit("))
                && field(variable.node, "declaration:").is_none()
                && self.language == Language::C
                && !self.scopes.is_empty()
                && (!is_in_this_file() || number_field(variable.node, "line:").is_some_and(|line| line <= self.line));
        let Some(depth) = self.depth(variable.node).or(is_at_file_scope.then_some(usize::MAX)) else { return false };
        let hides = |other: &'s str| {
            !std::ptr::eq(other, variable.node)
                && self.depth(other).is_some_and(|other_depth| other_depth < depth)
                && string_field(other, "name:").as_ref() == Some(&variable.name)
        };
        !self.function.variables.iter().any(|&(_, other)| hides(other))
    }

    /// How many scopes out a variable is declared, if that is before the statement.
    fn depth(&self, variable: &'s str) -> Option<usize> {
        let scope = self.module.metadata.follow(variable, "scope:")?;
        let is_before = self.language == Language::Fortran
            || number_field(variable, "line:").is_some_and(|line| line <= self.line)
            || word(variable, "flags:").contains("ObjectPointer");
        if !is_before {
            return None;
        }
        self.scopes.iter().position(|&around| std::ptr::eq(around, scope))
    }
}
