//! Advice about the input size, and tiles.

use super::super::size_search::{Probe, largest_good, probe, sizes_of_this_shape};
use super::{Action, Adviser, SizeReason, TILE_OVERLAP, Tiling};
use crate::analysis::size_search::reach;
use crate::base::size::Size;
use crate::base::units::{greatest_by, least_by};
use crate::graph::onnx::ultralytics::export_argument;
use crate::layers::sized::SizedLayers;
use crate::log::run::{Outcome, Run};
use crate::shape::ResolvedGraph;
use crate::shape::caveats::{ShapeCaveat, shape_caveats};

const MAX_TILES_A_SIDE: u32 = 6;
/// A size may be this many times wider or taller, for its area, than the one in question.
const MOST_STRETCH: f64 = 2.0;
/// A tile may be this many times wider than tall, or the reverse.
const LONGEST_TILE: f64 = 3.0;
/// Below this, no vision model is of use.
const SHORTEST_SIDE: u32 = 32;

impl Adviser<'_> {
    fn offer_size(&mut self, size: Size, reason: SizeReason) {
        if self.is_sensible(size) {
            self.offer(Action::Resize(size, reason), self.export_line(size), self.question.at(size));
        }
    }

    /// Only Ultralytics' exporter is known by its arguments, and only its models state their size.
    fn export_line(&self, size: Size) -> Option<String> {
        self.analysis.network()?.model.graph.size_hint.map(|_| export_argument(size))
    }

    /// Whether the same trained model would work at this size.
    fn is_sensible(&self, size: Size) -> bool {
        let Some(network) = self.analysis.network() else { return false };
        let needs_training =
            |caveat: &ShapeCaveat| matches!(caveat, ShapeCaveat::LearnedWeights(_) | ShapeCaveat::Embeddings(_));
        let caveats = shape_caveats(&network.model, Some(size), &|_| true);
        size.width.min(size.height) >= SHORTEST_SIDE && !caveats.iter().any(needs_training)
    }

    fn offer_other_size(&mut self, size: Option<Size>, reason: SizeReason) {
        if let Some(size) = size
            && Some(size) != self.analysis.size
        {
            self.offer_size(size, reason);
        }
    }

    /// Between a known pass and a known failure, the middle tells the most.
    pub(super) fn bisect(&mut self) {
        let sizes = |outcome| {
            let runs = self.query.runs.comparable.iter().map(|&id| self.query.workspace.run(id));
            runs.filter(move |run| run.outcome == outcome).filter_map(Run::size)
        };

        let Some(pass) = greatest_by(sizes(Outcome::Compiled), |size| size.pixels()) else { return };
        let Some(failure) = least_by(sizes(Outcome::Failed), |size| size.pixels()) else { return };
        let Some(network) = self.analysis.network() else { return };

        let middle = |a: u32, b: u32| (f64::from(a) * f64::from(b)).sqrt();
        if let Some(size) = network.model.snap(middle(pass.width, failure.width), middle(pass.height, failure.height))
            && size.pixels() > pass.pixels()
            && size.pixels() < failure.pixels()
        {
            self.offer_size(size, SizeReason::Halfway { pass, failure });
        }
    }

    pub(super) fn smaller(&mut self) {
        let Some((size, sized)) = self.analysis.size.zip(self.analysis.sized.as_ref()) else { return };
        let Some(largest) = self.analysis.size_limits.safe.edge() else { return };

        if self.query.comparable(Outcome::Failed, |run| !run.is_explained() && run.error.is_some()).is_some() {
            let has_pass = self.query.comparable(Outcome::Compiled, |_| true).is_some();
            self.offer_other_size(
                Some(largest),
                if has_pass { SizeReason::WithinPass } else { SizeReason::HalfOfFailure },
            );
        } else {
            let model = &sized.network.model;
            let shorter = model.legal_sizes().heights.iter().map(|&height| Size { height, ..size });
            let narrower = model.legal_sizes().widths.iter().map(|&width| Size { width, ..size });
            self.offer_other_size(Some(largest), SizeReason::Largest);
            self.offer_other_size(self.largest_useful(shorter, model, largest), SizeReason::KeepsWidth);
            self.offer_other_size(self.largest_useful(narrower, model, largest), SizeReason::KeepsHeight);
        }

        // A classifier's one answer for a frame cannot be put together from tiles.
        let is_dense = sized.results().all(|map| map.rows * map.width > 1.0);
        if is_dense
            && let Some(tiling) = self.fewest_tiles(size, sized)
            && self.is_sensible(tiling.tile)
        {
            self.offer(Action::Tile(tiling), self.export_line(tiling.tile), self.question.at(tiling.tile));
        }
    }

    /// The largest of these sizes within limits, unless it is far from the shape of `rival` or has far fewer pixels.
    fn largest_useful(&self, sizes: impl Iterator<Item = Size>, model: &ResolvedGraph, rival: Size) -> Option<Size> {
        let legal: Vec<Size> = sizes.filter(|&size| model.takes(size)).collect();
        let size = largest_good(&self.query, &legal)?;

        let keeps_shape = (1.0 / MOST_STRETCH..=MOST_STRETCH).contains(&(size.aspect() / rival.aspect()));
        (keeps_shape && 3.0 * size.pixels() > rival.pixels()).then_some(size)
    }

    /// The fewest overlapping tiles that cover the frame and are within limits.
    fn fewest_tiles(&self, frame: Size, sized: &SizedLayers) -> Option<Tiling> {
        let legal = sized.network.model.legal_sizes();
        let side = |legal: &[u32], whole: u32, count: u32| {
            let least = (whole + (count - 1) * TILE_OVERLAP).div_ceil(count);
            legal.iter().copied().find(|&side| side >= least)
        };

        let mut scratch = sized.clone();
        let mut fitting = Vec::new();
        for across in 1..=MAX_TILES_A_SIDE {
            for down in 1..=MAX_TILES_A_SIDE {
                let Some((width, height)) =
                    side(&legal.widths, frame.width, across).zip(side(&legal.heights, frame.height, down))
                else {
                    continue;
                };

                let tile = Size::new(width, height);
                let is_compact = (1.0 / LONGEST_TILE..=LONGEST_TILE).contains(&tile.aspect());
                if across * down > 1
                    && is_compact
                    && probe(&self.query, tile, &mut scratch).is_some_and(|probe| probe.by_limits.is_good())
                {
                    fitting.push(Tiling { frame, tile, across, down });
                }
            }
        }

        fitting.into_iter().min_by_key(|tiling| (tiling.across * tiling.down, tiling.tile.width + tiling.tile.height))
    }

    pub(super) fn room_to_grow(&mut self) {
        let Some(size) = self.analysis.size else { return };
        let largest = self.analysis.size_limits.safe.edge();
        let modest = largest.filter(|largest| largest.width > size.width && largest.width <= 4 * size.width);
        self.offer_other_size(modest, SizeReason::RoomToGrow);
    }

    pub(super) fn target_speed(&mut self) {
        let Some(wanted) = self.question.target_fps else { return };
        if self.analysis.sized.is_none() {
            return;
        }

        let fails = |probe: &Probe, sized: &SizedLayers| {
            probe.status.is_bad()
                || self
                    .query
                    .mapping(sized.size, Some(sized), &probe.resources)
                    .fps
                    .is_none_or(|fps| fps.value < wanted)
        };

        let Some(size) = reach(&self.query, &sizes_of_this_shape(&self.query), fails).edge() else {
            return self.remark(Action::TargetOutOfReach(wanted));
        };

        let question = self.question.at(size);
        self.list.retain(|advice| advice.trial.as_ref().is_none_or(|trial| trial.question != question));
        self.offer_size(size, SizeReason::HoldsTarget(wanted));
    }
}
