//! Small graphs in the style of each family's static export, with the size baked in as an exporter bakes it.

use chipfit_model::base::ids::TensorId;
use chipfit_model::base::size::Size;
use chipfit_model::graph::builder::{ABSENT, Builder, ConvShape, square_window};
use chipfit_model::graph::{Attribute, Graph};

pub struct Architecture {
    pub name: &'static str,
    /// The sides are multiples of this.
    pub step: i64,
    build: fn(&mut Builder, i64, i64),
}

impl Architecture {
    pub fn export(&self, size: Size) -> Graph {
        let mut builder = Builder::default();
        (self.build)(&mut builder, size.height.into(), size.width.into());
        builder.finish().unwrap()
    }
}

pub const FAMILIES: [Architecture; 13] = [
    Architecture { name: "interpolated positions", step: 14, build: interpolated_positions },
    Architecture { name: "windowed attention", step: 28, build: windowed },
    Architecture { name: "area attention", step: 32, build: areas },
    Architecture { name: "vision transformer", step: 16, build: transformer },
    Architecture { name: "query decoder", step: 32, build: query_decoder },
    Architecture { name: "super-resolution", step: 5, build: super_resolution },
    Architecture { name: "u-net", step: 16, build: u_net },
    Architecture { name: "channels last", step: 13, build: channels_last },
    Architecture { name: "classifier", step: 11, build: classifier },
    Architecture { name: "focus", step: 32, build: focus },
    Architecture { name: "unsimplified", step: 8, build: unsimplified },
    Architecture { name: "stereo", step: 12, build: stereo },
    Architecture { name: "quantised", step: 7, build: quantised },
];

fn ints(values: &[i64]) -> Attribute {
    Attribute::Ints(values.to_vec())
}

fn reshape(builder: &mut Builder, name: &str, x: TensorId, target: &[i64]) -> TensorId {
    builder.with_lists("Reshape", name, x, &[target])
}

fn dense(builder: &mut Builder, name: &str, x: TensorId, channels: (i64, i64)) -> TensorId {
    let weights = builder.weights(&format!("{name}.weight"), &[channels.0, channels.1]);
    builder.node("MatMul", name, &[x, weights], vec![])
}

/// 16 channels, at 1/`stride` of the input.
fn patches(builder: &mut Builder, height: i64, width: i64, stride: i64) -> TensorId {
    let inputs =
        [builder.input("image", &[1, 3, height, width]), builder.weights("patch.weight", &[16, 3, stride, stride])];
    builder.node("Conv", "patch", &inputs, vec![("strides", ints(&[stride; 2]))])
}

fn attend(builder: &mut Builder, tokens: TensorId, learned_positions: Option<i64>) -> TensorId {
    let keys = builder.transpose("keys", tokens, &[0, 2, 1]);
    let mut scores = builder.node("MatMul", "scores", &[tokens, keys], vec![]);
    if let Some(count) = learned_positions {
        let bias = builder.weights("relative positions", &[1, count, count]);
        scores = builder.node("Add", "biased", &[scores, bias], vec![]);
    }

    let shares = builder.node("Softmax", "shares", &[scores], vec![("axis", Attribute::Int(-1))]);
    let mixed = builder.node("MatMul", "mixed", &[shares, tokens], vec![]);
    dense(builder, "project", mixed, (16, 16))
}

fn windowed(builder: &mut Builder, height: i64, width: i64) {
    let x = patches(builder, height, width, 4);
    let down = height / 28;
    let across = width / 28;
    let x = builder.transpose("last", x, &[0, 2, 3, 1]);
    let inputs = [x, builder.weights("norm.weight", &[16]), builder.weights("norm.bias", &[16])];
    let y = builder.node("LayerNormalization", "norm", &inputs, vec![("axis", Attribute::Int(-1))]);
    let y = reshape(builder, "cut", y, &[1, down, 7, across, 7, 16]);
    let y = builder.transpose("gather", y, &[0, 1, 3, 2, 4, 5]);
    // A simplifier flattens all tokens for a dense layer.
    let y = reshape(builder, "tokens", y, &[-1, 16]);
    let y = dense(builder, "embed", y, (16, 16));
    let y = reshape(builder, "windows", y, &[down * across, -1, 16]);
    let y = attend(builder, y, Some(49));
    let y = reshape(builder, "grid", y, &[1, down, across, 7, 7, 16]);
    let y = builder.transpose("scatter", y, &[0, 1, 3, 2, 4, 5]);
    let y = reshape(builder, "map", y, &[1, 7 * down, 7 * across, 16]);
    builder.node("Add", "sum", &[x, y], vec![]);
}

fn areas(builder: &mut Builder, height: i64, width: i64) {
    let x = patches(builder, height, width, 16);
    let tokens = height * width / 256;
    let y = reshape(builder, "flat", x, &[1, 16, tokens]);
    let y = builder.transpose("tokens", y, &[0, 2, 1]);
    let y = reshape(builder, "areas", y, &[4, tokens / 4, 16]);
    let y = attend(builder, y, None);
    let y = reshape(builder, "map", y, &[1, height / 16, width / 16, 16]);
    let y = builder.transpose("first", y, &[0, 3, 1, 2]);
    builder.node("Add", "sum", &[x, y], vec![]);
}

fn transformer(builder: &mut Builder, height: i64, width: i64) {
    let x = patches(builder, height, width, 16);
    let tokens = height * width / 256;
    let x = reshape(builder, "flat", x, &[1, 16, tokens]);
    let parts = [builder.weights("class", &[1, 1, 16]), builder.transpose("tokens", x, &[0, 2, 1])];
    let inputs = [builder.concat("all", &parts, 1), builder.weights("positions", &[1, tokens + 1, 16])];
    let x = builder.node("Add", "placed", &inputs, vec![]);
    let x = attend(builder, x, None);
    let x = builder.with_lists("Slice", "without class", x, &[&[1], &[tokens + 1], &[1]]);
    reshape(builder, "map", x, &[1, height / 16, width / 16, 16]);
}

fn interpolated_positions(builder: &mut Builder, height: i64, width: i64) {
    let x = patches(builder, height, width, 14);
    let learned = builder.weights("positions", &[1, 16, 37, 37]);
    let inputs = [learned, ABSENT, ABSENT, builder.ints(&[1, 16, height / 14, width / 14])];
    let positions = builder.node("Resize", "stretched", &inputs, vec![]);
    let lists = [("features", x), ("places", positions)].map(|(name, map)| {
        let parts = [builder.weights(&format!("class {name}"), &[1, 16, 1]), reshape(builder, name, map, &[1, 16, -1])];
        builder.concat(&format!("all {name}"), &parts, 2)
    });
    builder.node("Add", "placed", &lists, vec![]);
}

fn query_decoder(builder: &mut Builder, height: i64, width: i64) {
    let fine = patches(builder, height, width, 8);
    let coarse = builder.conv("down", fine, ConvShape::new(16, 16, 3).stride(2));
    let counts = [height * width / 64, height * width / 256];
    let levels =
        [reshape(builder, "flat0", fine, &[1, 16, counts[0]]), reshape(builder, "flat1", coarse, &[1, 16, counts[1]])];
    let memory = builder.concat("memory", &levels, 2);
    let scores =
        builder.node("ReduceMax", "best", &[memory], vec![("axes", ints(&[1])), ("keepdims", Attribute::Int(0))]);
    let k = builder.ints(&[10]);
    let top = builder.named("TopK", "top", &["top values", "top indices"], &[scores, k], vec![]);
    let table = builder.weights("anchors", &[counts[0] + counts[1], 4]);
    let table = builder.node("Identity", "table", &[table], vec![]);
    builder.node("Gather", "references", &[table, top[1]], vec![]);
    let points = dense(builder, "points", top[0], (10, 80));
    let points = reshape(builder, "positions", points, &[1, 10, 4, 2]);
    let second = builder.split("levels", memory, 2, &counts)[1];
    let map = reshape(builder, "map", second, &[1, 16, height / 16, width / 16]);
    builder.node("GridSample", "sampled", &[map, points], vec![]);
}

fn super_resolution(builder: &mut Builder, height: i64, width: i64) {
    let x = patches(builder, height, width, 1);
    let x = reshape(builder, "blocks", x, &[1, 4, 2, 2, height, width]);
    let x = builder.transpose("weave", x, &[0, 1, 4, 2, 5, 3]);
    let x = reshape(builder, "twice", x, &[1, 4, 2 * height, 2 * width]);
    builder.node("DepthToSpace", "four times", &[x], vec![("blocksize", Attribute::Int(2))]);
}

fn u_net(builder: &mut Builder, height: i64, width: i64) {
    let fine = patches(builder, height, width, 2);
    let middle = builder.conv("down1", fine, ConvShape::new(16, 16, 3).stride(2));
    let inputs = [
        builder.conv("down2", middle, ConvShape::new(16, 16, 3).stride(2)),
        builder.weights("up.weight", &[16, 8, 3, 3]),
    ];
    let mut attributes = square_window(3, 2);
    attributes.push(("output_padding", ints(&[1, 1])));
    let up = builder.node("ConvTranspose", "up", &inputs, attributes);
    let inputs =
        [builder.concat("skip1", &[up, middle], 1), ABSENT, ABSENT, builder.ints(&[1, 24, height / 2, width / 2])];
    let up = builder.node("Resize", "stretch", &inputs, vec![]);
    builder.concat("skip2", &[up, fine], 1);
}

fn channels_last(builder: &mut Builder, height: i64, width: i64) {
    let image = builder.input("image", &[1, height, width, 3]);
    let inputs = [builder.transpose("first", image, &[0, 3, 1, 2]), builder.weights("weight", &[8, 3, 3, 3])];
    let same = vec![("strides", ints(&[2, 2])), ("auto_pad", Attribute::Text("SAME_UPPER".into()))];
    let x = builder.node("Conv", "conv", &inputs, same);
    builder.transpose("last", x, &[0, 2, 3, 1]);
}

fn classifier(builder: &mut Builder, height: i64, width: i64) {
    let x = patches(builder, height, width, 1);
    let rounding_up =
        vec![("kernel_shape", ints(&[3, 3])), ("strides", ints(&[2, 2])), ("ceil_mode", Attribute::Int(1))];
    let x = builder.node("MaxPool", "pool", &[x], rounding_up);
    let x = builder.node("AveragePool", "global", &[x], vec![("kernel_shape", ints(&[height / 2, width / 2]))]);
    let x = reshape(builder, "flat", x, &[1, 16]);
    dense(builder, "classes", x, (16, 10));
}

fn focus(builder: &mut Builder, height: i64, width: i64) {
    let image = builder.input("image", &[1, 3, height, width]);
    let parts = [[0, 0], [1, 0], [0, 1], [1, 1]].map(|start| {
        builder.with_lists("Slice", &format!("part{start:?}"), image, &[&start, &[height, width], &[2, 3], &[2, 2]])
    });

    let x = builder.concat("focus", &parts, 1);
    let x = builder.conv("head", x, ConvShape::new(12, 255, 3).stride(4));
    let x = reshape(builder, "anchors", x, &[1, 3, 85, height / 8, width / 8]);
    let x = builder.transpose("last", x, &[0, 1, 3, 4, 2]);
    reshape(builder, "boxes", x, &[1, 3 * height * width / 64, 85]);
}

fn unsimplified(builder: &mut Builder, height: i64, width: i64) {
    let x = patches(builder, height, width, 2);
    let shape = builder.node("Shape", "shape", &[x], vec![]);
    let sides = [2, 3].map(|axis| {
        let index = builder.int(axis);
        builder.node("Gather", &format!("side{axis}"), &[shape, index], vec![])
    });

    let area = builder.node("Mul", "area", &sides, vec![]);
    let parts = [builder.ints(&[1, 2, 8]), builder.with_lists("Unsqueeze", "list", area, &[&[0]])];
    let target = builder.concat("target", &parts, 0);
    builder.node("Reshape", "heads", &[x, target], vec![]);
}

fn stereo(builder: &mut Builder, height: i64, width: i64) {
    let eyes = ["left", "right"].map(|name| builder.input(name, &[2, 3, height, width]));
    let both = builder.concat("pair", &eyes, 1);
    let inputs =
        [builder.conv("cost", both, ConvShape::new(6, 16, 3).stride(2)), builder.input("gains", &[1, 16, 1, 1])];
    builder.node("Mul", "scaled", &inputs, vec![]);
}

fn quantised(builder: &mut Builder, height: i64, width: i64) {
    let image = builder.input("image", &[1, 3, height, width]);
    let scale = builder.float(0.5);
    let none = builder.int(0);
    let x = builder.node("QuantizeLinear", "in", &[image, scale], vec![]);
    let inputs = [x, scale, none, builder.weights("weight", &[8, 3, 3, 3]), scale, none, scale, none];
    let x = builder.node("QLinearConv", "conv", &inputs, square_window(3, 2));
    builder.node("DequantizeLinear", "out", &[x, scale], vec![]);
}
