//! Which part of the graph is in view.

use super::layout::GraphLayout;
use crate::base::ids::ItemId;
use crate::base::units::least_by;
use crate::present::chart::scene::{Area, Point};

const LARGEST_SCALE: f32 = 2.0;
/// The colour key's height at the top of the chart.
pub(super) const KEY_HEIGHT: f32 = 18.0;

/// A view that is tied to a layer, so that it holds still while modules open and close around that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The layer.
    pub anchor: ItemId,
    /// From that layer's block to the middle of the view, in the layout's units.
    pub offset: Point,
    /// Points on the screen for each of those units.
    pub scale: f32,
}

impl Camera {
    /// Looks at a layer, with a little more of what follows it than of what comes before.
    pub fn on(anchor: ItemId) -> Camera {
        Camera { anchor, offset: [0.0, 30.0], scale: 1.0 }
    }
}

/// From the layout's units to a chart's.
#[derive(Clone, Copy, Debug)]
pub struct Viewport {
    /// The part of the layout that is in view.
    pub seen: Area,
    /// Points on the screen for each unit of the layout.
    pub scale: f32,
}

impl Viewport {
    /// What a camera sees in a chart of this size. Without one, it is the whole graph.
    pub fn new(layout: &GraphLayout, camera: Option<Camera>, width: f32, height: f32) -> Viewport {
        let bounds = layout.bounds;
        let fitting = (width / bounds.width).min((height - KEY_HEIGHT) / bounds.height).clamp(1e-5, 1.0);
        let scale = camera.map_or(fitting, |camera| camera.scale.clamp(fitting, LARGEST_SCALE));
        let [x, y] = camera.map_or(bounds.middle(), |camera| {
            let [x, y] = layout.block(camera.anchor).area.middle();
            [x + camera.offset[0], y + camera.offset[1]]
        });

        // The graph cannot be pushed out of sight.
        let start = |middle: f32, seen: f32, first: f32, length: f32| {
            if length <= seen {
                first + (length - seen) / 2.0
            } else {
                (middle - seen / 2.0).min(first + length - seen).max(first)
            }
        };
        let key = KEY_HEIGHT / scale;
        let left = start(x, width / scale, bounds.x, bounds.width);
        let top = start(y, height / scale, bounds.y - key, bounds.height + key);
        Viewport { seen: Area::new(left, top, width / scale, height / scale), scale }
    }

    /// Where a point of the layout is on the chart.
    pub fn place(self, [x, y]: Point) -> Point {
        [(x - self.seen.x) * self.scale, (y - self.seen.y) * self.scale]
    }

    /// Where an area of the layout is on the chart.
    pub fn area(self, area: Area) -> Area {
        let [x, y] = self.place([area.x, area.y]);
        Area::new(x, y, area.width * self.scale, area.height * self.scale)
    }

    /// The point of the layout that lies at this one of the chart.
    pub fn under(self, [x, y]: Point) -> Point {
        [self.seen.x + x / self.scale, self.seen.y + y / self.scale]
    }

    /// The same, `factor` times as large about a point of the chart, and then dragged by `shift`.
    pub fn moved(self, factor: f32, about: Point, shift: Point) -> Viewport {
        let scale = (self.scale * factor).min(LARGEST_SCALE);
        let [x, y] = self.under(about);
        let shrinking = self.scale / scale;

        let left = x - (about[0] + shift[0]) / scale;
        let top = y - (about[1] + shift[1]) / scale;
        Viewport { seen: Area::new(left, top, self.seen.width * shrinking, self.seen.height * shrinking), scale }
    }

    /// The camera that sees this, tied to `anchor`.
    pub fn camera(self, layout: &GraphLayout, anchor: ItemId) -> Camera {
        let [x, y] = layout.block(anchor).area.middle();
        let middle = self.seen.middle();
        Camera { anchor, offset: [middle[0] - x, middle[1] - y], scale: self.scale }
    }

    /// The layer whose block is nearest to the middle of the view.
    pub fn nearest_item(self, layout: &GraphLayout) -> ItemId {
        let nearest = least_by(&layout.blocks, |block| (block.area.y - self.seen.middle()[1]).abs());
        nearest.map(|block| layout.outline.items(&block.member)[0]).unwrap_or_default()
    }
}
