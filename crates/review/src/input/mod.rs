//! The input of every stage: the masked change, its repository, the settings and what the rules decided.

pub(crate) mod classify;
pub(crate) mod lessons;
pub(crate) mod pull_request;
pub(crate) mod reader;
pub(crate) mod removed_definitions;
mod request;
mod settings_check;
pub(crate) mod templates;

use std::collections::HashMap;
use std::io::Read as _;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use firstpass_change::{Blob, Change, ChangeSource, FileDiff, FileStatus, Snapshot, decode_text};
use firstpass_checks::{CheckHit, SecretScanner};
use firstpass_rules::{ChangedFile, ModelAnswers, RuleDecision, RuleInput};
use firstpass_settings::Settings;
use firstpass_syntax::Rules;
use firstpass_tools::findings::LinterFinding;
use firstpass_types::path::get_extension;
use firstpass_types::{Locale, Side};

use self::classify::classify_file;
use self::classify::exemption::Exemptions;
pub use self::classify::kind::FileKind;
use self::classify::kind::is_review_configuration;
use self::lessons::LessonIndex;
use self::pull_request::PullRequestContext;
use self::reader::{Document, RepositoryReader};
use self::removed_definitions::RemovedDefinitions;
pub use self::request::{Limits, ReviewRequest, ReviewScope};
use self::templates::Prompts;
use crate::error::Error;
use crate::parallel;
use crate::text::{compute_fingerprint, get_text, list_diff_lines};

/// Built once from a [`LoadedChange`], to which it dereferences, and never changed.
pub struct ReviewInput {
    pub(crate) loaded: Arc<LoadedChange>,
    pub decision: RuleDecision,
    /// The requested limits, with the rules' effort and minus the tokens spent on `ask` conditions.
    pub(crate) limits: Limits,
    pub(crate) metadata_summary: OnceLock<String>,
}

/// The part of a [`ReviewInput`] that does not depend on the rules' decision.
pub struct LoadedChange {
    /// With its secrets masked.
    pub change: Change,
    pub settings: Arc<Settings>,
    pub(crate) requested_limits: Limits,
    pub(crate) rule_input: RuleInput,
    pub(crate) linter_findings: Arc<[LinterFinding]>,
    previous_rules_fingerprint: Option<String>,
    pub(crate) scope: ReviewScope,
    pub(crate) background: PullRequestContext,
    pub(crate) reader: RepositoryReader,
    pub(crate) prompts: Prompts,
    pub(crate) rules: Rules,
    /// For each file of the change, in order; none if the settings leave it out.
    pub(crate) kinds: Vec<Option<FileKind>>,
    /// The line checks' hits, by file index. The checks run first because they need unmasked text.
    pub(crate) hits: Vec<(usize, CheckHit)>,
    pub(crate) notes: Vec<String>,
    /// Where the team's guidelines, attributes and rules are read from.
    pub(crate) base_snapshot: Snapshot,
    pub(crate) removed_definitions: RemovedDefinitions,
    lessons: OnceLock<LessonIndex>,
    index_by_path: HashMap<String, usize>,
}

impl ReviewInput {
    /// Loads `request` without calling a model, so `ask` conditions stay undecided.
    pub fn load(request: ReviewRequest) -> Result<Arc<Self>, Error> {
        Ok(Self::from_answers(LoadedChange::load(request)?, ModelAnswers::default()))
    }

    /// Loads `request` under the `decision` that the first half of its review made.
    pub fn restore_input(
        request: ReviewRequest,
        decision: RuleDecision,
    ) -> Result<Arc<Self>, Error> {
        Ok(Self::new(LoadedChange::load(request)?, decision))
    }

    pub(crate) fn from_answers(loaded: Arc<LoadedChange>, answers: ModelAnswers) -> Arc<Self> {
        let decision = RuleDecision::evaluate(
            &loaded.rule_input,
            answers,
            |path| loaded.read_base_file(path),
            compute_fingerprint,
        );
        Self::new(loaded, decision)
    }

    fn new(loaded: Arc<LoadedChange>, decision: RuleDecision) -> Arc<Self> {
        let requested = loaded.requested_limits;
        let limits = Limits {
            effort: decision.get_effort().unwrap_or(requested.effort),
            max_input_tokens: requested.max_input_tokens.saturating_sub(decision.answers.spent),
            ..requested
        };
        Arc::new(Self { loaded, decision, limits, metadata_summary: OnceLock::new() })
    }

    pub(crate) fn is_sent_to_model(&self, file: usize) -> bool {
        self.decision.is_readable_by_model(&self.rule_input, file)
    }

    /// Whether an earlier review read the file at `path` as it is now, under equivalent rules.
    pub(crate) fn is_unchanged(&self, path: &str) -> bool {
        self.previous_rules_fingerprint.as_ref().is_none_or(|shape| *shape == self.decision.shape)
            && self.background.unchanged.contains(path)
    }
}

impl Deref for ReviewInput {
    type Target = LoadedChange;

    fn deref(&self) -> &LoadedChange {
        &self.loaded
    }
}

impl LoadedChange {
    fn load(request: ReviewRequest) -> Result<Arc<Self>, Error> {
        let ReviewRequest { source, scope, base_snapshot, background, .. } = request;
        let settings = &*request.settings;
        let ChangeSource { mut change, old, new, notes } = source;
        let (rules, secrets) = std::thread::scope(|scope| {
            // Preload the path listing. An error is reported at the first read.
            scope.spawn(|| new.list_paths().is_ok());
            (load_structural_rules(&base_snapshot, settings), load_secrets(&change, settings))
        });
        let (rules, secrets) = (rules?, secrets?);
        let exemptions = Exemptions::read_exemptions(&base_snapshot, &change.files)?;
        let locale = Locale::from_code(&settings.review.language);
        let screened = parallel::map_in_parallel(&mut change.files, |file| {
            if !is_file_included(file, settings) {
                file.hunks.clear();
                return Ok::<_, Error>((None, Vec::new()));
            }
            let old_blob = match scope {
                ReviewScope::Change => old.read_path(file.base_path())?,
                ReviewScope::WholeFiles => Blob::Missing,
            };
            let new_blob = new.read_and_cache(&file.path)?;
            let was_excluded = !is_path_included(file.base_path(), settings);
            let kind = classify_file(file, &old_blob, &new_blob, &exemptions, was_excluded);
            let (old_text, new_text) = (get_text(&old_blob), get_text(&new_blob));
            let mut hits = firstpass_checks::check_file(&secrets, file, old_text, new_text, locale);
            hits.extend(settings_check::check_settings_file(&file.path, new_text, locale));
            secrets.mask_diff(file, old_text, new_text);
            Ok((Some(kind), hits))
        });
        let (mut kinds, mut hits) = (Vec::new(), Vec::new());
        for (index, screened) in screened.into_iter().enumerate() {
            let (kind, found) = screened?;
            kinds.push(kind);
            hits.extend(found.into_iter().map(|hit| (index, hit)));
        }
        let reader = RepositoryReader::new(old, new, secrets, settings.review.exclude.clone());
        change.title = reader.mask_text(&change.title);
        change.description = reader.mask_text(&change.description);
        let index_by_path = change
            .files
            .iter()
            .enumerate()
            .map(|(index, file)| (file.path.clone(), index))
            .collect();
        let prompts = Prompts::load_templates(settings.prompts_dir.as_deref())?;
        let mut facts = background.facts.clone();
        facts.title.get_or_insert_with(|| change.title.clone());
        let files = change.files.iter().zip(&kinds);
        let rule_input = RuleInput {
            settings: Arc::clone(&request.settings),
            files: files.map(|(file, &kind)| describe_file(file, kind, scope)).collect(),
            facts,
            line_count: change.files.iter().map(FileDiff::count_changed_lines).sum(),
            is_scan: scope == ReviewScope::WholeFiles,
            is_requested: background.is_requested,
        };
        Ok(Arc::new(Self {
            removed_definitions: RemovedDefinitions::new(&change),
            change,
            settings: request.settings,
            requested_limits: request.limits,
            rule_input,
            linter_findings: request.linter_findings,
            previous_rules_fingerprint: request.previous_rules_fingerprint,
            scope,
            background,
            reader,
            prompts,
            rules,
            kinds,
            hits,
            notes,
            base_snapshot,
            lessons: OnceLock::new(),
            index_by_path,
        }))
    }

    pub fn locale(&self) -> Locale {
        Locale::from_code(&self.settings.review.language)
    }

    pub(crate) fn find_file_index(&self, path: &str) -> Option<usize> {
        self.index_by_path.get(path).copied()
    }

    pub(crate) fn get_file(&self, path: &str) -> Option<&FileDiff> {
        self.find_file_index(path).map(|index| &self.change.files[index])
    }

    /// One side of a file, named by its path after the change.
    pub(crate) fn get_document(&self, side: Side, path: &str) -> Option<Arc<Document>> {
        match (side, self.get_file(path)) {
            (Side::Old, Some(file)) => self.reader.get_document(side, file.base_path()),
            _ => self.reader.get_document(side, path),
        }
    }

    /// The masked text of `path` in `base_snapshot`, which the change cannot edit.
    pub(crate) fn read_base_file(&self, path: &str) -> Option<String> {
        Some(self.reader.mask_text(get_text(&self.base_snapshot.read_through_links(path).ok()?)?))
    }

    pub(crate) fn lessons(&self) -> &LessonIndex {
        self.lessons.get_or_init(|| LessonIndex::load_lessons(self))
    }

    pub(crate) fn read_guideline(&self, path: &str) -> Option<Document> {
        Some(Document::new(path, self.read_base_file(path)?))
    }

    /// Calls `callback` with the numbered lines of one side of a file: all of them, or only those
    /// in the diff if the file cannot be read.
    pub(crate) fn with_lines<R>(
        &self,
        side: Side,
        path: &str,
        callback: impl FnOnce(&[(u32, &str)]) -> R,
    ) -> R {
        match (self.get_document(side, path), self.get_file(path)) {
            (Some(document), _) => {
                callback(&document.lines(document.full_span()).collect::<Vec<_>>())
            }
            (None, Some(file)) => callback(&list_diff_lines(file, side)),
            (None, None) => callback(&[]),
        }
    }
}

/// `kind` is `None` for a file that the settings leave out.
fn describe_file(file: &FileDiff, kind: Option<FileKind>, scope: ReviewScope) -> ChangedFile {
    let origin = if file.status == FileStatus::Renamed { file.base_path() } else { &file.path };
    ChangedFile {
        paths: [file.path.clone(), origin.to_owned()],
        kind: kind.unwrap_or_else(|| FileKind::from_path(&file.path)).name(),
        is_included: kind.is_some(),
        is_readable: match kind {
            None | Some(FileKind::Binary) => false,
            // In a scan this is an empty file, not a change.
            Some(FileKind::NoLines) => scope == ReviewScope::Change,
            Some(_) => true,
        },
        is_generated_or_vendored: matches!(kind, Some(FileKind::Generated | FileKind::Vendored)),
        is_review_configuration: is_review_configuration(&file.path)
            || is_review_configuration(origin),
    }
}

pub(crate) fn is_file_included(file: &FileDiff, settings: &Settings) -> bool {
    let is_configuration =
        is_review_configuration(&file.path) || is_review_configuration(file.base_path());
    is_configuration || is_path_included(&file.path, settings)
}

fn is_path_included(path: &str, settings: &Settings) -> bool {
    let review = &settings.review;
    (review.include.is_empty() || review.include.matches(path)) && !review.exclude.matches(path)
}

pub(crate) fn read_operator_file(path: &Path) -> Result<String, Error> {
    const MAX_BYTES: u64 = 1 << 20;
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|source| Error::Unreadable { path: path.to_owned(), source })?;
    if bytes.len() as u64 > MAX_BYTES {
        let problem = format!("{} is over the limit of 1 MiB", path.display());
        return Err(Error::from_settings_problem(
            problem,
            "shorten it, or correct the path in the settings",
        ));
    }
    Ok(decode_text(&bytes))
}

fn load_secrets(change: &Change, settings: &Settings) -> Result<SecretScanner, Error> {
    let mut secrets = SecretScanner::with_built_in_rules();
    if let Some(path) = &settings.checks.secret_rules {
        let hint = format!("correct the rule in {}", path.display());
        secrets
            .add_rules(&read_operator_file(path)?)
            .map_err(|error| Error::from_settings_problem(error, hint))?;
    }
    let found: Vec<String> =
        change.files.iter().flat_map(|file| secrets.collect_secret_values(file)).collect();
    for value in found.iter().map(String::as_str).chain(settings.list_secrets()) {
        secrets.add_known(value);
    }
    Ok(secrets)
}

/// Reads the team's rules from `base`, so that a change cannot disable a rule that matches it.
pub(crate) fn read_rule_files(
    base: &Snapshot,
    settings: &Settings,
) -> Result<Vec<(String, String)>, Error> {
    let mut files = Vec::new();
    if let Some(directory) = &settings.checks.rules_dir {
        let entries = std::fs::read_dir(directory)
            .map_err(|source| Error::Unreadable { path: directory.clone(), source })?;
        for path in entries.flatten().map(|entry| entry.path()) {
            let name = path.display().to_string();
            if matches!(get_extension(&name).as_str(), "yml" | "yaml") {
                files.push((name, read_operator_file(&path)?));
            }
        }
        files.sort();
    }
    for path in base.list_paths()?.iter().filter(|path| settings.checks.rules.matches(path)) {
        match base.read_path(path)? {
            Blob::Text(yaml) => files.push((path.clone(), yaml)),
            Blob::Missing => {}
            Blob::Binary | Blob::TooLarge => {
                let problem = format!("{path} is not a text file of at most 1 MiB");
                return Err(Error::from_settings_problem(
                    problem,
                    "leave it out of `checks.rules`",
                ));
            }
        }
    }
    Ok(files)
}

fn load_structural_rules(base: &Snapshot, settings: &Settings) -> Result<Rules, Error> {
    let mut rules = Rules::built_in();
    for (name, yaml) in read_rule_files(base, settings)? {
        let hint = "correct the rule, or leave its file out of `checks.rules`";
        rules.add_yaml(&name, &yaml).map_err(|error| Error::from_settings_problem(error, hint))?;
    }
    Ok(rules)
}
