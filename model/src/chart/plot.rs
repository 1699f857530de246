//! Plain x-y plots as data: the partition search, and curves against the size.

use super::Ink;
use super::scene::{Area, Scene, Type, terse, ticks};
use crate::analysis::Strip;
use crate::run::{Candidate, Outcome, Run};
use crate::units::Unit;

const MAX_REASONS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    Solid,
    Dashed,
    Dots,
}

#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    pub ink: Ink,
    pub style: Style,
    pub points: Vec<[f64; 2]>,
}

#[derive(Clone, Debug)]
pub struct Plot {
    pub x_label: &'static str,
    pub unit: Unit,
    /// The top of the y axis.
    pub top: f64,
    pub series: Vec<Series>,
}

/// A rejection without the names and numbers that make each one different.
fn reason(candidate: &Candidate) -> Option<String> {
    let text = candidate.rejection.as_deref()?;
    let end = [". ", ":", " (", " on context", " from "].iter().filter_map(|stop| text.find(stop)).min();
    Some(text[..end.unwrap_or(text.len())].trim().chars().take(44).collect())
}

impl Plot {
    fn topped(x_label: &'static str, unit: Unit, series: Vec<Series>) -> Plot {
        let top = 1.1 * series.iter().flat_map(|series| &series.points).map(|point| point[1]).fold(1.0, f64::max);
        Plot { x_label, unit, top, series }
    }

    /// `None` if the log shows no search.
    pub fn search(run: &Run) -> Option<Plot> {
        let is_timed = run.search.first()?.at.is_some() && run.search.iter().all(|candidate| candidate.at.is_some());
        let placed: Vec<(f64, &Candidate)> = run
            .search
            .iter()
            .zip(1..)
            .map(|(candidate, number)| {
                (candidate.at.filter(|_| is_timed).map_or(number.into(), |at| at.0 / 60.0), candidate)
            })
            .collect();
        let end =
            run.period.filter(|_| is_timed).map_or(placed.len() as f64 + 1.0, |(start, end)| (end.0 - start.0) / 60.0);
        let valid: Vec<[f64; 2]> = placed
            .iter()
            .filter(|(_, candidate)| candidate.rejection.is_none())
            .filter_map(|(x, candidate)| Some([*x, candidate.fps?.0]))
            .collect();
        let mut best: Vec<[f64; 2]> = Vec::new();
        for &[x, fps] in valid.iter().chain(&[[end, 0.0]]).filter(|_| !valid.is_empty()) {
            let so_far = best.last().map_or(fps, |last| last[1]);
            best.extend([[x, so_far], [x, fps.max(so_far)]]);
        }
        best.dedup();
        let mut series = vec![
            Series { name: "Best so far".into(), ink: Ink::Within, style: Style::Solid, points: best },
            Series { name: format!("Valid ({})", valid.len()), ink: Ink::Within, style: Style::Dots, points: valid },
        ];
        let mut reasons: Vec<(String, Vec<_>)> = Vec::new();
        for (x, candidate, name) in placed.iter().filter_map(|(x, candidate)| Some((*x, candidate, reason(candidate)?)))
        {
            let name = if reasons.len() < MAX_REASONS || reasons.iter().any(|known| known.0 == name) {
                name
            } else {
                "Other reasons".into()
            };
            let index = reasons.iter().position(|known| known.0 == name).unwrap_or_else(|| {
                reasons.push((name, vec![]));
                reasons.len() - 1
            });
            reasons[index].1.push((x, candidate.fps.map(|fps| fps.0)));
        }
        let top = 1.1 * run.search.iter().filter_map(|candidate| candidate.fps).map(|fps| fps.0).fold(1.0, f64::max);
        for (index, (name, rejected)) in reasons.into_iter().enumerate() {
            // A candidate that was never given a speed sits in a row under the axis, not at zero.
            let points =
                rejected.iter().map(|&(x, fps)| [x, fps.unwrap_or(-top * 0.035 * (index + 1) as f64)]).collect();
            series.push(Series {
                name: format!("{name} ({})", rejected.len()),
                ink: Ink::Series(index),
                style: Style::Dots,
                points,
            });
        }
        series.extend((run.outcome == Outcome::Failed).then(|| Series {
            name: "Failed here".into(),
            ink: Ink::Over,
            style: Style::Solid,
            points: vec![[end, 0.0], [end, top]],
        }));
        series.retain(|series| !series.points.is_empty());
        Some(Plot { x_label: if is_timed { "Minutes" } else { "Candidate" }, unit: Unit::Fps, top, series })
    }

    pub fn speed(strip: &Strip) -> Plot {
        let curve = |name: &str, ink, pick: fn(&crate::figure::Figure) -> f64| {
            let points =
                strip.rows.iter().filter_map(|row| Some([row.size.width.into(), pick(row.fps.as_ref()?)])).collect();
            Series { name: name.into(), ink, style: Style::Dashed, points }
        };
        let mut plot = Plot::topped(
            "Width in pixels",
            Unit::Fps,
            vec![
                curve("≈FPS", Ink::Accent, |fps| fps.value),
                curve("Range", Ink::Faint, |fps| fps.low),
                curve("Range", Ink::Faint, |fps| fps.high),
            ],
        );
        // Tiny sizes are so fast that they would flatten the rest.
        plot.top = plot.series[0]
            .points
            .get(plot.series[0].points.len() / 5)
            .map_or(plot.top, |point| plot.top.min(1.6 * point[1]));
        plot
    }

    pub fn resources(strip: &Strip) -> Plot {
        let curve = |(index, curve): (usize, &crate::analysis::Curve)| Series {
            name: curve.kind.label.into(),
            ink: Ink::Series(index),
            style: Style::Dashed,
            points: curve.points.iter().map(|&(x, y)| [x, y]).collect(),
        };
        let limit = Series {
            name: "Limit".into(),
            ink: Ink::Over,
            style: Style::Solid,
            points: vec![[0.0, 100.0], [strip.ladder.last().map_or(1.0, |size| size.width.into()), 100.0]],
        };
        let mut plot = Plot::topped(
            "Width in pixels",
            Unit::Percent,
            strip.curves.iter().enumerate().map(curve).chain([limit]).collect(),
        );
        plot.top = plot.top.min(260.0);
        plot
    }

    /// The bottom of the y axis and the right end of the x axis.
    pub fn extent(&self) -> (f64, f64) {
        let points = || self.series.iter().flat_map(|series| &series.points);
        (
            1.3 * points().map(|point| point[1]).fold(0.0, f64::min),
            1.02 * points().map(|point| point[0]).fold(1e-6, f64::max),
        )
    }

    pub fn y_label(&self, value: f64) -> String {
        if value < 0.0 { String::new() } else { terse(self.unit.show(value)) }
    }

    /// The key alone, wrapped to the width. Its height is the scene's.
    pub fn legend(&self, width: f32) -> Scene {
        let (mut scene, style, mut x, mut y) = (Scene::new(width, 0.0), Type::small(Ink::Muted), 0.0, 7.0);
        for (index, series) in self
            .series
            .iter()
            .enumerate()
            .filter(|(index, series)| *index == 0 || self.series[index - 1].name != series.name)
        {
            if index > 0 && x + style.width(&series.name) + 18.0 > width {
                (x, y) = (0.0, y + 15.0);
            }
            match series.style {
                Style::Dots => scene.dot([x + 6.0, y], 3.0, series.ink),
                style => scene.line([[x, y], [x + 13.0, y]], series.ink, 2.0, style == Style::Dashed),
            }
            scene.text([x + 17.0, y], &series.name, style);
            x += style.width(&series.name) + 30.0;
        }
        scene.area.height = y + 9.0;
        scene
    }

    pub fn scene(&self, width: f32, height: f32) -> Scene {
        let (mut scene, (bottom, right)) = (self.legend(width), self.extent());
        let key = scene.area.height;
        scene.area = Area::new(0.0, 0.0, width, height);
        scene.plot = scene.area.inset(64.0, key + 8.0, 10.0, 34.0);
        let (plot, share) = (scene.plot, |value: f64| (value - bottom) / (self.top - bottom));
        scene.y_axis(ticks(self.top, plot.height / 40.0).into_iter().map(|tick| (share(tick), self.y_label(tick))));
        scene
            .x_axis(ticks(right, plot.width / 80.0).into_iter().map(|tick| (tick / right, format!("{}", tick as f32))));
        scene.text([plot.middle()[0], height - 6.0], self.x_label, Type::small(Ink::Muted).centre());
        for series in &self.series {
            let points: Vec<_> = series
                .points
                .iter()
                .filter(|point| point[1] <= self.top)
                .map(|point| [plot.x_at(point[0] / right), plot.y_at(share(point[1]))])
                .collect();
            match series.style {
                Style::Dots => points.into_iter().for_each(|point| scene.dot(point, 2.5, series.ink)),
                style => scene.line(points, series.ink, 1.75, style == Style::Dashed),
            }
        }
        scene
    }
}
