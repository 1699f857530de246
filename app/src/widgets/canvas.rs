//! Paints a chart's scene, and finds what the pointer is on.

use crate::theme::{self, colour};
use chipfit_model::internal::chart::{Align, Area, Ink, Mark, Scene, Subject};
use eframe::egui::{
    self, Align2, Color32, ColorImage, FontId, Id, Mesh, Pos2, Rect, Response, Role, Sense, Shape, Stroke,
    TextureHandle, TextureOptions, Ui, Vec2, WidgetInfo, vec2,
};

const HATCH_PIXELS: usize = 12;
const HATCH_PERIOD: f32 = 6.0;

pub struct Canvas {
    pub response: Response,
    pub plot: Area,
    /// In the scene's own coordinates.
    pub pointer: Option<[f32; 2]>,
    pub subject: Option<Subject>,
}

/// One tile of diagonal stripes, so that any hatched bar is a single quad.
fn hatch(ui: &Ui) -> TextureHandle {
    let id = Id::unique("hatch");
    ui.data(|data| data.get_temp(id)).unwrap_or_else(|| {
        let is_stripe = |index: usize| (index % HATCH_PIXELS + index / HATCH_PIXELS) % HATCH_PIXELS < HATCH_PIXELS / 3;
        let pixels =
            (0..HATCH_PIXELS.pow(2)).map(|index| if is_stripe(index) { Color32::WHITE } else { Color32::TRANSPARENT });
        let texture = ui.ctx().load_texture(
            "hatch",
            ColorImage::new([HATCH_PIXELS; 2], pixels.collect()),
            TextureOptions::LINEAR_REPEAT,
        );
        ui.data_mut(|data| data.insert_temp(id, texture.clone()));
        texture
    })
}

fn paint(ui: &Ui, origin: Pos2, scene: Scene) {
    let (painter, texture) = (ui.painter(), hatch(ui).id());
    let place = |[x, y]: [f32; 2]| origin + vec2(x, y);
    // Runs of plain bars become two meshes, which is what keeps thousands of them quick.
    let (mut plain, mut stripes) = (Mesh::default(), Mesh::with_texture(texture));
    let flush = |plain: &mut Mesh, stripes: &mut Mesh| {
        let meshes = [std::mem::take(plain), std::mem::replace(stripes, Mesh::with_texture(texture))];
        painter.extend(meshes.into_iter().filter(|mesh| !mesh.is_empty()).map(Shape::mesh));
    };
    for mark in scene.marks {
        if !matches!(mark, Mark::Fill { radius: 0.0, .. }) && !plain.is_empty() {
            flush(&mut plain, &mut stripes);
        }
        match mark {
            Mark::Fill { opacity: 0.0, .. } => {}
            Mark::Fill { area, ink, opacity, radius, is_hatched } => {
                let (rect, fill) = (
                    Rect::from_min_size(place([area.x, area.y]), vec2(area.width, area.height)),
                    colour(ui, ink).gamma_multiply(opacity),
                );
                if radius > 0.0 {
                    painter.rect_filled(rect, radius, fill);
                    continue;
                }
                plain.add_colored_rect(rect, fill);
                if is_hatched {
                    stripes.add_rect_with_uv(rect, rect / HATCH_PERIOD, colour(ui, Ink::Card).gamma_multiply(0.5));
                }
            }
            Mark::Line { points, ink, width, is_dashed } => {
                let (points, stroke): (Vec<Pos2>, _) =
                    (points.into_iter().map(place).collect(), Stroke::new(width, colour(ui, ink)));
                match is_dashed && points.len() > 1 {
                    true => painter.extend(Shape::dashed_line(&points, stroke, 5.0, 3.0)),
                    // egui joins a path's segments wrongly where one is shorter than a pixel.
                    false => {
                        painter.extend(points.windows(2).map(|pair| Shape::line_segment([pair[0], pair[1]], stroke)))
                    }
                }
            }
            Mark::Text { at, text, style } => {
                let anchor = match style.align {
                    Align::Left => Align2::LEFT_CENTER,
                    Align::Centre => Align2::CENTER_CENTER,
                    Align::Right => Align2::RIGHT_CENTER,
                };
                painter.text(
                    place(at),
                    anchor,
                    text,
                    if style.is_bold { theme::bold(style.size) } else { FontId::proportional(style.size) },
                    colour(ui, style.ink),
                );
            }
        }
    }
    flush(&mut plain, &mut stripes);
}

/// `label` is what a screen reader says of it.
pub fn canvas(ui: &mut Ui, size: Vec2, label: &str, scene: impl FnOnce(f32, f32) -> Scene) -> Canvas {
    let (rect, response) = ui.allocate_exact_size(size.max(vec2(1.0, 1.0)), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, label));
    let scene = scene(rect.width(), rect.height());
    let pointer =
        response.interact_pointer_pos().or(response.hover_pos()).map(|at| [at.x - rect.left(), at.y - rect.top()]);
    let (plot, subject) = (scene.plot, pointer.and_then(|at| scene.subject_at(at)).cloned());
    paint(ui, rect.min, scene);
    if subject.as_ref().is_some_and(|subject| !matches!(subject, Subject::Words(_) | Subject::Resource(_))) {
        ui.ctx().set_cursor_icon(egui::CursorIcon::PointingHand);
    }
    Canvas { response, plot, pointer, subject }
}
