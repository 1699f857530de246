//! The figures of a Hailo device, and which device a log is of.

use crate::base::ids::{DeviceId, VendorId};
use crate::base::known::{Basis, Known};
use crate::base::units::{Bytes, Millis};
use crate::npu::device::{Device, ProfileFigures};

pub const ID: VendorId = VendorId::of("hailo");

/// docs/hailo.md says what each figure is, and each profile where it comes from.
pub struct HailoProfile {
    pub lcus: f64,
    pub subclusters: f64,
    pub cuts: f64,
    pub cut_bytes: Bytes,
    pub node_cuts: f64,
    pub edge_rows: f64,
    pub subcluster_macs_per_second: f64,
    pub stream_bytes_per_second: f64,
    /// How often a map between contexts crosses the host link. It never does on a device with DRAM.
    pub traffic_crossings: f64,
    pub array_use: f64,
    pub switch: Millis,
    pub load_bytes_per_second: f64,
    pub fps_spread: f64,
}

impl HailoProfile {
    pub fn parse(figures: &mut ProfileFigures) -> Self {
        Self {
            lcus: figures.positive("lcus"),
            subclusters: figures.positive("subclusters"),
            cuts: figures.positive("cuts"),
            cut_bytes: Bytes(figures.positive("cut_bytes")),
            node_cuts: figures.positive("node_cuts"),
            edge_rows: figures.positive("edge_rows"),
            subcluster_macs_per_second: figures.positive("subcluster_macs_per_second"),
            stream_bytes_per_second: figures.positive("stream_bytes_per_second"),
            traffic_crossings: figures.at_least("traffic_crossings", 0.0),
            array_use: figures.positive("array_use"),
            switch: Millis(figures.positive("switch_milliseconds")),
            load_bytes_per_second: figures.positive("load_bytes_per_second"),
            fps_spread: figures.positive("fps_spread"),
        }
    }

    pub fn of(device: &Device) -> &Self {
        device.figures.get()
    }
}

/// The device that `--hw-arch` names.
pub fn device_named(arch: &str, devices: &[&Device]) -> Option<Known<DeviceId>> {
    let device = devices.iter().find(|device| device.id.0 == arch)?;
    Some(Basis::Stated.of(device.id.clone()))
}

/// The device that `fits`; where several look the same, the first, as an assumption.
pub fn device_where(devices: &[&Device], fits: impl Fn(&Device) -> bool) -> Option<Known<DeviceId>> {
    let mut fitting = devices.iter().filter(|device| fits(device));
    let first = fitting.next()?.id.clone();
    let basis = if fitting.next().is_some() { Basis::Assumed } else { Basis::Inferred };
    Some(basis.of(first))
}
