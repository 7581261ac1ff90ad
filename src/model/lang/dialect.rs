//! The two forms of the language.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Native,
    /// UPPAAL's own, in which the words that obscov adds are ordinary names. A plain `int` variable has 16 bits, any
    /// number can be stored in a `bool`, `<<` drops the bits that do not fit, and a statement may do nothing.
    Uppaal,
}
