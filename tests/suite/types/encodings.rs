//! `pod`, `with` through containers and on types, `sequence` and `remote`.

use std::collections::VecDeque;

use arrayvec::ArrayVec;
use marshal_runtime::{Adapter, DeviceDeep, Sequence};
use smallvec::{SmallVec, smallvec};

use crate::support::*;

/// Stands for a crate that knows nothing of marshal.
mod other {
    #[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    pub struct Vec3(pub f32, pub f32, pub f32);

    #[derive(Clone, Debug, PartialEq)]
    pub struct Label<T>(pub T, pub u8);

    #[derive(Clone, Debug, PartialEq)]
    pub struct Joint {
        pub axis: Vec3,
        pub limits: Limits<f32>,
        pub children: Vec<Joint>,
        pub note: String,
    }

    #[derive(Clone, Debug, PartialEq)]
    pub enum Limits<T> {
        Free,
        Between { low: T, high: Box<T> },
    }
}

use other::Vec3;

fn point(x: u8) -> Vec3 {
    Vec3(x.into(), 0.5, -1.0)
}

type Corners = [Vec3; 2];

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Cloud {
    #[device(pod = [f32; 3])]
    centre: Vec3,
    #[device(pod = [f32; 3])]
    points: Vec<Vec3>,
    #[device(pod = [f32; 3])]
    boxes: Vec<Option<Box<Corners>>>,
    #[device(pod = u32)]
    colour: [u8; 4],
}

fn cloud(len: u8) -> Cloud {
    let boxes = (0..len).map(|x| (x % 2 == 0).then(|| Box::new([point(x), point(9)]))).collect();
    Cloud { centre: point(len), points: (0..len).map(point).collect(), boxes, colour: [len, 0, 0, 1] }
}

#[test]
fn pod_reaches_the_outermost_type_of_its_size() {
    works_everywhere(cloud(3), cloud(4));
    let mut dev = cloud(3).to_device(&device()).unwrap();
    let body = "CHECK(v.centre[0] == 3 && v.colour == 0x1000003 && !v.boxes[1] && (*v.boxes[2])[1][0] == 9);
                v.points[2][1] = 7;";
    run(&mut dev, "Cloud", body);
    assert_eq!(dev.field(|cloud| cloud.points().at(2)).unwrap().read().unwrap(), [2.0, 7.0, -1.0]);
    assert_eq!(dev.field(|cloud| cloud.boxes().at(0).some()).unwrap().read().unwrap()[1], [9.0, 0.5, -1.0]);
    dev.edit(|e| e.field(|cloud| cloud.points()).push(&[1.0, 2.0, 3.0])).unwrap();
    assert_eq!(Cloud::from_device(&dev).unwrap().points[2..], [Vec3(2.0, 7.0, -1.0), Vec3(1.0, 2.0, 3.0)]);
}

/// Stores a point as text, so that the stored type has a pointer and can be invalid.
struct AsText;

impl Adapter<Vec3> for AsText {
    type Stored<'a> = String;

    fn store(point: &Vec3) -> String {
        point.0.to_string()
    }

    fn restore(text: String) -> Result<Vec3, String> {
        text.parse().map(point).map_err(|error| format!("{error}"))
    }

    fn placeholder() -> Vec3 {
        point(0)
    }
}

/// The adapter for a whole field comes before the one for its elements.
impl Adapter<Box<Vec3>> for AsText {
    type Stored<'a> = u8;

    fn store(point: &Box<Vec3>) -> u8 {
        point.0 as u8
    }

    fn restore(x: u8) -> Result<Box<Vec3>, String> {
        Ok(Box::new(point(x)))
    }

    fn placeholder() -> Box<Vec3> {
        Box::new(point(0))
    }
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
enum Shape {
    Dot(#[device(with = AsText)] Vec3),
    Boxed(#[device(with = AsText)] Box<Vec3>),
    Path(#[device(with = AsText)] SmallVec<[Vec3; 2]>),
    Mesh(#[device(with = AsText)] VecDeque<Box<[ArrayVec<Option<Vec3>, 2>]>>),
}

#[test]
fn one_adapter_serves_a_type_in_any_container() {
    let mesh = Shape::Mesh([[[Some(point(4)), None].into()].into()].into());
    let shapes = vec![
        Shape::Dot(point(1)),
        Shape::Boxed(Box::new(point(2))),
        Shape::Path(smallvec![point(3); 3]),
        mesh,
    ];
    works_everywhere(shapes.clone(), shapes.iter().rev().cloned().collect());
    let body =
        "CHECK(v[1].Boxed._0 == 2 && v[3].Mesh._0[0][0][0].value[0] == '4'); v[2].Path._0[1][0] = 'x';";
    fails(after(&shapes, "marshal::Slice<Shape>", body), &["[2].Path.0[1]", "invalid digit"]);
}

/// Private, and yet the adapter of a public type.
struct AsPair;

impl<T: DeviceDeep + Clone + Default + 'static> Adapter<other::Label<T>> for AsPair {
    type Stored<'a> = (T, u8);

    fn store(label: &other::Label<T>) -> (T, u8) {
        (label.0.clone(), label.1)
    }

    fn restore((value, level): (T, u8)) -> Result<other::Label<T>, String> {
        Ok(other::Label(value, level))
    }

    fn placeholder() -> other::Label<T> {
        other::Label(T::default(), 0)
    }
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Legend<T: Clone + Default + 'static, const N: usize> {
    #[device(each(each(with = AsPair)))]
    labels: Vec<Option<other::Label<T>>>,
    #[device(pod = [f32; 3])]
    anchors: Option<[Vec3; N]>,
}

#[test]
fn a_generic_field_says_how_deep_its_adapter_applies() {
    let legend = |text: &str| Legend {
        labels: vec![None, Some(other::Label(text.to_owned(), 1))],
        anchors: Some([point(1); 2]),
    };
    works_everywhere(legend("north"), legend("south-east"));
}

#[test]
fn a_path_to_an_adapted_array_gives_the_stored_type() {
    #[derive(DeviceDeep)]
    struct Edge(#[device(with = AsText)] Corners);
    let dev = Edge([point(1), point(2)]).to_device(&device()).unwrap();
    assert_eq!(dev.field(|edge| edge._0()).unwrap().read().unwrap(), ["1", "2"]);
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
#[device(with = AsPair)]
pub struct Gauge {
    reading: f64,
    /// Only the host has it.
    history: Vec<f64>,
}

impl Adapter<Gauge> for AsPair {
    type Stored<'a> = f64;

    fn store(gauge: &Gauge) -> f64 {
        gauge.reading
    }

    fn restore(reading: f64) -> Result<Gauge, String> {
        Ok(Gauge { reading, history: Vec::new() })
    }

    fn restore_into(reading: f64, existing: &mut Gauge) -> Result<(), String> {
        existing.history.push(std::mem::replace(&mut existing.reading, reading));
        if reading < 0.0 { Err("it is negative".to_owned()) } else { Ok(()) }
    }

    fn placeholder() -> Gauge {
        Gauge::default()
    }
}

#[test]
fn read_into_lets_an_adapter_keep_what_the_host_has() {
    let mut gauges =
        std::collections::BTreeMap::from([(1u8, vec![Gauge { reading: 2.0, history: vec![1.0] }])]);
    let mut dev = gauges.to_device(&device()).unwrap();
    run(&mut dev, "marshal::Map<unsigned char, marshal::Slice<double>>", "(*v.find(1))[0] = 3;");
    dev.read_into(&mut gauges).unwrap();
    assert_eq!(gauges[&1], [Gauge { reading: 3.0, history: vec![1.0, 2.0] }]);
    assert_eq!(DeviceDeep::from_device(&dev).unwrap()[&1], [Gauge { reading: 3.0, history: vec![] }]);
    dev.field_mut(|map| map.at(0)._1().at(0)).unwrap().write(&-1.0).unwrap();
    fails(dev.read_into(&mut gauges), &["value[0]", "it is negative"]);
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
#[device(sequence)]
struct Ring<T> {
    items: Vec<T>,
    oldest: usize,
    /// What `items_mut` leaves out, as a faulty impl might.
    hidden: usize,
}

impl<T> Default for Ring<T> {
    fn default() -> Self {
        Self { items: Vec::new(), oldest: 0, hidden: 0 }
    }
}

impl<T> Sequence for Ring<T> {
    type Item = T;

    fn item_slices(&self) -> (&[T], &[T]) {
        (&self.items[self.oldest..], &self.items[..self.oldest])
    }

    fn items_mut(&mut self) -> &mut [T] {
        self.items.rotate_left(std::mem::take(&mut self.oldest));
        &mut self.items[self.hidden..]
    }

    fn take_items(&mut self) -> Vec<T> {
        self.items_mut();
        std::mem::take(&mut self.items)
    }

    fn put_items(&mut self, items: Vec<T>) {
        self.items = items;
    }
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Branch {
    weight: u32,
    twigs: Ring<Branch>,
    #[device(skip)]
    note: &'static str,
}

#[test]
fn a_sequence_of_ones_own_is_read_in_place() {
    let ring = |items| Ring { items, ..Ring::default() };
    let leaf = |weight, note| Branch { weight, note, ..Branch::default() };
    works_everywhere(ring(vec![Branch { twigs: ring(vec![leaf(1, ""); 3]), ..leaf(2, "") }]), ring(vec![]));

    let mut branches = Ring { oldest: 2, ..ring(vec![leaf(2, "b"), leaf(3, "c"), leaf(1, "a")]) };
    let (mut dev, memory) = (branches.to_device(&device()).unwrap(), branches.items.as_ptr());
    run(
        &mut dev,
        "marshal::Slice<Branch>",
        "CHECK(v[0].weight == 1 && v[2].weight == 3); v[1].weight = 9; v.len = 2;",
    );
    dev.read_into(&mut branches).unwrap();
    assert_eq!((&branches.items[..], branches.items.as_ptr()), (&[leaf(1, "a"), leaf(9, "b")][..], memory));
    branches.hidden = 1;
    fails(dev.read_into(&mut branches), &["`items_mut` of", "gives 1 element(s) where it should have 2"]);

    let wrapped = Ring { items: Vec::from_iter(0..300_000u32), oldest: 100_001, hidden: 0 };
    let back = Ring::from_device(&wrapped.to_device(&device()).unwrap()).unwrap();
    assert!(back.items.iter().copied().eq((100_001..300_000).chain(0..100_001)));
}

#[derive(DeviceDeep, Debug, PartialEq)]
#[device(remote = other::Joint)]
struct Joint {
    #[device(pod = [f32; 3])]
    axis: Vec3,
    #[device(with = Limits<f32>)]
    limits: other::Limits<f32>,
    #[device(with = Joint)]
    children: Vec<other::Joint>,
    #[device(skip)]
    note: String,
}

#[derive(DeviceDeep, Debug, PartialEq)]
#[device(remote = other::Limits<T>)]
enum Limits<T> {
    Free,
    Between { low: T, high: Box<T> },
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Robot(#[device(with = Joint)] Option<other::Joint>);

#[test]
fn a_description_stands_for_another_crates_type() {
    let joint = |limits, children| other::Joint { axis: point(1), limits, children, note: String::new() };
    let hinge = joint(other::Limits::Between { low: -1.0, high: Box::new(2.0) }, vec![]);
    let mut robot = Robot(Some(joint(other::Limits::Free, vec![hinge.clone(), hinge.clone()])));
    works_everywhere(robot.clone(), Robot(Some(hinge)));

    let mut dev = robot.to_device(&device()).unwrap();
    run(&mut dev, "Robot", "Joint& hinge = v._0.value.children[1]; *hinge.limits.Between.high = 5;");
    let limits = dev.field(|robot| robot._0().some().children().at(1).limits()).unwrap().read().unwrap();
    assert_eq!(limits, Limits::Between { low: -1.0, high: Box::new(5.0) });
    robot.0.as_mut().unwrap().children[1].note = "kept".into();
    dev.read_into(&mut robot).unwrap();
    let read = &robot.0.unwrap().children[1];
    assert_eq!(
        (&*read.note, &read.limits),
        ("kept", &other::Limits::Between { low: -1.0, high: Box::new(5.0) })
    );
}
