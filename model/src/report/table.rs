//! Tables of plain text, built once and written as aligned text, CSV, Markdown or HTML.

use crate::analysis::{Analysis, Metric, Row, Status, tightest};
use crate::figure::Figure;
use crate::picture::Resource;
use crate::study::Study;
use crate::units::Unit;

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

const UNKNOWN: &str = "unknown";

fn shown(figure: Option<Figure>, unit: Unit) -> String {
    figure.map_or(UNKNOWN.into(), |figure| figure.show(unit))
}

fn speed(fps: Option<Figure>, status: Status) -> String {
    shown(fps, Unit::Fps) + if fps.is_some() && status.is_bad() { ", if it compiled" } else { "" }
}

/// For spreadsheets: a bare number, and nothing where it is unknown.
fn bare(value: Option<f64>) -> String {
    value.map_or(String::new(), |value| ((value * 1000.0).round() / 1000.0).to_string())
}

fn origin(figure: Option<Figure>) -> String {
    figure.map_or("", |figure| figure.origin.word()).into()
}

fn fullest(resources: &[Resource]) -> String {
    let row = tightest(resources).map(|index| &resources[index]);
    row.map_or(UNKNOWN.into(), |resource| format!("{}, {}", resource.kind.label, resource.text()))
}

impl Table {
    fn of(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Table {
        Table { header: header.iter().map(|&name| name.into()).collect(), rows: rows.collect() }
    }

    pub fn resources(analysis: &Analysis) -> Table {
        let row = |resource: &Resource| {
            let (unit, percent) =
                (resource.kind.unit, resource.share().map_or(String::new(), |share| share.show(Unit::Percent)));
            vec![
                resource.kind.label.into(),
                resource.needed.map_or(UNKNOWN.into(), |needed| needed.explain(unit)),
                unit.show(resource.available),
                percent,
                resource.state().into(),
            ]
        };
        Table::of(&["Resource", "Needed", "Limit", "Use", "State"], analysis.resources.iter().map(row))
    }

    pub fn stages(analysis: &Analysis) -> Table {
        let timed = analysis.picture.schedule.stages.iter().filter(|stage| stage.fps.is_some());
        let rows = timed.map(|stage| {
            vec![
                stage.name.clone(),
                shown(stage.fps, Unit::Fps),
                origin(stage.fps),
                stage.bottleneck.clone().unwrap_or_else(|| "not stated".into()),
            ]
        });
        Table::of(&["Stage", "Speed", "Origin", "Slowest layer"], rows)
    }

    pub fn runs(study: &Study) -> Table {
        let rows = study.listed_runs().map(|(_, studied)| {
            let run = &studied.run;
            let why = run
                .findings
                .iter()
                .find(|finding| finding.is_fatal)
                .map(|finding| finding.title().to_owned())
                .or(run.fps.map(|fps| fps.to_string()));
            let note = study.project.settings.run_notes.get(&studied.key).cloned();
            let remarks: Vec<String> = why.into_iter().chain(note).collect();
            vec![
                study.run_label(run),
                run.outcome.word().into(),
                run.options_text(),
                run.version.clone().unwrap_or_else(|| "not stated".into()),
                run.forms.join(", "),
                remarks.join(". "),
            ]
        });
        Table::of(&["Run", "Result", "Options", "Compiler", "From", "Remarks"], rows)
    }

    pub fn devices(answers: &[Analysis]) -> Table {
        let row = |analysis: &Analysis| {
            let name = analysis.device.as_ref().map_or(String::new(), |device| device.label(analysis.chips));
            let largest = analysis.largest_size.map_or("none known".into(), |size| size.to_string());
            vec![
                name,
                analysis.verdict.status.words().into(),
                speed(analysis.picture.fps, analysis.verdict.status),
                fullest(&analysis.resources),
                largest,
            ]
        };
        Table::of(&["Device", "Status", "Speed", "Nearest limit", "Largest size"], answers.iter().map(row))
    }

    pub fn devices_for_csv(answers: &[Analysis]) -> Table {
        let row = |analysis: &Analysis| {
            let (fps, text) = (analysis.picture.fps, |value: Option<String>| value.unwrap_or_default());
            let names = [
                text(analysis.device.as_ref().map(|device| device.id.to_string())),
                analysis.chips.to_string(),
                text(analysis.size.map(String::from)),
                analysis.verdict.status.words().replace(' ', "_"),
            ];
            let rest = [
                text(analysis.verdict.resource.as_ref().map(ToString::to_string)),
                bare(fps.map(|it| it.value)),
                bare(fps.map(|it| it.low)),
                bare(fps.map(|it| it.high)),
                origin(fps),
                text(analysis.largest_size.map(String::from)),
            ];
            names.into_iter().chain(rest).collect()
        };
        Table::of(
            &[
                "device",
                "chips",
                "size",
                "status",
                "resource",
                "fps",
                "fps_low",
                "fps_high",
                "fps_origin",
                "largest_size",
            ],
            answers.iter().map(row),
        )
    }

    pub fn sizes(rows: &[Row]) -> Table {
        let row = |row: &Row| {
            vec![row.size.to_string(), row.status.words().into(), speed(row.fps, row.status), fullest(&row.resources)]
        };
        Table::of(&["Size", "Status", "Speed", "Nearest limit"], rows.iter().map(row))
    }

    pub fn sizes_for_csv(rows: &[Row]) -> Table {
        let ids: Vec<_> =
            rows.first().into_iter().flat_map(|row| &row.resources).map(|resource| &resource.kind.id).collect();
        let line = |row: &Row| {
            let figures = ids.iter().map(|id| row.resources.iter().find(|resource| resource.kind.id == **id)).flat_map(
                |resource| {
                    let needed = resource.and_then(|resource| resource.needed);
                    [
                        bare(needed.map(|needed| needed.value.round())),
                        bare(resource.map(|resource| resource.available)),
                        origin(needed),
                    ]
                },
            );
            [
                row.size.width.to_string(),
                row.size.height.to_string(),
                row.status.words().replace(' ', "_"),
                bare(row.fps.map(|fps| fps.value)),
                origin(row.fps),
            ]
            .into_iter()
            .chain(figures)
            .collect()
        };
        let mut table = Table::of(&["width", "height", "status", "fps", "fps_origin"], rows.iter().map(line));
        table
            .header
            .extend(ids.iter().flat_map(|id| ["needed", "available", "origin"].map(|part| format!("{id}_{part}"))));
        table
    }

    /// The layers that the device must hold the most of.
    pub fn largest_layers(analysis: &Analysis, count: usize) -> Table {
        let mut ids: Vec<_> = analysis.measured.iter().flat_map(|measured| measured.network.ids()).collect();
        let weight = |id| {
            analysis.metric(id, Metric::Held).or(analysis.metric(id, Metric::Whole)).map_or(0.0, |figure| figure.value)
        };
        ids.sort_by(|&a, &b| weight(b).total_cmp(&weight(a)));
        let rows = ids.into_iter().take(count).zip(analysis.measured.iter().cycle()).map(|(id, measured)| {
            let names = [
                measured.network.layer(id).name.clone(),
                analysis.compiler_names[id.0].clone().map_or(String::new(), |name| name.0),
                measured.shape_text(id),
            ];
            let figures = [Metric::Held, Metric::Whole].map(|metric| shown(analysis.metric(id, metric), Unit::Bytes));
            names
                .into_iter()
                .chain(figures)
                .chain([measured.growth(id).map_or(UNKNOWN, |growth| growth.words()).into()])
                .collect()
        });
        Table::of(&["Layer", "Compiler's name", "Shape", "On device", "Whole map", "Map grows"], rows)
    }

    pub fn layers_for_csv(study: &Study, analysis: &Analysis, baseline: Option<&Analysis>) -> Table {
        let counterparts = baseline.map(|baseline| (baseline, analysis.counterparts(baseline)));
        let rows =
            analysis.measured.iter().flat_map(|measured| measured.network.ids().map(move |id| (id, measured))).map(
                |(id, measured)| {
                    let (layer, value) =
                        (measured.network.layer(id), |metric| analysis.metric(id, metric).map(|figure| figure.value));
                    let stage = analysis.picture.layers[id.0]
                        .stage
                        .and_then(|stage| analysis.picture.schedule.stages.get(stage))
                        .map(|stage| stage.name.clone());
                    let mut row = vec![
                        id.0.to_string(),
                        layer.name.clone(),
                        analysis.compiler_names[id.0].clone().map_or(String::new(), |name| name.0),
                        layer.operators.clone(),
                        measured.shape_text(id),
                        stage.unwrap_or_default(),
                    ];
                    row.extend(Metric::ALL.map(|metric| bare(value(metric))));
                    row.extend([Metric::Held, Metric::Fps].map(|metric| origin(analysis.metric(id, metric))));
                    row.push(bare(measured.inputs(id).map(|edge| edge.rows).reduce(f64::max)));
                    row.extend([
                        measured.growth(id).map_or("", |growth| growth.words()).into(),
                        study.project.settings.layer_notes.get(&layer.name).cloned().unwrap_or_default(),
                    ]);
                    let before = |(baseline, ids): &(&Analysis, Vec<_>)| {
                        bare(
                            ids.get(id.0)
                                .copied()
                                .flatten()
                                .and_then(|id| baseline.metric(id, Metric::Held))
                                .map(|figure| figure.value),
                        )
                    };
                    row.extend(counterparts.as_ref().map(before));
                    row
                },
            );
        let header = [
            "index",
            "layer",
            "compiler_name",
            "operators",
            "shape",
            "stage",
            "on_device_bytes",
            "whole_map_bytes",
            "live_bytes",
            "weight_bytes",
            "macs",
            "fps",
            "on_device_origin",
            "fps_origin",
            "rows_buffered",
            "growth",
            "note",
            "baseline_on_device_bytes",
        ];
        Table::of(&header[..header.len() - usize::from(baseline.is_none())], rows)
    }

    pub fn text(&self) -> String {
        let all = || std::iter::once(&self.header).chain(&self.rows);
        let widths: Vec<usize> = (0..self.header.len())
            .map(|column| all().map(|row| row[column].chars().count()).max().unwrap_or(0).min(200))
            .collect();
        let line = |row: &Vec<String>| {
            format!(
                "  {}\n",
                row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>().trim_end()
            )
        };
        all().map(line).collect()
    }

    pub fn csv(&self) -> String {
        // A leading apostrophe keeps a spreadsheet from running a name as a formula.
        let inert = |cell: &String| {
            if cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']) {
                format!("'{cell}")
            } else {
                cell.clone()
            }
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in std::iter::once(&self.header).chain(&self.rows) {
            writer
                .write_record(row.iter().map(inert))
                .expect("rows are as long as the header, and memory takes any write");
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }
}
