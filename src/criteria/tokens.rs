//! Tokens, their numbers, and sets of them as bitvectors.

use std::sync::{Mutex, MutexGuard};

use smallvec::SmallVec;

use crate::base::ids::index_type;
use crate::base::{OrderedSet, limits};

index_type!(ObserverLocationId);
index_type!(
    /// An accepting token.
    ItemId
);
index_type!(
    /// A token that some rule leaves, and that therefore has a bit.
    LiveId
);

impl ObserverLocationId {
    /// All criteria share one `start`.
    pub const START: ObserverLocationId = ObserverLocationId(0);
}

impl LiveId {
    pub const START: LiveId = LiveId(0);

    pub fn new(block: u32, bit: u32) -> Self {
        LiveId(block * u64::BITS + bit)
    }

    pub fn block(self) -> u32 {
        self.0 / u64::BITS
    }

    pub fn bit(self) -> u32 {
        self.0 % u64::BITS
    }

    pub fn mask(self) -> u64 {
        1 << self.bit()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token {
    pub location: ObserverLocationId,
    pub arguments: SmallVec<[i64; 3]>,
}

impl Token {
    /// The token at a location that has no arguments.
    pub fn bare(location: ObserverLocationId) -> Self {
        Token { location, arguments: SmallVec::new() }
    }
}

/// Numbers tokens: first those that were listed from the model's text, and then those that runs discover.
#[derive(Default)]
pub struct TokenTable {
    pub listed: OrderedSet<Token>,
    discovered: Mutex<OrderedSet<Token>>,
}

impl TokenTable {
    /// The token's number, which it is given if it is new. `None` if it is new and the table is full.
    pub fn number(&self, token: &Token) -> Option<u32> {
        if let Some(number) = self.listed.get_index_of(token) {
            return Some(number as u32);
        }
        let mut discovered = self.discovered();
        let number = match discovered.get_index_of(token) {
            None if discovered.len() >= limits::TOKENS => return None,
            None => discovered.insert_full(token.clone()).0,
            Some(number) => number,
        };
        Some((self.listed.len() + number) as u32)
    }

    pub fn token(&self, number: u32) -> Token {
        match self.listed.get_index(number as usize) {
            Some(token) => token.clone(),
            None => self.discovered()[number as usize - self.listed.len()].clone(),
        }
    }

    pub fn location(&self, number: u32) -> ObserverLocationId {
        self.listed.get_index(number as usize).map_or_else(|| self.token(number).location, |token| token.location)
    }

    pub fn count(&self) -> usize {
        self.listed.len() + self.discovered().len()
    }

    pub fn is_full(&self) -> bool {
        self.discovered().len() >= limits::TOKENS
    }

    fn discovered(&self) -> MutexGuard<'_, OrderedSet<Token>> {
        self.discovered.lock().expect("no holder panics")
    }
}

/// A bitvector of live tokens that stores only its words that are not zero, each with its block's number.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TokenSet(SmallVec<[(u32, u64); 1]>);

impl TokenSet {
    pub fn of(token: LiveId) -> Self {
        TokenSet([(token.block(), token.mask())].into())
    }

    pub fn add(&mut self, block: u32, bits: u64) {
        match self.0.binary_search_by_key(&block, |&(block, _)| block) {
            Ok(position) => self.0[position].1 |= bits,
            Err(position) if bits != 0 => self.0.insert(position, (block, bits)),
            Err(_) => {}
        }
    }

    pub fn blocks(&self) -> &[(u32, u64)] {
        &self.0
    }

    pub fn contains(&self, token: LiveId) -> bool {
        self.0.iter().any(|&(block, bits)| block == token.block() && bits & token.mask() != 0)
    }

    pub fn iter(&self) -> impl Iterator<Item = LiveId> {
        self.0.iter().flat_map(|&(block, bits)| ones(bits).map(move |bit| LiveId::new(block, bit)))
    }
}

impl FromIterator<LiveId> for TokenSet {
    fn from_iter<I: IntoIterator<Item = LiveId>>(tokens: I) -> Self {
        let mut set = TokenSet::default();
        tokens.into_iter().for_each(|token| set.add(token.block(), token.mask()));
        set
    }
}

/// The positions of the bits that are set.
pub fn ones(mut bits: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(lowest)
    })
}
