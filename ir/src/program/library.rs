//! The symbols of the languages' own libraries: those of C with common parts of POSIX, C++, Fortran, Rust and OpenMP.
//!
//! Such a library was built without the program, so it reaches the program's functions only through pointers that it is
//! given. A name that is not listed here is taken for the program's, which costs precision and nothing else.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::is_math_function;

const ISO_C: &str = "_Exit abort abs aligned_alloc asctime at_quick_exit atexit atof atoi atol atoll bsearch btowc \
    calloc clearerr clock ctime difftime div errno exit fclose feclearexcept fegetenv fegetexceptflag fegetround \
    feholdexcept feof feraiseexcept ferror fesetenv fesetexceptflag fesetround fetestexcept feupdateenv fflush fgetc \
    fgetpos fgets fgetwc fgetws fopen fprintf fputc fputs fputwc fputws fread free freopen fscanf fseek fsetpos ftell \
    fwprintf fwrite getc getchar getenv gmtime imaxabs isalnum isalpha isblank iscntrl isdigit isgraph islower isprint \
    ispunct isspace isupper iswalnum iswalpha iswdigit iswlower iswprint iswspace iswupper isxdigit labs ldiv llabs \
    lldiv localeconv localtime longjmp malloc mblen mbrtowc mbstowcs mbtowc memccpy memchr memcmp memcpy memmove memset \
    mktime perror printf putc putchar puts qsort quick_exit raise rand realloc remove rename rewind scanf setbuf setjmp \
    setlocale setvbuf signal snprintf sprintf srand sscanf stderr stdin stdout strcat strchr strcmp strcoll strcpy \
    strcspn strdup strerror strftime strlen strncat strncmp strncpy strndup strpbrk strrchr strspn strstr strtod strtof \
    strtoimax strtok strtol strtold strtoll strtoul strtoull strtoumax strxfrm swprintf system thrd_create thrd_join \
    time timespec_get tmpfile tmpnam tolower toupper towlower towupper ungetc vfprintf vfscanf vprintf vscanf vsnprintf \
    vsprintf vsscanf wcrtomb wcscat wcschr wcscmp wcscpy wcslen wcsncmp wcsncpy wcstombs wctomb wmemchr wmemcmp wmemcpy \
    wmemmove wmemset wprintf";

/// The maths functions that [`is_math_function`] leaves out. Each also comes with the suffixes `f` and `l`.
const MORE_MATHS: &str = "cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog conj cpow cproj \
    creal csin csinh csqrt ctan ctanh frexp ilogb j0 j1 jn lgamma llrint llround lrint lround modf nan nearbyint \
    nextafter nexttoward remquo rint scalbln scalbn sincos y0 y1 yn";

const POSIX: &str = "_exit _longjmp _setjmp access alarm asprintf bcmp bcopy bzero chdir clock_getres clock_gettime \
    close closedir drand48 dup dup2 environ erand48 fcntl fdopen fileno fopen64 fork fseeko fstat fsync ftello \
    ftruncate getcwd getdelim gethostname getline getopt getopt_long getpagesize getpid getrusage gettimeofday gmtime_r \
    ioctl isatty localtime_r lrand48 lseek lstat madvise memalign mempcpy memrchr mkdir mkstemp mmap mprotect mrand48 \
    munmap nanosleep open opendir optarg opterr optind optopt pclose pipe popen posix_memalign pread pthread_attr_destroy \
    pthread_attr_init pthread_barrier_destroy pthread_barrier_init pthread_barrier_wait pthread_cond_broadcast \
    pthread_cond_destroy pthread_cond_init pthread_cond_signal pthread_cond_wait pthread_create pthread_detach \
    pthread_exit pthread_join pthread_mutex_destroy pthread_mutex_init pthread_mutex_lock pthread_mutex_trylock \
    pthread_mutex_unlock pthread_once pthread_self pwrite rand_r random read readdir realpath sched_yield setenv \
    sigaction siglongjmp sleep srand48 srandom stat stpcpy stpncpy strcasecmp strncasecmp strnlen strsep strtok_r \
    sysconf times unlink usleep waitpid write";

const OPENMP: &str = "omp_destroy_lock omp_get_dynamic omp_get_level omp_get_max_threads omp_get_num_procs \
    omp_get_num_threads omp_get_thread_num omp_get_wtick omp_get_wtime omp_in_parallel omp_init_lock omp_set_dynamic \
    omp_set_lock omp_set_num_threads omp_test_lock omp_unset_lock";

/// What compilers and the library's headers call on their own.
const SUPPORT: &str = "__assert_fail __divdc3 __divsc3 __divti3 __divxc3 __dso_handle __dynamic_cast __errno_location \
    __gcc_personality_v0 __gxx_personality_v0 __libc_single_threaded __modti3 __muldc3 __muloti4 __mulsc3 __multi3 \
    __mulxc3 __powidf2 __powisf2 __sigsetjmp __udivti3 __umodti3 rust_eh_personality";

/// The starts of the names in other families. Flang's intrinsic modules are the last five.
const FAMILIES: &str = "llvm. __atomic_ __ctype_ __cxa_ __isoc23_ __isoc99_ __kmpc_ __rust_ __stack_chk_ _Unwind_ \
    _FortranA _QM__fortran_ _QMieee_arithmeticP _QMieee_exceptionsP _QMiso_c_bindingP _QMiso_fortran_envE";

/// Functions that bring in code that was built with the program in mind, or find the program's functions by name.
const LOADERS: &str = "dlclose dlerror dlmopen dlopen dlsym dlvsym GetProcAddress LoadLibraryA LoadLibraryW";

/// The words with which a name in a symbol of C++'s library may start.
const CPP_WORDS: &str = "std __cxxabiv1 __gnu_cxx operator new delete typeinfo vtable VTT for name abi cxx11 bool char \
    const double float int long short signed unsigned void wchar_t";

/// The words with which a name in a symbol of Rust's library may start.
const RUST_WORDS: &str = "__rustc alloc core std as dyn for impl mut bool char str f32 f64 i8 i16 i32 i64 i128 isize u8 \
    u16 u32 u64 u128 usize A T";

static NAMES: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| [ISO_C, POSIX, OPENMP, SUPPORT, LOADERS].into_iter().flat_map(str::split_whitespace).collect());

fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|known| known == name)
}

/// Whether a language's own library defines a symbol.
pub(super) fn is_library_symbol(symbol: &str) -> bool {
    // `_FORTIFY_SOURCE` turns `memcpy` into `__memcpy_chk`.
    let name = symbol.strip_prefix("__").and_then(|rest| rest.strip_suffix("_chk")).unwrap_or(symbol);
    NAMES.contains(name)
        || is_maths(name)
        || FAMILIES.split_whitespace().any(|start| name.starts_with(start))
        || is_mangled_library_symbol(name)
}

/// Whether a program that uses a symbol may run code that none of its files names.
pub(super) fn loads_code(symbol: &str) -> bool {
    is_among(LOADERS, symbol)
}

fn is_maths(name: &str) -> bool {
    is_math_function(name)
        || is_among(MORE_MATHS, name)
        || name.strip_suffix(['f', 'l']).is_some_and(|plain| is_among(MORE_MATHS, plain))
}

/// A template of the library is the program's once it is instantiated for one of the program's types.
fn is_mangled_library_symbol(symbol: &str) -> bool {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        // Without its hash, a Rust symbol could be that of a C++ variable.
        let path = format!("{rust:#}");
        if path != rust.to_string() {
            return names_only(RUST_WORDS, &path);
        }
    }
    let Some(encoding) = symbol.strip_prefix("_Z") else { return false };
    // `T` starts the tables of a class, and `N` a nested name. `St` is `std::`, and `Sa` to `Ss` are classes in it.
    let is_table = encoding.starts_with('T');
    let is_in_std = encoding.trim_start_matches(['N', 'K', 'R', 'O']).starts_with('S');
    let allocates = ["nw", "na", "dl", "da"].iter().any(|operator| encoding.starts_with(operator));
    if !(is_table || is_in_std || allocates) {
        return false;
    }
    let demangled = cpp_demangle::Symbol::new(symbol).ok().and_then(|parsed| parsed.demangle().ok());
    demangled.is_some_and(|text| names_only(CPP_WORDS, &text))
}

/// Whether each qualified name in a demangled symbol starts with one of `words`.
fn names_only(words: &str, demangled: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | ':' | '~');
    let mut starts = demangled.split(|letter| !is_in_name(letter)).filter_map(|name| name.split(':').next());
    starts.all(|start| start.is_empty() || is_among(words, start))
}

#[cfg(test)]
mod tests {
    use super::is_library_symbol;

    #[test]
    fn the_symbols_of_each_language_s_library_are_known() {
        for symbol in [
            "sqrtf",
            "lgammal",
            "malloc",
            "stderr",
            "__memcpy_chk",
            "llvm.memcpy.p0.p0.i64",
            "_FortranAioOutputInteger32",
            "_Znwm",
            "_ZSt4cout",
            "_ZNSolsEi",
            "_ZNSt8ios_base4InitD1Ev",
            "_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4sizeEv",
            "_ZSt20__throw_length_errorPKc",
            "_ZTVN10__cxxabiv117__class_type_infoE",
            "_ZTIi",
            "_ZN4core9panicking5panic17h0123456789abcdefE",
            "_RNvNtCs1234_4core9panicking5panic",
        ] {
            assert!(is_library_symbol(symbol), "{symbol}");
        }
    }

    #[test]
    fn symbols_that_only_look_like_them_are_the_program_s() {
        for symbol in [
            "sqrt_",
            "pthread_worker",
            "__finish_chk",
            "__real_malloc",
            // `std::vector<Cell>::clear()`, the table of `Cell`, `operator+(std::complex<double>, int)` and `core::x`.
            "_ZNSt6vectorI4CellSaIS0_EE5clearEv",
            "_ZTV4Cell",
            "_ZplSt7complexIdEi",
            "_ZN4core1xE",
            "_ZN4grid5sweep17h0123456789abcdefE",
        ] {
            assert!(!is_library_symbol(symbol), "{symbol}");
        }
    }
}
