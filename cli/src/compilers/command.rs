//! The arguments of gcc, clang or flang, as flags and files.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

/// The flags whose value may be the next word.
const TAKE_A_WORD: &str = "-o -x -I -D -U -J -L -l -F -B -T -u -z -e -A -G -MF -MT -MQ -MJ -include -imacros -include-pch \
    -isystem -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -iwithsysroot -isysroot -isystem-after \
    -imultilib -cxx-isystem -stdlib++-isystem -iframework -iframeworkwithsysroot -ivfsoverlay -vfsoverlay --sysroot \
    -target -arch -framework -mllvm -mmlir -meabi -mthread-model -Xclang -Xclangas -Xflang -Xlinker -Xassembler \
    -Xpreprocessor -Xanalyzer -Xarch_* -Xcuda-* -Xoffload-* -Xopenmp-target* --param --config --serialize-diagnostics \
    -serialize-diagnostics -aux-info -dumpbase -dumpbase-ext -dumpdir -resource-dir -module-dir -module \
    -fintrinsic-modules-path -working-directory -dependency-file -dependency-dot -module-dependency-dir \
    -gen-cdb-fragment-path -index-store-path -fmodules-user-build-path -ccc-install-dir -ccc-gcc-name -wrapper -specs \
    -rpath --analyzer-output --include --imacros --define-macro --undefine-macro --include-directory \
    --include-directory-after --language --output --std --stdlib";

/// A flag with its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Flag {
    pub words: Vec<OsString>,
}

impl Flag {
    /// A flag of one word.
    pub fn new(word: impl Into<OsString>) -> Self {
        Self { words: vec![word.into()] }
    }

    /// A flag whose value is in the same word as its name.
    pub fn joined(name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut word = OsString::from(name);
        word.push(value);
        Self::new(word)
    }

    /// Groups words into flags, in their order. A word that belongs to no flag stands by itself.
    pub fn group(words: impl IntoIterator<Item = OsString>) -> Vec<Self> {
        let mut flags = Vec::new();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let mut flag = Self::new(word);
            if flag.is_in(TAKE_A_WORD) {
                flag.words.extend(words.next());
            }
            flags.push(flag);
        }
        flags
    }

    /// Whether it is a file, or the value of a flag that is not known to take one.
    pub fn is_operand(&self) -> bool {
        self.words[0].len() < 2 || !self.words[0].as_encoded_bytes().starts_with(b"-")
    }

    /// Its first word.
    pub fn name(&self) -> Cow<'_, str> {
        self.words[0].to_string_lossy()
    }

    /// Whether it is in a list of names with spaces between. A name that ends in `*` stands for all that start so.
    pub fn is_in(&self, list: &str) -> bool {
        is_listed(&self.name(), list)
    }

    /// The same, where `-ffoo` in the list stands for `-fno-foo` too, and `-mfoo` for `-mno-foo`.
    pub fn is_in_either_sense(&self, list: &str) -> bool {
        let name = self.name();
        let is_negated = name.starts_with("-fno-") || name.starts_with("-mno-");
        is_listed(&name, list) || is_negated && is_listed(&name.replacen("no-", "", 1), list)
    }

    /// Its value if it is the flag `name`, whether that is in the same word or in the next.
    pub fn value_of(&self, name: &str) -> Option<&OsStr> {
        match &self.words[..] {
            [first, value] => (first == name).then_some(value),
            [only] => only.to_str()?.strip_prefix(name).map(OsStr::new),
            _ => None,
        }
    }
}

impl Display for Flag {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        self.words.iter().map(|word| word.display()).format(" ").fmt(formatter)
    }
}

/// Whether a name is in such a list as [`Flag::is_in`] takes.
pub fn is_listed(name: &str, list: &str) -> bool {
    list.split_whitespace()
        .any(|listed| listed.strip_suffix('*').map_or(name == listed, |start| name.starts_with(start)))
}

/// The last flag that [is in](Flag::is_in) a list, since the last decides.
pub fn last_in<'f>(flags: &'f [Flag], list: &str) -> Option<&'f Flag> {
    flags.iter().rfind(|flag| flag.is_in(list))
}

/// Whether the last of the flags in the two lists is in `on`. `None` if there is none.
pub fn switch(flags: &[Flag], on: &str, off: &str) -> Option<bool> {
    flags.iter().rfind(|flag| flag.is_in(on) || flag.is_in(off)).map(|flag| flag.is_in(on))
}

pub struct CommandLine {
    pub flags: Vec<Flag>,
    pub files: Vec<OsString>,
}

impl CommandLine {
    /// `words` are those after the compiler's name.
    pub fn new(words: impl IntoIterator<Item = OsString>) -> Self {
        let mut words = words.into_iter();
        let before_dashes = Flag::group(words.by_ref().take_while(|word| word != "--"));
        let (operands, flags): (Vec<_>, _) = before_dashes.into_iter().partition(Flag::is_operand);
        Self { flags, files: operands.into_iter().flat_map(|operand| operand.words).chain(words).collect() }
    }

    pub fn last_in(&self, list: &str) -> Option<&Flag> {
        last_in(&self.flags, list)
    }

    /// The words of the flags that are wanted.
    pub fn words_where(&self, is_wanted: impl Fn(&Flag) -> bool) -> impl Iterator<Item = &OsString> {
        self.flags.iter().filter(move |flag| is_wanted(flag)).flat_map(|flag| &flag.words)
    }
}
