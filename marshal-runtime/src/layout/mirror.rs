//! How a type's layout on the host compares with that on the device.

use super::{Kind, Type};

impl Type {
    /// The same struct, for a host value of `size` bytes whose fields are at `offsets`.
    pub const fn mirroring(&self, size: usize, offsets: &[usize]) -> Self {
        let (members, mut index) = (self.members(), 0);
        while index < members.len() && offsets[index] == members[index].offset {
            index += 1;
        }
        Self { is_mirrored: index == members.len() && size == self.size, ..*self }
    }

    /// Whether every part of the host's value is where the device has it.
    pub fn is_mirrored_throughout(&self) -> bool {
        self.is_mirrored
            && match self.kind {
                Kind::Array(element, _) => element.is_mirrored_throughout(),
                _ => self
                    .members()
                    .iter()
                    .all(|member| member.ty.size == 0 || member.ty.is_mirrored_throughout()),
            }
    }

    /// Whether what starts or ends at `offset` in the host's value is at the same offset on the device.
    pub fn keeps_offset(&self, offset: usize) -> bool {
        match self.kind {
            _ if offset == 0 => true,
            _ if !self.is_mirrored => false,
            Kind::Array(element, _) => element.keeps_offset(offset % element.size),
            Kind::Struct(_, members) => {
                let member = members.iter().rfind(|member| member.offset <= offset && member.ty.size > 0);
                member.is_some_and(|member| {
                    offset - member.offset <= member.ty.size && member.ty.keeps_offset(offset - member.offset)
                })
            }
            _ => true,
        }
    }
}
