//! What a scan reads.

use std::sync::Arc;

use firstpass_change::{Change, ChangeSource, FileDiff, WholeFiles};
use firstpass_settings::Settings;
use firstpass_tools::findings::LinterFinding;

use crate::input::{ReviewRequest, ReviewScope};

pub struct ScanTarget {
    pub files: WholeFiles,
    /// The findings that `--findings` supplies.
    pub linter_findings: Arc<[LinterFinding]>,
}

impl ScanTarget {
    pub(super) fn build_request(
        &self,
        chosen: Vec<FileDiff>,
        settings: &Settings,
    ) -> ReviewRequest {
        ReviewRequest {
            scope: ReviewScope::WholeFiles,
            linter_findings: Arc::clone(&self.linter_findings),
            ..ReviewRequest::new(build_source(&self.files, chosen), settings)
        }
    }
}

fn build_source(files: &WholeFiles, chosen: Vec<FileDiff>) -> ChangeSource {
    let (old, new) = (files.snapshot.clone(), files.snapshot.clone());
    ChangeSource {
        change: Change { files: chosen, ..Change::default() },
        old,
        new,
        notes: Vec::new(),
    }
}
