//! What holds for a type together with every type that it contains or points to.

use std::cell::RefCell;
use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Form, Kind, Pointer, Reference, Type};

/// Facts about a type and all that it leads to. They are found at run time, since for a recursive type a constant would
/// depend on itself.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    /// The strictest alignment.
    pub align: usize,
    /// Whether values can be any number of pointers deep.
    pub is_recursive: bool,
    /// Whether a type that the user's code clones or drops is recursive, so that this code may recurse deeply.
    pub has_user_recursion: bool,
    /// Whether a value can lead to one place twice, by references, raw pointers or adapters.
    pub can_alias: bool,
    pub has_adapters: bool,
    pub has_scratch: bool,
    pub has_tables: bool,
    pub has_buffers: bool,
    pub has_arenas: bool,
    pub has_upload_only: bool,
    /// The types of residents are not searched, since they are other values.
    pub has_residents: bool,
    pub has_weak: bool,
    /// Whether a read would give a `Weak` to the user's code before its target is complete: to an adapter, or as a key.
    pub exposes_weak: bool,
    pub has_inner_pointers: bool,
    pub has_skipped_fields: bool,
    /// Whether there are pointers behind a lock.
    pub has_locks: bool,
    /// Whether a map's entries hold skipped fields. A read matches those up by the order of the keys, which an
    /// abandoned read could change.
    pub skips_in_maps: bool,
    /// The sum of the different `moved_bytes` that are over [`Type::LARGE_MOVE`].
    pub large_moves: usize,
}

impl Reach {
    pub fn of(ty: &'static Type) -> Self {
        thread_local!(static KNOWN: RefCell<FxHashMap<*const Type, Reach>> = RefCell::default());
        let search = || {
            let Search { found, user_managed, maps, keys, .. } = Search::of(ty);
            let any = |types: &[&'static Type], has: fn(Search) -> bool| {
                types.iter().map(|ty| Search::of(ty)).any(has)
            };
            let has_user_recursion =
                found.is_recursive && any(&user_managed, |search| search.found.is_recursive);
            let skips_in_maps = any(&maps, |search| search.found.has_skipped_fields);
            let exposes_weak =
                found.has_weak && any(&[user_managed, keys].concat(), |search| search.found.has_weak);
            Self { has_user_recursion, skips_in_maps, exposes_weak, ..found }
        };
        // The cache may be gone already, if this runs in another thread-local's destructor.
        KNOWN
            .try_with(|known| *known.borrow_mut().entry(ty).or_insert_with(search))
            .unwrap_or_else(|_| search())
    }
}

/// The different types of the residents that a `root` can hold, directly or through others, in the order in which they
/// are first met. Saved values depend on that order.
pub fn resident_types(root: &'static Type) -> Vec<&'static Type> {
    let (mut types, mut seen, mut searched) = (Vec::new(), FxHashSet::default(), 0);
    let mut holder = Some(root);
    while let Some(ty) = holder {
        types.extend(Search::of(ty).residents.into_iter().filter(|ty| seen.insert(ty.identity())));
        holder = types.get(searched).copied();
        searched += 1;
    }
    types
}

#[derive(Default)]
struct Search {
    found: Reach,
    /// For each type seen, whether all that it leads to has been visited. Meeting an unfinished one means a cycle.
    is_finished: FxHashMap<*const Type, bool>,
    moves: FxHashSet<usize>,
    user_managed: Vec<&'static Type>,
    /// The maps and sets, and the other collections that a read rebuilds.
    maps: Vec<&'static Type>,
    keys: Vec<&'static Type>,
    residents: Vec<&'static Type>,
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
        self.maps.extend(ty.is_rebuilt.then_some(ty));
        self.found.has_skipped_fields |= ty.has_skipped_fields;
        self.found.can_alias |= ty.is_borrowed || ty.is_user_managed;
        self.found.has_adapters |= ty.is_user_managed;
        self.found.has_locks |= ty.is_locked && !ty.flat;
        self.found.align = self.found.align.max(ty.align);
        if ty.moved_bytes > Type::LARGE_MOVE && self.moves.insert(ty.moved_bytes) {
            self.found.large_moves = self.found.large_moves.saturating_add(ty.moved_bytes);
        }
        match ty.kind {
            Kind::Empty | Kind::Scalar { .. } | Kind::Opaque | Kind::Address(_) => {}
            Kind::Array(inner, _) | Kind::Optional(inner) => self.visit(inner),
            Kind::Pointer(Pointer::Reference(Reference::Resident { .. }), target) => {
                self.found.has_residents = true;
                self.residents.push(target());
            }
            Kind::Pointer(Pointer::Reference(Reference::Weak), _) => self.found.has_weak = true,
            Kind::Pointer(Pointer::Reference(Reference::Inner(_)), _) => self.found.has_inner_pointers = true,
            Kind::Pointer(pointer, target) => {
                self.found.has_arenas |= pointer.form() == Form::Arena;
                self.found.has_buffers |= pointer.form() == Form::Buffer;
                self.keys.extend(ty.is_keyed.then(|| target().key()));
                self.found.has_scratch |= pointer.form() == Form::Scratch;
                self.found.has_tables |= pointer.form() == Form::Table;
                self.visit(target());
            }
            Kind::Struct(_, members) => {
                self.found.has_upload_only |=
                    members.iter().any(|member| member.is_upload_only && !member.ty.flat);
                members.iter().for_each(|member| self.visit(member.ty));
            }
            Kind::Enum { variants, .. } => variants.iter().for_each(|variant| self.visit(variant.body.ty)),
        }
        self.is_finished.insert(ty, true);
    }
}
