//! Runs the binary as a user would, in a scratch copy of the files that the repository ships.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Folder(tempfile::tempdir().unwrap());
        for name in ["efsm", "observers", "configs", "profiles", "examples", "templates"] {
            let shipped = Path::new(ROOT).join(name);
            if shipped.is_dir() {
                copy(&shipped, &folder.path(name));
            }
        }
        folder
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = Folder::new();
        folder.write(name, content);
        folder
    }

    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let folder = Folder::new();
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `arguments` are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        // Many random cases go faster with a release build.
        let binary = std::env::var("OBSCOV").unwrap_or(env!("CARGO_BIN_EXE_obscov").into());
        let mut command = Command::new(binary);
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path()).env("NO_COLOR", "1");
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// The result of a command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).exits(0).json()
    }
}

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        fs::copy(from, to).unwrap();
        return;
    }
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        copy(&entry.path(), &to.join(entry.file_name()));
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(self.stdout.contains(part) || self.stderr.contains(part), "no `{part}` in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:#?}"))
    }

    #[track_caller]
    pub fn verdicts(&self) -> Vec<String> {
        self.json()["tests"].as_array().unwrap().iter().map(|test| test["verdict"].as_str().unwrap().into()).collect()
    }

    /// The first criterion's items that have `status`, sorted.
    #[track_caller]
    pub fn items(&self, status: &str) -> Vec<String> {
        let result = self.json();
        let items = result["criteria"][0]["items"].as_array().unwrap().iter().filter(|item| item["status"] == status);
        let mut names: Vec<String> = items.map(|item| item["name"].as_str().unwrap().into()).collect();
        names.sort();
        names
    }
}

/// The names of the items of all criteria that have `status`, in the result's order.
pub fn items<'a>(result: &'a Value, status: &str) -> Vec<&'a str> {
    let criteria = result["criteria"].as_array().unwrap();
    let all = criteria.iter().flat_map(|criterion| criterion["items"].as_array().unwrap());
    all.filter(|item| item["status"] == status).map(|item| item["name"].as_str().unwrap()).collect()
}

/// Logs for `efsm/drinks.toml`.
/// The data that an HTML page holds for its script.
pub fn page_data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"<script id="data" type="application/json">"#).expect("the page has data");
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

pub const TEA: &str = r#"{"test":"tea","input":"money","args":{"amount":2},"output":"prompt"}
{"test":"tea","input":"choose","args":{"kind":"tea"},"output":"drink"}
"#;
pub const TOO_CHEAP: &str = r#"{"test":"cheap","input":"money","args":{"amount":1}}
{"test":"cheap","output":"prompt"}
"#;
