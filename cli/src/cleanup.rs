//! The child processes and temporary folders of a run, none of which outlives it if a signal that can be caught ends it.
//!
//! Each is entered in one register as it is made. A thread waits for signals. At the first one it takes the register's
//! lock and never gives it back, so no other thread can start a compiler, or report the failure of one that was ended.

use std::fs::File;
use std::io::{self, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use crate::diagnostic::Failure;

struct Register {
    processes: Vec<Process>,
    folders: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
struct Process {
    id: u32,
    /// A compiler's driver starts further programs, which only a signal to its whole group reaches.
    leads_group: bool,
}

fn register() -> MutexGuard<'static, Register> {
    static REGISTER: Mutex<Register> = Mutex::new(Register { processes: Vec::new(), folders: Vec::new() });
    static WATCH: Once = Once::new();
    #[cfg(unix)]
    WATCH.call_once(signals::watch);
    REGISTER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A fresh folder that is removed when it is dropped, and on a signal.
pub struct TemporaryFolder {
    path: PathBuf,
}

impl TemporaryFolder {
    pub fn new() -> Result<Self, Failure> {
        let mut register = register();
        let folder = tempfile::Builder::new().prefix("depan-").tempdir();
        let folder = folder.map_err(|error| Failure::new(format!("cannot make a temporary folder: {error}")))?;
        // Compilers run in other folders, and report paths with their links followed.
        let path = folder.keep();
        let path = path.canonicalize().unwrap_or(path);
        register.folders.push(path.clone());
        Ok(Self { path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file in it, and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, contents: &[u8]) -> Result<PathBuf, Failure> {
        let path = self.path.join(name);
        match std::fs::write(&path, contents) {
            Ok(()) => Ok(path),
            Err(error) => Err(Failure::new(format!("cannot write {}: {error}", path.display()))),
        }
    }
}

impl AsRef<Path> for TemporaryFolder {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.path);
        register().folders.retain(|folder| *folder != self.path);
    }
}

/// A file without a name that holds `bytes`, for a command to read.
pub fn input_of(bytes: &[u8]) -> Result<File, Failure> {
    let write = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes)?;
        file.rewind()?;
        Ok(file)
    };
    write().map_err(|error: io::Error| Failure::new(format!("cannot write a temporary file: {error}")))
}

/// Runs a command that reads `input`, and collects what it writes.
pub fn output(command: &mut Command, input: impl Into<Stdio>) -> io::Result<Output> {
    command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
    supervise(command, true, Child::wait_with_output)
}

/// Runs a command on the standard streams of this process.
pub fn status(command: &mut Command) -> io::Result<ExitStatus> {
    // Only the foreground group may use a terminal, whose signals reach all its members anyway.
    let has_terminal = io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal();
    supervise(command, !has_terminal, |mut child| child.wait())
}

fn supervise<T>(command: &mut Command, leads_group: bool, wait: impl FnOnce(Child) -> io::Result<T>) -> io::Result<T> {
    #[cfg(unix)]
    if leads_group {
        std::os::unix::process::CommandExt::process_group(command, 0);
    }
    let mut locked = register();
    let child = command.spawn()?;
    let process = Process { id: child.id(), leads_group };
    locked.processes.push(process);
    drop(locked);
    let outcome = wait(child);
    register().processes.retain(|&other| other != process);
    outcome
}

#[cfg(unix)]
mod signals {
    use std::time::{Duration, Instant};
    use std::{fs, thread};

    use rustix::process::{self, Pid, Signal};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::iterator::Signals;

    use super::{Process, register};

    /// How long compilers get to remove their own unfinished files.
    const GRACE: Duration = Duration::from_secs(1);

    pub fn watch() {
        // The thread installs the handlers, so that a signal keeps its default effect if there can be no thread.
        let (installed, wait_for_it) = std::sync::mpsc::channel::<()>();
        _ = thread::Builder::new().spawn(move || {
            let signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().filter(|&s| !is_ignored(s)));
            drop(installed);
            if let Some(signal) = signals.ok().and_then(|mut signals| signals.forever().next()) {
                end_run(signal);
            }
        });
        _ = wait_for_it.recv();
    }

    /// Whether the parent has asked, as `nohup` does, that the signal have no effect. Only Linux tells.
    fn is_ignored(signal: i32) -> bool {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        mask.map_or(signal == SIGHUP, |mask| mask & (1 << (signal - 1)) != 0)
    }

    fn end_run(signal: i32) {
        let register = register();
        for process in &register.processes {
            process.send(Signal::TERM);
        }
        let deadline = Instant::now() + GRACE;
        while register.processes.iter().any(Process::exists) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        for process in register.processes.iter().filter(|process| process.exists()) {
            process.send(Signal::KILL);
        }
        for folder in &register.folders {
            // Another thread may be just adding a file.
            _ = fs::remove_dir_all(folder).or_else(|_| fs::remove_dir_all(folder));
        }
        _ = signal_hook::low_level::emulate_default_handler(signal);
    }

    impl Process {
        fn pid(&self) -> Option<Pid> {
            Pid::from_raw(self.id.try_into().ok()?)
        }

        fn send(&self, signal: Signal) {
            let kill = if self.leads_group { process::kill_process_group } else { process::kill_process };
            _ = self.pid().map(|pid| kill(pid, signal));
        }

        fn exists(&self) -> bool {
            let test = if self.leads_group { process::test_kill_process_group } else { process::test_kill_process };
            self.pid().is_some_and(|pid| test(pid).is_ok())
        }
    }
}
