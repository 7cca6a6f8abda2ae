//! A function body: tables of values and blocks.

use std::borrow::Cow;
use std::ops::Index;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::holders::Holders;
use crate::passed::Passed;
use crate::skeleton::Skeleton;
use crate::syntax::scan::name_end;
use crate::written_terms::WrittenTerms;
use crate::{AccessInfo, BlockId, CallAttributes, CastOp, GepStep, GlobalId, List, MetadataId, Op, Type, ValueId};

/// An argument, constant or instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Value<'s> {
    /// How it is computed.
    pub op: Op<'s>,
    /// Its type.
    pub ty: Type,
    /// The block that defines it; `None` for arguments and constants.
    pub block: Option<BlockId>,
    /// Its position among the instructions of `block`.
    pub position: u32,
    /// An instruction's text, without indentation or comment; an argument's name; a constant without its type.
    /// A `switch`, `invoke` or `landingpad` may span lines, with all that is between them. Empty for an argument
    /// without a name and for a phi made by promotion.
    pub text: &'s str,
    /// Its `!dbg` attachment.
    pub location: Option<MetadataId>,
    /// Whether it is a load or store of a stack slot that was promoted to SSA values. It then has no uses and no
    /// effect, and its `op` is an [`Op::Pure`] without operands; see [`Function::promoted_access`].
    pub promoted: bool,
}

impl<'s> Value<'s> {
    /// A value that is in no block.
    pub(crate) fn new(op: Op<'s>, ty: Type, text: &'s str) -> Self {
        Self { op, ty, block: None, position: 0, text, location: None, promoted: false }
    }

    /// The opcode of an instruction or constant expression, as written. Empty for other values.
    pub fn opcode(&self) -> &'s str {
        match self.op {
            Op::Phi(_) => return "phi",
            Op::Argument(_) | Op::Int(_) | Op::Null | Op::Undef | Op::Poison => return "",
            Op::Global(_) | Op::Metadata(_) | Op::Constant { .. } => return "",
            _ => {}
        }
        let rest = &self.text[self.written_name().map_or(0, str::len)..];
        rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .find(|word| !matches!(*word, "" | "tail" | "musttail" | "notail"))
            .unwrap_or("")
    }

    /// The `%name` that its text starts with.
    pub(crate) fn written_name(&self) -> Option<&'s str> {
        let name = self.text.strip_prefix('%')?;
        let length = match name.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => name_end(name.as_bytes(), 0),
        };
        Some(&self.text[..=length])
    }
}

/// A basic block.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Block<'s> {
    /// Its label without quotes or escapes; an unnamed block has its number.
    pub name: Cow<'s, str>,
    /// Its instructions: phis first, and one terminator last.
    pub instructions: List<ValueId>,
    /// Whether its terminator has `llvm.loop.mustprogress`.
    pub must_progress: bool,
    /// The `!llvm.loop` attachment of its terminator.
    pub loop_metadata: Option<MetadataId>,
}

/// A function with a body. Its fields are for reading: its names and control flow do not follow changes to them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function<'s> {
    /// Its name without `@`, quotes or escapes.
    pub name: Cow<'s, str>,
    /// Its entry in the module's table of globals.
    pub global: GlobalId,
    /// Its text, from after `define` to the brace that closes its body.
    pub text: &'s str,
    /// The part of that from the brace that opens the body.
    pub body: &'s str,
    /// Its arguments, in order.
    pub arguments: List<ValueId>,
    /// Its attributes, with one `params` entry per argument.
    pub attributes: CallAttributes,
    /// Its blocks, in text order.
    pub blocks: Vec<Block<'s>>,
    /// Its arguments, instructions and constants. Equal integer constants and globals share an entry.
    pub values: Vec<Value<'s>>,
    /// The names, with `%`, of values whose text has none.
    pub(crate) given_names: FxHashMap<ValueId, Box<str>>,
    /// What each promoted load and store accessed, in order of id.
    pub(crate) promoted_accesses: Vec<(ValueId, Box<AccessInfo>)>,
    /// What each promoted load and store loaded or stored.
    pub(crate) promoted_values: Vec<(ValueId, ValueId)>,
    /// The phis that promotion made, in order of id.
    pub(crate) promoted_phis: Vec<PromotedPhi>,
    /// The values that are variables of the source, in order of id, with the text of their debug nodes.
    pub(crate) variables: Vec<(ValueId, &'s str)>,
    pub(crate) holders: OnceLock<Arc<Holders>>,
    pub(crate) written_terms: WrittenTerms,
    pub(crate) skeleton: OnceLock<Arc<Skeleton>>,
    /// What the callers pass for each argument; empty unless all callers are known.
    pub(crate) passed: Vec<Passed>,
    /// See [`Self::calls_if_plain`].
    pub(crate) plain_calls: OnceLock<Option<Box<[ValueId]>>>,
    pub(crate) stores_in_loops: OnceLock<usize>,
}

/// A phi that is not in the text.
#[derive(Clone, Debug)]
pub(crate) struct PromotedPhi {
    pub phi: ValueId,
    pub slot: ValueId,
    /// The loads of that slot which read it.
    pub loads: Vec<ValueId>,
}

impl Function<'_> {
    /// The pointer at the start of a chain of GEPs and bit casts.
    pub fn without_offsets(&self, mut pointer: ValueId) -> ValueId {
        // In unreachable code, the chain may be a cycle.
        for _ in 0..self.values.len() {
            let (Op::Gep { base, .. } | Op::Cast { op: CastOp::BitCast, value: base, .. }) = self[pointer].op else {
                break;
            };
            pointer = base;
        }
        pointer
    }

    /// A pointer as another one plus a constant.
    pub fn with_constant_offset(&self, pointer: ValueId) -> (ValueId, i64) {
        let bytes_of = |step: &GepStep| match *step {
            GepStep::Field(bytes) => i64::try_from(bytes).ok(),
            GepStep::Scaled { scalable: true, .. } => None,
            GepStep::Scaled { index, stride, .. } => {
                self[index].op.as_int()?.to_i64()?.checked_mul(stride.try_into().ok()?)
            }
        };
        let one_back = |&(pointer, offset): &(ValueId, i64)| {
            let Op::Gep { base, steps, .. } = &self[pointer].op else { return None };
            Some((*base, steps.iter().try_fold(offset, |sum, step| sum.checked_add(bytes_of(step)?))?))
        };
        // In unreachable code, a pointer can be an offset from itself.
        std::iter::successors(Some((pointer, 0)), one_back).take(self.values.len()).last().unwrap_or((pointer, 0))
    }

    /// Whether no optimizer has run on it. The first thing that one does is to promote the stack slots.
    pub fn is_unoptimized(&self) -> bool {
        !self.promoted_accesses.is_empty()
    }

    /// Its instructions, in text order.
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = ValueId> + Clone {
        self.blocks.iter().flat_map(|block| block.instructions.iter().copied())
    }

    /// The last instruction of `block`.
    pub fn terminator(&self, block: BlockId) -> ValueId {
        *self[block].instructions.last().expect("every block ends in a terminator")
    }

    /// Its blocks, in text order.
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + Clone + use<> {
        (0..self.blocks.len()).map(BlockId::new)
    }

    /// Its arguments, instructions and constants, in no particular order.
    pub fn value_ids(&self) -> impl DoubleEndedIterator<Item = ValueId> + ExactSizeIterator + Clone + use<> {
        (0..self.values.len()).map(ValueId::new)
    }

    /// A value as an operand is written: `%n`, `%3`, `@g` or `42`. For an instruction without a result, its text.
    pub fn name_of(&self, id: ValueId) -> Cow<'_, str> {
        let value = &self[id];
        Cow::Borrowed(
            value.written_name().or_else(|| self.given_names.get(&id).map(|name| &**name)).unwrap_or(value.text),
        )
    }

    /// What a [promoted](Value::promoted) load or store accessed. The pointer is the slot's `alloca`.
    pub fn promoted_access(&self, id: ValueId) -> Option<&AccessInfo> {
        let index = self.promoted_accesses.binary_search_by_key(&id, |&(id, _)| id).ok()?;
        let (_, access) = &self.promoted_accesses[index];
        Some(access)
    }

    /// Each promoted load and store with the value that it loaded or stored. Empty without debug information.
    pub fn promoted_values(&self) -> &[(ValueId, ValueId)] {
        &self.promoted_values
    }

    /// The `alloca` of the stack slot that a phi stands for, if promotion made it.
    pub fn slot_of(&self, phi: ValueId) -> Option<ValueId> {
        Some(self.promoted_phi(phi)?.slot)
    }

    pub(crate) fn skeleton(&self) -> Arc<Skeleton> {
        let terminators = self.block_ids().map(|block| &self[self.terminator(block)].op);
        Arc::clone(self.skeleton.get_or_init(|| Arc::new(Skeleton::new(terminators))))
    }

    pub(crate) fn promoted_phi(&self, id: ValueId) -> Option<&PromotedPhi> {
        Some(&self.promoted_phis[self.promoted_phis.binary_search_by_key(&id, |promoted| promoted.phi).ok()?])
    }
}

impl<'s> Index<ValueId> for Function<'s> {
    type Output = Value<'s>;

    fn index(&self, id: ValueId) -> &Value<'s> {
        &self.values[id.index()]
    }
}

impl<'s> Index<BlockId> for Function<'s> {
    type Output = Block<'s>;

    fn index(&self, id: BlockId) -> &Block<'s> {
        &self.blocks[id.index()]
    }
}
