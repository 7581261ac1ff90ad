//! How a set of steps, states or runs relates to the model's own.

use crate::base::error::Error;

/// Whether a set is exact or an approximation. Only what is real may become a test or a pass, and only what is complete
/// may become a proof or a failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Precision {
    #[default]
    Exact,
    /// An under-approximation: all members are real, but some may be missing.
    Fewer,
    /// An over-approximation: no member is missing, but some may be spurious.
    More,
    /// Some members may be missing and some may be spurious.
    Mixed,
}

impl Precision {
    pub fn is_real(self) -> bool {
        matches!(self, Precision::Exact | Precision::Fewer)
    }

    pub fn is_complete(self) -> bool {
        matches!(self, Precision::Exact | Precision::More)
    }

    /// The precision that is left after a `further` approximation.
    pub fn combined(self, further: Precision) -> Precision {
        match (self, further) {
            (Precision::Exact, other) | (other, Precision::Exact) => other,
            _ if self == further => self,
            _ => Precision::Mixed,
        }
    }

    /// Whether `error`, met among steps of this precision, may be one that no run of the model meets.
    pub fn may_be_spurious(self, error: &Error) -> bool {
        !self.is_real() && !error.is_limit()
    }
}
