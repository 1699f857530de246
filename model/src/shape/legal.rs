//! The sizes that a graph can take, found by trying its conditions.

use super::{Follows, Model, Shapes, resolve::Condition};
use crate::units::Size;

/// The widths and heights that meet every condition on that side alone. Both are sorted and never empty.
#[derive(Debug)]
pub struct LegalSizes {
    pub widths: Vec<u32>,
    pub heights: Vec<u32>,
}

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
            for side in 1..=self.size().map_or(1, |_| Size::MAX_SIDE) {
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
            LegalSizes { widths, heights }
        })
    }

    /// The legal size nearest to the one wanted.
    pub fn snap(&self, width: f64, height: f64) -> Option<Size> {
        let legal = self.legal_sizes();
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
