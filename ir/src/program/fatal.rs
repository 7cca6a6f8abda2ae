//! The paths that end the program, such as `if (v <= 0) { fprintf(stderr, "…"); exit(1); }`.

use rustc_hash::FxHashSet;

use crate::{BlockId, ControlFlow, Function, Global, GlobalId, List, Module, Op, ValueId};

/// The functions of C, C++, Fortran and MPI that end the program.
const ENDERS: &str = "exit _exit _Exit quick_exit abort __assert_fail __assert_rtn _assert err errx llvm.trap _ZSt9terminatev \
    _FortranAStopStatement _FortranAStopStatementText _FortranAExit _FortranAAbort MPI_Abort mpi_abort_";

/// A function that only calls one which ends the program is found through this many calls.
const ROUNDS: usize = 3;

impl<'s> Module<'s> {
    /// By block, whether every path through it ends the program.
    pub fn fatal_blocks(&self, function: &Function<'s>) -> Vec<bool> {
        fatal_blocks(function, self.enders())
    }

    /// The instructions of a function that are in no such block.
    pub fn nonfatal_instructions<'f>(&self, function: &'f Function<'s>) -> impl Iterator<Item = ValueId> + use<'f, 's> {
        let is_fatal = self.fatal_blocks(function);
        function
            .block_ids()
            .filter(move |block| !is_fatal[block.index()])
            .flat_map(|block| function[block].instructions.iter().copied())
    }

    /// Whether it names any function that ends the program.
    pub fn may_end_program(&self) -> bool {
        !self.enders().is_empty()
    }

    /// A module whose first function is `function`, without the fatal paths in its loops. It also has the bodies that those loops
    /// run, without any fatal path, and those of the function's other callees. All ids stay the same.
    pub fn without_fatal_paths(&self, function: &Function<'s>, run_in_loops: &[&Function<'s>]) -> Module<'s> {
        let pruned =
            |own: &Function<'s>, is_everywhere| without_fatal_paths(own, &self.fatal_blocks(own), is_everywhere);
        let mut copy = Module {
            layout: self.layout.clone(),
            globals: self.globals.iter().map(|global| Global { body: None, ..global.clone() }).collect(),
            functions: Vec::new(),
            metadata: self.metadata.clone(),
            imported: Default::default(),
            is_linked: self.is_linked,
            assembly: self.assembly.clone(),
            enders: FxHashSet::default().into(),
        };
        let others = function.instructions().filter_map(|call| self.body_of(function.global_called(call)?));
        let bodies = [function].into_iter().chain(run_in_loops.iter().copied()).chain(others);
        let mut seen = FxHashSet::default();
        for body in bodies.filter(|body| seen.insert(body.global)) {
            let body = pruned(body, body.global != function.global);
            if self[body.global].body.is_some() {
                copy.globals[body.global.index()].body = Some(copy.functions.len());
                copy.functions.push(body);
            } else {
                copy.imported.insert(body.global, body);
            }
        }
        copy
    }

    fn enders(&self) -> &FxHashSet<GlobalId> {
        self.enders.get_or_init(|| {
            let names: FxHashSet<_> = ENDERS.split_whitespace().collect();
            let is_ender = |&global: &GlobalId| names.contains(&*self[global].name) && self.body_of(global).is_none();
            let mut enders: FxHashSet<_> = (0..self.globals.len()).map(GlobalId::new).filter(is_ender).collect();
            for _ in 0..ROUNDS {
                let bodies = self.functions.iter().chain(self.imported.values()).filter(|_| !enders.is_empty());
                let always_ends =
                    |function: &&Function<'s>| fatal_blocks(function, &enders)[0] && function.name != "main";
                let found: Vec<_> = bodies.filter(always_ends).map(|function| function.global).collect();
                if found.iter().all(|global| enders.contains(global)) {
                    break;
                }
                enders.extend(found);
            }
            enders
        })
    }
}

impl Function<'_> {
    /// What an instruction calls, if it is a direct call.
    pub fn global_called(&self, instruction: ValueId) -> Option<GlobalId> {
        let Op::Call(call) = &self[instruction].op else { return None };
        if let Op::Global(global) = self[call.callee].op { Some(global) } else { None }
    }
}

fn fatal_blocks(function: &Function<'_>, enders: &FxHashSet<GlobalId>) -> Vec<bool> {
    let mut is_fatal = vec![false; function.blocks.len()];
    let ends_program =
        |&instruction: &ValueId| function.global_called(instruction).is_some_and(|global| enders.contains(&global));
    let mut pending: Vec<_> = function
        .block_ids()
        .filter(|&block| !enders.is_empty() && function[block].instructions.iter().any(ends_program))
        .collect();
    if pending.is_empty() {
        return is_fatal;
    }
    let flow = ControlFlow::new(function);
    while let Some(block) = pending.pop() {
        if std::mem::replace(&mut is_fatal[block.index()], true) {
            continue;
        }
        let leads_only_there = |&&from: &&BlockId| {
            // The other way out of an `invoke` is that of an exception.
            let ways = if let Op::Call(call) = &function[function.terminator(from)].op {
                &call.successors[..1]
            } else {
                flow.successors(from)
            };
            ways.iter().all(|way| is_fatal[way.index()])
        };
        pending.extend(flow.predecessors(block).iter().filter(leads_only_there));
    }
    is_fatal
}

/// A test before a loop tells the analysis something, so it stays unless all are to go.
fn without_fatal_paths<'s>(function: &Function<'s>, is_fatal: &[bool], is_everywhere: bool) -> Function<'s> {
    if !is_fatal.contains(&true) || is_fatal[0] {
        return function.clone();
    }
    let flow = ControlFlow::new(function);
    let mut copy = Function { skeleton: Default::default(), plain_calls: Default::default(), ..function.clone() };
    for block in function.block_ids() {
        let terminator = function.terminator(block);
        if is_fatal[block.index()] {
            for &instruction in function[block].instructions.iter() {
                copy.values[instruction.index()].op =
                    if instruction == terminator { Op::Unreachable } else { Op::Pure(List::default()) };
            }
            continue;
        }
        for &phi in function[block].instructions.iter() {
            if let Op::Phi(inputs) = &mut copy.values[phi.index()].op {
                *inputs = inputs.iter().copied().filter(|(from, _)| !is_fatal[from.index()]).collect();
            }
        }
        let Some(&live) = flow.successors(block).iter().find(|way| !is_fatal[way.index()]) else { continue };
        let op = &mut copy.values[terminator.index()].op;
        if !is_everywhere && flow.loop_of(block).is_none()
            || flow.successors(block).iter().all(|way| !is_fatal[way.index()])
        {
            continue;
        }
        match op {
            Op::Branch { .. } => *op = Op::Jump(live),
            Op::Switch(_) => op.for_each_block_mut(|way| *way = if is_fatal[way.index()] { live } else { *way }),
            _ => {}
        }
    }
    copy
}
