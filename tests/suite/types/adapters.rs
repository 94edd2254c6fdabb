//! `#[device(with = ...)]`.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use marshal_runtime::{Adapter, DeviceDeep};
use nalgebra::{DMatrix, Scalar};

use crate::support::library::Seconds;
use crate::support::*;

#[derive(DeviceDeep)]
struct Dense<'a, T: Clone> {
    rows: usize,
    elements: Cow<'a, [T]>,
}

struct ByColumns;

impl<T: Scalar + DeviceDeep> Adapter<DMatrix<T>> for ByColumns {
    type Stored<'a> = Dense<'a, T>;

    fn store(matrix: &DMatrix<T>) -> Dense<'_, T> {
        Dense { rows: matrix.nrows(), elements: matrix.as_slice().into() }
    }

    fn restore(Dense { rows, elements }: Dense<'static, T>) -> Result<DMatrix<T>, String> {
        let columns = elements.len().checked_div(rows).unwrap_or(0);
        if rows * columns != elements.len() {
            return Err(format!("{} elements do not make {rows} rows", elements.len()));
        }
        Ok(DMatrix::from_vec(rows, columns, elements.into_owned()))
    }

    fn placeholder() -> DMatrix<T> {
        DMatrix::from_vec(0, 0, Vec::new())
    }
}

#[derive(DeviceDeep, Debug, PartialEq)]
struct Layer<T: Scalar> {
    #[device(with = ByColumns)]
    weights: DMatrix<T>,
}

fn layer(rows: usize) -> Layer<f32> {
    Layer { weights: DMatrix::from_fn(rows, 3, |row, column| (row + 10 * column) as f32) }
}

#[test]
fn a_nalgebra_matrix_goes_both_ways() {
    let back =
        after(&layer(2), "Layer_Dense_f32", "v.weights.elements[1 + 2 * v.weights.rows] *= 2;").unwrap();
    assert_eq!(back.weights[(1, 2)], 42.0);
    round_trip(&vec![layer(1), layer(500_000), layer(2)]);
    let dev = layer(2).to_device(&device()).unwrap();
    assert_eq!(dev.field(|layer| layer.weights().rows()).unwrap().read().unwrap(), 2);
}

#[test]
fn what_restore_refuses_is_an_error_that_names_the_field() {
    for rows in [2, 500_000] {
        let outcome =
            after(&vec![layer(1), layer(rows)], "marshal::Slice<Layer_Dense_f32>", "v[1].weights.rows = 7;");
        fails(outcome, &["`[1].weights`", "do not make 7 rows"]);
    }
    #[derive(DeviceDeep)]
    enum Wait {
        For(#[device(with = Seconds)] Duration),
    }
    fails(after(&Wait::For(Duration::ZERO), "Wait", "v.For._0 = -1;"), &["`For.0`", "-1 is not a duration"]);
}

#[test]
fn an_adapters_own_arcs_and_arrays_outlive_the_call() {
    struct Words;
    impl Adapter<String> for Words {
        type Stored<'a> = Vec<Arc<str>>;

        fn store(text: &String) -> Vec<Arc<str>> {
            text.split(' ').map(Arc::from).flat_map(|word: Arc<str>| [word.clone(), word]).collect()
        }

        fn restore(words: Vec<Arc<str>>) -> Result<String, String> {
            Ok(words.into_iter().skip(1).step_by(2).collect::<Vec<_>>().join(" "))
        }

        fn placeholder() -> String {
            String::new()
        }
    }
    #[derive(DeviceDeep, PartialEq)]
    struct Line(#[device(with = Words)] String);
    let mut lines: Vec<_> = (0..2000).map(|line| Line(format!("line {line}"))).collect();
    lines.push(Line("word ".repeat(10_000)));
    round_trip(&lines);
}

#[test]
fn an_adapter_that_stores_nothing_restores_wherever_its_field_is() {
    use std::collections::{BTreeMap, VecDeque};
    use std::sync::Arc;

    struct Fresh;

    impl Adapter<u32> for Fresh {
        type Stored<'a> = ();

        fn store(_: &u32) {}

        fn restore((): ()) -> Result<u32, String> {
            Ok(42)
        }

        fn placeholder() -> u32 {
            0
        }
    }

    #[derive(DeviceDeep, Clone, Copy, PartialEq)]
    struct Token(#[device(with = Fresh)] u32);

    #[derive(DeviceDeep, PartialEq)]
    struct Attributed(
        #[device(soa)] Vec<Token>,
        #[device(len = 1)] Vec<Token>,
        #[device(capacity = 3)] Vec<Token>,
    );

    let token = Token(42);
    round_trip(&token);
    round_trip(&([token; 2], Some(token), Box::new(token), Arc::new(token), vec![[token; 2]; 3]));
    round_trip(&(VecDeque::from([token]), Arc::<[_]>::from([token]), BTreeMap::from([(1u8, token)])));
    round_trip(&Attributed(vec![token; 2], vec![token], vec![token]));
    let dev = (1u8, token, vec![token; 2]).to_device(&device()).unwrap();
    assert!(dev.field(|all| all._1()).unwrap().read().unwrap() == token);
    assert!(dev.field(|all| all._2()).unwrap().read().unwrap() == [token; 2]);
}

#[test]
fn a_generic_type_can_recurse_through_a_blanket_adapter() {
    use std::collections::LinkedList;

    use crate::support::linked::AsVec;

    trait Letter: DeviceDeep + Clone + 'static {}
    impl Letter for u8 {}
    impl Letter for u32 {}

    #[derive(DeviceDeep, Clone, PartialEq)]
    #[device(bound = "T: Letter")]
    struct Trie<T: Letter>(#[device(with = AsVec)] LinkedList<(T, Self)>);

    let tries = (Trie([(1u32, Trie([].into()))].into()), Trie([(2u8, Trie([].into()))].into()));
    round_trip(&tries);
    let mut dev = tries.to_device(&device()).unwrap();
    let names = "Tuple_Trie_Slice_Tuple_u32_Trie_Trie_Slice_Tuple_u8_Trie";
    run(&mut dev, names, "CHECK(v._0._0[0]._0 == 1 && v._1._0[0]._0 == 2 && v._1._0[0]._1._0.empty());");
}
