//! The catalogue of a vendor's messages, which is data in assets/messages.

use super::scan::pattern;
use super::text::Text;
use crate::base::ids::{LineId, ResourceId};
use regex::Regex;
use serde::Deserialize;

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
    /// None of these, or not known.
    Other,
}

/// One entry of the catalogue.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownMessage {
    /// The words by which it is recognised.
    pub needle: String,
    /// What happened, in a few words.
    pub title: String,
    /// What is known of why.
    pub meaning: String,
    /// What it says about other sizes.
    pub cause: Cause,
    /// The limit that it is about.
    pub resource: Option<ResourceId>,
    /// The compiler normally carries on after it.
    #[serde(default)]
    pub usually_survived: bool,
    /// What has cured it for others.
    pub worked: Vec<String>,
    /// The options among those cures, as name and value.
    #[serde(default)]
    pub options: Vec<(String, String)>,
    /// Ending the model before its decoding has cured it.
    #[serde(default)]
    pub suggests_cut: bool,
    /// Where this knowledge comes from.
    pub source: String,
}

#[derive(Deserialize)]
struct MessageFile {
    noise: Vec<String>,
    messages: Vec<KnownMessage>,
}

/// One vendor's messages, ready for searching.
pub struct MessageCatalog {
    /// In order of precedence.
    pub messages: Vec<KnownMessage>,
    needles: Option<Regex>,
    noise: Option<Regex>,
}

/// A known message on a line.
#[derive(Clone, Copy)]
pub struct Sighting {
    /// Where it stands.
    pub line: LineId,
    /// Which it is.
    pub message: &'static KnownMessage,
}

fn any_of<'a>(needles: impl Iterator<Item = &'a String>) -> Option<Regex> {
    let escaped: Vec<String> = needles.map(|needle| regex::escape(needle)).collect();
    (!escaped.is_empty()).then(|| pattern(&escaped.join("|")))
}

impl MessageCatalog {
    /// Reads a catalogue that is embedded in the program.
    pub fn embedded(json: &str) -> MessageCatalog {
        let MessageFile { noise, messages } = serde_json::from_str(json).expect("embedded catalogues are valid");
        MessageCatalog {
            needles: any_of(messages.iter().map(|message| &message.needle)),
            noise: any_of(noise.iter()),
            messages,
        }
    }

    /// Whether the line is progress or repetition.
    pub fn is_noise(&self, line: &str) -> bool {
        self.noise.as_ref().is_some_and(|noise| noise.is_match(line))
    }

    /// The entry that explains a fatal error: the first that it holds, usually survived ones last.
    pub fn explain(&self, error: &str) -> Option<&KnownMessage> {
        self.messages
            .iter()
            .filter(|message| error.contains(&message.needle))
            .min_by_key(|message| message.usually_survived)
    }

    /// Every known message in the text, in order.
    pub fn sightings(&'static self, text: &Text) -> Vec<Sighting> {
        let sighting = |found: regex::Match| {
            let message = self.messages.iter().find(|message| message.needle == found.as_str())?;
            Some(Sighting { line: text.line_at(found.start()), message })
        };
        self.needles.iter().flat_map(|needles| needles.find_iter(text.body())).filter_map(sighting).collect()
    }
}
