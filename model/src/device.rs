//! Device profiles: limits with their sources, and the few fitted constants.

use crate::error::{Result, about, bail};
use crate::units::{DeviceId, VendorId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Device {
    /// The version of this format.
    pub chipfit_device: u32,
    pub id: DeviceId,
    pub name: String,
    pub vendor: VendorId,
    #[serde(default)]
    pub chips: Chips,
    /// Ids of the clusters or cores, as the compiler numbers them.
    #[serde(default)]
    pub units: Vec<u32>,
    pub facts: BTreeMap<String, Sourced>,
    #[serde(default)]
    pub fitted: BTreeMap<String, Sourced>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chips {
    pub default: u32,
    pub most: u32,
    /// The counts that can be bought and run.
    pub sold: Vec<u32>,
}

impl Default for Chips {
    fn default() -> Self {
        Self { default: 1, most: 1, sold: vec![1] }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sourced {
    pub value: f64,
    pub source: String,
}

const FORMAT: u32 = 1;
pub const MAX_UNITS: usize = 64;

impl Device {
    pub fn parse(json: &str) -> Result<Device> {
        let loose: serde_json::Value =
            serde_json::from_str(json).map_err(about("the device profile is not valid JSON"))?;
        if loose["chipfit_device"].as_u64().is_some_and(|format| format > FORMAT.into()) {
            bail!("the device profile was written for a newer chipfit. Update chipfit to load it.");
        }
        serde_json::from_str(json)
            .map_err(about("the device profile does not have the form that docs/extending.md shows"))
    }

    /// Checks that the profile has every figure that its vendor's model reads, and no other.
    pub fn check(&self, needed: &[&str]) -> Result<()> {
        let id = &self.id;
        if id.0.is_empty() || !id.0.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_')) {
            bail!("the device id '{id}' may hold only letters, digits, '-' and '_'.");
        }
        let all = || self.facts.iter().chain(&self.fitted);
        if let Some(missing) = needed.iter().find(|name| !all().any(|(key, _)| key == *name)) {
            bail!("device '{id}' lacks '{missing}'. A {} profile needs: {}.", self.vendor, needed.join(", "));
        }
        for (name, figure) in all() {
            if !needed.contains(&name.as_str()) {
                bail!(
                    "device '{id}' has '{name}', which nothing reads. A {} profile has: {}.",
                    self.vendor,
                    needed.join(", ")
                );
            } else if !(if name.ends_with("crossings") { 0.0 } else { 1e-6 }..1e15).contains(&figure.value) {
                bail!("'{name}' of device '{id}' is {}; it must be a positive number.", figure.value);
            } else if figure.source.trim().is_empty() {
                bail!("'{name}' of device '{id}' has no source. Say where the figure comes from.");
            }
        }
        let is_count = |count: &u32| (1..=self.chips.most).contains(count);
        if self.chips.most as usize > MAX_UNITS
            || self.units.len() > MAX_UNITS
            || !is_count(&self.chips.default)
            || !self.chips.sold.iter().all(is_count)
        {
            bail!("device '{id}' needs chip counts from 1 to 'most', and at most {MAX_UNITS} chips and units.");
        }
        Ok(())
    }

    /// A figure that [`Device::check`] has made sure of.
    pub fn get(&self, name: &str) -> f64 {
        self.facts.get(name).or_else(|| self.fitted.get(name)).map_or(f64::NAN, |figure| figure.value)
    }

    /// "MemryX MX3 with 4 chips".
    pub fn label(&self, chips: u32) -> String {
        if self.chips.most > 1 {
            format!("{} with {}", self.name, crate::units::counted(chips as usize, "chip"))
        } else {
            self.name.clone()
        }
    }
}
