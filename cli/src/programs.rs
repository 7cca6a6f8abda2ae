//! Finds LLVM's programs, which distributions install under numbered names.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::{env, fs};

use itertools::Itertools;

/// The highest-numbered `NAME-N` on `PATH`, and then the plain `NAME`, whose name hides its version.
pub fn llvm_programs(name: &str) -> impl Iterator<Item = PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let directories = env::split_paths(&search_path).collect_vec();
    let numbered = directories.iter().flat_map(fs::read_dir).flatten().flatten().filter_map(|entry| {
        let version: u32 = entry.file_name().to_str()?.strip_prefix(name)?.strip_prefix('-')?.parse().ok()?;
        Some((version, entry.path()))
    });
    let newest = numbered.min_by_key(|&(version, _)| Reverse(version)).map(|(_, path)| path);
    let plain_name = format!("{name}{}", env::consts::EXE_SUFFIX);
    let plain = directories.iter().map(|directory| directory.join(&plain_name)).find(|path| path.is_file());
    newest.into_iter().chain(plain)
}
