//! Weight-free graphs with the layer shapes of YOLOv8 and YOLO11, as a static export has them.

use crate::builder::{Builder, Wired, square_window};
use crate::error::Result;
use crate::graph::{Attribute, Graph};
use crate::units::Size;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yolo {
    V8s,
    V11n,
    V11l,
}

/// A tensor and its channels.
#[derive(Clone, Copy)]
struct Flow(Wired, i64);

const BOX_BINS: i64 = 16;
const HEAD_WIDTH: i64 = 64;

struct Net {
    builder: Builder,
    variant: Yolo,
    size: Size,
}

impl Yolo {
    /// Both sides of `size` must be multiples of 32.
    pub fn graph(self, size: Size, classes: i64) -> Result<Graph> {
        let mut net = Net { builder: Builder::default(), variant: self, size };
        let (levels, head) = net.body();
        net.detect(&format!("/model.{head}"), levels, classes);
        net.builder.finish()
    }
}

impl Net {
    fn width(&self, channels: i64) -> i64 {
        match self.variant {
            Yolo::V8s => channels / 2,
            Yolo::V11n => channels / 4,
            Yolo::V11l => channels.min(512),
        }
    }

    fn linear(&mut self, name: &str, x: Flow, channels: i64, kernel: i64, groups: i64) -> Flow {
        Flow(self.builder.conv(&format!("{name}/conv/Conv"), x.0, (x.1, channels), kernel, 1, groups), channels)
    }

    fn strided(&mut self, name: &str, x: Flow, channels: i64, (kernel, stride, groups): (i64, i64, i64)) -> Flow {
        let conv = self.builder.conv(&format!("{name}/conv/Conv"), x.0, (x.1, channels), kernel, stride, groups);
        let gate = self.builder.node("Sigmoid", &format!("{name}/act/Sigmoid"), &[conv], vec![]);
        Flow(self.builder.node("Mul", &format!("{name}/act/Mul"), &[conv, gate], vec![]), channels)
    }

    fn conv(&mut self, name: &str, x: Flow, channels: i64, kernel: i64) -> Flow {
        self.strided(name, x, channels, (kernel, 1, 1))
    }

    fn down(&mut self, index: usize, x: Flow, channels: i64) -> Flow {
        self.strided(&format!("/model.{index}"), x, self.width(channels), (3, 2, 1))
    }

    fn join(&mut self, name: &str, parts: &[Flow]) -> Flow {
        let tensors: Vec<Wired> = parts.iter().map(|part| part.0).collect();
        Flow(self.builder.concat(&format!("{name}/Concat"), &tensors, 1), parts.iter().map(|part| part.1).sum())
    }

    fn add(&mut self, name: &str, a: Flow, b: Flow) -> Flow {
        Flow(self.builder.node("Add", name, &[a.0, b.0], vec![]), a.1)
    }

    fn halves(&mut self, name: &str, x: Flow, half: i64) -> Vec<Flow> {
        let both = self.conv(&format!("{name}/cv1"), x, 2 * half, 1);
        self.builder
            .split(&format!("{name}/Split"), both.0, 1, &[half, half])
            .into_iter()
            .map(|part| Flow(part, half))
            .collect()
    }

    fn bottleneck(&mut self, name: &str, x: Flow, hidden: i64, adds: bool) -> Flow {
        let inner = self.conv(&format!("{name}/cv1"), x, hidden, 3);
        let outer = self.conv(&format!("{name}/cv2"), inner, x.1, 3);
        if adds { self.add(&format!("{name}/Add"), x, outer) } else { outer }
    }

    fn nested(&mut self, name: &str, x: Flow) -> Flow {
        let mut deep = self.conv(&format!("{name}/cv1"), x, x.1 / 2, 1);
        let shallow = self.conv(&format!("{name}/cv2"), x, x.1 / 2, 1);
        for index in 0..2 {
            deep = self.bottleneck(&format!("{name}/m/m.{index}"), deep, deep.1, true);
        }
        let both = self.join(name, &[deep, shallow]);
        self.conv(&format!("{name}/cv3"), both, x.1, 1)
    }

    /// The split-and-append block that both families are made of.
    fn stage(&mut self, index: usize, x: Flow, channels: i64) -> Flow {
        let (name, channels) = (format!("/model.{index}"), self.width(channels));
        let is_v8 = self.variant == Yolo::V8s;
        let mut parts = self.halves(&name, x, channels / if !is_v8 && index <= 4 { 4 } else { 2 });
        let repeats = if self.variant == Yolo::V11l || (is_v8 && matches!(index, 4 | 6)) { 2 } else { 1 };
        for repeat in 0..repeats {
            let (name, last) = (format!("{name}/m.{repeat}"), parts[parts.len() - 1]);
            parts.push(match self.variant {
                Yolo::V8s => self.bottleneck(&name, last, last.1, index < 10),
                Yolo::V11n if !matches!(index, 6 | 8 | 22) => self.bottleneck(&name, last, last.1 / 2, true),
                _ => self.nested(&name, last),
            });
        }
        let all = self.join(&name, &parts);
        self.conv(&format!("{name}/cv2"), all, channels, 1)
    }

    fn pyramid(&mut self, x: Flow) -> Flow {
        let mut parts = vec![self.conv("/model.9/cv1", x, x.1 / 2, 1)];
        for name in ["m", "m_1", "m_2"] {
            let pooled = self.builder.node(
                "MaxPool",
                &format!("/model.9/{name}/MaxPool"),
                &[parts[parts.len() - 1].0],
                square_window(5, 1),
            );
            parts.push(Flow(pooled, x.1 / 2));
        }
        let all = self.join("/model.9", &parts);
        self.conv("/model.9/cv2", all, x.1, 1)
    }

    fn attention(&mut self, name: &str, x: Flow) -> Flow {
        let [height, width] = [self.size.height, self.size.width].map(|side| i64::from(side / 32));
        let all = self.linear(&format!("{name}/qkv"), x, 2 * x.1, 1, 1);
        let (at, b) = (|node: &str| format!("{name}/{node}"), &mut self.builder);
        let heads =
            b.with_lists("Reshape", &at("Reshape"), all.0, &[&[1, x.1 / HEAD_WIDTH, 2 * HEAD_WIDTH, height * width]]);
        let parts = b.split(&at("Split"), heads, 2, &[HEAD_WIDTH / 2, HEAD_WIDTH / 2, HEAD_WIDTH]);
        let scale = b.float((HEAD_WIDTH as f32 / 2.0).sqrt().recip());
        let queries = b.node("Mul", &at("Mul"), &[parts[0], scale], vec![]);
        let values = b.with_lists("Reshape", &at("Reshape_2"), parts[2], &[&[1, x.1, height, width]]);
        let queries = b.transpose(&at("Transpose"), queries, &[0, 1, 3, 2]);
        let position = self.linear(&at("pe"), Flow(values, x.1), x.1, 3, x.1);
        let b = &mut self.builder;
        let scores = b.node("MatMul", &at("MatMul"), &[queries, parts[1]], vec![]);
        let shares = b.node("Softmax", &at("Softmax"), &[scores], vec![("axis", Attribute::Int(-1))]);
        let shares = b.transpose(&at("Transpose_1"), shares, &[0, 1, 3, 2]);
        let mixed = b.node("MatMul", &at("MatMul_1"), &[parts[2], shares], vec![]);
        let mixed = b.with_lists("Reshape", &at("Reshape_1"), mixed, &[&[1, x.1, height, width]]);
        let sum = self.add(&at("Add"), Flow(mixed, x.1), position);
        self.linear(&at("proj"), sum, x.1, 1, 1)
    }

    fn attention_stage(&mut self, x: Flow) -> Flow {
        let mut parts = self.halves("/model.10", x, x.1 / 2);
        for repeat in 0..if self.variant == Yolo::V11l { 2 } else { 1 } {
            let name = format!("/model.10/m/m.{repeat}");
            let attended = self.attention(&format!("{name}/attn"), parts[1]);
            let sum = self.add(&format!("{name}/Add"), parts[1], attended);
            let wide = self.conv(&format!("{name}/ffn/ffn.0"), sum, x.1, 1);
            let narrow = self.linear(&format!("{name}/ffn/ffn.1"), wide, sum.1, 1, 1);
            parts[1] = self.add(&format!("{name}/Add_1"), sum, narrow);
        }
        let all = self.join("/model.10", &parts);
        self.conv("/model.10/cv2", all, x.1, 1)
    }

    fn up(&mut self, index: usize, x: Flow, skip: Flow, channels: i64) -> Flow {
        let inputs = [x.0, self.builder.absent(), self.builder.floats(&[1.0, 1.0, 2.0, 2.0])];
        let larger = Flow(self.builder.node("Resize", &format!("/model.{index}/Resize"), &inputs, vec![]), x.1);
        let both = self.join(&format!("/model.{}", index + 1), &[larger, skip]);
        self.stage(index + 2, both, channels)
    }

    fn descend(&mut self, index: usize, x: Flow, skip: Flow, channels: i64) -> Flow {
        let smaller = self.down(index, x, channels / 2);
        let both = self.join(&format!("/model.{}", index + 1), &[smaller, skip]);
        self.stage(index + 2, both, channels)
    }

    /// The three maps that the head reads, and the head's module number.
    fn body(&mut self) -> ([Flow; 3], usize) {
        let image = self.builder.input("images", &[1, 3, self.size.height.into(), self.size.width.into()]);
        let is_v8 = self.variant == Yolo::V8s;
        let mut x = self.down(0, Flow(image, 3), 64);
        let mut skips = Vec::new();
        for (step, channels) in [128, 256, 512, 1024].into_iter().enumerate() {
            x = self.down(1 + 2 * step, x, channels);
            x = self.stage(2 + 2 * step, x, if is_v8 || step >= 2 { channels } else { 2 * channels });
            skips.push(x);
        }
        x = self.pyramid(x);
        let (top, first) = if is_v8 { (x, 10) } else { (self.attention_stage(x), 11) };
        let middle = self.up(first, top, skips[2], 512);
        let fine = self.up(first + 3, middle, skips[1], 256);
        let medium = self.descend(first + 6, fine, middle, 512);
        ([fine, medium, self.descend(first + 9, medium, top, 1024)], first + 12)
    }

    fn branch(
        &mut self,
        name: &str,
        prefix: &str,
        mut x: Flow,
        (hidden, outputs): (i64, i64),
        is_separable: bool,
    ) -> Wired {
        for step in 0..2 {
            let at = format!("{name}/{prefix}/{prefix}.{step}");
            x = if is_separable {
                let spread = self.strided(&format!("{at}/{prefix}.{step}.0"), x, x.1, (3, 1, x.1));
                self.conv(&format!("{at}/{prefix}.{step}.1"), spread, hidden, 1)
            } else {
                self.conv(&at, x, hidden, 3)
            };
        }
        self.builder.conv(&format!("{name}/{prefix}/{prefix}.2/Conv"), x.0, (hidden, outputs), 1, 1, 1)
    }

    fn detect(&mut self, name: &str, levels: [Flow; 3], classes: i64) {
        let at = |node: &str| format!("{name}/{node}");
        let suffix = |index: usize| if index == 0 { String::new() } else { format!("_{index}") };
        let branches = [
            ("cv2", ((levels[0].1 / 4).max(4 * BOX_BINS), 4 * BOX_BINS), false),
            ("cv3", (levels[0].1.max(classes.min(100)), classes), self.variant != Yolo::V8s),
        ];
        let mut flat = [vec![], vec![]];
        for (level, x) in levels.into_iter().enumerate() {
            for (index, (prefix, channels, is_separable)) in branches.into_iter().enumerate() {
                let map = self.branch(name, &format!("{prefix}.{level}"), x, channels, is_separable);
                flat[index].push(self.builder.with_lists(
                    "Reshape",
                    &at(&format!("Reshape{}", suffix(3 * index + level))),
                    map,
                    &[&[1, channels.1, -1]],
                ));
            }
        }
        let anchors = i64::from(self.size.width / 32 * self.size.height / 32) * (16 + 4 + 1);
        let b = &mut self.builder;
        let (boxes, scores) = (b.concat(&at("Concat"), &flat[0], -1), b.concat(&at("Concat_1"), &flat[1], -1));
        let bins = b.with_lists("Reshape", &at("dfl/Reshape"), boxes, &[&[1, 4, BOX_BINS, anchors]]);
        let bins = b.transpose(&at("dfl/Transpose"), bins, &[0, 2, 1, 3]);
        let shares = b.node("Softmax", &at("dfl/Softmax"), &[bins], vec![("axis", Attribute::Int(1))]);
        let sides = b.conv(&at("dfl/conv/Conv"), shares, (BOX_BINS, 1), 1, 1, 1);
        let sides = b.with_lists("Reshape", &at("dfl/Reshape_1"), sides, &[&[1, 4, anchors]]);
        let centres = b.weights("anchors", &[1, 2, anchors]);
        let corners = [("Slice", "Sub", 0), ("Slice_1", "Add", 2)].map(|(slice, op, first)| {
            let distances = b.with_lists("Slice", &at(slice), sides, &[&[first], &[first + 2], &[1]]);
            b.node(op, &at(&format!("{op}_corner")), &[centres, distances], vec![])
        });
        let (corners, strides) = (b.concat(&at("Concat_2"), &corners, 1), b.weights("strides", &[1, anchors]));
        let results = [
            b.node("Mul", &at("Mul_2"), &[corners, strides], vec![]),
            b.node("Sigmoid", &at("Sigmoid"), &[scores], vec![]),
        ];
        b.concat(&at("Concat_3"), &results, 1);
    }
}
