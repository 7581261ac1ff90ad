//! A temporary folder in which to run the command.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

pub struct Workspace(tempfile::TempDir);

impl Workspace {
    /// With these files, by name and text.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let workspace = Workspace(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| workspace.write(name, text));
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn ending_with(&self, status: i32, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_obscov"));
        let output = command.args(arguments.split(' ')).current_dir(self.0.path()).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "obscov {arguments}: {output:?}");
        output
    }

    /// The standard output of a command that must succeed.
    pub fn run(&self, arguments: &str) -> String {
        String::from_utf8(self.ending_with(0, arguments).stdout).unwrap()
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap()
    }

    /// The command must end with `status`, and say each of `words`.
    pub fn fails(&self, status: i32, arguments: &str, words: &[&str]) {
        let Output { stdout, stderr, .. } = self.ending_with(status, arguments);
        let said = String::from_utf8([stdout, stderr].concat()).unwrap();
        words.iter().for_each(|word| assert!(said.contains(word), "`{word}` is not in:\n{said}"));
    }
}

/// The names of the items that have `status`.
pub fn items<'a>(result: &'a Value, status: &str) -> Vec<&'a str> {
    let all =
        result["criteria"].as_array().unwrap().iter().flat_map(|criterion| criterion["items"].as_array().unwrap());
    all.filter(|item| item["status"] == status).map(|item| item["name"].as_str().unwrap()).collect()
}
