//! The `obscov` command.

fn main() -> std::process::ExitCode {
    obscov::command_line()
}
