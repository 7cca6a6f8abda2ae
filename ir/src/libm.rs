//! The functions of C's maths library that only compute with numbers.

/// Each also comes with the suffixes `f` and `l`.
const NAMES: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 \
    fabs fdim floor fma fmax fmin fmod hypot ldexp log log10 log1p log2 logb pow remainder round sin \
    sinh sqrt tan tanh tgamma trunc";

/// Whether the C library's function of this name returns, and touches no memory but for setting `errno`.
pub fn is_math_function(name: &str) -> bool {
    NAMES.split(' ').any(|known| name.strip_prefix(known).is_some_and(|rest| matches!(rest, "" | "f" | "l")))
}
