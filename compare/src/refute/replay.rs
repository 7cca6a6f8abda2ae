//! The record of a run that contradicts LLVM, from which a reader can repeat it.

use depan::AccessId;
use depan_interp::{Argument, Fill, Input};
use serde::Serialize;

use super::Subject;
use super::watch::Event;

/// A run, and two instances in it that LLVM says cannot meet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// The arguments of the function, in order.
    pub arguments: Vec<Binding>,
    /// The buffers that the arguments point into, and what they hold.
    pub memory: Vec<String>,
    /// The object in which the two meet.
    pub object: String,
    /// The instance that runs first.
    pub first: Instance,
    /// The instance that runs later.
    pub second: Instance,
}

/// The value of an argument.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Binding {
    /// Its name in the IR, such as `%n`.
    pub name: String,
    /// An integer, or a pointer such as `buffer0+8`.
    pub value: String,
}

/// One execution of an access.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Instance {
    /// The id of the access.
    pub access: AccessId,
    /// Of each loop around it, outermost first, from 0.
    pub iteration: Vec<u64>,
    /// Whether it writes.
    pub writes: bool,
    /// From the start of the object.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
}

impl Subject<'_> {
    /// The record of the run on `input`, in which the two events of `meeting` touch a common byte.
    pub(super) fn replay(&self, input: &Input, meeting: [&Event; 2]) -> Replay {
        let value = |argument: &Argument| match argument {
            Argument::Int(value) => value.to_string(),
            Argument::Pointer { buffer, offset: 0 } => format!("buffer{buffer}"),
            Argument::Pointer { buffer, offset } => format!("buffer{buffer}{offset:+}"),
            _ => "poison".into(),
        };
        let contents = |fill| match fill {
            Fill::Zero => "zeros".to_owned(),
            Fill::Below { size, limit } => format!("{size}-byte integers below {limit} (seed {})", input.seed),
            _ => format!("random bytes (seed {})", input.seed),
        };
        let buffers = input.buffers.iter().enumerate();
        let buffers =
            buffers.map(|(n, buffer)| format!("buffer{n} is {} bytes of {}", buffer.size, contents(buffer.fill)));
        let cells = input.cells.iter().map(|cell| {
            let end = cell.offset + u64::from(cell.size);
            format!("bytes {}..{end} of buffer{} hold {}", cell.offset, cell.buffer, value(&cell.value))
        });
        let globals = (input.globals != Fill::Zero).then(|| format!("globals hold {}", contents(input.globals)));
        let arguments = self.function.arguments.iter().zip(&input.arguments);
        let arguments =
            arguments.map(|(&id, given)| Binding { name: self.function.name_of(id).into(), value: value(given) });
        let object = match meeting[0].object {
            buffer if buffer < input.buffers.len() => format!("buffer{buffer}"),
            _ => self.analysis[meeting[0].access].base.clone().unwrap_or("one object".into()),
        };
        let [first, second] = meeting.map(|&Event { access, ref iteration, writes, offset, size, .. }| Instance {
            access,
            iteration: iteration.clone(),
            writes,
            offset,
            size,
        });
        let memory = buffers.chain(cells).chain(globals).collect();
        Replay { arguments: arguments.collect(), memory, object, first, second }
    }
}
