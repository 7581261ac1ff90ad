use std::path::{Path, PathBuf};

use clap::Args;

use crate::base::error::{Error, Result};
use crate::base::{files, printable};
use crate::cli::{Exit, console, destinations};

const MODEL: &str = "model.toml";
const CONFIG: &str = "obscov.toml";
const STARTERS: [(&str, &str); 3] = [
    (MODEL, include_str!("../../../templates/init/model.toml")),
    ("retry.toml", include_str!("../../../templates/init/retry.toml")),
    (CONFIG, include_str!("../../../templates/init/obscov.toml")),
];

/// Write a small model, observer and config to start from
#[derive(Args)]
#[command(after_help = "Examples:\n  obscov init\n  obscov init tests/model")]
pub struct Arguments {
    /// Where the files go; it is made if it is missing [default: the current folder]
    folder: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let folder = arguments.folder.unwrap_or_default();
    let shown = |path: &Path| printable(&path.display().to_string());
    let paths = STARTERS.map(|(name, _)| folder.join(name));
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        let error = Error::input(format!("{} exists already, so nothing was written", taken.display()));
        return Err(error.help("name another folder: `obscov init FOLDER`"));
    }
    std::fs::create_dir_all(&folder).map_err(|cause| files::cannot("create", &folder, cause))?;
    for (path, (_, text)) in paths.iter().zip(STARTERS) {
        destinations::write_text(path, text)?;
        console::say(&format!("wrote {}", shown(path)))?;
    }
    let for_a_shell = |name: &str| {
        let path = shown(&folder.join(name));
        shlex::try_quote(&path).expect("a printable path has no NUL").into_owned()
    };
    let (model, config) = (for_a_shell(MODEL), for_a_shell(CONFIG));
    console::say(&format!("next: obscov generate {model} --config {config} --format text"))?;
    Ok(Exit::Success)
}
