//! Need against have, a bar for each resource.

use super::scene::{Area, Scene, Subject, Type};
use super::{Ink, NEEDS_DEVICE};
use crate::analysis::Analysis;
use crate::figure::Origin;
use crate::units::Unit;

/// The bars reach this far past the limit.
const SCALE: f64 = 1.4;
const LEAST_ROW: f32 = 26.0;

pub fn limits(analysis: &Analysis, baseline: Option<&Analysis>, width: f32, height: f32) -> Scene {
    let mut shown: Vec<usize> = (0..analysis.resources.len()).collect();
    if shown.is_empty() {
        return Scene::empty(width, height, NEEDS_DEVICE);
    }
    // Short of room, the emptiest go first.
    shown.sort_by(|&a, &b| {
        analysis.resources[b].percent().unwrap_or(0.0).total_cmp(&analysis.resources[a].percent().unwrap_or(0.0))
    });
    shown.truncate((height / LEAST_ROW).max(1.0) as usize);
    shown.sort_unstable();
    let (mut scene, row_height) = (Scene::new(width, height), (height / shown.len() as f32).min(52.0));
    for (row, index) in shown.into_iter().enumerate() {
        let (resource, area) = (&analysis.resources[index], Area::new(0.0, row as f32 * row_height, width, row_height));
        let (ink, figures, state) = (Ink::of_resource(resource), resource.text(), resource.state());
        let (plain, strong) = (Type::body(Ink::Text), Type::small(ink).bold());
        let share = resource.share().filter(|_| plain.width(resource.kind.label) + plain.width(&figures) + 6.0 > width);
        let figures = share.map_or(figures, |share| share.show(Unit::Percent));
        scene.text([width, area.y + 7.0], &figures, plain.right());
        scene.text([0.0, area.y + 7.0], plain.fit(resource.kind.label, width - plain.width(&figures) - 6.0), plain);
        let state_width = analysis.resources.iter().map(|other| strong.width(other.state())).fold(0.0, f32::max);
        let track = Area::new(0.0, area.y + 16.0, width - state_width - 8.0, (row_height - 24.0).clamp(6.0, 12.0));
        let at = |amount: f64| track.x_at(amount / resource.available / SCALE);
        scene.tint(Area { width: at(resource.available), ..track }, Ink::Control, 1.0, 0.0);
        if let Some(needed) = resource.needed {
            scene.bar(Area { width: at(needed.value).max(1.0), ..track }, ink, needed.origin == Origin::Estimated);
            if at(needed.high) - at(needed.low) > 3.0 {
                let y = track.bottom() + 2.0;
                scene.line(
                    [[at(needed.low), y - 2.0], [at(needed.low), y], [at(needed.high), y], [at(needed.high), y - 2.0]],
                    Ink::Muted,
                    1.0,
                    false,
                );
            }
        }
        let before = baseline
            .and_then(|baseline| baseline.resources.iter().find(|other| other.kind.id == resource.kind.id)?.percent());
        before.into_iter().for_each(|percent| {
            scene.outline(Area { width: track.x_at(percent / 100.0 / SCALE), ..track }, Ink::Text, 1.0, false)
        });
        scene.line(
            [[at(resource.available), track.y - 2.0], [at(resource.available), track.bottom() + 2.0]],
            Ink::Text,
            1.5,
            false,
        );
        scene.text([width, track.middle()[1]], state, strong.right());
        scene.spots.push((area, Subject::Resource(index)));
    }
    scene
}
