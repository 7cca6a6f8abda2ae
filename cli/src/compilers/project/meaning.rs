//! Keeps of a project's command whatever may affect the meaning of its file, and adds what its compiler does by default.
//!
//! A flag is kept unless it is known to be irrelevant. No kept flag can write in the project or load code from it: the
//! only ones that may name a path are those that are known to read, and [`refusals`](crate::compilers::refusals) tries
//! all others in an empty folder first.

use std::path::Path;

use super::macros::Macros;
use super::toolchain::{Family, Toolchain};
use crate::compilers::command::{last_in, switch};
use crate::compilers::refusals::ONLY_READ;
use crate::compilers::source::Build;
use crate::compilers::{Flag, Language};

/// What to write and where, and how to link it.
const OUTPUTS: &str = "-c -S -E -o* -M -MM -MD -MMD -MF* -MT* -MQ* -MJ* -MP -MG -MV \
    -x* -v -### -H -P -C -CC -pipe -d* -emit* -save-* --save-* -fsyntax-only --precompile \
    --analyze* -Xanalyzer --serialize-diagnostics -serialize-diagnostics -aux-info --write-* -index-* -module-dependency-dir \
    -fdep* -fdump-* -ftime-* -fproc-stat-report* -fcrash-diagnostics* -fstack-usage -fcallgraph-info* -fsave-optimization-record* \
    -foptimization-record* -fopt-info* -fthin* -fmodule-output* -fmodules-cache-path* -fmodule-mapper* -fmodules -fmodules-ts \
    -fimplicit-module* -fpch* -fintegrated-* -integrated-as -no-integrated-* -fembed-bitcode* -frecord-gcc-switches \
    -frecord-command-line -fverbose-asm -fident -faddrsig -l* -L* -T* -u -z -e -s -shared* -static* -pie -no-pie -rdynamic -rpath \
    -nostdlib -nostdlib++ -nostartfiles -nodefaultlibs -framework -fuse-ld* -fuse-linker-plugin --ld-path* -rtlib* --rtlib* \
    -unwindlib* --unwindlib* -Xlinker -Xassembler -Xclangas -B* -resource-dir* -ccc-* --driver-mode* -cc1 -fc1 \
    -no-canonical-prefixes -fcanonical-system-headers --config-*";

/// Warnings and debug information.
const DIAGNOSTICS: &str = "-W* -w -R* -Q* -pedantic* --pedantic* -fdiagnostics-* -fcolor-diagnostics -fansi-escape-codes \
    -fmessage-length* -fmax-errors* -ferror-limit* -fshow-* -fcaret-diagnostics -ftemplate-backtrace-limit* -fanalyzer* \
    -ftrack-macro-expansion* -fpermissive -g* -fdebug-* -ffile-prefix-map* -ffile-compilation-dir* -fmacro-prefix-map* \
    -fvar-tracking* -fstandalone-debug -flimit-debug-info -feliminate-unused-debug-* -fdiscard-value-names";

/// Checks, counters and hardening, which a correct program does not feel.
const INSTRUMENTATION: &str = "-fsanitize* -fprofile* -fcs-profile* -fauto-profile* -fcoverage* --coverage -coverage \
    -ftest-coverage -fcondition-coverage -fbranch-probabilities -finstrument* -fmemory-profile* -fxray* -fpseudo-probe* -p -pg \
    -mfentry -fpatchable-function-entry* -fstack-protector* -fstack-clash-protection -fstack-check* -fcf-protection* \
    -fhardened -fharden-* -fzero-call-used-regs* -mindirect-branch* -mfunction-return* -mretpoline* -fcheck=* -fbounds-check \
    -fcheck-array-temporaries -fbacktrace -ffpe-summary* -traceback";

/// How to optimize, which the recipe decides, and how to generate code.
const OPTIMIZATION: &str = "-O* --param* -mllvm* -mmlir -flto* -ffat-lto-objects -fwhole-program* -fsplit-* -ftree-* -fipa-* \
    -fgraphite* -floop-* -fvectorize -fslp-vectorize -fvect-* -fsimd-cost-model* -funroll* -fpeel* -funswitch-loops -finline* \
    -fearly-inlining -fpartial-inlining -fkeep-inline-functions -fsched* -fmodulo-sched* -fgcse* -fivopts -fweb -ftracer \
    -frename-registers -freorder-* -fpredictive-commoning -fprefetch-loop-arrays -fexpensive-optimizations -fdevirtualize* \
    -fstrength-reduce -fcaller-saves -fconserve-stack -fira-* -ftoplevel-reorder -fstrict-vtable-pointers -falign-functions* \
    -falign-loops* -falign-jumps* -falign-labels* -fomit-frame-pointer -momit-leaf-frame-pointer -ffunction-sections \
    -fdata-sections -fplt -fasynchronous-unwind-tables -funwind-tables -frandom-seed* -fgnu-unique -flifetime-dse* \
    -fversion-loops-for-stride -ffrontend-* -faggressive-* -fexternal-blas -mtune* -mfpmath=sse -mavx256-split-* \
    -maccumulate-outgoing-args -minline-* -mpreferred-stack-boundary* -fexcess-precision=fast -fopenmp-targets* -foffload* \
    --offload* -Xopenmp-target* -Xoffload-* -Xarch_* -Xcuda-*";

/// gfortran's flags for what flang does anyway, or for freedoms that flang does not take. Each is dropped with or without
/// `no-`, so none belongs here whose opposite has a meaning, as that of `-fautomatic` has.
const FLANG_DEFAULTS: &str = "-std=* -ffree-line-length* -frange-check -fallow-* -fcray-pointer -fdollar-ok -fdec* -frecursive \
    -fprotect-parens -fall-intrinsics -fmax-identifier-length* -fmax-array-constructor* -fsecond-underscore \
    -fstrict-aliasing -fmath-errno -ftrapping-math -ffinite-math-only -fcx-* -fvisibility* -msse* -mavx* -mfma -mfpmath* -nostdinc";

/// These load code or run programs.
const FOREIGN_CODE: &str =
    "-fplugin* -fpass-plugin* -load* -plugin* -add-plugin --hipspv-pass-plugin* -wrapper -specs* --specs*";

/// These change the sizes or the places of a Fortran program's data in ways that flang cannot.
const BEYOND_FLANG: &str = "-freal-4-real-* -freal-8-real-* -finteger-4-integer-8 -fdefault-real-10 -fdefault-real-16 \
    -fpack-derived";

/// Flags of other Fortran compilers, and flang's words for them.
const FOR_FLANG: [(&str, &str); 10] = [
    ("-fcoarray=single -fcoarray=lib", "-fcoarray"),
    ("-funsafe-math-optimizations", "-fassociative-math -freciprocal-math -fno-signed-zeros"),
    ("-fno-unsafe-math-optimizations", "-fno-associative-math -fno-reciprocal-math -fsigned-zeros"),
    // CMake lists the source with the flags for its preprocessed copy.
    ("-fpreprocessed -fpp", "-cpp"),
    ("-fmax-stack-var-size=0 -save -Msave", "-fno-automatic"),
    ("-r8 -Mr8", "-fdefault-real-8 -fdefault-double-8"),
    ("-i8 -Mi8", "-fdefault-integer-8"),
    ("-free", "-ffree-form"),
    ("-fixed", "-ffixed-form"),
    ("-132 -extend-source", "-ffixed-line-length=132"),
];

/// Flags of GCC, and clang's words for them.
const FOR_CLANG: [(&str, &str); 2] = [
    ("-fsingle-precision-constant", "-cl-single-precision-constant"),
    // It is GCC's default, and there it is far weaker than in clang.
    ("-ftrapping-math", ""),
];

const POSITION_INDEPENDENT: &str = "-fPIC -fpic";
const FOR_AN_EXECUTABLE: &str = "-fPIE -fpie -fno-PIC -fno-pic -fno-PIE -fno-pie";

/// `flags` are [normalized](super::spelling::normalize). An error says why the program cannot be had.
pub fn of_command(flags: Vec<Flag>, toolchain: &Toolchain, language: Language) -> Result<Build, String> {
    let is_fortran = language == Language::Fortran;
    if let Some(flag) = last_in(&flags, BEYOND_FLANG)
        && is_fortran
    {
        return Err(format!(
            "its command has {flag}, which changes the layout of its data, and flang has no such flag"
        ));
    }
    let command = Command { flags: &flags, toolchain, language };
    let mut build = Build {
        flags: command.opening(),
        gcc_macros: command.macros().of_gcc(),
        doubtful_macros: command.macros().doubtful(),
        follows_gcc: command.follows_gcc(),
        is_interposable: command.is_interposable(),
        ..Build::default()
    };
    for flag in &flags {
        // A flag for the front end is judged like one for the driver.
        let inner = if flag.is_in("-Xclang -Xflang") { &Flag::new(&flag.words[1]) } else { flag };
        if let Some(translation) = command.translate(flag) {
            build.flags.extend(translation);
        } else if inner.is_in(FOREIGN_CODE) {
            build.withheld.push(flag.clone());
        } else if command.is_irrelevant(inner) {
            continue;
        } else if flag.to_string().contains('/') && !flag.is_in(ONLY_READ) {
            build.withheld.push(flag.clone());
        } else {
            build.flags.push(flag.clone());
        }
    }
    build.flags.extend(command.closing());
    Ok(build)
}

/// Whether a flag is only about outputs or messages, whatever its value.
pub fn is_about_output(flag: &Flag) -> bool {
    (flag.is_in(OUTPUTS) || flag.is_in(DIAGNOSTICS)) && !flag.is_in("-x* -B* -Wp,* --config-* --driver-mode*")
}

fn flags_of(words: &str) -> Vec<Flag> {
    words.split_whitespace().map(Flag::new).collect()
}

struct Command<'c> {
    flags: &'c [Flag],
    toolchain: &'c Toolchain,
    language: Language,
}

impl Command<'_> {
    /// Where the two families differ GCC promises less, so a compiler that is not known is taken to be like it.
    fn follows_gcc(&self) -> bool {
        self.toolchain.family != Family::Llvm
    }

    fn level(&self) -> &str {
        let level = self.flags.iter().rev().find_map(|flag| flag.value_of("-O")?.to_str());
        level.unwrap_or("0")
    }

    fn macros(&self) -> Macros<'_> {
        Macros { flags: self.flags, toolchain: self.toolchain, language: self.language, level: self.level() }
    }

    fn is_irrelevant(&self, flag: &Flag) -> bool {
        let lists = [OUTPUTS, DIAGNOSTICS, INSTRUMENTATION, OPTIMIZATION];
        // The first would rewrite loops, and depan carries out the second itself.
        let is_left_to_depan = flag.is_in_either_sense("-fopenmp-simd -fsemantic-interposition");
        let is_flang_default = self.language == Language::Fortran && flag.is_in_either_sense(FLANG_DEFAULTS);
        is_left_to_depan || is_flang_default || lists.iter().any(|list| flag.is_in_either_sense(list))
    }

    /// `None` for a flag that needs no other words.
    fn translate(&self, flag: &Flag) -> Option<Vec<Flag>> {
        if flag.is_in("-fopenacc") {
            return Some(flags_of("-D_OPENACC=201711"));
        }
        let table: &[_] = match self.language {
            Language::Fortran => &FOR_FLANG,
            _ if self.follows_gcc() => &FOR_CLANG,
            _ => &[],
        };
        table.iter().find(|(spellings, _)| flag.is_in(spellings)).map(|(_, words)| flags_of(words))
    }

    /// The defaults, which the command's own flags may take back.
    fn opening(&self) -> Vec<Flag> {
        let mut flags = Vec::new();
        if let Some(target) = &self.toolchain.target {
            flags.push(Flag::joined("--target=", target));
            if self.follows_gcc() && self.language != Language::Fortran && target.ends_with("-none-eabi") {
                flags.push(Flag::new("-fshort-enums"));
            }
        }
        if self.level() == "fast" {
            flags.push(Flag::new("-ffast-math"));
        }
        let named_language = self.flags.iter().rev().find_map(|flag| flag.value_of("-x")?.to_str()).unwrap_or_default();
        flags.extend(flags_of(match (self.language, named_language) {
            (Language::C, _) => "-xc",
            (Language::Cpp, "c++-module") => "-xc++-module",
            (Language::Cpp, _) => "-xc++",
            (_, "f77") => "-ffixed-form",
            (_, "f77-cpp-input") => "-ffixed-form -cpp",
            (_, "f95-cpp-input") => "-cpp",
            _ => "",
        }));
        flags.extend(self.macros().of_level());
        if self.follows_gcc() {
            // GCC looks for its own headers where it looks for its programs.
            let prefixes = self.flags.iter().filter_map(|flag| flag.value_of("-B").or(flag.value_of("--prefix=")));
            flags.extend(prefixes.map(|prefix| Flag::joined("-isystem", Path::new(prefix).join("include"))));
        }
        flags
    }

    /// What follows from the command as a whole.
    fn closing(&self) -> Vec<Flag> {
        let mut flags = Vec::new();
        if self.language != Language::Fortran && !self.has_strict_aliasing() {
            flags.push(Flag::new("-fno-strict-aliasing"));
        }
        if self.follows_gcc() && self.gcc_forbids_reassociation() {
            flags.push(Flag::new("-fno-associative-math"));
        }
        let has_simd = switch(self.flags, "-fopenmp-simd", "-fno-openmp-simd") == Some(true);
        let has_threads = switch(self.flags, "-fopenmp -fopenmp=*", "-fno-openmp") == Some(true);
        if self.language == Language::Fortran && has_simd && !has_threads {
            // It makes code of the `!$` lines.
            flags.push(Flag::new("-fopenmp-simd"));
        }
        flags
    }

    fn is_interposable(&self) -> bool {
        let is_for_library = switch(self.flags, POSITION_INDEPENDENT, FOR_AN_EXECUTABLE) == Some(true);
        let asks = switch(self.flags, "-fsemantic-interposition", "-fno-semantic-interposition");
        is_for_library && asks.unwrap_or(self.follows_gcc())
    }

    fn has_strict_aliasing(&self) -> bool {
        let by_default = !self.follows_gcc() || !matches!(self.level(), "1" | "g");
        self.level() != "0" && switch(self.flags, "-fstrict-aliasing", "-fno-strict-aliasing").unwrap_or(by_default)
    }

    /// Whether C has flags that let clang reassociate, while GCC does not because operations may trap.
    fn gcc_forbids_reassociation(&self) -> bool {
        let is_fast = |flag: &Flag| flag.is_in("-ffast-math -funsafe-math-optimizations -Ofast");
        let may_trap = switch(self.flags, "-ftrapping-math", "-fno-trapping-math");
        let has_fast = self.flags.iter().any(is_fast);
        let asks = has_fast || last_in(self.flags, "-fassociative-math").is_some();
        self.language != Language::Fortran && asks && may_trap.unwrap_or(!has_fast)
    }
}
