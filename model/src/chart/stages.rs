//! Contexts or pipeline stages to scale in time, and the speeds of one stage's layers.

use super::scene::{Area, Scene, Subject, Type, terse, ticks};
use super::{Ink, NEEDS_DEVICE};
use crate::analysis::Analysis;
use crate::figure::Origin;
use crate::picture::{Schedule, Stage};
use crate::units::{LayerId, Unit};

/// From this width on, each row also names its slowest layer and its traffic.
const WIDE: f32 = 560.0;

fn frame_millis(schedule: &Schedule) -> f64 {
    let times = schedule.stages.iter().filter_map(Stage::millis);
    if schedule.takes_turns {
        times.sum::<f64>() + schedule.overhead.map_or(0.0, |overhead| overhead.value)
    } else {
        times.fold(0.0, f64::max)
    }
}

/// `span` holds the time axis still, in milliseconds, for as long as the frame fits it.
pub fn timeline(
    analysis: &Analysis,
    baseline: Option<&Analysis>,
    selected: Option<usize>,
    span: Option<f64>,
    width: f32,
    height: f32,
) -> Scene {
    let schedule = &analysis.picture.schedule;
    let frame = frame_millis(schedule);
    if schedule.stages.iter().all(|stage| stage.fps.is_none()) {
        let count = schedule.stages.len();
        let silent = if schedule.takes_turns && count > 0 {
            format!("{count} contexts. This output does not give their speeds; the compiler's core log does.")
        } else {
            "No speed is known. Add the ONNX model for an estimate.".into()
        };
        return Scene::empty(
            width,
            height,
            if schedule.note.is_empty() {
                NEEDS_DEVICE
            } else if count == 0 {
                &schedule.note
            } else {
                &silent
            },
        );
    }
    let before = baseline.map(|baseline| frame_millis(&baseline.picture.schedule)).filter(|&millis| millis > 0.0);
    let top = frame.max(span.unwrap_or(0.0)).max(before.unwrap_or(0.0));
    let is_wide =
        width > WIDE && schedule.stages.iter().any(|stage| stage.bottleneck.is_some() || stage.traffic.is_some());
    let (plain, muted) = (Type::small(Ink::Text), Type::small(Ink::Muted));
    let left =
        schedule.stages.iter().map(|stage| plain.bold().width(&stage.name)).fold(muted.width("Switching"), f32::max)
            + 8.0;
    let rows = schedule.stages.len() + usize::from(schedule.overhead.is_some());
    let row_height = ((height - 20.0) / rows as f32).min(30.0);
    let (mut scene, details) = (Scene::new(width, height), if is_wide { (width * 0.42).min(380.0) } else { 0.0 });
    scene.plot = Area::new(left, 0.0, width - left - 76.0 - details, row_height * rows as f32);
    let (plot, has_text) = (scene.plot, row_height >= 10.5);
    scene.x_axis(ticks(top, plot.width / 56.0).into_iter().map(|tick| (tick / top, terse(Unit::Millis.show(tick)))));
    let thickness = (row_height - 4.0).clamp(1.0, 16.0);
    let bar = |row: usize, from: f64, millis: f64| {
        Area::new(
            plot.x_at(from / top),
            row_height * (row as f32 + 0.5) - thickness / 2.0,
            (plot.x_at(millis / top) - plot.x).max(1.5),
            thickness,
        )
    };
    let (mut clock, switch) =
        (0.0, schedule.overhead.map_or(0.0, |overhead| overhead.value / schedule.stages.len() as f64));
    for (index, stage) in schedule.stages.iter().enumerate() {
        let row = Area::new(0.0, row_height * index as f32, width, row_height);
        let (y, is_slowest) = (
            row.middle()[1],
            schedule.slowest() == Some(index) && schedule.stages.iter().filter(|stage| stage.fps.is_some()).count() > 1,
        );
        scene.tint(row, Ink::Accent, if selected == Some(index) { 0.14 } else { 0.0 }, 3.0);
        scene.spots.push((row, Subject::Stage(index)));
        let style = if is_slowest { plain.bold() } else { plain };
        if let Some((fps, millis)) = stage.fps.zip(stage.millis()) {
            if let Some(overhead) = schedule.overhead {
                scene.bar(bar(rows - 1, clock, switch), Ink::Faint, overhead.origin == Origin::Estimated);
            }
            let area = bar(index, clock + switch, millis);
            scene.bar(area, Ink::Series(index), fps.origin == Origin::Estimated);
            clock += if schedule.takes_turns { millis + switch } else { 0.0 };
            let tag = Type::small(Ink::Near).bold();
            match (is_slowest && has_text, plot.right() - area.right() > 50.0, area.x - plot.x > 50.0) {
                (true, true, _) => scene.text([area.right() + 5.0, y], "slowest", tag),
                (true, _, true) => scene.text([area.x - 5.0, y], "slowest", tag.right()),
                (true, ..) => scene.label(&[area.middle()], "slowest", tag.centre()),
                _ => {}
            }
        }
        if has_text {
            scene.text([0.0, y], &stage.name, style);
            scene.text(
                [plot.right() + 76.0, y],
                stage.fps.map_or("not known".into(), |fps| fps.show(Unit::Fps)),
                if stage.fps.is_some() { style } else { muted }.right(),
            );
            let traffic = stage
                .traffic
                .filter(|_| is_wide)
                .map_or(String::new(), |bytes| format!("{} in", bytes.show(Unit::Bytes)));
            scene.text(
                [plot.right() + 92.0, y],
                muted.fit(stage.bottleneck.as_deref().unwrap_or(""), details - 24.0 - muted.width(&traffic)),
                muted,
            );
            scene.text([width, y], traffic, muted.right());
        }
    }
    if let Some(overhead) = schedule.overhead.filter(|_| has_text) {
        let y = row_height * (rows as f32 - 0.5);
        scene.text([0.0, y], "Switching", muted);
        scene.text([plot.right() + 76.0, y], overhead.show(Unit::Millis), muted.right());
        scene.spots.push((Area::new(0.0, y - row_height / 2.0, width, row_height), Subject::Words("Time between contexts, while the next one's weights and inputs are loaded. Only the total is known, so it is drawn in equal parts.")));
    }
    if let Some(x) = before.map(|millis| plot.x_at(millis / top)) {
        scene.line([[x, 0.0], [x, plot.bottom()]], Ink::Muted, 1.0, true);
        scene.label(&[[x - 2.0, 8.0]], "baseline", muted.right());
    }
    scene
}

/// Each layer's time for a frame, slowest first.
pub fn speeds(stage: &Stage, index: usize, selected: &[LayerId], width: f32, height: f32) -> Scene {
    let mut speeds: Vec<_> = stage.speeds.iter().collect();
    speeds.sort_by(|a, b| a.1.value.total_cmp(&b.1.value));
    let Some(slowest) = speeds.first().map(|speed| speed.1.value) else {
        return Scene::empty(
            width,
            height,
            "No speeds of single layers are known for this stage. A compiler's full log has them.",
        );
    };
    let (mut scene, plain, row_height) = (Scene::new(width, height), Type::small(Ink::Text), 17.0);
    let (names, room) = ((width * 0.45).min(260.0), (height / row_height) as usize);
    let count = if speeds.len() > room { room.saturating_sub(1) } else { room };
    for (row, (name, fps, layer)) in speeds.iter().take(count).enumerate() {
        let area = Area::new(0.0, row_height * row as f32, width, row_height);
        let track = area.inset(names + 6.0, 4.0, 80.0, 4.0);
        scene.tint(area, Ink::Accent, if layer.is_some_and(|id| selected.contains(&id)) { 0.14 } else { 0.0 }, 3.0);
        scene.text([0.0, area.middle()[1]], plain.fit(name, names), plain);
        scene.bar(
            Area { width: (track.x_at(slowest / fps.value) - track.x).max(1.0), ..track },
            Ink::Series(index),
            fps.origin == Origin::Estimated,
        );
        scene.text([width, area.middle()[1]], fps.show(Unit::Fps), plain.right());
        scene.spots.extend(layer.map(|id| (area, Subject::Layer(id))));
    }
    if speeds.len() > count {
        scene.text(
            [0.0, row_height * (count as f32 + 0.5)],
            format!("and {} faster ones", speeds.len() - count),
            Type::small(Ink::Muted),
        );
    }
    scene
}
