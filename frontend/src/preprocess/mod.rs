//! The preprocessor: a file and all that it includes, to one list of tokens.
//!
//! Tokens are pulled one at a time: from `pending`, which holds expansions that are yet to be rescanned, or else from the
//! innermost open file, whose directives run as they are passed. Every loop spends from a budget, so it ends.
//!
//! Guarantees: the output holds no directive and no macro that could still be expanded, and each token has the span of
//! what the user wrote. After an error there is no output.

mod abridge;
mod condition;
mod directive;
mod expand;
mod include;
mod macros;
mod predefined;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::abridge::{Omitted, Sort};
use self::{condition::Group, macros::Macro};
use crate::diagnostic::Reported;
use crate::name::{Name, NameMap};
use crate::session::Session;
use crate::source::{FileId, Origin};
use crate::token::{Kind, Token};

/// Preprocesses `file` as one translation unit. The tokens end with [`Kind::End`].
pub fn preprocess<'a>(session: &mut Session<'a>, file: FileId) -> Result<(Vec<Token<'a>>, Omitted<'a>), Reported> {
    let before = session.reports.mark();
    let mut abridging = Preprocessor::new(session, Some(Omitted::default()));
    let tokens = abridging.run(file);
    if let Some(omitted) = abridging.omitted.filter(|omitted| !omitted.is_missed(&session.names)) {
        return Ok((tokens?, omitted));
    }
    session.reports.rewind(before);
    Ok((Preprocessor::new(session, None).run(file)?, Omitted::default()))
}

struct Preprocessor<'a, 's> {
    session: &'s mut Session<'a>,
    files: Vec<OpenFile<'a>>,
    /// Tokens to read before the file's, the next one last.
    pending: Vec<Token<'a>>,
    macros: NameMap<&'a Macro<'a>>,
    pushed_macros: FxHashMap<Name<'a>, Vec<Option<&'a Macro<'a>>>>,
    /// None if built-in headers are read whole.
    omitted: Option<Omitted<'a>>,
    included_once: FxHashSet<FileId>,
    included_tokens: usize,
    expanded_tokens: usize,
    argument_depth: usize,
    counter: u32,
}

struct OpenFile<'a> {
    id: FileId,
    tokens: &'a [Token<'a>],
    next: usize,
    /// The `#if` groups that are open, innermost last.
    groups: Vec<Group>,
    /// What `#line` has made of `__LINE__` and `__FILE__`.
    line_shift: i64,
    presumed_name: Option<Name<'a>>,
}

impl<'a, 's> Preprocessor<'a, 's> {
    fn new(session: &'s mut Session<'a>, omitted: Option<Omitted<'a>>) -> Self {
        Self {
            session,
            files: Vec::new(),
            pending: Vec::new(),
            macros: NameMap::default(),
            pushed_macros: FxHashMap::default(),
            omitted,
            included_once: FxHashSet::default(),
            included_tokens: 0,
            expanded_tokens: 0,
            argument_depth: 0,
            counter: 0,
        }
    }

    fn run(&mut self, file: FileId) -> Result<Vec<Token<'a>>, Reported> {
        let errors = self.session.reports.error_count();
        self.define_computed_macros();
        // Each is read before those that were entered before it.
        for file in [file, predefined::command_line(self.session), predefined::built_in(self.session)] {
            self.enter(file);
        }
        let mut output = Vec::with_capacity(self.files[0].tokens.len() * 5 / 4 + 256);
        while output.push_mut(self.next_expanded()?).kind != Kind::End {
            self.copy_plain_tokens(&mut output);
        }
        if self.session.reports.error_count() > errors { Err(Reported) } else { Ok(output) }
    }

    fn enter(&mut self, id: FileId) {
        let file = &self.session.sources[id];
        let tokens = match &mut self.omitted {
            Some(omitted) if file.origin == Origin::BuiltIn && !self.files.is_empty() => {
                omitted.abridge(self.session.arena, file, &mut self.session.names)
            }
            _ => self.session.tokens(id),
        };
        self.files.push(OpenFile { id, tokens, next: 0, groups: Vec::new(), line_shift: 0, presumed_name: None });
    }

    fn file(&mut self) -> &mut OpenFile<'a> {
        self.files.last_mut().expect("the main file stays open")
    }

    /// Copies the file's next tokens to `output`, up to one that needs attention. Most do not.
    fn copy_plain_tokens(&mut self, output: &mut Vec<Token<'a>>) {
        if let (Some(file), true) = (self.files.last_mut(), self.pending.is_empty()) {
            let is_plain =
                |token: &&Token| !matches!(token.kind, Kind::Hash | Kind::End) && self.macros.get(token.name).is_none();
            let run = file.next..file.next + file.tokens[file.next..].iter().take_while(is_plain).count();
            file.next = run.end;
            output.extend_from_slice(&file.tokens[run]);
        }
    }

    /// The next token, with no macro expanded.
    fn next(&mut self) -> Result<Token<'a>, Reported> {
        // The marker of an expansion passes on a space that no token of it took.
        let mut owed_space = false;
        while let Some(mut token) = self.pending.pop() {
            let named = self.macros.get(token.name);
            if token.kind != Kind::EndOfMacro {
                token.after_space |= owed_space;
                token.frozen |= named.is_some_and(|named| named.expanding.get());
                return Ok(token);
            } else if let Some(named) = named {
                named.expanding.set(false);
            }
            owed_space |= token.after_space;
        }
        loop {
            let file = self.file();
            let token = file.tokens[file.next];
            match token.kind {
                Kind::Hash if token.starts_line => self.directive()?,
                Kind::End => {
                    if let Some(group) = file.groups.pop() {
                        return self.session.reports.fail(group.opened, "this conditional has no `#endif`");
                    }
                    if self.files.len() == 1 {
                        return Ok(token);
                    }
                    self.files.pop();
                }
                _ => {
                    file.next += 1;
                    return Ok(Token { after_space: token.after_space || owed_space, ..token });
                }
            }
        }
    }

    /// A token of `kind` and `text` in the place of `token`.
    fn respell(&mut self, token: Token<'a>, kind: Kind, text: &str) -> Token<'a> {
        Token { kind, name: self.session.names.intern_copy(text), frozen: false, ..token }
    }
}

/// The text of `tokens`, with one space wherever the source had any.
fn spell(tokens: &[Token], mut write: impl FnMut(&mut String, &Token)) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.after_space && !text.is_empty() {
            text.push(' ');
        }
        write(&mut text, token);
    }
    text
}

fn spell_plainly(tokens: &[Token]) -> String {
    spell(tokens, |text, token| text.push_str(token.text()))
}
