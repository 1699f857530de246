mod cli;
mod launch {
    pub fn open_window(_: crate::cli::Inputs) -> chipfit_model::internal::Result<()> {
        Ok(())
    }
}
pub use cli::main;
