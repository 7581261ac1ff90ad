//! How traces spell names, and when two spellings are the same name.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LetterCase {
    #[default]
    Matters,
    Ignored,
}

/// `name` in Unicode's form NFC. Systems differ in whether they write `é` as one character or as two.
pub fn composed(name: &str) -> Cow<'_, str> {
    if name.is_ascii() || is_nfc(name) { name.into() } else { name.nfc().collect::<String>().into() }
}

pub fn is_same(ours: &str, theirs: &str, case: LetterCase) -> bool {
    if ours.is_ascii() && theirs.is_ascii() {
        return ours == theirs || (case == LetterCase::Ignored && ours.eq_ignore_ascii_case(theirs));
    }
    let (ours, theirs) = (composed(ours), composed(theirs));
    ours == theirs || (case == LetterCase::Ignored && ours.to_lowercase() == theirs.to_lowercase())
}

/// The position of `wanted` among `names`, or else that of the only name which is another spelling of it.
pub fn find<'a>(names: impl Iterator<Item = &'a str>, wanted: &str, case: LetterCase) -> Option<usize> {
    let names: Vec<&str> = names.collect();
    if let Some(exact) = names.iter().position(|name| *name == wanted) {
        return Some(exact);
    }
    let mut alike = (0..names.len()).filter(|&position| is_same(names[position], wanted, case));
    alike.next().filter(|_| alike.next().is_none())
}

/// `name` in lower case, without punctuation or a part in brackets: `triesleft`, for `tries_left`, `triesLeft` or
/// `Tries left (max 3)`.
pub fn normalised(name: &str) -> String {
    let without_remark = name.split(['(', '[']).next().unwrap_or(name);
    composed(without_remark).chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether the two have the same letters and digits in the same order, as `tries_left` and `triesLeft` do.
pub fn has_same_letters(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(one).eq(letters(other))
}

/// Whether `part`, which is not empty, is within `name`, in any case of its ASCII letters.
#[inline]
pub fn has_part(name: &str, part: &str) -> bool {
    name.as_bytes().windows(part.len().max(1)).any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
}

/// `ms`, for `Time (ms)` or `time [ms]`.
pub fn parenthesised(name: &str) -> Option<&str> {
    Some(name.split_once(['(', '['])?.1.trim_end_matches([')', ']']).trim())
}

/// Whether one of two names is probably a misspelling of the other.
pub fn is_typo(one: &str, other: &str) -> bool {
    /// Shorter names, such as `id` and `uid`, are alike on purpose.
    const MIN_CHARS: usize = 4;
    /// Shorter names, such as `code` and `mode`, have one letter changed on purpose.
    const MIN_CHARS_FOR_A_WRONG_LETTER: usize = 5;
    let (one, other) = (normalised(one), normalised(other));
    let lengths = [one.chars().count(), other.chars().count()];
    let has_a_wrong_letter = lengths[0] == lengths[1] && strsim::levenshtein(&one, &other) == 1;
    let shortest = if has_a_wrong_letter { MIN_CHARS_FOR_A_WRONG_LETTER } else { MIN_CHARS };
    // Numbered names are alike on purpose too.
    let differ_in_letters = one.replace(char::is_numeric, "") != other.replace(char::is_numeric, "");
    lengths[0].max(lengths[1]) >= shortest && differ_in_letters && strsim::osa_distance(&one, &other) == 1
}

/// `money(2)`, or `prompt` where there are no arguments.
pub fn call(action: &str, arguments: &[String]) -> String {
    if arguments.is_empty() { action.to_owned() } else { format!("{action}({})", arguments.join(", ")) }
}
