//! Reads a scenario's text. Alternatives bind loosest, then `.`, then repetition and `->`.

use super::pattern::{Pattern, Piece, PieceKind};
use crate::base::error::{Error, Result};
use crate::base::source::Text;
use crate::base::{OrderedSet, grouped, limits};
use crate::criteria::vocabulary::Vocabulary;
use crate::model::lang::ast::Name;
use crate::model::lang::check::Checker;
use crate::model::lang::parse::{self, Parser};
use crate::model::lang::program::{ActionId, Direction, Program, TagId};

pub fn parse(text: &Text, checker: &mut Checker, vocabulary: &Vocabulary) -> Result<Pattern> {
    let mut grammar = Grammar { checker, vocabulary };
    parse::whole(text, |parser| {
        let pattern = grammar.alternatives(parser)?;
        if parser.at_end() { Ok(pattern) } else { Err(parser.unexpected("`.`, `|`, `(+)` or the end")) }
    })
}

struct Grammar<'a> {
    checker: &'a mut Checker,
    vocabulary: &'a Vocabulary,
}

impl Grammar<'_> {
    fn program(&self) -> &Program {
        self.vocabulary.model.program()
    }

    fn alternatives(&mut self, parser: &mut Parser) -> Result<Pattern> {
        parser.nested(|parser| {
            let mut alternatives = vec![self.either(parser)?];
            while parser.accept("|") {
                alternatives.push(self.either(parser)?);
            }
            Ok(Pattern::Each(alternatives))
        })
    }

    fn either(&mut self, parser: &mut Parser) -> Result<Pattern> {
        let start = parser.span();
        let mut alternatives = vec![self.sequence(parser)?];
        while parser.at("(") && parser.peek(1) == "+" {
            for token in ["(", "+", ")"] {
                parser.expect(token)?;
            }
            alternatives.push(self.sequence(parser)?);
        }
        if alternatives.len() == 1 {
            return Ok(alternatives.remove(0));
        }
        Ok(Pattern::Either(Box::new(Pattern::Each(alternatives)), parser.since(&start)))
    }

    fn sequence(&mut self, parser: &mut Parser) -> Result<Pattern> {
        let mut parts = vec![parser.nested(|parser| self.with_suffixes(parser))?];
        while parser.accept(".") {
            parts.push(parser.nested(|parser| self.with_suffixes(parser))?);
        }
        Ok(Pattern::Sequence(parts))
    }

    fn with_suffixes(&mut self, parser: &mut Parser) -> Result<Pattern> {
        let mut pattern = self.primary(parser)?;
        loop {
            pattern = if parser.accept("?") {
                Pattern::Repeat(pattern.into(), 0..=1)
            } else if parser.accept("{") {
                Pattern::Repeat(pattern.into(), repetitions(parser)?)
            } else if parser.accept("->") {
                Pattern::Sequence(vec![pattern, self.goal(parser)?])
            } else {
                return Ok(pattern);
            };
            parser.deepen()?;
        }
    }

    fn goal(&mut self, parser: &mut Parser) -> Result<Pattern> {
        let start = parser.span();
        parser.expect("(")?;
        let condition = self.checker.guard(&parser.expression()?)?;
        parser.expect(")")?;
        Ok(Pattern::Piece(Piece { kind: PieceKind::Goal(condition), span: parser.since(&start) }.into()))
    }

    fn primary(&mut self, parser: &mut Parser) -> Result<Pattern> {
        if !parser.accept("(") {
            return self.calls(parser);
        }
        let inner = self.alternatives(parser)?;
        parser.expect(")")?;
        Ok(inner)
    }

    /// `op`, `$OP` or `[op /w {t, u}]`: one call for each input and each rule on its tags.
    fn calls(&self, parser: &mut Parser) -> Result<Pattern> {
        let start = parser.span();
        let has_brackets = parser.accept("[");
        let inputs = self.inputs(parser)?;
        let has_rules = has_brackets && parser.accept("/");
        let rules = if has_rules { self.tag_rules(parser)? } else { vec![Vec::new()] };
        if has_brackets {
            parser.expect("]")?;
        }

        let mut calls = Vec::new();
        for input in inputs {
            for tags in &rules {
                let call = Piece { kind: PieceKind::Call(input, tags.clone()), span: parser.since(&start) };
                calls.push(Pattern::Piece(call.into()));
            }
        }
        Ok(Pattern::Each(calls))
    }

    fn inputs(&self, parser: &mut Parser) -> Result<Vec<ActionId>> {
        let start = parser.span();
        if !parser.accept("$OP") {
            let name = parser.name().map_err(|_| parser.unexpected("an input, `$OP`, `[` or `(`"))?;
            return Ok(vec![self.input(&name)?]);
        }
        let mut inputs = self.vocabulary.inputs.ids.clone();
        if parser.accept("\\") {
            for name in names(parser)? {
                let excepted = self.input(&name)?;
                inputs.retain(|&input| input != excepted);
            }
        }
        if inputs.is_empty() {
            return Err(Error::at(&parser.since(&start), "the model has no such input"));
        }
        Ok(inputs)
    }

    fn input(&self, name: &Name) -> Result<ActionId> {
        let (program, inputs) = (self.program(), &self.vocabulary.inputs.ids);
        let known = inputs.iter().map(|&input| program.actions[input].name.as_str());
        let found = program.action_named(Direction::Input, &name.text).filter(|input| inputs.contains(input));
        found.ok_or_else(|| Error::unknown(&name.span, "input", &name.text, known))
    }

    /// What follows the `/` of `[op /w {t, u}]`.
    fn tag_rules(&self, parser: &mut Parser) -> Result<Vec<Vec<(TagId, bool)>>> {
        let is_with = parser.accept("w");
        if !is_with && !parser.accept("e") {
            return Err(parser.unexpected("`w` for the tags to have, or `e` for those to lack"));
        }
        let tags: OrderedSet<TagId> = names(parser)?.iter().map(|name| self.tag(name)).collect::<Result<_>>()?;
        let signs = tags.into_iter().map(|tag| (tag, is_with));
        Ok(if is_with { signs.map(|sign| vec![sign]).collect() } else { vec![signs.collect()] })
    }

    fn tag(&self, name: &Name) -> Result<TagId> {
        let tags = &self.program().tags;
        let unknown = || Error::unknown(&name.span, "tag", &name.text, tags.keys().map(String::as_str));
        tags.get_index_of(&name.text).map(TagId::from).ok_or_else(unknown)
    }
}

/// `{a, b}`.
fn names(parser: &mut Parser) -> Result<Vec<Name>> {
    parser.expect("{")?;
    let names = parser.separated(Parser::name)?;
    parser.expect("}")?;
    Ok(names)
}

/// What follows the `{` of `a{3}` or `a{1,3}`.
fn repetitions(parser: &mut Parser) -> Result<std::ops::RangeInclusive<usize>> {
    let start = parser.span();
    let least = repetition(parser)?;
    let most = if parser.accept(",") { repetition(parser)? } else { least };
    if least > most {
        return Err(Error::at(&parser.since(&start), "the smaller number of repetitions comes first"));
    }
    parser.expect("}")?;
    Ok(least..=most)
}

fn repetition(parser: &mut Parser) -> Result<usize> {
    let Some(count) = parser.peek(0).parse().ok().filter(|&count| count <= limits::UNFOLDING_LENGTH) else {
        return Err(parser.unexpected(&format!("a number from 0 to {}", grouped(limits::UNFOLDING_LENGTH))));
    };
    parser.advance();
    Ok(count)
}
