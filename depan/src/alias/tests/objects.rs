use std::fmt::Write;

use super::analyse;
use crate::alias::locations::Extent;
use crate::alias::relation::Why;

#[test]
fn identified_objects_are_apart_and_plain_arguments_are_not() {
    let text = "
        @g = global [8 x i32] zeroinitializer
        @h = global [8 x i32] zeroinitializer
        @twin = alias i32, ptr @g
        declare ptr @malloc(i64)
        define void @f(ptr %p, ptr %q, ptr noalias %r, ptr byval([8 x i32]) %copy, i64 %i) {
          %slot = alloca [8 x i32]
          %cell = getelementptr i32, ptr %slot, i64 %i
          %heap = call ptr @malloc(i64 32)
          store i32 0, ptr @g ; g
          store i32 0, ptr getelementptr (i8, ptr @g, i64 4) ; g4
          store i32 0, ptr @h ; h
          store i32 0, ptr @twin ; twin
          store i32 0, ptr %p ; p
          store i32 0, ptr %q ; q
          store i32 0, ptr %r ; r
          store i32 0, ptr %copy ; copy
          store i32 0, ptr %cell ; stack
          store i32 0, ptr %heap ; fresh
          ret void
        }";
    analyse(text, |case| {
        case.relate(&[
            ("g", "h", "DistinctObjects"),
            ("g4", "h", "DistinctObjects"),
            ("g", "g4", "may"),
            ("g", "twin", "may"),
            ("g", "p", "may"),
            ("p", "q", "may"),
            ("r", "p", "NoAlias"),
            ("r", "g", "NoAlias"),
            ("r", "r", "may"),
            ("stack", "p", "LocalAgainstArgument"),
            ("copy", "p", "LocalAgainstArgument"),
            ("fresh", "p", "LocalAgainstArgument"),
            ("fresh", "stack", "DistinctObjects"),
            ("fresh", "fresh", "may"),
        ]);
        let reads_apart = |a, b| case.memory.reads_apart(case.locations(a)[0].class, case.locations(b)[0].class);
        assert_eq!(reads_apart("g", "h"), Some(Why::DistinctObjects));
        assert_eq!(reads_apart("r", "p"), None);
    });
}

#[test]
fn buffers_that_trade_places_share_their_origins() {
    let text = "
        define void @f(ptr noalias %one, ptr noalias %two, ptr noalias %other, i1 %c) {
        entry:
          br label %loop
        loop:
          %source = phi ptr [ %one, %entry ], [ %target, %loop ]
          %target = phi ptr [ %two, %entry ], [ %source, %loop ]
          %either = select i1 %c, ptr %other, ptr %two
          %read = load i8, ptr %source
          store i8 0, ptr %target ; write
          store i8 0, ptr %other ; third
          store i8 0, ptr %either ; chosen
          br label %loop
        }";
    analyse(text, |case| {
        case.relate(&[("read", "write", "may"), ("read", "third", "NoAlias"), ("read", "chosen", "may")])
    });
}

#[test]
fn only_an_object_that_escapes_meets_unknown_pointers() {
    for (usage, answer) in [
        ("%x = icmp eq ptr %inside, %p", "DoesNotEscape"),
        ("call void @peek(ptr nocapture %inside)", "DoesNotEscape"),
        ("call void @llvm.memset.p0.i64(ptr %inside, i8 0, i64 4, i1 false)", "DoesNotEscape"),
        ("call void @peek(ptr %inside)", "may"),
        ("call void @unknown() [ \"deopt\"(ptr %inside) ]", "may"),
        ("store ptr %inside, ptr %p", "may"),
        ("%x = ptrtoint ptr %inside to i64", "may"),
        ("%x = insertvalue { ptr } poison, ptr %inside, 0", "may"),
        ("%x = cmpxchg ptr %p, ptr null, ptr %inside monotonic monotonic", "may"),
    ] {
        for object in ["%slot", "%r"] {
            let text = format!(
                "declare void @peek(ptr)
                declare void @unknown()
                declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
                define ptr @f(ptr %p, ptr noalias %r, i64 %i) {{
                  %slot = alloca [8 x i32]
                  %inside = getelementptr i32, ptr {object}, i64 %i
                  {usage}
                  %loaded = load ptr, ptr %p
                  %forged = inttoptr i64 %i to ptr
                  store i32 0, ptr %inside ; own
                  store i32 0, ptr %loaded ; indirect
                  store i32 0, ptr %forged ; integer
                  %called = call i32 @other() nosync memory(readwrite, inaccessiblemem: none)
                  ret ptr %inside
                }}
                declare i32 @other()"
            );
            analyse(&text, |case| {
                case.relate(&[("own", "indirect", answer), ("own", "integer", answer), ("own", "called", answer)]);
            });
        }
    }
}

#[test]
fn constant_memory_and_small_objects() {
    let text = "
        @table = constant i64 1
        @small = global i32 0
        @open = external global i32
        define void @f(ptr %p, ptr %q, i1 %c) {
          %fixed = load i64, ptr @table
          %either = select i1 %c, ptr @table, ptr %q
          %perhaps = load i64, ptr %either
          %promised = load i64, ptr %q, !invariant.load !0
          %narrow = load i32, ptr @small
          %extern = load i32, ptr @open
          store i64 0, ptr %p ; wide
          store i32 0, ptr %p ; fitting
          ret void
        }
        !0 = !{}";
    analyse(text, |case| {
        case.relate(&[
            ("fixed", "wide", "ConstantMemory"),
            ("promised", "wide", "ConstantMemory"),
            ("perhaps", "wide", "may"),
            ("narrow", "wide", "LargerThanObject"),
            ("narrow", "fitting", "may"),
            ("extern", "wide", "may"),
        ]);
    });
}

#[test]
fn calls_touch_what_their_effects_say() {
    let text = "
        declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
        declare ptr @memset(ptr, i32, i64)
        declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, <4 x i1>, <4 x i32>)
        declare void @llvm.masked.scatter.v4i32.v4p0(<4 x i32>, <4 x ptr>, <4 x i1>)
        declare void @llvm.assume(i1)
        declare void @both(ptr readonly, ptr writeonly) memory(argmem: readwrite)
        declare void @pure(ptr) memory(none)
        declare void @any(ptr)
        declare noalias ptr @calloc(i64, i64) memory(inaccessiblemem: readwrite)
        define void @f(ptr %p, ptr %q, ptr noalias %r, i64 %n, <4 x i1> %m, <4 x i64> %at) {
          call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 %n, i1 false) ; copy
          %fill = call ptr @memset(ptr %p, i32 0, i64 %n)
          %foreign = call ptr @memset(ptr %p, i32 0, i64 %n) nobuiltin
          %masked = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr %q, <4 x i1> %m, <4 x i32> poison)
          %lanes = getelementptr i32, ptr %r, <4 x i64> %at
          call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> %masked, <4 x ptr> %lanes, <4 x i1> %m) ; scatter
          call void @llvm.assume(i1 true) ; marker
          call void @both(ptr %p, ptr %q) ; both
          call void @pure(ptr %p) ; pure
          call void @pure(ptr byval(i64) %p) ; copied
          call void @any(ptr %p) ; covered
          call void @any(ptr nocapture %r) ; lent
          %zeroed = call ptr @calloc(i64 1, i64 8)
          ret void
        }";
    analyse(text, |case| {
        let describe = |name| {
            let locations = case.locations(name).into_iter().map(|location| {
                let effect = ["", "reads", "writes", "updates"][usize::from(location.effect.bits())];
                let pointer = location.pointer.map_or("?".into(), |pointer| case.name(pointer));
                match location.extent {
                    Extent::Bytes(length) | Extent::Elements(length, _) => {
                        format!("{effect} {pointer} {}", case.name(length))
                    }
                    Extent::Anywhere => format!("{effect} {pointer}"),
                    extent => format!("{effect} {pointer} {extent:?}"),
                }
            });
            locations.collect::<Vec<_>>().join(", ")
        };
        for (name, expected) in [
            ("copy", "reads q n, writes p n"),
            ("fill", "writes p n"),
            ("foreign", "updates ?"),
            ("masked", "reads q AtMost(16)"),
            ("scatter", "writes lanes"),
            ("marker", ""),
            ("both", "reads p, writes q"),
            ("pure", ""),
            ("copied", "reads p"),
            ("zeroed", "updates ?, writes zeroed"),
            ("covered", "updates ?"),
            ("lent", "updates ?, updates r"),
        ] {
            assert_eq!(describe(name), expected, "{name}");
        }
        assert!(case.memory.is_marker(case.value("marker")) && !case.memory.is_marker(case.value("pure")));
        case.relate(&[("scatter", "masked", "NoAlias"), ("scatter", "lent", "DoesNotEscape, may")]);
    });
}

#[test]
fn errno_and_private_state() {
    let text = r#"
        @g = global i32 0
        @errno = external global i32
        declare double @sqrt(double)
        declare void @tick() nosync memory(inaccessiblemem: readwrite)
        declare void @unknown()
        define void @f(ptr %p, ptr noalias %r) {
          %root = call double @sqrt(double 2.0)
          %own = call double @cbrt(double 2.0)
          call void @tick() ; tick
          call void @unknown() ; unknown
          %int = load i32, ptr %p, !tbaa !0
          %float = load float, ptr %p, !tbaa !4
          %untagged = load float, ptr %p
          %double = load double, ptr %p
          %named = load i32, ptr @g
          %itself = load i32, ptr @errno
          %restricted = load i32, ptr %r
          ret void
        }
        define double @cbrt(double %x) {
          store i32 1, ptr @g
          ret double %x
        }
        !llvm.errno.tbaa = !{!0}
        !0 = !{!1, !1, i64 0}
        !1 = !{!"int", !2, i64 0}
        !2 = !{!"omnipotent char", !3, i64 0}
        !3 = !{!"C"}
        !4 = !{!5, !5, i64 0}
        !5 = !{!"float", !2, i64 0}"#;
    analyse(text, |case| {
        case.relate(&[
            ("root", "int", "may"),
            ("root", "float", "Tbaa"),
            ("root", "untagged", "may"),
            ("root", "double", "LargerThanObject"),
            ("root", "named", "Errno"),
            ("own", "named", "may"),
            ("root", "itself", "may"),
            ("root", "restricted", "NoAlias"),
            ("root", "root", "may"),
            ("root", "unknown", "may"),
            ("tick", "int", "Inaccessible"),
            ("tick", "tick", "may"),
            ("tick", "unknown", "may"),
        ]);
    });
}

#[test]
fn volatile_and_atomic_accesses_keep_their_order() {
    let text = "
        @g = global i32 0
        @h = global i32 0
        declare i32 @setjmp(ptr) returns_twice
        define void @f(ptr noalias %r) {
          %port = load volatile i32, ptr @g
          %other = load volatile i32, ptr @h
          %plain = load i32, ptr @h
          %relaxed = load atomic i32, ptr @g monotonic, align 4
          %acquire = load atomic i32, ptr @g acquire, align 4
          fence release ; fence
          %private = load i32, ptr %r
          %twice = call i32 @setjmp(ptr @g)
          ret void
        }";
    analyse(text, |case| {
        case.relate(&[
            ("port", "other", "ordered"),
            ("port", "plain", "DistinctObjects"),
            ("relaxed", "plain", "DistinctObjects"),
            ("acquire", "plain", "ordered"),
            ("fence", "plain", "ordered"),
            ("acquire", "private", "NoAlias"),
            ("fence", "private", "DoesNotEscape"),
            ("twice", "private", "may"),
        ]);
        assert!(case.locations("relaxed")[0].ordered && !case.locations("plain")[0].ordered);
    });
}

#[test]
fn a_call_keeps_the_order_of_what_it_may_hold() {
    let text = "
        @g = global i32 0
        @h = global i32 0
        declare i64 @f(ptr)
        declare i64 @strlen(ptr) memory(argmem: read)
        declare double @sqrt(double) memory(errnomem: write)
        declare double @llvm.fabs.f64(double)
        declare i32 @llvm.smax.i32(i32, i32)
        declare void @mode() nosync memory(inaccessiblemem: write)
        define void @test(double %x) {
          %slot = alloca [2 x i32]
          %port = load volatile i32, ptr %slot
          %plain = load i32, ptr @h
          %own = load i32, ptr %slot
          %syncing = call i64 @f(ptr @g) memory(argmem: readwrite)
          %waiting = call i64 @f(ptr @g) memory(argmem: read)
          %quiet = call i64 @f(ptr @g) nosync memory(argmem: readwrite)
          %polling = call i64 @f(ptr @g) nosync memory(argmem: readwrite, inaccessiblemem: readwrite)
          %length = call i64 @strlen(ptr @g)
          %strict = call double @sqrt(double %x) strictfp
          %loose = call double @sqrt(double %x)
          %magnitude = call double @llvm.fabs.f64(double %x) strictfp
          %integer = call i32 @llvm.smax.i32(i32 1, i32 2) strictfp
          call void @mode() ; mode
          ret void
        }";
    analyse(text, |case| {
        case.relate(&[
            ("syncing", "plain", "ordered"),
            ("waiting", "plain", "ordered"),
            ("syncing", "port", "ordered"),
            ("syncing", "own", "DistinctObjects"),
            ("quiet", "plain", "DistinctObjects"),
            ("quiet", "port", "DistinctObjects"),
            ("polling", "port", "ordered"),
            ("polling", "plain", "Inaccessible, DistinctObjects"),
            ("length", "plain", "DistinctObjects"),
            ("strict", "mode", "may, Inaccessible"),
            ("loose", "mode", "Inaccessible"),
            ("magnitude", "mode", "may"),
        ]);
        assert!(case.locations("integer").is_empty());
    });
}

#[test]
fn symbols_declared_without_a_size_may_be_one_object() {
    let text = "
        @a = external addrspace(3) global [0 x float]
        @b = external addrspace(3) global [0 x i32]
        @c = external addrspace(3) global [8 x i32]
        @d = global [8 x i32] zeroinitializer
        @e = alias [8 x i32], ptr @d
        define void @f() {
          store i32 0, ptr addrspace(3) @a ; a
          store i32 0, ptr addrspace(3) @b ; b
          store i32 0, ptr addrspace(3) @c ; c
          store i32 0, ptr @d ; d
          store i32 0, ptr @e ; e
          ret void
        }";
    analyse(text, |case| case.relate(&[("a", "b", "may"), ("a", "c", "DistinctObjects"), ("d", "e", "may")]));
}

#[test]
fn long_chains_and_wide_merges() {
    let mut text = String::from("define void @f(ptr noalias %p0, ptr %q, ptr noalias %r, i1 %c) {\n");
    for step in 0..100_000 {
        writeln!(text, "%p{} = getelementptr i8, ptr %p{step}, i64 1", step + 1).unwrap();
    }
    text += "%m0 = getelementptr i8, ptr %r, i64 1\n";
    for step in 0..40 {
        writeln!(text, "%a{step} = alloca [2 x i8]\n%m{} = select i1 %c, ptr %m{step}, ptr %a{step}", step + 1)
            .unwrap();
    }
    text += "%far = load i8, ptr %p100000\n%plain = load i8, ptr %q\n%first = load i8, ptr %r\n";
    text += "%merged = load i8, ptr %m40\nret void\n}";
    analyse(&text, |case| {
        case.relate(&[("far", "plain", "NoAlias"), ("merged", "first", "may")]);
        assert_eq!(
            case.memory
                .locations()
                .iter()
                .map(|location| location.class)
                .collect::<std::collections::BTreeSet<_>>()
                .len(),
            4
        );
    });
}

#[test]
fn a_pointer_made_from_another_type_may_lead_anywhere() {
    let text = "
        declare ptr @same(b64 returned)
        define void @f(b64 %bytes, i1 %c, ptr %p) {
          %slot = alloca i32
          %other = alloca i32
          %cast = bitcast b64 %bytes to ptr
          %returned = call ptr @same(b64 %bytes) memory(none)
          %first = select i1 %c, ptr %cast, ptr %slot
          %second = select i1 %c, ptr %returned, ptr %slot
          %third = select i1 %c, ptr %other, ptr %slot
          store i32 0, ptr %first ; by-cast
          store i32 0, ptr %second ; by-call
          store i32 0, ptr %third ; local
          store i32 0, ptr %p ; p
          ret void
        }";
    analyse(text, |case| {
        case.relate(&[("by-cast", "p", "may"), ("by-call", "p", "may"), ("local", "p", "LocalAgainstArgument")]);
    });
}
