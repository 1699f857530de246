//! The hardware as a picture: a grid of units by stage, a chain of chips, or cores.

use super::palette::ColorRole;
use super::scene::{Area, Pen, Point, Scene, Subject};
use super::text_style::TextStyle;
use super::{NEEDS_DEVICE, limits};
use crate::base::numerals::counted;
use crate::base::units::{Percent, greatest_by};
use crate::npu::mapping::{Gauge, HardwareUnit, Occupancy, OccupancyRow, UnitId};
use crate::npu::resource::Level;

const GAP: f32 = 4.0;
const LEAST_ROW: f32 = 15.0;
const TALLEST_GAUGE: f32 = 52.0;
const MUTED: TextStyle = TextStyle::small(ColorRole::Muted);
const FIGURE: TextStyle = TextStyle::small(ColorRole::Text).right();

/// The chart. `focus` shows one gauge of every unit as a heat map.
pub fn occupancy_chart(
    occupancy: &Occupancy,
    focus: Option<usize>,
    selected: Option<UnitId>,
    width: f32,
    height: f32,
) -> Scene {
    let mut scene = Scene::new(width, height);
    match &occupancy.rows[..] {
        [] if occupancy.note.is_empty() => return Scene::empty(width, height, NEEDS_DEVICE),
        [] => return Scene::empty(width, height, &occupancy.note),
        [OccupancyRow { stage: None, units, .. }] => packages(&mut scene, units, focus),
        rows => by_stage(&mut scene, rows, focus),
    }

    if let Some(area) = selected.and_then(|unit| scene.area_of(&Subject::Unit(unit))) {
        scene.outline(area, Pen::solid(ColorRole::Accent, 2.0));
    }
    scene
}

/// The height at which every row still has its name and its figures.
pub fn least_occupancy_height(occupancy: &Occupancy) -> f32 {
    LEAST_ROW * occupancy.rows.len() as f32 + 30.0
}

fn percent_text(gauge: &Gauge) -> String {
    gauge.percent.map_or("?".into(), |percent| percent.to_string())
}

/// How a unit's gauges are laid out, by the room that there is.
#[derive(Clone, Copy, PartialEq)]
enum GaugeLayout {
    NamesAbove,
    NamesBeside,
    FiguresBeside,
    SideBySide,
    BareBars,
}

impl GaugeLayout {
    fn for_unit(area: Area, unit: &HardwareUnit) -> GaugeLayout {
        let count = unit.gauges.len().max(1) as f32;
        let row = area.height / count;
        if row >= 21.0 && area.width >= 64.0 {
            GaugeLayout::NamesAbove
        } else if row >= 11.0 && area.width >= 120.0 {
            GaugeLayout::NamesBeside
        } else if row >= 11.0 && area.width >= 84.0 {
            GaugeLayout::FiguresBeside
        } else if area.width / count >= 64.0 && area.height >= 8.0 {
            GaugeLayout::SideBySide
        } else {
            GaugeLayout::BareBars
        }
    }

    fn shows_names(self) -> bool {
        matches!(self, GaugeLayout::NamesAbove | GaugeLayout::NamesBeside)
    }
}

/// Writes a gauge's name and figure, and returns the track for its bar.
fn gauge_caption(scene: &mut Scene, area: Area, unit: &HardwareUnit, layout: GaugeLayout, index: usize) -> Area {
    let gauge = &unit.gauges[index];
    let figure = percent_text(gauge);
    let count = unit.gauges.len() as f32;
    let row = (area.height / count).min(TALLEST_GAUGE);
    let cell = Area::new(area.x, area.y + row * index as f32, area.width, row);

    match layout {
        GaugeLayout::NamesAbove => {
            scene.text([cell.x, cell.y + 6.0], MUTED.fit(gauge.label, cell.width - FIGURE.width(&figure) - 2.0), MUTED);
            scene.text([cell.right(), cell.y + 6.0], figure, FIGURE);
            Area::new(cell.x, cell.y + 14.0, cell.width, (row - 17.0).min(row * 0.3).max(4.0))
        }
        GaugeLayout::NamesBeside | GaugeLayout::FiguresBeside => {
            let mut names = 0.0;
            if layout.shows_names() {
                names = MUTED.widest(unit.gauges.iter().map(|gauge| gauge.label)) + 4.0;
                scene.text([cell.x, cell.middle()[1]], gauge.label, MUTED);
            }

            scene.text([cell.right(), cell.middle()[1]], figure, FIGURE);
            cell.inset(names, row / 2.0 - 3.0, 40.0, row / 2.0 - 3.0)
        }
        GaugeLayout::SideBySide => {
            let column = area.width / count;
            let cell = Area::new(area.x + column * index as f32, area.middle()[1] - 4.0, column - 6.0, 8.0);
            scene.text([cell.right() - 40.0, cell.middle()[1]], figure, TextStyle::small(ColorRole::Text));
            cell.inset(0.0, 0.0, 43.0, 0.0)
        }
        GaugeLayout::BareBars => cell.inset(0.0, 0.5, 0.0, (row - 7.5).max(0.5)),
    }
}

#[derive(Clone, Copy)]
struct GaugeStyle {
    layout: GaugeLayout,
    /// Once one gauge of the chart is past its limit, all leave room for that, and mark where the limit is.
    is_over: bool,
}

fn is_any_over<'a>(units: impl IntoIterator<Item = &'a HardwareUnit>) -> bool {
    let mut shares = units.into_iter().flat_map(|unit| &unit.gauges).filter_map(|gauge| gauge.percent);
    shares.any(|percent| percent.value > Percent(100.5))
}

fn gauges(
    scene: &mut Scene,
    area: Area,
    unit: &HardwareUnit,
    style: GaugeStyle,
    role_of: impl Fn(&Gauge) -> ColorRole,
) {
    if let Some(layers) = &unit.layers
        && unit.gauges.iter().all(|gauge| gauge.percent.is_none())
    {
        return scene.text(area.middle(), MUTED.fit(&counted(layers.len(), "layer"), area.width), MUTED.centre());
    }

    let GaugeStyle { layout, is_over } = style;
    let share = |percent: Percent| if is_over { limits::share(percent) } else { percent.0 / 100.0 };

    for (index, gauge) in unit.gauges.iter().enumerate() {
        let track = gauge_caption(scene, area, unit, layout, index);

        let full = track.filled(share(Percent(100.0)));
        scene.tint(full, ColorRole::Faint, 0.28, 0.0);

        if let Some(percent) = gauge.percent.filter(|percent| percent.value.0 > 0.0) {
            scene.bar(track.filled(share(percent.value)), role_of(gauge), percent.origin);
        }
        if is_over {
            scene.line(
                [[full.right(), full.y - 2.0], [full.right(), full.bottom() + 2.0]],
                Pen::solid(ColorRole::Text, 1.5),
            );
        }
    }
}

fn heat(scene: &mut Scene, area: Area, gauge: &Gauge) {
    let value = gauge.percent.map_or(0.0, |percent| percent.value.0 as f32 / 100.0);
    scene.tint(area, ColorRole::Heat(value), 1.0, 3.0);
    if area.height >= 12.0 && area.width >= 30.0 {
        scene.text(area.middle(), percent_text(gauge), TextStyle::body(ColorRole::OnHeat(value)).centre());
    }
}

/// Names the bars, for where they have no room for names of their own.
fn key(scene: &mut Scene, at: Point, unit: &HardwareUnit, focus: Option<usize>) {
    let names: Vec<&str> = unit.gauges.iter().map(|gauge| gauge.label).collect();
    let text = match focus.and_then(|index| names.get(index)) {
        Some(name) => format!("{name}, percent in use"),
        None => format!("Bars: {}", names.join(", ")),
    };
    scene.text(at, MUTED.fit(&text, scene.area.width - at[0]), MUTED);
}

/// Where a column is too narrow for "Cluster 4", it gets the number, and the corner the word.
fn column_heads(scene: &mut Scene, units: &[HardwareUnit], first_cell: Area) {
    for (column, unit) in units.iter().enumerate() {
        let mut name = unit.label.as_str();
        if MUTED.width(name) >= first_cell.width - 2.0
            && let Some((word, number)) = name.rsplit_once(' ')
        {
            name = number;
            if column == 0 {
                scene.text([0.0, 6.0], word, MUTED);
            }
        }

        scene.text([first_cell.x + first_cell.width * (column as f32 + 0.5), 6.0], name, MUTED.centre());
    }
}

/// With one unit in a row, each of its gauges is a column.
fn gauge_heads(scene: &mut Scene, unit: &HardwareUnit, cell: Area) {
    let width = cell.width / unit.gauges.len() as f32;
    for (index, gauge) in unit.gauges.iter().enumerate() {
        scene.text([cell.x + width * index as f32, 6.0], MUTED.fit(gauge.label, width), MUTED);
    }
}

fn by_stage(scene: &mut Scene, rows: &[OccupancyRow], focus: Option<usize>) {
    let columns = rows.iter().map(|row| row.units.len()).max().unwrap_or(1);
    let grid = scene.area.inset(MUTED.widest(rows.iter().map(|row| row.name.as_str())) + 8.0, 15.0, 1.0, 14.0);
    let cell = Area { width: grid.width / columns as f32, height: (grid.height / rows.len() as f32).min(96.0), ..grid };
    let margin = GAP.min(cell.height / 8.0) / 2.0;
    let padding = (cell.height / 9.0).clamp(1.0, 7.0);
    let first = &rows[0].units[0];
    let inside = |area: Area| area.inset(padding.max(3.0), padding, padding.max(3.0), padding);
    let first_inside = inside(cell.inset(margin, margin, margin, margin));
    let is_over = is_any_over(rows.iter().flat_map(|row| &row.units));
    let heads_gauges = columns == 1 && focus.is_none() && first.gauges.iter().any(|gauge| gauge.percent.is_some());
    if heads_gauges {
        gauge_heads(scene, first, first_inside);
    } else {
        column_heads(scene, &rows[0].units, cell);
    }

    for (row, OccupancyRow { name, units, .. }) in rows.iter().enumerate() {
        let y = grid.y + cell.height * row as f32;
        if cell.height >= 10.5 {
            scene.text([0.0, y + cell.height / 2.0], name, TextStyle::small(ColorRole::Text));
        }

        for (index, unit) in units.iter().enumerate() {
            let area = Area { x: grid.x + cell.width * index as f32, y, ..cell }.inset(margin, margin, margin, margin);
            scene.spot(area, Subject::Unit(UnitId { row, index }));

            // A total is no part of the chip, so it gets no tile.
            match focus.and_then(|index| unit.gauges.get(index)) {
                Some(gauge) if unit.is_total => {
                    scene.text(area.middle(), percent_text(gauge), TextStyle::body(ColorRole::Text).bold().centre());
                }
                Some(gauge) => heat(scene, area, gauge),
                None => {
                    if !unit.is_total {
                        scene.tint(area, ColorRole::Series(row), 0.1, 3.0);
                    }

                    let layout =
                        if heads_gauges { GaugeLayout::SideBySide } else { GaugeLayout::for_unit(inside(area), unit) };
                    gauges(scene, inside(area), unit, GaugeStyle { layout, is_over }, |_| ColorRole::Series(row));
                }
            }
        }
    }

    if !heads_gauges && first.gauges.iter().any(|gauge| gauge.percent.is_some()) {
        key(scene, [0.0, grid.y + cell.height * rows.len() as f32 + 8.0], first, focus);
    }
}

/// Chips or cores side by side, in the number of columns that makes them largest.
fn packages(scene: &mut Scene, units: &[HardwareUnit], focus: Option<usize>) {
    let area = scene.area.inset(1.0, 1.0, 1.0, 14.0);
    let cell_for = |columns: usize| Area {
        width: area.width / columns as f32,
        height: (area.height / units.len().div_ceil(columns) as f32)
            .min(26.0 + TALLEST_GAUGE * units[0].gauges.len() as f32),
        ..area
    };

    let worth = |&columns: &usize| {
        let cell = cell_for(columns);
        (cell.width.min(1.35 * cell.height) * 100.0) as i64
    };

    let columns = greatest_by(1..=units.len(), worth).unwrap_or(1);
    let cell = cell_for(columns);

    for (index, unit) in units.iter().enumerate() {
        let x = area.x + cell.width * (index % columns) as f32;
        let y = area.y + cell.height * (index / columns) as f32;
        let body = Area { x, y, ..cell }.inset(GAP, 2.0, GAP, 2.0);
        let inside = body.inset(6.0, 19.0, 6.0, 4.0);
        scene.spot(body, Subject::Unit(UnitId { row: 0, index }));
        package(scene, body, unit);

        if index == 0 && (focus.is_some() || !GaugeLayout::for_unit(inside, unit).shows_names()) {
            key(scene, [GAP, area.bottom() + 7.0], unit, focus);
        }

        let style = GaugeStyle { layout: GaugeLayout::for_unit(inside, unit), is_over: is_any_over(units) };
        match focus.and_then(|index| unit.gauges.get(index)) {
            Some(gauge) => heat(scene, inside, gauge),
            None => gauges(scene, inside, unit, style, |gauge| match gauge.level {
                Level::Over => ColorRole::Over,
                Level::Near => ColorRole::Near,
                Level::Within => ColorRole::Within,
                Level::Unknown => ColorRole::Bar,
            }),
        }
    }
}

/// A package with pins. One that is needed but not there is only an outline.
fn package(scene: &mut Scene, body: Area, unit: &HardwareUnit) {
    if unit.is_missing {
        scene.tint(body, ColorRole::Over, 0.07, 0.0);
        scene.outline(body, Pen::dashed(ColorRole::Over, 1.5));
    } else {
        for pin in 1..(body.height / 9.0) as usize {
            let pins = Area::new(body.x - 2.5, body.y + 9.0 * pin as f32 - 1.0, body.width + 5.0, 2.5);
            scene.tint(pins, ColorRole::Faint, 1.0, 0.0);
        }
        scene.tint(body, ColorRole::Control, 1.0, 4.0);
    }

    let title = TextStyle::small(if unit.is_missing { ColorRole::Over } else { ColorRole::Text }).bold();
    scene.text([body.x + 6.0, body.y + 10.0], title.fit(&unit.label, body.width - 8.0), title);
}
