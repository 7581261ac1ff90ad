//! The layers of `src`: imports point only to earlier ones.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

const LAYERS: [&str; 11] =
    ["base", "model", "semantics", "formats", "criteria", "engines", "generate", "conform", "api", "report", "harness"];

static NOT_PRODUCT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^ *//.*|^#\[cfg\(test\)\]\n(pub )?(use [^;]*;|mod \w+;|mod \w+ \{(?s:.*?)^\})"));
static MODULE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^(?:pub[^ ]* )?mod (\w+);"));
static PATH: LazyLock<Regex> = LazyLock::new(|| regex(r"(crate::|(?:super::)+)(\w+|\{[^;]*)"));
static INNER_PATH: LazyLock<Regex> = LazyLock::new(|| regex(r"::(\{[^}]*\}|\w+)"));

/// Names are ASCII, and Unicode's class of word characters is slow in a debug build.
fn regex(pattern: &str) -> Regex {
    Regex::new(&pattern.replace(r"\w", "[[:word:]]")).unwrap()
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The file and the code of `module` and of all modules within it, without comments and tests.
fn sources(module: &str) -> Vec<(String, String)> {
    let plain = format!("src/{module}.rs");
    let has_folder = !Path::new(env!("CARGO_MANIFEST_DIR")).join(&plain).is_file();
    let file = if has_folder { format!("src/{module}/mod.rs") } else { plain };
    let code = NOT_PRODUCT.replace_all(&read(&file).replace('\r', ""), "").into_owned();
    let inner = MODULE.captures_iter(&code).flat_map(|name| sources(&format!("{module}/{}", &name[1])));
    inner.chain([(file, code.clone())]).collect()
}

/// The names at the crate's root that `code` uses, from a module that lies `depth` below the root.
fn roots_named(code: &str, depth: usize) -> Vec<String> {
    let from_the_root =
        PATH.captures_iter(code).filter(|found| &found[1] == "crate::" || found[1] == "super::".repeat(depth));
    let lists = from_the_root.map(|found| INNER_PATH.replace_all(&found[2], "").into_owned());
    let names = |list: String| Vec::from_iter(list.split(['{', '}', ',']).map(|name| name.trim().to_owned()));
    lists.flat_map(names).filter(|name| !name.is_empty()).collect()
}

#[test]
fn paths_to_the_root_are_found_in_each_form() {
    let code =
        "use crate::{api::model::{A, B}, Model};\nuse super::super::report::x;\nuse super::own;\ncrate::base::f()";
    assert_eq!(roots_named(code, 2), ["api", "Model", "report", "base"]);
}

/// A name that `lib.rs` re-exports would hide its layer, so the library does not use those either.
#[test]
fn no_layer_names_a_later_one() {
    let (mut faults, mut files) = (Vec::new(), 0);
    for (position, layer) in LAYERS.iter().enumerate() {
        for (file, code) in sources(layer) {
            let depth = file.trim_end_matches("/mod.rs").matches('/').count();
            let later = roots_named(&code, depth).into_iter().filter(|name| !LAYERS[..=position].contains(&&**name));
            faults.extend(later.map(|name| format!("{file} names crate::{name}")));
            files += 1;
        }
    }
    assert!(files > 200);
    assert!(faults.is_empty(), "{faults:#?}");
}

/// The compiler then keeps the command line to the library's public items, fields and methods.
#[test]
fn the_command_line_is_part_of_the_binary_and_not_of_the_library() {
    assert!(!read("src/lib.rs").contains("mod cli"));
    let main = read("src/main.rs");
    assert_eq!(Vec::from_iter(main.lines().filter(|line| line.contains("mod "))), ["mod cli;"]);
    assert!(sources("cli").iter().all(|(_, code)| !code.contains("#[path") && !code.contains("include!")));
}
