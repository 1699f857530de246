//! What every stage of the pipeline uses: errors, ids, sizes, units, and figures that know their origin.

pub mod atomic_file;
pub mod error;
pub mod figure;
pub mod ids;
pub mod known;
pub mod numerals;
pub mod shell;
pub mod size;
pub mod template;
pub mod units;
