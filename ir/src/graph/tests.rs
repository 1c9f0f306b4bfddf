use super::*;

/// The successors of each block.
struct Table(&'static [&'static [u32]]);

impl Graph for Table {
    fn block_count(&self) -> usize {
        self.0.len()
    }

    fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        self.0[block.index()].iter().map(|&next| b(next))
    }
}

fn b(number: u32) -> Block {
    Block::from_u32(number)
}

/// Block 1 heads a loop around the loop of 2 and 3; block 6 is unreachable.
const NEST: Table = Table(&[&[1], &[5, 2], &[4, 3], &[2], &[1], &[], &[1]]);

#[test]
fn dominators_ignore_unreachable_blocks() {
    let dominators = Dominators::new(&Cfg::new(&NEST));
    assert_eq!(dominators.parent(b(1)), Some(b(0)));
    assert_eq!(dominators.common(b(3), b(5)), b(1));
    assert!(dominators.dominates(b(2), b(4)) && !dominators.dominates(b(3), b(4)));
    assert!(!dominators.dominates(b(0), b(6)));
}

#[test]
fn the_blocks_of_a_loop_are_together() {
    let cfg = Cfg::new(&NEST);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    assert_eq!(loops.order(), [0, 1, 2, 3, 4, 5].map(b));
    assert_eq!([0, 1, 2, 3, 4, 5].map(|block| loops.depth(b(block))), [0, 1, 2, 2, 1, 0]);
}

#[test]
fn nested_loops_multiply_frequencies() {
    let cfg = Cfg::new(&NEST);
    let frequencies = Frequencies::new(&cfg, &Loops::new(&cfg, &Dominators::new(&cfg)), |_, _| ());
    assert_eq!([1, 2, 5].map(|block| frequencies.of(b(block)).round()), [10.0, 90.0, 1.0]);
}

#[test]
fn a_cycle_with_two_entries_is_no_loop() {
    let cfg = Cfg::new(&Table(&[&[1, 2], &[2], &[1, 3], &[]]));
    assert_eq!(Loops::new(&cfg, &Dominators::new(&cfg)).iter().len(), 0);
}

#[test]
fn components_come_after_those_they_lead_to() {
    let components = strongly_connected_components([b(0)], |block| NEST.successors(block));
    assert_eq!(components, [vec![b(5)], [1, 2, 4, 3].map(b).to_vec(), vec![b(0)]]);
}
