//! How far an estimated speed may be off.

use super::cost::LayerWork;
use super::frame::{Frame, Planner};
use crate::base::size::Size;
use crate::base::units::Quantity;
use crate::layers::{Layer, LayerKind};
use crate::npu::speed::{Doubt, Spread};
use std::ops::Range;

/// Our count of what a context holds is good to about this, so within it the model may fall on either side.
const NEAR_STEP: Range<f64> = 0.8..1.15;

/// From this share of the nodes or of the work on, layers that the model zoo hardly has set the error.
const RARE_SHARE: f64 = 0.25;

/// The published speeds are for inputs up to 640x640.
const LARGE_INPUT: Size = Size::new(1280, 1280);

/// The spread of the frame that the planner finds best.
pub fn spread(planner: &Planner, frame: &Frame) -> Spread {
    let mut spread = Spread::of(planner.profile.fps_spread);

    if rare_share(planner) > RARE_SHARE {
        spread.widen(1.4, Doubt::RareLayers);
    }

    if planner.sized.size.is_some_and(|size| size.pixels() > LARGE_INPUT.pixels()) {
        spread.widen(1.3, Doubt::LargeInput);
    }

    if !planner.options.fills_chip() {
        spread.widen(1.3, Doubt::OtherOptions);
    }

    if NEAR_STEP.contains(&planner.least_fullness()) {
        let other =
            if frame.is_single() { Some(planner.several()) } else { planner.single(NEAR_STEP.end / NEAR_STEP.start) };
        let time = |frame: &Frame| planner.surroundings.frame_time(frame);

        if let Some(other) = other
            && time(&other).max(time(frame)) > time(&other).min(time(frame)) * planner.profile.fps_spread
        {
            spread.near_step(time(&other).fps());
        }
    }

    spread
}

fn rare_share(planner: &Planner) -> f64 {
    let is_rare = |layer: &Layer| {
        layer.stalls
            || matches!(
                layer.kind,
                LayerKind::Norm
                    | LayerKind::MatMul
                    | LayerKind::Softmax
                    | LayerKind::AvgPool
                    | LayerKind::Deconv
                    | LayerKind::Other
            )
    };

    let share = |amount: fn(&LayerWork) -> f64| {
        let rare = planner.works.iter().zip(&planner.sized.network.layers).filter(|(_, layer)| is_rare(layer));
        rare.map(|(work, _)| amount(work)).sum::<f64>() / planner.works.iter().map(amount).sum::<f64>()
    };

    share(|work| work.nodes).max(share(|work| work.time.0))
}
