"""IR with one large nest, in the shapes that real programs give it. The work per nest must not outgrow its size."""

import itertools
from collections.abc import Callable

from tools.bench.generated import copy, function, loop, module

TILE = 32
DECLARE_MAX = "declare i64 @llvm.smax.i64(i64, i64)\n"


def instruction_handler(number: int) -> list[str]:
    """Reads a register number from the code, and then pushes, pops into that register, or combines two values."""
    name = f"op{number}"
    top, register, moved = f"%{name}.top", f"%{name}.register", f"%{name}.sp"
    source, target, step = [(register, moved, 1), (top, register, -1), (top, moved, -1)][number % 3]
    return [
        f"{name}:",
        f"  %{name}.at = getelementptr inbounds i8, ptr %pc, i64 1",
        f"  %{name}.byte = load i8, ptr %{name}.at",
        f"  %{name}.index = zext i8 %{name}.byte to i64",
        f"  {register} = getelementptr inbounds i64, ptr %registers, i64 %{name}.index",
        f"  {top} = getelementptr inbounds i64, ptr %sp, i64 {-(number % 4)}",
        f"  {moved} = getelementptr inbounds i64, ptr %sp, i64 {step}",
        f"  %{name}.left = load i64, ptr {source}",
        f"  %{name}.right = load i64, ptr %sp",
        f"  %{name}.sum = add i64 %{name}.left, %{name}.right",
        f"  %{name}.result = xor i64 %{name}.sum, {number}",
        f"  store i64 %{name}.result, ptr {target}",
        f"  %{name}.pc = getelementptr inbounds i8, ptr %pc, i64 {2 + 2 * (number % 2)}",
        "  br label %next",
    ]


def interpreter(cases: int) -> str:
    """A bytecode interpreter: a switch in a loop, whose cases work on a stack and a register file."""

    def merged(value: str) -> str:
        return f"  %{value}.next = phi ptr " + ", ".join(f"[ %op{k}.{value}, %op{k} ]" for k in range(cases))

    lines = [
        "  %code = load ptr, ptr %b",
        "  %frame = getelementptr inbounds ptr, ptr %b, i64 1",
        "  %registers = load ptr, ptr %frame",
        "  br label %dispatch",
        "dispatch:",
        "  %pc = phi ptr [ %code, %entry ], [ %pc.next, %next ]",
        "  %sp = phi ptr [ %a, %entry ], [ %sp.next, %next ]",
        "  %opcode = load i16, ptr %pc",
        "  switch i16 %opcode, label %halt [",
        *(f"    i16 {number}, label %op{number}" for number in range(cases)),
        "  ]",
        *(line for number in range(cases) for line in instruction_handler(number)),
        "next:",
        merged("pc"),
        merged("sp"),
        "  br label %dispatch",
        "halt:",
    ]
    return module([function("f", lines)])


def exits(count: int) -> str:
    """A loop that tests its counter against `count` lengths, as the bounds checks of as many slices do."""
    lengths: list[str] = []
    body: list[str] = []
    for k in range(count):
        lengths += [
            f"  %field{k} = getelementptr inbounds i64, ptr %b, i64 {k}",
            f"  %length{k} = load i64, ptr %field{k}",
        ]
        body += [
            f"  %inside{k} = icmp ult i64 %i, %length{k}",
            f"  br i1 %inside{k}, label %checked{k}, label %return",
            f"checked{k}:",
            *copy(f"s{k}", "%i", k + 1, k),
        ]
    return module([function("f", [*lengths, *loop("i", "%n", body)])])


def element(name: str, indices: list[str], offsets: tuple[int, ...]) -> list[str]:
    """%name is the address of a[indices + offsets], where each dimension but the first has %m elements."""
    lines, flat = [], "0"
    for axis, (index, offset) in enumerate(zip(indices, offsets)):
        lines += [
            f"  %{name}.start{axis} = mul nsw i64 {flat}, %m",
            f"  %{name}.index{axis} = add nsw i64 {index}, {offset}",
            f"  %{name}.flat{axis} = add nsw i64 %{name}.start{axis}, %{name}.index{axis}",
        ]
        flat = f"%{name}.flat{axis}"
    return [*lines, f"  %{name} = getelementptr inbounds double, ptr %a, i64 {flat}"]


def update(name: str, indices: list[str], written: tuple[int, ...], read: list[tuple[int, ...]]) -> list[str]:
    """a[indices + written] = the sum of a[indices + offsets] over the offsets in `read`"""
    lines, total = [], "0.0"
    for number, offsets in enumerate(read):
        lines += [
            *element(f"{name}.from{number}", indices, offsets),
            f"  %{name}.value{number} = load double, ptr %{name}.from{number}",
            f"  %{name}.sum{number} = fadd double {total}, %{name}.value{number}",
        ]
        total = f"%{name}.sum{number}"
    return [*lines, *element(f"{name}.to", indices, written), f"  store double {total}, ptr %{name}.to"]


def stencil(points: int) -> str:
    """Each inner cell of a grid becomes the sum of the nearest `points` cells of the 7 by 7 by 7 cube around it."""
    cube = sorted(itertools.product(range(7), repeat=3), key=lambda cell: sum((axis - 3) ** 2 for axis in cell))
    body = update("s", ["%i", "%j", "%k"], cube[0], cube[:points])
    lines = [
        "  %inner = add nsw i64 %m, -6",
        "  %has.inner = icmp sgt i64 %inner, 0",
        "  br i1 %has.inner, label %sweep, label %return",
        "sweep:",
        *loop("i", "%n", loop("j", "%inner", loop("k", "%inner", body))),
    ]
    return module([function("f", lines)])


def point_loop(index: str, tile: str, skew: str, body: list[str]) -> list[str]:
    """Runs `body` for each %index from 1 below %m - 1 such that %index + `skew` is in tile number `tile`."""
    return [
        f"  %{index}.corner = mul nsw i64 {tile}, {TILE}",
        f"  %{index}.first = sub nsw i64 %{index}.corner, {skew}",
        f"  %{index}.past = add nsw i64 %{index}.first, {TILE}",
        f"  %{index}.low = call i64 @llvm.smax.i64(i64 %{index}.first, i64 1)",
        f"  %{index}.high = call i64 @llvm.smin.i64(i64 %{index}.past, i64 %edge)",
        f"  %{index}.count = sub nsw i64 %{index}.high, %{index}.low",
        f"  %{index}.runs = icmp slt i64 %{index}.low, %{index}.high",
        f"  br i1 %{index}.runs, label %{index}.enter, label %{index}.skip",
        f"{index}.enter:",
        *loop(f"{index}.step", f"%{index}.count", [f"  %{index} = add nsw i64 %{index}.low, %{index}.step", *body]),
        f"  br label %{index}.skip",
        f"{index}.skip:",
    ]


def tiled(loops: int) -> str:
    """A sweep that is skewed and tiled in time and space, with many versions of the point loops in each tile."""
    versions: list[str] = []
    for k in range((loops - 4) // 2):
        i, j = f"i{k}", f"j{k}"
        body = update(f"s{k}", [f"%{i}", f"%{j}"], (0, 0), [(k % 3 - 1, -1), (1, k % 2)])
        versions += [
            f"  %skew{k} = add nsw i64 %time, {k}",
            *point_loop(i, "%ii", f"%skew{k}", point_loop(j, "%jj", f"%skew{k}", body)),
        ]
    time = [f"  %epoch = mul nsw i64 %tt, {TILE}", "  %time = add nsw i64 %epoch, %t"]
    tiles = loop("tt", "%n", loop("ii", "%n", loop("jj", "%n", loop("t", str(TILE), [*time, *versions]))))
    return module([function("f", ["  %edge = add nsw i64 %m, -1", *tiles])]) + DECLARE_MAX


# Each shape with a size, and one about ten times that.
GROWTH: list[tuple[Callable[[int], str], int, int]] = [
    (interpreter, 250, 2500),
    (exits, 30, 300),
    (stencil, 34, 343),
    (tiled, 30, 300),
]
