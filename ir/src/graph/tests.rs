//! The analyses, on graphs that are given as tables.

use super::*;

/// The successors of each block.
struct Table<'a>(&'a [&'a [u32]]);

impl Graph for Table<'_> {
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
fn a_block_dominates_those_that_cannot_be_reached_without_it() {
    let mut rng = fastrand::Rng::with_seed(1);
    for size in (2..14).cycle().take(3000) {
        let edges: Vec<Vec<u32>> = (0..size).map(|_| (0..rng.u32(..4)).map(|_| rng.u32(1..size)).collect()).collect();
        let cut_at = |cut: u32| {
            let lists: Vec<&[u32]> =
                (0..).zip(&edges).map(|(at, list)| if at == cut { &[][..] } else { list }).collect();
            Cfg::new(&Table(&lists))
        };
        let whole = cut_at(size);
        let dominators = Dominators::new(&whole);
        for &above in whole.order() {
            let cut = cut_at(above.as_u32());
            for &below in whole.order() {
                assert_eq!(dominators.dominates(above, below), above == below || !cut.is_reachable(below), "{edges:?}");
            }
        }
    }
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
