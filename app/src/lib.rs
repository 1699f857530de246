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

// A large graph is hundreds of thousands of small allocations, on which the system's allocator slows down.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub fn main() -> std::process::ExitCode {
    launch::attach_console();
    cli::main()
}
