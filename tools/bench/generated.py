"""IR of a chosen size: ordinary loops that show how cost scales, and shapes that defeat careless algorithms."""

from collections.abc import Callable, Iterable

LAYOUT = 'target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"\n'


def function(name: str, lines: Iterable[str]) -> str:
    """A function whose `lines` start in block %entry, where %n and %m are positive, and fall through to a return."""
    return "\n".join(
        [
            f"define void @{name}(ptr noalias %a, ptr noalias %b, i64 %n, i64 %m) mustprogress {{",
            "guard:",
            "  %least = call i64 @llvm.smin.i64(i64 %n, i64 %m)",
            "  %runs = icmp sgt i64 %least, 0",
            "  br i1 %runs, label %entry, label %return",
            "entry:",
            *lines,
            "  br label %return",
            "return:",
            "  ret void",
            "}\n",
        ]
    )


def module(functions: Iterable[str]) -> str:
    return "".join([LAYOUT, *functions, "declare i64 @llvm.smin.i64(i64, i64)\n"])


def loop(counter: str, bound: str, body: Iterable[str]) -> list[str]:
    """Runs `body` for %counter from 0 up to `bound`."""
    return [
        f"  br label %{counter}.before",
        f"{counter}.before:",
        f"  br label %{counter}.header",
        f"{counter}.header:",
        f"  %{counter} = phi i64 [ 0, %{counter}.before ], [ %{counter}.next, %{counter}.latch ]",
        *body,
        f"  br label %{counter}.latch",
        f"{counter}.latch:",
        f"  %{counter}.next = add nuw nsw i64 %{counter}, 1",
        f"  %{counter}.done = icmp eq i64 %{counter}.next, {bound}",
        f"  br i1 %{counter}.done, label %{counter}.after, label %{counter}.header",
        f"{counter}.after:",
    ]


def copy(name: str, index: str, written: int, read: int, source: str = "%a") -> list[str]:
    """a[index + written] = source[index + read]"""
    return [
        f"  %{name}.read = add nsw i64 {index}, {read}",
        f"  %{name}.from = getelementptr inbounds double, ptr {source}, i64 %{name}.read",
        f"  %{name}.value = load double, ptr %{name}.from",
        f"  %{name}.written = add nsw i64 {index}, {written}",
        f"  %{name}.to = getelementptr inbounds double, ptr %a, i64 %{name}.written",
        f"  store double %{name}.value, ptr %{name}.to",
    ]


def nest(number: int) -> list[str]:
    """A single loop or a walk over an n by m matrix. The offsets follow `number`, so few nests are alike."""
    i, j = f"i{number}", f"j{number}"

    def statements(index: str) -> list[str]:
        return copy(f"s{number}", index, number % 7, number % 11) + copy(f"t{number}", index, number % 13, 0, "%b")

    if number % 2 == 0:
        return loop(i, "%n", statements(f"%{i}"))
    row = f"  %row{number} = mul nsw i64 %{i}, %m"
    cell = f"  %cell{number} = add nsw i64 %row{number}, %{j}"
    return loop(i, "%n", [row, *loop(j, "%m", [cell, *statements(f"%cell{number}")])])


def functions(count: int) -> str:
    return module(function(f"f{number}", nest(number)) for number in range(count))


def loops(count: int) -> str:
    """One function with `count` loops; two nests hold three of them."""
    return module([function("f", (line for number in range(count * 2 // 3) for line in nest(number)))])


def accesses(count: int) -> str:
    body = (line for number in range(count // 2) for line in copy(f"s{number}", "%i", 3 * number, 5 * number + 1))
    return module([function("f", loop("i", "%n", body))])


def subscript_from_steps(count: int, step: Callable[[int], list[str]]) -> str:
    """A loop whose subscript is %v{count}, where `step(k)` computes %v{k+1} from %v{k}."""
    steps = (line for number in range(count) for line in step(number))
    return module([function("f", loop("v0", "%n", [*steps, *copy("s", f"%v{count}", 1, 0)]))])


def chain(length: int) -> str:
    operands = ["1", "%m", "%v0"]
    return subscript_from_steps(length, lambda k: [f"  %v{k + 1} = add nsw i64 %v{k}, {operands[k % 3]}"])


def doubling_dag(levels: int) -> str:
    """Each level uses the one below twice, so the expression as a tree has 2^levels leaves."""
    return subscript_from_steps(
        levels,
        lambda k: [
            f"  %left{k} = udiv i64 %v{k}, 3",
            f"  %right{k} = mul nsw i64 %v{k}, %m",
            f"  %v{k + 1} = add nsw i64 %left{k}, %right{k}",
        ],
    )


def deep_nest(depth: int) -> str:
    """The subscript is the sum of all counters, so nearly every one of the 3^depth direction vectors occurs."""
    body = copy("s", f"%sum{depth}", 1, 0)
    for level in range(depth, 0, -1):
        outer = f"%sum{level - 1}" if level > 1 else "0"
        body = loop(f"i{level}", "%n", [f"  %sum{level} = add nsw i64 {outer}, %i{level}", *body])
    return module([function("f", body)])


def irreducible(count: int) -> str:
    """A row of cycles with two entries each, and a natural loop in every cycle."""
    lines: list[str] = []
    for k in range(count):
        lines += [
            f"  %choice{k} = icmp ult i64 %m, {k}",
            f"  br i1 %choice{k}, label %left{k}, label %right{k}",
            f"left{k}:",
            *loop(f"i{k}", "%n", copy(f"s{k}", f"%i{k}", 1, 0)),
            f"  br label %right{k}",
            f"right{k}:",
            f"  %again{k} = load volatile i1, ptr %b",
            f"  br i1 %again{k}, label %left{k}, label %past{k}",
            f"past{k}:",
        ]
    return module([function("f", lines)])


# Each is generated at its size and at ten times that.
SCALING: list[tuple[Callable[[int], str], int]] = [(functions, 1000), (loops, 300), (accesses, 100)]
STRESS: list[tuple[Callable[[int], str], int]] = [
    (chain, 100_000),
    (loops, 10_000),
    (deep_nest, 30),
    (doubling_dag, 200),
    (irreducible, 2000),
]
