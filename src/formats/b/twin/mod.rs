//! Compares the reader with a plain interpreter of B on random machines, and its search with trying every value.

mod plain;

use std::collections::BTreeSet;

use rand::Rng;
use rand::seq::IndexedRandom;

use self::plain::{Names, Plain};
use super::search::Search;
use super::terms::{Term, Terms};
use super::typing::{self, System};
use super::{Files, Options};
use crate::base::source::SourceFile;
use crate::base::threads::with_deep_stack;
use crate::base::{OrderedSet, Random};
use crate::model::lang::operators::Binary;
use crate::model::lang::types::Interval;
use crate::semantics::step::Part;
use crate::semantics::stepper::Stepper;
use crate::semantics::{Semantics, offers};
use crate::testing::cases;

/// For each kind of phrase: its leaves, the forms that are always well-defined, and the others. A capital letter after
/// `@` stands for a phrase, and a small one for a phrase that is always well-defined.
const GRAMMAR: [(char, [&[&str]; 3]); 6] = [
    (
        'I',
        [
            &["n", "p", "0", "1", "2"],
            &[
                "@I + @I",
                "@I - @I",
                "@I * @I",
                "card(@S)",
                "card(@R)",
                "size(@Q)",
                "SIGMA(x).(x : @s | x + @i)",
                "IF @P THEN @I ELSE @I END",
            ],
            &["@R(@I)", "f(@I)", "@Q(@I)", "@I / @I", "@I mod @I", "min(@S)", "max(@S)", "first(@Q)", "last(@Q)"],
        ],
    ),
    (
        'S',
        [
            &["s", "w", "{p}", "1..n", "{0, 2}"],
            &[
                "@S \\/ @S",
                "@S /\\ @S",
                "@S - @S",
                "{@I, @I}",
                "dom(@R)",
                "ran(@R)",
                "ran(@Q)",
                "@R[@S]",
                "{x | x : @s & x >= @i}",
                "UNION(x).(x : @s | {x, @i})",
            ],
            &[],
        ],
    ),
    (
        'R',
        [
            &["f", "r", "q", "{p |-> n}"],
            &[
                "@R <+ @R",
                "@R \\/ @R",
                "@R - @R",
                "@S <| @R",
                "@S <<| @R",
                "@R |> @S",
                "@R |>> @S",
                "@R~",
                "@R ; @R",
                "@S * @S",
                "id(@S)",
                "closure1(r)",
                "{@I |-> @I}",
                "%x.(x : @s | x + @i)",
            ],
            &[],
        ],
    ),
    (
        'Q',
        [
            &["q", "[p]"],
            &["@Q <- @I", "@I -> @Q", "@Q ^ @Q", "rev(@Q)"],
            &["tail(@Q)", "front(@Q)", "@Q /|\\ @I", "@Q \\|/ @I", "rev(f)"],
        ],
    ),
    (
        'P',
        [
            &["n < 2", "p : s", "p = n"],
            &[
                "@I < @I",
                "@I = @I",
                "@I : @S",
                "@I /: @S",
                "@S <: @S",
                "@S <<: @S",
                "@S = @S",
                "@R = @R",
                "@Q /= @Q",
                "@I |-> @I : @R",
                "@P & @P",
                "@P or @P",
                "@P => @P",
                "@P <=> @P",
                "not(@P)",
                "@R : @s +-> @s",
                "@R : @s >->> @s",
                "!x.(x : @s => x >= @i)",
                "#x.(x : @s & x /: @s)",
            ],
            &[],
        ],
    ),
    (
        'D',
        [
            &[
                "n := @I",
                "s := @S",
                "w := @S",
                "f := @R",
                "f(@I) := @I",
                "r := @R",
                "q := @Q",
                "skip",
                "n := @I || s := @S",
                "w := @S || q := @Q",
            ],
            &[
                "@D ; @D",
                "IF @P THEN @D ELSE @D END",
                "CHOICE @D OR @D END",
                "SELECT @P THEN @D WHEN @P THEN @D END",
                "SELECT @P THEN @D WHEN @P THEN @D ELSE @D END",
                "ANY y WHERE y : @s & y /= @i THEN n := y END",
                "n :: @S",
                "WHILE n < 3 & @p DO n := n + 1 ; s := s \\/ {n} INVARIANT 1 = 1 VARIANT 3 - n END",
            ],
            &[],
        ],
    ),
];

fn phrase(kind: char, depth: u32, random: &mut Random) -> String {
    let [leaves, total, partial] = GRAMMAR.iter().find(|(own, _)| *own == kind.to_ascii_uppercase()).unwrap().1;
    let forms = match random.random_range(0..4) {
        _ if depth == 0 => leaves,
        0 => leaves,
        1 if kind.is_uppercase() && !partial.is_empty() => partial,
        _ => total,
    };
    let mut pieces = forms.choose(random).unwrap().split('@');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let inner = piece.chars().next().unwrap();
        let depth = if kind == 'D' && inner != 'D' { 2 } else { depth.saturating_sub(1) };
        text += &(phrase(if kind.is_lowercase() { inner.to_ascii_lowercase() } else { inner }, depth, random)
            + &piece[1..]);
    }
    if kind == 'D' { format!("BEGIN {text} END") } else { format!("({text})") }
}

/// Its variables have each of the layouts: bits, a sorted list, a table and a sequence.
fn machine(random: &mut Random) -> String {
    format!(
        "MACHINE m VARIABLES n, s, w, f, r, q
         INVARIANT n : 0..3 & s <: 0..4 & w <: 0..999 & card(w) < 4 & f : 0..2 +-> 0..3 & r : 0..2 <-> 0..2
             & size(q) < 4 & ran(q) <: 0..3 & q : seq(INTEGER)
         INITIALISATION n := 1 || s := {{1, 3}} || w := {{2}} || f := {{1 |-> 2}} || r := {{0 |-> 1, 1 |-> 2}} || q := [2]
         OPERATIONS
             one(p) = PRE p : 0..2 & {} THEN {} END;
             other(p) = PRE p : 0..2 THEN {} END
         END",
        phrase('P', 1, random),
        phrase('D', 2, random),
        phrase('D', 0, random),
    )
}

/// The numbers in the text of each variable, or `None` for a state that breaks the invariant.
type Digest = Option<Vec<Vec<i64>>>;

fn plain_digest(system: &System, names: &Names) -> Digest {
    let (conjuncts, values) =
        (system.invariant.conjuncts(), Vec::from_iter(system.variables.iter().map(|name| &names[name])));
    // `size(q)` is ill-defined unless the last conjunct holds.
    conjuncts[..conjuncts.len() - 1].iter().all(|conjunct| plain::holds(conjunct, names) == Some(true)).then(|| {
        let members = |at: usize| values[at].members().iter().map(Plain::number).collect();
        let pairs = |at: usize| values[at].pairs().flatten().map(Plain::number).collect();
        vec![
            vec![values[0].number()],
            members(1),
            members(2),
            pairs(3),
            pairs(4),
            values[5].pairs().map(|own| own[1].number()).collect(),
        ]
    })
}

fn digest(stepper: &mut Stepper, state: &[u64]) -> Digest {
    stepper.check_invariant(state).ok()?;
    let numbers = |text: &str| regex!(r"\d+").find_iter(text).map(|found| found.as_str().parse().unwrap()).collect();
    Some(stepper.semantics.format_state(state).split('=').skip(1).map(numbers).collect())
}

#[test]
fn operations_do_what_a_plain_interpreter_does() {
    with_deep_stack(compare_operations);
}

fn compare_operations() {
    const MOST_STATES: usize = 12;
    let mut compared = 0;
    for mut random in cases(60) {
        let text = machine(&mut random);
        println!("{text}");
        let system =
            typing::system(&SourceFile::new("m.mch", &text), &mut Files::default(), &Options::default()).unwrap();
        let model = crate::Model::parse("m.mch", &text).unwrap_or_else(|error| panic!("{error}")).0.model;
        let offers = offers::offers(&model, u64::MAX, |_| Vec::new());
        if offers.iter().any(|offer| offer.count() > 5_000) {
            continue;
        }
        let semantics = Semantics::new(model, Default::default(), Default::default(), offers);
        let mut stepper = Stepper::new(&semantics);

        let first =
            system.initialisation.parts[0].parts.iter().flat_map(|side| plain::run(side, &Names::new())).flatten();
        let (mut waiting, mut seen) =
            (vec![(semantics.initial_state(), first.flatten().collect::<Names>())], OrderedSet::default());
        while let Some((state, names)) = waiting.pop().filter(|_| seen.len() < MOST_STATES) {
            if !seen.insert(state.clone()) {
                continue;
            }
            for (number, operation) in system.operations.iter().enumerate() {
                let with = |p| {
                    (
                        p,
                        names
                            .clone()
                            .into_iter()
                            .chain([(operation.parameters.symbols()[0], Plain::Number(p))])
                            .collect(),
                    )
                };
                let outcomes = (0..=2).map(with).flat_map(|(p, names)| {
                    plain::run(&operation.body, &names).into_iter().map(move |own| Some((p, own?)))
                });
                let (outcomes, input) = (outcomes.collect::<Option<Vec<_>>>(), semantics.model.edges[number].input);
                let (steps, place) =
                    (stepper.steps_with_input(&state, |own| own == input), semantics.format_state(&state));
                let Some(outcomes) = outcomes else {
                    assert!(steps.is_err(), "no error in {place}");
                    continue;
                };
                let steps = steps.unwrap_or_else(|error| panic!("{error} in {place}"));
                let ours = Vec::from_iter(
                    steps.iter().map(|step| (step.choice[0].values[0], digest(&mut stepper, &step.target))),
                );
                let theirs = Vec::from_iter(outcomes.iter().map(|(p, names)| (*p, plain_digest(&system, names))));
                assert_eq!(
                    BTreeSet::from_iter(&ours),
                    BTreeSet::from_iter(&theirs),
                    "{} in {place}",
                    operation.name.text
                );
                compared += ours.len();
                for (step, own) in steps.into_iter().zip(&ours).filter(|(_, own)| own.1.is_some()) {
                    waiting
                        .push((step.target, outcomes[theirs.iter().position(|other| other == own).unwrap()].1.clone()));
                }
            }
        }
    }
    assert!(compared > 100);
}

#[test]
fn the_search_finds_what_trying_every_value_does() {
    use Binary::{Add, Max, Min, Multiply, Subtract};
    let range = Interval::new(-3, 4);
    for random in cases(200) {
        // Terms fold constants, so the same steps on known values give the goal's truth.
        let goal = |terms: &mut Terms, leaves: &[Term]| {
            let (mut random, mut numbers, mut truths) =
                (random.clone(), [leaves, &[Term::Known(2)]].concat(), Vec::new());
            for _ in 0..6 {
                let [left, right] = [(); 2].map(|()| *numbers.choose(&mut random).unwrap());
                let truth = if random.random() { terms.less(left, right) } else { terms.equal(left, right) };
                let computed =
                    terms.binary(*[Add, Subtract, Multiply, Min, Max].choose(&mut random).unwrap(), left, right);
                numbers.extend([computed, terms.choose(truth, left, computed)]);
                truths.push(truth);
            }
            let sides = [terms.unless(truths[5], truths[2]), terms.all([truths[4], truths[3]])];
            terms.any(sides)
        };
        let mut terms = Terms::default();
        let unknowns = [(); 3].map(|()| terms.unknown(range));
        let all = range.values().flat_map(|a| range.values().flat_map(move |b| range.values().map(move |c| [a, b, c])));
        let expected = BTreeSet::from_iter(
            all.filter(|row| goal(&mut terms, &row.map(Term::Known)) == true.into()).map(Vec::from),
        );

        let open_goal = goal(&mut terms, &unknowns);
        let mut search = Search::new(&terms, open_goal, &unknowns);
        search.run(&[], &[]).unwrap();
        assert_eq!(BTreeSet::from_iter(search.found), expected);
    }
}

#[test]
fn sums_are_compared_as_if_integers_had_no_end() {
    let ends = [i32::MIN, i32::MIN + 1, -1, 0, 1, i32::MAX - 1, i32::MAX].map(i64::from);
    type Meaning = fn(i64, i64, i64) -> bool;
    let conditions: [(&str, Meaning); 5] = [
        ("a + b < c", |a, b, c| a + b < c),
        ("a - b >= c", |a, b, c| a - b >= c),
        ("c < a - b", |a, b, c| c < a - b),
        ("c = a + b", |a, b, c| c == a + b),
        ("a + 1 <= c", |a, _, c| a < c),
    ];
    for ((condition, meaning), set) in conditions.into_iter().flat_map(|own| [(own, "INTEGER"), (own, "NATURAL")]) {
        let text = format!(
            "MACHINE m OPERATIONS r <-- ask(a, b, c) = PRE a : {set} & b : {set} & c : {set} THEN r := bool({condition}) END END"
        );
        let model = crate::Model::parse("m.mch", &text).unwrap().0.model;
        let offers = offers::offers(&model, 0, |_| Vec::new());
        let semantics = Semantics::new(model, Default::default(), Default::default(), offers);
        let values = || ends.into_iter().filter(|&value| value >= 0 || set == "INTEGER");
        for [a, b, c] in values().flat_map(|a| values().flat_map(move |b| values().map(move |c| [a, b, c]))) {
            let choice = [Part::new(0.into(), [a, b, c][..].into())];
            let step = Stepper::new(&semantics).take(&semantics.initial_state(), &choice).unwrap().unwrap();
            assert_eq!(step.messages[1].arguments[0], i64::from(meaning(a, b, c)), "{condition} for {a}, {b}, {c}");
        }
    }
}

#[test]
fn computed_arguments_give_the_steps_that_trying_every_value_does() {
    let mut compared = 0;
    for mut random in cases(20) {
        let guard = format!(
            "p : 0..4999 & {} & {}",
            ["p : w", "p = n + 1", "p : ran(q)", "p : n..n + 2"].choose(&mut random).unwrap(),
            phrase('P', 1, &mut random)
        );
        let text =
            machine(&mut random).replace("other(p) =", &format!("wide(p) = PRE {guard} THEN skip END; other(p) ="));
        let text = text.replace("n : 0..3", "n : 0..4997");
        let Ok(model) = crate::Model::parse("m.mch", &text).map(|own| own.0.model) else { continue };
        let mut offers = offers::offers(&model, 0, |_| Vec::new());
        let computed = Semantics::new(model.clone(), Default::default(), Default::default(), offers.clone());
        offers[1] = offers::Offer::All(model.program().valuations(model.edges[1].input.unwrap()));
        let plain = Semantics::new(model.clone(), Default::default(), Default::default(), offers);
        let arguments = |semantics| {
            let steps =
                Stepper::new(semantics).offered_with(&computed.initial_state(), |edge, _| edge.index() == 1).unwrap();
            BTreeSet::from_iter(steps.iter().map(|step| step.choice[0].values[0]))
        };
        if model.edges[1].candidates.is_some() {
            assert_eq!(arguments(&computed), arguments(&plain), "{guard}");
            compared += 1;
        }
    }
    assert!(compared > 0);
}
