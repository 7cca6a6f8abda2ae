//! The typed ids, the answer for a pair, expressions and ownership, through the public interface.

use std::sync::Arc;

use depan::ir::{ControlFlow, OwnedModule};
use depan::scev::{Kind, Sign};
use depan::{AccessId, Analyser, Analysis, CheckKind, Expression, Options, PairAnswer, Scope};
use itertools::Itertools;

/// A nest over a matrix, a second loop of 201 iterations, and accesses that are in neither.
const TEXT: &str = "
    define void @f(ptr %a, ptr %b, i64 %n, ptr noalias %c) {
    entry:
      %slot = alloca i8
      %before = load i32, ptr %a
      br label %rows
    rows:
      %i = phi i64 [ 0, %entry ], [ %i.next, %row.done ]
      br label %columns
    columns:
      %j = phi i64 [ 0, %rows ], [ %j.next, %columns ]
      %cell = getelementptr inbounds [7 x i32], ptr %a, i64 %i, i64 %j
      %source = getelementptr inbounds i32, ptr %b, i64 %j
      %overlapping = load i32, ptr %source
      store i32 %overlapping, ptr %cell
      %apart = load i32, ptr %c
      store i8 0, ptr %slot
      %promoted = load i8, ptr %slot
      %j.next = add nuw nsw i64 %j, 1
      %more.columns = icmp ult i64 %j.next, 7
      br i1 %more.columns, label %columns, label %row.done
    row.done:
      %i.next = add nuw nsw i64 %i, 1
      %more.rows = icmp ne i64 %i.next, %n
      br i1 %more.rows, label %rows, label %second
    second:
      %k = phi i8 [ 0, %row.done ], [ %k.next, %second ]
      %later = load i32, ptr %a
      %k.next = add i8 %k, 1
      %more = icmp ne i8 %k, 200
      br i1 %more, label %second, label %done
    dead:
      %unreachable = load i32, ptr %a
      br label %done
    done:
      ret void
    }";

/// `TEXT` and its analysis.
struct Analysed {
    owned: OwnedModule,
    analysis: Analysis,
}

impl Analysed {
    fn new(scope: Scope) -> Self {
        let (owned, mut options) = (OwnedModule::parse(TEXT).unwrap(), Options::default());
        options.scope = scope;
        let analysis = depan::analyse(owned.module(), &owned.module().functions[0], &options);
        Self { owned, analysis }
    }

    /// The access whose text starts with `start`.
    fn access(&self, start: &str) -> AccessId {
        let function = &self.owned.module().functions[0];
        let instruction = function.instructions().find(|&id| function[id].text.starts_with(start)).unwrap();
        self.analysis.access_of(instruction).unwrap()
    }

    fn pair(&self, first: &str, second: &str) -> PairAnswer {
        self.analysis.pair(self.access(first), self.access(second))
    }

    fn ask<T>(&self, question: impl FnOnce(&mut Analyser<'_>) -> T) -> T {
        let module = self.owned.module();
        let flow = ControlFlow::new(&module.functions[0]);
        question(&mut Analyser::new(module, &module.functions[0], &flow, &Options::default()))
    }
}

const STORE: &str = "store i32";

#[test]
fn a_pair_out_of_scope_is_not_called_independent() {
    let [nest, function] = [Scope::Nest, Scope::Function].map(Analysed::new);
    assert_eq!(nest.pair(STORE, "%apart"), PairAnswer::Independent);
    assert_eq!(nest.pair(STORE, STORE), PairAnswer::Independent);
    assert_eq!(nest.pair("%before", "%before"), PairAnswer::Untested);
    for outside in ["%before", "%later"] {
        assert_eq!(nest.pair(STORE, outside), PairAnswer::Untested);
        assert!(matches!(function.pair(STORE, outside), PairAnswer::Dependent(edges) if edges.len() == 1));
    }
    assert_eq!(function.pair("store i8", "%promoted"), PairAnswer::Untested);
    assert_eq!(function.pair(STORE, "%unreachable"), PairAnswer::Untested);
}

#[test]
fn the_answer_for_a_pair_has_both_orders() {
    let found = Analysed::new(Scope::Nest);
    let PairAnswer::Dependent(edges) = found.pair(STORE, "%overlapping") else { panic!() };
    let [store, load] = [STORE, "%overlapping"].map(|start| found.access(start));
    let ends = edges.iter().map(|edge| (edge.source, edge.sink)).collect_vec();
    assert_eq!(ends, [(store, load), (load, store)]);
}

#[test]
fn ids_index_the_analysis() {
    let found = Analysed::new(Scope::Nest);
    let analysis = &found.analysis;
    let (rows, columns, _) = analysis.loop_ids().collect_tuple().unwrap();
    let [store, load] = [STORE, "%overlapping"].map(|start| found.access(start));
    assert_eq!(analysis.access_ids().map(|id| &analysis[id]).collect_vec(), analysis.accesses.iter().collect_vec());
    assert_eq!((analysis[store].in_loop, analysis[columns].parent), (Some(columns), Some(rows)));
    assert!(analysis[columns].components.iter().any(|part| part.accesses == [load, store]));

    let interchange = analysis[columns].interchange.as_ref().unwrap();
    assert_eq!(interchange.with, rows);
    assert!([Some((store, load)), Some((load, store))].contains(&interchange.blocked_by));
    let group = &analysis.unknown_groups()[0];
    let grouped = group.left.iter().chain(&group.right).copied();
    assert_eq!(grouped.sorted().dedup().collect_vec(), [load, store]);

    let check = analysis[rows].checks[0];
    assert_eq!((analysis[check].kind, analysis[check].in_loop), (CheckKind::NoOverlap, Some(rows)));
    assert_eq!(analysis.check_ids().nth(check.index()), Some(check));
    assert_eq!(analysis[rows].blockers[0].dependence.vectors[0].unless[..], [check]);
}

#[test]
fn an_id_out_of_range_is_no_access() {
    let found = Analysed::new(Scope::Nest);
    let store = found.access(STORE);
    assert_ne!(found.analysis.pair(store, store), PairAnswer::Untested);
    // The second would be the store if it were cut to 32 bits.
    for index in [found.analysis.accesses.len(), (1 << 32) + store.index()] {
        assert_eq!(found.analysis.pair(store, AccessId::new(index)), PairAnswer::Untested);
        assert!(found.analysis.common_loops(store, AccessId::new(index)).is_empty());
    }
}

#[test]
fn each_loop_sees_the_links_within_one_of_its_entries() {
    let found = Analysed::new(Scope::Function);
    let analysis = &found.analysis;
    let (rows, columns, second) = analysis.loop_ids().collect_tuple().unwrap();
    let [store, load] = [STORE, "%overlapping"].map(|start| found.access(start));
    assert!(analysis.accesses_in(rows).contains(&store) && !analysis.accesses_in(second).contains(&store));
    assert_eq!(analysis.memory_links(second).count(), 0);

    // The load comes first in the body, so the store reaches it only in a later iteration of one of the two loops.
    let least_distances = |id| {
        let to_load = analysis.memory_links(id).filter(|link| (link.source, link.sink) == (store, load));
        to_load.map(|link| link.distances.least().unwrap()).sorted().collect_vec()
    };
    assert_eq!(least_distances(rows), [0, 1]);
    assert_eq!(least_distances(columns), [1]);
    assert!(analysis.memory_links(columns).all(|link| link.is_removable_on_entry));
}

#[test]
fn subscripts_come_as_trees() {
    let found = Analysed::new(Scope::Nest);
    let (rows, columns, _) = found.analysis.loop_ids().collect_tuple().unwrap();
    let [row, column] = &found.ask(|analyser| analyser.subscripts(found.access(STORE)))[..] else { panic!() };
    assert_eq!((&row.dimension, &row.index.kind), (&None, &Kind::Recurrence(rows)));
    assert_eq!(column.dimension.as_ref().unwrap().constant(Sign::Signed), Some(7.into()));
    assert_eq!((&column.index.kind, column.index.constant(Sign::Signed)), (&Kind::Recurrence(columns), None));
    for id in found.analysis.access_ids() {
        assert_eq!(found.ask(|analyser| analyser.subscripts(id)).len(), found.analysis[id].subscripts.len());
    }
}

#[test]
fn trip_counts_come_as_trees() {
    let found = Analysed::new(Scope::Nest);
    let (rows, _, second) = found.analysis.loop_ids().collect_tuple().unwrap();
    let count = |id| found.ask(|analyser| analyser.backedge_taken_count(id)).unwrap();
    assert_eq!((count(second).width, count(second).constant(Sign::Unsigned)), (8, Some(200.into())));

    let Expression { kind, operands, .. } = count(rows);
    let n = found.owned.module().functions[0].arguments[2];
    assert_eq!(kind, Kind::Add);
    assert_eq!(
        operands.into_iter().map(|term| term.kind).collect_vec(),
        [Kind::Constant((-1).into()), Kind::Unknown(n)]
    );
}

#[test]
fn a_module_and_its_analysis_can_be_shared_with_another_thread() {
    let shared = Arc::new(Analysed::new(Scope::Nest));
    let worker = std::thread::spawn(move || (shared.pair(STORE, "%apart"), shared.owned.text() == TEXT));
    assert_eq!(worker.join().unwrap(), (PairAnswer::Independent, true));
    assert_eq!(OwnedModule::parse("define").unwrap_err(), depan::ir::parse("define").unwrap_err());
}

#[test]
fn check_ids_do_not_depend_on_what_was_explained_first() {
    let text = "
        define void @f(ptr %a, ptr %b, ptr %c) {
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next, %loop ]
          %p = getelementptr inbounds i8, ptr %a, i64 %i
          %q = getelementptr inbounds i8, ptr %b, i64 %i
          %r = getelementptr inbounds i8, ptr %c, i64 %i
          store i8 0, ptr %p
          store i8 0, ptr %q
          store i8 0, ptr %r
          %next = add nsw i64 %i, 1
          %more = icmp slt i64 %next, 100
          br i1 %more, label %loop, label %done
        done:
          ret void
        }";
    let module = depan::ir::parse(text).unwrap();
    let (function, options) = (&module.functions[0], Options::default());
    let (flow, plain) = (ControlFlow::new(function), depan::analyse(&module, function, &options));
    assert_eq!(plain.checks.iter().filter(|check| check.kind == depan::CheckKind::NoOverlap).count(), 3);

    let mut analyser = Analyser::new(&module, function, &flow, &options);
    let [source, sink] = [1, 2].map(AccessId::new);
    let explained = analyser.explain(source, sink).dependences.remove(0).0;
    let in_graph = plain.dependences().filter(|edge| (edge.source, edge.sink) == (source, sink));
    assert_eq!(in_graph.collect_vec(), [explained]);
    assert_eq!(analyser.analyse().checks, plain.checks);
}

#[test]
fn a_result_that_is_read_back_from_memory_is_lastprivate() {
    let text = |result: &str| {
        format!(
            "define i64 @f(ptr %a, i64 %n) {{
             entry:
               br label %loop
             loop:
               %i = phi i64 [ 0, %entry ], [ %next, %loop ]
               %cell = getelementptr inbounds i64, ptr %a, i64 %i
               store i64 %i, ptr %cell
               %back = load i64, ptr %cell
               %next = add nsw i64 %i, 1
               %more = icmp slt i64 %next, %n
               br i1 %more, label %loop, label %exit
             exit:
               ret i64 {result}
             }}"
        )
    };
    for (result, listed) in [("%back", 1), ("%next", 0)] {
        let text = text(result);
        let module = depan::ir::parse(&text).unwrap();
        let analysis = depan::analyse(&module, &module.functions[0], &Default::default());
        assert_eq!(analysis.loops[0].plans.vector.as_ref().unwrap().variables.len(), listed, "{result}");
    }
}
