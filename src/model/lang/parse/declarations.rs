//! Types, and declarations of variables, types and functions.

use super::Parser;
use super::expressions::Level;
use crate::base::error::Result;
use crate::model::lang::ast::{
    Binder, Declaration, Expr, ExprKind, Function, Name, Parameter, TypeExpr, TypeKind, Variable,
};
use crate::model::lang::lexer::Kind;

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

    /// A type on its own: one that a declaration could have, or `LOW..HIGH`.
    pub(super) fn type_expression(&mut self) -> Result<TypeExpr> {
        if self.at_type_keyword() {
            return self.declared_type();
        }
        let Expr { kind, span } = self.tighter_than(Level::Order)?;
        let kind = match kind {
            ExprKind::Range(low, high) => TypeKind::Range(low, high),
            ExprKind::Index(word, count) if !self.is_uppaal() && word.as_name() == Some("id") => {
                TypeKind::Opaque(count)
            }
            kind => TypeKind::Expr(Expr { kind, span: span.clone() }.into()),
        };
        Ok(TypeExpr { kind, span })
    }

    fn at_type_keyword(&self) -> bool {
        match self.peek(0) {
            "void" | "bool" | "int" | "struct" => true,
            "chan" | "urgent" | "broadcast" | "meta" => self.is_word(1) || self.peek(1) == "&",
            "hybrid" => self.is_uppaal() && self.peek(1) == "clock",
            "scalar" if self.is_uppaal() => self.peek(1) == "[",
            _ if self.is_uppaal() => false,
            "scalar" => self.peek(1) == "[" && self.is_word(self.after_brackets(1)),
            "set" => self.peek(1) == "of",
            "optional" => {
                let begins_a_type = matches!(self.kind(1), Kind::Word | Kind::Number) || self.peek(1) == "-";
                begins_a_type && !matches!(self.peek(2), ";" | "=" | ",")
            }
            "array" | "list" => self.peek(1) == "[" && self.peek(self.after_brackets(1)) == "of",
            _ => false,
        }
    }

    /// The look-ahead position just after the `]` that matches the `[` at the position `ahead`.
    fn after_brackets(&self, mut ahead: usize) -> usize {
        let mut open = 0;
        loop {
            match self.peek(ahead) {
                "[" => open += 1,
                "]" => open -= 1,
                "" => return ahead,
                _ => {}
            }
            ahead += 1;
            if open == 0 {
                return ahead;
            }
        }
    }

    /// The look-ahead position after all the bracketed groups that begin at the position `ahead`.
    pub fn after_dimensions(&self, mut ahead: usize) -> usize {
        while self.peek(ahead) == "[" {
            ahead = self.after_brackets(ahead);
        }
        ahead
    }

    /// The type at the start of a declaration.
    pub fn declared_type(&mut self) -> Result<TypeExpr> {
        self.nested(|parser| {
            let start = parser.span();
            let kind = if parser.at_type_keyword() {
                parser.keyword_type()?
            } else {
                let name = parser.name().map_err(|_| parser.unexpected("a type"))?;
                TypeKind::Expr(Expr { kind: ExprKind::Name(name.text), span: name.span }.into())
            };
            Ok(TypeExpr { kind, span: parser.since(&start) })
        })
    }

    fn keyword_type(&mut self) -> Result<TypeKind> {
        Ok(match self.advance() {
            // UPPAAL leaves these out when it compares states, but real models carry values in them between steps.
            "meta" => self.declared_type()?.kind,
            "chan" => TypeKind::Channel,
            prefix @ ("urgent" | "broadcast") => {
                let channel = self.declared_type()?.into();
                TypeKind::Prefixed { broadcast: prefix == "broadcast", urgent: prefix == "urgent", channel }
            }
            "scalar" => {
                self.expect("[")?;
                TypeKind::Scalar(self.expression_before("]")?.into())
            }
            "hybrid" => self.expect("clock").map(|()| TypeKind::HybridClock)?,
            "void" => TypeKind::Void,
            "bool" => TypeKind::Bool,
            "int" if self.accept("[") => {
                TypeKind::Range(self.expression_before(",")?.into(), self.expression_before("]")?.into())
            }
            "int" => TypeKind::Int,
            "set" => {
                self.expect("of")?;
                TypeKind::Set(self.type_expression()?.into())
            }
            "optional" => TypeKind::Optional(self.type_expression()?.into()),
            "list" => {
                self.expect("[")?;
                let capacity = self.expression_before("]")?.into();
                self.expect("of")?;
                TypeKind::List { capacity, element: self.type_expression()?.into() }
            }
            "array" => {
                let index = self.dimension()?.into();
                self.expect("of")?;
                TypeKind::Array { index, element: self.type_expression()?.into() }
            }
            _ => self.struct_fields()?,
        })
    }

    fn struct_fields(&mut self) -> Result<TypeKind> {
        self.expect("{")?;
        let mut fields = Vec::new();
        while !self.accept("}") {
            let ty = self.declared_type()?;
            fields.extend(self.separated(|parser| parser.declarator(&ty))?);
            self.expect(";")?;
        }
        Ok(TypeKind::Struct(fields))
    }

    fn dimension(&mut self) -> Result<TypeExpr> {
        self.expect("[")?;
        let index = if self.is_uppaal() { self.uppaal_index()? } else { self.type_expression()? };
        self.expect("]")?;
        Ok(index)
    }

    /// A type, or a length with any operators.
    fn uppaal_index(&mut self) -> Result<TypeExpr> {
        if self.accept("const") || self.at_type_keyword() {
            return self.declared_type();
        }
        let length = self.expression()?;
        Ok(TypeExpr { span: length.span.clone(), kind: TypeKind::Expr(length.into()) })
    }

    /// A name and its array dimensions, as in `grid[3][4]`.
    pub fn declarator(&mut self, element: &TypeExpr) -> Result<Binder> {
        Ok(Binder { name: self.name()?, domain: self.dimensions(element)? })
    }

    fn dimensions(&mut self, element: &TypeExpr) -> Result<TypeExpr> {
        if !self.at("[") {
            return Ok(element.clone());
        }
        let start = self.span();
        let index = self.dimension()?.into();
        let element = self.nested(|parser| parser.dimensions(element))?.into();
        Ok(TypeExpr { kind: TypeKind::Array { index, element }, span: self.since(&start) })
    }
}
