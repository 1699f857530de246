//! Which layer of the model each of the compiler's names stands for.

use crate::units::LayerId;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LinkBasis {
    Stated,
    /// Inferred, and in agreement with the edges that the log lists.
    Confirmed,
    /// Inferred from the naming rule alone.
    Guessed,
}

impl LinkBasis {
    pub fn words(self) -> &'static str {
        match self {
            LinkBasis::Stated => "stated",
            LinkBasis::Confirmed => "inferred, confirmed by the log's edges",
            LinkBasis::Guessed => "inferred by the naming rule",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub layer: LayerId,
    pub nodes: Vec<String>,
    pub basis: LinkBasis,
    /// The compiler put it next to the layer; it is not the layer or a piece of it.
    pub is_inserted: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Links {
    pub by_name: BTreeMap<String, Link>,
    /// Layers that the fatal error points at without naming them.
    pub suspects: Vec<LayerId>,
    /// Why the log cannot be of this model.
    pub mismatch: Option<String>,
    /// Why the log may be of this model at another size.
    pub size_doubt: Option<String>,
}

/// The words of a line that could be a layer's name, with their offsets.
pub fn words(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let is_break = |c: char| !(c.is_alphanumeric() || matches!(c, '_' | '-' | '/' | '.'));
    let words = line.split(is_break).map(|word| word.trim_end_matches('.')).filter(|word| word.len() > 2);
    words.map(move |word| (word.as_ptr().addr() - line.as_ptr().addr(), word))
}

impl Links {
    pub fn get(&self, name: &str) -> Option<&Link> {
        self.by_name.get(name).or_else(|| self.by_name.get(name.rsplit_once('/')?.1))
    }

    /// The compiler's shortest name for each layer.
    pub fn compiler_names(&self, layer_count: usize) -> Vec<Option<(String, LinkBasis)>> {
        let mut names: Vec<Option<(String, LinkBasis)>> = vec![None; layer_count];
        for (name, link) in self.by_name.iter().filter(|(name, link)| !link.is_inserted && !link.nodes.contains(name)) {
            if let Some(slot) = names
                .get_mut(link.layer.0)
                .filter(|slot| slot.as_ref().is_none_or(|(known, _)| name.len() < known.len()))
            {
                *slot = Some((name.clone(), link.basis));
            }
        }
        names
    }
}
