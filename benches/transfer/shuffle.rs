//! Kernels that leave hardly a pointer where it was uploaded. Each function also gives the value that results.

use anyhow::Result;
use fastrand::Rng;
use marshal_runtime::{DeviceDeep, OnDevice, Program};

use crate::shapes::Node;

const PERMUTE: &str = "__global__ void permute(ROW* to, const ROW* from, const unsigned* order, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = from[order ? order[i] : i];
}";

/// `name` is that of `T` in C++.
pub fn rows<T: DeviceDeep + Clone>(dev: &mut OnDevice<Vec<T>>, rows: &[T], name: &str) -> Result<Vec<T>> {
    let (device, count) = (&dev.device().clone(), rows.len());
    let source = PERMUTE.replace("ROW", name);
    let permute = Program::new(&source).kernel::<(*mut T, *const T, *const u32, u32)>(device, "permute")?;
    let mut order: Vec<u32> = (0..count as u32).collect();
    Rng::with_seed(8).shuffle(&mut order);
    let (mut spare, shuffle, none) =
        (dev.try_clone()?, order.to_device(device)?, Vec::new().to_device(device)?);
    // SAFETY: each thread writes one record. `spare` gets pointers into `dev`, but is never read back.
    unsafe {
        permute.launch_n(count, (spare.elements_mut(), dev.elements(), shuffle.elements(), count as u32))?;
        permute.launch_n(count, (dev.elements_mut(), spare.elements(), none.elements(), count as u32))?;
    }
    Ok(order.into_iter().map(|index| rows[index as usize].clone()).collect())
}

/// Nodes are numbered from 1, so that the children of `i` are `2 * i` and `2 * i + 1`.
const RELINK: &str = "
    __global__ void find(Node* node, marshal::Slice<unsigned long long>* nodes) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i == 0 || i >= nodes->size()) return;
        for (int bit = 30 - __clz(i); bit >= 0; bit--) node = i >> bit & 1 ? node->right : node->left;
        (*nodes)[i] = (unsigned long long)node;
    }
    __global__ void relink(Node*, const marshal::Slice<unsigned long long>* nodes, const unsigned* order) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i == 0 || 2 * i >= nodes->size()) return;
        ((Node*)(*nodes)[i])->left = (Node*)(*nodes)[order[2 * i]];
        ((Node*)(*nodes)[i])->right = (Node*)(*nodes)[order[2 * i + 1]];
    }";

/// Gives each node of a perfect tree two random children from the level below.
pub fn tree(dev: &mut OnDevice<Node>, root: &Node) -> Result<Node> {
    let mut nodes = vec![root, root];
    while let Node { left: Some(left), right: Some(right), .. } = nodes[nodes.len() / 2] {
        nodes.extend([&**left, &**right]);
    }
    let (mut order, mut random): (Vec<u32>, _) = ((0..nodes.len() as u32).collect(), Rng::with_seed(8));
    (0..nodes.len().ilog2()).for_each(|level| random.shuffle(&mut order[1 << level..2 << level]));

    let (device, program) = (&dev.device().clone(), Program::new(RELINK));
    let find = program.kernel::<(*mut Node, *mut Vec<u64>)>(device, "find")?;
    let relink = program.kernel::<(*mut Node, *const Vec<u64>, *const u32)>(device, "relink")?;
    let (mut addresses, shuffle) = (vec![0; nodes.len()].to_device(device)?, order.to_device(device)?);
    // SAFETY: each thread writes its own entry, and then its own node.
    unsafe {
        find.launch_n(nodes.len(), (&mut *dev, &mut addresses))?;
        relink.launch_n(nodes.len(), (dev, &addresses, shuffle.elements()))?;
    }

    fn build(number: usize, nodes: &[&Node], order: &[u32]) -> Node {
        let child =
            |side| order.get(2 * number + side).map(|&child| Box::new(build(child as usize, nodes, order)));
        Node { bounds: nodes[number].bounds, left: child(0), right: child(1) }
    }
    Ok(build(1, &nodes, &order))
}
