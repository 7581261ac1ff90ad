//! Typed indices, so that an edge's number cannot be mistaken for a location's.

/// Declares an index type. It fits an `IndexVec` or `IndexSlice` of that type, and no other list.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            #[inline]
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl index_vec::Idx for $name {
            #[inline]
            fn from_usize(index: usize) -> Self {
                index.into()
            }

            #[inline]
            fn index(self) -> usize {
                $name::index(self)
            }
        }
    };
}
pub(crate) use index_type;
