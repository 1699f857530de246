//! One analysis, written for others: text, JSON, HTML, Markdown, pictures and CSV. No display is needed.

mod command;
mod html;
pub mod json;
mod markdown;
mod scrub;
mod svg;
mod table;
pub mod text;

pub use svg::Raster;
pub use table::Table;

use crate::analysis::{Advice, Analysis, Progress, Strip};
use crate::chart::{self, Ink, LayerChart, MapColour, Plot, Scene, Type};
use crate::error::{Result, bail};
use crate::project::Question;
use crate::run::{Finding, Run};
use crate::study::Study;
use std::path::Path;

const CHART_WIDTH: f32 = 960.0;
pub const MAP_STEPS: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Html,
    Markdown,
    Svg,
    Png,
    Csv,
    Project,
}

impl Format {
    const ALL: [Format; 6] = [Format::Html, Format::Markdown, Format::Svg, Format::Png, Format::Csv, Format::Project];

    pub fn ending(self) -> &'static str {
        ["html", "md", "svg", "png", "csv", "chipfit"][self as usize]
    }

    pub fn of(path: &Path) -> Result<Format> {
        match Format::ALL
            .into_iter()
            .find(|format| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(format.ending())))
        {
            Some(format) => Ok(format),
            None => bail!(
                "cannot tell what to write to '{}'. End its name in .{}.",
                path.display(),
                Format::ALL.map(Format::ending).join(", .")
            ),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Chart {
    #[default]
    Overview,
    Layers,
    Lifetimes,
    Limits,
    Stages,
    Chips,
    Strip,
    Map,
    Speed,
    Resources,
    Search,
}

impl Chart {
    pub const ALL: [Chart; 11] = [
        Chart::Overview,
        Chart::Layers,
        Chart::Lifetimes,
        Chart::Limits,
        Chart::Stages,
        Chart::Chips,
        Chart::Strip,
        Chart::Map,
        Chart::Speed,
        Chart::Resources,
        Chart::Search,
    ];

    /// Its name on the command line.
    pub fn id(self) -> &'static str {
        ["overview", "layers", "lifetimes", "limits", "stages", "chips", "strip", "map", "speed", "resources", "search"]
            [self as usize]
    }

    pub fn title(self) -> &'static str {
        [
            "Overview",
            "Feature-map memory by layer",
            "Tensor lifetimes",
            "Need against limit",
            "Partitions in time",
            "Chip and core occupancy",
            "Limits against input size",
            "Map of sizes",
            "Speed against input size",
            "Each resource against input size",
            "The compiler's search",
        ][self as usize]
    }
}

pub struct Report<'a> {
    pub study: &'a Study,
    pub analysis: Analysis,
    pub advice: Vec<Advice>,
    pub devices: Vec<Analysis>,
    pub baseline: Option<Analysis>,
    /// Leave folders, user and host names in quoted lines.
    pub keeps_paths: bool,
}

impl<'a> Report<'a> {
    pub fn new(study: &'a Study, question: &Question) -> Result<Report<'a>> {
        let analysis = study.analyse(question)?;
        let devices = study.on_every_device(&analysis);
        let baseline = study.project.settings.baseline.as_ref().map(|question| study.baseline(question)).transpose()?;
        Ok(Report { study, advice: study.advise(&analysis, &devices), devices, analysis, baseline, keeps_paths: false })
    }

    pub fn run(&self) -> Option<&Run> {
        self.analysis.anchor.map(|id| &self.study.run(id).run)
    }

    pub fn findings(&self) -> &[Finding] {
        self.run().map_or(&[], |run| &run.findings)
    }

    fn subject(&self) -> String {
        let project = &self.study.project;
        let sample = if project.is_sample() { " (a sample, written by the chipfit authors)" } else { "" };
        format!("{}: {}{sample}", project.title(), self.analysis.label())
    }

    /// Text from a log, fit to share.
    fn shared(&self, text: &str) -> String {
        if self.keeps_paths {
            text.into()
        } else {
            scrub::scrub(text, self.study.project.model().map(|model| &model.graph))
        }
    }

    fn strip(&self) -> Strip {
        let strip =
            self.analysis.size.map(|size| self.study.strip(&self.analysis.question, size, &Progress::default()));
        strip.and_then(Result::ok).unwrap_or_default()
    }

    fn scene(&self, chart: Chart, strip: &Strip, width: f32) -> Scene {
        let (analysis, baseline) = (&self.analysis, self.baseline.as_ref());
        let counterparts = baseline.map_or(vec![], |baseline| analysis.counterparts(baseline));
        let layers =
            LayerChart { baseline: baseline.map(|baseline| (baseline, &counterparts[..])), ..LayerChart::of(analysis) };
        let rows = |count: usize, each: f32| (count as f32 * each + 34.0).min(900.0);
        match chart {
            Chart::Overview | Chart::Layers => layers.bars(width, 250.0),
            Chart::Lifetimes => layers.lifetimes(width, 110.0),
            Chart::Limits => chart::limits(analysis, baseline, width, rows(analysis.resources.len(), 36.0) - 30.0),
            Chart::Stages => chart::timeline(
                analysis,
                baseline,
                None,
                None,
                width,
                rows(analysis.picture.schedule.stages.len() + 1, 22.0),
            ),
            Chart::Chips => {
                let floor = &analysis.picture.floor.rows;
                let is_packages = floor.first().is_some_and(|row| row.0.is_empty());
                chart::floor(
                    analysis,
                    None,
                    None,
                    width,
                    if is_packages { rows(floor[0].1.len().div_ceil(6), 124.0) } else { rows(floor.len(), 54.0) },
                )
            }
            Chart::Strip => chart::strip(strip, analysis, baseline.and_then(|baseline| baseline.size), width, 190.0),
            Chart::Map => {
                let map = self.study.size_map(
                    &analysis.question,
                    chart::map_extent(strip),
                    MAP_STEPS,
                    false,
                    &Progress::default(),
                );
                chart::map(&map.unwrap_or_default(), analysis, MapColour::Headroom, width, 420.0)
            }
            Chart::Speed => Plot::speed(strip).scene(width, 260.0),
            Chart::Resources => Plot::resources(strip).scene(width, 260.0),
            Chart::Search => self.run().and_then(Plot::search).map_or_else(
                || Scene::empty(width, 60.0, "The log shows no search for a partition."),
                |plot| plot.scene(width, 260.0),
            ),
        }
    }

    fn svg(&self, chart: Chart) -> String {
        let line = |text: &str, style: Type| {
            let mut scene = Scene::new(CHART_WIDTH, style.size + 4.0);
            scene.text([0.0, style.size / 2.0 + 2.0], style.fit(&self.shared(text), CHART_WIDTH), style);
            scene
        };
        let (verdict, strip) = (&self.analysis.verdict, self.strip());
        let headline =
            format!("{} {}: {}", verdict.status.symbol(), verdict.status.words().to_uppercase(), verdict.headline);

        let mut scenes = vec![
            line(&headline, Type { size: 15.0, ..Type::body(Ink::of_status(verdict.status)).bold() }),
            line(&self.subject(), Type::body(Ink::Muted)),
        ];
        for &chart in if chart == Chart::Overview {
            &[Chart::Layers, Chart::Limits, Chart::Stages, Chart::Chips, Chart::Strip][..]
        } else {
            std::slice::from_ref(&chart)
        } {
            scenes.extend([
                Scene::new(0.0, 0.0),
                line(chart.title(), Type::body(Ink::Text).bold()),
                self.scene(chart, &strip, CHART_WIDTH),
            ]);
        }
        svg::document(&scenes)
    }

    pub fn raster(&self, chart: Chart) -> Result<Raster> {
        Raster::of(&self.svg(chart), None)
    }

    pub fn markdown(&self) -> String {
        markdown::write(self)
    }

    /// The same input gives the same bytes. `chart` is for the formats that are pictures.
    pub fn bytes(&self, format: Format, chart: Chart) -> Result<Vec<u8>> {
        Ok(match format {
            Format::Html => html::write(self).into_bytes(),
            Format::Markdown => self.markdown().into_bytes(),
            Format::Svg => self.svg(chart).into_bytes(),
            Format::Png => self.raster(chart)?.png()?,
            Format::Csv if self.analysis.measured.is_none() => {
                bail!("the layer table needs a model. Add the ONNX file.")
            }
            Format::Csv => Table::layers_for_csv(self.study, &self.analysis, self.baseline.as_ref()).csv().into_bytes(),
            Format::Project => self.study.project.to_bytes()?,
        })
    }
}
