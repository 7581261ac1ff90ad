//! Turns JavaScript's values, which carry their kind with them, into those of typed variables.
//!
//! Most variables only ever hold one kind of value. Any other becomes a variable for each of its kinds, with flags that
//! say which of them holds. `values` spells out what the operators do with each kind.

mod values;
mod variables;

pub use variables::Types;

pub use self::values::Typer;
use super::code::{self, Dynamic, Evaluation, Form, Term};
use super::kind::Kind;
use super::names::Identifiers;
use super::network::{ElementCode, Network};
use crate::base::error::{Error, Result};
use crate::base::{Map, OrderedSet, suggest};
use crate::model::lang::operators::Unary;

/// Finds the kinds of each variable, and refuses the scripts that typed variables cannot follow.
pub fn infer(network: &Network, external: &OrderedSet<String>) -> Result<Types> {
    let (evaluations, identifiers) = (network.evaluations(), &network.identifiers);
    let mut types = Types::default();
    add_assigned_kinds(&mut types, &evaluations, identifiers);
    add_external_kinds(&mut types, external, &evaluations, identifiers);

    let typer = Typer { types: &types, identifiers };
    for ElementCode { owner, guard, evaluations } in network.element_code() {
        let checked = evaluations.iter().try_for_each(|evaluation| check(evaluation, typer));
        let checked = checked.and_then(|()| guard.map_or(Ok(()), |guard| check_guard(guard, typer)));
        checked.map_err(|error| error.help(format!("this is in a script of {owner}")))?;
    }
    Ok(types)
}

/// Gives each variable the kinds of the values assigned to it, by a worklist, until no more are added.
fn add_assigned_kinds(types: &mut Types, evaluations: &[Evaluation], identifiers: &Identifiers) {
    let mut readers: Map<&str, OrderedSet<usize>> = Map::default();
    for (position, evaluation) in evaluations.iter().enumerate() {
        for name in evaluation.term.reads() {
            readers.entry(name).or_default().insert(position);
        }
    }

    let mut open: OrderedSet<usize> = (0..evaluations.len()).rev().collect();
    while let Some(position) = open.pop() {
        let Evaluation { assigned_to: Some(name), term } = evaluations[position] else { continue };
        for kind in (Typer { types, identifiers }).kinds(term) {
            if types.add(&name.text, kind) {
                open.extend(readers.get(name.text.as_str()).into_iter().flatten());
            }
        }
    }
}

/// Gives each external variable the kinds that the scripts expect of it. Variables that are compared with each other
/// share their kinds, so a default kind is chosen only once nothing more is expected.
fn add_external_kinds(
    types: &mut Types,
    external: &OrderedSet<String>,
    evaluations: &[Evaluation],
    identifiers: &Identifiers,
) {
    loop {
        let (mut has_grown, mut made_up) = (false, Vec::new());
        for name in external {
            let (expected, fallback) = expected_kinds(name, evaluations, Typer { types, identifiers });
            for kind in expected {
                has_grown |= types.add(name, kind);
            }
            made_up.extend((!types.kinds(name).any(Kind::has_values)).then_some((name, fallback)));
        }
        if !has_grown {
            let Some(&(name, kind)) = made_up.iter().max_by_key(|&&(_, kind)| kind) else { return };
            types.add(name, kind);
        }
        add_assigned_kinds(types, evaluations, identifiers);
    }
}

/// What the scripts expect of a variable or of a copy of it, and the kind that suits it if they expect none.
fn expected_kinds(name: &str, evaluations: &[Evaluation], typer: Typer) -> (Vec<Kind>, Kind) {
    let copies = code::flows_from([name], evaluations.iter().copied(), passed_on);
    let is_copy = |term: &Term| passed_on(term).iter().any(|variable| copies.contains(variable));
    let (mut expected, mut fallback) = (Vec::new(), Kind::Bool);
    for term in evaluations.iter().flat_map(|evaluation| evaluation.term.parts()) {
        for position in (0..term.operands().len()).filter(|&position| is_copy(&term.operands()[position])) {
            match term.form {
                Form::Unary(Unary::Negate, _) => expected.push(Kind::Integer),
                Form::Binary(operator, _) if !operator.is_equality() => expected.push(Kind::Integer),
                Form::Binary(..) | Form::Dynamic(Dynamic::Identical, _) => {
                    let other_side = &term.operands()[1 - position];
                    expected.extend(typer.kinds(other_side));
                    if !other_side.is_constant() {
                        fallback = Kind::Integer;
                    }
                }
                Form::Dynamic(Dynamic::TypeOf, _) => expected.extend(Kind::ALL),
                _ => {}
            }
        }
    }
    (expected, fallback)
}

/// The variables whose value may be the term's, unchanged.
fn passed_on(term: &Term) -> Vec<&str> {
    match &term.form {
        Form::All(operands) | Form::Any(operands) => operands.iter().flat_map(passed_on).collect(),
        Form::Conditional(parts) => parts[1..].iter().flat_map(passed_on).collect(),
        _ => Vec::from_iter(term.as_variable()),
    }
}

fn check(Evaluation { assigned_to, term }: &Evaluation, typer: Typer) -> Result<()> {
    for part in term.parts() {
        if let Some(name) = part.as_variable().filter(|name| typer.types.kinds(name).next().is_none()) {
            return Err(never_set(part, name, typer));
        }
    }
    if assigned_to.is_some() { typer.cases(term).map(drop) } else { typer.truth(term).map(drop) }
}

/// Refuses a guard that never gives a boolean. GraphWalker takes nothing else from a guard, though `if` does.
fn check_guard(guard: &Term, typer: Typer) -> Result<()> {
    match typer.kinds(guard)[..] {
        ref kinds @ [.., kind] if !kinds.contains(&Kind::Bool) => {
            let error =
                Error::at(&guard.span, format!("expected a boolean, found a value of the kind {}", kind.name()));
            Err(error.help("GraphWalker stops at a guard that gives no boolean: compare the value with something"))
        }
        _ => Ok(()),
    }
}

fn never_set(read: &Term, identifier: &str, Typer { types, identifiers }: Typer) -> Error {
    let written = read.span.in_one_line();
    let are_set = identifiers.variables.keys().filter(|other| types.kinds(other).next().is_some());
    let alike = suggest::nearest(&written, are_set.filter_map(|other| identifiers.spelling(other)));
    let option = identifiers.spelling(identifier).map(|name| format!("if test code sets it, add `--external {name}`"));
    Error::at(&read.span, format!("`{written}` is read, but no action gives it a first value"))
        .maybe_help(alike.map(|name| format!("did you mean `{name}`?")))
        .maybe_help(option)
        .help("each model has its own variables, and a script that says `global.` sees only the global ones")
}
