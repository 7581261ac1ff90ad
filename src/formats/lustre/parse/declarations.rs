//! Types, constants and nodes.

use super::Parser;
use crate::base::OrderedMap;
use crate::base::error::{Error, Result};
use crate::formats::lustre::syntax::{Constant, Declared, Equation, Expr, Node, Program, Property, TypeExpr, TypeKind};
use crate::formats::lustre::unsupported;
use crate::model::lang::ast::Name;
use crate::model::lang::check::declared_twice;
use crate::model::lang::lexer::Kind;

fn add<T>(declared: &mut OrderedMap<String, T>, name: Name, item: T) -> Result<()> {
    declared.insert(name.text.clone(), item).map_or(Ok(()), |_| Err(declared_twice(&name)))
}

impl Parser<'_> {
    pub(super) fn program(&mut self) -> Result<Program> {
        let mut program = Program::default();
        while !self.at_end() {
            if self.accept("type") {
                for ty in self.definitions(Self::type_definition)? {
                    add(&mut program.types, ty.name.clone(), ty)?;
                }
            } else if self.accept("const") {
                for constant in self.definitions(Self::constant)? {
                    add(&mut program.constants, constant.name.clone(), constant)?;
                }
            } else if self.accept("node") || self.accept("function") {
                let node = self.node()?;
                add(&mut program.nodes, node.name.clone(), node)?;
            } else {
                return Err(self.refusal("`node`, `function`, `type` or `const`"));
            }
        }
        Ok(program)
    }

    /// One `type` or `const` may stand before several definitions.
    fn definitions<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut found = Vec::new();
        while found.is_empty() || (self.is_name(0) && ["=", ":", ";"].contains(&self.peek(1))) {
            found.push(rule(self)?);
            self.require(";")?;
        }
        Ok(found)
    }

    fn type_definition(&mut self) -> Result<Declared> {
        let name = self.identifier()?;
        if self.at(";") || self.at(",") {
            return Err(unsupported(&name.span, "abstract types"));
        }
        self.require("=")?;
        Ok(Declared { name, ty: self.type_expression()? })
    }

    fn constant(&mut self) -> Result<Constant> {
        let name = self.identifier()?;
        let ty = self.accept(":").then(|| self.type_expression()).transpose()?;
        if self.at(";") || self.at(",") {
            return Err(unsupported(&name.span, "constants without a value"));
        }
        self.require("=")?;
        Ok(Constant { name, ty, value: self.expression()? })
    }

    fn type_expression(&mut self) -> Result<TypeExpr> {
        self.nested(|parser| {
            let start = parser.span();
            let mut kind = parser.element_type()?;
            loop {
                let ty = TypeExpr { kind: kind.into(), span: parser.since(&start) };
                let length = if parser.accept("^") {
                    parser.primary()?
                } else if parser.accept("[") {
                    parser.expression_before("]")?
                } else if parser.at("|") {
                    return Err(unsupported(&parser.span(), "refinement types"));
                } else {
                    return Ok(ty);
                };
                parser.deepen()?;
                kind = TypeKind::Array(ty, length);
            }
        })
    }

    fn element_type(&mut self) -> Result<TypeKind> {
        if self.accept("bool") {
            Ok(TypeKind::Bool)
        } else if self.accept("int") {
            Ok(TypeKind::Int)
        } else if self.accept("subrange") {
            self.require("[")?;
            let (low, high) = (self.bound_before(",")?, self.bound_before("]")?);
            self.expect_each(&["of", "int"])?;
            Ok(TypeKind::Subrange(low, high))
        } else if self.accept("enum") {
            self.require("{")?;
            self.fields(Self::identifier).map(TypeKind::Enum)
        } else if self.accept("struct") || self.at("{") {
            self.require("{")?;
            Ok(TypeKind::Record(self.fields(Self::group)?.concat()))
        } else if self.at("[") {
            Err(unsupported(&self.span(), "tuple types"))
        } else if self.at("subtype") && self.peek(1) == "{" {
            Err(self.refusal("a type"))
        } else if self.is_name(0) {
            self.identifier().map(TypeKind::Named)
        } else {
            Err(self.refusal("a type"))
        }
    }

    fn bound_before(&mut self, close: &str) -> Result<Expr> {
        if self.at("*") {
            return Err(unsupported(&self.span(), "subranges with an open end").help("use `int` and an `assert`"));
        }
        self.expression_before(close)
    }

    /// `a, b : type`.
    fn group(&mut self) -> Result<Vec<Declared>> {
        let names = self.separated(Self::identifier)?;
        self.require(":")?;
        let ty = self.type_expression()?;
        Ok(names.into_iter().map(|name| Declared { name, ty: ty.clone() }).collect())
    }

    /// Groups in parentheses. `before_group` takes what may stand before each.
    fn parameters(&mut self, mut before_group: impl FnMut(&mut Self)) -> Result<Vec<Declared>> {
        self.require("(")?;
        let mut parameters = Vec::new();
        while !self.accept(")") {
            before_group(self);
            parameters.extend(self.group()?);
            if !self.at(")") {
                self.require(";")?;
            }
        }
        Ok(parameters)
    }

    fn node(&mut self) -> Result<Node> {
        if self.is_name(1) {
            self.refuse_unsupported()?;
        }
        let name = self.identifier()?;
        if self.at("<") {
            return Err(unsupported(&self.span(), "static parameters"));
        }
        let mut constant_input = None;
        let inputs = self.parameters(|parser| {
            let span = parser.span();
            if parser.accept("const") {
                constant_input.get_or_insert(span);
            }
        })?;
        self.require("returns")?;
        let outputs = self.parameters(|_| {})?;
        self.accept(";");

        let locals = self.locals()?;
        if self.at("const") && self.has_body_ahead() {
            return Err(unsupported(&self.span(), "constants within a node"));
        } else if self.at_end() || ["node", "function", "type", "const"].contains(&self.peek(0)) {
            return Err(unsupported(&name.span, "nodes without a body"));
        }
        self.require("let")?;
        let (equations, assertions, properties) = Default::default();
        let mut node =
            Node { name, inputs, constant_input, outputs, locals, equations, assertions, properties, main_mark: None };
        while !self.accept("tel") {
            self.body_item(&mut node)?;
        }
        if !self.accept(";") {
            self.accept(".");
        }
        Ok(node)
    }

    /// Whether a `let` comes before the next node.
    fn has_body_ahead(&self) -> bool {
        (0..).map(|ahead| self.peek(ahead)).find(|token| ["let", "node", "function", ""].contains(token)) == Some("let")
    }

    fn locals(&mut self) -> Result<Vec<Declared>> {
        let mut locals = Vec::new();
        while self.accept("var") {
            while self.is_name(0) {
                locals.extend(self.group()?);
                self.require(";")?;
            }
        }
        Ok(locals)
    }

    fn body_item(&mut self, node: &mut Node) -> Result<()> {
        let (start, is_target) = (self.span(), ["=", ",", "[", "."].contains(&self.peek(1)));
        match self.peek(0) {
            "--%MAIN" | "--!MAIN" => {
                self.advance();
                if self.accept(":") {
                    self.require("true")?;
                }
                self.accept(";");
                node.main_mark = Some(start);
                return Ok(());
            }
            // These only steer other analyses of JKind's.
            "--%IVC" | "--%SUPPORT" | "--%REALIZABLE" => {
                self.advance();
                return self.up_to(";", Self::identifier).map(drop);
            }
            "--%PROPERTY" | "--!PROPERTY" => node.properties.push(self.property()?),
            "check" if !is_target => node.properties.push(self.property()?),
            "assert" => {
                self.advance();
                node.assertions.push(self.expression()?);
            }
            "if" => return Err(unsupported(&start, "`if` blocks of equations")),
            other if other.starts_with("--") => {
                let error = Error::at(&start, format!("unknown annotation `{other}`"));
                return Err(error.help("write `--%PROPERTY` or `--%MAIN`; a blank after `--` makes it a comment"));
            }
            _ if !is_target && !self.at("(") => return Err(self.refusal("an equation or `tel`")),
            _ => node.equations.push(self.equation()?),
        }
        self.require(";")
    }

    fn property(&mut self) -> Result<Property> {
        self.advance();
        self.accept(":");
        let name = (self.kind(0) == Kind::Quoted).then(|| self.advance().trim_matches('"').to_owned());
        let start = self.span();
        let condition = self.expression()?;
        let name = name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| self.since(&start).in_one_line());
        Ok(Property { name, condition })
    }

    fn equation(&mut self) -> Result<Equation> {
        let target = |parser: &mut Self| match parser.peek(1) {
            "[" | "." => Err(unsupported(&parser.span(), "equations for single elements or fields")),
            _ => parser.identifier(),
        };
        let targets = if self.accept("(") { self.up_to(")", target)? } else { self.separated(target)? };
        self.require("=")?;
        Ok(Equation { targets, value: self.expression()? })
    }
}
