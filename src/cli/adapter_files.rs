//! The files of an adapter, which no output may replace.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

/// The files that `command` names, as far as its words show: the program, its script, and those in its options.
pub fn files_named_by(command: &[OsString]) -> Vec<PathBuf> {
    let mut named: Vec<PathBuf> = command.iter().map(PathBuf::from).collect();
    // An argument may be a command line of its own, as after `sh -c`.
    let texts = || command.iter().filter_map(|argument| argument.to_str());
    let words: Vec<String> = texts().filter_map(shlex::split).flatten().collect();
    let parts = texts().chain(words.iter().map(String::as_str)).flat_map(|word| word.split(['=', ';', '&', '|', '<']));
    named.extend(parts.map(PathBuf::from));

    let modules = words.windows(2).filter(|pair| pair[0] == "-m");
    named.extend(modules.map(|pair| PathBuf::from(pair[1].replace('.', "/") + ".py")));
    if let (Some(program), Some(folders)) = (command.first(), env::var_os("PATH")) {
        named.extend(env::split_paths(&folders).map(|folder| folder.join(program)));
    }
    named.retain(|path| path.is_file());
    named
}
