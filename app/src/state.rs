//! Everything that the window shows. Views read it; only `update` changes it.

use crate::log_rows::LogRows;
use crate::table_rows::{Column, TableRow};
use chipfit_model::internal::chart::MapColour;
use chipfit_model::internal::*;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Overview,
    Layers,
    Partitions,
    Chips,
    Resolution,
    Log,
}

impl Tab {
    pub const ALL: [Tab; 6] = [Tab::Overview, Tab::Layers, Tab::Partitions, Tab::Chips, Tab::Resolution, Tab::Log];

    pub fn label(self) -> &'static str {
        ["Overview", "Layers", "Partitions", "Chips", "Resolution", "Log"][self as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableView {
    pub search: String,
    pub sort: Column,
    pub is_descending: bool,
    pub by_module: bool,
    pub unfolded: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LogView {
    pub source: SourceId,
    pub search: String,
    pub shows_noise: bool,
    pub unfolded: BTreeSet<LineId>,
    pub current: Option<LineId>,
}

/// How things are looked at. None of it is saved or undone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub tab: Tab,
    pub selected: Option<LayerId>,
    pub hovered: Option<LayerId>,
    pub stage: Option<usize>,
    pub block: Option<(usize, usize)>,
    pub metric: Metric,
    pub is_log_scale: bool,
    pub zoom: Option<Range<usize>>,
    pub gauge: Option<usize>,
    pub map_colour: MapColour,
    pub shows_devices: bool,
    pub is_aspect_free: bool,
    pub table: TableView,
    pub log: LogView,
    pub dialog: Option<Dialog>,
    /// Things that the next frame does once.
    pub wants_search_focus: bool,
    pub wants_scroll: bool,
}

/// What a path is wanted for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Open,
    OpenFolder,
    Baseline,
    Write(Format, Chart),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Dialog {
    Path(Purpose, String),
    Paste(String),
    Result(String),
    /// The run, and its size, options and compiler version as typed.
    Run(RunKey, Description, [String; 3]),
    Shortcuts,
}

/// One consistent answer: everything in it belongs to the same study and question.
pub struct Answer {
    pub study: Arc<Study>,
    pub analysis: Analysis,
    pub baseline: Option<Arc<Analysis>>,
    pub counterparts: Vec<Option<LayerId>>,
}

impl Answer {
    pub fn run(&self) -> Option<&StudiedRun> {
        self.analysis.anchor.or(self.study.run_ids().next_back()).map(|id| self.study.run(id))
    }

    pub fn network(&self) -> Option<&Arc<Network>> {
        self.analysis.measured.as_ref().map(|measured| &measured.network)
    }

    pub fn in_baseline(&self, id: LayerId, metric: Metric) -> Option<Figure> {
        self.baseline.as_ref()?.metric((*self.counterparts.get(id.0)?)?, metric)
    }
}

#[derive(Default)]
pub struct Outlook {
    pub advice: Vec<Advice>,
    pub devices: Vec<Analysis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recent {
    pub label: String,
    pub paths: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub text: String,
    pub is_error: bool,
}

/// The tops of the axes that hold still while the size changes, so that growth shows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Held {
    pub bytes: Option<f64>,
    pub metric: Option<f64>,
    pub millis: Option<f64>,
}

#[derive(Default)]
pub struct State {
    pub project: Project,
    /// The project's own file, and its settings when they were last safe on disk.
    pub saved_as: Option<PathBuf>,
    pub saved: Option<Settings>,
    /// The last that was ready. Each stays until the next is.
    pub answer: Option<Arc<Answer>>,
    pub outlook: Outlook,
    pub strip: Strip,
    pub map: Option<SizeMap>,
    pub inspection: Option<Inspection>,
    pub table_rows: Vec<TableRow>,
    pub log_rows: LogRows,
    /// The size whose aspect ratio the slider and the lock keep.
    pub through: Option<Size>,
    pub held: Held,
    pub view: View,
    pub undo: Vec<Question>,
    pub redo: Vec<Question>,
    pub is_dragging: bool,
    pub message: Option<Message>,
    pub recent: Vec<Recent>,
    /// Long work under way, and how far it is where that is known.
    pub progress: Option<(&'static str, Option<f32>)>,
}

impl State {
    pub fn question(&self) -> &Question {
        &self.project.settings.question
    }

    /// The size asked for, which the answer may not have caught up with.
    pub fn size(&self) -> Option<Size> {
        self.question().size.or(self.answer.as_ref()?.analysis.size)
    }

    pub fn is_unsaved(&self) -> bool {
        !self.project.is_empty() && self.saved.as_ref() != Some(&self.project.settings)
    }

    /// The layers that every view marks: the one selected, or those of the selected block or stage.
    pub fn selection(&self) -> Vec<LayerId> {
        let Some(picture) = self.answer.as_ref().map(|answer| &answer.analysis.picture) else { return vec![] };
        let in_block =
            || self.view.block.and_then(|(row, block)| picture.floor.rows.get(row)?.1.get(block)?.layers.clone());
        let in_stage = || {
            (0..picture.layers.len())
                .filter(|&index| self.view.stage.is_some() && picture.layers[index].stage == self.view.stage)
                .map(LayerId)
                .collect()
        };
        self.view.selected.map(|id| vec![id]).or_else(in_block).unwrap_or_else(in_stage)
    }
}
