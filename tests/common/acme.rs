//! A made-up vendor with one limit. docs/extending.md walks through it.

use chipfit_model::internal::*;
use std::sync::Arc;

const ID: VendorId = VendorId::of("acme");

pub const LOG: &str = "acmec: compiling\nacmec: out of scratch\n";

const PROFILE: &str = r#"{
  "chipfit_device": 1, "id": "acme1", "name": "Acme One", "vendor": "acme",
  "facts": { "scratch_bytes": { "value": 10000, "source": "Made up for the tests" } }
}"#;

static SCRATCH: ResourceKind = ResourceKind {
    id: ResourceId::of("scratch"),
    label: "Scratch pad",
    unit: Unit::Bytes,
    meaning: "Holds one layer's whole output.",
    method: "the largest output",
    overflow: None,
    follows_size: true,
    is_per_chip: false,
};

struct Acme;

impl Vendor for Acme {
    fn id(&self) -> VendorId {
        ID
    }

    fn files(&self) -> &'static str {
        "Acme: the output of acmec"
    }

    fn profile_figures(&self) -> &'static [&'static str] {
        &["scratch_bytes"]
    }

    fn resource_kinds(&self) -> &'static [&'static ResourceKind] {
        static KINDS: [&ResourceKind; 1] = [&SCRATCH];
        &KINDS
    }

    fn read(&self, text: &Text, source: SourceId, _: &[Device]) -> Option<Reading> {
        let (line, message) = text.lines().find(|(_, line)| line.starts_with("acmec: out of"))?;
        let mut run = Run { device: Known::by(Basis::Inferred, "acme1".into()), ..Run::new(ID, "console") };
        run.cover(Place { source, line }, None);
        run.fail(message, Place { source, line });
        Reading::of(vec![run])
    }

    fn resources(&self, case: &Case) -> Vec<Resource> {
        let outputs = case.measured.iter().flat_map(|measured| &measured.layers).filter_map(|layer| layer.output);
        let needed = outputs.map(|map| map.bytes()).reduce(f64::max).map(Figure::computed);
        vec![Resource::new(&SCRATCH, needed, case.device.get("scratch_bytes"))]
    }

    fn picture(&self, _: &Case, resources: &[Resource]) -> Picture {
        let core =
            Block { label: "Acme core".into(), gauges: vec![Gauge::of("Scratch", &resources[0])], ..Block::default() };
        Picture { floor: Floor { rows: vec![(String::new(), vec![core])], note: String::new() }, ..Picture::default() }
    }
}

pub fn catalog() -> Catalog {
    let mut catalog = Catalog::default();
    catalog.add_vendor(Arc::new(Acme));
    catalog.add_device(Device::parse(PROFILE).unwrap()).unwrap();
    catalog
}
