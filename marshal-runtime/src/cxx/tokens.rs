//! Splits C++ into tokens, and replaces some of them without moving a line.

use std::collections::HashSet;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    /// An identifier or a keyword.
    Word,
    /// A number, string or character.
    Literal,
    Punctuation,
    /// A whole preprocessor line, with its continuations.
    Directive,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn word(&self) -> Option<&'a str> {
        (self.kind == Kind::Word).then_some(self.text)
    }

    /// A directive's tokens, after its `#`.
    pub fn parts(&self) -> Vec<Token<'a>> {
        let parts = Tokens { text: &self.text[1..], at: 0, starts_line: false };
        parts.map(|part| Token { start: self.start + 1 + part.start, ..part }).collect()
    }
}

/// The text of token `index`; empty past either end.
pub fn text_at<'a>(tokens: &[Token<'a>], index: usize) -> &'a str {
    tokens.get(index).map_or("", |token| token.text)
}

/// The index of the bracket that closes the one at `open`, or of the last token if none does.
pub fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += i32::from(matches!(token.text, "(" | "[" | "{"))
            - i32::from(matches!(token.text, ")" | "]" | "}"));
        depth == 0
    };
    tokens[open..].iter().position(closes).map_or(tokens.len() - 1, |offset| open + offset)
}

/// The tokens of `text`, without its comments.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    Tokens { text, at: 0, starts_line: true }
}

struct Tokens<'a> {
    text: &'a str,
    at: usize,
    starts_line: bool,
}

fn is_in_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 128..)
}

impl Tokens<'_> {
    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn skip_past(&mut self, end: &str) {
        self.at =
            self.text[self.at..].find(end).map_or(self.text.len(), |offset| self.at + offset + end.len());
    }

    /// Skips one space, comment or line continuation, if there is one.
    fn skip_blank(&mut self) -> bool {
        match self.rest() {
            [b' ' | b'\t' | b'\r' | b'\x0c', ..] => self.at += 1,
            [b'\\', b'\n', ..] | [b'\\', b'\r', b'\n', ..] => self.skip_past("\n"),
            [b'/', b'*', ..] => {
                self.at += 2;
                self.skip_past("*/");
            }
            [b'/', b'/', ..] => self.skip_until(b'\n'),
            _ => return false,
        }
        true
    }

    /// Advances to the first `end` or newline that no backslash escapes.
    fn skip_until(&mut self, end: u8) {
        loop {
            match self.rest() {
                [b'\\', b'\r', b'\n', ..] => self.at += 3,
                [b'\\', _, ..] => self.at += 2,
                [byte, ..] if *byte != end && *byte != b'\n' => self.at += 1,
                _ => return,
            }
        }
    }

    /// Consumes the token that starts here. Directives are the caller's business.
    fn take(&mut self) -> Kind {
        let (start, rest) = (self.at, &self.text.as_bytes()[self.at..]);
        match *rest {
            [quote @ (b'"' | b'\''), ..] => {
                self.at += 1;
                self.skip_until(quote);
                self.at += usize::from(self.rest().first() == Some(&quote));
                Kind::Literal
            }
            [b'0'..=b'9', ..] => {
                self.at +=
                    rest.iter().take_while(|&&byte| is_in_word(byte) || matches!(byte, b'.' | b'\'')).count();
                Kind::Literal
            }
            [first, ..] if is_in_word(first) => {
                self.at += rest.iter().take_while(|&&byte| is_in_word(byte)).count();
                let is_raw = matches!(&self.text[start..self.at], "R" | "u8R" | "uR" | "UR" | "LR");
                match self.text[self.at..]
                    .strip_prefix('"')
                    .filter(|_| is_raw)
                    .and_then(|raw| raw.split_once('('))
                {
                    Some((delimiter, _)) => {
                        self.skip_past(&format!("){delimiter}\""));
                        Kind::Literal
                    }
                    None => Kind::Word,
                }
            }
            // `>>` stays two tokens, since it usually ends two lists of template arguments.
            _ => {
                self.at += match rest {
                    [b'<', b'<', b'<', ..] => 3,
                    [b':', b':', ..]
                    | [b'-', b'>', ..]
                    | [b'<', b'<', ..]
                    | [b'=' | b'!' | b'<' | b'>', b'=', ..] => 2,
                    _ => 1,
                };
                Kind::Punctuation
            }
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            if *self.rest().first()? == b'\n' {
                (self.at, self.starts_line) = (self.at + 1, true);
            } else if !self.skip_blank() {
                break;
            }
        }
        let start = self.at;
        let kind = if std::mem::take(&mut self.starts_line) && self.rest()[0] == b'#' {
            while self.rest().first().is_some_and(|&byte| byte != b'\n') {
                if !self.skip_blank() {
                    self.take();
                }
            }
            Kind::Directive
        } else {
            self.take()
        };
        Some(Token { kind, text: &self.text[start..self.at], start })
    }
}

/// Changes to a text. Every line keeps its number, so that the compiler's messages stay right.
#[derive(Default)]
pub struct Edits {
    changes: Vec<(Range<usize>, String)>,
    /// The start of each token that `replace_all` has removed.
    removed: HashSet<usize>,
}

impl Edits {
    pub fn replace(&mut self, token: &Token, text: impl Into<String>) {
        self.changes.push((token.span(), text.into()));
    }

    /// Inserts `text` at the byte offset `at`, unless the token there has been removed.
    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.changes.extend((!self.removed.contains(&at)).then(|| (at..at, text.into())));
    }

    /// Puts `text` in place of `tokens`. Directives between them stay.
    pub fn replace_all(&mut self, tokens: &[Token], text: &str) {
        for (index, token) in tokens.iter().enumerate() {
            self.replace(token, if index == 0 { text } else { " " });
            self.removed.insert(token.start);
        }
    }

    /// Returns `text` with the changes made. Of two changes to one token, the first wins.
    pub fn apply(mut self, text: &str) -> String {
        self.changes.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut changed, mut copied) = (String::with_capacity(text.len()), 0);
        for (range, replacement) in self.changes {
            if range.start >= copied {
                changed.extend([&text[copied..range.start], &replacement]);
                copied = range.end;
                changed.extend(text[range].matches('\n'));
            }
        }
        changed + &text[copied..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_strings_and_directives_hide_what_they_hold() {
        let text =
            "a/* { */1'000.5f// }\\\r\n}\n #define B \\\n '\"' /*\n*/ {\nR\"x()\")x\"\"\\\"}\"k<<<é>>>";
        let texts: Vec<_> = tokens(text).map(|token| token.text).collect();
        let directive = "#define B \\\n '\"' /*\n*/ {";
        assert_eq!(
            texts,
            ["a", "1'000.5f", directive, "R\"x()\")x\"", "\"\\\"}\"", "k", "<<<", "é", ">", ">", ">"]
        );
    }

    #[test]
    fn text_that_is_cut_anywhere_still_has_tokens() {
        let text = "#if 'é\n\"\\é\" /*é*/ R\"é(é)é\" '\\é' // \\é";
        for (end, _) in text.char_indices().skip(1) {
            assert!(tokens(&text[..end]).all(|token| text[token.span()] == *token.text));
        }
    }
}
