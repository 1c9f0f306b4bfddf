//! Strongly connected components (Tarjan, 1972), for call graphs.

use cranelift_entity::{EntityRef, SecondaryMap};

/// The components that the roots reach, each after all those that it leads to.
pub fn strongly_connected_components<K: EntityRef, I: Iterator<Item = K>>(
    roots: impl IntoIterator<Item = K>,
    successors: impl Fn(K) -> I,
) -> Vec<Vec<K>> {
    const UNSEEN: usize = 0;
    const DONE: usize = usize::MAX;
    // For a node on `open`, the lowest height of that stack that it is known to reach.
    let mut lowest: SecondaryMap<K, usize> = SecondaryMap::new();
    let (mut components, mut open, mut path) = (Vec::new(), Vec::new(), Vec::new());
    for root in roots {
        let mut entering = Some(root).filter(|&root| lowest[root] == UNSEEN);
        loop {
            if let Some(node) = entering.take() {
                open.push(node);
                lowest[node] = open.len();
                path.push((node, open.len(), successors(node)));
            }
            let Some((node, height, rest)) = path.last_mut() else { break };
            let (node, height) = (*node, *height);
            match rest.next() {
                Some(next) if lowest[next] == UNSEEN => entering = Some(next),
                Some(next) => lowest[node] = lowest[node].min(lowest[next]),
                None => {
                    path.pop();
                    if lowest[node] == height {
                        let component = open.split_off(height - 1);
                        component.iter().for_each(|&member| lowest[member] = DONE);
                        components.push(component);
                    } else if let Some(&(parent, ..)) = path.last() {
                        lowest[parent] = lowest[parent].min(lowest[node]);
                    }
                }
            }
        }
    }
    components
}
