//! A module with its text, and the facts about the text that the parser does not keep.

use std::sync::OnceLock;

use depan_ir::Module;
use depan_ir::text::{Name, TokenKind, tokens};
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub(crate) struct ModuleText<'m, 's> {
    pub text: &'s str,
    pub module: &'m Module<'s>,
    /// How the lines of the text end.
    pub newline: &'static str,
    survey: OnceLock<Survey<'s>>,
}

/// What takes a pass over all tokens to find out.
#[derive(Default)]
struct Survey<'s> {
    type_names: FxHashSet<Name<'s>>,
    has_use_list_orders: bool,
    triple: Option<&'s str>,
    data_layout: &'s str,
    /// Each value of the attribute `target-features`.
    feature_lists: Vec<&'s str>,
}

impl<'m, 's> ModuleText<'m, 's> {
    pub fn new(text: &'s str, module: &'m Module<'s>) -> Self {
        let after_first_line = text.find(['\r', '\n']).map_or("", |end| &text[end..]);
        let newline = ["\r\n", "\r"].into_iter().find(|ending| after_first_line.starts_with(ending)).unwrap_or("\n");
        Self { text, module, newline, survey: OnceLock::new() }
    }

    /// The width of a machine word, which is taken to be that of a pointer.
    pub fn word_bits(&self) -> u32 {
        self.module.layout.pointer_width(0)
    }

    pub fn triple(&self) -> Option<&'s str> {
        self.survey().triple.filter(|triple| !triple.is_empty())
    }

    /// Whether an `alloca` gives a pointer into another address space than the usual one.
    pub fn has_separate_stack(&self) -> bool {
        self.survey().data_layout.split('-').any(|part| part.starts_with('A') && part != "A0")
    }

    /// Whether the module lists the features of its target, and each list has this one.
    pub fn has_feature(&self, feature: &str) -> bool {
        let lists = &self.survey().feature_lists;
        !lists.is_empty() && lists.iter().all(|list| list.split(',').contains(&feature))
    }

    /// Whether the target is known to have no instruction that fuses a product with a sum.
    pub fn never_fuses(&self) -> bool {
        let lists = &self.survey().feature_lists;
        let is_x86 = self.triple().is_some_and(|triple| triple.starts_with("x86_64"));
        is_x86 && !lists.is_empty() && !lists.iter().any(|list| list.contains("+fma") || list.contains("+avx512"))
    }

    pub(super) fn has_use_list_orders(&self) -> bool {
        self.survey().has_use_list_orders
    }

    pub(super) fn has_type_named(&self, name: &Name<'s>) -> bool {
        self.survey().type_names.contains(name)
    }

    fn survey(&self) -> &Survey<'s> {
        self.survey.get_or_init(|| Survey::of(self.text))
    }
}

impl<'s> Survey<'s> {
    fn of(text: &'s str) -> Self {
        let mut survey = Survey::default();
        // All but the directives for use lists have the form `key = value`.
        for (key, _, value) in tokens(text).tuple_windows() {
            survey.has_use_list_orders |= matches!(value.text, "uselistorder" | "uselistorder_bb");
            if key.kind == TokenKind::Local && value.text == "type" {
                survey.type_names.insert(Name::of(key.text));
            }
            match key.text {
                "datalayout" => survey.data_layout = value.text.trim_matches('"'),
                "triple" => survey.triple = Some(value.text.trim_matches('"')),
                "\"target-features\"" => survey.feature_lists.push(value.text.trim_matches('"')),
                _ => {}
            }
        }
        survey
    }
}
