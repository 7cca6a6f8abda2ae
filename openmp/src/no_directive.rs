//! Why a plan has no directive.

/// Each is shown as one sentence, which also says what the user can change, if anything.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum NoDirective {
    // The file.
    #[error("OpenMP is only for C, C++ and Fortran.")]
    OtherLanguage,
    #[error("The loop was optimized, which hides its variables; analyse it with `-- -O0`.")]
    Optimized,
    #[error("The file has no debug information; leave out `-g0`.")]
    NoDebugInformation,
    #[error("The loop is in an included file, which other files may use in other ways.")]
    Included,
    #[error("The statement is compiled more than once, as a template or by inlining, and its copies may differ.")]
    SeveralCopies,
    #[error("The file renumbers its lines, so the place of the statement is not known.")]
    Renumbered,
    #[error("The file is another program once OpenMP is on; analyse it with `-- -fopenmp`.")]
    ChangesWithOpenMp,
    #[error("The loop uses another file that has OpenMP of its own; analyse them with `-- -fopenmp`.")]
    NeighbourChangesWithOpenMp,
    #[error("The compiler cannot read the file with OpenMP on: {0}.")]
    Unreadable(String),

    // The statement.
    #[error("A directive needs a `for` or a counted `do` statement at the start of a line, outside any macro.")]
    NotAStatement,
    #[error(
        "OpenMP needs a header such as `for (i = first; i < end; i += step)`, with one variable and no cast of it."
    )]
    NotCanonical,
    #[error("OpenMP allows no way out of a loop but its header's test.")]
    SeveralExits,
    #[error("The loop has a directive already.")]
    HasDirective,
    #[error("The loop holds an OpenMP directive, which a new one around it would change.")]
    HoldsDirective,
    #[error("No directive is given inside {0}.")]
    Within(&'static str),
    #[error(
        "The header has an effect or may fault, and OpenMP evaluates it in its own way; compute the start, bound and step before the loop."
    )]
    HeaderHasEffect,
    #[error(
        "The loop may change what its header reads; put the start, bound and step in variables that it leaves alone."
    )]
    HeaderChanges,

    // The count.
    #[error("Compilers count wrongly with a counter of this type; make `{0}` an integer of 32 or 64 bits.")]
    CounterType(String),
    #[error("OpenMP divides by the step, which is not known to lead towards the bound; test its sign before the loop.")]
    StepSign,
    #[error("OpenMP converts the bound to the type of `{0}`, which may change it; give both the same type.")]
    BoundType(String),
    #[error("The count of iterations may overflow the type of `{0}` in OpenMP's arithmetic; use a wider type.")]
    CountOverflows(String),
    #[error("The loop has no iteration.")]
    NeverEntered,
    #[error("The bound is not known to be a whole number of steps from the start; count with an integer.")]
    UnevenPointers,
    #[error("`{0}` is read after the loop, and OpenMP leaves it unspecified if there is no iteration.")]
    ReadAfterEmptyLoop(String),

    // The variables.
    #[error("The loop needs a copy of memory that has no name there; use a local variable for it.")]
    Unnamed,
    #[error("No clause can name `{0}` at the loop; use a local variable for it.")]
    NotNameable(String),
    #[error("`{0}` is {1}, which a clause cannot safely name; use a plain local variable for it.")]
    Declared(String, &'static str),
    #[error("`{0}` is a macro too, which would change the directive.")]
    Macro(String),
    #[error("The loop may also reach `{0}` by another way than its name, which would not lead to a thread's copy.")]
    ReachedOtherwise(String),
    #[error("A copy of `{0}` would not be a plain copy of its bytes.")]
    NotPlainData(String),
    #[error("`{0}` keeps the value of the last iteration that sets it, which not both of GCC and LLVM get right.")]
    Conditional(String),
    #[error("No clause that both GCC and LLVM have does for `{0}` what the plan needs.")]
    NoClause(String),
    #[error("A clause would reduce `{0}` in another type than the loop does.")]
    ReductionType(String),
    #[error("LLVM starts each copy of `{0}` from a finite number, so start it from a finite constant too.")]
    FloatExtreme(String),
    #[error("The clause always writes `{0}`, which the caller may not allow; declare it `intent(inout)`.")]
    MayBeReadOnly(String),
    #[error("A copy of `{0}` would go on each thread's stack, and its size is not a constant.")]
    UnknownSize(String),
    #[error("Each thread would need more than {0} KiB of stack, or an amount that is not known.")]
    Stack(u64),
    #[error(
        "With OpenMP, gfortran moves this file's large local arrays onto the stack; make them `save` or allocatable."
    )]
    LargeLocals,
    #[error("The loop uses `{0}`, which may differ from one thread to another.")]
    DependsOnThread(String),
    #[error("A callee has an OpenMP construct that would share its work among the loop's threads.")]
    CalleeSharesWork,

    // The plan.
    #[error("OpenMP has no clause for the plan's need `{0}`.")]
    Need(&'static str),
    #[error("A run-time check reads a value that no variable holds at the loop.")]
    CheckHasNoName,
    #[error("The run-time checks are too long or too wide for an `if` clause.")]
    CheckTooLarge,
    #[error(
        "A run-time check reads an element that may not exist, and Fortran need not test that first; copy it to a variable."
    )]
    CheckMayFault,
    #[error("The run-time checks fail whenever the loop has an iteration.")]
    CheckNeverPasses,
    #[error("OpenMP makes a copy of `{0}` even where the checks fail, and then the loop may need the original.")]
    CopyNeedsChecks(String),
    #[error("Flang allows no `if` clause on `simd`, which the run-time checks would need.")]
    CheckedFortranSimd,
    #[error("Only an innermost loop gets a `simd` directive.")]
    OuterSimd,
    #[error("Under `simd`, compilers do not keep the order of accesses that this loop needs.")]
    SimdOrder,
    #[error("Under `simd`, LLVM lets all lanes share an array or structure of which each needs a copy.")]
    SimdCopy,

    // The compiler's check.
    #[error("The compiler refuses the directive: {0}.")]
    Refused(String),
    #[error("The compiler refused so many directives in this file that this one was not checked.")]
    NotChecked,
}
