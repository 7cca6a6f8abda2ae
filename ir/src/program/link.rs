//! Lets modules that are one program see each other's functions.

use rustc_hash::FxHashMap;

use super::bodies::{MAX_DEPTH, returns, stands_in};
use super::symbols::{is_whole_program, share_definitions};
use super::{learn_from_callers, target};
use crate::module::Linkage;
use crate::{Function, Global, GlobalId, GlobalKind, Module, Op, ValueId};

/// A global in one of the modules that are linked.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    /// The position of the module.
    pub module: usize,
    pub global: GlobalId,
}

/// Takes `modules` as one program. A call in one is then known by a body in another, unless several define that name.
/// A variable that one defines as an alias is an alias in all. If one defines `main` and they have no [gaps](crate::gaps),
/// the callers of every function are known too.
///
/// Ids and [`Module::functions`] stay as they are. A module may get more globals.
pub fn link(modules: &mut [Module<'_>]) {
    join(modules, is_whole_program(modules));
}

/// Like [`link`], for modules that other code may call into, even if one of them defines `main`.
pub fn link_part(modules: &mut [Module<'_>]) {
    join(modules, false);
}

fn join(modules: &mut [Module<'_>], is_whole: bool) {
    share_definitions(modules);
    let mut program = Program { definitions: definitions(modules), modules, is_closed: FxHashMap::default() };
    let imports: Vec<_> = (0..modules.len()).map(|at| program.imports(at)).collect();
    for (module, imports) in modules.iter_mut().zip(imports) {
        module.globals.extend(imports.globals);
        module.imported.extend(imports.bodies);
        module.is_linked = true;
    }
    // Only now does each module have all the globals that an argument may have to be told from.
    learn_from_callers(modules, is_whole);
}

/// For each name, the body that is sure to be the program's. `None` if several modules define it, or one as an alias.
pub(super) fn definitions(modules: &[Module<'_>]) -> FxHashMap<String, Option<Place>> {
    let mut places = FxHashMap::default();
    for (at, module) in modules.iter().enumerate() {
        for function in module.functions.iter().filter(|function| module[function.global].linkage == Linkage::External)
        {
            let place = Place { module: at, global: function.global };
            places.entry(function.name.to_string()).and_modify(|known| *known = None).or_insert(Some(place));
        }
        let is_alias = |global: &&Global<'_>| global.kind == GlobalKind::Alias && global.linkage == Linkage::External;
        places.extend(module.globals.iter().filter(is_alias).map(|alias| (alias.name.to_string(), None)));
    }
    places
}

/// Where the function that a global stands for is defined.
pub(super) fn resolve(
    modules: &[Module<'_>],
    definitions: &FxHashMap<String, Option<Place>>,
    place: Place,
) -> Option<Place> {
    let global = &modules[place.module][place.global];
    if global.kind != GlobalKind::Function {
        return None;
    }
    if modules[place.module].definition(place.global).is_some() {
        return Some(place);
    }
    *definitions.get(&*global.name)?
}

struct Program<'m, 's> {
    modules: &'m [Module<'s>],
    definitions: FxHashMap<String, Option<Place>>,
    /// Whether all that a function calls has a plain body, or is known to return.
    is_closed: FxHashMap<Place, bool>,
}

/// What one module takes from the others.
#[derive(Default)]
struct Imports<'s> {
    globals: Vec<Global<'s>>,
    bodies: FxHashMap<GlobalId, Function<'s>>,
}

impl<'m, 's> Program<'m, 's> {
    fn body(&self, place: Place) -> Option<(Place, &'m Function<'s>)> {
        let home = resolve(self.modules, &self.definitions, place)?;
        Some((home, self.modules[home.module].definition(home.global)?))
    }

    fn is_closed(&mut self, place: Place, depth: usize) -> bool {
        if depth >= MAX_DEPTH {
            return false;
        }
        let Some((place, function)) = self.body(place) else { return false };
        if let Some(&known) = self.is_closed.get(&place) {
            return known;
        }
        self.is_closed.insert(place, false);
        let is_known = |&call: &ValueId| {
            let Op::Call(site) = &function[call].op else { return false };
            match target(function, site).and_then(|global| self.body(Place { global, ..place })) {
                Some((inner, callee)) if stands_in(function, call, callee) => self.is_closed(inner, depth + 1),
                _ => returns(&function[call].op),
            }
        };
        let is_closed = function.calls_if_plain().is_some_and(|calls| calls.iter().all(is_known));
        self.is_closed.insert(place, is_closed);
        is_closed
    }

    fn imports(&mut self, at: usize) -> Imports<'s> {
        let modules = self.modules;
        let mut imports = Imports::default();
        let key = |module: usize, global: GlobalId| modules[module][global].identity(module);
        let present = (0..modules[at].globals.len()).map(GlobalId::new);
        let mut ids: FxHashMap<_, _> = present.clone().map(|id| (key(at, id), id)).collect();
        let mut pending: Vec<(GlobalId, Place)> = present.map(|id| (id, Place { module: at, global: id })).collect();
        while let Some((id, place)) = pending.pop() {
            let Some((Place { module: from, .. }, body)) = self.body(place) else { continue };
            if from == at || modules[from].layout != modules[at].layout || !self.is_closed(place, 0) {
                continue;
            }
            let mut copy = Function { global: id, passed: Vec::new(), ..body.clone() };
            for block in &mut copy.blocks {
                block.loop_metadata = None;
            }
            for value in &mut copy.values {
                // Metadata is numbered within a module.
                value.location = None;
                if let Some(tags) = value.op.tags_mut() {
                    *tags = Default::default();
                }
                match &mut value.op {
                    Op::Metadata(node) => *node = None,
                    Op::Global(global) => {
                        *global = *ids.entry(key(from, *global)).or_insert_with(|| {
                            let new = GlobalId::new(modules[at].globals.len() + imports.globals.len());
                            imports.globals.push(Global {
                                debug_info: None,
                                more_debug_info: Vec::new(),
                                body: None,
                                home: Some(from),
                                ..modules[from][*global].clone()
                            });
                            pending.push((new, Place { module: from, global: *global }));
                            new
                        });
                    }
                    _ => {}
                }
            }
            imports.bodies.insert(id, copy);
        }
        imports
    }
}
