//! The arguments of a generated function, and values for them.

use super::subscripts::Shape;
use super::{Generator, Profile};
use crate::generate::builder::{Name, Parameter, Role, Trust, Ty, Val};
use depan_interp::{Argument, Buffer, Cell, Fill, Input};

const RUNS: usize = 4;
/// The number of pointers in the table of rows.
pub(super) const ROWS: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A trip count or extent.
    Size,
    /// A small number of either sign, or zero.
    Stride,
    /// An extreme or random number.
    Wild,
    /// A number inside its `range` attribute: the first value and how many there are.
    Ranged(i128, i32),
    /// A pointer to the middle of a buffer.
    Data,
    /// The same, with a buffer to itself.
    Exclusive,
    /// A pointer that reaches the first buffer once this many bytes are added.
    Biased(i128),
    /// A pointer to small integers of the program's width.
    Table,
    /// A pointer to pointers into the first buffer.
    Rows,
}

#[derive(Default)]
pub(super) struct Signature {
    parameters: Vec<Parameter>,
    /// The kind of each parameter.
    kinds: Vec<Kind>,
    /// The pointers that accesses start from.
    pub bases: Vec<Val>,
}

impl Generator {
    fn add_argument(&mut self, ty: Ty, kind: Kind, attributes: String) -> Val {
        let small = matches!(kind, Kind::Size | Kind::Stride | Kind::Data | Kind::Exclusive);
        let value = Val {
            name: Name::Argument(self.signature.parameters.len()),
            ty,
            trust: if small { Trust::Small } else { Trust::Defined },
            role: Role::Plain,
        };
        self.signature.parameters.push(Parameter { value, attributes });
        self.signature.kinds.push(kind);
        value
    }

    /// The argument of a kind that few programs use, added on first use.
    pub(super) fn special_argument(&mut self, kind: Kind) -> Val {
        self.arguments_of(kind).first().copied().unwrap_or_else(|| {
            let noalias = kind == Kind::Table && self.percent(50);
            self.add_argument(Ty::Ptr, kind, if noalias { " noalias" } else { "" }.into())
        })
    }

    pub(super) fn arguments_of(&self, kind: Kind) -> Vec<Val> {
        let Signature { parameters, kinds, .. } = &self.signature;
        let of_kind = parameters.iter().zip(kinds).filter(|(_, other)| **other == kind);
        of_kind.map(|(parameter, _)| parameter.value).collect()
    }

    pub(super) fn any_argument(&mut self, kind: Kind) -> Val {
        self.pick(&self.arguments_of(kind))
    }

    pub(super) fn declare_arguments(&mut self) {
        let pointers = if self.profile == Profile::Memory { self.pick(&[1, 1, 1, 2, 2, 3]) } else { 1 };
        for _ in 0..pointers {
            let (kind, attributes) = if self.percent(35) { (Kind::Exclusive, " noalias") } else { (Kind::Data, "") };
            let base = self.add_argument(Ty::Ptr, kind, attributes.into());
            self.signature.bases.push(base);
        }
        if self.profile != Profile::ConstantAffine {
            let ty = Ty::Int(self.style.width);
            for _ in 0..self.style.depth.max(2) {
                let attributes = match self.below(10) {
                    0 => format!(" range({ty} -2, 100)"),
                    1 => " noundef".into(),
                    _ => String::new(),
                };
                self.add_argument(ty, Kind::Size, attributes);
            }
            self.add_argument(ty, Kind::Stride, String::new());
            self.add_argument(ty, Kind::Wild, String::new());
            if self.odd() {
                let low = self.extreme(self.style.width);
                let count = self.pick(&[1, 2, 7, 100, 128, 200]);
                let high = Val::constant(self.style.width, low + i128::from(count));
                self.add_argument(ty, Kind::Ranged(low, count), format!(" range({:#}, {high})", high.like(low)));
            }
            if self.odd() {
                let other = Ty::Int(self.any_width());
                self.add_argument(other, Kind::Wild, String::new());
            }
        }
        self.code.scope = self.signature.parameters.iter().map(|parameter| parameter.value).collect();
    }

    pub(super) fn module_text(&mut self) -> String {
        let width = self.style.pointer_width;
        let promise = if self.odd() { " mustprogress" } else { "" };
        self.code.module_text(&format!("e-p:{width}:{width}-i64:64"), &self.signature.parameters, promise)
    }

    pub(super) fn inputs(&mut self) -> Vec<Input> {
        let runs = if self.profile == Profile::ConstantAffine { 1 } else { RUNS };
        (0..runs).map(|run| self.input(run == 0)).collect()
    }

    /// A `typical` input has no empty loops and no huge strides.
    fn input(&mut self, typical: bool) -> Input {
        let pointer_width = self.style.pointer_width;
        let data = Buffer::new(1 << (pointer_width - 3).min(40), Fill::Random);
        let mut input = Input::new(Vec::new(), vec![data]);
        input.seed = self.rng.u64(..);
        input.globals = Fill::Random;
        input.invent_calls = true;
        input.max_steps = if self.profile == Profile::ConstantAffine { 1_000_000 } else { 20_000 };
        // Straddling the signed limit or ending near the top makes pointer comparisons interesting.
        let top = u64::MAX >> (64 - pointer_width);
        input.first_address = self.pick(&[0, 0, top / 2 + 1 - data.size / 2, top - data.size - 255]);
        for position in 0..self.signature.parameters.len() {
            let value = self.signature.parameters[position].value;
            let kind = self.signature.kinds[position];
            let argument = match kind {
                Kind::Size if typical => Argument::int(self.between(3, 6)),
                Kind::Size if self.percent(2) => Argument::int(-1),
                Kind::Size => Argument::int(self.pick(&[0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 9])),
                Kind::Stride if typical => Argument::int(self.between(1, 3)),
                Kind::Stride => Argument::int(self.pick(&[0, 0, 1, 1, 2, 3, 4, -1, -1, -2, -3])),
                Kind::Wild if self.style.shape == Shape::Huge && self.percent(70) => {
                    Argument::int(self.huge_stride(value.width()))
                }
                Kind::Wild => Argument::int(self.extreme(value.width())),
                Kind::Ranged(low, count) => {
                    let inside = self.between(0, count - 1);
                    Argument::int(low + self.pick(&[0, inside, i128::from(count) - 1]))
                }
                Kind::Data | Kind::Exclusive if position == 0 => self.middle_of(0, data, 0),
                Kind::Data if self.signature.kinds[0] == Kind::Data && self.percent(60) => self.middle_of(0, data, 0),
                Kind::Data | Kind::Exclusive => {
                    input.buffers.push(data);
                    self.middle_of(input.buffers.len() - 1, data, 0)
                }
                Kind::Biased(bias) => self.middle_of(self.shared_buffer(), data, bias),
                Kind::Table => {
                    let fill = Fill::Below { size: (self.style.width / 8) as u8, limit: 7 };
                    input.buffers.push(Buffer::new(4096, fill));
                    Argument::Pointer { buffer: input.buffers.len() - 1, offset: 2048 }
                }
                Kind::Rows => {
                    let buffer = input.buffers.len();
                    let size = u64::from(pointer_width / 8);
                    input.buffers.push(Buffer::new(ROWS * size, Fill::Zero));
                    for row in 0..ROWS {
                        let value = self.middle_of(self.shared_buffer(), data, 0);
                        input.cells.push(Cell { buffer, offset: row * size, size: size as u8, value });
                    }
                    Argument::Pointer { buffer, offset: 0 }
                }
            };
            input.arguments.push(argument);
            if position == 0 && kind == Kind::Exclusive {
                input.buffers.push(data);
            }
        }
        input
    }

    /// The first buffer that no `noalias` argument owns.
    fn shared_buffer(&self) -> usize {
        usize::from(self.signature.kinds[0] == Kind::Exclusive)
    }

    fn middle_of(&mut self, buffer: usize, data: Buffer, bias: i128) -> Argument {
        let shift = self.between(-4, 4) * i128::from(self.style.unit);
        Argument::Pointer { buffer, offset: (i128::from(data.size / 2) + shift - bias) as i64 }
    }
}
