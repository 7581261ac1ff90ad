//! Cuts a file into tokens. ProB's Unicode operators become their ASCII forms.

use std::sync::Arc;

use logos::{FilterResult, Lexer, Logos};

use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::formats::b::operators;
use crate::formats::b::syntax::unsupported;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s\u{feff}]+")]
pub enum Class {
    #[regex(r"(\p{L}|_)(\p{L}|[0-9_])*(\$0)?")]
    #[regex("[ℕℙ]₁")]
    Word,
    #[regex("[0-9]+|0x[0-9a-fA-F]+")]
    Number,
    #[regex(r"[0-9]+\.[0-9]+")]
    Real,
    #[regex(r#""([^"\\\n]|\\.)*""#)]
    #[token("'''", |lexer| pass(lexer, "'''"))]
    Text,
    #[regex(r"[-+*/\\^~=<>:;,.|&!#%'(){}\[\]]|\*\*|\.\.|==|=>|<=>|/=|<=|>=|/:|/?<<?:|::|:=|<--|\|\||\\/|/\\|<>")]
    #[regex(r"<<?->>?|[-+]->>?|>[-+]>>?|<\+|><|<<?\||\|>>?|->|<-|/\|\\|\\\|/|\|->")]
    #[regex("[∈∉⊆⊈⊂⊄∪∩∧∨¬⇒⇔∀∃≠≤≥↦→⇸↔↣⤔↠⤀⤖◁⩤▷⩥×∅÷−‥·≔←⋃⋂∼∘⊗∥∖∗∣]|⁻¹|:∈")]
    Symbol,
    #[token("/*", |lexer| if pass(lexer, "*/") { FilterResult::Skip } else { FilterResult::<(), ()>::Error(()) })]
    #[token("//", |lexer| { lexer.bump(lexer.remainder().find('\n').unwrap_or(lexer.remainder().len())); logos::Skip })]
    End,
}

/// Moves past `closer`, and tells whether there is one.
fn pass(lexer: &mut Lexer<Class>, closer: &str) -> bool {
    lexer.remainder().find(closer).map(|at| lexer.bump(at + closer.len())).is_some()
}

const UNICODE: &str = r"∈ : ∉ /: ⊆ <: ⊈ /<: ⊂ <<: ⊄ /<<: ∪ \/ ∩ /\ ∧ & ∨ or ¬ not ⇒ => ⇔ <=> ∀ ! ∃ # ≠ /= ≤ <= ≥ >=
    ↦ |-> → --> ⇸ +-> ↔ <-> ↣ >-> ⤔ >+> ↠ -->> ⤀ +->> ⤖ >->> ◁ <| ⩤ <<| ▷ |> ⩥ |>> × * ∅ {} ÷ / − - ‥ .. · . ≔ := ← <--
    ℕ NATURAL ℕ1 NATURAL1 ℤ INTEGER ℙ POW ℙ1 POW1 λ % ⋃ UNION ⋂ INTER
    ℕ₁ NATURAL1 ℙ₁ POW1 ∼ ~ ⁻¹ ~ ⊗ >< ∥ || ∖ - ∗ * ∣ | :∈ ::";

pub const CLAUSES: &[&str] = &[
    "CONSTRAINTS",
    "SEES",
    "USES",
    "INCLUDES",
    "EXTENDS",
    "PROMOTES",
    "SETS",
    "CONSTANTS",
    "CONCRETE_CONSTANTS",
    "ABSTRACT_CONSTANTS",
    "VISIBLE_CONSTANTS",
    "HIDDEN_CONSTANTS",
    "PROPERTIES",
    "VARIABLES",
    "CONCRETE_VARIABLES",
    "ABSTRACT_VARIABLES",
    "VISIBLE_VARIABLES",
    "HIDDEN_VARIABLES",
    "INVARIANT",
    "ASSERTIONS",
    "INITIALISATION",
    "INITIALIZATION",
    "OPERATIONS",
    "EVENTS",
    "DEFINITIONS",
    "REFINES",
    "IMPORTS",
    "VALUES",
    "LOCAL_OPERATIONS",
    "FREETYPES",
];

const KEYWORDS: &str = "MACHINE END BEGIN PRE THEN ASSERT IF ELSIF ELSE SELECT WHEN CASE OF EITHER OR CHOICE ANY WHERE LET \
                        BE IN VAR WHILE DO VARIANT skip or mod SIGMA PI UNION INTER rec struct";

#[derive(Clone)]
pub struct Token {
    pub class: Class,
    pub span: Span,
    ascii: Option<&'static str>,
}

impl Token {
    pub fn text(&self) -> &str {
        self.ascii.unwrap_or_else(|| self.span.text())
    }

    pub fn is(&self, text: &str) -> bool {
        self.text() == text
    }

    pub fn is_name(&self) -> bool {
        let text = self.text();
        self.class == Class::Word
            && self.ascii.is_none()
            && operators::function(text).or(operators::constant(text)).is_none()
            && !CLAUSES.contains(&text)
            && !KEYWORDS.split(' ').any(|keyword| keyword == text)
    }

    /// The contents of a string.
    pub fn unquoted(&self) -> &str {
        let text = self.text();
        let quotes = if text.starts_with('"') { 1 } else { 3 };
        &text[quotes..text.len() - quotes]
    }
}

/// The tokens of `file`, and then one of the class `End`.
pub fn tokens(file: &Arc<SourceFile>) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    for (class, range) in Class::lexer(&file.text).spanned() {
        let span = file.span(range);
        let class = match class {
            Ok(Class::Real) => return Err(unsupported(&span, "real numbers are")),
            Ok(class) => class,
            Err(()) if span.text().starts_with("/*") => return Err(Error::at(&span, "this comment has no end")),
            Err(()) if span.text().starts_with('"') => return Err(Error::at(&span, "this string has no end")),
            Err(()) => return Err(Error::at(&span, format!("unexpected `{}`", span.in_one_line()))),
        };
        let mut spellings = UNICODE.split_whitespace().skip_while(|&unicode| unicode != span.text());
        let ascii = if span.text().is_ascii() { None } else { spellings.nth(1) };
        tokens.push(Token { class, span, ascii });
    }
    let end = file.text.trim_end().len();
    tokens.push(Token { class: Class::End, span: file.span(end..end), ascii: None });
    Ok(tokens)
}
