// Bounds checks are exits with a count.

// inner: vector unchecked
#[no_mangle]
pub fn add(a: &mut [u32], b: &[u32], n: usize) { for i in 0..n { a[i] = a[i].wrapping_add(b[i]); } }

// inner: vector
#[no_mangle]
pub fn backwards(a: &mut [u32], n: usize) { for i in (0..n).rev() { a[i] ^= 5; } }

// inner: vector
#[no_mangle]
pub fn two_vectors(a: &mut Vec<u8>, b: &Vec<u8>) { for i in 0..a.len() { a[i] ^= b[i]; } }

// inner: not-vector not-parallel
#[no_mangle]
pub fn checked_by_data(a: &mut [u32], at: &[usize]) { for &i in at { a[i] ^= 5; } }
