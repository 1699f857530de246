//! The link between the host and the device, which is the same choice for every vendor.

use super::mapping::Mapping;
use super::speed::TimeKind;
use super::vendor::{Choice, OptionKind, OptionRole};
use crate::base::figure::Figure;
use crate::base::units::{Bytes, Millis, Quantity, Seconds};
use crate::log::run::Options;

/// The fastest of the choices. No device that chipfit knows has a faster link.
const FASTEST: HostLink = HostLink { bytes_per_second: 3938e6 };

/// Packet headers and the driver take some of a link's rate.
const OVERHEAD: f64 = 1.3;

/// The option.
pub const LINK_OPTION: OptionKind = OptionKind {
    name: "link",
    label: "Host link",
    choices: &[
        Choice::new("none", "Not counted"),
        Choice::new("pcie2x1", "Raspberry Pi 5 (PCIe 2 x1)"),
        Choice::new("pcie3x1", "Raspberry Pi 5, Gen 3 set (PCIe 3 x1)"),
        Choice::new("pcie3x2", "PCIe 3 x2"),
        Choice::new("pcie3x4", "PCIe 3 x4"),
    ],
    role: OptionRole::Hardware,
};

/// A link that is counted.
#[derive(Clone, Copy, Debug)]
pub struct HostLink {
    bytes_per_second: f64,
}

impl HostLink {
    /// The link that the options name.
    pub fn parse(options: &Options) -> Option<HostLink> {
        // After line coding and before packet overhead, from the PCI Express specifications.
        let bytes_per_second = match LINK_OPTION.value_in(options) {
            "pcie2x1" => 500e6,
            "pcie3x1" => 985e6,
            "pcie3x2" => 1969e6,
            "pcie3x4" => FASTEST.bytes_per_second,
            _ => return None,
        };

        Some(HostLink { bytes_per_second })
    }

    /// The time that these bytes take.
    pub fn time(self, bytes: Bytes) -> Seconds {
        Seconds(bytes.0 / self.bytes_per_second)
    }

    /// That time as a part of a frame.
    pub fn part(time: Seconds) -> Figure<Millis> {
        let least = time.millis();
        Figure::estimated(least, least, least * OVERHEAD)
    }
}

/// Lets the link set the pace of a device that works while frames move. It carries both ways at once, so `bytes` is
/// the larger of what goes in and what comes out. Even a link that is not counted cannot be outrun.
pub fn hold_to_link(mapping: &mut Mapping, link: Option<HostLink>, bytes: Bytes) {
    let Some(fps) = mapping.fps.filter(Figure::is_estimate) else { return };
    let time = link.unwrap_or(FASTEST).time(bytes);
    let ceiling = time.fps();

    if link.is_some() || ceiling < fps.value {
        mapping.budget.add_beside(TimeKind::Link, HostLink::part(time));
    }

    mapping.fps =
        Some(Figure::estimated(fps.value.min(ceiling), fps.low.min(ceiling / OVERHEAD), fps.high.min(ceiling)));
}
