//! Scenes as SVG and PNG.

use crate::chart::{Align, BOLD_FONT, Ink, Mark, REGULAR_FONT, Scene};
use crate::error::{Result, about, error};
use resvg::{tiny_skia, usvg};
use std::fmt::Write;

const MARGIN: f32 = 16.0;
const PNG_SCALE: f32 = 2.0;

/// Makes text safe in XML and HTML, content and attributes alike.
pub fn escape(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => safe += "&amp;",
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '"' => safe += "&quot;",
            '\'' => safe += "&#39;",
            '\n' | '\t' => safe.push(c),
            _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => safe.push('\u{fffd}'),
            _ => safe.push(c),
        }
    }
    safe
}

pub fn colour(ink: Ink) -> String {
    let [red, green, blue] = ink.rgb(false);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// The bundled font as a style sheet, so that the page needs nothing else.
pub fn font_faces() -> String {
    use base64::Engine;
    let face = |(weight, font)| {
        format!(
            "@font-face{{font-family:Inter;font-weight:{weight};src:url(data:font/otf;base64,{})}}",
            base64::engine::general_purpose::STANDARD.encode(font)
        )
    };
    [(400, REGULAR_FONT), (600, BOLD_FONT)].map(face).concat()
}

pub const HATCH: &str = r##"<defs><pattern id="hatch" width="4.5" height="4.5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="1.5" height="4.5" fill="#fff" opacity=".5"/></pattern></defs>"##;

fn marks(scene: &Scene) -> String {
    let mut svg = String::new();
    for mark in &scene.marks {
        // Writing to a string cannot fail.
        let _ = match mark {
            Mark::Fill { opacity: 0.0, .. } => continue,
            Mark::Fill { area, ink, opacity, radius, is_hatched } => {
                let shape = format!(
                    r#"<rect x="{:.1}" y="{:.1}" width="{:.1}" height="{:.1}" rx="{radius}""#,
                    area.x, area.y, area.width, area.height
                );
                let hatch = if *is_hatched { format!(r#"{shape} fill="url(#hatch)"/>"#) } else { String::new() };
                // Smoothed edges would leave seams between a map's cells.
                let edges = if *radius == 0.0 { r#" shape-rendering="crispEdges""# } else { "" };
                write!(svg, r#"{shape} fill="{}" opacity="{opacity:.2}"{edges}/>{hatch}"#, colour(*ink))
            }
            Mark::Line { points, ink, width, is_dashed } => {
                let points: Vec<String> = points.iter().map(|[x, y]| format!("{x:.1},{y:.1}")).collect();
                let dashes = if *is_dashed { r#" stroke-dasharray="5 3""# } else { "" };
                write!(
                    svg,
                    r#"<polyline points="{}" fill="none" stroke="{}" stroke-width="{width}"{dashes}/>"#,
                    points.join(" "),
                    colour(*ink)
                )
            }
            Mark::Text { text, .. } if text.is_empty() => continue,
            Mark::Text { at: [x, y], text, style } => {
                let anchor = match style.align {
                    Align::Left => "start",
                    Align::Centre => "middle",
                    Align::Right => "end",
                };
                let (baseline, weight) = (y + style.size * 0.36, if style.is_bold { 600 } else { 400 });
                write!(
                    svg,
                    r#"<text x="{x:.1}" y="{baseline:.1}" font-size="{}" font-weight="{weight}" text-anchor="{anchor}" fill="{}">{}</text>"#,
                    style.size,
                    colour(style.ink),
                    escape(text)
                )
            }
        };
    }
    svg
}

/// For a page that defines the hatch and the font once.
pub fn inline(scene: &Scene, title: &str) -> String {
    format!(
        r#"<svg viewBox="-2 -2 {} {}" role="img" aria-label="{}">{}</svg>"#,
        scene.area.width + 4.0,
        scene.area.height + 4.0,
        escape(title),
        marks(scene)
    )
}

/// Scenes one under the other, as a file.
pub fn document(scenes: &[Scene]) -> String {
    let (mut body, mut y) = (String::new(), MARGIN);
    for scene in scenes {
        body += &format!(r#"<g transform="translate({MARGIN} {y})">{}</g>"#, marks(scene));
        y += scene.area.height + MARGIN / 2.0;
    }
    let (width, height) =
        (scenes.iter().map(|scene| scene.area.width).fold(0.0, f32::max) + 2.0 * MARGIN, y + MARGIN / 2.0);
    let page = format!(r#"<rect width="{width}" height="{height}" fill="{}"/>"#, colour(Ink::Card));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Inter, sans-serif"><style>{}</style>{HATCH}{page}{body}</svg>{}"#,
        font_faces(),
        '\n'
    )
}

/// Premultiplied RGBA pixels, row by row.
pub struct Raster(tiny_skia::Pixmap);

impl Raster {
    pub fn of(svg: &str, scale: Option<f32>) -> Result<Raster> {
        let mut fonts = usvg::fontdb::Database::new();
        for font in [REGULAR_FONT, BOLD_FONT] {
            fonts.load_font_data(font.to_vec());
        }
        let resolvers = usvg::Resolvers { font: &usvg::FontdbResolver::new(|| fonts), ..usvg::Resolvers::default() };
        let (tree, scale) = (
            usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(about("cannot draw the chart"))?,
            scale.unwrap_or(PNG_SCALE),
        );
        let mut pixels =
            tiny_skia::Pixmap::new((tree.size().width() * scale) as u32, (tree.size().height() * scale) as u32)
                .ok_or_else(|| error("the chart is too large to draw"))?;
        resvg::render(&tree, tiny_skia::Transform::from_scale(scale, scale), &mut pixels.as_mut());
        Ok(Raster(pixels))
    }

    pub fn size(&self) -> [usize; 2] {
        [self.0.width() as usize, self.0.height() as usize]
    }

    pub fn rgba(&self) -> &[u8] {
        self.0.data()
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        self.0.encode_png().map_err(about("cannot encode the picture"))
    }
}
