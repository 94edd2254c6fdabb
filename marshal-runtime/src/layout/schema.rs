//! A type as plain data, for the card's walker: where its pointers are, under which tags, and how long they are.

use std::collections::VecDeque;
use std::ptr;
use std::sync::{Arc, LazyLock};

use bytemuck::{Pod, Zeroable};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::formula::{self, Operation};
use super::{Bare, Form, Kind, LengthRule, Member, Pointer, Reach, Reference, Type};
use crate::error::Step;

/// A type that needs more nodes than this is left to the host's walker.
const MOST_NODES: usize = 1 << 16;
const NONE: u32 = u32::MAX;

/// What a walker validates, besides pointers and the tags on the way to them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Checks {
    /// Every `DevicePointer` is null.
    pub addresses: bool,
    /// Every tag, `bool`, `char` and string is valid.
    pub values: bool,
    /// The pointers of `upload_only` members are neither checked nor followed, where a read leaves them alone.
    pub skips_upload_only: bool,
}

impl Checks {
    pub const NONE: Self = Self { addresses: false, values: false, skips_upload_only: false };
    pub const ALL: Self = Self { addresses: true, values: true, ..Self::NONE };

    /// The checks for a target of this `form`. A scratch array's values are not checked, since they can be anything.
    pub fn within(self, form: Form) -> Self {
        Self { values: self.values && form != Form::Scratch, ..self }
    }

    /// The checks for what a read may have to build anew, and so needs all of, if `is_rebuilt`.
    fn whole_if(self, is_rebuilt: bool) -> Self {
        Self { skips_upload_only: self.skips_upload_only && !is_rebuilt, ..self }
    }

    /// Whether there is anything to check in the bytes of a `ty`.
    pub fn apply_to(self, ty: &Type) -> bool {
        match ty.kind {
            _ if !self.addresses && !self.values => false,
            Kind::Empty | Kind::Opaque | Kind::Pointer(..) | Kind::Array(_, 0) => false,
            Kind::Scalar { rust, .. } => self.values && matches!(rust, "bool" | "char"),
            Kind::Address(_) => self.addresses,
            Kind::Array(element, _) => self.apply_to(element),
            Kind::Optional(value) => self.values || self.apply_to(value),
            Kind::Struct(_, members) => members.iter().any(|member| self.apply_to(member.ty)),
            Kind::Enum { variants, .. } => {
                self.values || variants.iter().any(|variant| self.apply_to(variant.body.ty))
            }
        }
    }
}

// The values of these enums and flags must match walk.cuh.
#[derive(Clone, Copy)]
enum NodeKind {
    Data,
    Struct,
    Array,
    Option,
    Enum,
    Pointer,
    Bool,
    Char,
    Address,
}

enum NodeForm {
    Plain,
    Text,
    Table,
    Buffer,
    Scratch,
    Arena,
    Resident,
}

enum Length {
    One,
    Stored,
    Formula,
    OfRow,
    UntilNul,
    UntilNull,
}

const HAS_POINTERS: u32 = 1;
const NULLABLE: u32 = 2;
const SHARED: u32 = 4;
const RECURSIVE: u32 = 8;
const HAS_ROWS: u32 = 16;

/// A type, or a part of one.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    size: u64,
    align: u64,
    /// How many pointers and checked values it can hold at once.
    slots: u64,
    /// Its byte offset in its parent node.
    offset: u64,
    /// A variant's tag, the size of an enum's, or the hash of a resident's type.
    tag: u64,
    kind: u32,
    flags: u32,
    /// The index of its first child; the others follow. A pointer's one child is the type of its target's elements.
    first: u32,
    count: u32,
    form: u32,
    length: u32,
    /// The index in `operations` of the formula for a pointer's length, and of that for its rows' lengths.
    formula: u32,
    row_formula: u32,
}

/// What the host knows of a pointer's node.
pub struct PointerField {
    pub node: usize,
    /// The path to the pointer from the element that holds it. `element` is the node of that element's type.
    pub steps: Vec<Step>,
    pub element: usize,
    pub form: Form,
    pub target: &'static Type,
}

/// A type's nodes and length formulas. The first node is a pointer to the root.
#[derive(Default)]
pub struct Schema {
    pub nodes: Vec<Node>,
    pub operations: Vec<Operation>,
    pub pointers: Vec<PointerField>,
}

impl Schema {
    /// `None` if only the host can walk the type, as when a length comes from a closure or there is a `Weak`.
    pub fn of(root: &'static Type, checks: Checks) -> Option<Arc<Self>> {
        type Known = FxHashMap<(usize, Checks), Option<Arc<Schema>>>;
        static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
        let compile = || Compiler::default().compile(root, checks).map(Arc::new);
        KNOWN.lock().entry((ptr::from_ref(root).addr(), checks)).or_insert_with(compile).clone()
    }

    /// The node for the elements that the pointer at `node` leads to.
    pub fn target_of(&self, node: usize) -> usize {
        self.nodes[node].first as usize
    }

    pub fn root_slots(&self) -> usize {
        self.nodes[self.target_of(0)].slots as usize
    }

    pub fn has_shared_targets(&self) -> bool {
        self.nodes.iter().any(|node| node.flags & SHARED != 0)
    }
}

#[derive(Default)]
struct Compiler {
    schema: Schema,
    elements: FxHashMap<(String, Checks), usize>,
    /// Pointer nodes whose target has no node yet. Putting those off keeps each element's nodes consecutive.
    unresolved: VecDeque<(usize, &'static Type, Checks)>,
    /// The node of the element being compiled, and the path from it to the current node.
    element: usize,
    steps: Vec<Step>,
}

impl Compiler {
    fn compile(mut self, root: &'static Type, checks: Checks) -> Option<Schema> {
        self.schema.nodes.push(Node { row_formula: NONE, ..Node::default() });
        self.unresolved.push_back((0, root, checks));
        while let Some((pointer, ty, checks)) = self.unresolved.pop_front() {
            let next = self.schema.nodes.len();
            self.element = *self.elements.entry((ty.identity(), checks)).or_insert(next);
            self.schema.nodes[pointer].first = self.element as u32;
            if self.element == next {
                self.schema.nodes.push(Node::default());
                self.fill(next, ty, None, checks)?;
            }
        }
        Some(self.schema)
    }

    /// Makes the node at `index` describe `ty`, which is among the members of `owner`, and returns its slots.
    fn fill(&mut self, index: usize, ty: &Type, owner: Option<&[Member]>, checks: Checks) -> Option<u64> {
        let checks = checks.whole_if(ty.is_user_managed || ty.is_rebuilt);
        let flags = if ty.flat { 0 } else { HAS_POINTERS };
        let mut node = Node { size: ty.size as u64, align: ty.align as u64, flags, ..Node::default() };
        let is_walked = |ty: &Type| !ty.flat || checks.apply_to(ty);
        let named = |member: &Member| (member.offset, member.ty, Some(Step::Name(member.name)));
        let (kind, slots) = match ty.kind {
            _ if !is_walked(ty) => (NodeKind::Data, 0),
            Kind::Scalar { rust: "bool", .. } => (NodeKind::Bool, 1),
            Kind::Scalar { .. } => (NodeKind::Char, 1),
            Kind::Address(_) => (NodeKind::Address, 1),
            Kind::Pointer(pointer, target) => {
                self.pointer(index, &mut node, (pointer, target()), owner, checks)?;
                (NodeKind::Pointer, 1)
            }
            Kind::Array(element, len) => {
                let each = self.children(&mut node, vec![(0, element, Some(Step::Every))], owner, checks)?;
                (NodeKind::Array, each[0] * len as u64)
            }
            Kind::Optional(value) => {
                let inside = self.children(&mut node, vec![(value.align, value, None)], owner, checks)?;
                (NodeKind::Option, inside[0].max(1))
            }
            Kind::Struct(_, members) => {
                let is_skipped = |member: &Member| checks.skips_upload_only && member.is_upload_only;
                let parts = members.iter().filter(|member| is_walked(member.ty) && !is_skipped(member));
                let parts = parts.map(named).collect();
                (NodeKind::Struct, self.children(&mut node, parts, Some(members), checks)?.iter().sum())
            }
            Kind::Enum { tag, variants, .. } => {
                node.tag = (tag.size <= 8).then_some(tag.size as u64)?;
                let bodies = variants.iter().map(|variant| named(&variant.body)).collect();
                let each = self.children(&mut node, bodies, None, checks)?;
                for (child, variant) in self.schema.nodes[node.first as usize..].iter_mut().zip(variants) {
                    child.tag = variant.tag as u64 & u64::MAX >> (64 - 8 * tag.size);
                }
                (NodeKind::Enum, each.into_iter().fold(1, u64::max))
            }
            Kind::Empty | Kind::Opaque => unreachable!("there is nothing to walk in these"),
        };
        self.schema.nodes[index] = Node { kind: kind as u32, slots, ..node };
        Some(slots)
    }

    /// Gives `node` a child for each offset and type in `parts`, and returns their slots.
    fn children(
        &mut self,
        node: &mut Node,
        parts: Vec<(usize, &Type, Option<Step>)>,
        owner: Option<&[Member]>,
        checks: Checks,
    ) -> Option<Vec<u64>> {
        let first = Some(self.schema.nodes.len()).filter(|first| first + parts.len() <= MOST_NODES)?;
        (node.first, node.count) = (first as u32, parts.len() as u32);
        self.schema.nodes.resize(first + parts.len(), Node::default());
        let child = |(index, (offset, ty, step)): (usize, (usize, &Type, Option<Step>))| {
            let depth = self.steps.len();
            self.steps.extend(step);
            let slots = self.fill(index, ty, owner, checks);
            self.steps.truncate(depth);
            self.schema.nodes[index].offset = offset as u64;
            slots
        };
        (first..).zip(parts).map(child).collect()
    }

    fn pointer(
        &mut self,
        index: usize,
        node: &mut Node,
        (pointer, mut target): (Pointer, &'static Type),
        owner: Option<&[Member]>,
        checks: Checks,
    ) -> Option<()> {
        if let Pointer::Reference(reference) = pointer {
            let Reference::Resident { .. } = reference else { return None };
            (node.tag, target) = (target.identity_hash(), Type::EMPTY);
        }
        let checks = checks.whole_if(pointer.is_shared());
        let (form, rows) = (pointer.form(), target.bare_pointer().map(|(bare, _)| bare.length));
        node.form = match form {
            _ if matches!(pointer, Pointer::Reference(_)) => NodeForm::Resident,
            Form::Arena => NodeForm::Arena,
            Form::One | Form::Array => NodeForm::Plain,
            Form::Text => NodeForm::Text,
            Form::Table => NodeForm::Table,
            Form::Buffer => NodeForm::Buffer,
            Form::Scratch => NodeForm::Scratch,
        } as u32;
        node.length = match (pointer, owner) {
            (Pointer::One { .. } | Pointer::Reference(_) | Pointer::Arena, _) => Length::One,
            (Pointer::Bare(Bare { length: LengthRule::Nul, .. }), _) => Length::UntilNul,
            (Pointer::Bare(Bare { length: LengthRule::UntilNull, .. }), _) => Length::UntilNull,
            (Pointer::Bare(Bare { length: LengthRule::Count(_), .. }), None) => Length::OfRow,
            (Pointer::Bare(bare), _) => {
                node.formula = self.formula(bare.length, owner)?;
                Length::Formula
            }
            _ => Length::Stored,
        } as u32;
        node.row_formula = match rows {
            None | Some(LengthRule::Nul) => NONE,
            rule => self.formula(rule?, owner)?,
        };
        let flags = [
            (pointer.is_nullable(), NULLABLE),
            (pointer.is_shared(), SHARED),
            (Reach::of(target).is_recursive, RECURSIVE),
            (node.row_formula != NONE, HAS_ROWS),
        ];
        node.flags |= flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).sum::<u32>();
        self.unresolved.push_back((index, target, checks.within(form)));
        let (steps, element) = (self.steps.clone(), self.element);
        self.schema.pointers.push(PointerField { node: index, steps, element, form, target });
        Some(())
    }

    /// Compiles `rule`, and returns the index of its first operation. `None` if only the host can evaluate it, as for
    /// the rows of a `T***`, which have no `owner`.
    fn formula(&mut self, rule: LengthRule, owner: Option<&[Member]>) -> Option<u32> {
        let LengthRule::Count(count) = rule else { return None };
        let (start, mut terms) = (self.schema.operations.len(), Vec::new());
        (count.terms)(&mut terms);
        self.schema.operations.extend(formula::compile(&terms, owner?)?);
        Some(start as u32)
    }
}
