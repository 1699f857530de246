//! The sizes that a graph can take, found by trying its conditions.

use super::{Dim, Follows, Model, Shapes, resolve::Condition};
use crate::units::Size;

/// The widths and heights worth offering: those that meet every condition on that side alone, and that the
/// network's stride divides. Exporters round to these, although rounding in the graph may let others through.
/// Both are sorted and never empty.
#[derive(Debug)]
pub struct LegalSizes {
    pub widths: Vec<u32>,
    pub heights: Vec<u32>,
    /// The graph takes the sizes in between too.
    is_dense: bool,
}

/// A larger ratio between the input and a map comes from windows or pooling, not from strides.
const MAX_STRIDE: i64 = 64;
/// A graph with more distinct dimensions than this is tried at fewer sides, which bounds the time.
const DIMS_FOR_EVERY_SIDE: usize = 2000;

/// Sides of `sorted`, nearest to `wanted` first.
fn nearest_first(sorted: &[u32], wanted: f64) -> Vec<u32> {
    let at = sorted.partition_point(|&side| f64::from(side) < wanted);
    let mut near = sorted[at.saturating_sub(4)..(at + 4).min(sorted.len())].to_vec();
    near.sort_by(|&a, &b| (f64::from(a) - wanted).abs().total_cmp(&(f64::from(b) - wanted).abs()));
    near
}

impl Model {
    pub fn legal_sizes(&self) -> &LegalSizes {
        self.legal.get_or_init(|| {
            let (mut widths, mut heights, mut shapes) = (vec![], vec![], Shapes::default());
            let follows = |condition: Condition, side| {
                let (Condition::Equal(a, b) | Condition::AtLeast(a, b) | Condition::Multiple(a @ b, _)) = condition;
                [a, b].iter().all(|&dim| [side, Follows::Nothing].contains(&self.plan.dims.follows(dim)))
            };
            let own = self.size().unwrap_or(Size::new(1, 1));
            let step = (self.plan.dims.count() / DIMS_FOR_EVERY_SIDE + 1).next_power_of_two() as u32;
            let is_tried = |side: &u32| [own.width, own.height].iter().any(|own| side % step == own % step);
            for side in (1..=self.size().map_or(1, |_| Size::MAX_SIDE)).filter(is_tried) {
                self.plan.dims.evaluate(Size::new(side, side), &mut shapes.values);
                for (sides, axis, own) in
                    [(&mut widths, Follows::Width, own.width), (&mut heights, Follows::Height, own.height)]
                {
                    if side == own || self.plan.conditions.iter().all(|&(it, _)| shapes.holds(it) || !follows(it, axis))
                    {
                        sides.push(side);
                    }
                }
            }
            let is_dense =
                [&widths, &heights].iter().all(|sides| sides.windows(2).skip(1).all(|pair| pair[1] == pair[0] + 1));
            for (sides, axis, own) in
                [(&mut widths, Follows::Width, own.width), (&mut heights, Follows::Height, own.height)]
            {
                let stride = self.stride(axis);
                // Some models want a multiple of the stride plus one, as their own size shows.
                let remainder = if is_dense && own % stride > 1 { 0 } else { own % stride };
                sides.retain(|&side| side % stride == remainder || side == own);
            }
            LegalSizes { widths, heights, is_dense }
        })
    }

    /// The largest factor by which a map is smaller than the input along one side.
    fn stride(&self, side: Follows) -> u32 {
        let (dims, input) = (&self.plan.dims, if side == Follows::Width { Dim::WIDTH } else { Dim::HEIGHT });
        let growth = |dim| dims.probe(dim).saturating_sub(dims.base(dim)).max(1);
        let maps = self
            .listed_tensors()
            .filter(|&tensor| self.plan.is_map(tensor))
            .filter_map(|tensor| self.plan.shape(tensor));
        let strides = maps.flatten().filter(|&&dim| dims.follows(dim) == side).map(|&dim| {
            match (growth(input) / growth(dim), growth(input) % growth(dim)) {
                (exact, 0) => exact,
                // The exported size is no multiple of the stride, so the ratio only comes near it.
                _ => (growth(input) as f64 / growth(dim) as f64).log2().round().exp2() as i64,
            }
        });
        strides.filter(|stride| (1..=MAX_STRIDE).contains(stride)).max().unwrap_or(1) as u32
    }

    /// The legal size nearest to the one wanted.
    pub fn snap(&self, width: f64, height: f64) -> Option<Size> {
        let legal = self.legal_sizes();
        let exact = Size::checked(width.round() as i64, height.round() as i64);
        if let Some(size) = exact.filter(|&size| legal.is_dense && self.size().is_some() && self.takes(size)) {
            return Some(size);
        }
        let heights = nearest_first(&legal.heights, height);
        let near = nearest_first(&legal.widths, width)
            .into_iter()
            .flat_map(|width| heights.iter().map(move |&height| Size::new(width, height)));
        near.filter(|_| self.size().is_some()).find(|&size| self.takes(size)).or(self.size())
    }

    /// The nearest legal sizes below and above.
    pub(super) fn sizes_around(&self, size: Size) -> Vec<Size> {
        let legal = self.legal_sizes();
        let below =
            |sides: &[u32], side| f64::from(sides.iter().rfind(|&&legal| legal <= side).copied().unwrap_or(sides[0]));
        let above =
            |sides: &[u32], side| f64::from(sides.iter().find(|&&legal| legal >= side).copied().unwrap_or(side));
        let smaller = self.snap(below(&legal.widths, size.width), below(&legal.heights, size.height));
        let larger = self.snap(above(&legal.widths, size.width), above(&legal.heights, size.height));
        smaller.into_iter().chain(larger.filter(|_| larger != smaller)).collect()
    }

    /// Legal sizes at the aspect ratio of `through`, smallest first, with `through` among them.
    pub fn ladder(&self, through: Size) -> Vec<Size> {
        if self.size().is_none() {
            return vec![];
        }
        let legal = self.legal_sizes();
        let (is_wide, aspect) = (through.width >= through.height, through.aspect());
        let mut shapes = Shapes::default();
        let mut sizes: Vec<Size> = (if is_wide { &legal.widths } else { &legal.heights }.iter())
            .map(|&side| match is_wide {
                true => Size::new(side, nearest_first(&legal.heights, f64::from(side) / aspect)[0]),
                false => Size::new(nearest_first(&legal.widths, f64::from(side) * aspect)[0], side),
            })
            .chain([through])
            .filter(|&size| self.reshape(Some(size), &mut shapes))
            .collect();
        sizes.sort();
        sizes.dedup();
        sizes
    }
}
