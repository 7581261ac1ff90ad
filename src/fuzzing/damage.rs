//! Reads the files of `tests/samples`, and randomly damaged copies of the valid ones.

use std::fs;
use std::path::{Path, PathBuf};

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::base::Random;

struct Sample {
    /// The name of its folder.
    reader: String,
    path: PathBuf,
}

impl Sample {
    /// The others are what fuzzing found.
    fn is_valid(&self) -> bool {
        self.path.file_name().unwrap().to_string_lossy().starts_with("valid")
    }
}

fn samples() -> Vec<Sample> {
    let entries = |folder: &Path| folder.read_dir().unwrap().map(Result::unwrap);
    let mut samples = Vec::new();
    for folder in entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples")) {
        let reader = folder.file_name().into_string().unwrap();
        samples.extend(entries(&folder.path()).map(|file| Sample { reader: reader.clone(), path: file.path() }));
    }
    samples
}

/// `text` with a few pieces dropped, repeated or put in.
fn damaged(text: &str, random: &mut Random) -> String {
    const PIECES: [&str; 16] =
        ["\"", "'", "\\", "é", "\n", "(", ")", "[", "{", "<", "-", "0", "..", "99999999999999999999", "&#", "/*"];
    let mut characters: Vec<char> = text.chars().collect();
    for _ in 0..random.random_range(1..=2) {
        let start = random.random_range(0..=characters.len());
        let end = characters.len().min(start + random.random_range(0..8));
        let replacement: Vec<char> = match random.random_range(0..3) {
            0 => Vec::new(),
            1 => characters[start..end].repeat(2),
            _ => PIECES.choose(random).unwrap().chars().collect(),
        };
        characters.splice(start..end, replacement);
    }
    characters.into_iter().collect()
}

#[test]
fn each_sample_is_accepted_or_refused_as_its_name_says() {
    for Sample { reader, path } in samples() {
        println!("{}", path.display());
        let is_to_be_refused = path.file_name().unwrap().to_string_lossy().starts_with("refused");
        match super::read(&reader, &fs::read(&path).unwrap()) {
            Ok(()) => assert!(!is_to_be_refused),
            // The jobs are cut short, and how far they get depends on the machine.
            Err(error) => assert!(is_to_be_refused || error.message().contains("time limit"), "{error}"),
        }
    }
}

#[test]
fn a_damaged_file_is_read_or_refused_without_a_panic() {
    let cases: u64 = std::env::var("OBSCOV_CASES").map_or(50, |count| count.parse().unwrap());
    let mut refusals = 0;
    for sample in samples().into_iter().filter(Sample::is_valid) {
        let valid = fs::read_to_string(&sample.path).unwrap();
        for seed in 0..cases {
            let text = damaged(&valid, &mut Random::seed_from_u64(seed));
            let outcome = std::panic::catch_unwind(|| super::read(&sample.reader, text.as_bytes()));
            let read = outcome.unwrap_or_else(|_| panic!("{}, seed {seed}:\n{text}", sample.reader));
            refusals += u64::from(read.is_err());
        }
    }
    assert!(refusals > cases);
}
