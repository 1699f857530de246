//! The distinct shapes and kinds of work in a network. There are few even in a large one, so a new size works
//! each out once.

use super::{Layer, Map};
use crate::shape::{Dim, Follows, Model, Shapes};
use crate::units::{LayerId, TensorId};
use std::collections::HashMap;
use std::hash::Hash;

/// A tensor's dimensions, and which of them are its rows and its width. All that is left counts as channels.
#[derive(Debug)]
struct Form {
    /// One of the tensors that have it.
    tensor: TensorId,
    rows: Dim,
    width: Dim,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Work {
    /// Indices of forms.
    outputs: Vec<usize>,
    weights: Vec<usize>,
    macs: Option<Vec<Dim>>,
}

#[derive(Debug)]
pub struct Forms {
    forms: Vec<Form>,
    works: Vec<Work>,
    form_of: Vec<usize>,
    work_of: Vec<usize>,
}

/// What a layer writes, learns and multiplies, at one byte a value. `None` is unknown.
#[derive(Clone, Copy, Debug)]
pub struct Amount {
    pub output: Option<Map>,
    pub weights: Option<f64>,
    pub macs: Option<f64>,
}

/// All forms and works at one size.
#[derive(Clone, Debug, Default)]
pub struct Amounts {
    maps: Vec<Option<Map>>,
    works: Vec<Amount>,
}

/// The distinct items, each made from the first index that has its key, and for each key the item's index.
fn distinct<K: Hash + Eq, T>(keys: impl Iterator<Item = K>, make: impl Fn(usize, &K) -> T) -> (Vec<T>, Vec<usize>) {
    let (mut items, mut known) = (Vec::new(), HashMap::new());
    let index_of = |(at, key)| {
        *known.entry(key).or_insert_with_key(|key| {
            items.push(make(at, key));
            items.len() - 1
        })
    };
    let indices = keys.enumerate().map(index_of).collect();
    (items, indices)
}

impl Form {
    fn of(model: &Model, tensor: TensorId) -> Form {
        let dims = &model.plan.dims;
        let shape = model.plan.shape(tensor).filter(|_| model.plan.is_data(tensor)).unwrap_or(&[]);
        let factors = dims.rejoined(&dims.factors(shape));
        let find = |side| shape.iter().chain(&factors).copied().find(|&dim| dims.follows(dim) == side);
        let (rows, width) = match (find(Follows::Height), find(Follows::Width), shape) {
            (None, None, &[_, _, rows, width]) if find(Follows::Both).is_none() => (rows, width),
            (None, None, &[_, _, width]) if model.size().is_none() => (Dim::ONE, width),
            (None, None, _) => (Dim::ONE, find(Follows::Both).unwrap_or(Dim::ONE)),
            (rows, width, _) => (rows.unwrap_or(Dim::ONE), width.unwrap_or(Dim::ONE)),
        };
        Form { tensor, rows, width }
    }
}

impl Forms {
    pub fn of(model: &Model, layers: &[Layer]) -> Forms {
        let keys = model.plan.facts.iter().map(|fact| (&fact.shape, fact.role, fact.base_only));
        let (forms, form_of) = distinct(keys, |index, _| Form::of(model, TensorId(index)));
        let each = |tensors: &[TensorId]| tensors.iter().map(|tensor| form_of[tensor.0]).collect();
        let work = |layer: &Layer| Work {
            outputs: each(&layer.outputs),
            weights: each(&layer.weights),
            macs: layer.macs.clone(),
        };
        let (works, work_of) = distinct(layers.iter().map(work), |_, work| work.clone());
        Forms { forms, works, form_of, work_of }
    }

    /// Refills `amounts` without allocating.
    pub fn evaluate(&self, model: &Model, shapes: &Shapes, amounts: &mut Amounts) {
        let product = |dims: &[Dim]| dims.iter().map(|&dim| shapes.of(dim) as f64).product::<f64>();
        let map = |form: &Form| {
            let (rows, width) = (product(&[form.rows]), product(&[form.width]));
            let channels = product(model.known_shape(form.tensor, shapes)?) / (rows * width).max(1.0);
            Some(Map { rows, width, channels, value_bytes: 1.0 })
        };
        amounts.maps.clear();
        amounts.maps.extend(self.forms.iter().map(map));
        let amount = |work: &Work| {
            let mut maps = work.outputs.iter().map(|&form| amounts.maps[form]);
            let output = maps.next().flatten().and_then(|first| {
                let area = (first.rows * first.width).max(1.0);
                maps.try_fold(first, |all, next| Some(Map { channels: all.channels + next?.values() / area, ..all }))
            });
            let weights = work.weights.iter().try_fold(0.0, |sum, &form| Some(sum + amounts.maps[form]?.values()));
            let macs = work.macs.as_ref().filter(|_| output.is_some());
            Amount { output, weights, macs: macs.map(|dims| if dims.is_empty() { 0.0 } else { product(dims) }) }
        };
        amounts.works.clear();
        amounts.works.extend(self.works.iter().map(amount));
    }

    pub fn map(&self, tensor: TensorId, amounts: &Amounts) -> Option<Map> {
        amounts.maps[self.form_of[tensor.0]]
    }

    pub fn amount(&self, layer: LayerId, amounts: &Amounts) -> Amount {
        amounts.works[self.work_of[layer.0]]
    }
}
