//! The IR that a compiler prints among its diagnostics, between the simplification of a module and its vectorizer.

/// The flags that ask for it. That pass runs once for a module, when all inlining is done.
pub const FLAGS: [&str; 2] = ["-mllvm", "-print-after=rpo-function-attrs"];

/// How the line before the module starts. The rest of that line depends on the pass manager.
const HEADING: &str = "*** IR Dump After ";

/// What a compiler wrote to standard error, in its three parts.
#[derive(Debug, PartialEq, Eq)]
pub struct Dump<'d> {
    pub said_before: &'d [u8],
    pub ir: &'d [u8],
    pub said_after: &'d [u8],
}

impl<'d> Dump<'d> {
    /// `None` if no module is found.
    pub fn within(stderr: &'d [u8]) -> Option<Self> {
        let mut lines = stderr.split_inclusive(|&byte| byte == b'\n').peekable();
        // A diagnostic may quote any line of the source, but never two in a row without a mark.
        let mut before = 0;
        while let Some(line) = lines.next() {
            if lines.peek().is_some_and(|next| next.starts_with(b"; ModuleID = "))
                && let Some((lead, _)) = str::from_utf8(line).ok().and_then(|line| line.split_once(HEADING))
            {
                // A diagnostic in colour resets that only after its last newline.
                let said_before = &stderr[..before + lead.trim_end_matches("; ").len()];
                let rest = &stderr[before + line.len()..];
                let (ir, said_after) = rest.split_at(length_of_module(rest));
                return Some(Self { said_before, ir, said_after });
            }
            before += line.len();
        }
        None
    }
}

/// A module ends with its numbered metadata, of which a compiler always writes some.
fn length_of_module(text: &[u8]) -> usize {
    let is_node = |line: &[u8]| {
        let digits = line.iter().skip(1).take_while(|byte| byte.is_ascii_digit()).count();
        line.starts_with(b"!") && digits > 0 && line[1 + digits..].starts_with(b" = ")
    };
    let (mut length, mut has_seen_nodes) = (0, false);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        if has_seen_nodes && !is_node(line) {
            break;
        }
        has_seen_nodes = is_node(line);
        length += line.len();
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn diagnostics_are_told_from_the_module() {
        let heading = format!("{HEADING}a pass ***\n");
        let before = format!("a.c:1:4: warning: '/*' within block comment\n{heading}   ^\n\x1b[0m");
        let ir = "; ModuleID = 'a.c'\n\n!llvm.ident = !{!0}\n\n!0 = !{!1}\n!1 = !{}\n";
        let after = "!0.c:2:1: remark: vectorized loop\n1 warning generated.\n";
        for comment in ["", "; "] {
            let stderr = format!("{before}{comment}{heading}{ir}{after}");
            let [said_before, ir, said_after] = [&before, ir, after].map(str::as_bytes);
            assert_eq!(Dump::within(stderr.as_bytes()), Some(Dump { said_before, ir, said_after }));
        }
        assert_eq!(Dump::within(before.as_bytes()), None);
    }
}
