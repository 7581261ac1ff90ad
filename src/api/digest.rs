//! Tells one model, or one observer, from another, so that only results about the same are merged.
//!
//! A digest is of the text and not of the checked code, which another version of obscov may lay out differently.

use std::collections::BTreeSet;

use super::result::ModelSummary;
use crate::base::Map;
use crate::base::source::SourceFile;
use crate::conform::drive::suite_file::Script;
use crate::criteria::built_in::BUILT_IN;
use crate::formats::Loaded;

impl ModelSummary {
    pub(crate) fn of(Loaded { model, provenance }: &Loaded) -> ModelSummary {
        let spans = model.locations.iter().map(|location| &location.span);
        let files: Map<&str, &SourceFile> = spans.map(|span| (span.file_name(), &**span.file())).collect();
        let mut parts: BTreeSet<String> = files.values().map(|file| digest(&file.text)).collect();

        // `--start-at` and `--system` change the model without changing its text.
        for process in &model.processes {
            let initial = &model.locations[process.initial];
            parts.insert(format!("initial {}", initial.name));
            parts.extend(initial.leaving.iter().map(|&edge| format!("first {}", model.edges[edge].name)));
        }
        parts.extend(model.environment.iter().map(|&process| format!("outside {}", model.processes[process].name)));
        parts.extend(provenance.files.iter().map(|file| digest(&file.text)));
        parts.extend(provenance.options.iter().cloned());

        let file = model.locations[0].span.file_name().to_owned();
        ModelSummary { file, digest: digest(&Vec::from_iter(parts).join(";")) }
    }
}

/// The digest of a user's observer. A built-in one has none: it means the same in every version, however it is worded.
pub fn of_observer(file: &SourceFile) -> Option<String> {
    let own = digest(&file.text);
    let is_built_in = BUILT_IN.iter().any(|(name, text)| *name == file.stem() && digest(text) == own);
    (!is_built_in).then_some(own)
}

/// A short digest of a usage profile, for the names of the walks that are drawn from it.
pub fn of_profile(file: &SourceFile) -> u32 {
    (hash(&file.text) >> u32::BITS) as u32
}

/// A short digest of a suite's tests, so that only its own shards count as its parts.
pub fn of_suite(scripts: &[Script]) -> u32 {
    let lines =
        scripts.iter().flat_map(|own| own.observations.iter().map(|line| line.text.as_str()).chain([&*own.name]));
    (hash(&Vec::from_iter(lines).join(";")) >> u32::BITS) as u32
}

fn digest(text: &str) -> String {
    format!("{:016x}", hash(text))
}

/// FNV-1a of all but the white space. Stored results must keep matching, so this is not the hash maps' function, which
/// may be replaced.
fn hash(text: &str) -> u64 {
    const OFFSET_BASIS: u64 = 0xCBF2_9CE4_8422_2325;
    const PRIME: u64 = 0x0100_0000_01B3;
    let bytes = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
    bytes.fold(OFFSET_BASIS, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME))
}
