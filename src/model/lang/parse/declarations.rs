//! Declarations of variables, types and functions.

use super::Parser;
use crate::base::error::Result;
use crate::model::lang::ast::{Binder, Declaration, Function, Name, Parameter, TypeExpr, TypeKind, Variable};

impl Parser<'_> {
    pub(super) fn at_declaration(&self) -> bool {
        let two_names = self.is_word(0) && self.is_word(1) && !self.at("not");
        let has_operator = self.is_infix(1) || self.peek(1) == "else";
        self.at_type_keyword() || (two_names && !has_operator)
    }

    /// One declaration, which may declare several names.
    pub fn declaration(&mut self) -> Result<Vec<Declaration>> {
        if self.accept(";") {
            return Ok(Vec::new());
        }
        let is_typedef = self.accept("typedef");
        let constant = self.accept("const");
        if constant && !is_typedef && self.at_old_constant() {
            return self.old_constants();
        }
        let ty = self.declared_type()?;
        if !is_typedef && self.peek(1) == "(" {
            let name = self.name()?;
            return Ok(vec![Declaration::Function(self.function(name, ty)?)]);
        }
        let declarations = self.separated(|parser| {
            let mut binder = parser.declarator(&ty)?;
            if is_typedef {
                if constant && parser.is_uppaal() {
                    binder.domain = TypeExpr { span: ty.span.clone(), kind: TypeKind::Constant(binder.domain.into()) };
                }
                return Ok(Declaration::Type(binder));
            }
            let initial = if parser.accept_assignment() { Some(parser.expression()?) } else { None };
            Ok(Declaration::Variable(Variable { name: binder.name, ty: binder.domain, constant, initial }))
        })?;
        self.end_of_statement()?;
        Ok(declarations)
    }

    fn accept_assignment(&mut self) -> bool {
        self.accept("=") || self.accept(":=")
    }

    /// After `const`, the old `.ta` syntax has a name and its value with no type and no `=`.
    fn at_old_constant(&self) -> bool {
        let after_name = if self.peek(1) == "[" { self.after_brackets(1) } else { 1 };
        let goes_on_as_a_declaration =
            self.is_word(1) && matches!(self.peek(self.after_dimensions(2)), "=" | ":=" | "(");
        let is_typed_array = after_name > 1 && self.is_word(after_name);
        !(self.at_type_keyword() || goes_on_as_a_declaration || is_typed_array)
    }

    fn old_constants(&mut self) -> Result<Vec<Declaration>> {
        let int = TypeExpr { kind: TypeKind::Int, span: self.span() };
        let declarations = self.separated(|parser| {
            let Binder { name, domain: ty } = parser.declarator(&int)?;
            parser.accept_assignment();
            Ok(Declaration::Variable(Variable { name, ty, constant: true, initial: Some(parser.expression()?) }))
        })?;
        self.end_of_statement()?;
        Ok(declarations)
    }

    fn function(&mut self, name: Name, result: TypeExpr) -> Result<Function> {
        self.expect("(")?;
        if self.at("void") && self.peek(1) == ")" {
            self.advance();
        }
        let parameters = self.listed(")", Parser::parameter)?;
        Ok(Function { name, result, parameters, body: self.block()? })
    }

    pub fn parameter(&mut self) -> Result<Parameter> {
        let constant = self.accept("const");
        let ty = self.declared_type()?;
        let by_reference = self.accept("&");
        let binder = self.declarator(&ty)?;
        Ok(Parameter { name: binder.name, ty: binder.domain, constant, by_reference })
    }
}
