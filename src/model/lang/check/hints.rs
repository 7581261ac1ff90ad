//! What to write in place of a form that other languages have.

/// Help for the text of a type that could not be read.
pub fn type_hint(text: &str) -> Option<String> {
    let word = text.trim().split(|next: char| !next.is_alphanumeric()).next()?.to_lowercase();
    let hint = match word.as_str() {
        "map" | "dict" | "hashmap" | "dictionary" | "table" => "a map is `array[Key] of optional Value`",
        "string" | "str" | "text" | "char" | "uuid" => {
            "list the strings that matter, as in [\"alice\", \"bob\"], or write `id[N]` for names that the system picks"
        }
        "queue" | "stack" | "deque" | "vec" | "vector" | "seq" | "sequence" | "list" | "fifo" => {
            "write `list[N] of T`, where N is the most values that it holds"
        }
        "option" | "optional" | "maybe" | "nullable" => "write `optional T`",
        "set" | "hashset" => "write `set of T`",
        "array" => "write `array[N] of T`, or `array[Index] of T`",
        "float" | "real" | "decimal" => "count in whole units, such as cents: \"0..10000\"",
        "integer" | "number" | "uint" | "nat" => "write a range, such as \"0..9\"",
        "boolean" => "write `bool`",
        "enum" => "list the literals, as in [\"tea\", \"coffee\"]",
        "tuple" | "pair" | "record" | "object" => "write `struct { T first; U second; }`",
        _ if text.trim_end().ends_with('?') => "write `optional T`",
        _ if word.is_empty() && text.trim_start().starts_with('[') => "a list of values stands outside the quotes",
        _ => return None,
    };
    Some(hint.to_owned())
}

/// Help for a function, a method or a field that the language lacks.
pub(super) fn function_hint(name: &str) -> Option<String> {
    let hint = match name {
        "push" | "append" | "push_back" | "enqueue" | "add" => "`push(q, x)` adds to a list, and `s |= {x}` to a set",
        "pop" | "pop_front" | "pop_back" | "dequeue" | "shift" | "remove" | "delete" => {
            "`remove(q, i)` takes `q[i]` out of a list, and `s -= {x}` a member out of a set"
        }
        "len" | "length" | "size" | "count" | "is_empty" | "empty" => {
            "`len(q)` is a list's length, and `card(s)` a set's"
        }
        "contains" | "has" | "includes" => "write `x in q`",
        "head" | "first" | "front" | "last" | "back" | "top" | "peek" => "write `q[0]` or `q[len(q) - 1]`",
        "insert" | "prepend" | "push_front" | "concat" | "extend" => "`+` joins lists, as in `q = [x] + q`",
        "clear" => "write `q = []` or `s = {}`",
        _ => return None,
    };
    Some(hint.to_owned())
}
