//! Makes a sequence of steps, and tests each.

use std::collections::{BTreeMap, BTreeSet};

use depan_ir::LoopId;
use itertools::Itertools;
use typed_index_collections::TiVec;

use super::dependence::Dependence;
use super::distribution::{Ties, assemble, units};
use super::nest::Nest;
use super::program::Program;
use super::refusal::{Refusal, Unsupported};
use super::schedule::Schedule;
use super::sinking::Mover;
use super::step::Step;
use super::tree::{Axis, Loop, Node, Role, Tile, TileKind, loops_in, places, replace_loops};
use super::variables::{Homes, homes_and_dependences};
use super::{cuts, keep, legality, storage, tiling};
use crate::report::{CheckId, TileId};

impl Nest {
    /// The nest after some steps, with no more checks than those need.
    pub fn schedule(&self, steps: &[Step]) -> Result<Schedule, Refusal> {
        make(self, self.program.clone(), steps)
    }

    /// The same as if no two accesses ever met. This is for showing that a test can tell a wrong schedule.
    #[doc(hidden)]
    pub fn schedule_despite_memory(&self, steps: &[Step]) -> Result<Schedule, Refusal> {
        make(self, Program { memory_dependences: Vec::new(), ..self.program.clone() }, steps)
    }
}

fn make(nest: &Nest, mut program: Program, steps: &[Step]) -> Result<Schedule, Refusal> {
    if let Some(stranger) = steps.iter().flat_map(Step::loops).find(|id| !nest.ranges.contains_key(id)) {
        return Err(Unsupported::Loop(stranger, "is not in the nest").into());
    }
    if !steps.iter().all(Step::has_valid_sizes) {
        return Err(Unsupported::Nest("cannot have a tile, a jam or a peel of that size").into());
    }
    // A cell that an inner loop keeps may then be kept by the loop around it.
    let kept = steps.iter().filter_map(|step| if let Step::Keep(id) = step { Some(*id) } else { None });
    for id in kept.sorted().rev().dedup() {
        keep::keep(nest, &mut program, id)?;
    }
    let (homes, mut dependences) = homes_and_dependences(&program);
    dependences.append(&mut program.memory_dependences);
    Draft { nest, program, homes, dependences, tiles: TiVec::new() }.finish(steps)
}

/// A schedule in the making.
struct Draft<'n> {
    nest: &'n Nest,
    program: Program,
    homes: Homes,
    /// Those through variables and those through memory.
    dependences: Vec<Dependence>,
    tiles: TiVec<TileId, Tile>,
}

impl Draft<'_> {
    fn finish(mut self, steps: &[Step]) -> Result<Schedule, Refusal> {
        // Each step that moves loops is tested by itself, so that a refusal can name it.
        let mut latest = None;
        for step in steps {
            if self.rearrange(step)? {
                self.require_legal(step)?;
                latest = Some(step);
            }
        }
        // A variable whose iterations now overlap needs a bounded number of slots. The strips for that move loops too.
        storage::add_strips(&mut self.program, &self.homes, &mut self.tiles)?;
        if let Some(step) = latest {
            self.require_legal(step)?;
        }
        self.jam(steps)?;
        cuts::add(&mut self.program.tree, steps, &self.tiles)?;
        tiling::cover(self.nest, &mut self.program.tree, &mut Vec::new(), &self.tiles);
        // This may shorten strips, which can only settle more dependences.
        let storage = storage::assign(&self.program, &self.homes, &mut self.tiles)?;

        // This test of the finished tree is the one that soundness rests on.
        let checks = self.needed_checks(steps.contains(&Step::Version));
        self.dependences.retain(|dependence| !dependence.is_ruled_out_by(&checks));
        if let Some(&position) = self.test_and_mark_open().first() {
            return Err(Refusal::forbidden(steps.last().unwrap_or(&Step::Version), &self.dependences[position]));
        }
        let Program { tree, statements, variables, .. } = self.program;
        let recipes = self.nest.recipes.clone();
        Ok(Schedule {
            recipes,
            tree,
            statements,
            variables,
            storage,
            tiles: self.tiles,
            checks,
            dependences: self.dependences,
        })
    }

    fn mover(&self) -> Mover<'_> {
        Mover { dependences: &self.dependences, homes: &self.homes, recipes: &self.nest.recipes, tiles: &self.tiles }
    }

    /// The positions of the dependences that the tree may reverse.
    fn test_and_mark_open(&mut self) -> Vec<usize> {
        legality::reversed(&mut self.program.tree, &self.dependences, &self.tiles)
    }

    /// A dependence that the tree reverses and that no check rules out. One that surely occurs is the better to show.
    fn obstacle(&mut self) -> Option<&Dependence> {
        let reversed = self.test_and_mark_open().into_iter().map(|position| &self.dependences[position]);
        let is_doubtful = |dependence: &Dependence| dependence.levels.iter().any(|level| level.distance.is_none());
        reversed
            .filter(|dependence| dependence.is_firm())
            .min_by_key(|dependence| (is_doubtful(dependence), dependence.kind))
    }

    fn require_legal(&mut self, step: &Step) -> Result<(), Refusal> {
        self.obstacle().map_or(Ok(()), |dependence| Err(Refusal::forbidden(step, dependence)))
    }

    fn needed_checks(&mut self, is_versioned: bool) -> BTreeSet<CheckId> {
        let mut to_rule_out = self.test_and_mark_open();
        if is_versioned {
            let innermost = loops_in(&self.program.tree).into_iter().filter(|lp| lp.is_innermost());
            to_rule_out.extend(innermost.flat_map(|lp| &lp.open));
        }
        let checks = to_rule_out.into_iter().flat_map(|position| &self.dependences[position].unless);
        checks.chain(&self.program.required_checks).copied().collect()
    }

    /// Replaces each loop over points, inner loops first.
    fn replace_point_loops(
        &mut self,
        step: &Step,
        replace: impl Fn(&Self, Loop, &[Axis]) -> Result<Vec<Node>, Box<Dependence>>,
    ) -> Result<(), Refusal> {
        let tree = std::mem::take(&mut self.program.tree);
        let mut of_points = |lp: Loop, around: &[Axis]| match lp.axis.role {
            Role::Points => replace(self, lp, around),
            _ => Ok(vec![Node::Loop(lp)]),
        };
        let replaced = replace_loops(tree, &mut Vec::new(), &mut of_points);
        self.program.tree = replaced.map_err(|dependence| Refusal::forbidden(step, &dependence))?;
        Ok(())
    }

    /// Makes a step if it is one that moves loops, and tells whether it is.
    fn rearrange(&mut self, step: &Step) -> Result<bool, Refusal> {
        match step {
            &Step::Distribute(id) => self.distribute(step, id, |ties, program| {
                ties.finest_groups(&program.statements).map_err(|dependence| Box::new(dependence.clone()))
            })?,
            &Step::Isolate(id) => {
                self.distribute(step, id, |ties, program| Ok(ties.groups_around_recurrences(&program.statements)))?
            }
            Step::Order(order) => self.order(step, order)?,
            Step::Tile(sizes) => self.tile(step, sizes)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn distribute(
        &mut self,
        step: &Step,
        id: LoopId,
        groups: impl Fn(&Ties<'_>, &Program) -> Result<Vec<Vec<usize>>, Box<Dependence>>,
    ) -> Result<(), Refusal> {
        self.replace_point_loops(step, |draft, mut lp, around| {
            if lp.axis.of != id {
                return Ok(vec![Node::Loop(lp)]);
            }
            let units = units(std::mem::take(&mut lp.body));
            let loop_of = |group: Vec<usize>| {
                Node::Loop(lp.with_body(assemble(group.into_iter().map(|unit| units[unit].clone()))))
            };
            Ok(groups(&draft.mover().ties(&units, around), &draft.program)?.into_iter().map(loop_of).collect())
        })
    }

    fn order(&mut self, step: &Step, order: &[LoopId]) -> Result<(), Refusal> {
        let targets = places(&self.program.tree).into_iter().filter_map(|(_, place)| {
            let points = place.loops.iter().filter(|(_, axis)| axis.role == Role::Points);
            reordered(&points.map(|(_, axis)| axis.of).collect_vec(), order)
        });
        let targets = targets.unique().collect_vec();
        if let Some(&alone) = order.iter().find(|id| targets.iter().all(|target| !target.contains(id))) {
            return Err(Unsupported::Loop(alone, "is neither inside nor around another loop of the order").into());
        }
        for target in targets {
            for (position, &id) in target.iter().enumerate().skip(1).rev() {
                let goes_outside = |axis: Axis| axis.role == Role::Points && target[..position].contains(&axis.of);
                self.replace_point_loops(step, |draft, lp, around| {
                    let is_moved = lp.axis.of == id;
                    draft.mover().sink(lp, around, &|inner| is_moved && inner.has_axis(&goes_outside))
                })?;
            }
        }
        Ok(())
    }

    fn tile(&mut self, step: &Step, sizes: &[(LoopId, u64)]) -> Result<(), Refusal> {
        let first_new = self.tiles.next_key();
        for &(of, size) in sizes {
            let tile = self.tiles.push_and_get_key(Tile { of, size, kind: TileKind::Block });
            self.replace_point_loops(step, |_, lp, _| {
                Ok(vec![Node::Loop(if lp.axis.of == of {
                    tiling::in_tiles(vec![Node::Loop(lp)], of, tile)
                } else {
                    lp
                })])
            })?;
        }
        let is_new = |axis: Axis| matches!(axis.role, Role::Tiles(tile) if tile >= first_new);
        let is_named = |axis: &Axis| axis.role == Role::Points && sizes.iter().any(|&(id, _)| id == axis.of);
        self.replace_point_loops(step, |draft, lp, around| {
            let is_in_band = is_named(&lp.axis) || around.iter().any(is_named);
            draft.mover().sink(lp, around, &|inner| is_in_band && inner.has_axis(&is_new))
        })?;

        // The further out the tiles are, the more iterations share each. The last try leaves them where they are.
        let in_band = self.program.tree.clone();
        for loops_outside in 0..=self.nest.ranges.len() {
            self.program.tree.clone_from(&in_band);
            let moved = self.replace_point_loops(step, |draft, lp, around| {
                let moves =
                    around.len() >= loops_outside && matches!(&lp.body[..], [Node::Loop(only)] if is_new(only.axis));
                draft.mover().sink(lp, around, &|inner| moves && is_new(inner.axis))
            });
            if moved.is_ok() && self.obstacle().is_none() {
                break;
            }
        }
        Ok(())
    }

    fn jam(&mut self, steps: &[Step]) -> Result<(), Refusal> {
        let mut lanes = BTreeMap::<LoopId, u64>::new();
        for step in steps {
            if let &Step::Jam(id, count) = step {
                let product = lanes.entry(id).or_insert(1);
                *product = product.saturating_mul(count);
            }
        }
        let copies = |id: LoopId| {
            self.nest
                .outwards_from(id)
                .filter_map(|outer| lanes.get(&outer))
                .fold(1, |product, &count| count.saturating_mul(product))
        };
        if lanes.keys().any(|&id| copies(id) > Step::MAX_LANES) {
            return Err(Unsupported::Nest("would have more than 256 copies of a statement").into());
        }
        let jams: BTreeMap<_, _> = lanes
            .iter()
            .map(|(&of, &size)| (of, self.tiles.push_and_get_key(Tile { of, size, kind: TileKind::Jam })))
            .collect();
        let step_of = |id: LoopId| Step::Jam(id, lanes[&id]);
        let mut tree = std::mem::take(&mut self.program.tree);
        tiling::jam(self.mover(), &mut tree, &mut Vec::new(), &jams)
            .map_err(|(id, dependence)| Refusal::forbidden(&step_of(id), &dependence))?;
        self.program.tree = tree;
        let Some(&outermost) = lanes.keys().next() else { return Ok(()) };
        self.obstacle().map_or(Ok(()), |dependence| {
            let culprit = lanes
                .keys()
                .copied()
                .find(|&id| dependence.levels.iter().any(|level| level.id == id) && dependence.crosses(id));
            Err(Refusal::forbidden(&step_of(culprit.unwrap_or(outermost)), dependence))
        })
    }
}

/// The loops of a path from the first that an order names to the last, as they are to be. A loop that it does not name keeps its
/// place. `None` if it names fewer than two.
fn reordered(path: &[LoopId], order: &[LoopId]) -> Option<Vec<LoopId>> {
    let (first, last) =
        path.iter().positions(|id| order.contains(id)).minmax().into_option().filter(|(first, last)| first < last)?;
    let mut named = order.iter().copied().filter(|id| path.contains(id)).unique();
    path[first..=last].iter().map(|&id| if order.contains(&id) { named.next() } else { Some(id) }).collect()
}
