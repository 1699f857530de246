//! The chipfit program. On Windows too it is a console program, so that a shell waits for its exit code.

// A large graph is hundreds of thousands of small allocations, on which the system's allocator slows down.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    chipfit::main()
}
