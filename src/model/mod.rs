//! A network of extended finite state machines, with checked code on its edges. It knows no file format.
//!
//! Start at `Model`. A reader hands `syntax` to the `builder`, which has `lang` check the code. `passes` then transform
//! or analyse the finished model, and `behaviours` and `branches` split its code into cases for the criteria.

pub mod behaviours;
pub mod branches;
pub mod builder;
pub mod faults;
pub mod foreign;
pub mod lang;
pub mod moments;
pub mod passes;
pub mod refinement;
pub mod refusals;
mod splitting;
pub mod syntax;
pub mod toml_values;

use index_vec::{IndexVec, index_vec};

use crate::base::ids::index_type;
use crate::base::source::Span;
use crate::base::{Map, Set, reachable};
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::ast;
use crate::model::lang::check::{Checker, clocks};
use crate::model::lang::code::{Expr, Place, Stmt};
use crate::model::lang::program::{ActionId, Cell, CellId, Cells, DecisionId, Program, Role, TagId, Whole};
use crate::model::lang::types::Type;

index_type!(ProcessId);
index_type!(LocationId);
index_type!(EdgeId);

#[derive(Clone, Default)]
pub struct Model {
    pub name: String,
    /// The type checker as the builder left it: it holds the `Program`, and the scopes in which observers are checked.
    pub checker: Checker,
    pub processes: IndexVec<ProcessId, Process>,
    pub locations: IndexVec<LocationId, Location>,
    pub edges: IndexVec<EdgeId, Edge>,
    /// A property that must hold in every reachable state.
    pub invariant: Option<Expr>,
    pub priorities: Option<Priorities>,
    /// The clocks that nothing compares and that a reader has left out. Their cells have the type of a double.
    pub unused_clocks: Vec<CellId>,
    /// Whether some location stops a clock.
    pub has_stopwatches: bool,
    /// Whether the model declares no inputs and outputs, so that a channel with only one end leads to the outside.
    pub allows_open_channels: bool,
    /// The processes that are not the system under test, but its environment.
    pub environment: Vec<ProcessId>,
    /// The broadcasts of the system that its environment never receives. A log may have them or not.
    pub unobserved_broadcasts: Vec<String>,
    /// Each reachability query's text and its condition, which is known to pass the type checker.
    pub queries: Vec<(String, ast::Expr)>,
    pub refined_inputs: Vec<refinement::Refinement>,
    pub refined_outputs: Vec<refinement::Refinement>,
    /// Present if some output is refined.
    pub output_queue: Option<refinement::OutputQueue>,
    /// The variables that refinement has made up.
    pub bookkeeping: Set<CellId>,
    /// The syntax of each process that a reader has handed over. Those that passes add come later, and have none.
    pub syntax: IndexVec<ProcessId, builder::ProcessSyntax>,
    /// A hidden initial location, whose edges choose the state that a run begins in. No count includes it or them.
    pub setup: Option<LocationId>,
    /// A hidden edge that no location offers. In a planned path, it stands for waiting until some condition holds.
    pub wait: Option<EdgeId>,
    /// Writes the variables as the model's own language does, if that is not obscov's.
    pub spelling: Option<std::sync::Arc<dyn foreign::Spelling>>,
    /// The values that the reader had no room for, if there are any.
    pub shortfall: Option<foreign::Shortfall>,
    computed_arguments: builder::ComputedArguments,
}

/// Of the steps that are enabled, only those with the greatest priority can be taken.
#[derive(Clone, Default)]
pub struct Priorities {
    pub channels: Map<CellId, u32>,
    /// The priority of the other channels, and of steps without a channel.
    pub default: u32,
    pub processes: IndexVec<ProcessId, u32>,
}

#[derive(Clone)]
pub struct Process {
    /// Empty for a process written at the top level.
    pub name: String,
    /// The cell that holds the position of the current location among the process's own.
    pub cell: CellId,
    pub first_location: LocationId,
    pub initial: LocationId,
}

/// Each level has the restrictions of those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    #[default]
    Normal,
    /// No time passes here.
    Urgent,
    /// No time passes here, and the next step must leave a committed location.
    Committed,
}

#[derive(Clone)]
pub struct Location {
    pub name: String,
    pub process: ProcessId,
    pub urgency: Urgency,
    /// A step cannot end in a state where this is false.
    pub invariant: Option<Expr>,
    /// Each step that enters the location has these tags.
    pub tags: Vec<TagId>,
    pub leaving: Vec<EdgeId>,
    /// It was added by obscov and is not in the user's file, so no item names it.
    pub hidden: bool,
    pub span: Span,
}

#[derive(Clone)]
pub struct Edge {
    pub name: String,
    pub process: ProcessId,
    pub source: LocationId,
    pub target: LocationId,
    pub input: Option<ActionId>,
    /// The cells that are set before the guard runs: the input's parameters, then the selected values.
    pub bound: Vec<CellId>,
    /// How many of `bound` are the input's parameters.
    pub argument_count: usize,
    /// Present if the state leaves only a few of many arguments that can enable the edge.
    pub candidates: Option<Box<Candidates>>,
    pub sync: Option<Sync>,
    pub guard: Expr,
    /// Whether it is written with `guard = "else"`. Its guard then holds where no other edge takes its input.
    pub is_else: bool,
    added: Option<Box<AddedCode>>,
    /// The guard's number among the decisions.
    pub decision: DecisionId,
    pub update: Vec<Stmt>,
    pub tags: Vec<TagId>,
    pub hidden: bool,
    /// Whether it can change a step that does not take it: as a receiver of a broadcast, or by its priority.
    pub can_preempt: bool,
    pub span: Span,
}

/// Works out arguments from the state. All that enable the edge there are among them.
#[derive(Clone)]
pub struct Candidates {
    /// The code runs once for each valuation of these cells.
    pub indices: Vec<CellId>,
    /// Where it is true, it has put a candidate in the cells of the arguments.
    pub code: Expr,
}

/// The code that passes have put around an edge's own.
#[derive(Clone, Default)]
struct AddedCode {
    /// The guard as it was before refinement, if that has added any code.
    unrefined_guard: Option<Expr>,
    before_guard: Vec<Expr>,
    after_guard: Vec<Expr>,
    /// How many statements were put before the update.
    statements: usize,
    abstract_input: Option<ActionId>,
    is_follow_up: bool,
}

#[derive(Clone)]
pub struct Sync {
    /// A channel is identified by its cell.
    pub channel: Place,
    pub sends: bool,
    pub broadcast: bool,
    pub urgent: bool,
}

impl Process {
    /// The full name of one of the process's edges, locations or variables.
    pub fn qualify(&self, name: &str) -> String {
        if self.name.is_empty() { name.to_owned() } else { format!("{}.{name}", self.name) }
    }

    pub fn location(&self, position: i64) -> LocationId {
        LocationId(self.first_location.0 + position as u32)
    }

    pub fn position(&self, location: LocationId) -> i64 {
        i64::from(location.0 - self.first_location.0)
    }
}

impl Location {
    pub fn stops_a_clock(&self) -> bool {
        self.invariant.as_ref().is_some_and(|invariant| clocks::rate_in(invariant).is_some())
    }
}

impl Edge {
    /// An edge from `location` to itself, with no code. Its decision has yet to be numbered.
    fn bare_loop(name: String, process: ProcessId, location: LocationId, span: &Span) -> Edge {
        Edge {
            name,
            process,
            source: location,
            target: location,
            input: None,
            bound: Vec::new(),
            argument_count: 0,
            candidates: None,
            sync: None,
            guard: Expr::constant(1, span),
            is_else: false,
            added: None,
            decision: DecisionId(0),
            update: Vec::new(),
            tags: Vec::new(),
            hidden: false,
            can_preempt: false,
            span: span.clone(),
        }
    }

    /// Whether no pass has built on its channel. Refinement leaves a written one alone.
    fn has_written_channel(&self) -> bool {
        self.added.as_ref().is_none_or(|added| added.unrefined_guard.is_some())
    }

    /// The guard to show to users and to split into cases: it lacks the conditions that refinement has added.
    pub fn written_guard(&self) -> &Expr {
        self.added.as_ref().and_then(|added| added.unrefined_guard.as_ref()).unwrap_or(&self.guard)
    }

    pub fn selects(&self) -> &[CellId] {
        &self.bound[self.argument_count..]
    }

    pub fn receives(&self) -> bool {
        self.sync.as_ref().is_some_and(|sync| !sync.sends)
    }

    /// The outputs that the edge's text can send.
    pub fn possible_outputs(&self) -> Vec<ActionId> {
        let mut outputs = Vec::new();
        // What refinement puts before an update only tells observers of an input.
        let opening = self.added.as_ref().filter(|added| added.unrefined_guard.is_some());
        for code in self.update[opening.map_or(0, |added| added.statements)..].iter().map(Node::Stmt) {
            code.walk(&mut |node| {
                if let Node::Stmt(Stmt::Emit(output) | Stmt::Relay(output, _)) = node {
                    outputs.push(*output);
                }
            });
        }
        outputs
    }

    /// Makes the edge announce `action`, with these values for its parameters, before its update changes anything.
    fn send_first(&mut self, action: ActionId, arguments: Vec<(CellId, Expr)>) {
        let assignments = arguments.into_iter().map(|(parameter, value)| Stmt::set(parameter, value, &self.span));
        self.run_first(assignments.chain([Stmt::Emit(action)]).collect());
    }

    fn run_first(&mut self, statements: Vec<Stmt>) {
        self.added.get_or_insert_default().statements += statements.len();
        self.update.splice(0..0, statements);
    }

    /// The guard and the channel's indices.
    pub fn conditions(&self) -> impl Iterator<Item = Node<'_>> {
        let subscripts = self.sync.iter().flat_map(|sync| &sync.channel.subscripts);
        [&self.guard].into_iter().chain(subscripts.map(|subscript| &subscript.index)).map(Node::Expr)
    }

    /// All code of the edge: its conditions, and then its update.
    pub fn code(&self) -> impl Iterator<Item = Node<'_>> {
        self.conditions().chain(self.update.iter().map(Node::Stmt))
    }
}

impl Model {
    pub fn program(&self) -> &Program {
        &self.checker.program
    }

    pub fn cells(&self) -> &Cells {
        &self.checker.program.cells
    }

    pub fn is_timed(&self) -> bool {
        self.program().clocks > 0
    }

    /// Whether some query may come to hold while time passes.
    pub fn has_timed_query(&self) -> bool {
        let mut checker = self.checker.clone();
        let mut is_timed = |query: &ast::Expr| {
            checker.asks_about_deadlock(query) || checker.query(query, false).is_ok_and(|own| clocks::has_clocks(&own))
        };
        self.is_timed() && self.queries.iter().any(|(_, query)| is_timed(query))
    }

    pub fn variables(&self) -> impl Iterator<Item = (CellId, &Cell)> {
        self.cells().iter_enumerated().filter(|(_, cell)| cell.role == Role::Variable)
    }

    /// `name=value` for each variable. Some scalars may not be `known`, and `text` writes any one of them.
    pub fn format_variables(
        &self,
        known: &dyn Fn(CellId) -> Option<i64>,
        text: &dyn Fn(CellId, &Type) -> String,
    ) -> Vec<String> {
        if let Some(spelling) = &self.spelling {
            return spelling.partly_known_variables(known, &|cell| text(cell, &self.cells()[cell].ty));
        }
        let scalars = Vec::from_iter(self.variables().map(|(cell, _)| cell));
        let named = |Whole { name, ty, at, .. }| {
            format!("{name}={}", ty.format_with(at.start, &|at| known(scalars[at]), &|at, ty| text(scalars[at], ty)))
        };
        let is_idle =
            |cell: &CellId| self.bookkeeping.contains(cell) && known(*cell) == Some(self.cells()[*cell].initial);
        self.program()
            .wholes(&scalars)
            .filter(|whole| !scalars[whole.at.clone()].iter().all(is_idle))
            .map(named)
            .collect()
    }

    /// The value of a variable's `cell`, in the model's own notation.
    pub fn format_scalar(&self, cell: CellId, value: i64) -> String {
        let spelt = self.spelling.as_ref().and_then(|spelling| spelling.scalar(cell, value));
        spelt.unwrap_or_else(|| self.program().notation.scalar(&self.cells()[cell].ty, value))
    }

    /// For each location, the edges that end there.
    pub fn entering_edges(&self) -> IndexVec<LocationId, Vec<EdgeId>> {
        let mut entering: IndexVec<LocationId, _> = index_vec![Vec::new(); self.locations.len()];
        for (id, edge) in self.edges.iter_enumerated() {
            entering[edge.target].push(id);
        }
        entering
    }

    /// The locations that edges which `may_be_taken` lead to from an initial one, whatever their guards say.
    pub fn reachable_locations(&self, may_be_taken: impl Fn(EdgeId) -> bool) -> Set<LocationId> {
        let targets = |location: LocationId| {
            let live = self.locations[location].leaving.iter().filter(|&&edge| may_be_taken(edge));
            live.map(|&edge| self.edges[edge].target)
        };
        reachable(self.processes.iter().map(|process| process.initial), targets).into_iter().collect()
    }

    pub fn visible_edges(&self) -> impl Iterator<Item = (EdgeId, &Edge)> {
        self.edges.iter_enumerated().filter(|(_, edge)| !edge.hidden)
    }

    pub fn accesses(&self, edge: EdgeId) -> Accesses {
        Accesses::of(self.edges[edge].code(), self.cells())
    }

    pub fn bound_types(&self, edge: EdgeId) -> Vec<&Type> {
        self.program().types_of(&self.edges[edge].bound)
    }

    /// An action as users write it, such as `money(2)`.
    pub fn format_action(&self, action: ActionId, arguments: &[i64]) -> String {
        let action = &self.program().actions[action];
        if arguments.is_empty() {
            return action.name.clone();
        }
        let values = Vec::from_iter(
            self.program().format_wholes(&action.parameters, arguments).into_iter().map(|(_, text)| text),
        );
        format!("{}({})", action.name, values.join(", "))
    }
}
