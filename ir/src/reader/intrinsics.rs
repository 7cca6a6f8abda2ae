//! What LLVM defines of its common intrinsics, whatever their declarations say.

use crate::op::intrinsic_family;
use crate::{CallAttributes, MemoryEffects, ModRef, ParamFlags, PromiseFlags, Type};

const NO_MEMORY: MemoryEffects = MemoryEffects::uniform(ModRef::empty());
const HIDDEN_STATE: MemoryEffects = MemoryEffects { inaccessible: ModRef::all(), ..NO_MEMORY };
const READS_ARGUMENTS: MemoryEffects = MemoryEffects { arguments: ModRef::READ, ..NO_MEMORY };
const WRITES_ARGUMENTS: MemoryEffects = MemoryEffects { arguments: ModRef::WRITE, ..NO_MEMORY };
const UPDATES_ARGUMENTS: MemoryEffects = MemoryEffects { arguments: ModRef::all(), ..NO_MEMORY };
const RETURNS: PromiseFlags = PromiseFlags::WILL_RETURN.union(PromiseFlags::NO_UNWIND);

pub(super) struct Intrinsic {
    /// The forms that it has had, split by `|`. Each has a letter for the result, then one for each argument:
    ///
    /// | Letter | Type |
    /// |---|---|
    /// | `I`, `F`, `T` | One type throughout: of integers, of floats, or any |
    /// | `-`, `b`, `i`, `a` | `void`, `i1`, a scalar integer, an aggregate |
    /// | `v`, `m`, `P` | A vector: of anything, of `i1`, of pointers |
    /// | `p`, `r`, `w` | A pointer that is not captured: as it is, only read, only written |
    /// | `_`, `*` | Anything; any number of further arguments |
    forms: &'static str,
    memory: MemoryEffects,
    flags: PromiseFlags,
}

impl Intrinsic {
    pub fn named(name: &str) -> Option<Self> {
        let family = intrinsic_family(name);
        let (forms, memory) = match family {
            "dbg.value" | "dbg.declare" | "dbg.assign" | "dbg.addr" | "dbg.label" | "donothing" => ("-*", NO_MEMORY),
            "lifetime.start" | "lifetime.end" => ("-p|-ip", UPDATES_ARGUMENTS),
            "smax" | "smin" | "umax" | "umin" | "sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat" | "sshl.sat"
            | "ushl.sat" | "expect" => ("III", NO_MEMORY),
            "expect.with.probability" => ("III_", NO_MEMORY),
            "abs" | "ctlz" | "cttz" => ("IIb", NO_MEMORY),
            "ctpop" | "bswap" | "bitreverse" => ("II", NO_MEMORY),
            "fshl" | "fshr" => ("IIII", NO_MEMORY),
            "scmp" | "ucmp" => ("_TT", NO_MEMORY),
            "sadd.with.overflow" | "uadd.with.overflow" | "ssub.with.overflow" | "usub.with.overflow"
            | "smul.with.overflow" | "umul.with.overflow" => ("aII", NO_MEMORY),
            "sqrt" | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "exp" | "exp2"
            | "exp10" | "log" | "log2" | "log10" | "fabs" | "floor" | "ceil" | "trunc" | "rint" | "nearbyint"
            | "round" | "roundeven" | "canonicalize" => ("FF", NO_MEMORY),
            "pow" | "atan2" | "copysign" | "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum"
            | "maximumnum" => ("FFF", NO_MEMORY),
            "fma" | "fmuladd" => ("FFFF", NO_MEMORY),
            "powi" | "ldexp" => ("FF_", NO_MEMORY),
            "lround" | "llround" | "lrint" | "llrint" | "fptosi.sat" | "fptoui.sat" | "frexp" | "modf" | "sincos" => {
                ("_F", NO_MEMORY)
            }
            "is.fpclass" => ("_Fi", NO_MEMORY),
            "vscale" => ("i", NO_MEMORY),
            "ptrmask" => ("TT_", NO_MEMORY),
            "threadlocal.address" | "ssa.copy" | "strip.invariant.group" => ("TT", NO_MEMORY),
            "objectsize"
            | "is.constant"
            | "stepvector"
            | "get.active.lane.mask"
            | "vector.reverse"
            | "vector.splice"
            | "vector.insert"
            | "vector.extract" => ("_*", NO_MEMORY),
            "vector.reduce.fadd" | "vector.reduce.fmul" => ("FFv", NO_MEMORY),
            _ if family.starts_with("vector.reduce.") => ("_v", NO_MEMORY),
            "assume" => ("-b", MemoryEffects { inaccessible: ModRef::WRITE, ..NO_MEMORY }),
            "experimental.noalias.scope.decl" | "sideeffect" | "pseudoprobe" => ("-*", HIDDEN_STATE),
            "experimental.widenable.condition" => ("b", HIDDEN_STATE),
            "annotation" | "ptr.annotation" | "var.annotation" | "launder.invariant.group" => ("_*", HIDDEN_STATE),
            "memcpy" | "memcpy.inline" | "memmove" => ("-wrib|-wriib", UPDATES_ARGUMENTS),
            "memset" | "memset.inline" => ("-w_ib|-w_iib", WRITES_ARGUMENTS),
            "masked.load" => ("vrmv|vrimv", READS_ARGUMENTS),
            "masked.store" => ("-vwm|-vwim", WRITES_ARGUMENTS),
            "masked.expandload" => ("vrmv", READS_ARGUMENTS),
            "masked.compressstore" => ("-vwm", WRITES_ARGUMENTS),
            "vp.load" => ("vrmi", READS_ARGUMENTS),
            "vp.store" => ("-vwmi", WRITES_ARGUMENTS),
            "masked.gather" => ("vPmv|vPimv", MemoryEffects::uniform(ModRef::READ)),
            "masked.scatter" => ("-vPm|-vPim", MemoryEffects::uniform(ModRef::WRITE)),
            "prefetch" => ("-riii", MemoryEffects { arguments: ModRef::READ, ..HIDDEN_STATE }),
            "stacksave" => ("_", MemoryEffects::default()),
            "stackrestore" => ("-_", MemoryEffects::default()),
            // A failed guard leaves the function, to code that may read anything.
            "experimental.guard" => {
                let memory = HIDDEN_STATE.union(MemoryEffects::uniform(ModRef::READ));
                return Some(Self { forms: "-b*", memory, flags: PromiseFlags::empty() });
            }
            "trap" | "ubsantrap" => {
                let flags = PromiseFlags::NO_RETURN | PromiseFlags::NO_UNWIND;
                return Some(Self { forms: "-*", memory: HIDDEN_STATE, flags });
            }
            "eh.sjlj.setjmp" => {
                return Some(Self {
                    forms: "_*",
                    memory: MemoryEffects::default(),
                    flags: PromiseFlags::RETURNS_TWICE,
                });
            }
            _ => return None,
        };
        // Each of those above that touches no memory is defined for all arguments, though its result may be poison.
        let flags = if memory == NO_MEMORY { RETURNS | PromiseFlags::SPECULATABLE } else { RETURNS };
        Some(Self { forms, memory, flags })
    }

    /// Adds its attributes to those of a call, unless the types fit none of its forms.
    pub fn apply(&self, result: Type, arguments: &[Type], attributes: &mut CallAttributes) -> bool {
        let Some(form) = self.forms.split('|').find(|form| fits(form, result, arguments)) else { return false };
        attributes.flags |= self.flags;
        attributes.memory = attributes.memory.intersection(self.memory);
        for (letter, param) in form.bytes().skip(1).zip(attributes.params.iter_mut()) {
            param.flags |= match letter {
                b'p' => ParamFlags::NO_CAPTURE,
                b'r' => ParamFlags::NO_CAPTURE | ParamFlags::NO_WRITE,
                b'w' => ParamFlags::NO_CAPTURE | ParamFlags::NO_READ,
                _ => ParamFlags::empty(),
            };
        }
        true
    }
}

fn fits(form: &str, result: Type, arguments: &[Type]) -> bool {
    let letters = form.trim_end_matches('*');
    let count_fits = arguments.len() + 1 == letters.len() || letters != form && arguments.len() >= letters.len();
    let mut shared = None;
    let letter_fits = |(letter, &ty): (u8, &Type)| {
        let is_vector = matches!(ty, Type::Vector { .. });
        let kind_fits = match letter {
            b'I' => ty.holds_integers(),
            b'F' => ty.holds_floats(),
            b'-' => ty == Type::Void,
            b'b' => ty == Type::Int(1),
            b'i' => matches!(ty, Type::Int(_)),
            b'a' => ty == Type::Aggregate,
            b'v' => is_vector || ty == Type::Other,
            b'm' => is_vector && ty.scalar() == Some(crate::Scalar::Int(1)),
            b'P' => is_vector && ty.holds_pointers(),
            b'p' | b'r' | b'w' => matches!(ty, Type::Ptr(_)),
            _ => true,
        };
        kind_fits && (!matches!(letter, b'I' | b'F' | b'T') || *shared.get_or_insert(ty) == ty)
    };
    count_fits && letters.bytes().zip(std::iter::once(&result).chain(arguments)).all(letter_fits)
}
