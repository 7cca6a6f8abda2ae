//! Runs numbered tasks on several threads, and writes their output in order, in bounded memory.
//!
//! Tasks are claimed in order. The lowest unfinished one has the turn: it writes straight through and never waits, so
//! there is no deadlock. The others hand in their output to be held, and wait only while too much is held.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, Condvar, Mutex, MutexGuard, PoisonError};

use super::Stop;

/// How many bytes a task gathers before it takes the lock.
const CHUNK_SIZE: usize = 64 << 10;

/// How many bytes may wait for their turn.
const HELD_LIMIT: usize = 16 << 20;

/// Calls `task` for each number below `count`, on `threads` threads of the current pool, which has that many to spare.
/// A task may give work to the pool.
pub fn write_each(
    count: usize,
    threads: usize,
    out: &mut (dyn Write + Send),
    task: impl Fn(usize, &mut dyn Write) -> Result<(), Stop> + Sync,
) -> Result<(), Stop> {
    if threads.min(count) <= 1 {
        return (0..count).try_for_each(|number| task(number, out));
    }
    let state = State { out, turn: 0, held: BTreeMap::new(), held_size: 0, is_stopped: false, stop: None };
    let queue = Queue { state: Mutex::new(state), changed: Condvar::new() };
    let (unclaimed, all_started) = (AtomicUsize::new(0), Barrier::new(threads.min(count)));
    let work = || {
        // A task that waits for the pool runs other jobs of it. Were one of them this, it could wait for that task's turn.
        all_started.wait();
        let mut writer = BufWriter::with_capacity(CHUNK_SIZE, Share { queue: &queue, number: 0 });
        let _stop_on_panic = StopOnPanic(&queue);
        while let number = unclaimed.fetch_add(1, Ordering::Relaxed)
            && number < count
        {
            writer.get_mut().number = number;
            let done =
                task(number, &mut writer).and_then(|()| Ok(writer.flush().and_then(|()| queue.finish(number))?));
            if let Err(stop) = done {
                return queue.stop(Some(stop));
            }
        }
    };
    rayon::scope(|scope| (0..threads.min(count)).for_each(|_| scope.spawn(|_| work())));
    queue.lock().stop.take().map_or(Ok(()), Err)
}

struct Queue<'a> {
    state: Mutex<State<'a>>,
    changed: Condvar,
}

struct State<'a> {
    out: &'a mut (dyn Write + Send),
    turn: usize,
    held: BTreeMap<usize, Held>,
    held_size: usize,
    is_stopped: bool,
    /// What stopped the first task that failed.
    stop: Option<Stop>,
}

#[derive(Default)]
struct Held {
    chunks: Vec<Box<[u8]>>,
    is_finished: bool,
}

impl<'a> Queue<'a> {
    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until task `number` may hand in output.
    fn admit(&self, number: usize) -> io::Result<MutexGuard<'_, State<'a>>> {
        let must_wait =
            |state: &mut State<'_>| !state.is_stopped && state.turn != number && state.held_size > HELD_LIMIT;
        let state = self.changed.wait_while(self.lock(), must_wait).unwrap_or_else(PoisonError::into_inner);
        if state.is_stopped { Err(io::Error::other("another task failed")) } else { Ok(state) }
    }

    fn finish(&self, number: usize) -> io::Result<()> {
        let mut state = self.admit(number)?;
        if state.turn != number {
            state.held.entry(number).or_default().is_finished = true;
            return Ok(());
        }
        loop {
            state.turn += 1;
            let turn = state.turn;
            let held = state.held.remove(&turn).unwrap_or_default();
            for chunk in held.chunks {
                state.held_size -= chunk.len();
                state.out.write_all(&chunk)?;
            }
            if !held.is_finished {
                self.changed.notify_all();
                return Ok(());
            }
        }
    }

    fn stop(&self, stop: Option<Stop>) {
        let mut state = self.lock();
        if !state.is_stopped {
            (state.is_stopped, state.stop) = (true, stop);
        }
        self.changed.notify_all();
    }
}

/// One task's way to the output.
struct Share<'q, 'a> {
    queue: &'q Queue<'a>,
    number: usize,
}

impl Write for Share<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut state = self.queue.admit(self.number)?;
        if state.turn == self.number {
            return state.out.write(bytes);
        }
        state.held_size += bytes.len();
        state.held.entry(self.number).or_default().chunks.push(bytes.into());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Wakes the other threads, which would wait for ever for the turn of a task that panicked.
struct StopOnPanic<'q, 'a>(&'q Queue<'a>);

impl Drop for StopOnPanic<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop(None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_four_threads<T: Send>(work: impl FnOnce() -> T + Send) -> T {
        rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap().install(work)
    }

    /// Some tasks write nothing, and some write more than may be held.
    fn text_of(number: usize) -> Vec<u8> {
        vec![number as u8; [0, 1, 3 * CHUNK_SIZE + 1, 7, HELD_LIMIT + 1][number % 5]]
    }

    fn write_in_pieces(number: usize, out: &mut dyn Write) -> Result<(), Stop> {
        Ok(text_of(number).chunks(1000).try_for_each(|piece| out.write_all(piece))?)
    }

    #[test]
    fn output_is_in_the_order_of_the_tasks() {
        let mut out = Vec::new();
        assert!(on_four_threads(|| write_each(17, 4, &mut out, write_in_pieces)).is_ok());
        assert!(out == (0..17).flat_map(text_of).collect::<Vec<_>>());
    }

    #[test]
    fn a_full_output_stops_all_tasks_with_its_own_error() {
        let mut room = [0; 100];
        let result = on_four_threads(|| write_each(17, 4, &mut &mut room[..], write_in_pieces));
        assert!(matches!(result, Err(Stop::Output(error)) if error.kind() == io::ErrorKind::WriteZero));
    }

    #[test]
    #[should_panic = "the first task"]
    fn a_panic_does_not_leave_the_others_waiting() {
        let _ = on_four_threads(|| {
            write_each(17, 4, &mut io::sink(), |number, out| {
                assert!(number > 0, "the first task");
                write_in_pieces(number, out)
            })
        });
    }
}
