//! Any bytes give a located error, or a module that keeps the reader's promises.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    depan_tests::check_reader(&String::from_utf8_lossy(data));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    depan_fuzz::mutate(data, size, max_size, seed, 60)
});
