//! The limits on input. `docs/limits.md` states each of them.

/// Bytes in a model, observer, config or result file. Logs are streamed and have no such limit.
pub const FILE_BYTES: u64 = 256 << 20;
/// Levels of expressions, statements and types within each other, inlined calls included.
pub const NESTING: usize = 1_000;
/// Scalars in a model: each array element counts.
pub const CELLS: usize = 1_000_000;
pub const INSTANCES: u64 = 10_000;
pub const EDGES: usize = 2_000_000;
/// Operators and operands after calls are inlined and instances made.
pub const EXPRESSION_NODES: usize = 10_000_000;
/// The same for one function. Each level of calls can double its size, and this limit stops that growth early.
pub const FUNCTION_NODES: usize = 1_000_000;
/// The same for the guards of all `else` edges together.
pub const REFUSAL_NODES: usize = 2_000_000;
/// The same for the text of a Lustre program, with the copies that its tuples and arrays make.
pub const LUSTRE_NODES: usize = 2_000_000;
/// Scalars in all instances of a Lustre program's nodes.
pub const LUSTRE_VARIABLES: usize = 200_000;
/// Pairs of a location and an input that `check` examines for being unspecified.
pub const UNSPECIFIED_INPUTS: usize = 100_000;
/// Values of the type of a set's members.
pub const SET_MEMBERS: u64 = 65_536;
/// The `N` of `id[N]`.
pub const OPAQUE_NAMES: i64 = 4096;
/// Iterations of all loops in one guard or update.
pub const LOOP_STEPS: u32 = 1_000_000;
/// Ways in which the receivers of one broadcast can combine.
pub const BROADCAST_COMBINATIONS: u64 = 1_000_000;
/// Conjunctions of clock bounds that one guard comes to, once its `||`s are multiplied out.
pub const CLOCK_ALTERNATIVES: usize = 4_096;
/// Tokens of one observer.
pub const TOKENS: usize = 4_000_000;
/// The items that a measurement discovers by default, however few its tests reach.
pub const DENOMINATOR_ITEMS: usize = 100_000;
/// Parameter values that one rule of an observer may try for one token.
pub const RULE_CANDIDATES: u64 = 4_000_000;
pub const THREADS: usize = 256;
/// An edge with more valuations than this is wide: a search tries only some of them.
pub const NARROW_VALUATIONS: u64 = 4_096;
/// Valuations of one edge's arguments and selected values that are ever tried one by one.
pub const ENUMERATED_VALUES: u64 = 1 << 24;
/// Bytes in one line of a trace.
pub const LINE_BYTES: usize = 1 << 20;
/// Tests that have begun and not ended, in all traces together.
pub const OPEN_TESTS: usize = 1_000_000;
/// Runs of the model that explain one test at one moment.
pub const RUNS: usize = 250_000;
/// Events of a test with ports that may wait at once for their place in the order.
pub const UNORDERED_EVENTS: usize = 128;
/// Calls of one test that wait for an answer at once.
pub const OPEN_CALLS: usize = 1_024;
/// Answers for which the search for an order of calls can go back.
pub const STAGES_OF_CALLS: usize = 2_048;
/// Connections that `monitor --listen` serves at once.
pub const CLIENTS: usize = 1_000;
/// Transitions that `synthesize` explores for one test case.
pub const TEST_CASE_TRANSITIONS: usize = 200_000;
/// Transitions that `synthesize --complete` and `audit` explore.
pub const TEST_GRAPH_TRANSITIONS: usize = 1_000_000;
/// Values that `audit` tries for the arguments that one expected output leaves open.
pub const PATTERN_VALUES: usize = 100_000;
/// Behaviours of one edge, for one criterion.
pub const PATHS: usize = 2_000;
pub const CLOCKS: u32 = 2_000;
/// Unfoldings of one scenario: as it is written, and again once tags have told them apart.
pub const UNFOLDINGS: usize = 5_000;
/// Inputs and predicates in one unfolding.
pub const UNFOLDING_LENGTH: usize = 200;
/// Inputs and predicates in all unfoldings of a scenario. A prefix that several share counts once.
pub const SCENARIO_POINTS: usize = 20_000;
pub const FAULTS: usize = 4_000_000;
/// Edges with changed code, in all faults together.
pub const FAULTY_EDGES: usize = 2_000_000;
/// States that a faulty system, or the model beside it, may pass in answer to one input or wait.
pub const FAULT_RUNS: usize = 20_000;
/// Steps that are tried to find where the machine of a refined output cannot finish.
pub const REFINEMENT_STEPS: u64 = 1 << 18;
/// Steps of a larger machine, for one output, in loops that are not sure to end.
pub const REFINEMENT_TURNS: i64 = 1_000;
/// Outputs that one loop sends in a step, from the first refined one on.
pub const QUEUED_OUTPUTS: usize = 32;
/// Steps in all the walks of a statistical suite.
pub const RANDOM_STEPS: u64 = 2_000_000;
/// States of a model that is unfolded for a complete suite.
pub const UNFOLDED_STATES: usize = 100_000;
pub const UNFOLDED_TRANSITIONS: usize = 1_000_000;
/// States of that model once it is minimised.
pub const MINIMISED_STATES: usize = 1_000;
/// Steps in a complete suite.
pub const COMPLETE_STEPS: u64 = 2_000_000;
