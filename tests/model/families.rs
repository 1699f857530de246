//! Small graphs in the style of each family's static export, with the size baked in as an exporter bakes it.

use chipfit_model::internal::*;

pub struct Family {
    pub name: &'static str,
    /// The sides are multiples of this.
    pub step: i64,
    build: fn(&mut Builder, i64, i64),
}

impl Family {
    pub fn export(&self, size: Size) -> Graph {
        let mut builder = Builder::default();
        (self.build)(&mut builder, size.height.into(), size.width.into());
        builder.finish().unwrap()
    }
}

pub const FAMILIES: [Family; 13] = [
    Family { name: "interpolated positions", step: 14, build: interpolated_positions },
    Family { name: "windowed attention", step: 28, build: windowed },
    Family { name: "area attention", step: 32, build: areas },
    Family { name: "vision transformer", step: 16, build: transformer },
    Family { name: "query decoder", step: 32, build: query_decoder },
    Family { name: "super-resolution", step: 5, build: super_resolution },
    Family { name: "u-net", step: 16, build: u_net },
    Family { name: "channels last", step: 13, build: channels_last },
    Family { name: "classifier", step: 11, build: classifier },
    Family { name: "focus", step: 32, build: focus },
    Family { name: "unsimplified", step: 8, build: unsimplified },
    Family { name: "stereo", step: 12, build: stereo },
    Family { name: "quantised", step: 7, build: quantised },
];

fn ints(values: &[i64]) -> Attribute {
    Attribute::Ints(values.to_vec())
}

fn reshape(b: &mut Builder, name: &str, x: Wired, target: &[i64]) -> Wired {
    b.with_lists("Reshape", name, x, &[target])
}

fn dense(b: &mut Builder, name: &str, x: Wired, channels: (i64, i64)) -> Wired {
    let weights = b.weights(&format!("{name}.weight"), &[channels.0, channels.1]);
    b.node("MatMul", name, &[x, weights], vec![])
}

/// 16 channels, at 1/`stride` of the input.
fn patches(b: &mut Builder, height: i64, width: i64, stride: i64) -> Wired {
    let inputs = [b.input("image", &[1, 3, height, width]), b.weights("patch.weight", &[16, 3, stride, stride])];
    b.node("Conv", "patch", &inputs, vec![("strides", ints(&[stride; 2]))])
}

fn attend(b: &mut Builder, tokens: Wired, learned_positions: Option<i64>) -> Wired {
    let keys = b.transpose("keys", tokens, &[0, 2, 1]);
    let mut scores = b.node("MatMul", "scores", &[tokens, keys], vec![]);
    if let Some(count) = learned_positions {
        let bias = b.weights("relative positions", &[1, count, count]);
        scores = b.node("Add", "biased", &[scores, bias], vec![]);
    }
    let shares = b.node("Softmax", "shares", &[scores], vec![("axis", Attribute::Int(-1))]);
    let mixed = b.node("MatMul", "mixed", &[shares, tokens], vec![]);
    dense(b, "project", mixed, (16, 16))
}

fn windowed(b: &mut Builder, height: i64, width: i64) {
    let (x, down, across) = (patches(b, height, width, 4), height / 28, width / 28);
    let x = b.transpose("last", x, &[0, 2, 3, 1]);
    let inputs = [x, b.weights("norm.weight", &[16]), b.weights("norm.bias", &[16])];
    let y = b.node("LayerNormalization", "norm", &inputs, vec![("axis", Attribute::Int(-1))]);
    let y = reshape(b, "cut", y, &[1, down, 7, across, 7, 16]);
    let y = b.transpose("gather", y, &[0, 1, 3, 2, 4, 5]);
    // A simplifier flattens all tokens for a dense layer.
    let y = reshape(b, "tokens", y, &[-1, 16]);
    let y = dense(b, "embed", y, (16, 16));
    let y = reshape(b, "windows", y, &[down * across, -1, 16]);
    let y = attend(b, y, Some(49));
    let y = reshape(b, "grid", y, &[1, down, across, 7, 7, 16]);
    let y = b.transpose("scatter", y, &[0, 1, 3, 2, 4, 5]);
    let y = reshape(b, "map", y, &[1, 7 * down, 7 * across, 16]);
    b.node("Add", "sum", &[x, y], vec![]);
}

fn areas(b: &mut Builder, height: i64, width: i64) {
    let (x, tokens) = (patches(b, height, width, 16), height * width / 256);
    let y = reshape(b, "flat", x, &[1, 16, tokens]);
    let y = b.transpose("tokens", y, &[0, 2, 1]);
    let y = reshape(b, "areas", y, &[4, tokens / 4, 16]);
    let y = attend(b, y, None);
    let y = reshape(b, "map", y, &[1, height / 16, width / 16, 16]);
    let y = b.transpose("first", y, &[0, 3, 1, 2]);
    b.node("Add", "sum", &[x, y], vec![]);
}

fn transformer(b: &mut Builder, height: i64, width: i64) {
    let (x, tokens) = (patches(b, height, width, 16), height * width / 256);
    let x = reshape(b, "flat", x, &[1, 16, tokens]);
    let parts = [b.weights("class", &[1, 1, 16]), b.transpose("tokens", x, &[0, 2, 1])];
    let inputs = [b.concat("all", &parts, 1), b.weights("positions", &[1, tokens + 1, 16])];
    let x = b.node("Add", "placed", &inputs, vec![]);
    let x = attend(b, x, None);
    let x = b.with_lists("Slice", "without class", x, &[&[1], &[tokens + 1], &[1]]);
    reshape(b, "map", x, &[1, height / 16, width / 16, 16]);
}

fn interpolated_positions(b: &mut Builder, height: i64, width: i64) {
    let x = patches(b, height, width, 14);
    let learned = b.weights("positions", &[1, 16, 37, 37]);
    let inputs = [learned, b.absent(), b.absent(), b.ints(&[1, 16, height / 14, width / 14])];
    let positions = b.node("Resize", "stretched", &inputs, vec![]);
    let lists = [("features", x), ("places", positions)].map(|(name, map)| {
        let parts = [b.weights(&format!("class {name}"), &[1, 16, 1]), reshape(b, name, map, &[1, 16, -1])];
        b.concat(&format!("all {name}"), &parts, 2)
    });
    b.node("Add", "placed", &lists, vec![]);
}

fn query_decoder(b: &mut Builder, height: i64, width: i64) {
    let fine = patches(b, height, width, 8);
    let coarse = b.conv("down", fine, (16, 16), 3, 2, 1);
    let counts = [height * width / 64, height * width / 256];
    let levels = [reshape(b, "flat0", fine, &[1, 16, counts[0]]), reshape(b, "flat1", coarse, &[1, 16, counts[1]])];
    let memory = b.concat("memory", &levels, 2);
    let scores = b.node("ReduceMax", "best", &[memory], vec![("axes", ints(&[1])), ("keepdims", Attribute::Int(0))]);
    let k = b.ints(&[10]);
    let top = b.named("TopK", "top", &["top values", "top indices"], &[scores, k], vec![]);
    let table = b.weights("anchors", &[counts[0] + counts[1], 4]);
    let table = b.node("Identity", "table", &[table], vec![]);
    b.node("Gather", "references", &[table, top[1]], vec![]);
    let points = dense(b, "points", top[0], (10, 80));
    let points = reshape(b, "positions", points, &[1, 10, 4, 2]);
    let second = b.split("levels", memory, 2, &counts)[1];
    let map = reshape(b, "map", second, &[1, 16, height / 16, width / 16]);
    b.node("GridSample", "sampled", &[map, points], vec![]);
}

fn super_resolution(b: &mut Builder, height: i64, width: i64) {
    let x = patches(b, height, width, 1);
    let x = reshape(b, "blocks", x, &[1, 4, 2, 2, height, width]);
    let x = b.transpose("weave", x, &[0, 1, 4, 2, 5, 3]);
    let x = reshape(b, "twice", x, &[1, 4, 2 * height, 2 * width]);
    b.node("DepthToSpace", "four times", &[x], vec![("blocksize", Attribute::Int(2))]);
}

fn u_net(b: &mut Builder, height: i64, width: i64) {
    let fine = patches(b, height, width, 2);
    let middle = b.conv("down1", fine, (16, 16), 3, 2, 1);
    let inputs = [b.conv("down2", middle, (16, 16), 3, 2, 1), b.weights("up.weight", &[16, 8, 3, 3])];
    let mut attributes = square_window(3, 2);
    attributes.push(("output_padding", ints(&[1, 1])));
    let up = b.node("ConvTranspose", "up", &inputs, attributes);
    let inputs = [b.concat("skip1", &[up, middle], 1), b.absent(), b.absent(), b.ints(&[1, 24, height / 2, width / 2])];
    let up = b.node("Resize", "stretch", &inputs, vec![]);
    b.concat("skip2", &[up, fine], 1);
}

fn channels_last(b: &mut Builder, height: i64, width: i64) {
    let image = b.input("image", &[1, height, width, 3]);
    let inputs = [b.transpose("first", image, &[0, 3, 1, 2]), b.weights("weight", &[8, 3, 3, 3])];
    let same = vec![("strides", ints(&[2, 2])), ("auto_pad", Attribute::Text("SAME_UPPER".into()))];
    let x = b.node("Conv", "conv", &inputs, same);
    b.transpose("last", x, &[0, 2, 3, 1]);
}

fn classifier(b: &mut Builder, height: i64, width: i64) {
    let x = patches(b, height, width, 1);
    let rounding_up =
        vec![("kernel_shape", ints(&[3, 3])), ("strides", ints(&[2, 2])), ("ceil_mode", Attribute::Int(1))];
    let x = b.node("MaxPool", "pool", &[x], rounding_up);
    let x = b.node("AveragePool", "global", &[x], vec![("kernel_shape", ints(&[height / 2, width / 2]))]);
    let x = reshape(b, "flat", x, &[1, 16]);
    dense(b, "classes", x, (16, 10));
}

fn focus(b: &mut Builder, height: i64, width: i64) {
    let image = b.input("image", &[1, 3, height, width]);
    let parts = [[0, 0], [1, 0], [0, 1], [1, 1]].map(|start| {
        b.with_lists("Slice", &format!("part{start:?}"), image, &[&start, &[height, width], &[2, 3], &[2, 2]])
    });
    let x = b.concat("focus", &parts, 1);
    let x = b.conv("head", x, (12, 255), 3, 4, 1);
    let x = reshape(b, "anchors", x, &[1, 3, 85, height / 8, width / 8]);
    let x = b.transpose("last", x, &[0, 1, 3, 4, 2]);
    reshape(b, "boxes", x, &[1, 3 * height * width / 64, 85]);
}

fn unsimplified(b: &mut Builder, height: i64, width: i64) {
    let x = patches(b, height, width, 2);
    let shape = b.node("Shape", "shape", &[x], vec![]);
    let sides = [2, 3].map(|axis| {
        let index = b.int(axis);
        b.node("Gather", &format!("side{axis}"), &[shape, index], vec![])
    });
    let area = b.node("Mul", "area", &sides, vec![]);
    let parts = [b.ints(&[1, 2, 8]), b.with_lists("Unsqueeze", "list", area, &[&[0]])];
    let target = b.concat("target", &parts, 0);
    b.node("Reshape", "heads", &[x, target], vec![]);
}

fn stereo(b: &mut Builder, height: i64, width: i64) {
    let eyes = ["left", "right"].map(|name| b.input(name, &[2, 3, height, width]));
    let both = b.concat("pair", &eyes, 1);
    let inputs = [b.conv("cost", both, (6, 16), 3, 2, 1), b.input("gains", &[1, 16, 1, 1])];
    b.node("Mul", "scaled", &inputs, vec![]);
}

fn quantised(b: &mut Builder, height: i64, width: i64) {
    let (image, scale, none) = (b.input("image", &[1, 3, height, width]), b.float(0.5), b.int(0));
    let x = b.node("QuantizeLinear", "in", &[image, scale], vec![]);
    let inputs = [x, scale, none, b.weights("weight", &[8, 3, 3, 3]), scale, none, scale, none];
    let x = b.node("QLinearConv", "conv", &inputs, square_window(3, 2));
    b.node("DequantizeLinear", "out", &[x, scale], vec![]);
}
