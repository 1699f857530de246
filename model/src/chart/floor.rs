//! The hardware as a picture: clusters by context, a chain of chips, or cores.

use super::scene::{Area, Scene, Subject, Type};
use super::{Ink, NEEDS_DEVICE};
use crate::analysis::Analysis;
use crate::figure::{Figure, Origin};
use crate::picture::{Block, Gauge, Level};
use crate::units::{Unit, counted};

const GAP: f32 = 4.0;

fn percent(gauge: &Gauge) -> String {
    gauge.percent.map_or("?".into(), |percent| percent.show(Unit::Percent))
}

fn meter(scene: &mut Scene, track: Area, percent: Option<Figure>, ink: Ink) {
    scene.tint(track, Ink::Faint, 0.28, 0.0);
    if let Some(percent) = percent.filter(|percent| percent.value > 0.0) {
        scene.bar(
            Area { width: (track.x_at(percent.value / 100.0) - track.x).max(1.0), ..track },
            ink,
            percent.origin == Origin::Estimated,
        );
    }
}

/// Whether `gauges` finds room for their names.
fn shows_names(area: Area, block: &Block) -> bool {
    let row = area.height / block.gauges.len().max(1) as f32;
    (row >= 21.0 && area.width >= 64.0) || (row >= 11.0 && area.width >= 120.0)
}

/// As much as there is room for: side by side with names, stacked with names, or bare bars.
fn gauges(scene: &mut Scene, area: Area, block: &Block, ink_of: impl Fn(&Gauge) -> Ink) {
    let (count, small) = (block.gauges.len().max(1) as f32, Type::small(Ink::Muted));
    if let Some(layers) = block.layers.as_ref().filter(|_| block.gauges.iter().all(|gauge| gauge.percent.is_none())) {
        return scene.text(area.middle(), small.fit(&counted(layers.len(), "layer"), area.width), small.centre());
    }
    let (row, column) = ((area.height / count).min(34.0), area.width / count);
    for (index, gauge) in block.gauges.iter().enumerate() {
        let (at, ink, value) = (index as f32, ink_of(gauge), Type::small(Ink::Text).right());
        let cell = Area::new(area.x, area.y + row * at, area.width, row);
        let track = if row >= 21.0 && area.width >= 64.0 {
            scene.text(
                [cell.x, cell.y + 6.0],
                small.fit(gauge.label, cell.width - value.width(&percent(gauge)) - 2.0),
                small,
            );
            scene.text([cell.right(), cell.y + 6.0], percent(gauge), value);
            Area::new(cell.x, cell.y + 14.0, cell.width, (row - 17.0).min(9.0))
        } else if row >= 11.0 && area.width >= 84.0 {
            let name = if shows_names(area, block) {
                block.gauges.iter().map(|gauge| small.width(gauge.label)).fold(0.0, f32::max) + 4.0
            } else {
                0.0
            };
            scene.text([cell.x, cell.middle()[1]], if name > 0.0 { gauge.label } else { "" }, small);
            scene.text([cell.right(), cell.middle()[1]], percent(gauge), value);
            cell.inset(name, row / 2.0 - 3.0, 40.0, row / 2.0 - 3.0)
        } else if column >= 64.0 && area.height >= 8.0 {
            let cell = Area::new(area.x + column * at, area.middle()[1] - 4.0, column - 6.0, 8.0);
            scene.text([cell.right(), cell.middle()[1]], percent(gauge), value);
            cell.inset(0.0, 0.0, 42.0, 0.0)
        } else {
            cell.inset(0.0, 0.5, 0.0, (row - 7.5).max(0.5))
        };
        meter(scene, track, gauge.percent, ink);
    }
}

/// `focus` shows one gauge of every block as a heat map.
pub fn floor(
    analysis: &Analysis,
    focus: Option<usize>,
    selected: Option<(usize, usize)>,
    width: f32,
    height: f32,
) -> Scene {
    let floor = &analysis.picture.floor;
    let mut scene = Scene::new(width, height);
    match &floor.rows[..] {
        [] => return Scene::empty(width, height, if floor.note.is_empty() { NEEDS_DEVICE } else { &floor.note }),
        [(label, blocks)] if label.is_empty() => packages(&mut scene, blocks, focus),
        rows => by_context(&mut scene, rows, focus),
    }
    let chosen = scene
        .spots
        .iter()
        .find(|(_, subject)| selected.is_some_and(|(row, block)| *subject == Subject::Block(row, block)));
    chosen.map(|spot| spot.0).into_iter().for_each(|area| scene.outline(area, Ink::Accent, 2.0, false));
    scene
}

fn heat(scene: &mut Scene, area: Area, gauge: Option<&Gauge>) {
    let value = gauge.and_then(|gauge| gauge.percent).map_or(0.0, |percent| percent.value as f32 / 100.0);
    scene.tint(area, Ink::Heat(value), 1.0, 3.0);
    if let Some(gauge) = gauge.filter(|_| area.height >= 12.0 && area.width >= 30.0) {
        scene.text(area.middle(), percent(gauge), Type::body(Ink::OnHeat(value)).centre());
    }
}

fn by_context(scene: &mut Scene, rows: &[(String, Vec<Block>)], focus: Option<usize>) {
    let (muted, columns) = (Type::small(Ink::Muted), rows.iter().map(|row| row.1.len()).max().unwrap_or(1));
    let left = rows.iter().map(|row| muted.width(&row.0)).fold(0.0, f32::max) + 8.0;
    let grid = scene.area.inset(left, 15.0, 1.0, 14.0);
    let (cell_width, cell_height) = (grid.width / columns as f32, (grid.height / rows.len() as f32).min(96.0));
    for (column, block) in rows[0].1.iter().enumerate() {
        let name = if muted.width(&block.label) < cell_width - 2.0 {
            &block.label
        } else {
            block.label.rsplit(' ').next().unwrap_or("")
        };
        scene.text([grid.x + cell_width * (column as f32 + 0.5), 6.0], name, muted.centre());
    }
    if muted.width(&rows[0].1[0].label) >= cell_width - 2.0 {
        scene.text([0.0, 6.0], rows[0].1[0].label.split(' ').next().unwrap_or(""), muted);
    }
    for (row, (label, blocks)) in rows.iter().enumerate() {
        let y = grid.y + cell_height * row as f32;
        scene.text([0.0, y + cell_height / 2.0], if cell_height >= 10.5 { label } else { "" }, Type::small(Ink::Text));
        for (column, block) in blocks.iter().enumerate() {
            let gap = GAP.min(cell_height / 8.0);
            let area = Area::new(grid.x + cell_width * column as f32, y, cell_width, cell_height).inset(
                gap / 2.0,
                gap / 2.0,
                gap / 2.0,
                gap / 2.0,
            );
            scene.spots.push((area, Subject::Block(row, column)));
            if let Some(gauge) = focus.and_then(|index| block.gauges.get(index)) {
                match block.is_total {
                    true => scene.text(area.middle(), percent(gauge), Type::body(Ink::Text).bold().centre()),
                    false => heat(scene, area, Some(gauge)),
                }
                continue;
            }
            // A total is no part of the chip, so it gets no tile.
            scene.tint(area, Ink::Series(row), if block.is_total { 0.0 } else { 0.1 }, 3.0);
            let pad = (cell_height / 9.0).clamp(1.0, 7.0);
            gauges(scene, area.inset(pad.max(3.0), pad, pad.max(3.0), pad), block, |_| Ink::Series(row));
        }
    }
    if rows[0].1[0].gauges.iter().any(|gauge| gauge.percent.is_some()) {
        key(scene, [0.0, grid.y + cell_height * rows.len() as f32 + 8.0], &rows[0].1[0], focus);
    }
}

/// Names the bars, for where they have no room for names of their own.
fn key(scene: &mut Scene, at: [f32; 2], block: &Block, focus: Option<usize>) {
    let (names, style): (Vec<&str>, _) =
        (block.gauges.iter().map(|gauge| gauge.label).collect(), Type::small(Ink::Muted));
    let text = focus
        .and_then(|index| names.get(index))
        .map_or(format!("Bars: {}", names.join(", ")), |name| format!("{name}, percent in use"));
    scene.text(at, style.fit(&text, scene.area.width - at[0]), style);
}

/// Chips or cores as packages with pins. One that is needed but not there is only an outline.
fn packages(scene: &mut Scene, blocks: &[Block], focus: Option<usize>) {
    let area = scene.area.inset(1.0, 1.0, 1.0, 14.0);
    let cell = |columns: usize| {
        ((area.width / columns as f32).min(260.0), (area.height / blocks.len().div_ceil(columns) as f32).min(200.0))
    };
    let worth = |columns: &usize| (cell(*columns).0.min(1.35 * cell(*columns).1) * 100.0) as i64;
    let columns = (1..=blocks.len()).rev().max_by_key(worth).unwrap_or(1);
    let (cell_width, cell_height) = cell(columns);
    for (index, block) in blocks.iter().enumerate() {
        let (x, y) = (area.x + cell_width * (index % columns) as f32, area.y + cell_height * (index / columns) as f32);
        let body = Area::new(x, y, cell_width, cell_height).inset(GAP, 2.0, GAP, 2.0);
        scene.spots.push((body, Subject::Block(0, index)));
        if block.is_missing {
            scene.tint(body, Ink::Over, 0.07, 0.0);
            scene.outline(body, Ink::Over, 1.5, true);
        } else {
            for pin in 1..(body.height / 9.0) as usize {
                scene.tint(
                    Area::new(body.x - 2.5, body.y + 9.0 * pin as f32 - 1.0, body.width + 5.0, 2.5),
                    Ink::Faint,
                    1.0,
                    0.0,
                );
            }
            scene.tint(body, Ink::Control, 1.0, 4.0);
        }
        let title = Type::small(if block.is_missing { Ink::Over } else { Ink::Text }).bold();
        scene.text([body.x + 6.0, body.y + 10.0], title.fit(&block.label, body.width - 8.0), title);
        let inside = body.inset(6.0, 19.0, 6.0, 4.0);
        if index == 0 && (focus.is_some() || !shows_names(inside, block)) {
            key(scene, [GAP, area.bottom() + 7.0], block, focus);
        }
        let ink_of = |gauge: &Gauge| match gauge.level {
            Level::Over => Ink::Over,
            Level::Near => Ink::Near,
            Level::Within => Ink::Within,
            Level::Unknown => Ink::Bar,
        };
        match focus {
            Some(index) => heat(scene, inside, block.gauges.get(index)),
            None => gauges(scene, inside, block, ink_of),
        }
    }
}
