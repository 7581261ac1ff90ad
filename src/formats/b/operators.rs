//! B's operators: how each is written, how tightly it binds, and its type.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Implies,
    And,
    Or,
    Equivalent,
    Not,
    Truth(bool),
    Equal,
    NotEqual,
    Member,
    NotMember,
    Subset {
        is_strict: bool,
        is_negated: bool,
    },
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Bool,
    Boolean(bool),
    Conditional,

    Add,
    /// Also the difference of sets, as `Multiply` is also their product.
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
    Negate,
    Successor,
    Predecessor,
    MaxInt,
    MinInt,
    Min,
    Max,
    Card,

    Pair,
    Extension,
    Range,
    Numbers(Numbers),
    Booleans,
    Strings,
    Subsets {
        is_nonempty: bool,
        is_finite: bool,
    },
    Union,
    Intersection,
    UnionOfAll,
    IntersectionOfAll,

    Relations(Arrow),
    Domain,
    Codomain,
    Inverse,
    Image,
    Apply,
    Identity,
    Projection(usize),
    Composition,
    DirectProduct,
    ParallelProduct,
    Override,
    /// The side that is restricted, and whether members of the set are kept.
    Restriction {
        side: usize,
        keeps: bool,
    },
    Closure,
    TransitiveClosure,
    Iterate,
    ToFunction,
    ToRelation,

    Sequence,
    Sequences {
        is_nonempty: bool,
        is_injective: bool,
    },
    Permutations,
    Size,
    First,
    Last,
    Front,
    Tail,
    Reverse,
    Concatenate,
    ConcatenateAll,
    Prepend,
    Append,
    Take,
    Drop,
}

/// A named set of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbers {
    pub least: Option<i64>,
    /// Whether it ends at `MININT` and `MAXINT`.
    pub is_implementable: bool,
}

/// What the members of a set of relations have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrow {
    pub is_function: bool,
    pub is_total: bool,
    pub is_injective: bool,
    pub is_surjective: bool,
}

const fn arrow(letters: &[u8; 4]) -> Op {
    let [function, total, injective, surjective] = *letters;
    Op::Relations(Arrow {
        is_function: function == b'f',
        is_total: total == b't',
        is_injective: injective == b'i',
        is_surjective: surjective == b's',
    })
}

/// `;` and `||` bind less tightly than this, and are operators only within brackets.
pub const UNBRACKETED: u8 = 30;
pub const POWER: u8 = 200;
pub const PREFIX: u8 = 210;

/// `g ∘ f` is `(f ; g)`. It has no spelling in ASCII.
pub const BACKWARD_COMPOSITION: &str = "∘";

/// One spelling of each operator that `infix` and `function` know.
pub const INFIXES: &str = "; || => & or <=> = /= : /: <: <<: /<: /<<: < <= > >= <-> <<-> <->> <<->> +-> --> >+> >-> \
    +->> -->> >+>> >->> \\/ /\\ <+ >< <| <<| |> |>> ^ -> <- /|\\ \\|/ |-> .. + - * / mod **";
pub const FUNCTIONS: &str = "not bool min max card POW POW1 union inter dom ran id prj1 prj2 closure closure1 iterate \
    FIN FIN1 fnc rel seq seq1 iseq iseq1 perm size first last front tail rev conc";

/// The operator that `text` spells between two operands, with its priority. A higher one binds more tightly.
pub fn infix(text: &str) -> Option<(Op, u8)> {
    Some(match text {
        ";" => (Op::Composition, 20),
        "||" => (Op::ParallelProduct, 20),
        "=>" => (Op::Implies, UNBRACKETED),
        "&" => (Op::And, 40),
        "or" => (Op::Or, 40),
        "<=>" => (Op::Equivalent, 50),
        "=" => (Op::Equal, 60),
        "/=" => (Op::NotEqual, 60),
        ":" => (Op::Member, 60),
        "/:" => (Op::NotMember, 60),
        "<:" | "<<:" | "/<:" | "/<<:" => {
            (Op::Subset { is_strict: text.contains("<<"), is_negated: text.starts_with('/') }, 60)
        }
        "<" => (Op::Less, 60),
        "<=" => (Op::LessOrEqual, 60),
        ">" => (Op::Greater, 60),
        ">=" => (Op::GreaterOrEqual, 60),
        "<->" => (arrow(b"----"), 125),
        "<<->" => (arrow(b"-t--"), 125),
        "<->>" => (arrow(b"---s"), 125),
        "<<->>" => (arrow(b"-t-s"), 125),
        "+->" => (arrow(b"f---"), 125),
        "-->" => (arrow(b"ft--"), 125),
        ">+>" => (arrow(b"f-i-"), 125),
        ">->" => (arrow(b"fti-"), 125),
        "+->>" => (arrow(b"f--s"), 125),
        "-->>" => (arrow(b"ft-s"), 125),
        ">+>>" => (arrow(b"f-is"), 125),
        ">->>" => (arrow(b"ftis"), 125),
        "\\/" => (Op::Union, 160),
        "/\\" => (Op::Intersection, 160),
        BACKWARD_COMPOSITION => (Op::Composition, 160),
        "<+" => (Op::Override, 160),
        "><" => (Op::DirectProduct, 160),
        "<|" | "<<|" => (Op::Restriction { side: 0, keeps: text == "<|" }, 160),
        "|>" | "|>>" => (Op::Restriction { side: 1, keeps: text == "|>" }, 160),
        "^" => (Op::Concatenate, 160),
        "->" => (Op::Prepend, 160),
        "<-" => (Op::Append, 160),
        "/|\\" => (Op::Take, 160),
        "\\|/" => (Op::Drop, 160),
        "|->" => (Op::Pair, 160),
        ".." => (Op::Range, 170),
        "+" => (Op::Add, 180),
        "-" | "\\" => (Op::Subtract, 180),
        "*" => (Op::Multiply, 190),
        "/" => (Op::Divide, 190),
        "mod" => (Op::Modulo, 190),
        "**" => (Op::Power, POWER),
        _ => return None,
    })
}

/// The operator that is written as `word(...)`.
pub fn function(word: &str) -> Option<Op> {
    Some(match word {
        "not" => Op::Not,
        "bool" => Op::Bool,
        "min" => Op::Min,
        "max" => Op::Max,
        "card" => Op::Card,
        "POW" | "FIN" | "POW1" | "FIN1" => {
            Op::Subsets { is_nonempty: word.ends_with('1'), is_finite: word.starts_with('F') }
        }
        "union" => Op::UnionOfAll,
        "inter" => Op::IntersectionOfAll,
        "dom" => Op::Domain,
        "ran" => Op::Codomain,
        "id" => Op::Identity,
        "prj1" => Op::Projection(0),
        "prj2" => Op::Projection(1),
        "closure" => Op::Closure,
        "closure1" => Op::TransitiveClosure,
        "iterate" => Op::Iterate,
        "fnc" => Op::ToFunction,
        "rel" => Op::ToRelation,
        "seq" | "seq1" | "iseq" | "iseq1" => {
            Op::Sequences { is_nonempty: word.ends_with('1'), is_injective: word.starts_with('i') }
        }
        "perm" => Op::Permutations,
        "size" => Op::Size,
        "first" => Op::First,
        "last" => Op::Last,
        "front" => Op::Front,
        "tail" => Op::Tail,
        "rev" => Op::Reverse,
        "conc" => Op::ConcatenateAll,
        _ => return None,
    })
}

/// The operator that is written as `word` alone.
pub fn constant(word: &str) -> Option<Op> {
    let numbers = |least| Op::Numbers(Numbers { least, is_implementable: word.len() <= "NAT1".len() });
    Some(match word {
        "TRUE" | "FALSE" => Op::Boolean(word == "TRUE"),
        "btrue" | "bfalse" => Op::Truth(word == "btrue"),
        "BOOL" => Op::Booleans,
        "STRING" => Op::Strings,
        "MAXINT" => Op::MaxInt,
        "MININT" => Op::MinInt,
        "succ" => Op::Successor,
        "pred" => Op::Predecessor,
        "INT" | "INTEGER" => numbers(None),
        "NAT" | "NATURAL" => numbers(Some(0)),
        "NAT1" | "NATURAL1" => numbers(Some(1)),
        _ => return None,
    })
}

impl Op {
    /// Whether it is ill-defined for some operands, as an operator on sequences is for any other relation.
    pub fn is_partial(self) -> bool {
        use Op::{Apply, Divide, IntersectionOfAll, Iterate, Max, Min, Modulo, Power};
        matches!(self, Apply | Divide | IntersectionOfAll | Iterate | Max | Min | Modulo | Power)
            || self.signature().split(' ').rev().skip(1).any(|operand| operand.starts_with('Q'))
    }

    /// The types of the operands and then of the result, in prefix form. `?` is a predicate, `Z` an integer, `B` a
    /// truth value and `T` a string. `P` makes a set, `*` a pair, `R` a relation and `Q` a sequence. Small letters
    /// stand for any type, and `...` repeats the operand.
    pub fn signature(self) -> &'static str {
        match self {
            Op::Implies | Op::Equivalent => "? ? ?",
            Op::And | Op::Or => "?... ?",
            Op::Not => "? ?",
            Op::Truth(_) => "?",
            Op::Equal | Op::NotEqual => "a a ?",
            Op::Member | Op::NotMember => "a Pa ?",
            Op::Subset { .. } => "Pa Pa ?",
            Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual => "Z Z ?",
            Op::Bool => "? B",
            Op::Boolean(_) => "B",
            Op::Conditional => "? a a a",
            Op::Add | Op::Divide | Op::Modulo | Op::Power => "Z Z Z",
            Op::Subtract => "a a a",
            Op::Multiply => "a b c",
            Op::Negate => "Z Z",
            Op::Successor | Op::Predecessor => "RZZ",
            Op::MaxInt | Op::MinInt => "Z",
            Op::Min | Op::Max => "PZ Z",
            Op::Card => "Pa Z",
            Op::Pair => "a b *ab",
            Op::Extension => "a... Pa",
            Op::Range => "Z Z PZ",
            Op::Numbers(_) => "PZ",
            Op::Booleans => "PB",
            Op::Strings => "PT",
            Op::Subsets { .. } => "Pa PPa",
            Op::Union | Op::Intersection => "Pa Pa Pa",
            Op::UnionOfAll | Op::IntersectionOfAll => "PPa Pa",
            Op::Relations(_) => "Pa Pb PRab",
            Op::Domain => "Rab Pa",
            Op::Codomain => "Rab Pb",
            Op::Inverse => "Rab Rba",
            Op::Image => "Rab Pa Pb",
            Op::Apply => "Rab a b",
            Op::Identity => "Pa Raa",
            Op::Projection(0) => "Pa Pb R*aba",
            Op::Projection(_) => "Pa Pb R*abb",
            Op::Composition => "Rab Rbc Rac",
            Op::DirectProduct => "Rab Rac Ra*bc",
            Op::ParallelProduct => "Rab Rcd R*ac*bd",
            Op::Override => "Rab Rab Rab",
            Op::Restriction { side: 0, .. } => "Pa Rab Rab",
            Op::Restriction { .. } => "Rab Pb Rab",
            Op::Closure | Op::TransitiveClosure => "Raa Raa",
            Op::Iterate => "Raa Z Raa",
            Op::ToFunction => "Rab RaPb",
            Op::ToRelation => "RaPb Rab",
            Op::Sequence => "a... Qa",
            Op::Sequences { .. } | Op::Permutations => "Pa PQa",
            Op::Size => "Qa Z",
            Op::First | Op::Last => "Qa a",
            Op::Front | Op::Tail | Op::Reverse => "Qa Qa",
            Op::Concatenate => "Qa Qa Qa",
            Op::ConcatenateAll => "QQa Qa",
            Op::Prepend => "a Qa Qa",
            Op::Append => "Qa a Qa",
            Op::Take | Op::Drop => "Qa Z Qa",
        }
    }
}
