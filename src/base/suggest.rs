//! "Did you mean".

/// The candidate that `typed` is most likely a slip for, if any is near.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let length = typed.chars().count();
    let tolerance = (length / 3).clamp(1, 4);
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let lacks_only_the_process = candidate.rsplit_once('.').is_some_and(|(_, name)| name == typed);
        if lacks_only_the_process {
            1
        } else if candidate.chars().count().abs_diff(length) > tolerance {
            usize::MAX
        } else {
            strsim::osa_distance(&typed, &candidate)
        }
    };
    let scored = candidates.into_iter().map(|candidate| (distance(candidate), candidate));
    let near = scored.filter(|&(distance, _)| distance <= tolerance && distance < length);
    near.min().map(|(_, candidate)| candidate)
}

/// A hint for a name that is not among `candidates`: the nearest one, or else the first few.
pub fn hint<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    const LISTED: usize = 12;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    if let Some(name) = nearest(typed, candidates.iter().copied()) {
        return Some(format!("did you mean `{name}`?"));
    }
    match candidates.len() {
        0 => None,
        1..=LISTED => Some(format!("the choices are {}", candidates.join(", "))),
        _ => Some(format!("the choices are {}, ...", candidates[..LISTED].join(", "))),
    }
}
