//! Shape rules, by operator family. Each rule reads the current node's inputs and returns its outputs.

mod arithmetic;
mod fallback;
mod index;
mod layout;
mod product;
mod regroup;
mod resize;
mod slice;
mod window;

use super::dim::Dim;
use super::fact::{Fact, Role, Shape, Value};
use super::resolve::{Resolver, Rule, Stuck};
use crate::graph::STATED_SHAPE;

type Outputs = Rule<Vec<Fact>>;

fn one(shape: Shape) -> Outputs {
    Ok(vec![Fact::of(shape)])
}

const BAD_RANK: Stuck = Stuck::Invalid("an input has the wrong number of dimensions");
const BAD_ATTRIBUTE: Stuck = Stuck::Invalid("an attribute or axis is out of range");
/// Contents are followed only in tensors that are small enough to describe shapes.
const MAX_VALUES: i64 = 256;

/// Operators that map each value to one value, with no other data input.
fn is_unary(op: &str) -> bool {
    matches!(
        op,
        "Abs"
            | "Acos"
            | "Acosh"
            | "Asin"
            | "Asinh"
            | "Atan"
            | "Atanh"
            | "BatchNormalization"
            | "BitwiseNot"
            | "Cast"
            | "CastLike"
            | "Ceil"
            | "Celu"
            | "Clip"
            | "Cos"
            | "Cosh"
            | "DequantizeLinear"
            | "Dropout"
            | "Elu"
            | "Erf"
            | "Exp"
            | "FastGelu"
            | "Floor"
            | "Gelu"
            | "HardSigmoid"
            | "HardSwish"
            | "Identity"
            | "IsInf"
            | "IsNaN"
            | "LeakyRelu"
            | "Log"
            | "Mish"
            | "Neg"
            | "Not"
            | "QLinearLeakyRelu"
            | "QLinearSigmoid"
            | "QuantizeLinear"
            | "QuickGelu"
            | "Reciprocal"
            | "Relu"
            | "Round"
            | "Selu"
            | "Shrink"
            | "Sigmoid"
            | "Sign"
            | "Sin"
            | "Sinh"
            | "Softplus"
            | "Softsign"
            | "Sqrt"
            | "Swish"
            | "Tan"
            | "Tanh"
            | "ThresholdedRelu"
    )
}

fn is_broadcast(op: &str) -> bool {
    matches!(
        op,
        "Add"
            | "And"
            | "BiasGelu"
            | "BitShift"
            | "BitwiseAnd"
            | "BitwiseOr"
            | "BitwiseXor"
            | "Div"
            | "Equal"
            | "Greater"
            | "GreaterOrEqual"
            | "Less"
            | "LessOrEqual"
            | "Max"
            | "Mean"
            | "Min"
            | "Mod"
            | "Mul"
            | "Or"
            | "PRelu"
            | "Pow"
            | "QLinearAdd"
            | "QLinearMul"
            | "Sub"
            | "Sum"
            | "Where"
            | "Xor"
    )
}

pub fn is_elementwise(op: &str) -> bool {
    is_unary(op) || is_broadcast(op)
}

/// The index of the second operand, which quantised operators put after the first one's scale and zero point.
pub fn weight_input(op: &str) -> usize {
    if op.starts_with("QLinear") || op == "QGemm" { 3 } else { 1 }
}

pub fn apply(r: &mut Resolver) -> Outputs {
    let node = r.node();
    if let Some(stated) = node.ints(STATED_SHAPE) {
        return one(stated.iter().map(|&dim| r.dims.constant(dim)).collect());
    }
    // Another domain's "Conv" need not be ONNX's.
    if !matches!(node.domain.as_str(), "" | "ai.onnx" | "com.microsoft") {
        return fallback::ask_tract(r);
    }
    match node.op.as_str() {
        op if is_unary(op) => arithmetic::unary(r),
        op if is_broadcast(op) => arithmetic::broadcast(r),
        "CumSum"
        | "EyeLike"
        | "GroupNormalization"
        | "Hardmax"
        | "InstanceNormalization"
        | "LRN"
        | "LogSoftmax"
        | "LpNormalization"
        | "MeanVarianceNormalization"
        | "QLinearSoftmax"
        | "RandomNormalLike"
        | "RandomUniformLike"
        | "ReverseSequence"
        | "RotaryEmbedding"
        | "Scatter"
        | "ScatterElements"
        | "ScatterND"
        | "Softmax"
        | "Trilu" => one(r.shape(0)?),
        "LayerNormalization" | "RMSNormalization" | "SimplifiedLayerNormalization" => product::layer_norm(r),
        "DynamicQuantizeLinear" => Ok(vec![Fact::of(r.shape(0)?), Fact::of(vec![]), Fact::of(vec![])]),
        "Constant" => arithmetic::constant(r),
        "ConstantOfShape" => arithmetic::constant_of_shape(r),
        "Range" => arithmetic::range(r),
        "Shape" | "Size" => arithmetic::shape_of(r),
        "Conv" | "ConvInteger" | "DeformConv" | "FusedConv" | "QLinearConv" => window::conv(r),
        "ConvTranspose" => window::conv_transpose(r),
        "AveragePool" | "LpPool" | "MaxPool" | "QLinearAveragePool" => window::pool(r),
        "GlobalAveragePool" | "GlobalLpPool" | "GlobalMaxPool" | "QLinearGlobalAveragePool" => window::global_pool(r),
        "Pad" => window::pad(r),
        "FusedGemm" | "Gemm" | "QGemm" => product::gemm(r),
        "MatMul" | "MatMulInteger" | "MatMulIntegerToFloat" | "DynamicQuantizeMatMul" | "QLinearMatMul" => {
            product::matmul(r)
        }
        "Einsum" => product::einsum(r),
        "Attention" if node.domain != "com.microsoft" => product::attention(r),
        "ArgMax" | "ArgMin" => index::reduce(r),
        op if op.starts_with("Reduce") => index::reduce(r),
        "TopK" => index::top_k(r),
        "Gather" => index::gather(r),
        "GatherElements" => index::gather_elements(r),
        "GatherND" => index::gather_nd(r),
        "OneHot" => index::one_hot(r),
        "Reshape" => regroup::reshape(r),
        "Flatten" => layout::flatten(r),
        "Squeeze" => layout::squeeze(r),
        "Unsqueeze" => layout::unsqueeze(r),
        "Transpose" => layout::transpose(r),
        "Concat" | "QLinearConcat" => layout::concat(r),
        "DepthToSpace" | "SpaceToDepth" => layout::shuffle_pixels(r),
        "Slice" => slice::slice(r),
        "Split" | "SplitToSequence" => slice::split(r),
        "SequenceAt" => slice::sequence_at(r),
        "Resize" | "Upsample" => resize::resize(r),
        "Expand" => resize::expand(r),
        "Tile" => resize::tile(r),
        "AffineGrid" | "Col2Im" | "GridSample" | "MaxUnpool" | "RoiAlign" => resize::sample(r),
        "Compress" | "If" | "Loop" | "NonMaxSuppression" | "NonZero" | "Scan" | "Unique" => {
            node.reads().try_for_each(|tensor| r.facts[tensor.0].shape.as_ref().map(|_| ()).ok_or(Stuck::Upstream))?;
            Err(Stuck::DataDependent)
        }
        _ => fallback::ask_tract(r),
    }
}

/// An axis counted from the front.
fn axis_index(axis: i64, rank: usize) -> Rule<usize> {
    usize::try_from(if axis < 0 { axis.saturating_add(rank as i64) } else { axis })
        .ok()
        .filter(|&axis| axis < rank)
        .ok_or(BAD_ATTRIBUTE)
}

impl Resolver<'_> {
    fn values(&self, input: usize) -> Rule<Vec<Value>> {
        let fact = self.fact(input)?;
        fact.values.clone().ok_or(match fact.role {
            _ if fact.shape.is_none() => Stuck::Upstream,
            Role::Data => Stuck::DataDependent,
            Role::Shape => Stuck::NoRule,
            Role::Constant
                if self.node().input(input).is_some_and(|tensor| self.graph.tensor(tensor).producer.is_some()) =>
            {
                Stuck::NoRule
            }
            Role::Constant => {
                Stuck::Invalid("a constant that it needs is not in the file; put the weight file beside the model")
            }
        })
    }

    fn lengths(&mut self, input: usize) -> Rule<Vec<Dim>> {
        self.values(input)?.into_iter().map(|value| value.floor(&mut self.dims).ok_or(BAD_ATTRIBUTE)).collect()
    }

    /// A list that old opsets give as an attribute and new ones as an input.
    fn list(&mut self, attribute: &str, input: usize) -> Rule<Option<Vec<Dim>>> {
        match (self.node().ints(attribute), self.node().input(input)) {
            (Some(values), _) => Ok(Some(values.iter().map(|&value| self.dims.constant(value)).collect())),
            (None, Some(_)) => self.lengths(input).map(Some),
            (None, None) => Ok(None),
        }
    }

    fn axes(&mut self, input: usize, rank: usize) -> Rule<Option<Vec<usize>>> {
        let list = self.list("axes", input)?;
        list.map(|axes| axes.iter().map(|&axis| axis_index(self.dims.base(axis), rank)).collect()).transpose()
    }

    fn axis(&self, default: i64, rank: usize) -> Rule<usize> {
        axis_index(self.node().int("axis").unwrap_or(default), rank)
    }

    fn known_values(&self, input: usize) -> Option<Vec<Value>> {
        self.fact(input).ok()?.values.clone()
    }

    /// The values at `indices` along one axis of a small tensor.
    fn pick(&self, values: &[Value], shape: &[Dim], axis: usize, indices: &[i64]) -> Option<Vec<Value>> {
        let (length, inner) = (self.dims.base(shape[axis]), self.count(&shape[axis + 1..]));
        if indices.iter().any(|index| !(0..length).contains(index)) || values.is_empty() {
            return None;
        }
        let rows = values.chunks((length * inner) as usize);
        let picked = rows.flat_map(|row| {
            indices.iter().flat_map(move |&index| row.iter().skip((index * inner) as usize).take(inner as usize))
        });
        Some(picked.copied().collect::<Vec<_>>()).filter(|picked| picked.len() as i64 <= MAX_VALUES)
    }
}
