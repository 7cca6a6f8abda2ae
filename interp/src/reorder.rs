//! Replays a run with the iterations of one loop in another order.
//!
//! The loop's header phis keep the values of the sequential run. Then, as long as every read sees the bytes that it
//! saw in that run, so does everything computed from them: the same branches are taken and the same bytes are written
//! to the same places. So it is enough to replay the recorded accesses, and to stop at the first read that differs.

use depan_ir::{LoopId, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Trace;
use crate::trace::Event;

/// An order for the iterations of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// This many consecutive iterations at a time: blocks in reverse post-order, and each instruction for all lanes,
    /// in lane order, before the next. Inner loops advance one iteration at a time in all lanes.
    Lockstep(u64),
    /// The last iteration first.
    Reversed,
}

/// What came of running a loop in another order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reordered {
    /// Every read saw the same bytes, and the loop left the same memory each time.
    Same,
    /// This instruction read other bytes.
    ReadDiffers(ValueId),
    /// The loop left another byte at this address.
    MemoryDiffers(u64),
    /// An iteration went round an irreducible cycle, so lockstep has no meaning.
    NoLockstep,
}

impl Trace<'_> {
    /// Compares the recorded run with one in which the loop runs in `order` each time that it is entered.
    ///
    /// For depan's own crates: not part of the stable interface.
    #[doc(hidden)]
    pub fn reorder(&self, id: LoopId, order: Order) -> Reordered {
        let mut starts: Vec<_> = self.entries.iter().filter(|entry| entry.0 == id).map(|entry| entry.1).collect();
        starts.push(self.events.len());
        let inside = |event: &&Event| self.function[event.instruction].block.is_some_and(|b| self.flow.contains(id, b));
        let mut outcomes = starts.windows(2).map(|span| {
            let events: Vec<_> = self.events[span[0]..span[1]].iter().take_while(inside).collect();
            match self.schedule(&events, self.flow[id].depth as usize - 1, order) {
                Some(reordered) => self.replay(&events, &reordered),
                None => Reordered::NoLockstep,
            }
        });
        outcomes.find(|&outcome| outcome != Reordered::Same).unwrap_or(Reordered::Same)
    }

    fn schedule<'e>(&self, events: &[&'e Event], level: usize, order: Order) -> Option<Vec<&'e Event>> {
        let mut events = events.to_vec();
        match order {
            Order::Reversed => events.sort_by_key(|event| std::cmp::Reverse(event.iterations[level])),
            Order::Lockstep(width) => {
                let place = |event: &Event| self.place_in_iteration(event, level);
                let advances = |a: &Event, b: &Event| a.instance == b.instance || place(a) < place(b);
                if !events.is_sorted_by(|a, b| a.iterations[level] != b.iterations[level] || advances(a, b))
                    && width > 1
                {
                    return None;
                } else if width > 1 {
                    events.sort_by_cached_key(|event| (event.iterations[level] / width, place(event)));
                }
            }
        }
        Some(events)
    }

    /// Orders the events of one iteration of the loop at `level`, in the same way for all its iterations.
    fn place_in_iteration(&self, event: &Event, level: usize) -> SmallVec<[u64; 6]> {
        let instruction = &self.function[event.instruction];
        let inner = self.nest_of(event.instruction).into_iter().zip(&event.iterations).skip(level + 1);
        let mut place: SmallVec<_> =
            inner.flat_map(|(id, &iteration)| [self.flow.order_of(self.flow[id].header).into(), iteration]).collect();
        place.extend(instruction.block.map(|block| self.flow.order_of(block).into()));
        place.push(instruction.position.into());
        place
    }

    fn replay(&self, sequential: &[&Event], reordered: &[&Event]) -> Reordered {
        let bytes_of = |event: &Event| event.addresses().zip(&self.bytes[event.bytes.clone()]);
        // For each byte that is touched: what it holds in the replay, and what it must hold in the end.
        let mut memory = FxHashMap::default();
        for (address, &(before, after)) in sequential.iter().flat_map(|event| bytes_of(event)) {
            memory.entry(address).or_insert((before, after)).1 = after;
        }
        for event in reordered {
            for (address, &(_, byte)) in bytes_of(event) {
                let (current, _) = memory.entry(address).or_insert((byte, byte));
                if event.writes {
                    *current = byte;
                } else if *current != byte {
                    return Reordered::ReadDiffers(event.instruction);
                }
            }
        }
        let differing = memory.iter().filter(|(_, (current, wanted))| current != wanted).map(|(&address, _)| address);
        differing.min().map_or(Reordered::Same, Reordered::MemoryDiffers)
    }
}
