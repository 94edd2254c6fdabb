//! Where a type has its bytes on the host, so that the card can pack it, and the host prefetch what it owns.

use super::{Kind, Pointer, Type};

/// What packing a type does, if it only moves bytes. It has the shape of the type's [`Type`].
pub enum HostLayout {
    /// It takes the type's own code.
    Other,
    /// The value is its device image, and any bytes are valid.
    AsIs,
    Bool,
    /// As `Other`, for a pointer.
    Owner(Owner),
    Array(&'static HostLayout),
    /// The struct's size, and the offset and layout of each member. It has no other fields.
    Struct(usize, &'static [(usize, &'static HostLayout)]),
}

/// A pointer in a host value, such as a `Vec`.
#[derive(Clone, Copy)]
pub struct Owner {
    pub offset: usize,
    /// Gives the target of the pointer that it is called with, which must be a live one of the type.
    pub target: unsafe fn(*const u8) -> *const u8,
    /// Whether measuring reads the target.
    pub is_measured: bool,
    pub is_text: bool,
}

/// Where one byte of an element on the device comes from.
#[derive(Clone, Copy)]
pub enum HostByte {
    Padding,
    Data(usize),
    Bool(usize),
}

impl HostLayout {
    /// Whether no part of it takes the type's own code.
    pub const fn is_known(&self) -> bool {
        match self {
            Self::Other | Self::Owner(_) => false,
            Self::AsIs | Self::Bool => true,
            Self::Array(element) => element.is_known(),
            Self::Struct(_, fields) => {
                let mut index = 0;
                while index < fields.len() && fields[index].1.is_known() {
                    index += 1;
                }
                index == fields.len()
            }
        }
    }

    /// Its first string that is not in an array, or if not `is_text`, its first other pointer.
    pub const fn first_owner(&self, is_text: bool) -> Option<Owner> {
        let fields = match self {
            Self::Owner(owner) if owner.is_text == is_text => return Some(*owner),
            Self::Struct(_, fields) => fields,
            _ => return None,
        };
        let mut index = 0;
        while index < fields.len() {
            if let Some(owner) = fields[index].1.first_owner(is_text) {
                return Some(Owner { offset: fields[index].0 + owner.offset, ..owner });
            }
            index += 1;
        }
        None
    }

    /// Whether the host's value has the layout of `ty` byte for byte, with no padding.
    pub const fn is_image_of(&self, ty: &Type) -> bool {
        match (self, &ty.kind) {
            (Self::AsIs, _) => true,
            (Self::Array(layout), Kind::Array(element, _)) => layout.is_image_of(element),
            (Self::Struct(size, fields), Kind::Struct(_, members)) => {
                let (mut index, mut used) = (0, 0);
                while index < members.len()
                    && fields[index].0 == members[index].offset
                    && fields[index].1.is_image_of(members[index].ty)
                {
                    used += members[index].ty.size;
                    index += 1;
                }
                index == members.len() && used == *size && *size == ty.size
            }
            _ => false,
        }
    }

    /// The size of the host's value. The layout must be known.
    pub fn size(&self, ty: &Type) -> usize {
        match (self, ty.kind) {
            (Self::Array(layout), Kind::Array(element, len)) => len * layout.size(element),
            (Self::Struct(size, _), _) => *size,
            _ => ty.size,
        }
    }

    /// The origin of each byte of a `ty`. The layout must be known.
    pub fn bytes(&self, ty: &Type) -> Vec<HostByte> {
        let mut bytes = vec![HostByte::Padding; ty.size];
        self.fill(ty, 0, &mut bytes);
        bytes
    }

    fn fill(&self, ty: &Type, host: usize, bytes: &mut [HostByte]) {
        match (self, ty.kind) {
            _ if ty.size == 0 => {}
            (Self::AsIs, _) => {
                bytes[..ty.size].iter_mut().zip(host..).for_each(|(byte, at)| *byte = HostByte::Data(at))
            }
            (Self::Bool, _) => bytes[0] = HostByte::Bool(host),
            (Self::Array(layout), Kind::Array(element, len)) => (0..len).for_each(|index| {
                layout.fill(element, host + index * layout.size(element), &mut bytes[index * element.size..])
            }),
            (Self::Struct(_, fields), Kind::Struct(_, members)) => {
                for ((offset, layout), member) in fields.iter().zip(members) {
                    layout.fill(member.ty, host + offset, &mut bytes[member.offset..]);
                }
            }
            _ => unreachable!("a known layout has the shape of its type"),
        }
    }
}

impl Type {
    /// The most pointers that a value holds, if each `is_wanted` and leads to elements that look plain.
    pub fn leaf_pointers(&self, is_wanted: fn(Pointer) -> bool) -> Option<usize> {
        let count = |ty: &Type| ty.leaf_pointers(is_wanted);
        match self.kind {
            _ if self.flat => Some(0),
            _ if self.is_user_managed => None,
            Kind::Pointer(pointer, target) => (is_wanted(pointer) && target().looks_plain()).then_some(1),
            Kind::Array(element, len) => Some(len * count(element)?),
            Kind::Optional(value) => count(value),
            Kind::Enum { variants, .. } => {
                variants.iter().try_fold(0, |most, variant| Some(count(variant.body.ty)?.max(most)))
            }
            _ => self.members().iter().map(|member| count(member.ty)).sum(),
        }
    }

    /// Whether the host's layout is likely to be known. A description does not tell a `NonZero` from a number.
    fn looks_plain(&self) -> bool {
        !(self.is_user_managed || self.is_locked || self.has_skipped_fields)
            && match self.kind {
                Kind::Scalar { rust, .. } => rust != "char",
                Kind::Empty | Kind::Opaque | Kind::Address(_) => true,
                Kind::Array(element, _) => element.looks_plain(),
                Kind::Struct(_, members) => {
                    members.iter().all(|it| !it.is_upload_only && it.ty.looks_plain())
                }
                Kind::Optional(_) | Kind::Pointer(..) | Kind::Enum { .. } => false,
            }
    }
}
