//! The typed tree: a checked program with every conversion spelled out, so that lowering has nothing left to decide.
//!
//! Arithmetic is already in the IR's operations, and constant operands are already folded. A function's body is a flat
//! list of statements with labels and jumps; only expressions nest. The value of a struct or union is its address.

mod build;
mod constant;
mod operation;

use std::cell::Cell;

use nova_ir::UnaryOp;

pub use self::build::Build;
pub use self::constant::Constant;
pub use self::operation::{Operation, value_type};
use crate::name::Name;
use crate::source::Span;
use crate::types::{Bits, Field, Record, Signature, Type};

/// One source file.
#[derive(Default)]
pub struct Unit<'a> {
    /// The named functions and static objects that it defines, in source order.
    pub definitions: Vec<&'a Global<'a>>,
    /// Every name with linkage that it declares.
    pub declarations: Vec<&'a Global<'a>>,
}

/// A parameter, an automatic variable, or a temporary.
pub struct Local<'a> {
    pub name: Option<Name<'a>>,
    pub span: Span,
    pub ty: Type<'a>,
    /// The initialiser may be what decides this.
    pub size: Cell<u32>,
    pub alignment: u32,
    pub is_register: bool,
    pub address_taken: Cell<bool>,
    /// Its value, if it is `const` and that is a number.
    pub known_value: Cell<Option<u64>>,
}

impl<'a> Local<'a> {
    pub fn new(name: Option<Name<'a>>, span: Span, ty: Type<'a>) -> Self {
        let (size, alignment) = (Cell::new(ty.size().unwrap_or(0)), ty.alignment());
        Self {
            name,
            span,
            ty,
            size,
            alignment,
            is_register: false,
            address_taken: Cell::new(false),
            known_value: Cell::new(None),
        }
    }

    pub fn slot_alignment(&self) -> u32 {
        self.alignment.max(self.ty.variable_alignment())
    }
}

/// A function, or an object with static storage. Each declaration adds to what is known.
pub struct Global<'a> {
    pub name: Name<'a>,
    /// Its first declaration.
    pub span: Span,
    pub linkage: Linkage,
    pub ty: Cell<Type<'a>>,
    pub attributes: Cell<Attributes>,
    pub definition: Cell<Option<(Definition<'a>, Span)>>,
    pub first_use: Cell<Option<Span>>,
    /// Whether each declaration says `inline` and none `extern`, so that other files do not see the definition.
    pub inline_only: Cell<bool>,
    /// Whether a built-in header declares it.
    pub in_header: Cell<bool>,
}

impl<'a> Global<'a> {
    pub fn new(name: Name<'a>, span: Span, linkage: Linkage, ty: Type<'a>) -> Self {
        Self {
            name,
            span,
            linkage,
            ty: Cell::new(ty),
            attributes: Cell::default(),
            definition: Cell::new(None),
            first_use: Cell::new(None),
            inline_only: Cell::new(ty.is_function()),
            in_header: Cell::new(false),
        }
    }

    /// Its definition, or else its first declaration.
    pub fn place(&self) -> Span {
        self.definition.get().map_or(self.span, |(_, span)| span)
    }

    /// Its initial contents, if it can never change.
    pub fn fixed_contents(&self) -> Option<&'a [Part<'a>]> {
        match self.definition.get() {
            Some((Definition::Data(parts), _)) if self.is_read_only() => Some(parts),
            _ => None,
        }
    }

    pub fn is_read_only(&self) -> bool {
        self.ty.get().qualifiers.constant && !self.ty.get().contains(|qualifiers| qualifiers.volatile)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    External,
    Internal,
    /// A `static` variable in a function.
    None,
    /// A literal, which has no name in the source.
    Anonymous,
}

#[derive(Clone, Copy, Default)]
pub struct Attributes {
    pub inline: bool,
    pub noinline: bool,
    pub noreturn: bool,
    pub may_alias: bool,
    /// The alignment asked for, or zero.
    pub alignment: u32,
}

#[derive(Clone, Copy)]
pub enum Definition<'a> {
    /// A variable without an initialiser so far.
    Tentative,
    /// Every part is a [`Constant`] or [`ExprKind::Bytes`].
    Data(&'a [Part<'a>]),
    /// Without the final zero.
    String(&'a [u8]),
    Function(&'a Function<'a>),
}

/// A piece of an object's initial value. Parts are in order and do not overlap; the rest of the object is zero.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub offset: u32,
    pub bits: Option<Bits>,
    pub value: &'a Expr<'a>,
}

pub struct Function<'a> {
    pub signature: &'a Signature<'a>,
    pub body: &'a [Stmt<'a>],
    pub labels: u32,
    pub closing_brace: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy)]
pub enum Stmt<'a> {
    Evaluate(&'a Expr<'a>),
    /// Starts the life of a variable, with its initial value if it has one.
    Declare(&'a Local<'a>, Option<&'a [Part<'a>]>),
    /// Takes a variable-length array from the stack, after noting the top of the stack in `mark`.
    Allocate {
        array: &'a Local<'a>,
        size: &'a Expr<'a>,
        mark: &'a Local<'a>,
    },
    Label(Label),
    /// Jumps, after freeing the arrays allocated since a mark.
    Goto {
        target: Label,
        free: Option<&'a Local<'a>>,
        span: Span,
    },
    /// Goes to the first label if the 32-bit operand is not zero.
    Branch(&'a Expr<'a>, [Label; 2]),
    Switch {
        value: &'a Expr<'a>,
        cases: &'a [(u64, Label)],
        default: Label,
    },
    Return(Option<&'a Expr<'a>>, Span),
}

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub ty: Type<'a>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum ExprKind<'a> {
    // Places, which are read only through `Load`.
    Local(&'a Local<'a>),
    Global(&'a Global<'a>),
    Dereference(&'a Expr<'a>),
    /// A field of a record, by its index.
    Member(&'a Expr<'a>, &'a Record<'a>, usize),
    /// What lies some bytes into an array.
    Element(&'a Expr<'a>, &'a Expr<'a>),
    CompoundLiteral(&'a Local<'a>, &'a [Part<'a>]),

    /// Bits, as the IR holds them.
    Number(u64),
    /// The characters that a string gives an array. It is only ever a part of [`Definition::Data`].
    Bytes(&'a [u8]),
    Load(&'a Expr<'a>),
    Address(&'a Expr<'a>),
    Unary(UnaryOp, &'a Expr<'a>),
    Binary(Operation, &'a Expr<'a>, &'a Expr<'a>),
    /// Also `&&` and `||`. The test is a 32-bit integer.
    Conditional(&'a Expr<'a>, &'a Expr<'a>, &'a Expr<'a>),
    Sequence(&'a Expr<'a>, &'a Expr<'a>),
    Discard(&'a Expr<'a>),
    Assign(&'a Expr<'a>, &'a Expr<'a>),
    /// Stores `result`, which is written in terms of `OldValue` and `Operand`, and evaluates `place` once.
    Modify {
        place: &'a Expr<'a>,
        operand: &'a Expr<'a>,
        result: &'a Expr<'a>,
        yields_old: bool,
    },
    OldValue,
    Operand,
    Call(Call<'a>),
    /// The operand, and whether it is likely to be other than zero.
    Expect(&'a Expr<'a>, bool),
    Syscall(&'a [&'a Expr<'a>; 4]),
    VarArgs,
    Trap,
    Unreachable,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub callee: &'a Expr<'a>,
    /// What the arguments were checked against.
    pub signature: &'a Signature<'a>,
    pub arguments: &'a [&'a Expr<'a>],
}

impl<'a> Expr<'a> {
    pub fn is_place(&self) -> bool {
        use ExprKind::*;
        matches!(self.kind, Local(_) | Global(_) | Dereference(_) | Member(..) | Element(..) | CompoundLiteral(..))
    }

    /// Whether it may have its address taken. A member of a record that is only a value may not.
    pub fn is_lvalue(&self) -> bool {
        if let ExprKind::Member(base, ..) = self.kind { base.is_lvalue() } else { self.is_place() }
    }

    /// The whole object that a member or an element is part of.
    pub fn whole(&self) -> &Self {
        match self.kind {
            ExprKind::Member(base, ..) | ExprKind::Element(base, _) => base.whole(),
            _ => self,
        }
    }

    pub fn field(&self) -> Option<&'a Field<'a>> {
        if let ExprKind::Member(_, record, index) = self.kind { Some(&record.fields()[index]) } else { None }
    }

    pub fn bits(&self) -> Option<Bits> {
        self.field()?.bits
    }

    pub fn as_number(&self) -> Option<u64> {
        if let ExprKind::Number(bits) = self.kind { Some(bits) } else { None }
    }

    pub fn as_bytes(&self) -> Option<&'a [u8]> {
        if let ExprKind::Bytes(bytes) = self.kind { Some(bytes) } else { None }
    }

    /// The value of an integer constant expression.
    pub fn as_integer(&self) -> Option<i128> {
        let bits = self.as_number().filter(|_| self.ty.is_integer())?;
        Some(if self.ty.is_signed() { value_type(self.ty).signed(bits).into() } else { bits.into() })
    }

    pub fn is_null_pointer_constant(&self) -> bool {
        self.as_number() == Some(0) && (self.ty.is_integer() || self.ty.pointee().is_some_and(Type::is_void))
    }

    /// The bytes of a string literal, before or after it has become a pointer.
    pub fn as_string(&self) -> Option<&'a [u8]> {
        match self.kind {
            ExprKind::Address(place) => place.as_string(),
            ExprKind::Global(global) => match global.definition.get() {
                Some((Definition::String(bytes), _)) => Some(bytes),
                _ => None,
            },
            _ => None,
        }
    }

    /// The function that a callee names directly.
    pub fn as_function(&self) -> Option<&'a Global<'a>> {
        match self.kind {
            ExprKind::Address(&Expr { kind: ExprKind::Global(global), .. }) if global.ty.get().is_function() => {
                Some(global)
            }
            _ => None,
        }
    }
}
