//! Words for a command line that the user will paste.

/// The words on one line, each quoted so that a shell takes it as it is.
pub fn shell_line(words: &[impl AsRef<str>]) -> String {
    let printable: Vec<String> = words.iter().map(|word| word.as_ref().replace(char::is_control, " ")).collect();
    shlex::try_join(printable.iter().map(String::as_str)).expect("only a NUL cannot be quoted, and none is left")
}
