//! Reads a test case in `.aut` form.

use std::sync::LazyLock;

use regex::Regex;

use super::label::{self, QUIET};
use super::{Clauses, Reader, verdict_mark};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::conform::monitor::outcome::Verdict;
use crate::conform::purpose::case::{Argument, Standing, Template};
use crate::formats::aut;

impl Reader<'_> {
    pub(super) fn read_aut(&mut self) -> Result<()> {
        let verdicts = [Verdict::Pass, Verdict::WeakPass, Verdict::Inconclusive];
        let standings = [verdicts.map(Standing::Final), verdicts.map(Standing::Provisional)].concat();
        let marks = Vec::from_iter(
            standings.into_iter().chain([Standing::Final(Verdict::Fail)]).map(|own| (own, verdict_mark(own))),
        );

        let automaton = aut::parse(self.file)?;
        self.state(&automaton.initial.text, &automaton.initial.span);
        for transition in &automaton.transitions {
            let span = &transition.span;
            if let Some(&(standing, _)) = marks.iter().find(|(_, mark)| *mark == transition.label) {
                let state = self.state(label::marked_state(transition)?, span);
                self.case.states[state].standing = standing;
                continue;
            }
            let ends = [&transition.source, &transition.target].map(|end| self.state(&end.text, span));
            // The name of an action of a DOT or `.aut` model may itself look like clauses.
            let is_a_name = !label::actions_named(self.model, &transition.label).is_empty();
            let (event, clauses) =
                if is_a_name { (&*transition.label, Clauses::default()) } else { split(&transition.label) };
            let template = (event != QUIET).then(|| self.aut_template(event, span)).transpose()?;
            self.add(ends, template, clauses, span.clone())?;
        }
        Ok(())
    }

    fn aut_template(&mut self, label: &str, span: &Span) -> Result<Template> {
        let (action, written) = match &label::calls(self.model, label, span)?[..] {
            [call] => call.clone(),
            [] => return Err(label::unknown(self.model, label, span)),
            _ => {
                return Err(
                    Error::at(span, "both an input and an output have this name").help("mark it with `?` or `!`")
                );
            }
        };
        let (program, mut arguments) = (self.model.program(), Vec::new());
        for (parameter, text) in program.wholes(&program.actions[action].parameters).zip(written) {
            match (text.strip_prefix('?'), text.strip_prefix('=')) {
                (Some(name), _) => arguments.push(self.bound(&parameter, name.trim(), span)?),
                (_, Some(formula)) => arguments.push(self.computed(&parameter, formula, span)?),
                _ => arguments.extend(
                    label::scalars(&parameter, text, span)?
                        .into_iter()
                        .map(|own| own.map_or(Argument::Any, Argument::Value)),
                ),
            }
        }
        Ok(Template { action, arguments })
    }
}

/// Takes a label such as `token(?n)! in [1, 3] keep if n > 0` apart into its event and the rest.
fn split(label: &str) -> (&str, Clauses<'_>) {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        let clauses = r"(?:\s+(?:at|in)\s+([\[(][^\])]*[\])]|[-\d.]\S*))?(\s+keep)?(?:\s+if\s+(.*))?";
        Regex::new(&format!("(?s)^(.*?){clauses}$")).expect("it is valid")
    });
    let parts = PARTS.captures(label).expect("the first group takes any text");
    let part = |number| parts.get(number).map(|part| part.as_str());
    (part(1).unwrap_or_default(), Clauses { window: part(2), keeps_timer: part(3).is_some(), condition: part(4) })
}
