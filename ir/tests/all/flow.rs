//! Dominators, loops and irreducible cycles, against their definitions on random graphs.

use std::collections::BTreeSet;

use depan_ir::{BlockId, ControlFlow, LoopId};

use crate::{random_graph, read, seeds, terminator};

type Blocks = BTreeSet<usize>;

struct Naive {
    edges: Vec<Vec<usize>>,
}

impl Naive {
    /// The blocks on paths from `start` that stay on blocks where `allowed` holds.
    fn reach(&self, start: usize, allowed: impl Fn(usize) -> bool) -> Blocks {
        let (mut seen, mut pending) = (Blocks::new(), vec![start]);
        while let Some(block) = pending.pop() {
            if allowed(block) && seen.insert(block) {
                pending.extend(&self.edges[block]);
            }
        }
        seen
    }

    fn reachable(&self) -> Blocks {
        self.reach(0, |_| true)
    }

    fn dominates(&self, a: usize, b: usize) -> bool {
        a == b || self.reachable().contains(&b) && !self.reach(0, |block| block != a).contains(&b)
    }

    fn predecessors(&self, block: usize) -> Blocks {
        self.reachable().into_iter().filter(|&from| self.edges[from].contains(&block)).collect()
    }

    fn latches(&self, header: usize) -> Blocks {
        self.predecessors(header).into_iter().filter(|&from| self.dominates(header, from)).collect()
    }

    /// Empty if `header` heads no loop.
    fn body(&self, header: usize) -> Blocks {
        let latches = self.latches(header);
        let leads_back =
            |&block: &usize| block == header || !self.reach(block, |it| it != header).is_disjoint(&latches);
        self.reachable().into_iter().filter(leads_back).filter(|_| !latches.is_empty()).collect()
    }
}

fn indices(blocks: &[BlockId]) -> Blocks {
    let set: Blocks = blocks.iter().map(|block| block.index()).collect();
    assert_eq!(set.len(), blocks.len(), "a block comes twice in {blocks:?}");
    set
}

fn for_each_graph(mut check: impl FnMut(&Naive, &ControlFlow)) {
    for mut random in seeds(1500) {
        let edges = random_graph(&mut random);
        let body: String =
            edges.iter().enumerate().map(|(block, to)| format!("b{block}: {}", terminator(to))).collect();
        let text = format!("define void @f(i32 %choice) {{\n{body}}}");
        check(&Naive { edges }, &ControlFlow::new(&read(&text).functions[0]));
    }
}

#[test]
fn edges_and_dominators_match_their_definitions() {
    for_each_graph(|naive, flow| {
        assert_eq!(indices(flow.reverse_post_order()), naive.reachable());
        for (b, block) in (0..naive.edges.len()).map(|b| (b, BlockId::new(b))) {
            assert_eq!(indices(flow.successors(block)), naive.edges[b].iter().copied().collect());
            assert_eq!(indices(flow.predecessors(block)), naive.predecessors(b));
            assert_eq!(flow.is_reachable(block), naive.reachable().contains(&b));
            for a in 0..naive.edges.len() {
                assert_eq!(flow.dominates(BlockId::new(a), block), naive.dominates(a, b), "{:?}", naive.edges);
            }
            let strict = (0..naive.edges.len()).filter(|&a| a != b && naive.dominates(a, b)).map(BlockId::new);
            assert_eq!(flow.immediate_dominator(block), strict.max_by_key(|&a| flow.order_of(a)));
        }
    });
}

#[test]
fn loops_match_their_definition() {
    let mut deepest = 0;
    for_each_graph(|naive, flow| {
        let headers: Vec<_> = flow.loop_ids().map(|id| flow[id].header).collect();
        assert!(headers.is_sorted_by_key(|&header| flow.order_of(header)));
        assert_eq!(indices(&headers), (0..naive.edges.len()).filter(|&it| !naive.body(it).is_empty()).collect());
        for id in flow.loop_ids() {
            let (header, body) = (flow[id].header, naive.body(flow[id].header.index()));
            assert_eq!((indices(flow.blocks_of(id)), flow.blocks_of(id)[0]), (body.clone(), header));
            assert_eq!(indices(&flow[id].latches), naive.latches(header.index()));
            let edges =
                flow.blocks_of(id).iter().flat_map(|&from| flow.successors(from).iter().map(move |&to| (from, to)));
            assert_eq!(flow[id].exits, edges.filter(|(_, to)| !body.contains(&to.index())).collect::<Vec<_>>());
            let nest = flow.nest_of(header);
            assert_eq!((flow[id].depth as usize, flow[id].parent), (nest.len(), nest.iter().rev().nth(1).copied()));
            assert_eq!(
                flow[id].children,
                flow.loop_ids().filter(|&it| flow[it].parent == Some(id)).collect::<Vec<_>>()
            );
            assert!(flow.loop_ids().all(|outer| flow.encloses(outer, id) == nest.contains(&outer)));
            deepest = deepest.max(flow[id].depth);
        }
        for block in (0..naive.edges.len()).map(BlockId::new) {
            let around = |&id: &LoopId| naive.body(flow[id].header.index()).contains(&block.index());
            assert_eq!(flow.nest_of(block).to_vec(), flow.loop_ids().filter(around).collect::<Vec<_>>());
            assert!(flow.loop_ids().all(|id| flow.contains(id, block) == around(&id)));
        }
    });
    assert!(deepest >= 3);
}

#[test]
fn irreducible_cycles_are_the_cycles_that_no_child_loop_holds() {
    let mut irreducible = 0;
    for_each_graph(|naive, flow| {
        let mut ids = BTreeSet::new();
        for within in flow.loop_ids().map(Some).chain([None]) {
            let body = indices(within.map_or(flow.reverse_post_order(), |id| flow.blocks_of(id)));
            let allowed = |block| body.contains(&block) && within.is_none_or(|id| flow[id].header.index() != block);
            let children = || flow.loop_ids().filter(|&id| flow[id].parent == within);
            let mut components = BTreeSet::new();
            for block in 0..naive.edges.len() {
                let mut component = naive.reach(block, allowed);
                component.retain(|&other| naive.reach(other, allowed).contains(&block));
                let is_cycle = component.len() > 1 && children().all(|id| indices(flow.blocks_of(id)) != component);
                let cycle = flow.irreducible_cycle(BlockId::new(block), within);
                assert_eq!(cycle.is_some(), is_cycle, "{:?}", naive.edges);
                if let Some(cycle) = cycle {
                    assert_eq!(ids.insert(cycle), components.insert(component), "{:?}", naive.edges);
                }
            }
        }
        assert_eq!(flow.has_irreducible_cycles(), !ids.is_empty());
        irreducible += usize::from(!ids.is_empty());
        let is_ordered = |&from: &BlockId| {
            flow.successors(from).iter().all(|&to| flow.order_of(from) < flow.order_of(to) || flow.dominates(to, from))
        };
        assert_eq!(flow.reverse_post_order().iter().all(is_ordered), ids.is_empty());
    });
    assert!(irreducible > 50);
}
