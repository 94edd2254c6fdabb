//! A forest as one would write it with no GPU in mind.

use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
pub enum Node {
    Leaf(f32),
    Split { feature: u32, threshold: f32, missing_is_below: bool, below: Box<Node>, above: Box<Node> },
}

/// What turns the trees' sums into predictions.
#[derive(DeviceDeep, Clone, Copy)]
pub enum Link {
    Identity,
    Logistic,
    Exponential,
    Softmax,
}

/// One class or target.
#[derive(DeviceDeep)]
pub struct Output {
    pub base: f32,
    pub trees: Vec<Node>,
}

#[derive(DeviceDeep)]
pub struct Model {
    pub features: usize,
    pub outputs: Vec<Output>,
    pub link: Link,
}
