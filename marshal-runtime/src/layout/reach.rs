//! What holds for a type together with every type that it contains or points to.

use std::cell::RefCell;
use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Form, Kind, Pointer, Type};

/// A constant cannot say this, since it would depend on itself in a recursive type.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    /// The strictest alignment.
    pub align: usize,
    /// Its values can be any number of pointers deep.
    pub is_recursive: bool,
    /// So can those of a type that the user's code clones or drops.
    pub has_user_recursion: bool,
    /// A value can lead to one place twice, by references, raw pointers or adapters.
    pub can_alias: bool,
    pub has_scratch: bool,
    pub has_tables: bool,
    /// A map's entries hold skipped fields. Those go by the order of the keys, which half a read could change.
    pub skips_in_maps: bool,
    /// The sum of the different `moved_bytes` that are over [`Type::LARGE_MOVE`].
    pub large_moves: usize,
}

impl Reach {
    pub fn of(ty: &'static Type) -> Self {
        thread_local!(static KNOWN: RefCell<FxHashMap<*const Type, Reach>> = RefCell::default());
        let search = || {
            let Search { found, user_managed, maps, .. } = Search::of(ty);
            let has_user_recursion =
                found.is_recursive && user_managed.into_iter().any(|ty| Search::of(ty).found.is_recursive);
            let skips_in_maps = maps.into_iter().any(|entry| Search::of(entry).has_skipped_fields);
            Self { has_user_recursion, skips_in_maps, ..found }
        };
        // The cache is gone by the time that some of the thread's other destructors run.
        KNOWN
            .try_with(|known| *known.borrow_mut().entry(ty).or_insert_with(search))
            .unwrap_or_else(|_| search())
    }
}

#[derive(Default)]
struct Search {
    found: Reach,
    /// False until all that the type leads to has been visited.
    is_finished: FxHashMap<*const Type, bool>,
    moves: FxHashSet<usize>,
    user_managed: Vec<&'static Type>,
    /// The types of their entries.
    maps: Vec<&'static Type>,
    has_skipped_fields: bool,
}

impl Search {
    fn of(ty: &'static Type) -> Self {
        let mut search = Self::default();
        search.visit(ty);
        search
    }

    fn visit(&mut self, ty: &'static Type) {
        if let Some(is_finished) = self.is_finished.get(&ptr::from_ref(ty)) {
            self.found.is_recursive |= !is_finished;
            return;
        }
        self.is_finished.insert(ty, false);
        self.user_managed.extend(ty.is_user_managed.then_some(ty));
        self.has_skipped_fields |= ty.has_skipped_fields;
        self.found.can_alias |= ty.is_borrowed || ty.is_user_managed;
        self.found.align = self.found.align.max(ty.align);
        if ty.moved_bytes > Type::LARGE_MOVE && self.moves.insert(ty.moved_bytes) {
            self.found.large_moves = self.found.large_moves.saturating_add(ty.moved_bytes);
        }
        match ty.kind {
            Kind::Empty | Kind::Scalar { .. } | Kind::Opaque | Kind::Address(_) => {}
            Kind::Array(inner, _) | Kind::Optional(inner) => self.visit(inner),
            Kind::Pointer(pointer, target) => {
                self.found.has_scratch |= pointer.form() == Form::Scratch;
                self.found.has_tables |= pointer.form() == Form::Table;
                self.maps.extend(matches!(pointer, Pointer::Map | Pointer::Set).then(target));
                self.visit(target());
            }
            Kind::Struct(_, members) => members.iter().for_each(|member| self.visit(member.ty)),
            Kind::Enum { variants, .. } => variants.iter().for_each(|variant| self.visit(variant.body.ty)),
        }
        self.is_finished.insert(ty, true);
    }
}
