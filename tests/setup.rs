//! What a new user runs first: `init`, `schema` and `completions`.

mod common;

use common::Folder;
use serde_json::Value;

#[test]
fn the_command_that_init_suggests_covers_everything() {
    let folder = Folder::new();
    let printed = folder.run("init 'new/odd place; $x'").exits(0).stdout;
    let (_, next) = printed.split_once("next: obscov ").unwrap();
    let ran = folder.run(&format!("{} --json", next.trim())).exits(0);
    assert!(
        ran.items("covered").contains(&"unlock: misses = 0 dropped".to_owned()) && ran.items("uncovered").is_empty()
    );
    assert_eq!(ran.json()["criteria"][2]["name"], "retry");
}

#[test]
fn init_writes_nothing_if_a_file_is_in_the_way() {
    let folder = Folder::with("obscov.toml", "seed = 1");
    folder.run("init").exits(2).says("obscov.toml exists already");
    assert_eq!(folder.read("obscov.toml"), "seed = 1");
    assert!(!folder.path("model.toml").exists());
}

#[test]
fn completions_know_commands_and_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        Folder::new().run(&format!("completions {shell}")).exits(0).says("generate").says("fail-under");
    }
}

#[test]
fn the_schema_of_configs_describes_its_keys() {
    let schema = Folder::new().run("schema config").exits(0).json();
    assert_eq!(schema["properties"]["fail-under"]["description"], "Exit with 1 if any criterion is covered less");
}

#[test]
fn the_schema_of_configs_has_just_the_keys_that_are_read() {
    let folder = Folder::new();
    let schema = folder.run("schema config").exits(0).json();
    let keys = schema["properties"].as_object().unwrap();
    assert!(keys.contains_key("fail_under") && keys.contains_key("criterion"));
    for key in keys.keys() {
        let ran = folder.write("c.toml", format!("{key} = 1979-05-27")).run("merge none.json --config c.toml").exits(2);
        assert!(!ran.stderr.contains(&format!("unknown key `{key}`")), "{}", ran.stderr);
    }
}

#[test]
fn the_schemas_are_closed_and_have_every_key_of_the_shipped_files() {
    let folder = Folder::new();
    for (kind, shipped) in [("model", "efsm"), ("observer", "observers"), ("config", "configs")] {
        let schema = folder.run(&format!("schema {kind}")).exits(0).json();
        assert_eq!(schema["additionalProperties"], Value::Bool(false));
        let paths = folder.path(shipped).read_dir().unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "toml")) {
            let file: toml::Table = std::fs::read_to_string(&path).unwrap().parse().unwrap();
            for key in file.keys() {
                assert!(schema["properties"].get(key).is_some(), "`{key}` of {}", path.display());
            }
        }
    }
}
