//! Advice in plain words.

use super::labels::{message_explanation, status_words};
use crate::analysis::advice::{Action, OptionValue, SizeReason, TILE_OVERLAP, Tiling, Trial};
use crate::base::size::Size;

/// A piece of advice as it is shown.
pub struct AdviceText {
    /// What to do.
    pub title: String,
    /// Why.
    pub detail: String,
}

fn text(title: impl Into<String>, detail: impl Into<String>) -> AdviceText {
    AdviceText { title: title.into(), detail: detail.into() }
}

/// The words for an action.
pub fn advice_text(action: &Action) -> AdviceText {
    let not_resolution = "Resolution is not the problem";
    let set = |option: &OptionValue| format!("Set the {} to {}", option.label.to_lowercase(), option.value);

    match action {
        Action::NeedIgnoresSize(kind) => {
            text(not_resolution, format!("The need for {} is the same at every input size.", kind.label))
        }
        Action::MessageIgnoresSize(message) => text(not_resolution, message_explanation(message)),
        Action::AboutMessage(message) => text("What is known of this message", message_explanation(message)),
        Action::ProvenOption(option) => text(set(option), "It has worked for others who met this message."),
        Action::FasterOption(option) => text(set(option), "Faster by estimate."),
        Action::CutDecoding => text(
            "End the model before its decoding",
            "The host then decodes the outputs, as in the vendors' own builds.",
        ),
        Action::Resize(size, reason) => resize_text(*size, *reason),
        Action::Tile(Tiling { frame, tile, across, down }) => text(
            format!("Cut the frame into {across} × {down} tiles of {tile}"),
            format!(
                "Keeps every pixel of {frame}. Tiles overlap by at least {TILE_OVERLAP} pixels, and the speed is for \
                 whole frames."
            ),
        ),
        Action::AddChips(chips) => {
            text(format!("Use {chips} chips"), "The next configuration that is sold and is not over a limit.")
        }
        Action::ChangeDevice(label) => text(format!("Move to {label}"), "The same size on other hardware."),
        Action::TargetOutOfReach(fps) => text(
            "No size was found for the target",
            format!("No size of this shape is estimated to hold {fps} on this device within its limits."),
        ),
    }
}

fn resize_text(size: Size, reason: SizeReason) -> AdviceText {
    let detail = match reason {
        SizeReason::Largest => "The largest size of this shape that is within limits.",
        SizeReason::RoomToGrow => "There is room: this is the largest size of this shape that is within limits.",
        SizeReason::KeepsWidth => "Keeps the width, with the largest height that is within limits.",
        SizeReason::KeepsHeight => "Keeps the height, with the largest width that is within limits.",
        SizeReason::WithinPass => "No larger than a run that compiled.",
        SizeReason::HalfOfFailure => {
            "Half the pixels. No known limit explains the failure, so only a compile can tell."
        }
        SizeReason::Halfway { pass, failure } => {
            let detail = format!("It lies halfway between {pass}, which compiled, and {failure}, which failed.");
            return text(format!("Compile {size} next"), detail);
        }
        SizeReason::HoldsTarget(fps) => {
            let detail = "The largest size of this shape that holds the target and is not over a limit.";
            return text(format!("Use {size} for {fps}"), detail);
        }
    };

    text(format!("Use {size}"), detail)
}

/// "within limits, ≈120 FPS".
pub fn trial_text(trial: &Trial) -> String {
    let status = status_words(trial.status);
    match trial.fps {
        Some(fps) => format!("{status}, {fps}"),
        None => status.into(),
    }
}
