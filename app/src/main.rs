// Started from Explorer, the app must not bring a console window with it.
#![cfg_attr(windows, windows_subsystem = "windows")]

fn main() -> std::process::ExitCode {
    chipfit::main()
}
