//! The chipfit program.

// Started from Explorer, the app must not bring a console window with it.
#![cfg_attr(windows, windows_subsystem = "windows")]

// A large graph is hundreds of thousands of small allocations, on which the system's allocator slows down.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    #[cfg(windows)]
    attach_console();

    chipfit::main()
}

/// A Windows program without a console of its own prints to the one that started it.
#[cfg(windows)]
fn attach_console() {
    use windows_sys::Win32::System::Console::{ATTACH_PARENT_PROCESS, AttachConsole};

    // SAFETY: the call takes no pointers, and fails harmlessly when there is no console. Redirected handles stay.
    unsafe { AttachConsole(ATTACH_PARENT_PROCESS) };
}
