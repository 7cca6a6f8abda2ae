//! Whatever the reader accepts is analysed to the end, with answers that agree with each other.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    depan_tests::check_pipeline(&String::from_utf8_lossy(data));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    depan_fuzz::mutate(data, size, max_size, seed, 5)
});
