//! Width against height, coloured by headroom or by speed, with the frontier between what fits and what does not.

use super::scene::{Area, Scene, Subject, Type, ticks};
use super::{Ink, NEEDS_DEVICE, NEEDS_MODEL};
use crate::analysis::{Analysis, Cell, SizeMap, Status, Strip};
use crate::units::{Size, Unit};

pub const CAMERAS: [(&str, Size); 4] = [
    ("720p", Size::new(1280, 720)),
    ("1080p", Size::new(1920, 1080)),
    ("4K", Size::new(3840, 2160)),
    ("12 MP", Size::new(4056, 3040)),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MapColour {
    #[default]
    Headroom,
    Fps,
}

/// Far enough for the camera formats and all that the strip shows, unless that would make the model's own size a speck.
pub fn map_extent(strip: &Strip) -> Size {
    let reach = strip.ladder.last().copied().unwrap_or(Size::new(1, 1));
    let least = if reach.width < 1000 { Size::new(2048, 1280) } else { Size::new(4352, 3264) };
    Size::new(reach.width.max(least.width), reach.height.max(least.height))
}

/// Where each cell begins and ends along one axis, as shares of it.
fn edges(sides: &[u32]) -> Vec<f64> {
    let last = f64::from(sides[sides.len() - 1]);
    std::iter::once(0.0)
        .chain(sides.windows(2).map(|pair| f64::from(pair[0] + pair[1]) / 2.0 / last))
        .chain([1.0])
        .collect()
}

pub fn map(map: &SizeMap, analysis: &Analysis, colour: MapColour, width: f32, height: f32) -> Scene {
    let (Some(&right), Some(&top), true) =
        (map.widths.last(), map.heights.last(), analysis.device.is_some() && map.cells.len() > 1)
    else {
        let why = match &analysis.measured {
            None => NEEDS_MODEL,
            Some(_) if analysis.device.is_none() => NEEDS_DEVICE,
            Some(_) => "This model takes one size only.",
        };
        return Scene::empty(width, height, why);
    };
    let mut scene = Scene::new(width, height);
    scene.plot = scene.area.inset(56.0, 26.0, 10.0, 34.0);
    let (plot, right, top) = (scene.plot, f64::from(right), f64::from(top));
    scene.y_axis(ticks(top, plot.height / 50.0).into_iter().map(|tick| (tick / top, format!("{tick} px"))));
    scene.x_axis(ticks(right, plot.width / 70.0).into_iter().map(|tick| (tick / right, format!("{tick} px"))));
    scene.text([plot.middle()[0], height - 6.0], "Width, against height", Type::small(Ink::Muted).centre());
    let speeds = || map.cells.iter().flatten().filter_map(|cell| cell.fps);
    let (slowest, fastest) = (speeds().fold(f64::MAX, f64::min), speeds().fold(f64::MIN, f64::max));
    let paint = |cell: &Cell| match (colour, cell.fps) {
        (MapColour::Fps, Some(fps)) => (
            Ink::Heat(((fps / slowest).ln() / (fastest / slowest).ln().max(1e-9)) as f32),
            if cell.status.is_bad() { 0.3 } else { 1.0 },
        ),
        (MapColour::Fps, None) => (Ink::Control, 1.0),
        (MapColour::Headroom, _) if cell.status.is_good() => {
            (Ink::Within, 0.62 - 0.42 * cell.percent.unwrap_or(0.0).min(100.0) as f32 / 100.0)
        }
        (MapColour::Headroom, _) => (Ink::of_status(cell.status), if cell.status.is_bad() { 0.24 } else { 0.45 }),
    };
    let (xs, ys, columns) = (edges(&map.widths), edges(&map.heights), map.widths.len());
    // Where nothing is surely over, the frontier is where the risk begins.
    let has_bad = map.cells.iter().flatten().any(|cell| cell.status.is_bad());
    let (alarm, by_run) =
        if has_bad { (Ink::Over, "Beyond a run that failed") } else { (Ink::Near, "Near a run that failed") };
    let is_beyond = |index: usize| {
        let status = map.cells.get(index).copied().flatten()?.status;
        Some(if has_bad { status.is_bad() } else { status == Status::AtRisk })
    };
    let mut frontier = Vec::new();
    for (index, cell) in map.cells.iter().enumerate().filter_map(|(index, cell)| Some((index, cell.as_ref()?))) {
        let (column, row) = (index % columns, index / columns);
        let [left, right, bottom, top] =
            [plot.x_at(xs[column]), plot.x_at(xs[column + 1]), plot.y_at(ys[row]), plot.y_at(ys[row + 1])]
                .map(f32::round);
        let (area, (ink, opacity)) = (Area::new(left, top, right - left, bottom - top), paint(cell));
        scene.tint(area, ink, opacity, 0.0);
        scene.spots.push((area, Subject::Size(Size::new(map.widths[column], map.heights[row]))));
        for (is_there, before, edge) in [
            (column > 0, index.wrapping_sub(1), [[left, top], [left, bottom]]),
            (row > 0, index.wrapping_sub(columns), [[left, bottom], [right, bottom]]),
        ] {
            frontier.extend(
                (is_there && is_beyond(index) == Some(true) && is_beyond(before) == Some(false))
                    .then_some((edge, cell)),
            );
        }
    }
    frontier.iter().for_each(|(edge, _)| scene.line(*edge, alarm, 2.0, false));

    let point = |size: Size| {
        Some([plot.x_at(f64::from(size.width) / right), plot.y_at(f64::from(size.height) / top)])
            .filter(|_| f64::from(size.width) <= right && f64::from(size.height) <= top)
    };
    let runs = map.runs.iter().rev().map(|&(size, outcome)| {
        (
            size,
            format!("{} {size} {}", Status::of(outcome).symbol(), outcome.word()),
            Ink::of_status(Status::of(outcome)),
        )
    });
    let here = analysis
        .size
        .filter(|size| !map.runs.iter().any(|run| run.0 == *size))
        .map(|size| (size, size.to_string(), Ink::Accent));
    let cameras = CAMERAS.into_iter().map(|(name, size)| (size, name.to_owned(), Ink::Text));
    let pins: Vec<_> = here
        .into_iter()
        .chain(runs)
        .chain(cameras)
        .filter_map(|(size, text, ink)| Some((point(size)?, size, text, ink)))
        .collect();
    for &([x, y], size, _, ink) in pins.iter().rev() {
        let (radius, handle) =
            (if Some(size) == analysis.size { 6.0 } else { 3.5 }, Area::new(x - 6.0, y - 6.0, 12.0, 12.0));
        scene.dot([x, y], radius + 1.5, Ink::Card);
        scene.dot([x, y], radius, ink);
        scene.reserve(handle);
        scene.spots.push((handle, Subject::Size(size)));
    }
    for ([x, y], _, text, ink) in pins {
        let (style, room) = (Type::small(ink).bold(), Type::small(ink).bold().width(&text) + 15.0);
        scene.label(&[[x + 9.0, y], [x - room, y], [x + 4.0, y - 16.0], [x + 4.0, y + 16.0]], &text, style);
    }
    let cause = |cell: &Cell| {
        let layer = cell
            .layer
            .zip(analysis.measured.as_ref())
            .map(|(id, measured)| format!(": {}", measured.network.describe(id)));
        cell.limit
            .filter(|_| cell.is_limited)
            .map_or(by_run.into(), |kind| format!("{}{}", kind.label, layer.unwrap_or_default()))
    };
    let mut named = Vec::new();
    for (edge, cell) in frontier.iter().rev().skip(frontier.len() / 8).step_by(4) {
        let ([x, y], text) = (edge[0], cause(cell));
        if named.len() < 3 && !named.contains(&text) {
            scene.label(
                &[[x + 8.0, y - 4.0], [x + 8.0, y - 22.0], [x + 8.0, y + 16.0]],
                &Type::small(alarm).fit(&text, 280.0),
                Type::small(alarm).bold(),
            );
            named.push(text);
        }
    }
    if map.cells.iter().flatten().all(|cell| cell.status.is_good()) {
        scene.label(
            &[[plot.x + 8.0, plot.y + 14.0]],
            "No known limit is reached on this map",
            Type::small(Ink::Within).bold(),
        );
    }
    let key = match colour {
        MapColour::Fps if slowest <= fastest => vec![
            (format!("≈{}", Unit::Fps.show(slowest)), Ink::Heat(0.0), 1.0),
            (format!("≈{}", Unit::Fps.show((slowest * fastest).sqrt())), Ink::Heat(0.5), 1.0),
            (format!("≈{}", Unit::Fps.show(fastest)), Ink::Heat(1.0), 1.0),
        ],
        MapColour::Fps => vec![("No speed is known".into(), Ink::Control, 1.0)],
        MapColour::Headroom => vec![
            ("Much room".into(), Ink::Within, 0.62),
            ("Little room".into(), Ink::Within, 0.2),
            ("At risk".into(), Ink::Near, 0.45),
            ("Over".into(), Ink::Over, 0.24),
        ],
    };
    let mut x = plot.x;
    for (text, ink, opacity) in key {
        scene.tint(Area::new(x, 4.0, 10.0, 10.0), ink, opacity, 0.0);
        scene.text([x + 15.0, 9.0], &text, Type::small(Ink::Muted));
        x += Type::small(Ink::Muted).width(&text) + 28.0;
    }
    scene
}
