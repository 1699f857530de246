//! The figures that charts and tables show for each layer.

use crate::base::units::Unit;
use strum::EnumIter;

/// One figure of a layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumIter)]
pub enum Metric {
    /// What the device must hold at once.
    #[default]
    Held,
    /// The whole output.
    Whole,
    /// All outputs that are still needed.
    Live,
    /// The weights.
    Weights,
    /// The work.
    Macs,
    /// The time of a frame in this layer alone.
    Time,
}

impl Metric {
    /// What it is counted in.
    pub fn unit(self) -> Unit {
        match self {
            Metric::Macs => Unit::Macs,
            Metric::Time => Unit::Millis,
            _ => Unit::Bytes,
        }
    }
}
