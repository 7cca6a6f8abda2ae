//! Splits a line for the shell into commands and words. Nothing is expanded, but each word says whether a shell would.

use std::iter::Peekable;
use std::str::Chars;

const OPEN_QUOTE: &str = "its command has a quote that is not closed";

/// What a shell would replace in a word, from the least certain to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expansion {
    #[default]
    None,
    /// Such as `lib*`, which stays as it is unless a file matches.
    Pattern,
    /// A substitution in double quotes. Some writers of databases mean it as text, since their format has none.
    Quoted,
    /// A variable, a home folder, or the output of a command.
    Substitution,
}

#[derive(Clone, Debug, Default)]
pub struct Word {
    /// Without its quotes.
    pub text: String,
    pub expansion: Expansion,
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self { text: text.into(), expansion: Expansion::None }
    }

    fn mark(&mut self, expansion: Expansion) {
        self.expansion = self.expansion.max(expansion);
    }
}

/// The commands that `line` runs one after another, without their redirections. Any other control flow is an error.
pub fn split(line: &str) -> Result<Vec<Vec<Word>>, String> {
    let mut lexer = Lexer { rest: line.chars().peekable() };
    let mut commands = Vec::new();
    let mut command = Vec::new();
    while let Some(&next) = lexer.rest.peek() {
        match next {
            ' ' | '\t' | '\r' => _ = lexer.rest.next(),
            '#' => while lexer.rest.next_if(|&character| character != '\n').is_some() {},
            '<' | '>' => lexer.skip_redirection()?,
            ';' | '\n' | '&' | '|' | '(' | ')' => {
                lexer.rest.next();
                if next == '&' && lexer.rest.peek() == Some(&'>') {
                    continue;
                }
                let is_sequence = matches!(next, ';' | '\n') || next == '&' && lexer.rest.next_if_eq(&'&').is_some();
                if !is_sequence {
                    return Err(format!("its command has the shell's `{next}`, and depan runs no shell"));
                }
                commands.push(std::mem::take(&mut command));
            }
            _ => {
                let word = lexer.word()?;
                let is_descriptor = matches!(lexer.rest.peek(), Some('<' | '>')) && word.text.parse::<u8>().is_ok();
                if !is_descriptor && !word.text.is_empty() {
                    command.push(word);
                }
            }
        }
    }
    commands.push(command);
    commands.retain(|command| !command.is_empty());
    Ok(commands)
}

struct Lexer<'l> {
    rest: Peekable<Chars<'l>>,
}

impl Lexer<'_> {
    fn skip_redirection(&mut self) -> Result<(), String> {
        while self.rest.next_if(|&character| "<>&".contains(character)).is_some() {}
        while self.rest.next_if(|&character| " \t".contains(character)).is_some() {}
        self.word().map(drop)
    }

    fn word(&mut self) -> Result<Word, String> {
        let mut word = Word::default();
        if self.rest.peek() == Some(&'~') {
            word.mark(Expansion::Substitution);
        }
        while let Some(character) = self.rest.next_if(|&character| !" \t\r\n;&|<>)".contains(character)) {
            match character {
                '\\' => word.text.extend(self.rest.next().filter(|&escaped| escaped != '\n')),
                '\'' => self.read_up_to('\'', &mut word)?,
                '"' => self.read_double_quoted(&mut word)?,
                '$' | '`' => self.read_substitution(character, Expansion::Substitution, &mut word)?,
                // No shell takes `-DF(x)=(x)`, so whoever wrote it meant it as text.
                '(' => self.read_parenthesized(Expansion::Substitution, &mut word)?,
                '*' | '?' | '[' | '{' => {
                    word.text.push(character);
                    word.mark(Expansion::Pattern);
                }
                _ => word.text.push(character),
            }
        }
        Ok(word)
    }

    fn read_up_to(&mut self, end: char, word: &mut Word) -> Result<(), String> {
        while let Some(character) = self.rest.next_if(|&character| character != end) {
            word.text.push(character);
        }
        self.rest.next().map(drop).ok_or_else(|| OPEN_QUOTE.into())
    }

    fn read_double_quoted(&mut self, word: &mut Word) -> Result<(), String> {
        loop {
            match self.rest.next().ok_or(OPEN_QUOTE)? {
                '"' => return Ok(()),
                '\\' => match self.rest.next_if(|&escaped| "$`\"\\\n".contains(escaped)) {
                    Some('\n') => {}
                    escaped => word.text.push(escaped.unwrap_or('\\')),
                },
                sign @ ('$' | '`') => self.read_substitution(sign, Expansion::Quoted, word)?,
                character => word.text.push(character),
            }
        }
    }

    /// `sign` has been read. `expansion` is the mark for a substitution in this place.
    fn read_substitution(&mut self, sign: char, expansion: Expansion, word: &mut Word) -> Result<(), String> {
        word.text.push(sign);
        if sign == '`' {
            word.mark(expansion);
            self.read_up_to('`', word)?;
            word.text.push('`');
        } else if self.rest.next_if_eq(&'(').is_some() {
            word.mark(expansion);
            self.read_parenthesized(expansion, word)?;
        } else if self.rest.peek().is_some_and(|&next| next.is_ascii_alphanumeric() || "_{@*#?!$-'".contains(next)) {
            word.mark(expansion);
        }
        Ok(())
    }

    /// The opening parenthesis has been read.
    fn read_parenthesized(&mut self, expansion: Expansion, word: &mut Word) -> Result<(), String> {
        word.text.push('(');
        let mut depth = 1;
        while depth > 0 {
            let character = self.rest.next().ok_or("its command has a parenthesis that is not closed")?;
            match character {
                '(' => depth += 1,
                ')' => depth -= 1,
                '$' | '`' => word.mark(expansion),
                _ => {}
            }
            word.text.push(character);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_those_of_a_shell() {
        let line = r#"cc -DA='$x && y' "-DB=\"\$5\n\"" a\ b.c -DC=1\
2 -DF(x)=(x)"#;
        let [words] = &split(line).unwrap()[..] else { panic!("one command") };
        assert!(words.iter().all(|word| word.expansion == Expansion::None));
        assert!(words.iter().map(|word| &word.text).eq(&shlex::split(line).unwrap()));
    }
}
