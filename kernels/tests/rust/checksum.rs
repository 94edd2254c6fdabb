//! Walks a value of tests/support/any.rs as its `checksum` does.

use crate::types::marshal::Box;
use crate::types::{Any, Walk};

pub fn of(Walk { root, stack }: &mut Walk) -> u64 {
    let (mut sum, mut top) = (0u64, 1);
    let mut add = |number: u64| sum = (sum ^ number).wrapping_mul(0x100_0000_01b3).wrapping_add(1);
    stack[0] = root;
    while top > 0 {
        top -= 1;
        let (any, before) = (unsafe { &*stack[top] }, top);
        let mut push = |part: &Any| {
            stack[top] = core::ptr::from_ref(part).cast_mut();
            top += 1;
        };
        match any {
            Any::Nothing => {}
            &Any::Scalars(flag, character, short, byte, array) => {
                let last = array.as_ref().map_or(7, |array| array[2].into());
                [flag.into(), character.into(), short as u64, byte.into(), last]
                    .into_iter()
                    .for_each(&mut add);
            }
            Any::Bytes(bytes) => bytes.iter().for_each(|&byte| add(byte.into())),
            Any::Text(text) => text.bytes().chain([0]).for_each(|byte| add(byte.into())),
            Any::Units(units) => add(units.len() as u64),
            Any::Aligned(wide) => add(u64::from(wide.0) + Box::as_ptr(wide) as u64 % 32),
            Any::Padded(items) => {
                items.iter().flat_map(|item| [item.0.into(), item.1.into(), item.2.into()]).for_each(&mut add)
            }
            Any::Columns(table) => {
                let (bytes, pairs) = (table.columns()._0(), table.columns()._1());
                for row in 0..table.len() {
                    [bytes[row].into(), pairs.at(0)[row].into(), pairs.at(1)[row].into()]
                        .into_iter()
                        .for_each(&mut add);
                }
            }
            &Any::Counted(count, items) => {
                (0..count as usize).for_each(|index| add(unsafe { *items.add(index) }.into()))
            }
            Any::Names(names) => {
                for entry in names {
                    entry
                        .key
                        .bytes()
                        .chain(names.get(entry.key.as_str()).copied())
                        .for_each(|byte| add(byte.into()));
                }
            }
            Any::Work(zeros) => zeros.iter().for_each(|&zero| add(zero.into())),
            Any::Chars(characters) => characters.iter().for_each(|&character| add(character.into())),
            Any::Many(items) => items.iter().for_each(push),
            Any::Two(first, second) => [first].into_iter().chain(second).for_each(|part| push(part)),
            Any::Table(table) => {
                table.columns()._0().as_slice().iter().for_each(|&number| add(number.into()));
                table.columns()._1().as_slice().iter().for_each(push);
            }
            Any::Stack(items) => {
                add(items.capacity() as u64);
                unsafe { items.as_slice() }.iter().for_each(push);
            }
            Any::Keyed(map) => {
                for entry in map {
                    add(entry.key.into());
                    push(map.get(&entry.key).unwrap());
                }
            }
            Any::Shared(first, second) => {
                add((Box::as_ptr(first) == Box::as_ptr(second)).into());
                push(second);
            }
            Any::SharedMany(_, items) => items.iter().for_each(push),
        }
        add((top - before) as u64);
    }
    sum
}
