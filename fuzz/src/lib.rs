//! The mutator of both targets.

/// Changes the first `size` bytes of `data`, and returns their new number. `by_bytes` is the percentage of changes
/// that libFuzzer makes; the others work on words, and far more often leave the text valid.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32, by_bytes: u8) -> usize {
    let mut random = fastrand::Rng::with_seed(seed.into());
    if random.u8(..100) < by_bytes {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let text = depan_tests::mutate(&String::from_utf8_lossy(&data[..size]), &mut random);
    let size = text.len().min(max_size);
    data[..size].copy_from_slice(&text.as_bytes()[..size]);
    size
}
