//! Everything that chipfit knows beforehand: vendors, their devices, and their messages.

use crate::device::Device;
use crate::error::{Result, bail, error};
use crate::log::{Text, scan};
use crate::picture::ResourceKind;
use crate::run::{Finding, Place, Run};
use crate::units::{DeviceId, LineId, ResourceId, SourceId, VendorId, counted};
use crate::vendor::{self, Reading, Vendor};
use rayon::prelude::*;
use regex::Regex;
use serde::Deserialize;
use std::sync::{Arc, LazyLock};

const MAX_RUNS: usize = 1000;

const DEVICES: [&str; 6] = [
    include_str!("../../assets/devices/hailo8.json"),
    include_str!("../../assets/devices/hailo8l.json"),
    include_str!("../../assets/devices/hailo10h.json"),
    include_str!("../../assets/devices/hailo15h.json"),
    include_str!("../../assets/devices/mx3.json"),
    include_str!("../../assets/devices/metis.json"),
];

/// What a fatal message says about other sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// The input is too large.
    Size,
    /// Something ran out, and the message does not say what.
    Resources,
    /// The graph is at fault, at any size.
    Graph,
    /// The command or script is at fault, and the model was never really tried.
    Setup,
    Other,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Message {
    vendor: VendorId,
    needle: String,
    pub title: String,
    pub meaning: String,
    pub cause: Cause,
    pub resource: Option<ResourceId>,
    /// The compiler normally carries on after it.
    #[serde(default)]
    usually_survived: bool,
    worked: Vec<String>,
    #[serde(default)]
    pub options: Vec<(String, String)>,
    #[serde(default)]
    pub suggests_cut: bool,
    pub source: String,
}

#[derive(Deserialize)]
struct Messages {
    noise: Vec<String>,
    messages: Vec<Message>,
}

static MESSAGES: LazyLock<Messages> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../assets/messages.json")).expect("the embedded catalogue is valid")
});

fn any_of<'a>(needles: impl Iterator<Item = &'a String>) -> Regex {
    scan::pattern(&needles.map(|needle| regex::escape(needle)).collect::<Vec<_>>().join("|"))
}

static NEEDLES: LazyLock<Regex> = LazyLock::new(|| any_of(MESSAGES.messages.iter().map(|message| &message.needle)));
static NOISE: LazyLock<Regex> = LazyLock::new(|| any_of(MESSAGES.noise.iter()));

impl Message {
    /// The part of a long error that this entry is about, without the wrappers around it.
    pub fn clause_in<'a>(&self, error: &'a str) -> &'a str {
        let line = error.lines().find(|line| line.contains(&self.needle)).unwrap_or(error);
        let before = &line[..line.find(&self.needle).unwrap_or(0)];
        &line[before.rfind(": ").map_or(0, |end| end + 2)..]
    }

    /// The meaning, and what is known to have worked.
    pub fn explanation(&self) -> String {
        match self.worked.is_empty() {
            true => self.meaning.clone(),
            false => format!("{} What has worked: {}.", self.meaning, self.worked.join("; ")),
        }
    }
}

impl Finding {
    pub fn known(&self) -> Option<&'static Message> {
        MESSAGES.messages.get(self.message?)
    }

    /// "line 8, 3 times".
    pub fn whereabouts(&self) -> String {
        let times =
            if self.places.len() > 1 { format!(", {}", counted(self.places.len(), "time")) } else { String::new() };
        format!("{}{times}", self.places[0].line)
    }

    pub fn title(&self) -> &str {
        self.known().map_or("A message that chipfit does not know", |message| &message.title)
    }
}

impl Run {
    /// The catalogue's entry for the fatal error.
    pub fn fatal_message(&self) -> Option<&'static Message> {
        self.findings.iter().find(|finding| finding.is_fatal)?.known()
    }
}

/// Tables, progress and repetition, which the log view folds away.
pub fn is_noise(line: &str) -> bool {
    let line = line.rsplit_once("] ").map_or(line, |(_, message)| message);
    line.is_empty() || line.starts_with(['|', '+', '\t', ' ']) || NOISE.is_match(line)
}

#[derive(Clone)]
pub struct Catalog {
    vendors: Vec<Arc<dyn Vendor>>,
    devices: Vec<Device>,
}

impl Default for Catalog {
    fn default() -> Self {
        let devices = DEVICES.iter().map(|json| Device::parse(json).expect("the embedded profiles are valid"));
        Catalog { vendors: vendor::built_in(), devices: devices.collect() }
    }
}

impl Catalog {
    pub fn add_vendor(&mut self, vendor: Arc<dyn Vendor>) {
        self.vendors.push(vendor);
    }

    /// Adds a profile, or replaces the one with the same id.
    pub fn add_device(&mut self, device: Device) -> Result<()> {
        let Some(vendor) = self.vendor(&device.vendor) else {
            let known: Vec<String> = self.vendors.iter().map(|vendor| vendor.id().to_string()).collect();
            bail!(
                "device '{}' has the unknown vendor '{}'. Known vendors: {}.",
                device.id,
                device.vendor,
                known.join(", ")
            );
        };
        device.check(vendor.profile_figures())?;
        match self.devices.iter_mut().find(|known| known.id == device.id) {
            Some(known) if known.vendor != device.vendor => {
                bail!("the id '{}' belongs to a device of another vendor. Choose another id.", device.id)
            }
            Some(known) => *known = device,
            None => self.devices.push(device),
        }
        Ok(())
    }

    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    pub fn device(&self, id: &DeviceId) -> Result<&Device> {
        let plain = |id: &DeviceId| id.0.to_lowercase().replace(['-', '_', ' '], "");
        let found = self
            .devices
            .iter()
            .find(|device| device.id == *id)
            .or_else(|| self.devices.iter().find(|device| plain(&device.id) == plain(id)));
        found.ok_or_else(|| {
            let known: Vec<String> = self.devices.iter().map(|device| device.id.to_string()).collect();
            error(format!(
                "there is no device '{id}'. Choose one of {}, or load a profile of your own.",
                known.join(", ")
            ))
        })
    }

    pub fn vendor(&self, id: &VendorId) -> Option<&Arc<dyn Vendor>> {
        self.vendors.iter().find(|vendor| vendor.id() == *id)
    }

    pub fn resource_kind(&self, vendor: &VendorId, id: &ResourceId) -> Option<&'static ResourceKind> {
        self.vendor(vendor)?.resource_kinds().iter().copied().find(|kind| kind.id == *id)
    }

    /// Which files to look for, a line for each vendor.
    pub fn files_wanted(&self) -> Vec<&'static str> {
        self.vendors.iter().map(|vendor| vendor.files()).collect()
    }

    /// Lets every vendor read the text, since one script's output may hold several compilers'.
    pub fn read(&self, text: &Text, source: SourceId) -> Result<Reading> {
        let mut all = Reading::default();
        let (readings, hits): (Vec<Reading>, Vec<(LineId, &str)>) = rayon::join(
            || self.vendors.par_iter().filter_map(|vendor| vendor.read(text, source, &self.devices)).collect(),
            || NEEDLES.find_iter(text.body()).map(|hit| (text.line_at(hit.start()), hit.as_str())).collect(),
        );
        for reading in readings {
            all.runs.extend(reading.runs);
            all.graph = all.graph.or(reading.graph);
        }
        if all.runs.is_empty() {
            let is_broken_json = text.json.is_none() && text.json_source().is_some();
            let what = if is_broken_json {
                "this JSON is cut off or malformed, so it cannot be read as a compile log or device profile"
            } else {
                "this text is not a compile log that chipfit knows"
            };
            bail!("{what}. Look for these files:\n  {}", self.files_wanted().join("\n  "));
        }
        if all.runs.len() > MAX_RUNS {
            bail!("it holds more than the limit of {MAX_RUNS} runs. Keep the last part of the log and open that.");
        }
        all.runs.sort_by_key(|run| run.spans.first().map(|span| span.0));

        all.runs.iter_mut().for_each(|run| run.findings = findings(run, text, &hits));
        Ok(all)
    }
}

/// The fatal error comes first. It is explained by the first entry of the catalogue that it holds, usually survived
/// ones last, and shown word for word even if it holds none.
fn findings(run: &Run, text: &Text, hits: &[(LineId, &str)]) -> Vec<Finding> {
    let own = || MESSAGES.messages.iter().enumerate().filter(|(_, message)| message.vendor == run.vendor);
    let fatal = run.error.as_ref().map(|error| {
        let held = own().filter(|(_, message)| error.text.contains(&message.needle));
        let message = held.min_by_key(|(_, message)| message.usually_survived).map(|(index, _)| index);
        Finding { message, is_fatal: true, text: error.text.clone(), places: vec![error.place] }
    });
    let mut findings: Vec<Finding> = fatal.into_iter().collect();
    let Some(&(first, last)) = run.spans.first() else { return findings };
    let within = hits[hits.partition_point(|hit| hit.0 < first.line)..].iter().take_while(|hit| hit.0 <= last);
    for &(line, needle) in within {
        let Some((index, _)) = own().find(|(_, message)| message.needle == needle) else { continue };
        let place = Place { line, ..first };
        let is_in_error =
            run.error.as_ref().is_some_and(|error| error.place.line <= line && error.text.contains(needle));
        match findings.iter_mut().find(|finding| finding.message == Some(index)) {
            Some(finding) if finding.places.last() == Some(&place) || finding.places[0] == place => {}
            Some(finding) => finding.places.push(place),
            None if is_in_error => {}
            None => findings.push(Finding {
                message: Some(index),
                is_fatal: false,
                text: text.line(line).trim().to_owned(),
                places: vec![place],
            }),
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn embedded_profiles_and_messages_are_complete() {
        let mut catalog = Catalog::default();
        for device in catalog.devices.clone() {
            assert_eq!(catalog.add_device(device), Ok(()));
        }
        for message in &MESSAGES.messages {
            assert!(catalog.vendor(&message.vendor).is_some() && !message.source.is_empty(), "{}", message.needle);
            assert!(
                message.resource.iter().all(|id| catalog.resource_kind(&message.vendor, id).is_some()),
                "{}",
                message.needle
            );
        }
    }
}
