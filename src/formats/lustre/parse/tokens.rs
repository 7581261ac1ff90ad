//! Splits a program into tokens. An annotation such as `--%PROPERTY` is one, though it begins like a comment.

use logos::{FilterResult, Lexer, Logos};

use crate::base::error::{Error, Result};
use crate::base::source::Text;
use crate::formats::lustre::unsupported;
use crate::model::lang::lexer::{Kind, Token, why_refused};

#[derive(Logos, Clone, Copy)]
#[logos(skip r"\s+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
enum Lexeme {
    #[regex(r"[\p{XID_Start}_~][\p{XID_Continue}~]*")]
    Word,
    #[regex(r"[0-9]+")]
    Number,
    #[regex(r"[0-9]+\.[0-9]+([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+")]
    Decimal,
    #[regex(r#""[^"\n]*""#)]
    Quoted,
    #[regex(r"->|=>|<=|>=|<>|:=|::|\.\.|[-+*/^<>=:;,.()\[\]{}|#]")]
    Symbol,
    #[token("--", annotation_or_comment)]
    Annotation,
    #[token("(*", |lexer| block_annotation_or_comment(lexer, "*)"))]
    #[token("/*", |lexer| block_annotation_or_comment(lexer, "*/"))]
    BlockAnnotation,
}

fn annotation_or_comment(lexer: &mut Lexer<Lexeme>) -> FilterResult<(), ()> {
    let line = lexer.remainder().split('\n').next().unwrap_or_default();
    // A slip such as `--% property` must not pass for a comment, so it is a token that the parser refuses.
    let annotation = regex!(r"^(%[A-Z]+|[%!] *(?i:property|main)|@(contract|assume|guarantee|require|ensure|mode))\b");
    let found = annotation.find(line);
    lexer.bump(found.map_or(line.len(), |found| found.end()));
    if found.is_some() { FilterResult::Emit(()) } else { FilterResult::Skip }
}

fn block_annotation_or_comment(lexer: &mut Lexer<Lexeme>, end: &str) -> FilterResult<(), ()> {
    let rest = lexer.remainder();
    if let Some(found) =
        regex!(r"^(@\s*(contract|assume|guarantee|require|ensure|mode)|[%!]\s*(?i:property|main))\b").find(rest)
    {
        lexer.bump(found.end());
        return FilterResult::Emit(());
    }
    let Some(length) = rest.find(end) else { return FilterResult::Error(()) };
    lexer.bump(length + end.len());
    FilterResult::Skip
}

pub fn tokens(text: &Text) -> Result<Vec<Token>> {
    let mut lexer = Lexeme::lexer(&text.value);
    let mut tokens = Vec::new();
    while let Some(found) = lexer.next() {
        let span = || text.span_of(lexer.span());
        let kind = match found {
            Ok(Lexeme::Word) => Kind::Word,
            Ok(Lexeme::Number) => Kind::Number,
            Ok(Lexeme::Quoted) => Kind::Quoted,
            Ok(Lexeme::Decimal) => return Err(unsupported(&span(), "reals")),
            Ok(Lexeme::BlockAnnotation) if !lexer.slice().contains('@') => {
                let error = unsupported(&span(), "annotations in block comments");
                return Err(error.help("write `--%PROPERTY` or `--%MAIN`"));
            }
            Ok(Lexeme::BlockAnnotation) => return Err(unsupported(&span(), "contracts")),
            Ok(Lexeme::Annotation) if lexer.slice().starts_with("--@") => {
                return Err(unsupported(&span(), "contracts"));
            }
            Ok(Lexeme::Symbol | Lexeme::Annotation) => Kind::Symbol,
            Err(()) if lexer.slice() == "(*" => return Err(Error::at(&span(), "this comment is never closed")),
            Err(()) => return Err(Error::at(&span(), why_refused(lexer.slice()))),
        };
        tokens.push(Token::new(kind, lexer.span()));
    }
    Ok(tokens)
}
