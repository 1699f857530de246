//! Percent of each limit against the input size.

use super::scene::{Area, Scene, Type, ticks};
use super::{Ink, NEEDS_DEVICE, NEEDS_MODEL};
use crate::analysis::{Analysis, Status, Strip};
use crate::units::Size;

const TOP_PERCENT: f64 = 160.0;

fn widest(strip: &Strip) -> f64 {
    strip.ladder.last().map_or(1.0, |size| size.width.into())
}

/// The legal size nearest to an x in the chart.
pub fn strip_size_at(strip: &Strip, plot: Area, x: f32) -> Option<Size> {
    let width = f64::from((x - plot.x) / plot.width) * widest(strip);
    strip.ladder.iter().copied().min_by_key(|size| (f64::from(size.width) - width).abs() as u32)
}

pub fn strip(strip: &Strip, analysis: &Analysis, baseline: Option<Size>, width: f32, height: f32) -> Scene {
    if strip.curves.is_empty() {
        let why = match &analysis.measured {
            None => NEEDS_MODEL,
            Some(measured) if measured.size.is_none() => {
                "This model has no image input that can be resized, so it is analysed at its own shape."
            }
            Some(_) if analysis.device.is_none() => NEEDS_DEVICE,
            Some(_) if strip.ladder.is_empty() => "Working it out…",
            Some(_) => "The graph takes no other size of this shape.",
        };
        return Scene::empty(width, height, why);
    }
    let (mut scene, right) = (Scene::new(width, height), widest(strip));
    scene.plot = scene.area.inset(42.0, 20.0, 128.0, 24.0);
    let plot = scene.plot;
    let (x, y) = (|width: f64| plot.x_at(width / right), |percent: f64| plot.y_at(percent / TOP_PERCENT));
    scene.y_axis(
        [0.0, 50.0, 100.0, 150.0]
            .into_iter()
            .filter(|&tick| plot.height > 70.0 || tick % 100.0 == 0.0)
            .map(|tick| (tick / TOP_PERCENT, format!("{tick}%"))),
    );
    for pair in strip.rows.windows(2) {
        let (from, to) = (x(pair[0].size.width.into()), x(pair[1].size.width.into()));
        let status = pair[1].status;
        scene.tint(
            Area::new(from.round(), plot.bottom() + 1.0, to.round() - from.round(), 4.0),
            Ink::of_status(status),
            0.9,
            0.0,
        );
        scene.tint(
            Area::new(from.round(), plot.y, to.round() - from.round(), plot.height),
            Ink::Over,
            if status.is_bad() { 0.06 } else { 0.0 },
            0.0,
        );
    }
    scene.plot.height += 4.0;
    scene.x_axis(ticks(right, plot.width / 90.0).into_iter().skip(1).map(|tick| (tick / right, format!("{tick} px"))));
    scene.plot = plot;
    scene.line([[plot.x, y(100.0)], [plot.right(), y(100.0)]], Ink::Over, 1.25, false);

    let (mut ends, mut exits) = (Vec::new(), Vec::new());
    for (index, curve) in
        strip.curves.iter().enumerate().filter(|(_, curve)| curve.kind.follows_size || curve.points[0].1 > 25.0)
    {
        let is_first = strip.crossing.is_some_and(|(_, kind)| kind.id == curve.kind.id);
        let ink = if is_first {
            Ink::Text
        } else if curve.kind.overflow.is_some() {
            Ink::Faint
        } else {
            Ink::Series(index)
        };
        let inside =
            curve.points.iter().position(|point| point.1 > TOP_PERCENT).map_or(curve.points.len(), |first| first + 1);
        let points: Vec<_> = curve.points[..inside].iter().map(|point| [x(point.0), y(point.1)]).collect();
        let named = points.last().map(|&last| (last, curve.kind, if ink == Ink::Faint { Ink::Muted } else { ink }));
        if inside < curve.points.len() { &mut exits } else { &mut ends }.extend(named.filter(|_| inside > 1));
        let is_logged = analysis
            .resources
            .iter()
            .any(|resource| resource.kind.id == curve.kind.id && resource.is_logged() && !curve.kind.follows_size);
        scene.line(points, ink, if is_first { 2.0 } else { 1.5 }, !is_logged);
    }
    ends.sort_by(|a, b| b.0[1].total_cmp(&a.0[1]));
    let mut lowest = plot.bottom() + 12.0;
    for ([_, end], kind, ink) in ends {
        lowest = end.min(lowest - 12.0);
        scene.text([plot.right() + 6.0, lowest], if lowest > 5.0 { kind.label } else { "" }, Type::small(ink));
    }

    if let Some(size) = analysis.size {
        let at = x(size.width.into());
        scene.line([[at, plot.y - 4.0], [at, plot.bottom()]], Ink::Accent, 2.0, false);
        scene.label(&[[at, 8.0]], &size.to_string(), Type::body(Ink::Accent).bold().centre());
        scene.tint(Area::new(at - 4.0, plot.bottom() - 5.0, 8.0, 14.0), Ink::Accent, 1.0, 3.0);
    }
    let beside = |at: f32, y: f32, room: f32| {
        [[at + 6.0, y], [at - room - 12.0, y], [at + 6.0, y - 17.0], [at - room - 12.0, y - 17.0]]
    };
    if let Some((size, kind)) = strip.crossing {
        let is_sharp = strip.rows.iter().any(|row| row.size == size && row.status.is_bad());
        let is_everywhere = strip.rows.first().is_some_and(|row| row.size == size);
        let (at, style) = (x(size.width.into()), Type::small(Ink::Over).bold());
        let text = if is_everywhere {
            format!("{}: over at every size", kind.label)
        } else {
            format!("{} crosses its limit at {}{size}", kind.label, if is_sharp { "" } else { "about " })
        };
        scene.dot([at, y(100.0)], if is_everywhere { 0.0 } else { 4.0 }, Ink::Over);
        let places = beside(at, y(100.0) - 10.0, style.width(&text));
        scene.label(&[if is_everywhere { [at, y(100.0) + 11.0] } else { places[1] }, places[0]], &text, style);
    }
    for &(size, outcome) in strip.runs.iter().rev().filter(|run| f64::from(run.0.width) <= right) {
        let (status, at) = (Status::of(outcome), x(size.width.into()));
        let (text, style) =
            (format!("{} {size} {}", status.symbol(), outcome.word()), Type::small(Ink::of_status(status)));
        scene.dot([at, plot.bottom() - 10.0], 3.5, style.ink);
        scene.label(&beside(at, plot.bottom() - 10.0, style.width(&text)), &text, style);
    }
    scene.label(&[[0.0, 8.0], [width, 8.0]], "Percent of each limit, by input width", Type::small(Ink::Text).bold());
    for ([at, _], kind, ink) in exits {
        let label = &kind.overflow.map_or(kind.label.into(), |harmless| format!("{}: {harmless}", kind.label));
        let (style, y) = (Type::small(ink), plot.y + 6.0);
        scene.label(&[[at + 8.0, y], [at - style.width(label) - 40.0, y], [at + 8.0, 8.0]], label, style);
    }
    if let Some(at) = baseline.filter(|&size| Some(size) != analysis.size).map(|size| x(size.width.into())) {
        scene.line([[at, plot.y], [at, plot.bottom()]], Ink::Muted, 1.0, true);
        scene.label(&[[at, 8.0]], "baseline", Type::small(Ink::Muted).centre());
    }
    scene
}
