//! The syntax tree: what was written, with no meaning attached. Nodes live in the arena, so nothing is dropped recursively.

use crate::name::Name;
use crate::source::Span;

/// A name, or the spelling of a literal, where it is written.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub name: Name<'a>,
    pub span: Span,
}

pub enum Start<'a> {
    Unit(&'a [Item<'a>]),
    Condition(&'a Expr<'a>),
}

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Declaration(Declaration<'a>),
    Function(&'a Function<'a>),
}

pub struct Function<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarator: &'a Declarator<'a>,
    pub body: &'a [Stmt<'a>],
    pub closing_brace: Span,
}

#[derive(Clone, Copy)]
pub enum Declaration<'a> {
    Names(Specifiers<'a>, &'a [Declared<'a>]),
    Assertion(&'a Assertion<'a>),
    /// A `;` among the members of a record.
    Empty(Span),
}

pub struct Assertion<'a> {
    pub condition: &'a Expr<'a>,
    pub message: &'a [Word<'a>],
}

/// One of the things that a declaration declares.
#[derive(Clone, Copy)]
pub struct Declared<'a> {
    pub declarator: &'a Declarator<'a>,
    pub attributes: Specifiers<'a>,
    /// A variable's initialiser or a bit-field's width.
    pub value: Option<Initializer<'a>>,
}

pub type Specifiers<'a> = &'a [Specifier<'a>];

#[derive(Clone, Copy)]
pub struct Specifier<'a> {
    pub kind: SpecifierKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum SpecifierKind<'a> {
    Storage(Storage),
    Qualifier(Qualifier),
    Basic(BasicType),
    Typedef(Name<'a>),
    Record(&'a Record<'a>),
    Enum(&'a Enum<'a>),
    Flag(Flag),
    Alignas(&'a Expr<'a>),
    /// `__attribute__((aligned))`, with its argument if it has one.
    Aligned(Option<&'a Expr<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
}

/// A function specifier, or an attribute without arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Inline,
    Noreturn,
    Noinline,
    MayAlias,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qualifier {
    Const,
    Volatile,
    Restrict,
}

/// The words that make up a basic type, in the order in which they are usually written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BasicType {
    Signed,
    Unsigned,
    Short,
    Long,
    Char,
    Int,
    Float,
    Double,
    Void,
    Bool,
    VaList,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    Struct,
    Union,
}

pub struct Record<'a> {
    pub kind: RecordKind,
    pub attributes: Specifiers<'a>,
    pub tag: Option<Word<'a>>,
    pub members: Option<&'a [Declaration<'a>]>,
}

pub struct Enum<'a> {
    pub tag: Option<Word<'a>>,
    pub enumerators: Option<&'a [Enumerator<'a>]>,
}

pub type Enumerator<'a> = (Word<'a>, Option<&'a Expr<'a>>);

/// Each layer derives a type from the one outside it, down to the name.
pub enum Declarator<'a> {
    Name(Word<'a>),
    Abstract,
    Pointer { inner: &'a Declarator<'a>, modifiers: Specifiers<'a>, span: Span },
    Array { inner: &'a Declarator<'a>, length: Option<&'a Expr<'a>>, qualifiers: Specifiers<'a>, span: Span },
    Function { inner: &'a Declarator<'a>, parameters: &'a [TypeName<'a>], variadic: bool, span: Span },
}

impl<'a> Declarator<'a> {
    /// The layers from the outside in.
    pub fn layers(&'a self) -> impl Iterator<Item = &'a Declarator<'a>> {
        std::iter::successors(Some(self), |layer| match **layer {
            Self::Name(_) | Self::Abstract => None,
            Self::Pointer { inner, .. } | Self::Array { inner, .. } | Self::Function { inner, .. } => Some(inner),
        })
    }

    pub fn name(&'a self) -> Option<Word<'a>> {
        self.layers().find_map(|layer| if let Self::Name(word) = layer { Some(*word) } else { None })
    }

    /// The parameters, if this declares a function.
    pub fn parameters(&'a self) -> Option<&'a [TypeName<'a>]> {
        self.layers().find_map(|layer| match *layer {
            Self::Function { inner: Self::Name(_), parameters, .. } => Some(parameters),
            _ => None,
        })
    }
}

/// A type as a cast writes it, or a parameter.
#[derive(Clone, Copy)]
pub struct TypeName<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarator: &'a Declarator<'a>,
}

#[derive(Clone, Copy)]
pub enum Initializer<'a> {
    Expr(&'a Expr<'a>),
    List(&'a List<'a>),
}

impl Initializer<'_> {
    pub fn span(self) -> Span {
        match self {
            Self::Expr(expr) => expr.span,
            Self::List(list) => list.span,
        }
    }
}

pub struct List<'a> {
    pub entries: &'a [Entry<'a>],
    pub span: Span,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub designators: &'a [Designator<'a>],
    pub value: Initializer<'a>,
}

#[derive(Clone, Copy)]
pub enum Designator<'a> {
    Index(&'a Expr<'a>),
    Member(Word<'a>),
}

#[derive(Clone, Copy)]
pub struct Stmt<'a> {
    pub kind: &'a StmtKind<'a>,
    /// Its first token.
    pub span: Span,
}

/// A label is a statement of its own, so that a long run of them is flat.
pub enum StmtKind<'a> {
    Empty,
    Declaration(Declaration<'a>),
    Expr(&'a Expr<'a>),
    Block(&'a [Stmt<'a>]),
    If(&'a Expr<'a>, Stmt<'a>, Option<Stmt<'a>>),
    Switch(&'a Expr<'a>, Stmt<'a>),
    While(&'a Expr<'a>, Stmt<'a>),
    DoWhile(Stmt<'a>, &'a Expr<'a>),
    For { start: Stmt<'a>, test: Option<&'a Expr<'a>>, step: Option<&'a Expr<'a>>, body: Stmt<'a> },
    Label(Name<'a>),
    Case(&'a Expr<'a>),
    Default,
    Goto(Word<'a>),
    Break,
    Continue,
    Return(Option<&'a Expr<'a>>),
}

pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum ExprKind<'a> {
    Name(Name<'a>),
    Number(Name<'a>),
    Character(Name<'a>),
    Strings(&'a [Word<'a>]),
    Parenthesised(&'a Expr<'a>),
    Unary(UnaryOp, &'a Expr<'a>),
    /// `at` is the operator.
    Binary {
        op: BinaryOp,
        at: Span,
        left: &'a Expr<'a>,
        right: &'a Expr<'a>,
    },
    /// `=`, or with `op` one of `+=` and its kin.
    Assign {
        op: Option<BinaryOp>,
        at: Span,
        target: &'a Expr<'a>,
        value: &'a Expr<'a>,
    },
    /// `++` or `--`.
    Step {
        op: BinaryOp,
        postfix: bool,
        target: &'a Expr<'a>,
    },
    Conditional(&'a Expr<'a>, &'a Expr<'a>, &'a Expr<'a>),
    Comma(&'a Expr<'a>, &'a Expr<'a>),
    Call(&'a Expr<'a>, &'a [&'a Expr<'a>]),
    Index(&'a Expr<'a>, &'a Expr<'a>),
    Member {
        base: &'a Expr<'a>,
        arrow: bool,
        member: &'a Word<'a>,
    },
    Cast(TypeName<'a>, &'a Expr<'a>),
    CompoundLiteral(TypeName<'a>, &'a List<'a>),
    MeasureExpr(Measure, &'a Expr<'a>),
    MeasureType(Measure, TypeName<'a>),
    Offsetof(&'a TypeName<'a>, &'a [Designator<'a>]),
    VaArg(&'a Expr<'a>, TypeName<'a>),
    /// The `*` of `int a[*]`.
    UnspecifiedLength,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Size,
    Alignment,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Negate,
    Complement,
    Not,
    Dereference,
    AddressOf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum BinaryOp { Mul, Div, Rem, Add, Sub, Shl, Shr, Lt, Le, Gt, Ge, Eq, Ne, BitAnd, BitXor, BitOr, And, Or }

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        ["*", "/", "%", "+", "-", "<<", ">>", "<", "<=", ">", ">=", "==", "!=", "&", "^", "|", "&&", "||"]
            [self as usize]
    }

    /// How tightly it binds.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Mul | Self::Div | Self::Rem => 10,
            Self::Add | Self::Sub => 9,
            Self::Shl | Self::Shr => 8,
            Self::Lt | Self::Le | Self::Gt | Self::Ge => 7,
            Self::Eq | Self::Ne => 6,
            Self::BitAnd => 5,
            Self::BitXor => 4,
            Self::BitOr => 3,
            Self::And => 2,
            Self::Or => 1,
        }
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Lt | Self::Le | Self::Gt | Self::Ge | Self::Eq | Self::Ne)
    }
}

impl UnaryOp {
    pub fn symbol(self) -> &'static str {
        ["+", "-", "~", "!", "*", "&"][self as usize]
    }
}
