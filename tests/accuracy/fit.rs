//! Fits the speed constants of a vendor's devices, by a seeded random search from fixed starting values.

use super::speeds::Published;
use chipfit_model::npu::catalog::{BUILT_IN_PROFILES, Catalog};
use chipfit_model::npu::device::DeviceProfile;
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

/// Each step changes a few constants, and is kept if the loss falls.
const STEPS: usize = 4000;

/// A miss counts less and less beyond this logarithm of a ratio, so that one build that fell on the other side of
/// a step does not drag all constants.
const USUAL_MISS: f64 = 0.4;

/// A constant of some devices, with the value from which every fit starts and towards which it is held.
pub struct Constant {
    name: &'static str,
    devices: &'static [&'static str],
    start: f64,
}

const fn constant(name: &'static str, devices: &'static [&'static str], start: f64) -> Constant {
    Constant { name, devices, start }
}

const EVERY_HAILO: &[&str] = &["hailo8", "hailo8l", "hailo10h", "hailo15h"];
const FIRST_HAILOS: &[&str] = &["hailo8", "hailo8l"];
const LATER_HAILOS: &[&str] = &["hailo10h", "hailo15h"];

/// One vendor's constants.
pub struct Fit {
    pub constants: &'static [Constant],
    /// How hard they are held to their starting values.
    stiffness: f64,
}

pub const FITS: [Fit; 2] = [
    Fit {
        stiffness: 0.6,
        constants: &[
            constant("finish_macs", EVERY_HAILO, 40.0),
            constant("depthwise_macs", EVERY_HAILO, 10.0),
            constant("pool_macs", EVERY_HAILO, 16.0),
            constant("wide_average_macs", EVERY_HAILO, 100.0),
            constant("elementwise_macs", EVERY_HAILO, 24.0),
            constant("least_group_channels", EVERY_HAILO, 16.0),
            constant("norm_nodes", EVERY_HAILO, 10.0),
            constant("softmax_nodes", EVERY_HAILO, 4.0),
            constant("stall_nodes", EVERY_HAILO, 4.0),
            constant("large_depthwise_nodes", EVERY_HAILO, 2.0),
            constant("grouped_nodes", EVERY_HAILO, 2.0),
            constant("filling_frames", EVERY_HAILO, 0.5),
            constant("stall_frames", EVERY_HAILO, 0.5),
            constant("stall_contexts", EVERY_HAILO, 0.25),
            constant("array_use", FIRST_HAILOS, 0.7),
            constant("switch_milliseconds", FIRST_HAILOS, 1.0),
            constant("load_bytes_per_second", FIRST_HAILOS, 5e9),
            constant("handover_bytes_per_second", FIRST_HAILOS, 2e9),
            constant("edge_bytes_per_second", FIRST_HAILOS, 3e9),
            constant("row_microseconds", FIRST_HAILOS, 1.25),
            constant("stream_bytes_per_second", FIRST_HAILOS, 2.4e9),
            constant("array_use", LATER_HAILOS, 0.7),
            constant("switch_milliseconds", LATER_HAILOS, 0.4),
            constant("load_bytes_per_second", LATER_HAILOS, 15e9),
            constant("handover_bytes_per_second", LATER_HAILOS, 5e9),
            constant("edge_bytes_per_second", LATER_HAILOS, 4e9),
            constant("row_microseconds", LATER_HAILOS, 0.9),
            constant("stream_bytes_per_second", &["hailo10h"], 1e9),
            constant("stream_bytes_per_second", &["hailo15h"], 1.2e9),
            constant("frame_microseconds", &["hailo10h"], 300.0),
        ],
    },
    Fit {
        stiffness: 0.3,
        constants: &[
            constant("array_use", &["metis"], 0.3),
            constant("map_bytes_per_second", &["metis"], 20e9),
            constant("layer_microseconds", &["metis"], 4.0),
            constant("weight_bytes_per_second", &["metis"], 50e9),
            constant("realign_passes", &["metis"], 2.0),
            constant("realign_weights", &["metis"], 2.0),
            constant("ddr_bytes_per_second", &["metis"], 30e9),
            constant("m2_slowdown", &["metis"], 2.0),
            constant("frame_microseconds", &["metis"], 200.0),
        ],
    },
];

impl Fit {
    pub fn covers(&self, row: &Published) -> bool {
        self.constants[0].devices.contains(&&*row.device.0)
    }

    /// The built-in profiles with each constant moved from its start by this logarithm of a factor.
    pub fn profiles(&self, moves: &[f64]) -> Vec<DeviceProfile> {
        let mut profiles = BUILT_IN_PROFILES.to_vec();
        profiles.retain(|profile| self.constants[0].devices.contains(&&*profile.id.0));

        for (constant, by) in self.constants.iter().zip(moves) {
            for profile in profiles.iter_mut().filter(|profile| constant.devices.contains(&&*profile.id.0)) {
                let rounded = format!("{:.2e}", constant.start * by.exp()).parse().expect("it is a number");
                profile.fitted.entry(constant.name.into()).and_modify(|figure| figure.value = rounded);
            }
        }

        profiles
    }

    /// `None` if a constant is out of its range.
    pub fn catalog(&self, moves: &[f64]) -> Option<Catalog> {
        let mut catalog = Catalog::default();
        for profile in self.profiles(moves) {
            catalog.add_device(&profile).ok()?;
        }

        Some(catalog)
    }

    fn loss(&self, moves: &[f64], rows: &[&Published]) -> f64 {
        let Some(catalog) = self.catalog(moves) else { return f64::INFINITY };
        let miss = |row: &&Published| (row.miss(row.estimate(&catalog).value).ln() / USUAL_MISS).ln_1p();

        let misses: Vec<f64> = rows.par_iter().map(miss).collect();
        misses.iter().sum::<f64>() + self.stiffness * moves.iter().map(|by| by * by).sum::<f64>()
    }

    /// The moves that fit these speeds best.
    pub fn search(&self, rows: &[&Published]) -> Vec<f64> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut best = vec![0.0; self.constants.len()];
        let mut least = self.loss(&best, rows);

        for step in 0..STEPS {
            let reach = 0.6 * 0.1f64.powf(step as f64 / STEPS as f64);
            let mut moves = best.clone();
            for _ in 0..random.usize(1..=3) {
                moves[random.usize(..best.len())] += reach * (2.0 * random.f64() - 1.0);
            }

            let loss = self.loss(&moves, rows);
            if loss < least {
                best = moves;
                least = loss;
            }
        }

        best
    }
}
