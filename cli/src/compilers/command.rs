//! The arguments of gcc, clang or flang, as flags and files.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};

/// The flags whose value may be the next word.
const TAKE_A_WORD: &str = "-o -x -I -D -U -J -L -l -F -B -T -u -z -MF -MT -MQ -MJ -include -imacros -include-pch -isystem \
    -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -isystem-after -cxx-isystem -iframework \
    -ivfsoverlay --sysroot -target -arch -framework -mllvm -mmlir -Xclang -Xflang -Xlinker -Xassembler -Xpreprocessor \
    -Xopenmp-target --param --config --serialize-diagnostics -aux-info -dumpbase -dumpdir -resource-dir -module-dir \
    -fintrinsic-modules-path";

/// A flag with its value.
#[derive(Clone, Debug)]
pub struct Flag {
    pub words: Vec<OsString>,
}

impl Flag {
    /// Its first word.
    pub fn name(&self) -> Cow<'_, str> {
        self.words[0].to_string_lossy()
    }

    /// Whether it is in a list of names with spaces between. A name that ends in `*` stands for all that start so.
    pub fn is_in(&self, list: &str) -> bool {
        let name = self.name();
        list.split_whitespace().any(|own| own.strip_suffix('*').map_or(name == own, |start| name.starts_with(start)))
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

#[derive(Default)]
pub struct CommandLine {
    pub flags: Vec<Flag>,
    pub files: Vec<OsString>,
}

impl CommandLine {
    /// `words` are those after the compiler's name.
    pub fn new(words: impl IntoIterator<Item = OsString>) -> Self {
        let (mut line, mut words) = (Self::default(), words.into_iter());
        while let Some(word) = words.next() {
            if word == "--" {
                line.files.extend(words.by_ref());
            } else if word.len() > 1 && word.as_encoded_bytes().starts_with(b"-") {
                let mut flag = Flag { words: vec![word] };
                flag.words.extend(flag.is_in(TAKE_A_WORD).then(|| words.next()).flatten());
                line.flags.push(flag);
            } else {
                line.files.push(word);
            }
        }
        line
    }

    /// The last flag that [is in](Flag::is_in) a list, since the last decides.
    pub fn last_in(&self, list: &str) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.is_in(list))
    }

    /// The words of the flags that are wanted.
    pub fn words_where(&self, is_wanted: impl Fn(&Flag) -> bool) -> impl Iterator<Item = &OsString> {
        self.flags.iter().filter(move |flag| is_wanted(flag)).flat_map(|flag| &flag.words)
    }
}
