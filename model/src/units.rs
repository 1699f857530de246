//! Units, ids, and how numbers are written for people.

use crate::error::{Error, Result, bail};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

macro_rules! index_types {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub usize);
    )*};
}
index_types!(
    /// An ONNX node, in execution order.
    NodeId,
    TensorId,
    /// A fused layer, in execution order.
    LayerId,
    /// A loaded log or companion file.
    SourceId,
    RunId,
    /// A line of a source, counted from zero.
    LineId
);

impl fmt::Display for LineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.0 + 1)
    }
}

macro_rules! name_types {
    ($($name:ident),*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub std::borrow::Cow<'static, str>);

        impl $name {
            pub const fn of(name: &'static str) -> Self {
                Self(std::borrow::Cow::Borrowed(name))
            }
        }

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self(name.to_owned().into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}
name_types!(DeviceId, ResourceId, VendorId);

/// An input resolution in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub const MAX_SIDE: u32 = 16_384;

    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    /// The size, if both sides are within the limits.
    pub fn checked(width: i64, height: i64) -> Option<Self> {
        let side = |side| u32::try_from(side).ok().filter(|side| (1..=Self::MAX_SIDE).contains(side));
        Some(Self::new(side(width)?, side(height)?))
    }

    pub fn pixels(self) -> f64 {
        f64::from(self.width) * f64::from(self.height)
    }

    pub fn aspect(self) -> f64 {
        f64::from(self.width) / f64::from(self.height)
    }

    pub fn covers(self, other: Size) -> bool {
        self.width >= other.width && self.height >= other.height
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (width, height) = text.split_once(['x', 'X', '×', '*']).unwrap_or((text, text));
        let (Ok(width), Ok(height)) = (width.trim().parse::<u128>(), height.trim().parse::<u128>()) else {
            bail!("'{text}' is not a size. Write width, x, height, as in 1280x720.");
        };
        let side = |side: u128| i64::try_from(side).unwrap_or(i64::MAX);
        match Self::checked(side(width), side(height)) {
            Some(size) => Ok(size),
            None => bail!("{text} is outside the limit: each side is at least 1 and at most {}.", Self::MAX_SIDE),
        }
    }
}

impl TryFrom<String> for Size {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Size> for String {
    fn from(size: Size) -> String {
        size.to_string()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

impl Bytes {
    pub fn amount(self) -> f64 {
        self.0 as f64
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Unit::Bytes.show(self.amount()))
    }
}

/// Frames a second.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Fps(pub f64);

impl Fps {
    pub fn frame_time(self) -> Millis {
        Millis(1000.0 / self.0)
    }
}

impl fmt::Display for Fps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Unit::Fps.show(self.0))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Millis(pub f64);

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Seconds(pub f64);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.round() as u64 {
            whole @ 0..60 => write!(f, "{whole} s"),
            whole @ 60..3600 => write!(f, "{} min {} s", whole / 60, whole % 60),
            whole => write!(f, "{} h {} min", whole / 3600, whole % 3600 / 60),
        }
    }
}

/// What a figure counts, where that varies at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Bytes,
    Count,
    Macs,
    Fps,
    Millis,
    Percent,
}

impl Unit {
    /// Memory is written in decimal units: 1 MB is 1,000,000 bytes.
    pub fn show(self, value: f64) -> String {
        match self {
            Unit::Bytes if value < 1000.0 => format!("{value:.0} B"),
            Unit::Bytes => scaled(value, "B"),
            Unit::Macs if value < 1000.0 => format!("{value:.0} MAC"),
            Unit::Macs => scaled(value, "MAC"),
            Unit::Count => grouped(value),
            Unit::Fps if value >= 1e5 => format!("{}k FPS", grouped(value / 1000.0)),
            Unit::Fps if value >= 1000.0 => format!("{} FPS", grouped(value)),
            Unit::Fps if value >= 10.0 => format!("{value:.1} FPS"),
            Unit::Fps => format!("{} FPS", three_digits(value)),
            Unit::Millis => format!("{} ms", three_digits(value)),
            Unit::Percent if value > 0.0 && value < 0.5 => "<1%".into(),
            Unit::Percent => format!("{}%", grouped(value)),
        }
    }
}

fn scaled(value: f64, unit: &str) -> String {
    let power = (value * 1.0005).log(1000.0).floor().clamp(1.0, 5.0);
    let prefix = ["k", "M", "G", "T", "P"][power as usize - 1];
    format!("{} {prefix}{unit}", three_digits(value / 1000f64.powf(power)))
}

fn three_digits(value: f64) -> String {
    let decimals = [99.95, 9.995, 0.0995].iter().position(|&from| value >= from).unwrap_or(3);
    format!("{value:.decimals$}")
}

/// A whole number with thousands separators.
pub fn grouped(value: f64) -> String {
    let digits = format!("{:.0}", value.abs());
    let mut text = String::from(if value <= -0.5 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index) % 3 == 0 {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// "1 chip", "4 chips".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as f64), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_with_their_units() {
        assert_eq!(Bytes(5_302_336).to_string(), "5.30 MB");
        assert_eq!(Bytes(999_900).to_string(), "1.00 MB");
        assert_eq!(Fps(115.883).to_string(), "115.9 FPS");
        assert_eq!(Fps(1302.08).to_string(), "1,302 FPS");
        assert_eq!(Seconds(6961.0).to_string(), "1 h 56 min");
    }

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for text in ["1280x720", "1280 × 720", "1280X720"] {
            assert_eq!(text.parse(), Ok(Size::new(1280, 720)));
        }
        for text in ["0x640", "4000000000x1", "wide", "-1x5"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }
}
