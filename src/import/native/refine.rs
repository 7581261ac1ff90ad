//! `[refine.INPUT]`: reads the machine of concrete inputs, and adds it to the model as a process.

use std::sync::Arc;

use super::document::{self, Process, Written};
use super::{Reader, template, values};
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::ids::numbered;
use crate::base::spanned::Spanned;
use crate::lang::ast::Name;
use crate::lang::check::{Scope, Stored, Symbol};
use crate::lang::program::{ActionId, CellId, Direction, Program, Role};
use crate::lang::types::Type;
use crate::model::builder::{Builder, EdgeSyntax, ProcessName, Template};
use crate::model::refinement::Refinement;

/// Positions of the two locations that every machine has besides those which the file names.
const AT_REST: usize = 0;
const COMPLETE: usize = 1;

impl Reader<'_> {
    pub(super) fn refinement(
        &self,
        builder: &mut Builder,
        key: &Written,
        refine: document::Refine,
    ) -> Result<Refinement> {
        let (name, program) = (values::name(self.file, key)?, &builder.checker.program);
        let Some(input) = program.action_named(Direction::Input, &name.text) else {
            return Err(Error::unknown(&name.span, "input", &name.text, program.action_names(Direction::Input)));
        };
        let (process_name, first_cell) = (ProcessName::single(&format!("refine.{}", name.text)), program.cells.len());
        let written = Process { initial: refine.initial, edge: refine.edge, ..Process::default() };
        let written = template::read(self.file, &mut builder.checker, &name, &written)?;
        let machine = machine(&written, &self.final_locations(&written, &refine.finals)?, &name)?;

        let ((), scope) = builder.checker.within(Arc::default(), |checker| {
            self.variables_and_functions(checker, &refine.variables, None, &process_name.prefix())
        })?;
        let program = &builder.checker.program;
        let own_cells = numbered(&program.cells).skip(first_cell).filter(|(_, cell)| cell.role == Role::Variable);
        let variables: Vec<CellId> = own_cells.map(|(id, _)| id).collect();
        let arguments = arguments(program, input, &scope, &name)?;
        let argument_cells = arguments.iter().map(|(_, stored)| stored.place.base).collect();
        builder.computed_arguments.insert(input, arguments);

        let channel = Type::Channel { broadcast: false, urgent: false };
        let channel = builder.checker.allocate(&process_name.spelled(), &channel, Role::Fixed, &name.span)?.place.base;
        let process = builder.next_process();
        builder.add_process(process_name, machine.into(), scope)?;
        Ok(Refinement {
            input,
            process,
            complete: COMPLETE,
            variables,
            arguments: argument_cells,
            channel,
            span: name.span,
        })
    }

    fn final_locations(&self, written: &Template, finals: &Spanned<document::Value>) -> Result<Set<usize>> {
        let listed = match finals.get_ref() {
            document::Value::List(listed) if !listed.is_empty() => &listed[..],
            _ => std::slice::from_ref(finals),
        };
        let position = |value: &Spanned<document::Value>| {
            let span = self.file.span(value);
            let document::Value::Text(name) = value.get_ref() else {
                return Err(Error::at(&span, "expected a location, or a list of them"));
            };
            let known = written.locations.keys().map(String::as_str);
            match written.locations.get_index_of(name.trim()) {
                Some(position) if written.edges.iter().any(|edge| edge.target == position) => Ok(position),
                Some(_) => Err(Error::at(&span, format!("no edge leads to `{name}`"))),
                None => Err(Error::unknown(&span, "location", name, known)),
            }
        };
        listed.iter().map(position).collect()
    }
}

/// The variables of `scope` that are named after the input's parameters, read-only.
fn arguments(program: &Program, input: ActionId, scope: &Scope, name: &Name) -> Result<Vec<(Name, Stored)>> {
    let argument = |&parameter: &CellId| {
        let parameter = &program.cells[parameter];
        let Some(Symbol::Stored(variable)) = scope.get(&parameter.name) else {
            let message = format!("this refinement has no variable `{}` to compute that argument in", parameter.name);
            return Err(Error::at(&name.span, message));
        };
        if !variable.ty.is_scalar() || !parameter.ty.accepts(&variable.ty) {
            let message = format!("expected {}, as in the input `{}`", parameter.ty.described(), name.text);
            return Err(Error::at(&program.cells[variable.place.base].span, message));
        }
        let name = Name { text: parameter.name.clone(), span: parameter.span.clone() };
        Ok((name, Stored { writable: false, ..variable.clone() }))
    };
    program.actions[input].parameters.iter().map(argument).collect()
}

/// The `written` machine, made to begin at rest. An input that leads to a final location may complete the abstract one
/// or, if edges leave that location, be followed by more; silence may follow it only in the second case.
fn machine(written: &Template, finals: &Set<usize>, name: &Name) -> Result<Template> {
    let named = |text: String| Name { text, span: name.span.clone() };
    let mut machine = Template::default();
    for added in ["#rest", "#complete"] {
        machine.location(named(added.into()));
    }
    let is_entered = |position: usize| written.edges.iter().any(|edge| edge.target == position);
    let goes_on = |position: usize| written.edges.iter().any(|edge| edge.source == position);
    let copy_of = |machine: &mut Template, position: usize| machine.location(written.locations[position].name.clone());

    for edge in &written.edges {
        if edge.input.is_none() || edge.sync.is_some() {
            return Err(Error::at(&edge.span, "an edge of a refinement has an `input`, and no `sync`"));
        } else if !finals.contains(&edge.target) && !goes_on(edge.target) {
            let target = &written.locations[edge.target].name;
            return Err(Error::at(&target.span, format!("`{}` is not final, and no edge leaves it", target.text)));
        }
        let mut sources = Vec::from_iter((edge.source == written.initial).then_some((AT_REST, "#first")));
        sources.extend(is_entered(edge.source).then(|| (copy_of(&mut machine, edge.source), "")));
        let mut targets = Vec::from_iter(finals.contains(&edge.target).then_some((COMPLETE, "#last")));
        targets.extend(goes_on(edge.target).then(|| (copy_of(&mut machine, edge.target), "")));
        for &(source, first) in &sources {
            for &(target, last) in &targets {
                let name = edge.name.clone().map(|own| Name { text: format!("{}{first}{last}", own.text), ..own });
                machine.edges.push(EdgeSyntax { name, source, target, hidden: true, ..edge.clone() });
            }
        }
    }
    for source in COMPLETE..machine.locations.len() {
        let own_name = &machine.locations[source].name.text;
        let text = if source == COMPLETE { own_name.clone() } else { format!("{own_name}#abandon") };
        let back = EdgeSyntax::plain(source, AT_REST, name.span.clone());
        machine.edges.push(EdgeSyntax { name: Some(named(text)), hidden: true, ..back });
    }
    Ok(machine)
}
