//! A proof names what it is about, a fact its origin, and a conclusion its conditions.

use depan_scev::symbolic::{Executions, GapLimit, Origin, RuntimeCheck};
use depan_scev::{Address, Int, Poly, Reach, Scev, Sign, Source};

use super::{named, with_core};

/// `for (i = 0; i < n; i++) a[(unsigned)(i + k)] = b[*(long *)b]` behind `n > 0`, without `inbounds`.
const COPY: &str = "
    define void @f(ptr %a, ptr %b, i32 %n, i32 %k) {
    entry:
      %runs = icmp sgt i32 %n, 0
      br i1 %runs, label %loop, label %done
    loop:
      %i = phi i32 [ 0, %entry ], [ %next, %loop ]
      %index = load i64, ptr %b
      %from = getelementptr i32, ptr %b, i64 %index
      %x = load i32, ptr %from
      %sum = add i32 %i, %k
      %wide = zext i32 %sum to i64
      %to = getelementptr i32, ptr %a, i64 %wide
      store i32 %x, ptr %to
      %next = add nsw i32 %i, 1
      %more = icmp slt i32 %next, %n
      br i1 %more, label %loop, label %done
    done:
      ret void
    }";

/// A condition, kept as the core gave it.
#[derive(Debug, PartialEq)]
struct Kept<C>(C);

impl<C> RuntimeCheck for Kept<C> {}

fn keep<C: Clone>(condition: &C) -> Option<Kept<C>> {
    Some(Kept(condition.clone()))
}

fn address(scev: &mut Scev<'_>, access: &str, pointer: &str) -> Address {
    scev.address(named(scev, access), named(scev, pointer), Reach::Always(4)).unwrap()
}

#[test]
fn a_proof_names_its_expression_and_point() {
    with_core(COPY, |_, scev| {
        let (store, counter) = (named(scev, "store"), scev.expression(named(scev, "%i")).unwrap());
        let proof = scev.no_wrap(counter, Sign::Signed, store).unwrap();
        assert_eq!((proof.expression(), proof.sign(), proof.point()), (counter, Some(Sign::Signed), store));
        let (proof, pointer) = (address(scev, "store", "%to").no_wrap(scev).unwrap(), named(scev, "%to"));
        assert_eq!((Some(proof.expression()), proof.sign(), proof.point()), (scev.expression(pointer), None, store));
    });
}

#[test]
fn an_address_without_overflow_carries_its_conditions_as_assumed_facts() {
    with_core(COPY, |_, scev| {
        let plain = address(scev, "store", "%to");
        let has = |address: &Address, origin| scev.facts(address.context()).any(|fact| fact.origin() == origin);
        let origins = [Origin::Guard, Origin::TripCount, Origin::Assumed];
        assert_eq!(origins.map(|origin| has(&plain, origin)), [true, true, false]);

        let conditional = scev.without_overflow(&plain).unwrap();
        assert!(conditional.clone().accept(|_| None::<Kept<Poly>>).is_none());
        assert!(conditional.clone().unconditional().is_none());
        let (checked, checks) = conditional.accept(keep).unwrap();
        assert_eq!(checks.len(), 2);
        assert_eq!(checked.conditions().iter().cloned().map(Kept).collect::<Vec<_>>(), checks);
        assert!(has(&checked, Origin::Assumed));
        assert_ne!(checked.offset(), plain.offset());
        assert_eq!(checked.no_wrap(scev), None);
    });
}

#[test]
fn a_wrap_count_is_closed_only_by_conditions_on_both_addresses() {
    with_core(COPY, |_, scev| {
        let (small, plain) = (address(scev, "store", "%to"), address(scev, "%x", "%from"));
        let (near, _) = plain.near_base(4).accept(keep).unwrap();
        let compare = |addresses| {
            let wraps = Executions::of_accesses(scev, addresses, [&4.into(), &4.into()], None).compare_offsets().1;
            (wraps.is_zero(), wraps.source())
        };
        assert_eq!(compare([&small, &small]), (true, Some(Source::Ranges)));
        assert_eq!(compare([&plain, &plain]), (false, None));
        assert_eq!(compare([&near, &plain]), (false, None));
        assert_eq!(compare([&near, &near]), (true, None));
    });
}

/// Loads whose addresses are exact, short, unbounded, and unbounded in a narrow address space.
const LOADS: &str = r#"
    target datalayout = "p1:16:16"
    define void @f(ptr %a, ptr addrspace(1) %b, i64 %i, i32 %j, i16 %k) {
      %to.exact = getelementptr inbounds i32, ptr %a, i64 %i
      %exact = load i32, ptr %to.exact
      %to.short = getelementptr i32, ptr %a, i32 %j
      %short = load i32, ptr %to.short
      %to.far = getelementptr i64, ptr %a, i64 %i
      %far = load i32, ptr %to.far
      %to.narrow = getelementptr i32, ptr addrspace(1) %b, i16 %k
      %narrow = load i32, ptr addrspace(1) %to.narrow
      ret void
    }"#;

fn loads(scev: &mut Scev<'_>) -> [Address; 4] {
    ["exact", "short", "far", "narrow"].map(|name| address(scev, &format!("%{name}"), &format!("%to.{name}")))
}

#[test]
fn only_an_exact_or_bounded_offset_is_proved_near_its_base() {
    with_core(LOADS, |_, scev| {
        let [exact, short, far, narrow] = loads(scev);
        let is_near = |address: &Address, size: Int| scev.prove_near_base(address, &size.into()).is_some();
        assert_eq!(
            [&exact, &short, &far, &narrow].map(|address| is_near(address, 4.into())),
            [true, true, false, false]
        );

        // The last byte counts too.
        let room = Int::pow2(62) - (Int::pow2(33) - 4);
        assert!(is_near(&short, room.clone()));
        assert!(!is_near(&short, room + 1));

        let (under_conditions, _) = short.near_base(4).accept(keep).unwrap();
        assert!(!is_near(&under_conditions, 4.into()));
    });
}

#[test]
fn only_the_conditions_that_the_facts_prove_are_discharged() {
    with_core(LOADS, |_, scev| {
        let [_, short, far, _] = loads(scev);
        let checks_needed = |address: &Address| {
            let open = scev.discharge(address.near_base(4), address.context());
            open.accept(keep).unwrap().1.len()
        };
        assert_eq!([&short, &far].map(checks_needed), [0, 2]);
    });
}

#[test]
fn the_limits_of_joined_accesses_are_those_of_the_narrowest_that_may_wrap() {
    with_core(LOADS, |_, scev| {
        let [exact, _, far, narrow] = loads(scev).map(|address| address.wraparound());
        let cases = [(far, 64), (exact.join(far), 64), (far.join(narrow), 16), (narrow.join(far), 16)];
        for (wraparound, width) in cases {
            let (_, limits) = wraparound.gaps(Some(&["below"]), Some(&["above"])).unwrap().accept(keep).unwrap();
            let least = GapLimit::AtLeast { bound: &"above", plus: -Int::pow2(width) };
            let most = GapLimit::AtMost { bound: &"below", plus: Int::pow2(width) };
            assert_eq!(limits, [Kept(least), Kept(most)]);
        }
    });
}

#[test]
fn the_limits_on_a_gap_admit_just_the_gaps_before_two_accesses_come_round_to_meet() {
    with_core(LOADS, |_, scev| {
        let [exact, _, _, narrow] = loads(scev).map(|address| address.wraparound());
        // The first access has the offsets 0 to 7, and the second 0 to 3.
        let meet = |gap: i64| (0..8).any(|offset| (gap + offset).rem_euclid(1 << 16) < 4);
        let (below, above) = ([-8_i64], [4_i64]);
        let (_, limits) = narrow.gaps(Some(&below), Some(&above)).unwrap().accept(keep).unwrap();
        let is_admitted = |gap: i64| {
            let holds = |Kept(limit): &Kept<GapLimit<'_, i64>>| match limit {
                GapLimit::AtLeast { bound, plus } => *plus <= gap - **bound,
                GapLimit::AtMost { bound, plus } => *plus >= gap - **bound,
            };
            (gap <= below[0] || gap >= above[0]) && limits.iter().all(holds)
        };
        for gap in -(1 << 17)..1 << 17 {
            assert_eq!(is_admitted(gap), !meet(gap) && gap.abs() < 1 << 16, "at {gap}");
        }

        assert!(narrow.gaps(Some(&below), None).is_none());
        assert!(exact.gaps(Some(&below), None).unwrap().unconditional().is_some());
    });
}
