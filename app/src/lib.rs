//! The chipfit app. It is a library only so that tests can drive it, and has no stable interface.

mod cli;
#[doc(hidden)]
pub mod gui;
mod inputs;

use clap::Parser;
use cli::args::Cli;
use std::process::ExitCode;

const BAD_INPUT: u8 = 2;

/// Runs the subcommand that the arguments name, or else opens the window.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let arguments = Cli::parse();
    let result = match arguments.subcommand {
        Some(subcommand) => cli::run(subcommand),
        None => gui::launch::open_window(arguments.inputs).map(|()| ExitCode::SUCCESS),
    };

    result.unwrap_or_else(|cause| {
        cli::output::warn(&cause.to_string());
        ExitCode::from(BAD_INPUT)
    })
}
