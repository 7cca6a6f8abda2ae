//! A proof names what it is about, a fact its origin, and a conclusion its conditions.

use depan_scev::symbolic::{Executions, Origin};
use depan_scev::{Address, Int, Reach, Scev, Sign, Source};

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
        assert!(conditional.clone().accept(|_| None::<()>).is_none());
        let (checked, conditions) = conditional.accept(|conditions| Some(conditions.to_vec())).unwrap();
        assert_eq!((conditions.len(), checked.conditions()), (2, &conditions[..]));
        assert!(has(&checked, Origin::Assumed));
        assert_ne!(checked.offset(), plain.offset());
        assert_eq!(checked.no_wrap(scev), None);
    });
}

#[test]
fn a_wrap_count_is_closed_only_by_conditions_on_both_addresses() {
    with_core(COPY, |_, scev| {
        let (small, plain) = (address(scev, "store", "%to"), address(scev, "%x", "%from"));
        let (near, ()) = plain.near_base(4).accept(|_| Some(())).unwrap();
        let compare = |addresses| {
            let wraps = Executions::of_accesses(scev, addresses, None).compare_offsets(Int::from(4)).1;
            (wraps.is_zero(), wraps.source())
        };
        assert_eq!(compare([&small, &small]), (true, Some(Source::Ranges)));
        assert_eq!(compare([&plain, &plain]), (false, None));
        assert_eq!(compare([&near, &plain]), (false, None));
        assert_eq!(compare([&near, &near]), (true, None));
    });
}
