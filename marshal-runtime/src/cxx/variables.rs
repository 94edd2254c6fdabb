//! Whether a source has state that its kernels could share.

use super::declarations::{Kind, declarations};
use super::included::Included;
use super::tokens::{self, Token, tokens};

/// Whether the files may define a variable that outlives a launch. When in doubt, the answer is true.
pub fn has_any(included: &Included) -> bool {
    included.files[1..].iter().any(|file| {
        let (directives, code): (Vec<_>, Vec<_>) =
            tokens(&file.text).partition(|token| token.kind == tokens::Kind::Directive);
        let declared = declarations(&code, 0..code.len());
        let mut statements = code.split(|token| matches!(token.text, ";" | "{" | "}"));
        declared.iter().any(|one| one.kind == Kind::Variable && can_change(&code[one.tokens.clone()]))
            || statements.any(|statement| is_variable(statement, &["static"]))
            || directives.iter().any(|directive| is_variable(&directive.parts(), &MARKS))
    })
}

const MARKS: [&str; 3] = ["__constant__", "__device__", "__managed__"];

/// Whether `tokens` have one of `marks`, then a type and a name, and no parameters.
fn is_variable(tokens: &[Token], marks: &[&str]) -> bool {
    let Some(mark) = tokens.iter().position(|token| marks.contains(&token.text)) else { return false };
    let head = before_the_value(&tokens[mark..]);
    let is_named =
        |token: &&Token| token.word().is_some_and(|word| !word.starts_with("__") && word != "inline");
    head.iter().all(|token| token.text != "(")
        && head.iter().skip(1).filter(is_named).count() > 1
        && can_change(tokens)
}

fn can_change(declaration: &[Token]) -> bool {
    let head = before_the_value(declaration);
    // A `const` before `*` or `>` qualifies the pointee or a template argument, not the variable.
    let own = head.rsplit(|token| matches!(token.text, "*" | ">")).next().unwrap_or(head);
    !head.iter().any(|token| matches!(token.text, "constexpr" | "__shared__"))
        && !own.iter().any(|token| token.text == "const")
}

fn before_the_value<'t, 'a>(declaration: &'t [Token<'a>]) -> &'t [Token<'a>] {
    declaration.split(|token| matches!(token.text, "=" | "[")).next().unwrap_or(declaration)
}
