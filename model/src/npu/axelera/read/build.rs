//! Files that describe a build: the model's YAML, and model.json and manifest.json once it has compiled.

use super::forms::{MANIFEST, MODEL_JSON, YAML};
use crate::base::ids::{LineId, SourceId};
use crate::base::known::{Basis, Known};
use crate::base::size::Size;
use crate::base::units::Count;
use crate::log::run::{Outcome, Place, Run};
use crate::log::text::Text;
use crate::npu::axelera::limits::LIMITS;
use crate::npu::axelera::profile::ID;
use serde_json::Value;

const MAX_YAML_BYTES: usize = 1 << 20;
const SHAPE_KEY: &str = "input_tensor_shape";

/// `None` if the text is none of these.
pub fn read(text: &Text, source: SourceId) -> Option<Run> {
    let place = Place { source, line: LineId(0) };
    let mut run = match &text.json {
        Some(json) => pools(json, place).or_else(|| manifest(json))?,
        None => yaml(text.body())?,
    };

    run.cover(place, None);
    Some(run)
}

fn stated_size(shape: &Value, is_channels_last: bool) -> Option<Known<Size>> {
    let height = if is_channels_last { 1 } else { 2 };
    Some(Basis::Stated.of(Size::checked(shape[height + 1].as_i64()?, shape[height].as_i64()?)?))
}

fn pools(json: &Value, place: Place) -> Option<Run> {
    let pools = json.get("memory_pools")?.as_array()?;
    let mut run = Run { outcome: Outcome::Compiled, ..Run::new(ID, MODEL_JSON) };

    for kind in LIMITS {
        let is_in_it =
            |pool: &&Value| pool["memory"].as_str().is_some_and(|name| name.trim().eq_ignore_ascii_case(&kind.id.0));
        let sizes = pools
            .iter()
            .filter(is_in_it)
            .map(|pool| Some(pool["size"].as_f64()? * pool["depth"].as_f64().unwrap_or(1.0)));
        // One pool of unknown size makes the sum unknown.
        if let Some(needed) = sizes.reduce(|sum, size| Some(sum? + size?)) {
            run.log_resource(kind.logged(needed, None, place));
        }
    }

    Some(run)
}

fn manifest(json: &Value) -> Option<Run> {
    json.get("manifest_version").or(json.get("model_lib_file"))?;

    // The manifest is also written after quantising, before there is a compiled library.
    let outcome = if json["model_lib_file"].is_string() { Outcome::Compiled } else { Outcome::Unfinished };
    let input = &json["input_shapes_original"][0];
    let mut run = Run { outcome, size: stated_size(input, input[3].as_i64() <= Some(4)), ..Run::new(ID, MANIFEST) };

    let outputs = json["output_shapes_original"].as_array().into_iter().flatten();
    run.clues.output_channels = outputs.filter_map(|shape| shape[1].as_f64()).map(Count).collect();
    Some(run)
}

/// The YAML from its `models:` on. A pasted file sits between code fences, among the poster's words.
fn yaml_source(text: &str) -> Option<&str> {
    let mut source = text.split("```").find(|part| part.contains(SHAPE_KEY))?;
    if source.len() < text.len() {
        (_, source) = source.split_once('\n')?;
    }

    let before_models = &source[..source.find("models:").unwrap_or(0)];
    Some(&source[before_models.rfind('\n').map_or(0, |end| end + 1)..])
}

fn yaml(text: &str) -> Option<Run> {
    if text.len() > MAX_YAML_BYTES {
        return None;
    }

    let document: Value = serde_norway::from_str(&yaml_source(text)?.replace('\t', "  ")).ok()?;
    let model = find_model(&document)?;

    let mut run =
        Run { size: stated_size(&model[SHAPE_KEY], model["input_tensor_layout"] == "NHWC"), ..Run::new(ID, YAML) };
    for (name, value) in model["extra_kwargs"]["compilation_config"].as_object().into_iter().flatten() {
        run.set_option(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    Some(run)
}

fn find_model(value: &Value) -> Option<&Value> {
    if value.get(SHAPE_KEY).is_some() { Some(value) } else { value.as_object()?.values().find_map(find_model) }
}
