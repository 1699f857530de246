//! One offline page. Its first screen stands alone: the verdict, where the limit is crossed, and the options.

use super::svg::{self, colour, escape};
use super::{CHART_WIDTH, Chart, Report, Table};
use crate::analysis::Strip;
use crate::chart::Ink;
use crate::units::Unit;

const STYLE: &str = include_str!("../../../assets/report.css");
const LISTED_LAYERS: usize = 15;
const FIRST_OPTIONS: usize = 6;

struct Page<'a> {
    report: &'a Report<'a>,
    strip: Strip,
}

fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("<section><h2>{title}</h2>{body}</section>\n") }
}

impl Page<'_> {
    fn say(&self, text: &str) -> String {
        escape(&self.report.shared(text))
    }

    fn chart(&self, chart: Chart, note: &str) -> String {
        let scene = self.report.scene(chart, &self.strip, CHART_WIDTH);
        format!(
            "<figure><figcaption><b>{}</b> {}</figcaption>{}</figure>",
            chart.title(),
            self.say(note),
            svg::inline(&scene, chart.title())
        )
    }

    fn table(&self, table: Table) -> String {
        let row = |cells: &Vec<String>, tag: &str| {
            format!(
                "<tr>{}</tr>",
                cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", self.say(cell))).collect::<String>()
            )
        };
        let body: String = table.rows.iter().map(|cells| row(cells, "td")).collect();
        if body.is_empty() {
            body
        } else {
            format!("<table><thead>{}</thead><tbody>{body}</tbody></table>", row(&table.header, "th"))
        }
    }

    fn list(&self, items: impl Iterator<Item = String>) -> String {
        let items: String = items.map(|item| format!("<li>{}</li>", self.say(&item))).collect();
        if items.is_empty() { items } else { format!("<ul>{items}</ul>") }
    }

    fn first_screen(&self) -> String {
        let (report, verdict) = (self.report, &self.report.analysis.verdict);
        let options = report.advice.iter().take(FIRST_OPTIONS).map(|advice| {
            let result = advice.tried.as_ref().zip(advice.result()).map(|(tried, result)| {
                format!(
                    r#"<span style="color:{}">{} {result}</span>"#,
                    colour(Ink::of_status(tried.1)),
                    tried.1.symbol()
                )
            });
            let paste = advice.paste.as_ref().map(|line| format!("<code>{}</code>", self.say(line)));
            format!(
                "<li><b>{}</b>{}<p>{}</p>{}</li>",
                self.say(&advice.title),
                result.unwrap_or_default(),
                self.say(&advice.detail),
                paste.unwrap_or_default()
            )
        });
        let options: String = options.collect();
        let picture = if self.strip.curves.is_empty() {
            self.chart(Chart::Limits, "")
        } else {
            self.chart(Chart::Strip, "Dashed curves are estimates. Above the red line a limit is exceeded.")
        };
        format!(
            r#"<header style="--status:{}"><p class="subject">{}</p><h1><span>{} {}</span>{}</h1><p>{}</p></header>{picture}{}"#,
            colour(Ink::of_status(verdict.status)),
            escape(&report.subject()),
            verdict.status.symbol(),
            verdict.status.words(),
            self.say(&verdict.headline),
            self.say(&verdict.detail),
            section(
                "Options",
                if options.is_empty() { options } else { format!(r#"<ol class="options">{options}</ol>"#) }
            ),
        )
    }

    fn findings(&self) -> String {
        let finding = |finding: &crate::run::Finding| {
            let (place, kind) = (finding.places[0], if finding.is_fatal { "Fatal" } else { "Survived" });
            let file = &self.report.study.project.source(place.source).file;
            let meaning = finding
                .known()
                .map_or(String::new(), |message| format!("{} Source: {}.", message.explanation(), message.source));
            let source = format!("{}, {}", file.name, finding.whereabouts());
            format!(
                "<article><h3>{kind}: {}</h3><p>{}</p><pre>{}</pre><small>{}</small></article>",
                escape(finding.title()),
                escape(&meaning),
                self.say(&finding.text),
                escape(&source)
            )
        };
        self.report.findings().iter().map(finding).collect()
    }

    fn provenance(&self) -> String {
        let (report, project) = (self.report, &self.report.study.project);
        let files = project.files().chain(project.baseline_file.iter().map(|model| &model.file));
        let files: String = files
            .map(|file| {
                format!(
                    "<tr><td>{}</td><td><code>{}</code></td></tr>",
                    escape(&if file.within.is_some() { file.name.clone() } else { report.file_name(file) }),
                    escape(&file.sha256)
                )
            })
            .collect();
        let opset = project
            .model_file
            .as_ref()
            .map_or(String::new(), |file| format!(" The model has ONNX opset {}.", file.model.graph.opset));
        format!(
            "<table><thead><tr><th>File</th><th>SHA-256</th></tr></thead><tbody>{files}</tbody></table><p>Made by chipfit {}.{opset} To make it again:</p><pre>{}</pre>",
            env!("CARGO_PKG_VERSION"),
            escape(&report.command("html"))
        )
    }
}

pub fn write(report: &Report) -> String {
    let (page, analysis) = (Page { report, strip: report.strip() }, &report.analysis);
    let picture = &analysis.picture;
    let with_model = |body: &dyn Fn() -> String| if analysis.measured.is_some() { body() } else { String::new() };
    let speed = picture.fps.map_or(String::new(), |fps| format!(" Whole model: {}.", fps.explain(Unit::Fps)));
    let search = report
        .run()
        .filter(|run| !run.search.is_empty())
        .map(|_| page.chart(Chart::Search, "Rejected candidates that were given no speed sit under the axis."));
    let methods = analysis.resources.iter().filter(|resource| !resource.is_logged()).filter_map(|resource| {
        Some(format!("{}: {} as {}.", resource.kind.label, resource.needed?.origin.word(), resource.kind.method))
    });
    let key = "Figures are logged (by the compiler), computed (exact, from the model) or estimated (marked ≈ and hatched). An estimate is no promise that a model compiles.".to_owned();
    let baseline = report.baseline.iter().map(|baseline| format!("Outlines show the baseline: {}.", baseline.label()));
    let sections = [
        section("Limits", page.table(Table::resources(analysis))),
        section(
            "Layers",
            with_model(&|| {
                page.chart(Chart::Layers, &analysis.totals().unwrap_or_default())
                    + &page.chart(Chart::Lifetimes, "Each bar runs from a layer to the last one that reads it.")
                    + &page.table(Table::largest_layers(analysis, LISTED_LAYERS))
            }),
        ),
        section(
            "Partitions",
            page.chart(Chart::Stages, &format!("{}{speed}", picture.schedule.note)) + &search.unwrap_or_default(),
        ),
        section("Chips", page.chart(Chart::Chips, &picture.floor.note)),
        section(
            "Other sizes and devices",
            with_model(&|| page.chart(Chart::Map, "") + &page.table(Table::devices(&report.devices))),
        ),
        section("Runs", page.table(Table::runs(report.study))),
        section("What the log says", page.findings()),
        section(
            "Notes",
            page.list(report.study.project.settings.layer_notes.iter().map(|(layer, note)| format!("{layer}: {note}"))),
        ),
        section(
            "Assumptions and unknowns",
            page.list(
                analysis.notices.iter().map(|notice| notice.text.clone()).chain(baseline).chain([key]).chain(methods),
            ),
        ),
        section("Files and versions", page.provenance()),
    ];
    let roles = [("text", Ink::Text), ("muted", Ink::Muted), ("grid", Ink::Grid), ("page", Ink::Page)]
        .map(|(name, ink)| format!("--{name}:{};", colour(ink)))
        .concat();
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; font-src data:\">\
         <title>chipfit: {}</title><style>{}:root{{{roles}}}\n{STYLE}</style></head>\n<body><svg width=\"0\" height=\"0\" class=\"shared\">{}</svg>\n{}{}</body></html>\n",
        escape(report.study.project.title()),
        svg::font_faces(),
        svg::HATCH,
        page.first_screen(),
        sections.concat(),
    )
}
