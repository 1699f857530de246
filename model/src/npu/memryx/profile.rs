//! The figures of one MX3 chip.

use crate::base::ids::VendorId;
use crate::base::units::{Bytes, Count};
use crate::npu::device::{Device, ProfileFigures};

pub const ID: VendorId = VendorId::of("memryx");

/// docs/memryx.md says what each figure is, and the profile where it comes from.
pub struct MemryxProfile {
    pub m_cores: f64,
    pub a_cores: f64,
    pub wmem: Bytes,
    pub tower_wmem: Bytes,
    pub fmem: Bytes,
    pub ports: Count,
    pub a_cores_per_head: f64,
    pub m_cores_per_head: f64,
    pub a_core_spread: f64,
    /// The share of feature-map memory that the fullest model known to compile fills.
    pub fmem_fits_below: f64,
    /// The same for the one known to fail.
    pub fmem_fails_above: f64,
    pub core_macs_per_second: f64,
    pub fps_spread: f64,
}

impl MemryxProfile {
    pub fn parse(figures: &mut ProfileFigures) -> Self {
        Self {
            m_cores: figures.positive("m_cores"),
            a_cores: figures.positive("a_cores"),
            wmem: Bytes(figures.positive("wmem_bytes")),
            tower_wmem: Bytes(figures.positive("tower_wmem_bytes")),
            fmem: Bytes(figures.positive("fmem_bytes")),
            ports: Count(figures.positive("ports")),
            a_cores_per_head: figures.positive("a_cores_per_head"),
            m_cores_per_head: figures.positive("m_cores_per_head"),
            a_core_spread: figures.positive("a_core_spread"),
            fmem_fits_below: figures.positive("fmem_fits_below"),
            fmem_fails_above: figures.positive("fmem_fails_above"),
            core_macs_per_second: figures.positive("core_macs_per_second"),
            fps_spread: figures.positive("fps_spread"),
        }
    }

    pub fn of(device: &Device) -> &Self {
        device.figures.get()
    }
}
