//! Stages to scale in time, and the speeds of one stage's layers.

use super::NEEDS_DEVICE;
use super::palette::ColorRole;
use super::scene::{Area, Pen, Scene, Subject, axis_ticks, terse};
use super::text_style::TextStyle;
use crate::base::ids::{LayerId, StageId};
use crate::base::numerals::counted;
use crate::base::units::{Millis, Quantity};
use crate::npu::mapping::{LayerSpeed, Schedule, Stage, Timing};

/// From this width on, each row also names its slowest layer and its traffic.
const WIDE: f32 = 560.0;
const FIGURE_WIDTH: f32 = 76.0;
const SPEED_ROW: f32 = 17.0;
const OVERHEAD_LABEL: &str = "Switching";
const PLAIN: TextStyle = TextStyle::small(ColorRole::Text);
const MUTED: TextStyle = TextStyle::small(ColorRole::Muted);

/// What the chart of stages shows.
pub struct Timeline<'a> {
    /// The stages.
    pub schedule: &'a Schedule,
    /// Its frame is marked.
    pub baseline: Option<&'a Schedule>,
    /// Its row is shaded.
    pub selected: Option<StageId>,
    /// Holds the time axis still, for as long as the frame fits it.
    pub span: Option<Millis>,
}

/// Where the rows and bars lie.
#[derive(Clone, Copy)]
struct Rows {
    plot: Area,
    width: f32,
    row_height: f32,
    span: Millis,
}

impl Rows {
    fn row(self, index: usize) -> Area {
        Area::new(0.0, self.row_height * index as f32, self.width, self.row_height)
    }

    fn bar(self, index: usize, start: Millis, length: Millis) -> Area {
        let thickness = (self.row_height - 4.0).clamp(1.0, 16.0);
        let width = (self.plot.x_at(length / self.span) - self.plot.x).max(1.5);
        Area::new(self.plot.x_at(start / self.span), self.row(index).middle()[1] - thickness / 2.0, width, thickness)
    }

    fn has_text(self) -> bool {
        self.row_height >= 10.5
    }
}

impl Timeline<'_> {
    fn why_empty(&self) -> String {
        let schedule = self.schedule;
        match schedule.timing {
            _ if schedule.note.is_empty() => NEEDS_DEVICE.into(),
            _ if schedule.stages.is_empty() => schedule.note.clone(),
            Timing::Sequential(terms) => {
                format!("{}. {}", counted(schedule.stages.len(), terms.noun), terms.speeds_hint)
            }
            Timing::Pipelined => "No speed is known. Add the ONNX model for an estimate.".into(),
        }
    }

    /// A row for each stage, and one for the time between them.
    pub fn scene(&self, width: f32, height: f32) -> Scene {
        let schedule = self.schedule;
        if schedule.slowest().is_none() {
            return Scene::empty(width, height, &self.why_empty());
        }

        let before = self.baseline.map(Schedule::frame_time).filter(|time| time.0 > 0.0);
        let span = self.span.into_iter().chain(before).fold(schedule.frame_time(), Quantity::max);
        let has_details = schedule.stages.iter().any(|stage| stage.bottleneck.is_some() || stage.traffic.is_some());
        let details = if width > WIDE && has_details { (width * 0.42).min(380.0) } else { 0.0 };
        let names = PLAIN
            .bold()
            .widest(schedule.stages.iter().map(|stage| stage.name.as_str()))
            .max(MUTED.width(OVERHEAD_LABEL))
            + 8.0;
        let row_count = (schedule.stages.len() + usize::from(schedule.overhead.is_some())) as f32;
        let row_height = ((height - 20.0) / row_count).min(30.0);

        let mut scene = Scene::new(width, height);
        scene.plot = Area::new(names, 0.0, width - names - FIGURE_WIDTH - details, row_height * row_count);
        scene.x_axis(axis_ticks(span.0, scene.plot.width / 56.0, |time| terse(Millis(time).to_string())));
        let rows = Rows { plot: scene.plot, width, row_height, span };
        self.draw_stages(&mut scene, rows, details);

        if let Some(overhead) = schedule.overhead
            && let Timing::Sequential(terms) = schedule.timing
            && rows.has_text()
        {
            let row = rows.row(schedule.stages.len());
            scene.text([0.0, row.middle()[1]], OVERHEAD_LABEL, MUTED);
            scene.text([rows.plot.right() + FIGURE_WIDTH, row.middle()[1]], overhead.to_string(), MUTED.right());
            scene.spot(row, Subject::Overhead(terms.overhead_meaning));
        }

        if let Some(x) = before.map(|time| rows.plot.x_at(time / span)) {
            scene.rule_down(x, Pen::dashed(ColorRole::Muted, 1.0));
            scene.label(&[[x - 2.0, 8.0]], "baseline", MUTED.right());
        }
        scene
    }

    fn draw_stages(&self, scene: &mut Scene, rows: Rows, details: f32) {
        let schedule = self.schedule;
        let count = schedule.stages.len();
        let is_contest = schedule.stages.iter().filter(|stage| stage.fps.is_some()).count() > 1;
        let slowest = if is_contest { schedule.slowest() } else { None };
        let switch = schedule.overhead.map_or(Millis(0.0), |overhead| overhead.value / count as f64);

        let mut clock = Millis(0.0);
        for (index, stage) in schedule.stages.iter().enumerate() {
            let id = StageId(index);
            if self.selected == Some(id) {
                scene.tint(rows.row(index), ColorRole::Accent, 0.14, 3.0);
            }

            scene.spot(rows.row(index), Subject::Stage(id));

            if let Some(fps) = stage.fps {
                if let Some(overhead) = schedule.overhead {
                    scene.bar(rows.bar(count, clock, switch), ColorRole::Faint, overhead.origin);
                }

                let bar = rows.bar(index, clock + switch, fps.value.frame_time());
                scene.bar(bar, ColorRole::Series(index), fps.origin);
                if slowest == Some(id) && rows.has_text() {
                    tag_slowest(scene, bar);
                }

                if let Timing::Sequential(_) = schedule.timing {
                    clock += fps.value.frame_time() + switch;
                }
            }

            if rows.has_text() {
                let style = if slowest == Some(id) { PLAIN.bold() } else { PLAIN };
                caption(scene, stage, rows.row(index).middle()[1], style, details);
            }
        }
    }
}

/// Beside the bar where there is room, and otherwise on it.
fn tag_slowest(scene: &mut Scene, bar: Area) {
    let style = TextStyle::small(ColorRole::Near).bold();
    let y = bar.middle()[1];
    if scene.plot.right() - bar.right() > 50.0 {
        scene.text([bar.right() + 5.0, y], "slowest", style);
    } else if bar.x - scene.plot.x > 50.0 {
        scene.text([bar.x - 5.0, y], "slowest", style.right());
    } else {
        scene.label(&[bar.middle()], "slowest", style.centre());
    }
}

fn caption(scene: &mut Scene, stage: &Stage, y: f32, style: TextStyle, details: f32) {
    let figure_end = scene.plot.right() + FIGURE_WIDTH;
    scene.text([0.0, y], &stage.name, style);
    match stage.fps {
        Some(fps) => scene.text([figure_end, y], fps.to_string(), style.right()),
        None => scene.text([figure_end, y], "not known", MUTED.right()),
    }

    if details > 0.0 {
        let traffic = stage.traffic.map(|bytes| format!("{bytes} in")).unwrap_or_default();
        let bottleneck = MUTED.fit(stage.bottleneck.as_deref().unwrap_or(""), details - 24.0 - MUTED.width(&traffic));
        scene.text([figure_end + 16.0, y], bottleneck, MUTED);
        scene.text([scene.area.width, y], traffic, MUTED.right());
    }
}

/// Each of a stage's layers' time for a frame, slowest first.
pub fn layer_times_chart(schedule: &Schedule, stage: StageId, selected: &[LayerId], width: f32, height: f32) -> Scene {
    let mut speeds: Vec<&LayerSpeed> = schedule.stages[stage.0].speeds.iter().collect();
    speeds.sort_by(|a, b| a.fps.value.0.total_cmp(&b.fps.value.0));
    let Some(slowest) = speeds.first().map(|speed| speed.fps.value) else {
        let why = "No speeds of single layers are known for this stage. A compiler's full log has them.";
        return Scene::empty(width, height, why);
    };

    let names = (width * 0.45).min(260.0);
    let room = (height / SPEED_ROW) as usize;
    let shown = if speeds.len() > room { room.saturating_sub(1) } else { room };
    let mut scene = Scene::new(width, height);
    for (row, LayerSpeed { name, fps, layer }) in speeds.iter().copied().take(shown).enumerate() {
        let area = Area::new(0.0, SPEED_ROW * row as f32, width, SPEED_ROW);
        if let Some(id) = layer {
            scene.spot(area, Subject::Layer(*id));
            if selected.contains(id) {
                scene.tint(area, ColorRole::Accent, 0.14, 3.0);
            }
        }

        scene.text([0.0, area.middle()[1]], PLAIN.fit(name, names), PLAIN);
        scene.bar(
            area.inset(names + 6.0, 4.0, 80.0, 4.0).filled(slowest / fps.value),
            ColorRole::Series(stage.0),
            fps.origin,
        );
        scene.text([width, area.middle()[1]], fps.to_string(), PLAIN.right());
    }

    if speeds.len() > shown {
        scene.text([0.0, SPEED_ROW * (shown as f32 + 0.5)], format!("and {} faster ones", speeds.len() - shown), MUTED);
    }
    scene
}
