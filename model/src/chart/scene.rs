//! A chart as plain marks. The window paints them and reports write them as SVG, so both show the same thing.

use super::palette::Ink;
use crate::units::{LayerId, Size};

pub const SMALL: f32 = 11.0;
pub const BODY: f32 = 12.0;

pub type Point = [f32; 2];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Area {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Area {
    pub fn new(x: f32, y: f32, width: f32, height: f32) -> Area {
        Area { x, y, width: width.max(0.0), height: height.max(0.0) }
    }

    pub fn right(self) -> f32 {
        self.x + self.width
    }

    pub fn bottom(self) -> f32 {
        self.y + self.height
    }

    pub fn middle(self) -> Point {
        [self.x + self.width / 2.0, self.y + self.height / 2.0]
    }

    pub fn inset(self, left: f32, top: f32, right: f32, bottom: f32) -> Area {
        Area::new(self.x + left, self.y + top, self.width - left - right, self.height - top - bottom)
    }

    pub fn contains(self, [x, y]: Point) -> bool {
        (self.x..=self.right()).contains(&x) && (self.y..=self.bottom()).contains(&y)
    }

    pub fn overlaps(self, other: Area) -> bool {
        self.x < other.right() && other.x < self.right() && self.y < other.bottom() && other.y < self.bottom()
    }

    /// The x at this share of the width.
    pub fn x_at(self, share: f64) -> f32 {
        self.x + self.width * share.clamp(0.0, 1.0) as f32
    }

    /// The y at this share of the height, from the bottom.
    pub fn y_at(self, share: f64) -> f32 {
        self.bottom() - self.height * share.clamp(0.0, 1.0) as f32
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Align {
    Left,
    Centre,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub size: f32,
    pub ink: Ink,
    pub is_bold: bool,
    pub align: Align,
}

impl Type {
    pub const fn small(ink: Ink) -> Type {
        Type { size: SMALL, ink, is_bold: false, align: Align::Left }
    }

    pub const fn body(ink: Ink) -> Type {
        Type { size: BODY, ..Type::small(ink) }
    }

    pub const fn bold(self) -> Type {
        Type { is_bold: true, ..self }
    }

    pub const fn centre(self) -> Type {
        Type { align: Align::Centre, ..self }
    }

    pub const fn right(self) -> Type {
        Type { align: Align::Right, ..self }
    }

    /// Close to the bundled font's widths, and never much less, so that layout needs no font.
    pub fn width(self, text: &str) -> f32 {
        let ems = |c: char| match c {
            'i' | 'l' | 'j' | '.' | ',' | ':' | ';' | '\'' | ' ' | 'I' | '·' => 0.28,
            'f' | 't' | 'r' | '/' | '(' | ')' => 0.38,
            '1' | '_' | '-' => 0.47,
            'm' | 'w' | 'M' | 'W' | '%' | '…' => 0.92,
            'A'..='Z' => 0.68,
            'a'..='z' => 0.58,
            ' '..='~' | '≈' | '×' => 0.64,
            _ => 1.0,
        };
        text.chars().map(ems).sum::<f32>() * self.size * if self.is_bold { 1.04 } else { 1.0 }
    }

    /// Shortens the text to `room`. Paths keep their end, and everything else its start.
    pub fn fit(self, text: &str, room: f32) -> String {
        if self.width(text) <= room {
            return text.into();
        }
        let mut used = self.width("…");
        let fits = |c: &char| {
            used += self.width(c.encode_utf8(&mut [0; 4]));
            used <= room
        };
        match text.starts_with('/') {
            _ if room < 2.0 * self.size => String::new(),
            true => std::iter::once('…')
                .chain(text.chars().rev().take_while(fits).collect::<Vec<_>>().into_iter().rev())
                .collect(),
            false => text.chars().take_while(fits).chain(['…']).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    /// Hatching says that the figure is an estimate.
    Fill {
        area: Area,
        ink: Ink,
        opacity: f32,
        radius: f32,
        is_hatched: bool,
    },
    Line {
        points: Vec<Point>,
        ink: Ink,
        width: f32,
        is_dashed: bool,
    },
    /// `at` is the middle of the line of text.
    Text {
        at: Point,
        text: String,
        style: Type,
    },
}

/// What a part of a chart stands for, for hovering and clicking.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Layer(LayerId),
    Stage(usize),
    /// A row of the floor plan, and a block in it.
    Block(usize, usize),
    Resource(usize),
    Size(Size),
    Words(&'static str),
}

#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub area: Area,
    pub marks: Vec<Mark>,
    /// Later ones lie on top.
    pub spots: Vec<(Area, Subject)>,
    /// Where the data is drawn, within the axes.
    pub plot: Area,
    labels: Vec<Area>,
}

impl Scene {
    pub fn new(width: f32, height: f32) -> Scene {
        let area = Area::new(0.0, 0.0, width, height);
        Scene { area, plot: area, ..Scene::default() }
    }

    /// A chart with nothing to show says what would fill it.
    pub fn empty(width: f32, height: f32, why: &str) -> Scene {
        let (mut scene, style) = (Scene::new(width, height), Type::body(Ink::Muted).centre());
        let mut lines = vec![String::new()];
        for word in why.split(' ') {
            match lines.last_mut().filter(|line| style.width(line) + style.width(word) < width - 32.0) {
                Some(line) => *line += &format!("{word} "),
                None => lines.push(format!("{word} ")),
            }
        }
        let top = height / 2.0 - 9.0 * (lines.len() - 1) as f32;
        lines
            .iter()
            .enumerate()
            .for_each(|(index, line)| scene.text([width / 2.0, top + 18.0 * index as f32], line.trim(), style));
        scene
    }

    pub fn tint(&mut self, area: Area, ink: Ink, opacity: f32, radius: f32) {
        self.marks.push(Mark::Fill { area, ink, opacity, radius, is_hatched: false });
    }

    pub fn bar(&mut self, area: Area, ink: Ink, is_estimate: bool) {
        self.marks.push(Mark::Fill { area, ink, opacity: 1.0, radius: 0.0, is_hatched: is_estimate });
    }

    pub fn line(&mut self, points: impl Into<Vec<Point>>, ink: Ink, width: f32, is_dashed: bool) {
        self.marks.push(Mark::Line { points: points.into(), ink, width, is_dashed });
    }

    pub fn outline(&mut self, area: Area, ink: Ink, width: f32, is_dashed: bool) {
        let corners = [
            [area.x, area.y],
            [area.right(), area.y],
            [area.right(), area.bottom()],
            [area.x, area.bottom()],
            [area.x, area.y],
        ];
        self.line(corners, ink, width, is_dashed);
    }

    pub fn dot(&mut self, [x, y]: Point, radius: f32, ink: Ink) {
        self.tint(Area::new(x - radius, y - radius, 2.0 * radius, 2.0 * radius), ink, 1.0, radius);
    }

    pub fn text(&mut self, at: Point, text: impl Into<String>, style: Type) {
        self.marks.push(Mark::Text { at, text: text.into(), style });
    }

    /// Text on the data: at the first of `places` where it covers no other label, on a patch of background.
    pub fn label(&mut self, places: &[Point], text: &str, style: Type) {
        let text = style.fit(text, self.area.width - 12.0);
        let width = style.width(&text) + 6.0;
        let patch = |&[x, y]: &Point| {
            let left = x - width * [0.0, 0.5, 1.0][style.align as usize];
            Area::new(left.min(self.area.width - width).max(0.0), y - 8.0, width, 16.0)
        };
        if let Some(patch) =
            places.iter().map(patch).find(|patch| !self.labels.iter().any(|other| other.overlaps(*patch)))
        {
            self.labels.push(patch);
            self.tint(patch, Ink::Card, 0.85, 3.0);
            self.text(patch.middle(), text, style.centre());
        }
    }

    /// Keeps labels off an area.
    pub fn reserve(&mut self, area: Area) {
        self.labels.push(area);
    }

    pub fn subject_at(&self, point: Point) -> Option<&Subject> {
        self.spots.iter().rev().find(|(area, _)| area.contains(point)).map(|(_, subject)| subject)
    }

    /// Quiet grid lines with labels on the left, at the given shares of the plot's height.
    pub fn y_axis(&mut self, ticks: impl IntoIterator<Item = (f64, String)>) {
        for (share, label) in ticks {
            let (plot, y) = (self.plot, self.plot.y_at(share));
            self.line([[plot.x, y], [plot.right(), y]], Ink::Grid, 1.0, false);
            self.text([plot.x - 6.0, y], label, Type::small(Ink::Muted).right());
        }
    }

    pub fn x_axis(&mut self, ticks: impl IntoIterator<Item = (f64, String)>) {
        let (plot, style, mut taken) = (self.plot, Type::small(Ink::Muted).centre(), f32::MIN);
        for (share, label) in ticks {
            let (x, half) = (plot.x_at(share), style.width(&label) / 2.0);
            if x - half > taken + 8.0 && x + half <= self.area.width {
                self.line([[x, plot.bottom()], [x, plot.bottom() + 3.0]], Ink::Faint, 1.0, false);
                self.text([x, plot.bottom() + 11.0], label, style);
                taken = x + half;
            }
        }
    }
}

/// Round values from 0 to `top`, about `count` of them.
pub fn ticks(top: f64, count: f32) -> Vec<f64> {
    let rough = top / f64::from(count.max(1.0));
    let power = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0, 10.0].into_iter().map(|step| step * power).find(|&step| step >= rough).unwrap_or(rough);
    (0..200).map(|index| f64::from(index) * step).take_while(|&tick| tick <= top * 1.0001 && step.is_normal()).collect()
}

/// An axis label: "2 MB" for "2.00 MB".
pub fn terse(label: String) -> String {
    match label.split_once(' ') {
        Some(("0" | "0.000", _)) => "0".into(),
        Some((number, unit)) if number.contains('.') => {
            format!("{} {unit}", number.trim_end_matches('0').trim_end_matches('.'))
        }
        _ => label,
    }
}
