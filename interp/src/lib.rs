//! Runs a function of LLVM IR on concrete inputs, tracking poison, undefined behaviour and addresses.
//!
//! It is the judge of depan's analyses and shares nothing with them but the IR reader:
//!
//! - [`Interpreter`] runs a function and shows an [`Observer`] every value, block, loop and access.
//! - [`Trace`] is an observer that lists the [conflicts](Trace::conflicts) of a run.
//! - [`Promises`] is an observer that looks for broken promises of metadata.
//! - [`replay`] runs a function again with one loop transformed, or run as a plan says.
//!
//! ```
//! use depan_interp::{Argument, Buffer, Direction, End, Fill, Input, Interpreter, Kind, Trace};
//!
//! let module = depan_ir::parse(
//!     "define void @shift(ptr %a) {
//!      entry:
//!        br label %loop
//!      loop:
//!        %i = phi i64 [ 0, %entry ], [ %next, %loop ]
//!        %from = getelementptr inbounds i8, ptr %a, i64 %i
//!        %to = getelementptr inbounds i8, ptr %from, i64 4
//!        %byte = load i8, ptr %from
//!        store i8 %byte, ptr %to
//!        %next = add nuw i64 %i, 1
//!        %done = icmp eq i64 %next, 20
//!        br i1 %done, label %exit, label %loop
//!      exit:
//!        ret void
//!      }",
//! )?;
//! let function = &module.functions[0];
//! let flow = depan_ir::ControlFlow::new(function);
//! let buffer = Buffer::new(1 << 40, Fill::Random);
//! let input = Input::new(vec![Argument::Pointer { buffer: 0, offset: 0 }], vec![buffer]);
//!
//! let mut trace = Trace::new(function, &flow);
//! assert_eq!(Interpreter::new(&module, function, &flow).run(&input, &mut trace), End::Returned(None));
//! let [conflict] = &trace.conflicts()[..] else { panic!() };
//! assert_eq!(conflict.kind, Kind::Flow);
//! assert_eq!(conflict.vectors[0].directions, [Direction::Less]);
//! assert_eq!(conflict.vectors[0].distances, [4..=4]);
//! # Ok::<(), depan_ir::ParseError>(())
//! ```
//!
//! # What is not computed
//!
//! Floating-point results, `undef`, uninitialized memory and the contents of constant globals are
//! [opaque](Value::Opaque): a run that branches on one, or takes an address from one, ends as [`End::Unsupported`]. So
//! does a call of a function with a body, unless it touches no memory and returns. A [thorough](Input::thorough) run
//! computes `float` and `double`, and enters such calls.
//!
//! The interpreter itself does not check the promises of metadata, such as TBAA and alias scopes, nor `captures`.

mod callees;
mod calls;
mod conflicts;
mod effects;
mod end;
mod evaluate;
mod floats;
mod halt;
mod input;
mod int;
mod interpreter;
mod intrinsics;
mod machine;
mod memory;
mod observer;
mod promises;
pub mod replay;
mod setup;
mod trace;
mod transfer;
mod value;
mod vectors;

pub use conflicts::{Conflict, Direction, Kind, Vector};
pub use end::End;
pub use halt::Undefined;
pub use input::{Argument, Buffer, Cell, Fill, Input};
pub use int::Int;
pub use interpreter::Interpreter;
pub use observer::{Access, Observer, State};
pub use promises::Promises;
pub use trace::Trace;
pub use value::{Pointer, Value};
