//! The chipfit app. It is a library only so that tests can drive it, and has no stable interface.
#![doc(hidden)]

mod app;
mod cli;
mod command;
mod jobs;
mod keys;
mod launch;
mod log_rows;
mod state;
mod table_rows;
mod theme;
mod update;
mod views;
mod watch;
mod widgets;

pub use app::App;
pub use command::{Command, Task};
pub use state::{State, Tab};

pub fn main() -> std::process::ExitCode {
    launch::attach_console();
    cli::main()
}
