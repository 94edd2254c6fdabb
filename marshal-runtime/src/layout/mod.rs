//! Sizes, offsets and type descriptions, nearly all computed at compile time. No bytes, no I/O.

mod bare;
mod bounds;
mod columns;
mod extent;
mod formula;
mod host_layout;
mod identity;
mod mirror;
mod name;
mod reach;
mod region;
mod schema;

pub use bare::{Bare, Count, HostPointer, LengthRule, RowCount};
pub use bounds::{Bounds, Segment};
pub use columns::{Strip, Strips};
pub use extent::{Extent, Form, MOST_ROOM_BYTES, WORD, aligned};
pub use formula::{LARGEST_OPERAND, LoneField, Term};
pub use host_layout::{HostByte, HostLayout, Owner};
pub use name::{Argument, Foreign, Name};
pub use reach::{Reach, resident_types};
pub use region::{Region, Span};
pub use schema::{Checks, Schema};

/// A description that is looked up when needed, which lets a type point to itself.
pub type Target = fn() -> &'static Type;

/// How a Rust type lies in device memory.
pub struct Type {
    pub size: usize,
    pub align: usize,
    /// Whether it holds no pointer, so that its own bytes are the whole value.
    pub flat: bool,
    /// Whether it has a value that points to nothing, as a `Vec` does and a `Box` does not.
    pub can_be_empty: bool,
    /// The widest column that transposing it gives.
    widest_column: usize,
    /// Its size on the host if a read must build it on the stack and move it, as for an enum; otherwise 0.
    moved_bytes: usize,
    /// Whether the user's own code clones or drops its values whole, as for an adapted field or a `Cow`.
    is_user_managed: bool,
    /// Whether the host's value borrows what it points to, rather than owning it.
    is_borrowed: bool,
    /// Whether the host's value has fields that the device's lacks.
    has_skipped_fields: bool,
    /// Whether the host's value is behind a `Mutex` or `RwLock`.
    is_locked: bool,
    /// Whether a read takes the host's value apart and builds it anew, as it does a map.
    is_rebuilt: bool,
    /// Whether a read has the user's code compare or hash what this points to, as it does a map's keys.
    is_keyed: bool,
    /// Whether the host's value has the same size, and its members the same offsets.
    is_mirrored: bool,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Empty,
    Scalar {
        rust: &'static str,
        cpp: &'static str,
    },
    /// Bytes whose meaning only C++ and the user know.
    Opaque,
    /// A pointer that is never followed.
    Address(Target),
    Array(&'static Type, usize),
    /// A `bool`, then the value at its own alignment.
    Optional(&'static Type),
    Pointer(Pointer, Target),
    Struct(Name, &'static [Member]),
    Enum {
        name: Name,
        tag: &'static Type,
        variants: &'static [Variant],
        has_data: bool,
    },
}

/// Every pointer starts with its address. The kinds differ in where the number of targets comes from.
#[derive(Clone, Copy)]
pub enum Pointer {
    One {
        nullable: bool,
        shared: bool,
    },
    /// Followed by a length.
    Slice {
        shared: bool,
    },
    /// Followed by a length; the target ends in a NUL.
    Text {
        shared: bool,
    },
    /// Followed by a length and the length of a column.
    Table,
    /// Followed by a length and a capacity. Kernels' pushes can take the length past the capacity.
    Buffer,
    /// A slice whose target is never copied.
    Scratch,
    /// A slice of entries in the order of their keys.
    Map,
    /// A slice of keys in their order.
    Set,
    Bare(Bare),
    /// Leads to a count of the bytes that kernels have taken, and those follow it. Followed by their capacity.
    Arena,
    Reference(Reference),
}

/// A pointer that does not own its target, and so is not followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Reference {
    /// To the root of another upload.
    Resident { nullable: bool },
    /// To the target of an `Arc` in the same value, or null.
    Weak,
    /// To any place in the same value, or null.
    Inner(HostPointer),
}

#[derive(Clone, Copy)]
pub struct Member {
    pub name: &'static str,
    pub rename: Option<&'static str>,
    pub offset: usize,
    pub ty: &'static Type,
    /// The user's C++ declaration has no member of this name that a check could look at.
    pub is_opaque: bool,
    /// `read_into` leaves it alone.
    pub is_upload_only: bool,
}

#[derive(Clone, Copy)]
pub struct Variant {
    pub tag: i128,
    /// The variant's fields, as a struct.
    pub body: Member,
}

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

impl Pointer {
    /// Whether null stands for `None`.
    pub const fn is_nullable(self) -> bool {
        match self {
            Self::One { nullable, .. } | Self::Bare(Bare { nullable, .. }) => nullable,
            Self::Reference(Reference::Resident { nullable }) => nullable,
            Self::Reference(_) => true,
            _ => false,
        }
    }

    /// Whether it is an `Arc`, whose clones share one target.
    pub const fn is_shared(self) -> bool {
        matches!(
            self,
            Self::One { shared: true, .. } | Self::Slice { shared: true } | Self::Text { shared: true }
        )
    }

    pub const fn form(self) -> Form {
        match self {
            Self::One { .. } | Self::Reference(_) => Form::One,
            Self::Arena => Form::Arena,
            Self::Text { .. } => Form::Text,
            Self::Table => Form::Table,
            Self::Buffer => Form::Buffer,
            Self::Scratch | Self::Bare(Bare { is_scratch: true, .. }) => Form::Scratch,
            Self::Slice { .. } | Self::Map | Self::Set | Self::Bare(_) => Form::Array,
        }
    }
}

impl Type {
    pub const EMPTY: &'static Type = &Type::column(0, 1, true, Kind::Empty);
    pub const BYTE: &'static Type = &Type::scalar(1, "u8", "unsigned char");
    /// An element of a C string.
    pub const C_CHAR: &'static Type = &Type::scalar(1, "c_char", "char");

    /// What an arena's counter is, and the unit of its room.
    pub const COUNTER: &'static Type = &Type::scalar(WORD, "u64", "unsigned long long");

    /// A row of a group of shared targets, which leads to its target and takes no room itself.
    pub const GROUP_ROW: &'static Type = &Type::column(0, 1, false, Kind::Empty);

    /// A value larger than this is not moved on a stack of ordinary size.
    pub const LARGE_MOVE: usize = 16 << 10;

    /// A type that transposing leaves in one piece.
    const fn column(size: usize, align: usize, flat: bool, kind: Kind) -> Self {
        Self {
            size,
            align,
            flat,
            can_be_empty: true,
            widest_column: size,
            moved_bytes: 0,
            is_user_managed: false,
            is_borrowed: false,
            has_skipped_fields: false,
            is_locked: false,
            is_rebuilt: false,
            is_keyed: false,
            is_mirrored: matches!(kind, Kind::Scalar { .. } | Kind::Opaque | Kind::Address(_)),
            kind,
        }
    }

    pub const fn scalar(size: usize, rust: &'static str, cpp: &'static str) -> Self {
        Self::column(size, size, true, Kind::Scalar { rust, cpp })
    }

    /// An opaque type. Unlike any other, it keeps its alignment when it is zero-sized.
    pub const fn opaque(size: usize, align: usize) -> Self {
        Self::column(size, align, true, Kind::Opaque)
    }

    /// The same type, for a value that only the host can make.
    pub const fn host_made(&self) -> Self {
        Self { can_be_empty: false, ..*self }
    }

    pub const fn address(target: Target) -> Self {
        Self::column(WORD, WORD, true, Kind::Address(target))
    }

    pub const fn pointer(pointer: Pointer, target: Target) -> Self {
        let words = match pointer {
            Pointer::One { .. } | Pointer::Bare(_) | Pointer::Reference(_) => 1,
            Pointer::Slice { .. } | Pointer::Text { .. } | Pointer::Map | Pointer::Set => 2,
            Pointer::Scratch | Pointer::Arena => 2,
            Pointer::Table | Pointer::Buffer => 3,
        };
        let can_be_empty = !matches!(
            pointer,
            Pointer::One { nullable: false, .. }
                | Pointer::Bare(Bare { host: HostPointer::RawMut | HostPointer::RawConst, .. })
                | Pointer::Reference(Reference::Inner(_))
        );
        let is_map = matches!(pointer, Pointer::Map | Pointer::Set);
        let column = Self::column(words * WORD, WORD, false, Kind::Pointer(pointer, target));
        Self { can_be_empty, is_rebuilt: is_map, is_keyed: is_map, ..column }
    }

    pub const fn array(element: &'static Type, len: usize) -> Self {
        match element.size * len {
            0 => Self::column(0, 1, true, Kind::Array(element, len)),
            size => Self { size, kind: Kind::Array(element, len), ..*element },
        }
    }

    pub const fn option(value: &'static Type) -> Self {
        match value.kind {
            Kind::Pointer(Pointer::One { nullable: false, shared }, target) => Self {
                can_be_empty: true,
                kind: Kind::Pointer(Pointer::One { nullable: true, shared }, target),
                ..*value
            },
            Kind::Pointer(Pointer::Bare(bare @ Bare { nullable: false, .. }), target) => {
                Self { kind: Kind::Pointer(Pointer::Bare(Bare { nullable: true, ..bare }), target), ..*value }
            }
            Kind::Pointer(Pointer::Reference(Reference::Resident { nullable: false }), target) => {
                let pointer = Pointer::Reference(Reference::Resident { nullable: true });
                Self { kind: Kind::Pointer(pointer, target), ..*value }
            }
            _ => Self::column(value.align + value.size, value.align, value.flat, Kind::Optional(value)),
        }
    }

    /// A struct of members that [`Member::place`] has given offsets.
    pub const fn record(name: Name, members: &'static [Member], least_align: usize) -> Self {
        let mut record = Self::column(0, least_align, true, Kind::Struct(name, members));
        let mut index = 0;
        while index < members.len() {
            record.take_in(&members[index]);
            index += 1;
        }
        record.size = record.size.next_multiple_of(record.align);
        if record.size == 0 {
            record.align = 1;
        }
        record
    }

    /// An enum of variants that [`Variant::place`] has given offsets.
    pub const fn choice(
        name: Name,
        tag: &'static Type,
        variants: &'static [Variant],
        least_align: usize,
    ) -> Self {
        let mut whole = Self::column(tag.size, max(tag.align, least_align), true, Kind::Empty);
        // An `enum class` cannot be aligned, so such an enum is a struct around its tag.
        let mut has_data = least_align > tag.align;
        let (mut index, mut can_be_empty) = (0, false);
        while index < variants.len() {
            let high_bits = variants[index].tag >> (8 * tag.size - 1);
            assert!(
                high_bits == 0 || high_bits == if tag.is_signed() { -1 } else { 1 },
                "a discriminant does not fit a 32-bit tag; give the enum a `#[repr(i64)]` or `#[repr(u32)]`"
            );
            whole.take_in(&variants[index].body);
            has_data |= !variants[index].body.ty.members().is_empty();
            can_be_empty |= variants[index].body.ty.can_be_empty;
            index += 1;
        }
        let kind = Kind::Enum { name, tag, variants, has_data };
        Self {
            can_be_empty,
            ..Self::column(whole.size.next_multiple_of(whole.align), whole.align, whole.flat, kind)
        }
    }

    /// The same type, for a `T` that a read cannot build in place.
    pub const fn moved_as<T>(&self) -> Self {
        Self { moved_bytes: size_of::<T>(), ..*self }
    }

    pub const fn user_managed(&self) -> Self {
        Self { is_user_managed: true, is_mirrored: false, ..*self }
    }

    /// The same type, for a host value with another layout.
    pub const fn unmirrored(&self) -> Self {
        Self { is_mirrored: false, ..*self }
    }

    pub const fn locked(&self) -> Self {
        Self { is_locked: true, is_mirrored: false, ..*self }
    }

    pub const fn rebuilt(&self) -> Self {
        Self { is_rebuilt: true, ..*self }
    }

    pub const fn keyed(&self) -> Self {
        Self { is_keyed: true, ..*self }
    }

    pub const fn borrowed(&self) -> Self {
        Self { is_borrowed: true, ..*self }
    }

    pub const fn with_skipped_fields(&self) -> Self {
        Self { has_skipped_fields: true, ..*self }
    }

    const fn take_in(&mut self, member: &Member) {
        self.size = max(self.size, member.offset + member.ty.size);
        self.align = max(self.align, member.ty.align);
        self.flat &= member.ty.flat;
        self.can_be_empty &= member.ty.can_be_empty;
        self.widest_column = max(self.widest_column, member.ty.widest_column);
    }

    const fn is_signed(&self) -> bool {
        matches!(self.kind, Kind::Scalar { rust, .. } if rust.as_bytes()[0] == b'i')
    }

    pub const fn members(&self) -> &'static [Member] {
        match self.kind {
            Kind::Struct(_, members) => members,
            _ => &[],
        }
    }

    pub const fn variants(&self) -> &'static [Variant] {
        match self.kind {
            Kind::Enum { variants, .. } => variants,
            _ => &[],
        }
    }

    /// Whether transposing an array of this type leaves it as it is.
    pub const fn is_one_column(&self) -> bool {
        self.size == 0 || !matches!(self.kind, Kind::Array(..) | Kind::Struct(..))
    }
}

impl Member {
    pub const fn new(name: &'static str, rename: Option<&'static str>, ty: &'static Type) -> Self {
        Self { name, rename, offset: 0, ty, is_opaque: false, is_upload_only: false }
    }

    pub const fn opaque(self) -> Self {
        Self { is_opaque: true, ..self }
    }

    pub const fn upload_only(self) -> Self {
        Self { is_upload_only: true, ..self }
    }

    /// Lays members out in order, by C's rules.
    pub const fn place<const N: usize>(mut members: [Member; N]) -> [Member; N] {
        let (mut index, mut end) = (0, 0usize);
        while index < N {
            members[index].offset = end.next_multiple_of(members[index].ty.align);
            end = members[index].offset + members[index].ty.size;
            index += 1;
        }
        members
    }
}

impl Variant {
    /// Lays the bodies out as a union that follows `tag`.
    pub const fn place<const N: usize>(tag: &Type, mut variants: [Variant; N]) -> [Variant; N] {
        let (mut index, mut offset) = (0, tag.size);
        while index < N {
            offset = offset.next_multiple_of(variants[index].body.ty.align);
            index += 1;
        }
        while index > 0 {
            index -= 1;
            variants[index].body.offset = offset;
        }
        variants
    }
}
