//! Scenes as SVG and PNG.

use crate::base::error::{ErrorKind, Result, bail};
use crate::present::chart::palette::ColorRole;
use crate::present::chart::scene::{Area, Fill, Mark, Pen, Point, Scene};
use crate::present::chart::text_style::{BOLD_FONT, REGULAR_FONT, TextAnchor, TextStyle};
use resvg::{tiny_skia, usvg};

const MARGIN: f32 = 16.0;
/// Pixels for each point of a saved picture.
pub const PNG_SCALE: f32 = 2.0;

/// Makes text safe in XML and HTML, content and attributes alike.
pub(super) fn escape(text: &str) -> String {
    let is_forbidden = |c: char| (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}');
    html_escape::encode_quoted_attribute(&text.replace(is_forbidden, "\u{fffd}")).into_owned()
}

/// The role's colour in the light theme.
pub(super) fn css_colour(role: ColorRole) -> String {
    let [red, green, blue] = role.rgb(false);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// The bundled font as a style sheet, so that the page needs nothing else.
pub(super) fn font_faces() -> String {
    use base64::Engine;
    let face = |(weight, font)| {
        format!(
            "@font-face{{font-family:Inter;font-weight:{weight};src:url(data:font/otf;base64,{})}}",
            base64::engine::general_purpose::STANDARD.encode(font)
        )
    };
    [(400, REGULAR_FONT), (600, BOLD_FONT)].map(face).concat()
}

/// The pattern that marks an estimate.
pub(super) const HATCH: &str = r##"<defs><pattern id="hatch" width="4.5" height="4.5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="1.5" height="4.5" fill="#fff" opacity=".5"/></pattern></defs>"##;

fn marks(scene: &Scene) -> String {
    let element = |mark: &Mark| match mark {
        Mark::Fill(fill) => rectangle(fill),
        Mark::Line(points, pen) => polyline(points, *pen),
        Mark::Text(_, text, _) if text.is_empty() => String::new(),
        Mark::Text(at, text, style) => text_element(*at, text, *style),
    };
    scene.marks.iter().map(element).collect()
}

/// A view into something larger has marks that reach past its edges.
fn clipped(scene: &Scene) -> String {
    if !scene.is_clipped {
        return marks(scene);
    }
    format!(r#"<svg width="{}" height="{}">{}</svg>"#, scene.area.width, scene.area.height, marks(scene))
}

fn rectangle(fill: &Fill) -> String {
    let Fill { area: Area { x, y, width, height }, opacity, radius, .. } = fill;
    let shape = format!(r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" rx="{radius}""#);
    let hatch = if fill.is_hatched { format!(r#"{shape} fill="url(#hatch)"/>"#) } else { String::new() };

    // Smoothed edges would leave seams between a map's cells.
    let edges = if *radius == 0.0 { r#" shape-rendering="crispEdges""# } else { "" };
    format!(r#"{shape} fill="{}" opacity="{opacity:.2}"{edges}/>{hatch}"#, css_colour(fill.role))
}

fn polyline(points: &[Point], pen: Pen) -> String {
    let points = points.iter().map(|[x, y]| format!("{x:.1},{y:.1}")).collect::<Vec<_>>().join(" ");
    let dashes = if pen.is_dashed { r#" stroke-dasharray="5 3""# } else { "" };
    let colour = css_colour(pen.role);
    format!(r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="{}"{dashes}/>"#, pen.width)
}

fn text_element([x, y]: Point, text: &str, style: TextStyle) -> String {
    let anchor = match style.anchor {
        TextAnchor::Left => "start",
        TextAnchor::Centre => "middle",
        TextAnchor::Right => "end",
    };

    let baseline = y + style.size * 0.36;
    let font = format!(r#"font-size="{}" font-weight="{}""#, style.size, if style.is_bold { 600 } else { 400 });
    let colour = css_colour(style.role);
    format!(
        r#"<text x="{x:.1}" y="{baseline:.1}" {font} text-anchor="{anchor}" fill="{colour}">{}</text>"#,
        escape(text)
    )
}

/// For a page that defines the hatch and the font once.
pub(super) fn inline(scene: &Scene, title: &str) -> String {
    format!(
        r#"<svg viewBox="-2 -2 {} {}" role="img" aria-label="{}">{}</svg>"#,
        scene.area.width + 4.0,
        scene.area.height + 4.0,
        escape(title),
        clipped(scene)
    )
}

/// Scenes one under the other, as a file.
pub(super) fn document(scenes: &[Scene]) -> String {
    let mut body = String::new();
    let mut y = MARGIN;
    for scene in scenes {
        body += &format!(r#"<g transform="translate({MARGIN} {y})">{}</g>"#, clipped(scene));
        y += scene.area.height + MARGIN / 2.0;
    }

    let width = scenes.iter().map(|scene| scene.area.width).fold(0.0, f32::max) + 2.0 * MARGIN;
    let height = y + MARGIN / 2.0;
    let page = format!(r#"<rect width="{width}" height="{height}" fill="{}"/>"#, css_colour(ColorRole::Card));
    let size = format!(r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}""#);
    let start = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="Inter, sans-serif">"#);
    format!("{start}<style>{}</style>{HATCH}{page}{body}</svg>\n", font_faces())
}

/// Premultiplied RGBA pixels, row by row.
pub struct Raster(tiny_skia::Pixmap);

impl Raster {
    /// Draws an SVG document with `scale` pixels for each point.
    pub fn of(svg: &str, scale: f32) -> Result<Raster> {
        let mut fonts = usvg::fontdb::Database::new();
        for font in [REGULAR_FONT, BOLD_FONT] {
            fonts.load_font_data(font.to_vec());
        }

        let resolvers = usvg::Resolvers { font: &usvg::FontdbResolver::new(|| fonts), ..usvg::Resolvers::default() };
        let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)
            .map_err(ErrorKind::System.wrap("cannot draw the chart"))?;

        let [width, height] = [tree.size().width(), tree.size().height()].map(|side| (side * scale) as u32);
        let Some(mut pixels) = tiny_skia::Pixmap::new(width, height) else {
            bail!(TooLarge, "the chart is too large to draw")
        };

        resvg::render(&tree, tiny_skia::Transform::from_scale(scale, scale), &mut pixels.as_mut());
        Ok(Raster(pixels))
    }

    /// Width and height in pixels.
    pub fn size(&self) -> [usize; 2] {
        [self.0.width() as usize, self.0.height() as usize]
    }

    /// Four bytes for each pixel.
    pub fn rgba(&self) -> &[u8] {
        self.0.data()
    }

    /// As a PNG file.
    pub fn png(&self) -> Result<Vec<u8>> {
        self.0.encode_png().map_err(ErrorKind::System.wrap("cannot encode the picture"))
    }
}
