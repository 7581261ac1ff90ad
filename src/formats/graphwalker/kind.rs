//! The kinds of JavaScript's values.

/// `Undefined`, `Null` and `NaN` have one value each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Undefined,
    Null,
    NaN,
    Bool,
    String,
    Integer,
}

impl Kind {
    pub const ALL: [Kind; 6] = [Kind::Undefined, Kind::Null, Kind::NaN, Kind::Bool, Kind::String, Kind::Integer];

    pub fn has_values(self) -> bool {
        self >= Kind::Bool
    }

    /// Whether this is `undefined` or `null`, which `==` takes for equal.
    pub fn is_absent(self) -> bool {
        self <= Kind::Null
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Undefined => "undefined",
            Kind::Null => "null",
            Kind::NaN => "NaN",
            Kind::Bool => "boolean",
            Kind::String => "string",
            Kind::Integer => "number",
        }
    }

    /// Some value of this kind, if JSON has one.
    pub fn sample(self) -> Option<serde_json::Value> {
        match self {
            Kind::Undefined | Kind::NaN => None,
            Kind::Null => Some(serde_json::Value::Null),
            Kind::Bool => Some(false.into()),
            Kind::String => Some("".into()),
            Kind::Integer => Some(0.into()),
        }
    }

    /// What `typeof` gives.
    pub fn type_name(self) -> &'static str {
        match self {
            Kind::Null => "object",
            Kind::NaN => "number",
            other => other.name(),
        }
    }
}
