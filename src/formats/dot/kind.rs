//! Tells what kind of automaton a graph is, since DOT has no word for it.

use super::graph::Key;
use super::state::State;
use super::transition::{Probability, Transition, WIDE_SLASH, has_wide_slash, sides};
use crate::base::error::{Error, Result};
use crate::base::{Map, Set};
use crate::formats::lts::{self, SUM_TOLERANCE};
use crate::model::lang::ast::Name;

/// The kinds of automata, which differ in where their outputs are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// After the slash of an arrow's label.
    Mealy,
    /// In the label of an arrow's target, after its name.
    Moore,
    /// The whole label of an arrow's target, as in a Markov chain or decision process.
    Markov,
    /// `accept` or `reject`, by the outline of an arrow's target.
    Acceptor,
    /// On arrows of their own, as in an Aldebaran file.
    Labelled,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interpretation {
    pub kind: Kind,
    pub has_probabilities: bool,
}

/// The values of the graph's attribute `automaton`. Most are AALpy's names.
const INTERPRETATIONS: [(&str, Kind, bool, &str); 8] = [
    ("mealy", Kind::Mealy, false, "a Mealy machine"),
    ("moore", Kind::Moore, false, "a Moore machine"),
    ("dfa", Kind::Acceptor, false, "a DFA or NFA"),
    ("nfa", Kind::Acceptor, false, "a DFA or NFA"),
    ("smm", Kind::Mealy, true, "a stochastic Mealy machine"),
    ("mdp", Kind::Markov, true, "a Markov decision process"),
    ("mc", Kind::Markov, true, "a Markov chain"),
    ("lts", Kind::Labelled, false, "a labelled transition system"),
];

impl Interpretation {
    pub fn declared(name: &Name) -> Result<Interpretation> {
        match INTERPRETATIONS.iter().find(|(own, ..)| own.eq_ignore_ascii_case(&name.text)) {
            Some(&(_, kind, has_probabilities, _)) => Ok(Interpretation { kind, has_probabilities }),
            None => {
                let error = Error::at(&name.span, format!("unknown kind of automaton `{}`", name.text));
                Err(error.help(format!("the kinds are {}", INTERPRETATIONS.map(|(name, ..)| name).join(", "))))
            }
        }
    }

    /// The value of `automaton` that declares this kind, and its name for a sentence.
    pub fn names(self) -> (&'static str, &'static str) {
        let own = INTERPRETATIONS
            .iter()
            .find(|&&(_, kind, has_probabilities, _)| self == Interpretation { kind, has_probabilities });
        own.map(|&(value, _, _, noun)| (value, noun)).expect("every reading has a name")
    }
}

/// The likeliest reading and, where another is possible, a note that says why and how to choose.
pub fn guess(states: &[&State], transitions: &[Transition]) -> (Interpretation, Option<String>) {
    let evidence = Evidence::new(states, transitions);
    let numbers = evidence.numbers();
    let has_probabilities = matches!(numbers, Numbers::Probabilities | Numbers::LikelyProbabilities);
    let (kind, ambiguous_kind) = if has_probabilities { evidence.stochastic_kind() } else { evidence.plain_kind() };
    let ambiguity = ambiguous_kind.or(match (numbers, kind) {
        (Numbers::Names | Numbers::Probabilities, _) => None,
        (Numbers::LikelyNames, Kind::Mealy) => Some((ENDS_IN_NUMBERS, "smm")),
        (Numbers::LikelyNames, _) => Some((ENDS_IN_NUMBERS, "mdp")),
        (Numbers::LikelyProbabilities, Kind::Mealy) => Some((WRONG_SUMS, "mealy")),
        (Numbers::LikelyProbabilities, _) => Some((WRONG_SUMS, "lts")),
    });
    let interpretation = Interpretation { kind, has_probabilities };
    let (value, noun) = interpretation.names();
    let note = ambiguity.map(|(reason, other)| {
        let next_step = format!("settle it with the line `automaton={value}` or `automaton={other}`");
        format!("the graph is read as {noun}, though {reason}: {next_step}")
    });
    (interpretation, note)
}

/// Why another kind is possible, and the value of `automaton` for that kind.
type Ambiguity = (&'static str, &'static str);

const SLASHES: &str = "its arrows have labels with a slash";
const DRAWN_AS_ACCEPTING: &str = "some of its states are drawn as accepting";
const ENDS_IN_NUMBERS: &str = "labels end in what may be probabilities";
const WRONG_SUMS: &str = "its probabilities do not add up to 1";

/// What the numbers are that end labels. A name may end in one too, as `temperature:0.5` does.
#[derive(Clone, Copy)]
enum Numbers {
    Names,
    LikelyNames,
    LikelyProbabilities,
    Probabilities,
}

struct Evidence<'a> {
    states: &'a [&'a State<'a>],
    transitions: &'a [Transition<'a>],
    /// How many transitions can be read as an input and an output.
    two_sided: usize,
    has_state_outputs: bool,
    has_accepting_states: bool,
}

impl<'a> Evidence<'a> {
    fn new(states: &'a [&'a State<'a>], transitions: &'a [Transition<'a>]) -> Self {
        Evidence {
            states,
            transitions,
            two_sided: transitions.iter().filter(|transition| transition.sides().is_some()).count(),
            has_state_outputs: states.iter().any(|state| surely_has_output(state))
                || states.iter().all(|state| state.output().is_some()),
            has_accepting_states: states.iter().any(|state| state.is_accepting),
        }
    }

    fn all_are_two_sided(&self) -> bool {
        self.two_sided == self.transitions.len()
    }

    /// Whether some label is set out as only a Mealy machine's is.
    fn has_mealy_layout(&self) -> bool {
        self.transitions.iter().any(|transition| transition.output.is_some() || has_wide_slash(&transition.label))
    }

    /// Whether each label's slash begins a path, as in `/login` and `GET /a`.
    fn all_are_paths(&self) -> bool {
        let is_path = |(before, _): (&str, &str)| before.is_empty() || before.ends_with(' ');
        !self.has_mealy_layout() && self.transitions.iter().all(|transition| transition.sides().is_some_and(is_path))
    }

    /// Whether several states have the same label, which then cannot be their name.
    fn states_share_labels(&self) -> bool {
        let labels: Set<&str> = self.states.iter().map(|state| state.text().trim()).collect();
        !labels.contains("") && (2..self.states.len()).contains(&labels.len())
    }

    fn plain_kind(&self) -> (Kind, Option<Ambiguity>) {
        if self.two_sided == 0 {
            return self.one_sided_kind();
        }
        if self.has_state_outputs {
            let all = |test: &dyn Fn(&State) -> bool| self.states.iter().all(|state| test(state));
            let is_written_as_moore =
                all(&|state| state.is_in_aalpy_style()) || all(&|state| state.text().contains(WIDE_SLASH));
            if !self.all_are_two_sided() || self.all_are_paths() || is_written_as_moore && !self.has_mealy_layout() {
                return (Kind::Moore, Some((SLASHES, "mealy")));
            }
            return (Kind::Mealy, Some(("its states seem to have outputs too, which are left out", "moore")));
        }
        if self.has_accepting_states {
            if self.all_are_paths() || !self.all_are_two_sided() && !self.has_mealy_layout() {
                return (Kind::Acceptor, Some((SLASHES, "mealy")));
            }
            return (Kind::Mealy, Some((DRAWN_AS_ACCEPTING, "dfa")));
        }
        if self.all_are_two_sided() {
            let lacks_input = |transition: &Transition| transition.sides().is_some_and(|(input, _)| input.is_empty());
            let has_no_inputs = self.transitions.iter().all(lacks_input);
            return (Kind::Mealy, has_no_inputs.then_some(("no label has an input before its slash", "lts")));
        }
        let is_marked = |label: &str| is_internal(label) || lts::is_marked(label);
        let all_are_marked = self.transitions.iter().all(|transition| is_marked(transition.label.trim()));
        if all_are_marked {
            return (Kind::Labelled, None);
        }
        let has_internal_steps = self.transitions.iter().any(|own| matches!(own.label.trim(), "tau" | "τ"));
        let is_ambiguous = has_internal_steps || 2 * self.two_sided < self.transitions.len();
        (Kind::Mealy, is_ambiguous.then_some(("not all of its labels have a slash", "lts")))
    }

    fn one_sided_kind(&self) -> (Kind, Option<Ambiguity>) {
        if self.has_state_outputs && self.has_accepting_states {
            // The states of a product of automata have names such as `q0|p0`.
            match self.states.iter().any(|state| surely_has_output(state)) {
                true => (Kind::Moore, Some((DRAWN_AS_ACCEPTING, "dfa"))),
                false => (Kind::Acceptor, Some(("the labels of its states may hold outputs", "moore"))),
            }
        } else if self.has_state_outputs {
            (Kind::Moore, None)
        } else if self.has_accepting_states {
            (Kind::Acceptor, None)
        } else if self.states_share_labels() && !self.transitions.iter().any(|own| lts::is_marked(own.label.trim())) {
            (Kind::Moore, Some(("the labels of its states, which repeat, may be no outputs", "lts")))
        } else {
            (Kind::Labelled, None)
        }
    }

    fn stochastic_kind(&self) -> (Kind, Option<Ambiguity>) {
        let two_sided = self.transitions.iter().filter(|transition| has_slash_before_probability(transition)).count();
        if two_sided == 0 {
            (Kind::Markov, None)
        } else if self.states.iter().all(|state| state.shows_only_its_name()) {
            (Kind::Mealy, None)
        } else if two_sided < self.transitions.len() || self.all_are_paths() {
            (Kind::Markov, Some((SLASHES, "smm")))
        } else {
            (Kind::Mealy, Some(("the labels of its states may be outputs", "mdp")))
        }
    }

    /// Tells probabilities from names by whether they add up to 1.
    fn numbers(&self) -> Numbers {
        let probabilities = || self.transitions.iter().map(Transition::probability);
        if !probabilities().flatten().any(|probability| probability.has_fraction) {
            let is_certain = |own: Probability| own.offset > 0 && own.value == 1.0;
            let all_are_certain =
                !self.transitions.is_empty() && probabilities().all(|own| own.is_some_and(is_certain));
            return match all_are_certain {
                true if self.two_sided == 0 && !self.is_drawn_as_non_stochastic() => Numbers::Probabilities,
                true => Numbers::LikelyNames,
                false => Numbers::Names,
            };
        }

        let choices = self.choices();
        let all_have_one = probabilities().all(|probability| probability.is_some());
        let all_add_up = choices.values().all(|&(_, sum)| (sum - 1.0).abs() <= SUM_TOLERANCE);
        let some_branch = choices.values().any(|&(branches, _)| branches > 1);
        // Unless it adds up, `coin:1/2` is rather the input `coin:1` with the output `2`.
        let has_ratio = self.transitions.iter().any(|own| own.sides().is_some() && !has_slash_before_probability(own));
        if all_add_up && (all_have_one || some_branch) {
            Numbers::Probabilities
        } else if all_have_one && some_branch && !has_ratio && !self.is_drawn_as_non_stochastic() {
            Numbers::LikelyProbabilities
        } else {
            Numbers::LikelyNames
        }
    }

    /// Whether the states are drawn in a way that no stochastic automaton is.
    fn is_drawn_as_non_stochastic(&self) -> bool {
        self.has_accepting_states || self.states.iter().any(|state| state.is_record_with_output())
    }

    /// For each state and input, the number of branches that have a probability, and the sum of those.
    fn choices(&self) -> Map<(usize, &str), (usize, f64)> {
        let mut choices: Map<(usize, &str), (usize, f64)> = Map::default();
        for transition in self.transitions {
            let Some(probability) = transition.probability() else { continue };
            let input = match transition.sides() {
                Some((input, _)) if has_slash_before_probability(transition) => input,
                _ => &transition.label[..probability.offset],
            };
            let (branches, sum) = choices.entry((transition.source, input.trim())).or_default();
            *branches += 1;
            *sum += probability.value;
        }
        choices
    }
}

fn surely_has_output(state: &State) -> bool {
    state.is_record_with_output() || has_wide_slash(state.text())
}

/// Whether the label has an output. The slash in `coin:1/3` belongs to the probability.
fn has_slash_before_probability(transition: &Transition) -> bool {
    let end = || transition.probability().map_or(transition.label.len(), |probability| probability.offset);
    transition.output.is_some() || sides(&transition.label[..end()]).is_some()
}

/// The label of a step that takes no input and shows nothing.
pub fn is_empty_word(label: &str) -> bool {
    matches!(label, "ε" | "ϵ" | "&epsilon;" | "&#949;")
}

/// In a labelled transition system, the process algebras' name for such a step counts too.
pub fn is_internal(label: &str) -> bool {
    is_empty_word(label) || matches!(label, "tau" | "τ")
}

/// AALpy's `( / push(x)`, `) / pop(x)` and `) / ('q0', '(')`, and AutomataLib's `)/(L0,()`.
const STACK_OPERATION: &str = r"( / (push|pop)\(.*| / \('.*', .*|/\(L\d+,.*)\)$";

/// Refuses the pushdown automata of AALpy and AutomataLib, which would otherwise pass for finite ones.
pub fn refuse_pushdown(states: &[&State], transitions: &[Transition]) -> Result<()> {
    let found =
        stack_operation(states, transitions).map(|transition| (transition, "a visibly pushdown automaton")).or_else(
            || call(states, transitions).map(|call| (call, "a system of procedures, which is a pushdown automaton")),
        );
    let Some((transition, noun)) = found else { return Ok(()) };
    let error = Error::at(&transition.arrow.span, format!("this is {noun}, and obscov reads only finite automata"));
    Err(error
        .help("model a stack of bounded depth in obscov's TOML format")
        .help("if this is a finite automaton, say which kind with a line such as `automaton=mealy`"))
}

/// Finds a transition that uses a stack. A Mealy machine may have the output `push(1)` too, but it has no accepting
/// states, and an output on every arrow.
fn stack_operation<'t>(states: &[&State], transitions: &'t [Transition<'t>]) -> Option<&'t Transition<'t>> {
    let is_acceptor =
        states.iter().any(|state| state.is_accepting) || transitions.iter().any(|own| own.sides().is_none());
    if !is_acceptor {
        return None;
    }
    let is_operation = |transition: &&Transition| regex!(STACK_OPERATION).is_match(&transition.label);
    let has_output = |transition: &Transition| transition.label.contains(" / ") && !is_operation(&transition);
    transitions.iter().find(is_operation).filter(|_| !transitions.iter().any(has_output))
}

/// AutomataLib draws calls in bold. It labels a procedure's states `F 0`, `F 1` and so on or, in a context-free modal
/// process system, with lists of propositions.
fn call<'t>(states: &[&State], transitions: &'t [Transition<'t>]) -> Option<&'t Transition<'t>> {
    let mut bold = transitions.iter().filter(|transition| transition.arrow.attributes.has_style("bold")).peekable();
    bold.peek()?;
    let lists_propositions = |state: &&State| state.text().is_empty() || state.text().starts_with('[');
    if states.iter().all(lists_propositions)
        && states.iter().any(|state| state.attributes().text(Key::Shape) == "octagon")
    {
        return bold.next();
    }
    let procedures: Set<&str> = states.iter().map(|state| procedure(state.text())).collect::<Option<_>>()?;
    bold.find(|transition| {
        procedures.contains(transition.sides().map_or(&*transition.label, |(input, _)| input).trim())
    })
}

fn procedure(label: &str) -> Option<&str> {
    label.rsplit_once(' ').filter(|(_, number)| number.parse::<usize>().is_ok()).map(|(name, _)| name)
}
