//! The macros that an entry's compiler defines: flags for those that depan knows, and the names of those that it does not.

use super::toolchain::{Family, Toolchain};
use crate::compilers::command::{last_in, switch};
use crate::compilers::{Flag, Language};

const OF_CLANG: &str = "__clang__ __llvm__ __clang_major__ __clang_minor__ __clang_patchlevel__ __clang_version__";

/// gfortran names neither the system nor the processor.
const OF_FLANG: &str = "__flang__ __flang_major__ __flang_minor__ __flang_patchlevel__ __linux__ __x86_64__ __x86_64 \
    __aarch64__ __aarch64 __powerpc__ __64BIT__ _AIX";

const OF_GFORTRAN: &str = "__GFORTRAN__=1 _LANGUAGE_FORTRAN=1 __GNUC_MINOR__=1 __STDC_HOSTED__=0 __CHAR_BIT__=8 \
    __SIZEOF_SHORT__=2 __SIZEOF_INT__=4 __SIZEOF_LONG_LONG__=8 __SIZEOF_FLOAT__=4 __SIZEOF_DOUBLE__=8 __GFC_INT_1__=1 \
    __GFC_INT_2__=1 __GFC_INT_8__=1 __ORDER_LITTLE_ENDIAN__=1234 __ORDER_BIG_ENDIAN__=4321 __ORDER_PDP_ENDIAN__=3412";

const OF_GFORTRAN_ON_LP64: &str = "_LP64=1 __LP64__=1 __SIZEOF_LONG__=8 __SIZEOF_POINTER__=8 __SIZEOF_SIZE_T__=8 \
    __GFC_INT_16__=1 __BYTE_ORDER__=1234 __FLOAT_WORD_ORDER__=1234";

/// Processors on which `long` and pointers have 64 bits, and the lowest byte comes first.
const LITTLE_ENDIAN_LP64: [&str; 5] = ["x86_64", "aarch64", "powerpc64le", "riscv64", "loongarch64"];

// In the lists of names below, one that ends in `*` stands for all that start so.

/// What GCC and clang answer differently for the same flags, or only one of them defines.
const UNLIKE_CLANG: &str = "__has_feature __has_extension __has_builtin __has_attribute __has_c_attribute \
    __has_cpp_attribute __has_declspec_attribute __has_warning __has_embed __has_constexpr_builtin __is_identifier \
    __is_target_* __cpp_* __GNUC_MINOR__ __GNUC_PATCHLEVEL__ __GXX_ABI_VERSION __FP_FAST_* __GCC_IEC_* __STDC_IEC_* \
    __STDC_ISO_10646__ __STDC_EMBED_* __FLT16_* __FLT32* __FLT64* __FLT128* __FLOAT128__ __SIZEOF_FLOAT80__ __BFLT16_* \
    __DEC32_* __DEC64_* __DEC128_* __STDCPP_FLOAT* __BITINT_* __INT_FAST* __UINT_FAST* __LITTLE_ENDIAN__ __BIG_ENDIAN__ \
    __FLOAT_WORD_ORDER__ __BIGGEST_ALIGNMENT__ __POINTER_WIDTH__ __BOOL_WIDTH__ __LLONG_WIDTH__ __LONG_LONG_WIDTH__ \
    __SCHAR_WIDTH__ __WCHAR_MIN__ __WINT_MIN__ __ASSOCIATIVE_MATH__ __RECIPROCAL_MATH__ __NO_SIGNED_ZEROS__ \
    __NO_TRAPPING_MATH__ __ROUNDING_MATH__ __NO_MATH_INLINES __MMX_WITH_SSE__ __ATOMIC_HLE_* __CLANG_* __tune_* \
    __HAVE_SPECULATION_SAFE_VALUE __GCC_CONSTRUCTIVE_SIZE __GCC_DESTRUCTIVE_SIZE";

/// What gfortran may define, and flang does not.
const UNLIKE_FLANG: &str = "__GNUC_MINOR__ __GNUC_PATCHLEVEL__ __VERSION__ __GFC_REAL_* __SIZEOF_LONG_DOUBLE__ __ATOMIC_* \
    __BIGGEST_ALIGNMENT__ __FAST_MATH__ __FINITE_MATH_ONLY__ __ASSOCIATIVE_MATH__ __RECIPROCAL_MATH__ __NO_MATH_ERRNO__ \
    __NO_SIGNED_ZEROS__ __NO_TRAPPING_MATH__ _REENTRANT";

/// By these a program tells compilers apart.
const IDENTITIES: &str = "__GNUC__ __GNUG__ __GFORTRAN__ __clang* __llvm__ __flang* __INTEL_* __NVCOMPILER* __PGI __NVCC__ \
    _CRAY* __ibmxl* __xlC__";

/// Flags that depan drops, and the macros that they define or change.
const OF_DROPPED_FLAGS: [(&str, &str); 7] = [
    ("-fsanitize=*", "__SANITIZE_* __has_feature"),
    ("-fstack-protector* -fhardened", "__SSP*"),
    ("-fcf-protection* -fhardened", "__CET__"),
    ("-fhardened", "_FORTIFY_SOURCE _GLIBCXX_ASSERTIONS"),
    ("-fprofile* -fcs-profile*", "__LLVM_INSTR_PROFILE_*"),
    ("-fmodules*", "__has_feature __cpp_modules"),
    ("-mtune*", "__tune_*"),
];

/// The ends of the names of standards that some GCC in use knows only as drafts, with a provisional date.
const RECENT_STANDARDS: [&str; 7] = ["2x", "2y", "2a", "2b", "2c", "23", "26"];

pub struct Macros<'m> {
    pub flags: &'m [Flag],
    pub toolchain: &'m Toolchain,
    pub language: Language,
    /// What follows `-O`.
    pub level: &'m str,
}

fn each(flag: &str, names: &str) -> Vec<Flag> {
    names.split_whitespace().map(|name| Flag::joined(flag, name)).collect()
}

impl Macros<'_> {
    /// Those that tell the entry's level of optimization, which is not the recipe's.
    pub fn of_level(&self) -> Vec<Flag> {
        let is_gcc = matches!(self.toolchain.family, Family::Gcc { .. });
        if self.language == Language::Fortran && !is_gcc {
            return Vec::new();
        }
        let mut flags = match self.level {
            "0" => each("-U", "__OPTIMIZE__"),
            "s" | "z" => each("-D", "__OPTIMIZE__ __OPTIMIZE_SIZE__"),
            _ => each("-D", "__OPTIMIZE__"),
        };
        let inlines = self.level != "0" && switch(self.flags, "-finline", "-fno-inline") != Some(false);
        if !inlines && self.language != Language::Fortran {
            flags.push(Flag::new("-D__NO_INLINE__"));
        }
        flags
    }

    /// Those by which GCC differs from clang and flang, if it is the entry's compiler.
    pub fn of_gcc(&self) -> Vec<Flag> {
        let Family::Gcc { version } = self.toolchain.family else { return Vec::new() };
        let mut flags = self.of_sanitizers();
        if self.language == Language::Fortran {
            flags.extend(each("-U", OF_FLANG));
            flags.extend(each("-D", &format!("{OF_GFORTRAN} __GNUC__={version}")));
            if self.is_little_endian_lp64() {
                flags.extend(each("-D", OF_GFORTRAN_ON_LP64));
            }
            return flags;
        }
        flags.extend(each("-U", OF_CLANG));
        flags.push(Flag::new(format!("-fgnuc-version={version}.1")));
        // The C library relies on a GCC this new to have these types, and this form of an attribute.
        if version >= if self.language == Language::C { 7 } else { 13 } {
            flags.extend(each("-D", "_Float32=float _Float64=double _Float32x=double _Float128=__float128"));
            flags.push(Flag::new("-D_Float64x=long double"));
        }
        flags.push(Flag::new("-D__malloc__(...)="));
        flags
    }

    fn of_sanitizers(&self) -> Vec<Flag> {
        let mut flags = Vec::new();
        for sanitizer in ["address", "hwaddress", "thread"] {
            let is_about_it = |flag: &&Flag| {
                let name = flag.name();
                let mut listed = name.split(['=', ',']).map(|listed| listed.trim_start_matches("kernel-"));
                flag.is_in_either_sense("-fsanitize=*") && listed.any(|listed| listed == sanitizer || listed == "all")
            };
            if self.flags.iter().rfind(is_about_it).is_some_and(|flag| flag.is_in("-fsanitize=*")) {
                flags.push(Flag::new(format!("-D__SANITIZE_{}__", sanitizer.to_uppercase())));
            }
        }
        flags
    }

    fn is_little_endian_lp64(&self) -> bool {
        let target = self.toolchain.target.as_deref().unwrap_or(std::env::consts::ARCH);
        let is_changed = last_in(self.flags, "-m32 -mx32 -mabi=* -mbig-endian").is_some();
        let is_usual = LITTLE_ENDIAN_LP64.contains(&target.split('-').next().unwrap_or_default());
        is_usual && !is_changed && !target.contains("mingw")
    }

    /// The names of those that the entry's compiler may define otherwise than depan's, with spaces between.
    pub fn doubtful(&self) -> String {
        let of_dropped = OF_DROPPED_FLAGS.iter().filter(|(flags, _)| last_in(self.flags, flags).is_some());
        let mut names: Vec<&str> = of_dropped.flat_map(|(_, names)| names.split_whitespace()).collect();
        let family = self.toolchain.family;
        let is_fortran = self.language == Language::Fortran;
        match family {
            Family::Llvm => return names.join(" "),
            Family::Gcc { .. } => names.retain(|&name| name != "__SANITIZE_*"),
            Family::Unknown => names.push(IDENTITIES),
        }
        names.push(if is_fortran { UNLIKE_FLANG } else { UNLIKE_CLANG });
        if is_fortran && (family == Family::Unknown || !self.is_little_endian_lp64()) {
            names.extend(OF_GFORTRAN_ON_LP64.split_whitespace().filter_map(|definition| definition.split('=').next()));
        }
        if is_fortran && family == Family::Unknown {
            names.extend([OF_FLANG, "__OPTIMIZE*"]);
        }
        if !is_fortran && self.may_date_its_standard_otherwise() {
            names.push(if self.language == Language::C { "__STDC_VERSION__" } else { "__cplusplus" });
        }
        names.join(" ")
    }

    fn may_date_its_standard_otherwise(&self) -> bool {
        if let Some(standard) = last_in(self.flags, "-std=* -ansi") {
            return RECENT_STANDARDS.iter().any(|end| standard.name().ends_with(end));
        }
        // These versions have the same default as clang, which is the standard of 2017.
        let alike = if self.language == Language::C { 8..=14 } else { 11..=15 };
        matches!(self.toolchain.family, Family::Gcc { version } if !alike.contains(&version))
    }
}
