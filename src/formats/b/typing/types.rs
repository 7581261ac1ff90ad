//! B's types, and unification.

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::formats::b::limits;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ty {
    Unknown(usize),
    Predicate,
    Integer,
    Boolean,
    Text,
    /// A deferred or enumerated set, by its position among them.
    Given(usize),
    Set(Arc<Ty>),
    /// A pair or, if it has names, a record.
    Tuple(Arc<[String]>, Arc<[Ty]>),
}

impl Ty {
    pub fn set(self) -> Ty {
        Ty::Set(self.into())
    }

    pub fn pair(first: Ty, second: Ty) -> Ty {
        Ty::Tuple([].into(), [first, second].into())
    }

    pub fn parts(&self) -> &[Ty] {
        match self {
            Ty::Set(member) => std::slice::from_ref(member),
            Ty::Tuple(_, parts) => parts,
            _ => &[],
        }
    }

    /// Whether the type, or one within it, is `wanted`.
    pub fn has(&self, wanted: &impl Fn(&Ty) -> bool) -> bool {
        wanted(self) || self.parts().iter().any(|part| part.has(wanted))
    }

    /// As B writes it. `given` names the sets.
    pub fn text(&self, given: &dyn Fn(usize) -> String) -> String {
        let parts = Vec::from_iter(self.parts().iter().map(|part| part.text(given)));
        match self {
            Ty::Unknown(_) => "?".to_owned(),
            Ty::Predicate => "a predicate".to_owned(),
            Ty::Integer => "INTEGER".to_owned(),
            Ty::Boolean => "BOOL".to_owned(),
            Ty::Text => "STRING".to_owned(),
            Ty::Given(set) => given(*set),
            Ty::Set(_) => format!("POW({})", parts[0]),
            Ty::Tuple(names, _) if names.is_empty() => format!("({})", parts.join("*")),
            Ty::Tuple(names, _) => {
                let fields = names.iter().zip(parts).map(|(name, part)| format!("{name}: {part}"));
                format!("struct({})", Vec::from_iter(fields).join(", "))
            }
        }
    }
}

/// The most parts of one type. Pairs of pairs can double it with each name.
const MOST_PARTS: usize = 1_000;

#[derive(Default)]
pub struct Unifier {
    /// What each unknown has turned out to be.
    found: Vec<Option<Ty>>,
    effort: u64,
}

impl Unifier {
    pub fn unknown(&mut self) -> Ty {
        self.found.push(None);
        Ty::Unknown(self.found.len() - 1)
    }

    /// `ty`, or what it has turned out to be. Its parts stay as they are.
    pub fn head(&self, ty: &Ty) -> Ty {
        let mut ty = ty;
        while let Ty::Unknown(number) = ty
            && let Some(found) = &self.found[*number]
        {
            ty = found;
        }
        ty.clone()
    }

    /// `ty` with all that is known about it.
    pub fn resolved(&mut self, ty: &Ty, span: &Span) -> Result<Ty> {
        let mut room = MOST_PARTS;
        let resolved = self.within(ty, &mut room);
        self.effort += (MOST_PARTS - room) as u64;
        resolved.filter(|_| self.effort < limits::EFFORT).ok_or_else(|| Error::at(span, "the types here are too large"))
    }

    fn within(&self, ty: &Ty, room: &mut usize) -> Option<Ty> {
        *room = room.checked_sub(1)?;
        Some(match self.head(ty) {
            Ty::Set(member) => self.within(&member, room)?.set(),
            Ty::Tuple(names, parts) => {
                Ty::Tuple(names, parts.iter().map(|part| self.within(part, room)).collect::<Option<_>>()?)
            }
            plain => plain,
        })
    }

    /// Makes the two types one, and tells whether that can be done.
    pub fn unify(&mut self, one: &Ty, other: &Ty, span: &Span) -> Result<bool> {
        let (one, other) = (self.resolved(one, span)?, self.resolved(other, span)?);
        match (&one, &other) {
            _ if one == other => return Ok(true),
            // The newer unknown points to the older one, which keeps the chains short.
            (Ty::Unknown(older), Ty::Unknown(newer)) if older < newer => self.found[*newer] = Some(one.clone()),
            (Ty::Unknown(number), known) | (known, Ty::Unknown(number)) => {
                if known.has(&|part| matches!(part, Ty::Predicate) || *part == Ty::Unknown(*number)) {
                    return Ok(false);
                }
                self.found[*number] = Some(known.clone());
            }
            (Ty::Set(ours), Ty::Set(theirs)) => return self.unify(ours, theirs, span),
            (Ty::Tuple(our_names, ours), Ty::Tuple(their_names, theirs)) if our_names == their_names => {
                for (ours, theirs) in ours.iter().zip(theirs.iter()) {
                    if !self.unify(ours, theirs, span)? {
                        return Ok(false);
                    }
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads one type of an operator's signature. `letters` has the types that its small letters stand for.
    pub fn spelt(&mut self, spelling: &mut std::str::Bytes, letters: &mut [Option<Ty>; 4]) -> Ty {
        match spelling.next().expect("the signature is whole") {
            b'?' => Ty::Predicate,
            b'Z' => Ty::Integer,
            b'B' => Ty::Boolean,
            b'T' => Ty::Text,
            b'P' => self.spelt(spelling, letters).set(),
            b'*' => Ty::pair(self.spelt(spelling, letters), self.spelt(spelling, letters)),
            b'R' => Ty::pair(self.spelt(spelling, letters), self.spelt(spelling, letters)).set(),
            b'Q' => Ty::pair(Ty::Integer, self.spelt(spelling, letters)).set(),
            letter => letters[usize::from(letter - b'a')].get_or_insert_with(|| self.unknown()).clone(),
        }
    }
}
