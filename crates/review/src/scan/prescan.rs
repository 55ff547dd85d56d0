//! One pass over all the files, a few at a time: their risk, their size and what the built-in checks find.

use std::collections::BTreeMap;

use firstpass_change::FileDiff;
use firstpass_settings::Settings;

use super::cache::{ScanCache, fingerprint_content};
use super::messages::ScanSkipReason;
use super::queue::PendingFile;
use super::results::ScanResults;
use super::target::ScanTarget;
use crate::error::Error;
use crate::input::classify::exemption::is_code_path;
use crate::input::templates::find_language_guide;
use crate::input::{ReviewInput, is_file_included};
use crate::plan::{FileAction, FilePart, Plan, SkipReason};
use crate::stages::checks;
use crate::stages::conclude::build_report;
use crate::stages::plan::preview::{PlannedFile, Preview};

const MAX_CHUNK_LINES: usize = 50_000;
const MAX_CHUNK_FILES: usize = 1_000;

pub struct Prescan {
    pub results: ScanResults,
    /// The files that a model has yet to read.
    pub pending_files: Vec<PendingFile>,
    /// Every file, and no unit yet.
    pub preview: Preview,
}

impl Prescan {
    pub fn run_prescan(
        target: &ScanTarget,
        settings: &Settings,
        cache: Option<&ScanCache>,
        with_checks: bool,
    ) -> Result<Self, Error> {
        let empty_input = ReviewInput::load(target.build_request(Vec::new(), settings))?;
        let files = &target.files;
        let preview = Plan::without_model(&empty_input).build_preview(&empty_input);
        let mut prescan =
            Self { results: ScanResults::default(), pending_files: Vec::new(), preview };
        let (mut chunk, mut lines) = (Vec::new(), 0);
        for (index, path) in files.paths.iter().enumerate() {
            match files.read_file_diff(path) {
                Ok(Some(file)) => {
                    lines += file.count_changed_lines();
                    chunk.push(file);
                }
                // Most text files of this size are data, so skipping one is a gap only if it is
                // code.
                Ok(None) => prescan.skip_file(
                    &empty_input,
                    path,
                    ScanSkipReason::TooLarge {
                        is_code: is_code_path(path) || find_language_guide(path).is_some(),
                    },
                ),
                Err(_) => prescan.skip_file(&empty_input, path, ScanSkipReason::Unreadable),
            }
            if lines >= MAX_CHUNK_LINES
                || chunk.len() >= MAX_CHUNK_FILES
                || index + 1 == files.paths.len()
            {
                prescan.process_chunk(
                    target,
                    std::mem::take(&mut chunk),
                    settings,
                    cache,
                    with_checks,
                )?;
                lines = 0;
            }
        }
        Ok(prescan)
    }

    fn skip_file(&mut self, input: &ReviewInput, path: &str, skip_reason: ScanSkipReason) {
        let is_included = is_file_included(&FileDiff::added(path.to_owned()), &input.settings);
        let skip_reason =
            if is_included { skip_reason } else { ScanSkipReason::Because(SkipReason::Excluded) };
        self.results.mark_skipped(path, skip_reason);
        self.preview.files.push(PlannedFile {
            path: path.to_owned(),
            kind: None,
            risk: 0,
            changed_lines: 0,
            dimensions: Vec::new(),
            reason: Some(skip_reason.describe_reason(input.locale()).to_owned()),
        });
    }

    fn process_chunk(
        &mut self,
        target: &ScanTarget,
        chunk: Vec<FileDiff>,
        settings: &Settings,
        cache: Option<&ScanCache>,
        with_checks: bool,
    ) -> Result<(), Error> {
        let contents: BTreeMap<String, String> =
            chunk.iter().map(|file| (file.path.clone(), fingerprint_content(file))).collect();
        let input = ReviewInput::load(target.build_request(chunk, settings))?;
        let files = &target.files;
        let mut plan = Plan::without_model(&input);
        let mut finished = Vec::new();
        for (index, file) in plan.files.iter_mut().enumerate() {
            if file.treatment != FileAction::Unread(SkipReason::NoModel) {
                continue;
            }
            match cache
                .and_then(|cache| cache.get_valid_entry(&file.path, &contents[&file.path], files))
            {
                Some(entry) => {
                    file.treatment = FileAction::Unread(SkipReason::Unchanged);
                    finished.push((file.path.clone(), entry));
                }
                None => {
                    let size =
                        FilePart::from_whole_file(&input.change, index).compute_size(&input.change);
                    self.pending_files.push(PendingFile {
                        path: file.path.clone(),
                        risk: file.risk,
                        size,
                    });
                }
            }
        }
        self.preview.files.extend(plan.build_preview(&input).files);
        if with_checks {
            let mut draft = checks::run_checks(&input, &plan);
            // With a model, this is replaced for each file that it reads.
            let withheld = crate::tools::external::imported::withhold_findings(&input, &plan);
            draft.unanchored.extend(withheld.unanchored);
            draft.notes.extend(withheld.notes.into_iter().filter(|_| cache.is_none()));
            self.results.merge_report(&plan, build_report(&input, &plan, draft), &contents, files);
            self.results.restore_entries(finished);
        }
        Ok(())
    }
}
