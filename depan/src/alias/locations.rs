//! Turns instructions into the places that they read and write.

use depan_ir::{
    AccessInfo, AliasTags, Call, Function, IntConstant, MemoryEffects, ModRef, Op, Ordering, ParamFlags, PromiseFlags,
    RuntimeCall, Scalar, Type, ValueId,
};
use rustc_hash::FxHashSet;

use super::library::{Known, Library};

/// One way in which an instruction may touch memory. `memcpy` has two, and a call may have several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemoryLocation {
    /// The instruction.
    pub instruction: ValueId,
    /// What it may do there; never empty. A fence reads and writes.
    pub effect: ModRef,
    /// The address; a vector of addresses for a gather or scatter. `None` for memory that no operand names: what an
    /// unknown callee can reach, `errno`, or a library's private state. The class knows which.
    /// A call that fills the object it returns, such as `calloc`, is its own pointer.
    pub pointer: Option<ValueId>,
    /// Which bytes, counted from `pointer`. Without a pointer it is [`Extent::Anywhere`].
    pub extent: Extent,
    /// Whether it is volatile, a fence, atomic and stronger than `unordered`, or a call that may synchronize.
    pub ordered: bool,
    /// The locations that alias as it does. A class may hold both reads and writes.
    pub class: ClassId,
}

/// The bytes of a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    /// All of this many bytes.
    Exactly(u64),
    /// Some of this many bytes, perhaps none.
    AtMost(u64),
    /// As many bytes as this unsigned value says, perhaps none. It may be a constant.
    Bytes(ValueId),
    /// As many elements as this unsigned value says, each of so many bytes.
    Elements(ValueId, u64),
    /// Any bytes of the pointer's object, before or after the pointer.
    Anywhere,
}

/// A set of locations with the same underlying objects, alias metadata and ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClassId(pub(super) u32);

impl ClassId {
    /// Its position among the classes.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a location goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Target {
    Pointer(ValueId),
    /// A pointer argument of a call that does as much to [`Target::Reachable`]. It matters only if that misses it.
    CoveredArgument(ValueId),
    /// Whatever unknown code can reach; `with_inaccessible` adds the memory that only such code can.
    Reachable {
        with_inaccessible: bool,
    },
    Inaccessible,
    Errno,
    /// Every object, escaped or not.
    Everything,
}

/// The constraints on moving a location, beyond those of its address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Order {
    pub volatile: bool,
    /// It belongs to code that is not seen, and that may make a volatile access.
    pub hides_volatile: bool,
    /// It belongs to a call that may synchronize with other threads.
    pub hides_barrier: bool,
    /// It may synchronize with other threads.
    pub barrier: bool,
    /// It is atomic and at least monotonic, so it may not see an older value than an earlier such access did.
    pub coherent: bool,
}

/// A location that has no class yet.
#[derive(Clone, Copy, Debug)]
pub(super) struct RawLocation {
    pub instruction: ValueId,
    pub effect: ModRef,
    pub target: Target,
    pub extent: Extent,
    pub order: Order,
    pub ordered: bool,
    pub tags: AliasTags,
    /// `!invariant.load`
    pub invariant: bool,
    /// It is a call, and not of an intrinsic or a library function that is known.
    pub runs_unknown_code: bool,
}

impl RawLocation {
    pub fn in_class(&self, class: ClassId) -> MemoryLocation {
        let pointer = match self.target {
            Target::Pointer(pointer) | Target::CoveredArgument(pointer) => Some(pointer),
            _ => None,
        };
        let &RawLocation { instruction, effect, extent, ordered, .. } = self;
        MemoryLocation { instruction, effect, pointer, extent, ordered, class }
    }

    fn at(self, target: Target, effect: ModRef, extent: Extent) -> Self {
        Self { target, effect, extent, ..self }
    }

    fn of_access(self, access: &AccessInfo, effect: ModRef) -> Self {
        Self {
            order: Order {
                volatile: access.volatile,
                hides_volatile: false,
                hides_barrier: false,
                barrier: access.ordering > Ordering::Monotonic,
                coherent: access.ordering > Ordering::Unordered,
            },
            ordered: access.volatile || access.ordering > Ordering::Unordered,
            tags: access.tags,
            invariant: access.invariant,
            ..self.at(Target::Pointer(access.pointer), effect, access.size.map_or(Extent::Anywhere, Extent::Exactly))
        }
    }
}

/// Whether a load or store is neither volatile nor atomic.
pub(crate) fn is_plain_access(access: &AccessInfo) -> bool {
    !access.volatile && access.ordering == Ordering::NotAtomic
}

/// Whether an instruction is a load that is neither volatile nor atomic.
pub(crate) fn is_plain_load(op: &Op<'_>) -> bool {
    matches!(op, Op::Load(access) if is_plain_access(access))
}

/// The locations of one instruction, among all `locations` of its function in text order.
pub(super) fn of_instruction<'l>(
    function: &Function<'_>,
    locations: &'l [MemoryLocation],
    instruction: ValueId,
) -> &'l [MemoryLocation] {
    let place = |value: ValueId| (function[value].block, function[value].position);
    let start = locations.partition_point(|location| place(location.instruction) < place(instruction));
    let rest = &locations[start..];
    let count = rest.iter().take_while(|location| location.instruction == instruction).count();
    &rest[..count]
}

/// The locations of `function` in text order, and its markers.
pub(super) fn collect(function: &Function<'_>, library: &Library<'_, '_>) -> (Vec<RawLocation>, FxHashSet<ValueId>) {
    let mut found = Vec::new();
    let mut markers = FxHashSet::default();
    for instruction in function.instructions() {
        let value = &function[instruction];
        let unknown = RawLocation {
            instruction,
            effect: ModRef::all(),
            target: Target::Reachable { with_inaccessible: true },
            extent: Extent::Anywhere,
            order: Order::default(),
            ordered: false,
            tags: AliasTags::default(),
            invariant: false,
            runs_unknown_code: false,
        };
        let unknown_code =
            RawLocation { order: Order { hides_volatile: true, ..unknown.order }, runs_unknown_code: true, ..unknown };
        match &value.op {
            Op::Load(access) => found.push(unknown.of_access(access, ModRef::READ)),
            Op::Store { access, .. } => found.push(unknown.of_access(access, ModRef::WRITE)),
            Op::AtomicRmw { access, .. } | Op::CmpXchg { access, .. } => {
                found.push(unknown.of_access(access, ModRef::all()));
            }
            Op::Fence => found.push(RawLocation {
                order: Order { barrier: true, hides_volatile: true, ..unknown.order },
                ordered: true,
                ..unknown
            }),
            // Its operands count as escaped, so they are among what it reaches.
            Op::Opaque(_) => found.push(unknown_code),
            // Leaving a handler destroys the exception object, which runs unknown code.
            Op::Transfer { .. } if value.text.starts_with("catchret") => found.push(unknown_code),
            Op::Call(call) => match library.recognize(call) {
                Some(Known::Marker) => {
                    markers.insert(instruction);
                }
                None if let Some(call) = function.runtime_call(instruction) => {
                    collect_sections(&call, unknown, &mut found)
                }
                None => {
                    let order = order_of_unknown_call(call, library);
                    let base = RawLocation { tags: call.tags, order, ordered: order.barrier, ..unknown_code };
                    collect_call(function, call, None, base, &mut found);
                }
                known => collect_call(function, call, known, RawLocation { tags: call.tags, ..unknown }, &mut found),
            },
            _ => {}
        }
    }
    (found, markers)
}

fn collect_sections(call: &RuntimeCall, base: RawLocation, out: &mut Vec<RawLocation>) {
    let read = call.read.iter().map(|section| (section, ModRef::READ));
    for (&(descriptor, section), effect) in read.chain(call.written.iter().map(|section| (section, ModRef::WRITE))) {
        let extent = section.run.map_or(Extent::Anywhere, |(count, bytes)| Extent::Elements(count, bytes));
        out.push(base.at(Target::Pointer(descriptor), ModRef::READ, Extent::Exactly(section.descriptor_bytes)));
        out.push(base.at(Target::Pointer(section.base), effect, extent));
    }
}

/// LLVM infers no `nosync` for a function with a volatile access, and may count that access as inaccessible memory.
fn order_of_unknown_call(call: &Call<'_>, library: &Library<'_, '_>) -> Order {
    let memory = call.attributes.memory;
    let hides_barrier = library.may_synchronize(call);
    // A call that may read and write all shared memory stays in order with it as it is, for the reason `call`.
    let barrier = (memory.other & memory.inaccessible) != ModRef::all() && hides_barrier;
    let hides_volatile = !memory.inaccessible.is_empty() || hides_barrier;
    Order { barrier, hides_volatile, hides_barrier, ..Order::default() }
}

/// Whether a call may read the rounding mode or raise a floating-point exception that the program can see.
fn uses_float_environment(function: &Function<'_>, call: &Call<'_>) -> bool {
    let is_float = |&arg: &ValueId| matches!(function[arg].ty.scalar(), Some(Scalar::Float(_)));
    // An intrinsic that uses it without a floating-point argument says so in its attributes.
    (call.attributes.flags | function.attributes.flags).contains(PromiseFlags::STRICT_FP)
        && (call.intrinsic().is_none() || call.args.iter().any(is_float))
}

fn collect_call(
    function: &Function<'_>,
    call: &Call<'_>,
    known: Option<Known>,
    mut base: RawLocation,
    out: &mut Vec<RawLocation>,
) {
    let arg = |position: usize| Target::Pointer(call.args[position]);
    let lanes_of = |vector: ValueId| vector_bytes(function[vector].ty).map_or(Extent::Anywhere, Extent::AtMost);
    let mut effects = call.attributes.memory;
    let environment = if uses_float_environment(function, call) { ModRef::all() } else { ModRef::empty() };
    match known {
        Some(Known::Marker | Known::Forward) => {}
        Some(Known::Copy | Known::Fill) => {
            // The element-wise atomic forms have an element size where the others have their `i1` volatile flag.
            let volatile = call.args.get(3).is_some_and(|&flag| {
                function[flag].ty == Type::Int(1) && function[flag].op != Op::Int(IntConstant::from(0))
            });
            base.order.volatile = volatile;
            base.ordered = volatile;
            if known == Some(Known::Copy) {
                out.push(base.at(arg(1), ModRef::READ, Extent::Bytes(call.args[2])));
            }
            out.push(base.at(arg(0), ModRef::WRITE, Extent::Bytes(call.args[2])));
        }
        Some(Known::MaskedLoad) => out.push(base.at(arg(0), ModRef::READ, lanes_of(base.instruction))),
        Some(Known::MaskedStore) => out.push(base.at(arg(1), ModRef::WRITE, lanes_of(call.args[0]))),
        Some(Known::Gather) => out.push(base.at(arg(0), ModRef::READ, Extent::Anywhere)),
        Some(Known::Scatter) => out.push(base.at(arg(1), ModRef::WRITE, Extent::Anywhere)),
        Some(Known::Allocate | Known::Free | Known::Math) => {
            effects.other = ModRef::empty();
            effects.errno &= if known == Some(Known::Free) { ModRef::empty() } else { ModRef::WRITE };
            if known == Some(Known::Math) {
                effects.inaccessible = environment;
            }
            collect_effects(function, call, effects, base, out);
        }
        // A second return comes after code further on has run, which may have written any object.
        None if call.attributes.flags.contains(PromiseFlags::RETURNS_TWICE) => {
            out.push(RawLocation { target: Target::Everything, tags: AliasTags::default(), ..base });
        }
        None => {
            if call.bundle_operands.iter().any(|&operand| function[operand].ty != Type::Other) {
                effects.other |= ModRef::READ;
            }
            effects.inaccessible |= environment;
            collect_effects(function, call, effects, base, out);
        }
    }
}

fn collect_effects(
    function: &Function<'_>,
    call: &Call<'_>,
    effects: MemoryEffects,
    base: RawLocation,
    out: &mut Vec<RawLocation>,
) {
    let mut add = |target, effect: ModRef| {
        if !effect.is_empty() {
            out.push(base.at(target, effect, Extent::Anywhere));
        }
    };
    let with_inaccessible = effects.inaccessible == effects.other;
    add(Target::Reachable { with_inaccessible }, effects.other);
    if !with_inaccessible {
        add(Target::Inaccessible, effects.inaccessible);
    }
    if !effects.other.contains(effects.errno) {
        add(Target::Errno, effects.errno);
    }
    // A callee may fill the object that it returns, which none of its effects describes.
    let is_fresh = call.attributes.result.flags.contains(ParamFlags::NO_ALIAS) || call.callee_name == Some("calloc");
    if is_fresh && !matches!(call.callee_name, Some("malloc" | "aligned_alloc")) {
        add(Target::Pointer(base.instruction), ModRef::WRITE);
    }
    for (&arg, param) in call.args.iter().zip(&call.attributes.params) {
        let value = &function[arg];
        if !holds_pointers(value.ty) || matches!(value.op, Op::Undef | Op::Poison) {
            continue;
        }
        let mut effect = effects.arguments;
        if param.flags.contains(ParamFlags::NO_WRITE) {
            effect.remove(ModRef::WRITE);
        }
        if param.flags.contains(ParamFlags::NO_READ) {
            effect.remove(ModRef::READ);
        }
        if param.flags.contains(ParamFlags::BY_VALUE) {
            // The call copies the object, and the callee's attributes describe the copy.
            effect = ModRef::READ;
        }
        add(if effects.other.contains(effect) { Target::CoveredArgument(arg) } else { Target::Pointer(arg) }, effect);
    }
}

/// Whether `ty` is a pointer or a vector of them.
pub(super) fn holds_pointers(ty: Type) -> bool {
    matches!(ty, Type::Ptr(_) | Type::Vector { element: Scalar::Ptr(_), .. })
}

/// A bound on the bytes of a vector in memory.
fn vector_bytes(ty: Type) -> Option<u64> {
    match ty {
        Type::Vector { lanes, scalable: false, element: Scalar::Int(bits) | Scalar::Float(bits), .. } => {
            Some(u64::from(lanes) * u64::from(bits).next_power_of_two().div_ceil(8))
        }
        _ => None,
    }
}
