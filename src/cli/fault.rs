//! Shows a fault of a running program as a diagnostic: the source line, then the call stack.

use annotate_snippets::{AnnotationKind, Group, Level, Snippet};
use nova_ir::{Linkage, Module, SourceLine};
use nova_sim::builtin::{Fault, Frame};

use super::output;

/// How many lines of a long stack are shown at each end.
const ENDS: usize = 10;

pub fn report(fault: &Fault, module: &Module) {
    let line = fault.stack.iter().find_map(|frame| module.sources.get(frame.line));
    let stack = Level::NOTE.message(format!("call stack, innermost first:\n{}", stack_lines(fault, module).join("\n")));
    let title = Level::ERROR.primary_title(fault.cause.to_string());
    output::report(&output::render(&[Group::with_title(title).elements(line.map(snippet)).element(stack)]));
}

fn snippet(line: SourceLine<'_>) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
    let text = line.text.trim_end();
    let mark = AnnotationKind::Primary.span(text.len() - text.trim_start().len()..text.len());
    Snippet::source(text).path(line.file).line_start(line.number as usize).annotation(mark)
}

fn stack_lines(fault: &Fault, module: &Module) -> Vec<String> {
    // Of the library's own calls, only the one that the program made means anything to its author.
    let in_library = |frame: &Frame| module.linkage(frame.function) == Linkage::Library;
    let outermost = fault.stack.chunk_by(|a, b| in_library(a) && in_library(b)).filter_map(<[Frame]>::last);
    let frames: Vec<&Frame> = outermost.collect();
    let runs: Vec<&[&Frame]> = frames.chunk_by(|a, b| a == b).collect();
    let describe = |run: &&[&Frame]| describe(run[0], run.len(), module);
    if runs.len() <= 2 * ENDS + 1 {
        return runs.iter().map(describe).collect();
    }
    let hidden: usize = runs[ENDS..runs.len() - ENDS].iter().map(|run| run.len()).sum();
    let (inner, outer) = (runs[..ENDS].iter().map(describe), runs[runs.len() - ENDS..].iter().map(describe));
    inner.chain([format!("... {hidden} more calls ...")]).chain(outer).collect()
}

fn describe(frame: &Frame, times: usize, module: &Module) -> String {
    // What follows a dot was added to make the name unique.
    let name = module.name_of(frame.function).split('.').next().unwrap_or_default();
    let place = match module.sources.get(frame.line) {
        Some(line) => format!(" at {}:{}", line.file, line.number),
        None if module.linkage(frame.function) == Linkage::Library => " in the library".to_owned(),
        None => String::new(),
    };
    let repeats = if times > 1 { format!(" ({times} times)") } else { String::new() };
    format!("{name}{place}{repeats}")
}
