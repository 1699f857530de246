//! The JSON that scripts rely on. Keys may be added, never renamed or removed.

use super::Report;
use crate::analysis::{Analysis, Row};
use crate::links::LinkBasis;
use crate::picture::Resource;
use crate::run::{Basis, Context};
use crate::study::StudiedRun;
use serde_json::{Map, Value, json};

/// Whole numbers are written without a fraction.
fn amount(value: f64) -> Value {
    if value.abs() < 9e15 { json!(value.round() as i64) } else { json!(value) }
}

fn resource(resource: &Resource) -> Value {
    let needed = resource.needed;
    json!({
        "id": resource.kind.id, "needed": needed.map(|it| amount(it.value)), "available": amount(resource.available),
        "origin": needed.map(|it| it.origin), "low": needed.map(|it| amount(it.low)), "high": needed.map(|it| amount(it.high)),
        "fatal": resource.is_hard(),
    })
}

fn context(context: &Context) -> Value {
    let cluster = |(id, usage): &(u32, crate::run::Usage)| json!({"id": id, "control": usage.control, "compute": usage.compute, "memory": usage.memory});
    json!({
        "fps": context.fps.map(|fps| fps.0), "bottleneck": context.bottleneck, "layers": context.layers,
        "control": context.usage.control, "compute": context.usage.compute, "memory": context.usage.memory,
        "clusters": context.clusters.iter().map(cluster).collect::<Value>(),
    })
}

fn run(studied: &StudiedRun) -> Value {
    let run = &studied.run;
    let links = || studied.links.by_name.iter().filter(|(_, link)| !link.nodes.is_empty());
    let basis = |basis| if basis == LinkBasis::Stated { "stated" } else { "inferred" };
    json!({
        "vendor": run.vendor, "device": run.device(),
        "chips": run.chips.as_ref().filter(|known| known.basis != Basis::Assumed).map(|known| known.value),
        "size": run.size.as_ref().filter(|known| known.basis != Basis::Assumed).map(|known| known.value),
        "options": run.options, "version": run.version, "outcome": run.outcome,
        "error": run.error.as_ref().map(|error| &error.text), "fps": run.fps.map(|fps| fps.0),
        "measured_fps": run.measured.iter().map(|(label, fps)| (label.clone(), json!(fps.0))).collect::<Map<_, _>>(),
        "resources": run.resources.iter().map(|it| json!({"id": it.id, "needed": it.needed.map(amount), "available": it.available.map(amount), "survived": it.survived})).collect::<Value>(),
        "contexts": run.contexts.iter().map(context).collect::<Value>(),
        "findings": run.findings.iter().map(|it| json!({"title": it.title(), "fatal": it.is_fatal, "count": it.places.len()})).collect::<Value>(),
        "links": links().map(|(name, link)| (name.clone(), json!(link.nodes))).collect::<Map<_, _>>(),
        "link_origins": links().map(|(name, link)| (name.clone(), json!(basis(link.basis)))).collect::<Map<_, _>>(),
    })
}

fn point(analysis: &Analysis) -> Value {
    let verdict = &analysis.verdict;
    json!({
        "size": analysis.size, "device": analysis.device.as_ref().map(|device| &device.id), "chips": analysis.device.as_ref().map(|_| analysis.chips),
        "verdict": {"status": verdict.status, "summary": verdict.summary(), "resource": verdict.resource, "origin": verdict.origin, "nodes": verdict.nodes},
        "resources": analysis.resources.iter().map(resource).collect::<Value>(),
        "fps": analysis.picture.fps, "largest_size": analysis.largest_size, "min_chips": analysis.min_chips,
    })
}

fn text(schema_first: impl IntoIterator<Item = Value>) -> String {
    let parts = std::iter::once(json!({"schema": 1})).chain(schema_first);
    let all: Map<String, Value> =
        parts.filter_map(|part| if let Value::Object(part) = part { Some(part) } else { None }).flatten().collect();
    format!("{:#}\n", Value::Object(all))
}

pub fn check(report: &Report) -> String {
    let (analysis, schedule) = (&report.analysis, &report.analysis.picture.schedule);
    let advice = report.advice.iter().map(|advice| {
        let tried = advice.tried.as_ref();
        json!({"title": advice.title, "detail": advice.detail, "paste": advice.paste, "status": tried.map(|it| it.1), "fps": tried.and_then(|it| it.2)})
    });
    let rest = json!({
        "stages": schedule.stages.iter().map(|stage| json!({"name": stage.name, "fps": stage.fps, "bottleneck": stage.bottleneck})).collect::<Value>(),
        "notices": analysis.notices, "advice": advice.collect::<Value>(),
        "runs": report.study.listed_runs().map(|(_, studied)| run(studied)).collect::<Value>(),
    });
    text([point(analysis), rest])
}

pub fn sizes(rows: &[Row]) -> String {
    let row = |row: &Row| json!({"size": row.size, "status": row.status, "fps": row.fps, "resources": row.resources.iter().map(resource).collect::<Value>()});
    text([json!({"sizes": rows.iter().map(row).collect::<Value>()})])
}

pub fn devices(answers: &[Analysis]) -> String {
    text([json!({"devices": answers.iter().map(point).collect::<Value>()})])
}
