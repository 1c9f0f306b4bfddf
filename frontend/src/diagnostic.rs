//! Errors and warnings: collected as [`Report`]s that point into the sources, handed out as self-contained [`Diagnostic`]s.
//!
//! Guarantees: their number and size are bounded by `limits`, and no message holds a control character.

use std::fmt::Display;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::limits;
use crate::name::{Name, closest};
use crate::source::{Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// An error or a warning, with the source lines that it shows.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    place: Option<Place>,
    notes: Vec<(String, Place)>,
    help: Option<String>,
}

#[derive(Clone, Debug)]
struct Place {
    file: String,
    line: u32,
    text: String,
    marked: Range<usize>,
}

impl Diagnostic {
    /// An error that has no place in any file.
    pub fn error(message: impl Display) -> Diagnostic {
        Diagnostic {
            severity: Severity::Error,
            message: message.to_string(),
            place: None,
            notes: Vec::new(),
            help: None,
        }
    }

    /// An error at a range of bytes in a text that is not Nova source.
    pub fn error_in(file: &str, text: &str, span: Range<usize>, message: impl Display) -> Diagnostic {
        let start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
        let line = text[start..].lines().next().unwrap_or_default();
        let marked = (span.start - start).min(line.len())..(span.end - start).min(line.len());
        let number = 1 + text[..start].matches('\n').count() as u32;
        let place = Place { file: file.to_owned(), line: number, text: format!("{line}\n"), marked };
        Diagnostic { place: Some(place), ..Diagnostic::error(message) }
    }

    /// The text for a terminal, ending in a line break.
    pub fn render(&self, colour: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut main =
            Group::with_title(level.primary_title(&self.message)).elements(self.place.iter().map(Place::snippet));
        main = main.elements(self.help.iter().map(|help| Level::HELP.message(help)));
        let notes = self.notes.iter().map(|(note, place)| Level::NOTE.secondary_title(note).element(place.snippet()));
        let groups: Vec<Group> = std::iter::once(main).chain(notes).collect();
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&groups) + "\n"
    }
}

impl Place {
    fn new(sources: &Sources, span: Span) -> Self {
        let file = sources.file_at(span.start);
        let excerpt = file.excerpt(span);
        // The line break gives an empty line, or the end of one, somewhere to point.
        let text = format!("{}\n", excerpt.text);
        Place { file: file.name.clone(), line: excerpt.number, text, marked: excerpt.marked }
    }

    fn snippet(&self) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
        let mark = AnnotationKind::Primary.span(self.marked.clone());
        Snippet::source(&self.text).path(&self.file).line_start(self.line as usize).annotation(mark)
    }
}

/// A diagnostic under construction.
pub struct Report {
    severity: Severity,
    span: Option<Span>,
    message: String,
    notes: Vec<(String, Span)>,
    help: Option<String>,
}

impl Report {
    pub fn note(&mut self, span: Span, note: impl Display) -> &mut Self {
        self.notes.push((shortened(note), span));
        self
    }

    pub fn help(&mut self, help: impl Display) -> &mut Self {
        self.help = Some(shortened(help));
        self
    }
}

/// Keeps a message that quotes the source to one readable line.
fn shortened(message: impl Display) -> String {
    const LONGEST: usize = 400;
    let message = message.to_string();
    let kept = &message[..message.floor_char_boundary(LONGEST)];
    kept.replace(char::is_control, "\u{fffd}") + if kept.len() < message.len() { "..." } else { "" }
}

/// Proof that an error has been reported, after which the work at hand cannot go on.
#[derive(Debug)]
pub struct Reported;

/// How much had been reported at some point.
pub struct Mark {
    kept: usize,
    errors: usize,
    warnings: usize,
}

#[derive(Default)]
pub struct Reports<'a> {
    kept: Vec<Report>,
    /// Where a report past the limit is built, so that callers need not know.
    dropped: Option<Report>,
    errors: usize,
    warnings: usize,
    /// Each macro's name and the extent of its definition.
    macros: Vec<(Name<'a>, Span)>,
}

impl<'a> Reports<'a> {
    pub fn error(&mut self, span: Span, message: impl Display) -> &mut Report {
        self.add(Severity::Error, Some(span), message)
    }

    /// An error that belongs to no line, such as a file that cannot be read.
    pub fn general_error(&mut self, message: impl Display) -> &mut Report {
        self.add(Severity::Error, None, message)
    }

    pub fn warning(&mut self, span: Span, message: impl Display) -> &mut Report {
        self.add(Severity::Warning, Some(span), message)
    }

    pub fn fail<T>(&mut self, span: Span, message: impl Display) -> Result<T, Reported> {
        self.error(span, message);
        Err(Reported)
    }

    pub fn fail_with_help<T>(&mut self, span: Span, message: impl Display, help: impl Display) -> Result<T, Reported> {
        self.error(span, message).help(help);
        Err(Reported)
    }

    /// Fails with "did you mean" if one of `candidates` is near what was `typed`.
    pub fn fail_with_guess<'t, T>(
        &mut self,
        span: Span,
        message: impl Display,
        typed: &str,
        candidates: impl IntoIterator<Item = &'t str>,
    ) -> Result<T, Reported> {
        match (!self.is_full()).then(|| closest(typed, candidates)).flatten() {
            Some(guess) => self.fail_with_help(span, message, format_args!("did you mean `{guess}`?")),
            None => self.fail(span, message),
        }
    }

    fn add(&mut self, severity: Severity, span: Option<Span>, message: impl Display) -> &mut Report {
        let count = match severity {
            Severity::Error => &mut self.errors,
            Severity::Warning => &mut self.warnings,
        };
        *count += 1;
        let report = |message| Report { severity, span, message, notes: Vec::new(), help: None };
        if *count > limits::REPORTS {
            return self.dropped.insert(report(String::new()));
        }
        self.kept.push_mut(report(shortened(message)))
    }

    /// Whether further errors are dropped, so that no effort need go into them.
    pub fn is_full(&self) -> bool {
        self.errors >= limits::REPORTS
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    pub fn mark(&self) -> Mark {
        Mark { kept: self.kept.len(), errors: self.errors, warnings: self.warnings }
    }

    /// Takes back all that has been reported since `mark`.
    pub fn rewind(&mut self, mark: Mark) {
        self.kept.truncate(mark.kept);
        (self.errors, self.warnings) = (mark.errors, mark.warnings);
    }

    pub fn record_macro(&mut self, name: Name<'a>, definition: Span) {
        self.macros.push((name, definition));
    }

    /// The note that names the user's macro from which `span` came.
    fn macro_note(&self, sources: &Sources, span: Span) -> Option<(String, Span)> {
        let at = span.spelled?.get();
        let (name, definition) = self.macros.iter().find(|(_, span)| (span.start..span.end).contains(&at))?;
        let note = shortened(format_args!("this comes from the macro `{name}`"));
        (!sources.is_built_in(*definition)).then_some((note, Span::new(at, at + 1)))
    }

    pub fn finish(&self, sources: &Sources) -> Vec<Diagnostic> {
        let resolve = |report: &Report| {
            let from_macro = report.span.and_then(|span| self.macro_note(sources, span));
            let notes = from_macro.iter().chain(&report.notes);
            Diagnostic {
                severity: report.severity,
                message: report.message.clone(),
                place: report.span.map(|span| Place::new(sources, span)),
                notes: notes.map(|(note, span)| (note.clone(), Place::new(sources, *span))).collect(),
                help: report.help.clone(),
            }
        };
        let (mut quoted, mut shown) = (0, Vec::new());
        for diagnostic in self.kept.iter().map(resolve) {
            quoted += diagnostic
                .place
                .iter()
                .chain(diagnostic.notes.iter().map(|(_, place)| place))
                .map(|place| place.text.len())
                .sum::<usize>();
            shown.push(diagnostic);
            if quoted > limits::QUOTED_BYTES {
                break;
            }
        }
        let dropped = self.errors - shown.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count();
        let summary = (dropped > 0).then(|| Diagnostic::error(format_args!("further errors are not shown: {dropped}")));
        shown.into_iter().chain(summary).collect()
    }
}

/// The message for a function or a macro that is given the wrong number of arguments.
pub fn wrong_count(subject: impl Display, wanted: usize, variadic: bool, given: usize) -> String {
    let least = if variadic { "at least " } else { "" };
    let (plural, verb) = (if wanted == 1 { "" } else { "s" }, if given == 1 { "is" } else { "are" });
    format!("{subject} takes {least}{wanted} argument{plural}, but {given} {verb} given")
}
