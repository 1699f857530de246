//! Colours as named roles. This is the only place that has raw ones.
//!
//! Over, near and within are vermilion, amber and teal, which stay apart for the common kinds of colour
//! blindness; each is always shown with a word or a shape as well.

use crate::analysis::Status;
use crate::picture::{Level, Resource};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ink {
    Page,
    Card,
    Control,
    Grid,
    Faint,
    Muted,
    Text,
    Accent,
    Bar,
    Over,
    Near,
    Within,
    /// A partition or a curve.
    Series(usize),
    /// From 0 to 1 along a scale of even lightness.
    Heat(f32),
    /// Text on `Heat` of this value.
    OnHeat(f32),
}

const SERIES: [(u32, u32); 6] = [
    (0x3b74d6, 0x6ba1f7),
    (0x8a5cc9, 0xb391ee),
    (0x1591ad, 0x4cc3dd),
    (0xb9508f, 0xe489bf),
    (0x68852b, 0xa3c05e),
    (0x5f6b9c, 0x9aa5d6),
];
const HEAT: [(u32, u32); 3] = [(0xeef3fb, 0x1f2838), (0x7ba6e6, 0x35649f), (0x173e8a, 0xa9d0ff)];

fn channels((light, dark): (u32, u32), is_dark: bool) -> [u8; 3] {
    let [_, red, green, blue] = if is_dark { dark } else { light }.to_be_bytes();
    [red, green, blue]
}

impl Ink {
    pub fn rgb(self, is_dark: bool) -> [u8; 3] {
        let pair = match self {
            Ink::Page => (0xf2f4f7, 0x111419),
            Ink::Card => (0xffffff, 0x1a1e25),
            Ink::Control => (0xe6e9ee, 0x2a303a),
            Ink::Grid => (0xe3e6eb, 0x2b313b),
            Ink::Faint => (0xaab2be, 0x566070),
            Ink::Muted => (0x5b6574, 0x9aa4b3),
            Ink::Text => (0x181d25, 0xe8ebf0),
            Ink::Accent => (0x2462d1, 0x74a9ff),
            Ink::Bar => (0x5b7cae, 0x7495c7),
            Ink::Over => (0xcc3a14, 0xff7552),
            Ink::Near => (0xa36a00, 0xf2bd45),
            Ink::Within => (0x0a7f78, 0x3fcbbd),
            Ink::Series(index) => SERIES[index % SERIES.len()],
            Ink::OnHeat(value) => return if value > 0.68 { Ink::Card } else { Ink::Text }.rgb(is_dark),
            Ink::Heat(value) => {
                let along = value.clamp(0.0, 0.9999) * 2.0;
                let [from, to] = [0, 1].map(|step| channels(HEAT[along as usize + step], is_dark));
                return [0, 1, 2]
                    .map(|at| (f32::from(from[at]) + (f32::from(to[at]) - f32::from(from[at])) * along.fract()) as u8);
            }
        };
        channels(pair, is_dark)
    }

    pub fn of_status(status: Status) -> Ink {
        match status {
            Status::Compiled | Status::WithinLimits => Ink::Within,
            Status::AtRisk | Status::Unfinished => Ink::Near,
            Status::Over | Status::Failed => Ink::Over,
            Status::Unknown => Ink::Muted,
        }
    }

    /// A limit that the compiler works around is no alarm.
    pub fn of_resource(resource: &Resource) -> Ink {
        match resource.level() {
            Level::Unknown => Ink::Muted,
            _ if resource.state() == "within" => Ink::Within,
            _ if !resource.is_hard() => Ink::Bar,
            Level::Over => Ink::Over,
            _ => Ink::Near,
        }
    }
}

impl Status {
    pub fn symbol(self) -> &'static str {
        match Ink::of_status(self) {
            Ink::Within => "✓",
            Ink::Over => "✗",
            Ink::Near => "▲",
            _ => "?",
        }
    }
}
