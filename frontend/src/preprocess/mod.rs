//! The preprocessor: a file and all that it includes, to one list of tokens.
//!
//! Tokens are pulled one at a time: from `pending`, which holds expansions that are yet to be rescanned, or else from the
//! innermost open file, whose directives run as they are passed. Every loop spends from a budget, so it ends.

mod condition;
mod directive;
mod expand;
mod include;
mod macros;
mod predefined;

use std::rc::Rc;

use rustc_hash::FxHashSet;

pub use self::predefined::predefined;
use self::{condition::Group, macros::Macro};
use crate::diagnostic::Reported;
use crate::name::{Name, NameMap};
use crate::session::Session;
use crate::source::FileId;
use crate::token::{Kind, Token};

/// Preprocesses `files` as one translation unit. The result ends with [`Kind::End`].
pub fn preprocess<'a>(session: &mut Session<'a>, files: &[FileId]) -> Result<Vec<Token<'a>>, Reported> {
    let errors = session.reports.error_count();
    let mut preprocessor = Preprocessor {
        session,
        files: Vec::new(),
        pending: Vec::new(),
        macros: NameMap::default(),
        pushed_macros: Vec::new(),
        included_once: FxHashSet::default(),
        included_tokens: 0,
        expanded_tokens: 0,
        argument_depth: 0,
        counter: 0,
    };
    preprocessor.define_computed_macros();
    for &file in files.iter().rev() {
        preprocessor.enter(file);
    }
    let mut output = Vec::with_capacity(preprocessor.files[0].tokens.len() + 1024);
    while output.push_mut(preprocessor.next_expanded()?).kind != Kind::End {
        preprocessor.copy_plain_tokens(&mut output);
    }
    if session.reports.error_count() > errors { Err(Reported) } else { Ok(output) }
}

struct Preprocessor<'a, 's> {
    session: &'s mut Session<'a>,
    files: Vec<OpenFile<'a>>,
    /// Tokens to read before the file's, the next one last.
    pending: Vec<Token<'a>>,
    macros: NameMap<&'a Macro<'a>>,
    pushed_macros: Vec<(Name<'a>, Option<&'a Macro<'a>>)>,
    included_once: FxHashSet<FileId>,
    included_tokens: usize,
    expanded_tokens: usize,
    argument_depth: usize,
    counter: u32,
}

struct OpenFile<'a> {
    id: FileId,
    tokens: Rc<Vec<Token<'a>>>,
    next: usize,
    /// The `#if` groups that are open, innermost last.
    groups: Vec<Group>,
    /// What `#line` has made of `__LINE__` and `__FILE__`.
    line_shift: i64,
    presumed_name: Option<Name<'a>>,
}

impl<'a> Preprocessor<'a, '_> {
    fn enter(&mut self, id: FileId) {
        let tokens = self.session.tokens(id);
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
